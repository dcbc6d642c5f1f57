// Gets runs their threads' system calls: I/O by BPF where the host allows it, and otherwise, or
// where every call is wanted with its arguments, from the tracer.
#pragma once

#include "hostd/collect/run.h"

struct error *syscalls_start(struct run *run);
void syscalls_stop(struct run *run);
bool syscalls_are_traced(const struct run *run);
// After a thread has been met, switched on or off, or has ended.
void syscalls_review(struct cover *cover, const struct thread *thread);
// Repeats the request to follow a thread, once the tracer has reported its birth or its exec. The
// agent may have found the thread in /proc first, when the tracer could not yet take the request.
void syscalls_follow_again(const struct process *process, const struct thread *thread);
// Takes in what BPF has summed, for all processes.
void syscalls_drain(struct process *process);
void syscalls_on_event(struct facilities *facilities, const Wire__Event *event, bool from_bpf);
