// What the agent knows of particular system calls. Those under #ifdef are old ones, which newer
// architectures such as arm64 lack.
#include "hostd/arch/calls.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/alloc.h"

// These are newer than the oldest headers that the agent builds with, and equal on all
// architectures.
enum {
	CALL_IO_URING_ENTER = 426,
	CALL_CLONE3 = 435,
	CALL_OPENAT2 = 437,
	CALL_FACCESSAT2 = 439,
	CALL_EPOLL_PWAIT2 = 441,
};

// The kinds of call that read or change metadata.
#define OF_PATH(index)                                                                             \
	{                                                                                          \
		IO_NAMES, index, .is_metadata = true                                               \
	}
#define OF_PATH_IN_DIRECTORY                                                                       \
	{                                                                                          \
		IO_NAMES, 1, .is_metadata = true, .has_directory = true                            \
	}
#define OF_DESCRIPTOR                                                                              \
	{                                                                                          \
		IO_USES, 0, .is_metadata = true                                                    \
	}

static const char *const call_names[] = {
#include "hostd/arch/call_names.inc"
};

const char *arch_call_name(long number)
{
	return (unsigned long)number < LENGTH(call_names) ? call_names[number] : NULL;
}

long arch_call_by_name(const char *name)
{
	for (size_t number = 0; number < LENGTH(call_names); number++)
		if (call_names[number] && !strcmp(call_names[number], name))
			return (long)number;
	return -1;
}

struct io_call arch_io_call(long number)
{
	static const struct io_call calls[IO_CALL_NUMBERS] = {
#ifdef SYS_open
		[SYS_open] = { IO_OPENS, 0 },
		[SYS_creat] = { IO_OPENS, 0 },
#endif
		[SYS_openat] = { IO_OPENS, 1, .has_directory = true },
		[CALL_OPENAT2] = { IO_OPENS, 1, .has_directory = true },
		[SYS_close] = { IO_USES, 0 },
		[SYS_lseek] = { IO_USES, 0 },
		[SYS_fsync] = { IO_USES, 0 },
		[SYS_fdatasync] = { IO_USES, 0 },
		[SYS_syncfs] = { IO_USES, 0 },
		[SYS_sync_file_range] = { IO_USES, 0 },
		[SYS_ftruncate] = { IO_USES, 0 },
		[SYS_fallocate] = { IO_USES, 0 },
		[SYS_shutdown] = { IO_USES, 0 },
		[SYS_sync] = { IO_GLOBAL, 0 },
		[SYS_connect] = { IO_CONNECTS, 0 },
		[SYS_accept] = { IO_ACCEPTS, 0 },
		[SYS_accept4] = { IO_ACCEPTS, 0 },
		[SYS_read] = { IO_MOVES, 0, .position = IO_FILE_POSITION },
		[SYS_write] = { IO_MOVES, 0, .position = IO_FILE_POSITION },
		[SYS_pread64] = { IO_MOVES, 0, .position = 3 },
		[SYS_pwrite64] = { IO_MOVES, 0, .position = 3 },
		[SYS_readv] = { IO_MOVES, 0, .position = IO_FILE_POSITION },
		[SYS_writev] = { IO_MOVES, 0, .position = IO_FILE_POSITION },
		[SYS_preadv] = { IO_MOVES, 0, .position = 3 },
		[SYS_pwritev] = { IO_MOVES, 0, .position = 3 },
		[SYS_preadv2] = { IO_MOVES, 0, .position = 3 },
		[SYS_pwritev2] = { IO_MOVES, 0, .position = 3 },
		[SYS_sendto] = { IO_MOVES, 0 },
		[SYS_recvfrom] = { IO_MOVES, 0 },
		[SYS_sendmsg] = { IO_MOVES, 0 },
		[SYS_recvmsg] = { IO_MOVES, 0 },
		[SYS_vmsplice] = { IO_MOVES, 0 },
		[SYS_sendfile] = { IO_MOVES, 0 },
		[SYS_tee] = { IO_MOVES, 1 },
		[SYS_splice] = { IO_MOVES, 2 },
		[SYS_copy_file_range] = { IO_MOVES, 2 },
		[SYS_sendmmsg] = { IO_MOVES_MESSAGES, 0 },
		[SYS_recvmmsg] = { IO_MOVES_MESSAGES, 0 },
#ifdef SYS_stat
		[SYS_stat] = OF_PATH(0),
		[SYS_lstat] = OF_PATH(0),
		[SYS_access] = OF_PATH(0),
		[SYS_readlink] = OF_PATH(0),
		[SYS_unlink] = OF_PATH(0),
		[SYS_rename] = OF_PATH(0),
		[SYS_mkdir] = OF_PATH(0),
		[SYS_rmdir] = OF_PATH(0),
		[SYS_link] = OF_PATH(0),
		[SYS_symlink] = OF_PATH(1),
		[SYS_chmod] = OF_PATH(0),
		[SYS_chown] = OF_PATH(0),
#else
		[SYS_fchmodat] = OF_PATH_IN_DIRECTORY,
		[SYS_fchownat] = OF_PATH_IN_DIRECTORY,
#endif
		[SYS_truncate] = OF_PATH(0),
		[SYS_statfs] = OF_PATH(0),
		[SYS_symlinkat] = OF_PATH(2),
		[SYS_newfstatat] = OF_PATH_IN_DIRECTORY,
		[SYS_statx] = OF_PATH_IN_DIRECTORY,
		[SYS_faccessat] = OF_PATH_IN_DIRECTORY,
		[CALL_FACCESSAT2] = OF_PATH_IN_DIRECTORY,
		[SYS_readlinkat] = OF_PATH_IN_DIRECTORY,
		[SYS_unlinkat] = OF_PATH_IN_DIRECTORY,
		[SYS_renameat] = OF_PATH_IN_DIRECTORY,
		[SYS_renameat2] = OF_PATH_IN_DIRECTORY,
		[SYS_mkdirat] = OF_PATH_IN_DIRECTORY,
		[SYS_linkat] = OF_PATH_IN_DIRECTORY,
		[SYS_fstat] = OF_DESCRIPTOR,
		[SYS_fstatfs] = OF_DESCRIPTOR,
		[SYS_fchmod] = OF_DESCRIPTOR,
		[SYS_fchown] = OF_DESCRIPTOR,
		[SYS_getdents64] = OF_DESCRIPTOR,
	};
	if ((unsigned long)number >= IO_CALL_NUMBERS)
		return (struct io_call){ .kind = IO_NONE };
	return calls[number];
}

static const struct fragile_call fragile_calls[] = {
// From signal(7), "Interruption of system calls and library functions by stop signals".
#ifdef SYS_epoll_wait
	{ SYS_epoll_wait, TIMEOUT_MILLISECONDS, .argument = 3 },
#endif
	{ SYS_epoll_pwait, TIMEOUT_MILLISECONDS, .argument = 3 },
	{ CALL_EPOLL_PWAIT2, TIMEOUT_TIMESPEC, .argument = 3 },
	{ SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, .argument = 2, .result_at_timeout = -EAGAIN },
	{ SYS_semop, .timeout = TIMEOUT_NONE },
	{ SYS_semtimedop, TIMEOUT_TIMESPEC, .argument = 3, .result_at_timeout = -EAGAIN },
	{ SYS_io_getevents, TIMEOUT_TIMESPEC, .argument = 4 },
	{ CALL_IO_URING_ENTER, .timeout = TIMEOUT_NONE },
	{ SYS_accept, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_accept4, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_read, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_readv, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_recvfrom, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_recvmsg, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_recvmmsg, TIMEOUT_RECEIVE, .result_at_timeout = -EAGAIN },
	{ SYS_connect, TIMEOUT_SEND, .result_at_timeout = -EINPROGRESS },
	{ SYS_write, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_writev, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_sendto, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_sendmsg, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_sendmmsg, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_sendfile, TIMEOUT_SEND, .result_at_timeout = -EAGAIN },
	{ SYS_splice, .timeout = TIMEOUT_NONE },
// From restart_syscall(2).
#ifdef SYS_poll
	{ SYS_poll, TIMEOUT_MILLISECONDS, .argument = 2, .uses_restart_syscall = true },
#endif
	{ SYS_nanosleep, TIMEOUT_SLEEP, .argument = 0, .uses_restart_syscall = true },
	{ SYS_clock_nanosleep, TIMEOUT_CLOCK_SLEEP, .argument = 2, .uses_restart_syscall = true },
	{ SYS_futex, TIMEOUT_FUTEX, .argument = 3, .result_at_timeout = -ETIMEDOUT,
	  .uses_restart_syscall = true },
};

const struct fragile_call *arch_fragile_call(long number)
{
	array_each(call, fragile_calls, LENGTH(fragile_calls))
		if (call->number == number)
			return call;
	return NULL;
}

bool arch_call_makes_task(long number)
{
#ifdef SYS_fork
	if (number == SYS_fork || number == SYS_vfork)
		return true;
#endif
	return number == SYS_clone || number == CALL_CLONE3;
}

uint64_t arch_clone_flags(long number, uint64_t first_argument, uint64_t *address)
{
	*address = number == CALL_CLONE3 ? first_argument : 0;
#ifdef SYS_vfork
	if (number == SYS_vfork)
		return CLONE_VM | CLONE_VFORK;
#endif
	return number == SYS_clone ? first_argument : 0;
}
