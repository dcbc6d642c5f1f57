// Spans of time as they are typed after -I.
#include "cli/actions/time_spans.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"

// Marks a time since the experiment's creation.
#define ABSOLUTE '@'
// Before any data, and the beginning of a slice.
#define LONG_AGO (-NEVER / SLICE * SLICE)

static struct error *parse_hit(char *text, struct bound *ret)
{
	char *hit = strchr(text, '.');
	if (hit)
		*hit++ = '\0';
	bool has_breakpoint = id_parse(text, &ret->breakpoint) && ret->breakpoint > 0;
	bool has_valid_hit = !hit || (id_parse(hit, &ret->hit) && ret->hit > 0);
	if (!has_breakpoint || !has_valid_hit)
		return error_new("a breakpoint's hit looks like b2, or b2.5 for its fifth");
	return NULL;
}

// Parses one end of a span. An empty text leaves *ret as it is.
static struct error *parse_bound(char *text, int64_t unit, bool is_share, struct bound *ret)
{
	if (tolower((unsigned char)*text) == 'b' || *text == '#') {
		ret->time = 0;
		return parse_hit(text + 1, ret);
	}
	if (ends_with(text, "%"))
		text[strlen(text) - 1] = '\0';
	if (is_share && text[strspn(text, "-0123456789.")])
		return error_new("a span is in shares or in time, not both");
	if (!*text)
		return NULL;
	if (is_share)
		unit = SECOND / 100;
	if (*text != '-')
		return duration_parse(text, unit, &ret->time);
	TRY(duration_parse(text + 1, unit, &ret->time));
	ret->time = -ret->time;
	return NULL;
}

// Removes the mark from both ends of a span that has it on either.
static struct error *strip_absolute_marks(char **from, char **to, struct span *span)
{
	if (span->is_share)
		return error_new("a span is in shares or in time, not both");
	if (**from && **from != ABSOLUTE)
		return error_new(
			"both ends of a span count from one moment\n  Put @ in front, as in "
			"@2s:5s, to count from the experiment's creation.");
	if (**from)
		(*from)++;
	if (**to == ABSOLUTE)
		(*to)++;
	span->from.time = LONG_AGO;
	return NULL;
}

struct error *span_parse(const char *text, struct span *ret)
{
	*ret = (struct span){ .given = true, .is_share = strchr(text, '%'), .to.time = NEVER };
	int64_t unit = MILLISECOND;
	// A unit in front, as in "ms 5:20", holds for both ends.
	size_t prefix = strspn(text, "%smun");
	cleanup_free char *one = xasprintf("1%.*s", (int)prefix, text);
	if (prefix && !ret->is_share)
		TRY(duration_parse(one, 0, &unit));

	cleanup_free char *bounds = xstrdup(text + prefix + strspn(text + prefix, " "));
	char *from = bounds;
	char *to = strchr(bounds, ':');
	if (!to)
		return error_new(
			"a span of time looks like 2s:5s, @2s:5s, %% 50:100, -10s: or b1:b2");
	*to++ = '\0';
	ret->is_absolute = *from == ABSOLUTE || *to == ABSOLUTE;
	if (ret->is_absolute)
		TRY(strip_absolute_marks(&from, &to, ret));
	TRY(parse_bound(from, unit, ret->is_share, &ret->from));
	TRY(parse_bound(to, unit, ret->is_share, &ret->to));
	bool is_comparable = !ret->from.breakpoint && !ret->to.breakpoint &&
			     (ret->is_absolute || (ret->from.time < 0) == (ret->to.time < 0));
	if (is_comparable && ret->from.time >= ret->to.time)
		return error_new("the span ends before it begins");
	return NULL;
}
