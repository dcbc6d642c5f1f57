// The table of expPrint.
#include "cli/views/findings.h"

#include <math.h>

#include "base/buffer.h"
#include "cli/common/text.h"
#include "cli/views/thread_set.h"

enum {
	LONGEST_JOINED_LINE = 100
};

// The threads, in all processes, that have the same result.
struct fold {
	char *key;
	const Wire__Finding *finding; // the first of them
	json_t *members;
	struct thread_set who;
	UT_hash_handle hh;
};

// All results of one expression.
struct results {
	const char *expression;
	struct fold *values;
	struct fold *failures; // by their messages
	bool lacks_a_process;  // some process has no value in any thread
	Wire__Summary total;
	char *lowest, *highest; // who has the extremes
	size_t summaries;
};

static void fold_free(struct fold *fold)
{
	free(thread_set_take_text(&fold->who));
	json_decref(fold->members);
	free(fold->key);
	free(fold);
}

static void results_clear(struct results *results)
{
	hash_free(results->values, fold_free);
	hash_free(results->failures, fold_free);
	free(results->lowest);
	free(results->highest);
}

// With `is_whole`, the process is named without its threads.
static void add_threads(struct thread_set *set, const struct choice *choice,
			const Wire__Finding *finding, bool is_whole)
{
	array_each(thread, finding->threads, finding->n_threads)
		thread_set_add(set, choice, is_whole ? -1 : *thread);
}

static void fold_in(struct fold **table, const char *key, const struct choice *choice,
		    const Wire__Finding *finding, bool is_whole)
{
	struct fold *fold;
	HASH_FIND_STR(*table, key, fold);
	if (!fold) {
		fold = NEW(struct fold, .key = xstrdup(key), .finding = finding,
			   .members = json_array());
		HASH_ADD_STR(*table, key, fold);
	}
	add_threads(&fold->who, choice, finding, is_whole);
	array_each(thread, finding->threads, finding->n_threads)
		json_array_append_new(fold->members, thread_set_describe_member(choice, *thread));
}

static void name_holder(char **holder, const struct choice *choice, const Wire__Finding *finding,
			bool is_whole)
{
	struct thread_set set = { 0 };
	add_threads(&set, choice, finding, is_whole);
	free(*holder);
	*holder = thread_set_take_text(&set);
}

static void add_summary(struct results *results, const struct choice *choice,
			const Wire__Finding *finding, bool is_whole)
{
	const Wire__Summary *summary = finding->summary;
	Wire__Summary *total = &results->total;
	bool has_numbers = summary->count > summary->nans;
	if (has_numbers && (!results->lowest || summary->min < total->min)) {
		total->min = summary->min;
		name_holder(&results->lowest, choice, finding, is_whole);
	}
	if (has_numbers && (!results->highest || summary->max > total->max)) {
		total->max = summary->max;
		name_holder(&results->highest, choice, finding, is_whole);
	}
	total->count = (int64_t)((uint64_t)total->count + summary->count);
	total->nans = (int64_t)((uint64_t)total->nans + summary->nans);
	total->sum += summary->sum;
	total->has_reals |= summary->has_reals;
	results->summaries++;
}

static void add_answer(struct results *results, const struct answer *answer, size_t index)
{
	const Wire__Reply *reply = answer->reply;
	size_t all = 0, with_values = 0;
	array_each(finding, reply->findings, reply->n_findings) {
		all += (*finding)->expression == index;
		with_values += (*finding)->expression == index &&
			       ((*finding)->value || (*finding)->summary);
	}
	results->lacks_a_process |= all && !with_values;
	bool is_whole = with_values <= 1 && selection_is_all(answer->choice->threads);
	array_each(each, reply->findings, reply->n_findings) {
		const Wire__Finding *finding = *each;
		if (finding->expression != index)
			continue;
		if (finding->summary) {
			add_summary(results, answer->choice, finding, is_whole);
		} else if (finding->value) {
			cleanup_free char *key =
				xasprintf("%s\t%s", finding->value->type, finding->value->json);
			fold_in(&results->values, key, answer->choice, finding, is_whole);
		} else {
			fold_in(&results->failures,
				*finding->mistake ? finding->mistake : finding->missing,
				answer->choice, finding, all == 1 && is_whole);
		}
	}
}

// A mistake says more than a missing name, and a longer message has more advice.
static struct error *explain_failure(const struct results *results)
{
	const struct fold *best = NULL;
	hash_each(fold, results->failures) {
		bool is_mistake = *fold->finding->mistake;
		bool was_mistake = best && *best->finding->mistake;
		if (!best || is_mistake > was_mistake ||
		    (is_mistake == was_mistake && strlen(fold->key) > strlen(best->key)))
			best = fold;
	}
	if (!best)
		return error_new("no thread matches the selection");
	if (*best->finding->mistake)
		return error_new("%s: %s", results->expression, best->key);
	return error_new("%s%s", starts_with(best->key, "no ") ? "the chosen threads have " : "",
			 best->key);
}

// Helper threads never have the program's locals, which is no cause for a warning.
static void report_failures(struct results *results, struct table *table, struct strings *warnings)
{
	hash_each(fold, results->failures) {
		cleanup_free char *who = thread_set_take_text(&fold->who);
		size_t count = json_array_size(fold->members);
		int length = (int)strcspn(fold->key, "\n");
		if (results->lacks_a_process || *fold->finding->mistake)
			strings_addf(warnings, "%s is not shown for %s: %.*s", results->expression,
				     who, length, fold->key);
		table_add_to_footer(table, "%zu other thread%s: %.*s.", count, plural(count),
				    length, fold->key);
		json_array_append_new(json_object_get(table->about, "without_value"),
				      json_pack("{so sI so so}", "expression",
						text_to_json(results->expression), "count",
						(json_int_t)count, "who", text_to_json(who),
						"reason", text_to_json(fold->key)));
	}
}

static int compare_folds(const struct fold *a, const struct fold *b)
{
	return COMPARE(json_array_size(b->members), json_array_size(a->members));
}

static void add_picture(struct table *table, const char *expression, const struct strings *parts)
{
	cleanup_free char *joined = strings_join(parts, "; ");
	cleanup_free char *between = xasprintf("\n%s = ", expression);
	cleanup_free char *apart = strings_join(parts, between);
	bool fits = strlen(expression) + strlen(joined) <= LONGEST_JOINED_LINE;
	cleanup_free char *lines = xasprintf("%s = %s\n", expression, fits ? joined : apart);
	cleanup_free char *safe = text_for_terminal(lines, true);
	cleanup_free char *before = table->picture;
	table->picture = xasprintf("%s%s", before ?: "", safe);
}

static void add_values(struct results *results, struct table *table, struct strings *warnings)
{
	cleanup_strings struct strings parts = { 0 };
	bool is_cut = false;
	HASH_SORT(results->values, compare_folds);
	hash_each(fold, results->values) {
		const Wire__Value *value = fold->finding->value;
		const char *function = fold->finding->function;
		cleanup_free char *who = thread_set_take_text(&fold->who);
		table_add_row(
			table,
			json_pack("{so so so sI sO so so so sb}", "expression",
				  text_to_json(results->expression), "type",
				  text_to_json(value->type), "value", text_parse_json(value->json),
				  "count", (json_int_t)json_array_size(fold->members), "members",
				  fold->members, "who", text_to_json(who), "text",
				  text_to_json(value->text), "unavailable",
				  text_to_json(*value->unavailable ? value->unavailable : NULL),
				  "truncated", value->is_cut));
		row_set_text(json_array_get(table->rows, json_array_size(table->rows) - 1),
			     "function", *function ? function : NULL);
		strings_addf(&parts, "%s on %s", value->text, who);
		is_cut |= value->is_cut;
	}
	add_picture(table, results->expression, &parts);
	if (is_cut)
		strings_addf(
			warnings,
			"%s is cut short, at the limit of 10,000 numbers, 4,096 characters or 16 "
			"levels; values that differ only further on count as equal\n  Give a "
			"range, "
			"as in a[10000:19999], or use -v summary.",
			results->expression);
}

static json_t *figure(double number, bool is_real)
{
	if (isnan(number))
		return json_string("nan");
	if (isinf(number))
		return json_string(number > 0 ? "inf" : "-inf");
	return is_real || fabs(number) > 0x1p53 ? json_real(number)
						: json_integer((json_int_t)number);
}

static void add_total(struct results *results, struct table *table, struct strings *warnings)
{
	hash_each(fold, results->values) {
		cleanup_free char *who = thread_set_take_text(&fold->who);
		strings_addf(warnings, "the summary of %s leaves out %s, where it is %s",
			     results->expression, who, fold->finding->value->unavailable);
	}
	const Wire__Summary *total = &results->total;
	bool has_numbers = results->lowest;
	double mean = has_numbers ? total->sum / (double)(total->count - total->nans) : 0;
	table_add_row(
		table,
		json_pack("{so sI so so so sI so so}", "expression",
			  text_to_json(results->expression), "count", (json_int_t)total->count,
			  "min", has_numbers ? figure(total->min, total->has_reals) : json_null(),
			  "max", has_numbers ? figure(total->max, total->has_reals) : json_null(),
			  "mean", has_numbers ? figure(mean, true) : json_null(), "nans",
			  (json_int_t)total->nans, "min_at", text_to_json(results->lowest),
			  "max_at", text_to_json(results->highest)));
}

struct error *findings_fill(const struct findings *findings, struct table *table,
			    struct strings *warnings)
{
	table->about = json_pack("{s[]}", "without_value");
	table->has_exact_numbers = true;
	table->pages = true;
	if (findings->are_summaries)
		table_add_columns(table, "expression #count #min #max #mean #nans min_at max_at");
	for (size_t i = 0; i < findings->expression_count; i++) {
		__attribute__((cleanup(results_clear))) struct results results = {
			.expression = findings->expressions[i]
		};
		array_each(answer, findings->answers, findings->answer_count)
			add_answer(&results, answer, i);
		if (!results.values && !results.summaries)
			return explain_failure(&results);
		if (findings->are_summaries)
			add_total(&results, table, warnings);
		else
			add_values(&results, table, warnings);
		report_failures(&results, table, warnings);
	}
	return NULL;
}
