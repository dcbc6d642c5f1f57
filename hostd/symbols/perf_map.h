// The names of generated code, which a JIT compiler lists in /tmp/perf-PID.map.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/alloc.h"

struct perf_map;

struct perf_map *perf_map_new(pid_t pid);
// Returns the name in the latest line that covers the address, or NULL. It lasts until the next
// call. Lines that the file has gained are read first.
const char *perf_map_find(struct perf_map *map, uint64_t address);
// Takes one line, "ADDRESS SIZE NAME". One that is malformed is passed over.
void perf_map_add_line(struct perf_map *map, char *line);
void perf_map_free(struct perf_map *map);
