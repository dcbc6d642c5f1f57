// Answers the shell's question about the variables of one process's threads.
#include "hostd/inspect/question.h"

#include <ctype.h>

#include "base/clock.h"
#include "hostd/inspect/render.h"
#include "hostd/inspect/summary.h"
#include "protocol/condition.h"

// The agent serves nothing else meanwhile.
#define TIME_LIMIT (10 * SECOND)

enum {
	MOST_BYTES = 16 << 20, // of one process's values
	MOST_COMPLETIONS = 5000
};

// A finding, by what makes another thread's result the same.
struct known_finding {
	char *key;
	Wire__Finding *finding;
	UT_hash_handle hh;
};

struct answer {
	const struct inquiry *inquiry;
	Wire__Reply *reply;
	struct known_finding *known;
	size_t bytes;
	int64_t deadline;
};

struct value question_evaluate(const struct inquiry *inquiry, const struct inspected_thread *thread,
			       const struct parsed_expression *parsed, struct evaluation *ret)
{
	const char *function = inquiry->question->function;
	const int64_t values[PRINT_VARIABLES] = { [PRINT_THREAD] = thread->number,
						  [PRINT_TID] = thread->tid,
						  [PRINT_PID] = inquiry->inspector->space->pid,
						  [PRINT_RANK] = inquiry->rank };
	*ret = (struct evaluation){ .inspector = inquiry->inspector,
				    .function = *function ? function : NULL,
				    .values = values };
	struct value value = evaluate(ret, parsed);
	ret->values = NULL;
	return value;
}

static void list_names(const struct inquiry *inquiry, const char *prefix, struct strings *ret)
{
	struct inspector *inspector = inquiry->inspector;
	array_each(thread, inquiry->threads, inquiry->thread_count) {
		frames_of_thread(inspector, thread->tid, thread->snapshot);
		struct search_path path = names_make_path(inspector, NULL, NULL);
		names_list(inspector, &path, prefix, ret);
		inspector_forget_fault(inspector);
	}
}

char *question_explain_missing(const struct inquiry *inquiry, const char *fault)
{
	cleanup_strings struct strings known = { 0 };
	inquiry->inspector->looks_further = false;
	list_names(inquiry, "", &known);
	return evaluate_explain_missing(inquiry->inspector, fault, &known);
}

static Wire__Finding *look_up(const struct answer *answer, const char *key)
{
	struct known_finding *known;
	HASH_FIND_STR(answer->known, key, known);
	return known ? known->finding : NULL;
}

static void remember(struct answer *answer, const char *key, Wire__Finding *finding)
{
	struct known_finding *known =
		NEW(struct known_finding, .key = xstrdup(key), .finding = finding);
	HASH_ADD_STR(answer->known, key, known);
}

static void known_finding_free(struct known_finding *known)
{
	free(known->key);
	free(known);
}

// Returns the finding of the reply that is like this one, which it takes over.
static Wire__Finding *fold(struct answer *answer, Wire__Finding *finding)
{
	const Wire__Value *value = finding->value;
	cleanup_free char *key =
		xasprintf("%u\t%s\t%s\t%s\t%s\t%s", finding->expression, finding->function,
			  value ? value->type : "", value ? value->json : "",
			  finding->missing ?: "", finding->mistake ?: "");
	Wire__Finding *known = finding->summary ? NULL : look_up(answer, key);
	if (known) {
		message_free(finding);
		return known;
	}
	if (!finding->summary)
		remember(answer, key, finding);
	answer->bytes += value ? strlen(value->json) + strlen(value->text) : 0;
	array_push(answer->reply->findings, answer->reply->n_findings, finding);
	return finding;
}

static void read_value(struct answer *answer, const struct value *value, Wire__Finding *finding)
{
	struct inspector *inspector = answer->inquiry->inspector;
	if (answer->bytes > MOST_BYTES || clock_now() > answer->deadline)
		inspector_fail(inspector, FAULT_UNAVAILABLE,
			       "not read: one process may give %d MiB of values, in %d s",
			       MOST_BYTES >> 20, (int)(TIME_LIMIT / SECOND));
	if (!inspector->fault && answer->inquiry->question->kind == WIRE__QUESTION__KIND__SUMMARIES)
		finding->summary = summary_of(inspector, value);
	if (finding->summary)
		return;
	switch (inspector->fault) {
	case FAULT_NONE:
	case FAULT_UNAVAILABLE:
		finding->value = render_value(inspector, value, &render_limits_whole);
		break;
	case FAULT_NO_NAME:
	case FAULT_AMBIGUOUS:
		finding->missing = inspector_take_fault(inspector);
		break;
	default:
		finding->mistake = inspector_take_fault(inspector);
	}
}

// Memory that several threads see is read once, and so counts once in a summary.
static Wire__Finding *find_in_thread(struct answer *answer, const struct inspected_thread *thread,
				     size_t index, const struct parsed_expression *parsed)
{
	struct inspector *inspector = answer->inquiry->inspector;
	struct evaluation evaluation;
	struct value value = question_evaluate(answer->inquiry, thread, parsed, &evaluation);
	bool has_frames = thread->snapshot->n_registers > 0;
	if (inspector->fault == FAULT_NO_NAME && inspector->looks_further && !has_frames) {
		inspector_forget_fault(inspector);
		inspector_fail(
			inspector, FAULT_UNAVAILABLE,
			"no global, and a running thread's locals cannot be read without a stop");
	}
	const struct activation *used = evaluation.path.used;
	cleanup_free char *identity = inspector->fault ? NULL : render_identity(inspector, &value);
	cleanup_free char *key = identity ? xasprintf("%zu at %s", index, identity) : NULL;
	Wire__Finding *finding = key ? look_up(answer, key) : NULL;
	if (finding)
		return finding;

	finding = NEW_BODY(Finding, finding, .expression = index,
			   .function = xstrdup(used ? activation_name(inspector, used) : ""));
	read_value(answer, &value, finding);
	finding = fold(answer, finding);
	if (key)
		remember(answer, key, finding);
	return finding;
}

static void find_in_all(struct answer *answer, size_t index, const struct parsed_expression *parsed)
{
	const struct inquiry *inquiry = answer->inquiry;
	array_each(thread, inquiry->threads, inquiry->thread_count) {
		frames_of_thread(inquiry->inspector, thread->tid, thread->snapshot);
		Wire__Finding *finding = find_in_thread(answer, thread, index, parsed);
		array_push(finding->threads, finding->n_threads, thread->number);
	}
}

static bool is_missing_everywhere(const Wire__Reply *reply, size_t first)
{
	for (size_t i = first; i < reply->n_findings; i++)
		if (!reply->findings[i]->missing)
			return false;
	return true;
}

// The C library's variables count only if no thread has the name in the program's own code.
static void find_expression(struct answer *answer, size_t index,
			    const struct parsed_expression *parsed)
{
	Wire__Reply *reply = answer->reply;
	size_t first = reply->n_findings;
	answer->inquiry->inspector->looks_further = false;
	find_in_all(answer, index, parsed);
	if (!is_missing_everywhere(reply, first))
		return;

	while (reply->n_findings > first)
		message_free(reply->findings[--reply->n_findings]);
	hash_free(answer->known, known_finding_free);
	answer->inquiry->inspector->looks_further = true;
	find_in_all(answer, index, parsed);
	if (!is_missing_everywhere(reply, first) || first == reply->n_findings)
		return;
	cleanup_free char *fault = reply->findings[first]->missing;
	reply->findings[first]->missing = question_explain_missing(answer->inquiry, fault);
}

struct error *question_answer(const struct inquiry *inquiry, Wire__Reply *reply)
{
	struct answer answer = { inquiry, reply, .deadline = clock_now() + TIME_LIMIT };
	for (size_t i = 0; i < inquiry->question->n_expressions; i++) {
		cleanup_parsed_expression struct parsed_expression parsed;
		TRY(parsed_expression_read(inquiry->question->expressions[i], print_variables,
					   &parsed));
		find_expression(&answer, i, &parsed);
		hash_free(answer.known, known_finding_free);
	}
	return NULL;
}

static void list_members(const struct inquiry *inquiry, const char *text, struct strings *ret)
{
	struct inspector *inspector = inquiry->inspector;
	cleanup_parsed_expression struct parsed_expression parsed;
	cleanup_error struct error *err = parsed_expression_read(text, print_variables, &parsed);
	for (size_t i = 0; !err && !ret->count && i < inquiry->thread_count; i++) {
		const struct inspected_thread *thread = &inquiry->threads[i];
		frames_of_thread(inspector, thread->tid, thread->snapshot);
		struct evaluation evaluation;
		struct type type = question_evaluate(inquiry, thread, &parsed, &evaluation).type;
		if (type.kind == TYPE_POINTER)
			type = type_target(inspector, &type);
		value_list_members(inspector, &type, ret);
		inspector_forget_fault(inspector);
	}
}

static bool is_in_name(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == ':';
}

// Returns where the operand begins that ends at `end`, with its members and subscripts.
static const char *find_operand(const char *text, const char *end)
{
	int depth = 0;
	for (; end > text; end--) {
		char last = end[-1];
		bool is_in_arrow = (last == '>' && end - 1 > text && end[-2] == '-') ||
				   (last == '-' && *end == '>');
		if (last == ']' || last == ')')
			depth++;
		else if (depth && (last == '[' || last == '('))
			depth--;
		else if (!depth && !is_in_name(last) && !is_in_arrow && !strchr(".%`", last))
			break;
	}
	return end;
}

void question_complete(const struct inquiry *inquiry, Wire__Reply *reply)
{
	const char *text = inquiry->question->n_expressions ? *inquiry->question->expressions : "";
	const char *name = text + strlen(text);
	while (name > text && is_in_name(name[-1]))
		name--;
	cleanup_free char *before = xstrndup(text, name - text);
	size_t selector = ends_with(before, "->") ? strlen("->") : 0;
	if (ends_with(before, ".") || ends_with(before, "%"))
		selector = 1;

	cleanup_strings struct strings names = { 0 };
	if (selector) {
		const char *start = find_operand(text, name - selector);
		cleanup_free char *operand = xstrndup(start, name - selector - start);
		list_members(inquiry, operand, &names);
	} else {
		list_names(inquiry, name, &names);
	}
	strings_sort_unique(&names);
	array_each(each, names.items, names.count)
		if (starts_with(*each, name) && reply->n_completions < MOST_COMPLETIONS)
			array_push(reply->completions, reply->n_completions,
				   xasprintf("%s%s", before, *each));
}
