// The system calls of chosen threads.
#include "hostd/control/follow.h"

#include "hostd/control/target.h"
#include "hostd/kernel/memory.h"
#include "hostd/kernel/socket.h"
#include "hostd/kernel/task.h"

static void last_access_free(struct last_access *access)
{
	free(access->file);
	free(access);
}

void following_clear(struct following *following)
{
	free(following->file);
	hash_free(following->accesses, last_access_free);
}

void follow_send(struct tracee *tracee, uint32_t experiment, Wire__Event *event)
{
	event->pid = tracee->target->pid;
	event->tid = tracee->tid;
	tracee->has_reported = true;
	frame_pack(&tracee->target->tracer->agent.out,
		   MESSAGE(EVENT, event, event, .experiment = experiment));
}

void follow_request(struct tracer *tracer, const Wire__Follow *request)
{
	struct target *target = target_find(tracer, request->pid);
	struct tracee *tracee = tracee_find(tracer, request->tid);
	cleanup_error struct error *err = NULL;
	if (target && request->on)
		err = tracee_seize(target, request->tid, &tracee);
	if (err)
		channel_send(&tracer->agent,
			     MESSAGE(EVENT, event,
				     BODY(Event, event, .kind = WIRE__EVENT__KIND__REFUSED,
					  .pid = request->pid, .tid = request->tid,
					  .name = err->message)));
	// If the thread's creation has yet to be reported, the agent repeats its request after the
	// report.
	if (!tracee || !tracee->target)
		return;
	struct following *following = &tracee->following;
	bool was_on = following->is_on;
	following->is_on = request->on;
	following->of_all = request->all;
	following->of_stacks = request->with_stacks;
	following->of_metadata = request->with_metadata;
	if (was_on != following->is_on) {
		following->is_foreign = false;
		following->entered = 0;
		tracee_interrupt(tracee); // PTRACE_SYSCALL is turned on or off at a stop
	}
}

// Looks the name up at every call, since dup2 and reuse change what a descriptor stands for.
static char *name_descriptor(const struct tracee *tracee, int fd)
{
	char link[64], name[PATH_MAX];
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", tracee->tid, fd);
	ssize_t length = readlink(link, name, sizeof(name) - 1);
	name[MAX(length, 0)] = '\0';
	if (starts_with(name, "socket:[")) {
		cleanup_close int socket = tracee_borrow_fd(tracee, fd);
		return socket_name_of(socket, strtoull(name + strlen("socket:["), NULL, 10));
	}
	if (ends_with(name, " (deleted)"))
		*strrchr(name, ' ') = '\0';
	return xstrdup(name);
}

static char *name_afterwards(const struct tracee *tracee, struct io_call call, const int64_t *args,
			     long result)
{
	if (result >= 0 && io_returns_descriptor(call))
		return name_descriptor(tracee, (int)result);
	if (!io_has_path(call))
		return name_descriptor(tracee, (int)args[call.argument]);
	char path[PATH_MAX];
	size_t length = memory_read(tracee->tid, args[call.argument], path, sizeof(path));
	if (call.kind == IO_NAMES && call.has_directory && !strnlen(path, length))
		return name_descriptor(tracee, (int)args[0]);
	return xstrndup(path, length);
}

// Pipes and sockets have no position, though the kernel shows 0 for them.
static int64_t find_offset(const struct tracee *tracee, struct io_call call,
			   const struct registers *registers)
{
	const struct following *following = &tracee->following;
	if (!following->of_metadata || call.position == IO_NO_POSITION)
		return IO_UNKNOWN_OFFSET;
	if (call.position != IO_FILE_POSITION &&
	    (int64_t)arch_call_argument(registers, call.position) >= 0)
		return (int64_t)arch_call_argument(registers, call.position);
	cleanup_free char *name =
		xasprintf("fdinfo/%d", (int)arch_call_argument(registers, call.argument));
	char text[64];
	if (*following->file != '/' ||
	    !task_read(tracee->tid, tracee->tid, name, text, sizeof(text)))
		return IO_UNKNOWN_OFFSET;
	return strtoll(text + strlen("pos:"), NULL, 10);
}

static struct last_access *get_last_access(struct following *following, int fd)
{
	struct last_access *access;
	HASH_FIND_INT(following->accesses, &fd, access);
	if (!access) {
		access = NEW(struct last_access, .fd = fd);
		HASH_ADD_INT(following->accesses, fd, access);
	}
	return access;
}

static enum io_access note_access(struct following *following, int fd, const char *file,
				  int64_t bytes)
{
	if (following->offset == IO_UNKNOWN_OFFSET || bytes < 0)
		return IO_ACCESS_UNKNOWN;
	struct last_access *access = get_last_access(following, fd);
	if (!access->file || strcmp(access->file, file) != 0) {
		string_set(&access->file, file);
		access->next_offset = IO_UNKNOWN_OFFSET;
	}
	return io_note_access(&access->next_offset, following->offset, bytes);
}

// Returns -1 for a call that has failed, or is not one that moves data.
static int64_t count_bytes(const struct tracee *tracee, struct io_call call, const int64_t *args,
			   long result)
{
	if (result < 0 || !io_moves_data(call))
		return -1;
	if (call.kind == IO_MOVES)
		return result;
	int64_t bytes = 0;
	struct mmsghdr message;
	for (long i = 0; i < result; i++)
		if (tracee_read(tracee, args[1] + i * sizeof(message), &message, sizeof(message)))
			bytes += message.msg_len;
	return bytes;
}

static bool is_reported(const struct following *following, long number)
{
	struct io_call call = arch_io_call(number);
	return following->of_all ||
	       (call.kind != IO_NONE && (!call.is_metadata || following->of_metadata));
}

static void note_entry(struct tracee *tracee, const struct registers *registers)
{
	struct following *following = &tracee->following;
	long number = arch_call_number(registers);
	following->is_foreign = tracee_in_foreign_call(tracee, registers);
	if (following->is_foreign || !is_reported(following, number))
		return;
	struct io_call call = arch_io_call(number);
	free(take_ptr(following->file));
	if (io_is_named_at_entry(call))
		following->file =
			name_descriptor(tracee, (int)arch_call_argument(registers, call.argument));
	following->offset = find_offset(tracee, call, registers);
	// A call that is restarted keeps the time of its first entry.
	if (!following->entered || following->number != number)
		following->entered = clock_now();
	following->number = number;
}

static void report_call(struct tracee *tracee, const struct registers *registers)
{
	struct following *following = &tracee->following;
	long number = following->number;
	long result = arch_call_result(registers);
	struct io_call call = arch_io_call(number);
	int64_t now = clock_now();
	int64_t args[ARCH_ARGUMENTS];
	for (size_t i = 0; i < LENGTH(args); i++)
		args[i] = (int64_t)arch_call_argument(registers, i);
	cleanup_free char *file = take_ptr(following->file);
	if (io_is_named_at_exit(call) || (io_moves_data(call) && socket_name_is_unbound(file))) {
		free(file);
		file = name_afterwards(tracee, call, args, result);
	}
	if (following->of_metadata && result >= 0 && io_returns_descriptor(call))
		get_last_access(following, (int)result)->next_offset = IO_UNKNOWN_OFFSET;
	int64_t bytes = count_bytes(tracee, call, args, result);
	enum io_access access = note_access(following, (int)args[call.argument], file, bytes);
	cleanup_message Wire__Snapshot *snapshot =
		following->of_stacks ? tracee_snapshot(tracee, registers) : NULL;
	follow_send(tracee, 0,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__SYSCALL,
			 .stamp = BODY(Stamp, stamp, .time = now),
			 .name = (char *)arch_call_name(number), .args = args,
			 .n_args = LENGTH(args), .result = result,
			 .duration = now - following->entered, .file = file, .count = 1,
			 .snapshot = snapshot, .is_io = call.kind != IO_NONE,
			 .is_metadata = call.is_metadata, .bytes = bytes, .access = access,
			 .offset = access == IO_ACCESS_UNKNOWN ? 0 : following->offset + 1));
	following->entered = 0;
}

static void report_foreign_call(struct tracee *tracee)
{
	follow_send(tracee, 0,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__FOREIGN_CALL,
			 .stamp = BODY(Stamp, stamp, .time = clock_now()), .count = 1));
}

void follow_on_32_bit_stop(struct tracee *tracee)
{
	struct following *following = &tracee->following;
	if (!following->is_on)
		return;
	// Without registers an entry looks like an exit, so every second stop counts as a call.
	following->has_odd_stops = !following->has_odd_stops;
	if (!following->has_odd_stops)
		report_foreign_call(tracee);
}

void follow_on_call(struct tracee *tracee, const struct registers *registers)
{
	struct following *following = &tracee->following;
	if (!following->is_on)
		return;
	if (tracee->in_call) {
		note_entry(tracee, registers);
		return;
	}
	if (io_was_interrupted(arch_call_result(registers)))
		return;
	if (following->is_foreign)
		report_foreign_call(tracee);
	else if (following->entered && following->number == arch_call_number(registers))
		report_call(tracee, registers);
}
