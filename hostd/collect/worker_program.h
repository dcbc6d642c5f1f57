// The program that runs plugins. The shell sends it before the first plugin, and it stays in
// memory.
#pragma once

#include "hostd/kernel/memory_program.h"

struct worker_program {
	struct memory_program *file;
	char *cause;	    // why the program cannot run on this host, or NULL
	const char *remedy; // for that cause
};

// Keeps the program, and tries whether it runs here.
struct worker_program *worker_program_new(const void *code, size_t size);
// Returns an error unless the program has arrived and runs here.
struct error *worker_program_check(const struct worker_program *program);
void worker_program_free(struct worker_program *program);
