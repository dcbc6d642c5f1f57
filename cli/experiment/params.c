// Sets the parameters of an experiment and of its collectors.
#include <ctype.h>
#include <strings.h>

#include "cli/experiment/collectors.h"

// Ignores case and underscores, so that sampling_rate is samplingRate.
static bool is_same_name(const char *a, const char *b)
{
	for (;; a++, b++) {
		if (*a == '_')
			a++;
		if (*b == '_')
			b++;
		if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return false;
		if (!*a)
			return true;
	}
}

static struct error *check_value(const struct param *param, const char *value)
{
	bool takes_any_text = param->maximum <= param->minimum;
	if (takes_any_text)
		return NULL;
	char *end;
	double number = strtod(value, &end);
	bool is_number = end > value && (!*end || !strcasecmp(end, "hz"));
	if (is_number && number >= param->minimum && number <= param->maximum)
		return NULL;
	return error_new("%s is a number from %g to %g, not '%s'", param->name, param->minimum,
			 param->maximum, value);
}

static struct error *set_max_pause(struct experiment *experiment, const char *value)
{
	int64_t limit = 0;
	if (strcasecmp(value, "off") != 0)
		TRY(error_wrap(duration_parse(value, SECOND, &limit), "max_pause"));
	experiment->settings.max_pause = limit;
	return NULL;
}

static void add_paths(struct strings *paths, const char *value)
{
	cleanup_free char *list = xstrdup(value);
	for (char *rest = list; rest;) {
		const char *path = strsep(&rest, ":,");
		if (*path)
			strings_add_once(paths, path);
	}
}

bool collectors_is_view_param(const char *assignment)
{
	cleanup_free char *name = xstrndup(assignment, strcspn(assignment, "="));
	return is_same_name(name, "source_path");
}

void collectors_list_common_params(struct strings *ret)
{
	strings_add(ret, "max_pause");
	strings_add(ret, "debug_path");
	strings_add(ret, "source_path");
	strings_add(ret, "sudo");
	strings_add(ret, "hooks");
	strings_add(ret, "seccomp");
	strings_add(ret, "unattended");
	strings_add(ret, "spool_dir");
	strings_add(ret, "spool_size");
}

static struct error *set_among(struct experiment *experiment, const char *name, const char *value,
			       struct collector *const *among, size_t count)
{
	cleanup_strings struct strings known = { 0 };
	bool is_known = false;
	array_each(collector, among, count) {
		array_each(param, (*collector)->params, (*collector)->param_count) {
			strings_add_once(&known, param->name);
			if (!is_same_name(param->name, name))
				continue;
			if (collector_is_probe(*collector) && !strcmp(param->name, "program"))
				return error_new(
					"a probe's program is fixed\n  Set another probe.");
			TRY(check_value(param, value));
			string_set(&param->value, value);
			is_known = true;
		}
	}
	if (is_known) {
		members_mark_changed(experiment);
		return NULL;
	}
	collectors_list_common_params(&known);
	cleanup_free char *hint = strings_suggest(&known, name);
	cleanup_free char *all = strings_join(&known, ", ");
	return error_new("unknown parameter '%s'%s\n  There are: %s.", name, hint, all);
}

struct error *collectors_set_param(struct experiment *experiment, const char *assignment,
				   struct collector *const *among, size_t count)
{
	cleanup_free char *left = xstrndup(assignment, strcspn(assignment, "="));
	const char *value = assignment + strlen(left) + 1;
	char *scope = strstr(left, "::");
	if (is_same_name(left, "max_pause")) {
		TRY(set_max_pause(experiment, value));
	} else if (is_same_name(left, "unattended")) {
		TRY(unattended_set_duration(&experiment->unattended.wanted, value));
	} else if (is_same_name(left, "spool_dir")) {
		TRY(unattended_set_spool_dir(&experiment->unattended.wanted, value));
	} else if (is_same_name(left, "spool_size")) {
		TRY(unattended_set_spool_size(&experiment->unattended.wanted, value));
	} else if (is_same_name(left, "hooks")) {
		TRY(hooking_set_hooks(&experiment->hooking, value));
		members_mark_changed(experiment);
	} else if (is_same_name(left, "seccomp")) {
		TRY(hooking_set_seccomp(&experiment->hooking, value));
		members_mark_changed(experiment);
	} else if (is_same_name(scope ? scope + 2 : left, "debug_path")) {
		add_paths(&experiment->debug_paths, value);
		members_mark_changed(experiment);
	} else if (collectors_is_view_param(assignment)) {
		add_paths(&experiment->source_paths, value);
		return NULL;
	} else if (scope) {
		*scope = '\0';
		struct collector *collector;
		TRY(collectors_check_not_probe(experiment, left));
		TRY(collectors_get(experiment, left, &collector));
		TRY(set_among(experiment, scope + 2, value, &collector, 1));
	} else if (count) {
		TRY(set_among(experiment, left, value, among, count));
	} else {
		TRY(set_among(experiment, left, value, experiment->collectors,
			      experiment->collector_count));
	}
	experiment_note(experiment, "parameter", NULL, assignment);
	return NULL;
}
