// The source spelling of a symbol. libiberty's header clashes with base/alloc.h, so it stays here.
#include "hostd/symbols/demangle.h"

#include <libiberty/demangle.h>

char *demangle(const char *name, bool with_parameters)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	return rust_demangle(name, 0)
		       ?: cplus_demangle_v3(name, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));
}
