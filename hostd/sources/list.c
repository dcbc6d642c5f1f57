// The list of the sources of events.
#include "hostd/sources/source.h"

extern const struct source_type timer_source;
extern const struct source_type trace_source;
extern const struct source_type wall_source;
extern const struct source_type syscalls_source;
extern const struct source_type hooks_source;
extern const struct source_type cpu_source;

const struct source_type *const source_types[] = {
	&timer_source,	  // a tick at a fixed interval
	&trace_source,	  // trace points
	&wall_source,	  // samples of running and waiting threads
	&syscalls_source, // system calls
	&hooks_source,	  // calls of functions
	&cpu_source,	  // samples of CPU time
	NULL,
};
