// What the files of the source of system calls share.
#pragma once

#include "hostd/sources/source.h"

// At most one of `sums`, `jumps` and source.is_traced is set.
struct syscalls {
	struct source source;
	struct iosums *sums; // with BPF: the one program that all such sources on the host share
	struct io_jumps *jumps;
	// The tracer follows a new program only until the dynamic loader has brought the C library.
	bool awaits_libc;
	char *fallback_reason; // why it does not use jumps
	bool has_warned_of_refusal;
};

struct syscalls_thread {
	bool is_followed; // with ptrace: the tracer has been asked to report its calls
};

// Takes a call, or a report of missing calls, from any mechanism.
void syscalls_take(struct source *source, const Wire__Event *event);

// bpf.c: the kernel sums I/O calls. Opening returns false if the host does not allow that.
bool syscalls_bpf_open(struct source *source);
void syscalls_bpf_notify(struct source *source, const struct notice *notice);
void syscalls_bpf_close(struct source *source);

// jump.c: the process sums them, in libc's wrappers. After an error in the plan, close it.
struct error *syscalls_jump_open(struct source *source);
struct error *syscalls_jump_plan(struct source *source, struct source_plan *plan);
void syscalls_jump_choose_threads(struct source *source);
void syscalls_jump_notify(struct source *source, const struct notice *notice);
void syscalls_jump_describe(const struct source *source, Wire__HookState *ret);
void syscalls_jump_close(struct source *source);

// ptrace.c: the tracer stops the threads at each call.
void syscalls_ptrace_switch(struct source *source, bool on);
void syscalls_ptrace_notify(struct source *source, const struct notice *notice);
