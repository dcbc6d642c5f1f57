// A program that the shell has sent, and that the agent runs from memory.
#pragma once

#include "base/error.h"

struct memory_program {
	int fd;
	char *path;
};

struct error *memory_program_new(const char *name, const void *code, size_t size,
				 struct memory_program **ret);
// Takes NULL too.
void memory_program_free(struct memory_program *program);
