// Births, execs and deaths among traced threads.
#pragma once

#include "hostd/control/target.h"

void family_on_created(struct tracee *creator, int event);
void family_on_exec(struct tracer *tracer, pid_t pid);
void family_on_exiting(struct tracee *tracee);
// For a tracee that awaits its death. Call before it is reaped, while its clock can still be read.
void family_on_zombie(struct tracee *tracee);
void family_on_gone(struct tracee *tracee, int status);
// A report from a task that belongs to no target: a newborn that is ahead of its creator's event.
void family_on_stranger(struct tracer *tracer, pid_t tid, bool is_first_stop);
// Lets go of newborns whose creator was killed before it could report them.
void family_release_orphans(struct tracer *tracer);

// Holds a thread until each experiment with breakpoints or children to follow has said Proceed.
void family_consult(struct tracee *tracee, Wire__Consult__Why why);
// A target for a process that has only just been created.
struct target *family_new_target(struct tracer *tracer, pid_t pid);
// Makes a traced task a process of an experiment, held until the agent has configured it.
void family_adopt(struct tracer *tracer, struct tracee *tracee, uint32_t experiment);
