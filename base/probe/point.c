// Where a probe's clause fires.
#include "base/probe/point.h"

#include <string.h>

#include "base/clock.h"
#include "base/idset.h"
#include "base/strings.h"

#define SHORTEST_TICK (100 * MILLISECOND)
#define LONGEST_TICK 1e16

// Whether DTrace has a provider of this name, which expsh lacks.
static bool is_unsupported_provider(const char *name)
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

// Returns the nanoseconds in one of DTrace's units of time, or 0 if there is no such unit.
static int64_t unit_length(const char *unit)
{
	if (!strcmp(unit, "msec"))
		unit = "ms";
	if (!strcmp(unit, "hour"))
		unit = "h";
	cleanup_free char *one = xasprintf("1%s", unit);
	int64_t length = 0;
	error_free(duration_parse(one, 0, &length));
	return length;
}

// Parses what follows "tick-": 5s, 100msec or 2hz. A bare number is a rate.
static struct error *parse_tick(const char *text, struct point *ret)
{
	char *unit;
	double count = strtod(text, &unit);
	bool is_rate = !*unit || !strcasecmp(unit, "hz");
	double period = is_rate ? SECOND / count : count * (double)unit_length(unit);
	ret->kind = POINT_TICK;
	if (!(period >= SHORTEST_TICK && period < LONGEST_TICK))
		return error_new("a tick looks like tick-5s, and is at least 100ms");
	ret->period = (int64_t)period;
	return NULL;
}

// Returns whether this is DTrace's pid provider, and stores the pid if it names one, as pid4711
// does.
static bool parse_pid_provider(const char *provider, uint32_t *ret)
{
	if (!*provider || !strcmp(provider, "pid$target") || !strcmp(provider, "pid*") ||
	    !strcmp(provider, "pid"))
		return true;
	return starts_with(provider, "pid") && id_parse(provider + strlen("pid"), ret) && *ret;
}

// Takes what is before the next colon off the front. Returns an empty string if there is no colon.
static char *take_field(char **rest)
{
	char *colon = strchr(*rest, ':');
	if (!colon)
		return xstrdup("");
	char *field = xstrndup(*rest, colon - *rest);
	*rest = colon + 1;
	return field;
}

// Whether the first colon is part of a C++ name, as in Grid::step.
static bool begins_with_cpp_name(const char *text)
{
	const char *colon = strchr(text, ':');
	return colon && colon > text && colon[1] == ':';
}

// Whether the text has the three fields provider:library:function.
static bool has_two_colons(const char *text)
{
	const char *colon = strchr(text, ':');
	return colon && strchr(colon + 1, ':');
}

// `fields` is what comes before :entry or :return.
static struct error *parse_function_point(char *fields, bool has_pid_provider, struct point *ret)
{
	ret->provider = has_pid_provider ? take_field(&fields) : xstrdup("");
	bool lacks_library = !has_pid_provider && begins_with_cpp_name(fields);
	ret->library = lacks_library ? xstrdup("") : take_field(&fields);
	ret->function = xstrdup(fields);
	ret->marker = xstrdup("");
	if (!*ret->function)
		return error_new("name a function, or * for all");
	return NULL;
}

// `fields` is what comes before the marker's name.
static struct error *parse_marker_point(char *fields, const char *name, bool has_pid_provider,
					struct point *ret)
{
	ret->provider = has_two_colons(fields) ? take_field(&fields) : xstrdup("");
	ret->library = take_field(&fields);
	ret->function = xstrdup(fields);
	ret->marker = xstrdup(*name ? name : "*");
	if (has_pid_provider && *ret->provider)
		return error_new("a function's probes are entry and return, not '%s'", name);
	if (ends_with(ret->provider, "$target"))
		*strrchr(ret->provider, '$') = '\0';
	return NULL;
}

static enum point_kind kind_of(const char *name)
{
	if (!strcmp(name, "entry"))
		return POINT_ENTRY;
	if (!strcmp(name, "return"))
		return POINT_RETURN;
	return POINT_MARKER;
}

static struct error *parse(const char *text, struct point *ret)
{
	const char *last_colon = strrchr(text, ':');
	const char *name = last_colon ? last_colon + 1 : text;
	if (starts_with(name, "tick-"))
		return parse_tick(name + strlen("tick-"), ret);

	cleanup_free char *fields = xstrndup(text, last_colon ? last_colon - text : 0);
	cleanup_free char *first = xstrndup(text, strcspn(text, ":"));
	bool has_provider = has_two_colons(fields);
	if ((has_provider || !last_colon) && is_unsupported_provider(first))
		return error_new("probes have no %s\n  They have functions' entry and return, the "
				 "program's markers, and tick-.",
				 first);

	bool has_pid_provider = has_provider && parse_pid_provider(first, &ret->pid);
	ret->kind = kind_of(name);
	if (ret->kind == POINT_MARKER)
		return parse_marker_point(fields, name, has_pid_provider, ret);
	return parse_function_point(fields, has_pid_provider, ret);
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
