// Gets runs the calls of functions, by the cheapest means that gives what they ask for.
//
// Entries with their arguments need no stop: a uprobe with root, and otherwise a hardware
// breakpoint event. Returns, memory and stacks need the tracer's breakpoints. The kernel's return
// probes are not used, since they change return addresses, which crashes C++ exceptions.
#pragma once

#include "hostd/collect/run.h"

enum {
	HOOKS_A_COLLECTOR = 256
};

struct error *hooks_start(struct run *run);
void hooks_stop(struct run *run);
bool hooks_are_traced(const struct run *run);
// Finds the functions in the code that is mapped now, and adds to the plan what the tracer is to
// do. Gives whether libraries that come or go could change that.
bool hooks_plan(struct run *run, Wire__Plan *plan);
// After a thread has been switched on or off.
void hooks_switch(struct cover *cover, const struct thread *thread);

void hooks_drain(struct run *run, struct records *ret);
void hooks_on_record(struct run *run, struct thread *thread, const struct record *record,
		     int64_t time);
void hooks_on_event(struct process *process, const Wire__Event *event);
void hooks_on_placed(struct process *process, const Wire__Placed *placed);
// Replaces uprobes in a process that is about to get breakpoints.
void hooks_make_way(const struct process *process);
