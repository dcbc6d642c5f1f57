// The list of collectors that come with expsh.
#include "collectors/builtin.h"

#include <strings.h>

extern const struct expsh_collector collector_pcsamp, collector_usertime, collector_wallclock,
	collector_io, collector_trace, collector_probe, collector_metrics, collector_status,
	collector_log, collector_mpi;

const struct expsh_collector *const builtin_collectors[] = { &collector_pcsamp,
							     &collector_usertime,
							     &collector_wallclock,
							     &collector_io,
							     &collector_mpi,
							     &collector_trace,
							     &collector_probe,
							     &collector_metrics,
							     &collector_status,
							     &collector_log,
							     NULL };

const struct expsh_collector *builtin_collector(const char *name)
{
	for (size_t i = 0; builtin_collectors[i]; i++)
		if (!strcasecmp(builtin_collectors[i]->name, name))
			return builtin_collectors[i];
	return NULL;
}
