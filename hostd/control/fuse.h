// A SIGCONT that the kernel itself sends to a process if the tracer dies.
//
// Hardware breakpoints stop threads that block signals with SIGSTOP, and one in flight when the
// tracer is killed would leave the process stopped. A fuse is a pipe whose ends both ask for
// SIGCONT when the other closes, so it needs no process to survive. A dying process's descriptors
// close from the highest down. The breakpoints' descriptors lie above the fuses', so no hit can
// follow the SIGCONT. All of them close before the tracees run again, provided that the tracer has
// a single thread.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct fuse {
	bool armed;
	int ends[2];
};

void fuse_arm(struct fuse *fuse, pid_t pid);
void fuse_disarm(struct fuse *fuse);
// Moves a breakpoint's descriptor above those of the fuses. Closes the old one, and returns the new
// one, or -1 with errno set.
int fuse_move_above(int fd);
