// Births, execs and deaths among traced threads.
#pragma once

#include "hostd/control/target.h"

void family_on_created(struct tracee *creator, int event);
void family_on_exec(struct tracer *tracer, pid_t pid);
void family_on_exiting(struct tracee *tracee);
// Reads the CPU time of a tracee with awaits_death. Call before it is reaped, while its clock
// exists.
void family_on_zombie(struct tracee *tracee);
void family_on_gone(struct tracee *tracee, int status);
// Handles a report from a task that belongs to no target. That is usually a new task, whose first
// stop has come before its creator's event.
void family_on_unknown_task(struct tracer *tracer, pid_t tid, bool is_first_stop);
// Lets go of new tasks whose creator was killed before the kernel could report them.
void family_release_orphans(struct tracer *tracer);

// Tells the agent of an event, for each experiment that cares. The thread stays stopped until the
// agent has answered each message with Proceed.
void family_consult(struct tracee *tracee, Wire__Consult__Why why);
// Makes a target for a process that has only just been created.
struct target *family_new_target(struct tracer *tracer, pid_t pid);
// Makes a traced task a process of an experiment, held until the agent has configured it.
void family_adopt(struct tracer *tracer, struct tracee *tracee, uint32_t experiment);
