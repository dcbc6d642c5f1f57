// The source spelling of a symbol. libiberty's header clashes with base/alloc.h, so it stays here.
#include "base/demangle.h"

#include <libiberty/demangle.h>
#include <stdio.h>
#include <string.h>

char *demangle(const char *name, bool with_parameters)
{
	const char *in_module =
		strncmp(name, "__", 2) ? NULL : strstr(name + 2, "_MOD_"); // gfortran
	char *joined;
	if (in_module)
		return asprintf(&joined, "%.*s::%s", (int)(in_module - name - 2), name + 2,
				in_module + strlen("_MOD_")) < 0
			       ? NULL
			       : joined;
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	return rust_demangle(name, 0)
		       ?: cplus_demangle_v3(name, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));
}
