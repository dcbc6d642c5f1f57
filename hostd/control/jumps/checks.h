// Whether a stopped process can run the stub and the runtime without harm.
#pragma once

#include <sys/mman.h>

#include "hostd/control/target.h"

#ifndef MAP_FIXED_NOREPLACE
#define MAP_FIXED_NOREPLACE 0x100000
#endif

// The flags of every mmap that the stub makes. Seccomp filters are checked for just these.
#define MAPPING_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE)

// Returns NULL if it can, and otherwise why not.
struct error *checks_run(const struct target *target, bool trusts_seccomp);
