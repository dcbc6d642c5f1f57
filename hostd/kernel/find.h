// Finding and describing the processes of this host, leaving expsh's own out.
#pragma once

#include "protocol/frame.h"

struct error *find_processes(const Wire__Find *request, Wire__Reply *reply);
// Returns NULL if there is no such process.
Wire__Process *find_describe(pid_t pid);
