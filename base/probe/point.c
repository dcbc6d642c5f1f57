// Where a probe's clause fires.
#include "base/probe/point.h"

#include <string.h>

#include "base/clock.h"
#include "base/idset.h"
#include "base/strings.h"

#define SHORTEST_TICK (100 * MILLISECOND)

static bool is_lacking_provider(const char *name)
{
	static const char *const providers[] = { "BEGIN",   "END",	"ERROR",     "dtrace",
						 "syscall", "fbt",	"profile",   "io",
						 "proc",    "sched",	"sdt",	     "vminfo",
						 "sysinfo", "lockstat", "plockstat", "ip",
						 "tcp",	    "udp" };
	array_each(provider, providers, LENGTH(providers))
		if (!strcmp(name, *provider))
			return true;
	return starts_with(name, "profile-");
}

// tick-5s, tick-100msec or tick-2hz. A bare number is a rate.
static struct error *parse_tick(const char *text, struct point *ret)
{
	char *unit;
	double count = strtod(text, &unit);
	cleanup_free char *one = xasprintf("1%.*s",
					   !strcmp(unit, "msec")   ? 2
					   : !strcmp(unit, "hour") ? 1
								   : (int)strlen(unit),
					   unit);
	int64_t size = 0;
	bool is_rate = !*unit || !strcasecmp(unit, "hz");
	error_free(is_rate ? NULL : duration_parse(one, 0, &size));
	double period = is_rate ? SECOND / count : count * (double)size;
	ret->kind = POINT_TICK;
	if (!(period >= SHORTEST_TICK && period < 1e16))
		return error_new("a tick looks like tick-5s, and is at least 100ms");
	ret->period = (int64_t)period;
	return NULL;
}

static bool parse_pid(const char *provider, uint32_t *ret)
{
	return !*provider || !strcmp(provider, "pid$target") || !strcmp(provider, "pid*") ||
	       !strcmp(provider, "pid") ||
	       (starts_with(provider, "pid") && id_parse(provider + strlen("pid"), ret) && *ret);
}

// Takes what is before the next colon off the front. C++'s :: is no separator, where `in_name`.
static char *take_field(char **rest, bool in_name)
{
	char *colon = strchr(*rest, ':');
	if (!colon || (in_name && colon > *rest && colon[1] == ':'))
		return xstrdup("");
	char *field = xstrndup(*rest, colon - *rest);
	*rest = colon + 1;
	return field;
}

static struct error *parse(char *text, struct point *ret)
{
	char *colon = strrchr(text, ':'), *name = colon ? colon + 1 : text,
	     *rest = colon ? text : "";
	if (starts_with(name, "tick-"))
		return parse_tick(name + strlen("tick-"), ret);
	if (colon)
		*colon = '\0';
	cleanup_free char *first = xstrndup(text, strcspn(text, ":"));
	const char *second = strchr(rest, ':');
	bool has_all = second && strchr(second + 1, ':');
	if (is_lacking_provider(first) && (has_all || !colon))
		return error_new("probes have no %s\n  They have functions' entry and return, the "
				 "program's markers, and tick-.",
				 first);

	ret->kind = !strcmp(name, "entry")    ? POINT_ENTRY
		    : !strcmp(name, "return") ? POINT_RETURN
					      : POINT_MARKER;
	bool is_pid = has_all && parse_pid(first, &ret->pid);
	ret->provider = is_pid || (has_all && ret->kind == POINT_MARKER) ? take_field(&rest, false)
									 : xstrdup("");
	ret->library = take_field(&rest, !is_pid && ret->kind != POINT_MARKER);
	ret->function = xstrdup(rest);
	ret->marker = xstrdup(ret->kind != POINT_MARKER ? "" : *name ? name : "*");
	if (ret->kind != POINT_MARKER)
		return *rest ? NULL : error_new("name a function, or * for all");
	if (starts_with(ret->provider, "pid") && is_pid)
		return error_new("a function's probes are entry and return, not '%s'", name);
	if (ends_with(ret->provider, "$target"))
		*strrchr(ret->provider, '$') = '\0';
	return NULL;
}

struct error *point_parse(struct part text, struct point *ret)
{
	cleanup_free char *copy = part_text(text);
	if (!*copy || strpbrk(copy, " \t\r\n=@;"))
		return part_error(text, "expected a probe such as libc:malloc:entry");
	return error_at(parse(copy, ret), text.begin - text.whole);
}

void point_clear(struct point *point)
{
	free(point->provider);
	free(point->library);
	free(point->function);
	free(point->marker);
}
