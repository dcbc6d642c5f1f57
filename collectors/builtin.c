// Finds a collector that comes with expsh, by its name or by what it is needed for.
#include "collectors/builtin.h"

#include <strings.h>

const struct expsh_collector *builtin_collector(const char *name)
{
	for (size_t i = 0; builtin_collectors[i]; i++)
		if (!strcasecmp(builtin_collectors[i]->name, name) ||
		    !strcasecmp(builtin_collectors[i]->alias ?: builtin_collectors[i]->name, name))
			return builtin_collectors[i];
	return NULL;
}

bool builtin_yields_to_plugin(const char *name)
{
	static const char *const first_release[] = { "pcsamp", "usertime", "wallclock", "io",
						     "mpi",    "trace",	   "probe",	"metrics",
						     "status", "log" };
	for (size_t i = 0; i < sizeof(first_release) / sizeof(*first_release); i++)
		if (!strcasecmp(first_release[i], name))
			return false;
	return true;
}

const char *builtin_default(enum builtin_use use)
{
	static const char *const names[] = {
		[USE_EXAMPLE] = "pcsamp",
		[USE_PROBES] = "probe",
		[USE_LANES] = "trace",
		[USE_READINGS] = "metrics",
		[USE_LINES] = "log",
		[USE_OPENSS_SAMPLES] = "pcsamp",
		[USE_OPENSS_STACKS] = "usertime",
	};
	return names[use];
}
