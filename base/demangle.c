// The source spelling of a symbol. libiberty's header clashes with base/alloc.h, so it stays here.
#include "base/demangle.h"

#include <libiberty/demangle.h>
#include <stdio.h>
#include <string.h>

// gfortran spells a module's procedure __MODULE_MOD_PROCEDURE.
static char *demangle_fortran(const char *name)
{
	if (strncmp(name, "__", 2) != 0)
		return NULL;
	const char *module = name + 2;
	const char *mark = strstr(module, "_MOD_");
	if (!mark)
		return NULL;
	char *joined;
	if (asprintf(&joined, "%.*s::%s", (int)(mark - module), module, mark + strlen("_MOD_")) < 0)
		return NULL;
	return joined;
}

char *demangle(const char *name, bool with_parameters)
{
	char *spelling = demangle_fortran(name);
	if (spelling)
		return spelling;
	if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
		return NULL;
	// Rust comes first, since its older names are valid in C++ too.
	spelling = rust_demangle(name, 0);
	if (spelling)
		return spelling;
	return cplus_demangle_v3(name, with_parameters ? DMGL_ANSI | DMGL_PARAMS : DMGL_ANSI);
}
