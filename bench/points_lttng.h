// The event of points.c, as LTTng-UST wants it declared.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "points_lttng.h"

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, step, LTTNG_UST_TP_ARGS(int, id, long, data),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, id, id)
						       lttng_ust_field_integer(long, data, data)))

#include <lttng/tracepoint-event.h>
