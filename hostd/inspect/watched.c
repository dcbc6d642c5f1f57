// Finds what a watchpoint is to watch, and writes down the values that it has seen.
#include "hostd/inspect/watched.h"

#include "hostd/inspect/array.h"
#include "hostd/inspect/formula.h"
#include "hostd/inspect/render.h"
#include "protocol/condition.h"

enum {
	MOST_BYTES = ARCH_HARDWARE_SLOTS * sizeof(uint64_t)
};

void watchpoint_free(struct watchpoint *watchpoint)
{
	array_each(watched, watchpoint->watched, watchpoint->count)
		message_free(*watched);
	free(watchpoint->watched);
	free(watchpoint->types);
	free(watchpoint);
}

// Returns the type without its parts that go when the inspector is swept.
static struct type lasting_type(const struct type *type)
{
	struct type lasting = type->target ? type_unsigned_long : *type;
	if (!lasting.declared.addr)
		lasting.name = "";
	return lasting;
}

// Gives the variable's bytes, and returns what they are.
static struct watched_type measure(struct inspector *inspector, struct value value,
				   Wire__Watched *ret)
{
	struct watched_type watched = { .bit_offset = value.bit_offset % 8,
					.bit_size = value.bit_size };
	struct value array;
	if (array_open(inspector, &value, &array) || array_open_text(inspector, &value, &array)) {
		const struct dimension *dimension = array.shape->dimensions;
		value = array_first(&array);
		watched.count = dimension->count.value.integer;
		if (array.shape->rank > 1 || !watched.count ||
		    !term_is(dimension->stride, (int64_t)value.type.size))
			inspector_fail(inspector, FAULT_MISTAKE,
				       "only one element, or neighbouring ones, can be watched");
	}
	watched.type = lasting_type(&value.type);
	uint64_t size = value.type.size * MAX(watched.count, 1);
	if (watched.bit_size)
		size = (watched.bit_offset + watched.bit_size + 7) / 8;
	value.bit_size = 0;
	ret->address = value_address(inspector, &value).value.integer;
	ret->size = size;
	ret->bit_offset = watched.bit_offset;
	ret->bit_size = watched.bit_size;
	if (!size || size > MOST_BYTES)
		inspector_fail(
			inspector, FAULT_MISTAKE,
			"it has %ju bytes, and the processor can watch from 1 to %d: choose a "
			"member or an element",
			size, MOST_BYTES);
	term_load(inspector, term_integer((int64_t)ret->address), 1);
	return watched;
}

// Returns 0 for a function that keeps its return address in a register. Compilers put that at one
// end of the frame or the other, and the frame may be vast.
static uint64_t find_return_slot(struct inspector *inspector, uint64_t bottom, uint64_t top,
				 uint64_t return_address)
{
	const uint64_t reach = MIN(top - bottom, 256);
	for (uint64_t offset = 0; offset < reach; offset += sizeof(uint64_t)) {
		const uint64_t slots[] = { top - sizeof(uint64_t) - offset, bottom + offset };
		array_each(slot, slots, LENGTH(slots))
			if (arch_code_address(inspector_peek(inspector, *slot)) == return_address)
				return *slot;
	}
	return 0;
}

// If the variable is on the thread's stack, notes the frame with which it ends.
static void find_frame(struct inspector *inspector, pid_t tid, Wire__Watched *watched)
{
	array_each(frame, inspector->frames, inspector->frame_count) {
		if (!frame->caller || frame->caller->registers.is_interrupted)
			continue;
		uint64_t bottom = frame->registers.values[ARCH_DWARF_SP] - ARCH_RED_ZONE;
		uint64_t top = frame->caller->registers.values[ARCH_DWARF_SP];
		if (watched->address < bottom || watched->address >= top)
			continue;
		watched->owner = tid;
		watched->frame_address = top;
		watched->return_address = frame->caller->address + 1;
		watched->return_slot =
			find_return_slot(inspector, bottom, top, watched->return_address);
		return;
	}
}

static struct error *add_thread(const struct inquiry *inquiry,
				const struct inspected_thread *thread, const struct value *value,
				struct watchpoint *watchpoint)
{
	struct inspector *inspector = inquiry->inspector;
	const Wire__Question *question = inquiry->question;
	cleanup_message Wire__Watched *watched = NEW_BODY(Watched, watched, .tid = thread->tid);
	struct watched_type type = measure(inspector, *value, watched);
	if (inspector->fault) {
		bool is_mistake = inspector->fault != FAULT_UNAVAILABLE;
		cleanup_free char *why = inspector_take_fault(inspector);
		return error_new("%s cannot be watched: %s%s", *question->expressions,
				 is_mistake ? "" : "it is ", why);
	}
	find_frame(inspector, thread->tid, watched);
	// Threads that see the same variable share one watch, which is on all threads.
	array_each(known, watchpoint->watched, watchpoint->count) {
		if ((*known)->address != watched->address)
			continue;
		(*known)->tid = 0;
		if (watched->owner) {
			(*known)->owner = watched->owner;
			(*known)->frame_address = watched->frame_address;
			(*known)->return_address = watched->return_address;
		}
		return NULL;
	}
	if (*question->condition)
		TRY(formula_translate(inspector, question->condition, condition_variables, true,
				      &watched->formula));
	size_t count = watchpoint->count;
	array_push(watchpoint->types, count, type);
	array_push(watchpoint->watched, watchpoint->count, take_ptr(watched));
	return NULL;
}

struct error *watched_find(const struct inquiry *inquiry, Wire__Reply *reply,
			   struct watchpoint **ret)
{
	struct inspector *inspector = inquiry->inspector;
	const Wire__Question *question = inquiry->question;
	if (question->n_expressions != 1)
		return error_new("a watchpoint has one expression");
	cleanup_parsed_expression struct parsed_expression parsed;
	TRY(parsed_expression_read(*question->expressions, print_variables, &parsed));
	cleanup_watchpoint struct watchpoint *watchpoint =
		NEW(struct watchpoint, .id = question->breakpoint);
	cleanup_free char *missing = xstrdup("no thread");
	array_each(thread, inquiry->threads, inquiry->thread_count) {
		frames_of_thread(inspector, thread->tid, thread->snapshot);
		struct evaluation evaluation;
		struct value value = question_evaluate(inquiry, thread, &parsed, &evaluation);
		if (inspector->fault == FAULT_NO_NAME || inspector->fault == FAULT_AMBIGUOUS) {
			free(missing);
			missing = inspector_take_fault(inspector);
			continue;
		}
		TRY(add_thread(inquiry, thread, &value, watchpoint));
	}
	if (watchpoint->count == 1)
		watchpoint->watched[0]->tid = 0;
	if (watchpoint->count)
		*ret = take_ptr(watchpoint);
	else
		array_push(reply->findings, reply->n_findings,
			   NEW_BODY(Finding, finding,
				    .missing = question_explain_missing(inquiry, missing)));
	return NULL;
}

Wire__Value *watched_render(struct inspector *inspector, const struct watched_type *type,
			    const ProtobufCBinaryData *bytes)
{
	struct piece piece = { .kind = PIECE_BYTES, .bits = 8 * bytes->len, .bytes = bytes->data };
	struct value value = { .type = type->type,
			       .location = location_of_piece(inspector, piece),
			       .bit_offset = type->bit_offset,
			       .bit_size = type->bit_size };
	struct term count = term_integer(type->count);
	if (type->count)
		value = array_from(inspector, &value, &count);
	return render_value(inspector, &value, &render_limits_whole);
}
