// Software breakpoints: a trap written over an instruction, used where no hardware breakpoint is
// available. Every thread of the process pays for one, and a thread that is at the trap when the
// tracer is killed takes a SIGTRAP. Traps are lifted whenever the process is paused.
#pragma once

#include "hostd/control/plan.h"

// Gets a site ready to be planted, or says why it cannot be.
struct error *software_prepare(struct target *target, struct site *site);

void software_plant_all(struct target *target);
void software_lift_all(struct target *target);
// Lifts the traps that a child inherited.
void software_clean_copy(const struct target *target, pid_t child);
void software_close(struct target *target);

// Whether the signal comes from one of the tracer's traps.
bool software_sent(const struct tracee *tracee, const siginfo_t *info);
// Puts a thread that has just trapped back at the start of the instruction.
void software_rewind(const struct tracee *tracee);
// Gets a thread past a trap: by emulating the instruction, or else by a single step.
void software_step_over(struct tracee *tracee, const struct site *site,
			struct registers *registers);
// With all threads stopped: starts the steps that are wanted. Returns false if there are none.
bool software_start_steps(struct target *target);
void software_on_stepped(struct tracee *tracee);
// Call before a thread resumes. Notes whether it will trap again at the breakpoint that it is at.
void software_review_step_over(struct tracee *tracee);
