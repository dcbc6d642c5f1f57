// What the files of the source of system calls share.
#pragma once

#include "hostd/sources/source.h"

struct syscalls {
	struct source source;
	struct iosums *sums; // with BPF: the one program that all such sources on the host share
	bool has_warned_of_refusal;
};

struct syscalls_thread {
	bool is_followed; // with ptrace: the tracer has been asked to report its calls
};

// Takes a call, or a report of missing calls, from either mechanism.
void syscalls_take(struct source *source, const Wire__Event *event);

// bpf.c: the kernel sums I/O calls. Opening returns false if the host does not allow that.
bool syscalls_bpf_open(struct source *source);
void syscalls_bpf_notify(struct source *source, const struct notice *notice);
void syscalls_bpf_close(struct source *source);

// ptrace.c: the tracer stops the threads at each call.
void syscalls_ptrace_open(struct source *source);
void syscalls_ptrace_notify(struct source *source, const struct notice *notice);
