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

const char *builtin_default(enum builtin_use use)
{
	static const struct expsh_collector *const defaults[] = {
		[USE_EXAMPLE] = &collector_pcsamp,
		[USE_PROBES] = &collector_probe,
		[USE_LANES] = &collector_trace,
		[USE_READINGS] = &collector_metrics,
		[USE_LINES] = &collector_log,
		[USE_OPENSS_SAMPLES] = &collector_pcsamp,
		[USE_OPENSS_STACKS] = &collector_usertime,
	};
	return defaults[use]->name;
}
