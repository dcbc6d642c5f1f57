// Lends a process to a debugger. A process can have only one tracer, so it is handed over in a stop
// by SIGSTOP, and taken back with SIGCONT. If the tracer dies meanwhile, a fuse sends the SIGCONT.
#pragma once

#include "hostd/control/target.h"

// With all of the process's threads stopped, just before they are detached.
void loans_begin(struct target *target);
void loans_end(struct tracer *tracer, pid_t pid);
void loans_end_all(struct tracer *tracer);
