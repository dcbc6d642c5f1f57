// The figures that a collector's view lists after its semicolon.
#include "cli/views/listed_figures.h"

#include <math.h>

#include "base/aggregate.h"
#include "base/expr.h"
#include "cli/views/shape.h"

static struct error *add_formula(struct profile *profile, const char *name, const char *text)
{
	const struct collector *collector = profile->query.collector;
	struct expr_variable variables[EXPSH_MAX_FIELDS + 1] = { 0 };
	for (size_t i = 0; i < collector->field_count; i++)
		variables[i] =
			(struct expr_variable){ collector->fields[i].name, EXPR_REAL, false };
	struct chosen_figures *figures = &profile->figures;
	struct formula *formula =
		array_push(figures->formulas, figures->formula_count, { xstrdup(name), NULL });
	return expr_parse_condition(text, variables, &formula->expr);
}

static struct error *add_item(struct profile *profile, char *item)
{
	const char *name = strsep(&item, "=");
	if (item)
		return add_formula(profile, name, item);
	const struct collector *collector = profile->query.collector;
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (!strcmp(field->name, name) && !aggregate_is_key(field->aggregate)) {
			profile->figures.listed_fields |= 1U << i;
			return NULL;
		}
	}
	return error_new("it has no such figure");
}

struct error *listed_figures_choose(struct profile *profile)
{
	const struct view *view = profile->subject.view;
	const char *list = strchr(view->modifier, ';');
	if (!list)
		return NULL;
	cleanup_free char *copy = xstrdup(list + 1);
	for (char *rest = copy; rest;) {
		char *item = strsep(&rest, ",");
		TRY(error_wrap(add_item(profile, item), "the view %s lists '%s'", view->name,
			       item));
	}
	struct query *query = &profile->query;
	profile->figures.listed_fields |= 1U << query->order;
	if (profile->shape->has_plain_rows && !profile->figures.wants_inclusive &&
	    !query->functions.count && !query->collector->is_sampled)
		query->needed_fields = profile->figures.listed_fields;
	return NULL;
}

bool listed_figures_have(const struct profile *profile, size_t field)
{
	unsigned listed = profile->figures.listed_fields;
	return !listed || fields_contain(listed, field);
}

struct sums {
	const struct collector *collector;
	const int64_t *values;
};

static union expr_value look_up(void *context, size_t variable, int64_t argument)
{
	(void)argument;
	const struct sums *sums = context;
	return (union expr_value){ .real = collector_value(sums->collector, sums->values,
							   variable) };
}

// Returns NAN where it has no value, as after a division by 0.
static double evaluate(const struct profile *profile, const struct formula *formula,
		       const int64_t *values)
{
	struct sums sums = { profile->query.collector, values };
	union expr_value value;
	if (!expr_evaluate(formula->expr, look_up, &sums, &value))
		return NAN;
	double number = expr_type(formula->expr) == EXPR_REAL ? value.real : (double)value.integer;
	return isfinite(number) ? number : NAN;
}

void listed_figures_add_columns(const struct profile *profile, const struct result *result,
				struct table *table)
{
	array_each(formula, profile->figures.formulas, profile->figures.formula_count) {
		bool is_share = ends_with(formula->name, "percent");
		if (!profile->figures.count && !isnan(evaluate(profile, formula, result->totals)))
			table_add_column(table, formula->name,
					 is_share ? COLUMN_SHARE : COLUMN_NUMBER);
	}
}

void listed_figures_set(json_t *row, const struct profile *profile, const int64_t *values)
{
	array_each(formula, profile->figures.formulas, profile->figures.formula_count)
		json_object_set_new(row, formula->name,
				    json_real(evaluate(profile, formula, values)) ?: json_null());
}
