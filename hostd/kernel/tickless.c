// CPUs without a regular tick (nohz_full).
#include "hostd/kernel/tickless.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/file.h"
#include "hostd/kernel/task.h"

bool tickless_cpus_exist(void)
{
	cleanup_buffer struct buffer list = { 0 };
	error_free(file_read(AT_FDCWD, "/sys/devices/system/cpu/nohz_full", BUFSIZ, &list));
	// An empty list is a blank line, or "(null)".
	return isdigit((unsigned char)*buffer_text(&list));
}

bool tickless_read_schedule(pid_t pid, pid_t tid, struct schedule *ret)
{
	char text[96];
	if (!task_read(pid, tid, "schedstat", text, sizeof(text)))
		return false;
	*ret = (struct schedule){ .runtime = strtoll(text, NULL, 10), .runs = task_runs_in(text) };
	return true;
}

bool tickless_is_on_cpu(pid_t pid, pid_t tid, uint64_t runs)
{
	struct task_status status;
	return task_status(pid, tid, &status) && status.is_runnable && status.switches < runs;
}

void tickless_refresh(pid_t pid, pid_t tid)
{
	struct task_stat stat;
	task_stat(pid, tid, &stat);
}
