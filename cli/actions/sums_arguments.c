// The arguments of a view whose shape is made from sums.
#include "cli/actions/sums_arguments.h"

#include <strings.h>

#include "base/aggregate.h"
#include "cli/views/figures.h"
#include "cli/views/grouping.h"
#include "cli/views/listed_figures.h"
#include "db/kinds.h"
#include "db/query/filter.h"

// The modifiers that say what the rows are.
static const struct level {
	const char *modifier;
	enum code_level code;
	enum who_level who;
} levels[] = {
	{ "functions", .code = CODE_FUNCTION },
	{ "statements", .code = CODE_STATEMENT },
	{ "linkedobjects", .code = CODE_OBJECT },
	{ "files", .code = CODE_FILE },
	{ "steps", .who = WHO_STEP },
	{ "hosts", .who = WHO_HOST },
	{ "processes", .who = WHO_PROCESS },
	{ "ranks", .who = WHO_RANK },
	{ "threads", .who = WHO_THREAD },
};

void sums_arguments_list_keys(const struct collector *collector, struct strings *ret)
{
	array_each(field, collector->fields, collector->field_count)
		if (aggregate_is_key(field->aggregate))
			strings_add_once(ret, field->name);
}

// Whether the word is the field's name or its plural: file or files, latency or latencies.
static bool names_field(const char *word, const struct field *field)
{
	const char *name = field->name;
	cleanup_free char *several = ends_with(name, "y")
					     ? xasprintf("%.*sies", (int)strlen(name) - 1, name)
					     : xasprintf("%ss", name);
	return !strcasecmp(word, name) || !strcasecmp(word, several);
}

// Returns a bit for each key that the word names.
static unsigned find_keys(const struct collector *collector, const char *word)
{
	unsigned fields = 0;
	for (size_t i = 0; i < collector->field_count; i++)
		if (aggregate_is_key(collector->fields[i].aggregate) &&
		    names_field(word, &collector->fields[i]))
			fields |= 1U << i;
	return fields;
}

static struct error *apply_level(const struct level *level, struct grouping *grouping)
{
	if (level->code && grouping->code && level->code != grouping->code)
		return error_new(
			"a view is by one kind of place in the code, so -v %s is one too many",
			level->modifier);
	bool has_two_owners = level->who && grouping->who && level->who != grouping->who;
	if (has_two_owners && MIN(level->who, grouping->who) == WHO_STEP)
		return error_new(
			"-v steps sums over hosts, processes and threads\n  To see those of "
			"one step, choose it as in -j 4711.0.");
	if (level->code)
		grouping->code = level->code;
	grouping->who = MAX(grouping->who, level->who); // the finest wins
	return NULL;
}

static struct error *refuse_modifier(const struct command *command,
				     const struct collector *collector, const char *word)
{
	cleanup_strings struct strings known = { 0 };
	sums_arguments_list_keys(collector, &known);
	for (size_t i = 0; command->modifiers[i]; i++)
		strings_add(&known, command->modifiers[i]);
	shapes_list_modifiers(collector->kind, &known);
	cleanup_free char *hint = strings_suggest(&known, word);
	cleanup_free char *all = strings_join(&known, ", ");
	return error_new("%s has no -v %s%s\n  There are: %s.", collector->name, word, hint, all);
}

// Applies a modifier to the grouping. One that asks for a shape is added to the arguments instead.
static struct error *apply_modifier(const struct command *command, const char *word,
				    struct shape_arguments *arguments, struct profile *profile)
{
	const struct collector *collector = profile->query.collector;
	struct grouping *grouping = &profile->query.grouping;
	if (*word == '~') { // the key of each row's largest part
		grouping->typical |= find_keys(collector, word + 1);
		return NULL;
	}
	bool is_common = command_modifier(command, word);
	const struct shape *shape = is_common ? NULL : shapes_find(word, arguments->kind);
	unsigned keys = find_keys(collector, word);
	// A collector's key wins over a shape of the same name, unless the shape is made for its
	// kind.
	if (keys && (!shape || shape->kinds == ANY_KIND)) {
		grouping->fields |= keys;
		return NULL;
	}
	if (shape) {
		strings_add(&arguments->modifiers, word);
		return NULL;
	}
	if (!strcasecmp(word, "time")) {
		grouping->steps = profile->display.limit ?: MOST_STEPS;
		profile->display.limit = 0;
		return NULL;
	}
	if (!strcasecmp(word, "python"))
		profile->query.frames = FRAMES_OF_PYTHON;
	array_each(level, levels, LENGTH(levels))
		if (!strcasecmp(word, level->modifier))
			return apply_level(level, grouping);
	if (is_common)
		return NULL;
	return refuse_modifier(command, collector, word);
}

// Whether the modifiers say what the rows are, apart from hosts, processes and threads.
static bool names_rows(const struct invocation *call, const struct grouping *grouping)
{
	return grouping->code || grouping->fields || grouping->steps || call_has(call, "trace") ||
	       call_has(call, "fullstack");
}

// Whether the typed modifiers leave it to the collector's view to say what is shown.
static bool needs_defaults(const struct invocation *call, const struct profile *profile)
{
	const struct query *query = &profile->query;
	if (profile->shape->modifier || names_rows(call, &query->grouping))
		return false;
	if (!query->grouping.who)
		return true;
	// The aggregations of all probes can be had for each host or thread.
	return profile->subject.is_every_probe &&
	       profile->subject.view == query->collector->views && !call_has(call, "timeline");
}

static struct error *apply_defaults(const struct command *command,
				    struct shape_arguments *arguments, struct profile *profile)
{
	const char *modifiers = profile->subject.view->modifier;
	size_t length = strcspn(modifiers, ";");
	cleanup_free char *copy = length ? xstrndup(modifiers, length) : xstrdup("functions");
	char *rest = copy;
	while (rest && *rest) {
		const char *word = strsep(&rest, ",");
		if (!*word)
			break;
		if (!strcmp(word, "trace"))
			strings_add(&arguments->modifiers, word);
		TRY(apply_modifier(command, word, arguments, profile));
	}
	return NULL;
}

static struct error *choose_shape(const struct invocation *call, struct shape_arguments *arguments,
				  struct profile *profile)
{
	strings_clear(&arguments->modifiers);
	array_each(word, call->modifiers.items, call->modifiers.count) {
		strings_add(&arguments->modifiers, *word);
		TRY(apply_modifier(call->command, *word, arguments, profile));
	}
	array_each(word, call->own_modifiers.items, call->own_modifiers.count)
		TRY(error_at(apply_modifier(call->command, word->text, arguments, profile),
			     word->offset));

	const struct grouping *grouping = &profile->query.grouping;
	arguments->is_grouped = grouping->who || names_rows(call, grouping);
	TRY(shapes_choose(SHAPE_OF_SUMS, arguments, profile));
	if (needs_defaults(call, profile)) {
		TRY(apply_defaults(call->command, arguments, profile));
		TRY(shapes_choose(SHAPE_OF_SUMS, arguments, profile));
	}
	if (shapes_have_modifier(arguments, "trace") && !profile->shape->has_plain_rows)
		return error_new("-v trace shows single events, as rows");
	return NULL;
}

// Programs get every frame in flat rows, and a condition on such rows may name any.
static void hide_interpreter(const struct invocation *call, struct profile *profile)
{
	const struct view_display *display = &profile->display;
	bool is_read_by_people =
		(display->is_for_page || display->is_for_people) && !profile->subject.condition;
	bool suits = profile->shape->hides_interpreter || is_read_by_people;
	if (suits && profile->query.frames == FRAMES_ALL && !call_has(call, "native"))
		profile->query.frames = FRAMES_WITHOUT_INTERPRETER;
}

// Fails if the experiment has another probe of the same type, so that the view's name is ambiguous.
static struct error *check_one_probe(const struct profile *profile)
{
	const struct collector *chosen = profile->query.collector;
	array_each(other, profile->scope.collectors, profile->query.collector_count)
		if (*other != chosen && (*other)->kind == EXPSH_AGGREGATIONS &&
		    !strcmp((*other)->type, chosen->type))
			return error_new("this view is of one probe\n  Name it, as in %s.",
					 (*other)->name);
	return NULL;
}

// Limits the view to the first quantity, unless its rows or its condition tell them apart.
static void choose_quantity(struct profile *profile)
{
	struct query *query = &profile->query;
	int field = kinds_field(query->collector, EXPSH_ROLE_QUANTITY);
	if (field == NO_FIELD || fields_contain(query->grouping.fields, field))
		return;
	const char *name = query->collector->fields[field].name;
	if (filter_mentions(query->filter, field))
		return;
	const char *list = collector_param(query->collector, name);
	query->quantity = xstrndup(list, strcspn(list, ","));
}

static struct error *parse_condition(const struct invocation *call, struct profile *profile)
{
	if (!call->rest.text)
		return NULL;
	string_set(&profile->subject.condition, call->rest.text);
	struct error *err = filter_parse(call->rest.text, &profile->query, &profile->query.filter);
	if (err)
		err->column += (int)call->rest.offset;
	return err;
}

struct error *sums_arguments_parse(const struct invocation *call, struct shape_arguments *arguments,
				   struct profile *profile)
{
	TRY(choose_shape(call, arguments, profile));
	if (profile->shape->prepare)
		TRY(profile->shape->prepare(profile, arguments));
	array_each(metric, call->lists['m'].items, call->lists['m'].count)
		TRY(error_at(figures_choose(profile, metric->text), metric->offset));
	if (profile->subject.is_every_probe && !profile->shape->takes_every_probe)
		TRY(check_one_probe(profile));
	TRY(listed_figures_choose(profile));
	TRY(parse_condition(call, profile));
	choose_quantity(profile);
	hide_interpreter(call, profile);
	return NULL;
}
