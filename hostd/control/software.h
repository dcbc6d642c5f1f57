// Software breakpoints: a trap written over an instruction, for where hardware ones are not to be
// had. Every thread of the process pays for one, and a thread that is at the trap when the tracer
// is killed takes a SIGTRAP. Traps are lifted whenever the process is paused.
#pragma once

#include "hostd/control/plan.h"

// Gets a site ready to be planted, or says why it cannot be.
struct error *software_prepare(struct target *target, struct site *site);

void software_plant_all(struct target *target);
void software_lift_all(struct target *target);
// Lifts the traps that a child inherited.
void software_clean_copy(const struct target *target, pid_t child);
void software_close(struct target *target);

bool software_sent(const struct tracee *tracee, const siginfo_t *info);
// Puts a thread that has just trapped back at the start of the instruction.
void software_rewind(const struct tracee *tracee);
// Gets a thread past a trap: by doing the instruction for it, or else by a single step.
void software_go_past(struct tracee *tracee, const struct site *site, struct registers *registers);
// With all threads stopped: starts the steps that are wanted. False if there are none.
bool software_start_steps(struct target *target);
void software_on_stepped(struct tracee *tracee);
// Before a thread resumes: whether its next trap at the same place is still the same arrival.
void software_review_passage(struct tracee *tracee);
