// What /proc says of processes and threads.
#include "hostd/kernel/task.h"

#include <fcntl.h>
#include <linux/seccomp.h>

#include "base/file.h"
#include "base/idset.h"

enum {
	PF_KTHREAD = 0x00200000
};

static bool read_small(const char *path, char *text, size_t size)
{
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);
	text[MAX(got, 0)] = '\0';
	return got > 0;
}

bool task_read(pid_t pid, pid_t tid, const char *file, char *text, size_t size)
{
	char path[96];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, file);
	return read_small(path, text, size);
}

bool task_stat_parse(const char *text, struct task_stat *ret)
{
	// The name may hold anything, so it runs to the last parenthesis.
	const char *open = strchr(text, '(');
	const char *close = strrchr(text, ')');
	if (!open || !close || close < open || close[1] != ' ' || !close[2])
		return false;
	snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(close - open - 1), open + 1);
	ret->state = close[2];

	uint64_t field[48]; // numbered as in proc(5)
	const char *next = close + 3;
	for (size_t i = 4; i < LENGTH(field); i++) {
		char *end;
		field[i] = strtoull(next, &end, 10);
		if (end == next)
			return false;
		next = end;
	}
	ret->parent = (pid_t)field[4];
	ret->is_kernel = field[9] & PF_KTHREAD;
	ret->reaped_faults = field[11];
	ret->user_ticks = field[14];
	ret->system_ticks = field[15];
	ret->threads = field[20];
	ret->start = field[22];
	ret->cpu = (int)field[39];
	ret->heap_start = field[47];
	return true;
}

bool task_stat(pid_t pid, pid_t tid, struct task_stat *ret)
{
	char text[1536];
	return task_read(pid, tid, "stat", text, sizeof(text)) && task_stat_parse(text, ret);
}

static bool is_living(const struct task_stat *stat)
{
	return stat->state != 'Z' && stat->state != 'X';
}

bool task_is_alive(pid_t pid, pid_t tid)
{
	struct task_stat stat;
	return task_stat(pid, tid, &stat) && is_living(&stat);
}

bool task_name(pid_t pid, pid_t tid, char ret[16])
{
	char text[32];
	if (!task_read(pid, tid, "comm", text, sizeof(text)))
		return false;
	snprintf(ret, 16, "%.*s", (int)MIN(strlen(text) - 1, 15), text);
	return true;
}

bool task_has_children(pid_t pid, pid_t tid)
{
	char first_digit[2];
	return task_read(pid, tid, "children", first_digit, sizeof(first_digit));
}

int64_t task_runtime(pid_t pid, pid_t tid)
{
	char text[96];
	return task_read(pid, tid, "schedstat", text, sizeof(text)) ? strtoll(text, NULL, 10) : -1;
}

uint64_t task_runs_in(const char *schedule)
{
	return strtoull(strrchr(schedule, ' ') ?: "", NULL, 10);
}

static uint64_t status_field(const char *text, const char *key, int base)
{
	const char *line = strstr(text, key);
	return line ? strtoull(line + strlen(key), NULL, base) : 0;
}

bool task_status(pid_t pid, pid_t tid, struct task_status *ret)
{
	char text[16384]; // the list of groups comes before the signals, and can be long
	if (!task_read(pid, tid, "status", text, sizeof(text)))
		return false;
	// NStgid lists the pid in each nested namespace, with the innermost last.
	const char *ids = strstr(text, "\nNStgid:");
	const char *inner = ids ? memrchr(ids, '\t', strchrnul(ids + 1, '\n') - ids) : NULL;
	*ret = (struct task_status){
		.uid = status_field(text, "\nUid:", 10),
		.tracer = (pid_t)status_field(text, "\nTracerPid:", 10),
		.inner_pid = inner ? (pid_t)strtol(inner, NULL, 10) : pid,
		.pending = status_field(text, "\nSigPnd:", 16),
		.shared_pending = status_field(text, "\nShdPnd:", 16),
		.blocked = status_field(text, "\nSigBlk:", 16),
		.caught = status_field(text, "\nSigCgt:", 16),
		.ignored = status_field(text, "\nSigIgn:", 16),
		.threads = status_field(text, "\nThreads:", 10),
		.is_runnable = strstr(text, "\nState:\tR") != NULL,
		.switches = status_field(text, "\nvoluntary_ctxt_switches:", 10) +
			    status_field(text, "\nnonvoluntary_ctxt_switches:", 10),
		.has_seccomp = status_field(text, "\nSeccomp:", 10) != 0,
		.has_strict_seccomp = status_field(text, "\nSeccomp:", 10) == SECCOMP_MODE_STRICT,
		.seccomp_filters = status_field(text, "\nSeccomp_filters:", 10),
	};
	return true;
}

size_t task_list(pid_t pid, pid_t **ret)
{
	cleanup_free char *path = pid ? xasprintf("/proc/%d/task", pid) : xstrdup("/proc");
	cleanup_closedir DIR *folder = opendir(path);
	size_t count = 0;
	*ret = NULL;
	if (!folder)
		return 0;
	for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
		uint32_t id;
		if (id_parse(entry->d_name, &id))
			array_push(*ret, count, (pid_t)id);
	}
	return count;
}

pid_t task_find_alive(pid_t pid)
{
	if (task_is_alive(pid, pid))
		return pid;
	cleanup_free pid_t *tids = NULL;
	size_t count = task_list(pid, &tids);
	array_each(tid, tids, count)
		if (task_is_alive(pid, *tid))
			return *tid;
	// A thread that execs may have taken over the first thread's id meanwhile.
	return task_is_alive(pid, pid) ? pid : 0;
}

bool task_process_runs(pid_t pid, uint64_t start)
{
	struct task_stat stat;
	// While another thread execs, the first thread can briefly look dead and alone. So look
	// twice.
	for (int look = 0; look < 2; look++)
		if (task_stat(pid, pid, &stat) && stat.start == start &&
		    (is_living(&stat) || stat.threads > 1))
			return true;
	return false;
}

uint64_t task_ticks_now(void)
{
	return clock_read(CLOCK_BOOTTIME) / (SECOND / sysconf(_SC_CLK_TCK));
}

long sysctl_number(const char *name, long fallback)
{
	char text[32];
	cleanup_free char *path = xasprintf("/proc/sys/%s", name);
	return read_small(path, text, sizeof(text)) ? strtol(text, NULL, 10) : fallback;
}

int64_t task_clock_offset(pid_t tid)
{
	cleanup_free char *path = xasprintf("/proc/%d/timens_offsets", tid ?: getpid());
	cleanup_buffer struct buffer text = { 0 };
	error_free(file_read(AT_FDCWD, path, BUFSIZ, &text));
	char *next = strstr(buffer_text(&text), "monotonic");
	if (!next)
		return 0;
	int64_t seconds = strtoll(next + strlen("monotonic"), &next, 10);
	return seconds * SECOND + strtoll(next, NULL, 10);
}
