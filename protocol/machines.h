// The kinds of processor that expsh runs on. Each is known by its number in ELF files.
#pragma once

#include <stddef.h>

// Returns the number in an ELF file's header, or 0 if the bytes are no such file.
unsigned machine_of_file(const void *bytes, size_t size);
// Returns the number for a name that uname gives, or 0 for a processor that is not supported.
unsigned machine_of_kernel_name(const char *kernel_name);
// Returns the one that this program is built for.
unsigned machine_own(void);
// Returns a name for people, such as arm64.
const char *machine_name(unsigned machine);
// Returns the name that uname gives, such as aarch64; or "" for a processor that is not supported.
const char *machine_kernel_name(unsigned machine);
