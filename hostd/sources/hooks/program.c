// The programs of a collector's hooks.
#include "hostd/sources/hooks/program.h"

#include <expsh/collector.h>

#include "hostd/inspect/frames.h"
#include "hostd/sources/hooks/breakpoint_stop.h"
#include "hostd/sources/hooks/calls.h"
#include "hostd/sources/hooks/jump.h"
#include "hostd/sources/hooks/open_calls.h"
#include "hostd/sources/hooks/sites.h"
#include "hostd/stacks/stack.h"

int64_t programs_cost(const struct hooks *hooks, const struct hook *hook, uint64_t function)
{
	if (!hooks->uses_jumps)
		return hook->program.last_cost;
	if (!jump_is_used_at(hook, function))
		return breakpoint_stop_mechanism.cost();
	const struct hook_settings *settings =
		segment_heap(hooks->user.shared->segment, hook->program.settings);
	return MIN(MAX(settings->cost, 0), SECOND);
}

// Returns the thread, or NULL if the hook is not for it.
static struct thread *meet(struct source *source, const struct hook *hook, pid_t tid, int64_t time)
{
	struct thread *thread = source_meet_thread(source, tid, time);
	const Wire__Calls *calls = hook->wanted->calls;
	bool is_for_all = calls && calls->flags & EXPSH_ALL_THREADS;
	return is_for_all || source_covers(source, thread) ? thread : NULL;
}

// The step's keys are followed by its bucket, if it has one.
static Wire__Totals describe_step(const Wire__Hook *hook, unsigned index, int64_t *keys)
{
	const Wire__Step *step = hook->steps[index];
	return *BODY(Totals, totals, .step = (int32_t)index, .keys = keys, .n_keys = step->n_keys,
		     .bucket = step->scale != EXPSH_NO_BUCKETS ? keys[step->n_keys] : 0,
		     .is_return = steps_is_at_return(hook, index));
}

static void on_sum(struct source *source, const struct taken_sum *taken)
{
	struct hooks *hooks = hooks_of(source);
	const struct hook *hook = hooks_find_by_settings(hooks, taken->settings);
	struct thread *thread = hook ? meet(source, hook, taken->tid, taken->time) : NULL;
	if (!thread)
		return;
	if (taken->settings != hook->program.settings) {
		calls_note_missed(hooks, hook, taken->function, taken->totals.hits);
		return;
	}
	int64_t keys[MOST_KEYS];
	memcpy(keys, taken->keys, sizeof(keys));
	Wire__Totals totals =
		*BODY(Totals, totals, .step = -1, .is_return = taken->step == STEP_OF_RETURNS);
	if (taken->step < hook->wanted->n_steps)
		totals = describe_step(hook->wanted, taken->step, keys);
	totals.sum = taken->totals.sum;
	totals.min = taken->totals.min;
	totals.max = taken->totals.max;
	totals.hits = taken->totals.hits;
	int64_t time = MAX(taken->time, subscription_coverage(source->subscription, thread)->since);
	uint64_t cost = (uint64_t)totals.hits * programs_cost(hooks, hook, taken->function);
	sites_emit_result(hooks, hook, thread,
			  BODY(Event, event, .kind = WIRE__EVENT__KIND__SUMS,
			       .stamp = BODY(Stamp, stamp, .time = time),
			       .address = taken->function, .caller = taken->caller,
			       .count = taken->totals.count, .bytes = taken->totals.bytes,
			       .cpu_time = (int64_t)(cost + taken->waited), .totals = &totals));
}

static void add_copies(const Wire__Hook *hook, const struct taken_record *taken,
		       ProtobufCBinaryData strings[COPY_MEMORY], Wire__Event *event)
{
	for (size_t i = 0; i < COPY_MEMORY; i++) {
		strings[i] = taken->copies[i];
		// A string that was too long lacks its NUL.
		if (strings[i].len)
			strings[i].data[strings[i].len - 1] = '\0';
	}
	event->strings = strings;
	event->n_strings = hook->strings ? COPY_MEMORY : 0;
	event->memory = taken->copies[COPY_MEMORY];
	if (!hook->length)
		event->memory.len = strnlen((const char *)event->memory.data, event->memory.len);
}

static void on_record(struct source *source, const struct taken_record *taken)
{
	struct hooks *hooks = hooks_of(source);
	const struct ring_record *record = taken->record;
	const struct hook *hook = hooks_find_by_settings(hooks, record->settings);
	struct thread *thread = hook ? meet(source, hook, taken->tid, taken->time) : NULL;
	if (!thread)
		return;
	int64_t args[ARCH_ARGUMENTS], keys[MOST_KEYS];
	memcpy(args, record->args, sizeof(args));
	memcpy(keys, record->keys, sizeof(keys));
	bool is_return = record->kind == RING_RETURN;
	Wire__Event *event =
		BODY(Event, event,
		     .kind = is_return ? WIRE__EVENT__KIND__RETURN : WIRE__EVENT__KIND__ENTRY,
		     .stamp = BODY(Stamp, stamp, .time = taken->time), .address = record->function,
		     .caller = record->caller, .args = args, .n_args = LENGTH(args),
		     .result = record->result, .duration = record->duration,
		     .cpu_time = programs_cost(hooks, hook, record->function));
	Wire__Totals totals;
	if (record->step < hook->wanted->n_steps) {
		totals = describe_step(hook->wanted, record->step, keys);
		totals.sum = record->value;
		totals.min = record->value;
		totals.max = record->value;
		event->totals = &totals;
	}

	ProtobufCBinaryData strings[COPY_MEMORY];
	Wire__Snapshot snapshot =
		*BODY(Snapshot, snapshot, .registers = (uint64_t *)record->registers,
		      .n_registers = ARCH_DWARF_REGISTERS, .stack = taken->copies[COPY_STACK],
		      .python = taken->copies[COPY_PYTHON]);
	if (hook->wanted->calls && hook->wanted->with_stack) {
		struct saved_stack stack = calls_save_stack(hooks, hook, &snapshot, record->caller);
		calls_emit(hooks, hook, thread, &stack, event);
		saved_stack_clear(&stack);
		return;
	}
	// At a return, the stack is given as it is once the function has left it.
	uint64_t registers[ARCH_DWARF_REGISTERS];
	if (is_return)
		snapshot = stack_return_to(&snapshot, record->caller, registers);
	const Wire__Event *origin = hooks->running_for;
	if (origin) {
		event->strings = origin->strings;
		event->n_strings = origin->n_strings;
		event->memory = origin->memory;
		event->snapshot = origin->snapshot;
	} else {
		add_copies(hook->wanted, taken, strings, event);
		event->snapshot = hook->wanted->with_stack ? &snapshot : NULL;
	}
	sites_emit_result(hooks, hook, thread, event);
}

static struct error *compile_hook(struct hooks *hooks, struct hook *hook)
{
	const Wire__Hook *wanted = hook->wanted;
	struct shared *shared = hooks->user.shared;
	struct hook_program *program = &hook->program;
	struct hook_settings settings = {
		.has_returns = wanted->returns,
		.counts_hits = wanted->n_steps > 0 && !wanted->calls,
		.keeps_caller = wanted->calls || (wanted->is_probe && !hook_is_on_markers(hook)),
		.is_timed = steps_use_duration(wanted),
		.is_trusted = wanted->calls && wanted->calls->flags & EXPSH_TRUSTED,
		.with_stack = wanted->with_stack,
		.copies = wanted->copies,
		.copied_argument = (int8_t)wanted->argument,
		.copied_length = wanted->length,
		.strings = wanted->strings,
	};
	TRY(shared_store(shared, &settings, sizeof(settings), &program->settings));
	if (wanted->calls)
		TRY(shared_store(shared, &(struct hook_settings){ .counts_hits = true },
				 sizeof(settings), &program->missed_settings));
	TRY(open_calls_prepare(hooks, hook));
	cleanup_compiler struct compiler at_entry = { 0 };
	struct step_place place = { 0 };
	TRY(steps_compile(&at_entry, &hooks->user, hooks->variables, wanted, &place));
	program->at_entry = 0; // the empty program
	if (at_entry.count)
		TRY(compiler_finish(&at_entry, shared, &program->at_entry));
	cleanup_compiler struct compiler at_return = { 0 };
	place.is_return = true;
	TRY(steps_compile(&at_return, &hooks->user, hooks->variables, wanted, &place));
	program->has_names = place.has_names;
	return compiler_finish(&at_return, shared, &program->at_return);
}

struct error *programs_open(struct hooks *hooks, struct shared *shared)
{
	hooks->user = (struct segment_user){ .source = &hooks->source,
					     .on_record = on_record,
					     .on_sum = on_sum };
	TRY(shared_add_user(shared, &hooks->user));
	hooks->variables = NEW(struct step_variables, .count = 0);
	TRY(step_variables_declare(&hooks->user, hooks->source.wants, hooks->variables));
	array_each(hook, hooks->items, hooks->count)
		TRY(error_wrap(compile_hook(hooks, hook), "the hook on %s", hook_name(hook)));
	return NULL;
}

struct error *programs_open_private(struct hooks *hooks)
{
	bool has_steps = false;
	array_each(hook, hooks->items, hooks->count)
		has_steps |= hook->wanted->n_steps > 0;
	if (!has_steps)
		return NULL;
	TRY(shared_open_private(hooks->source.process, &hooks->private_segment));
	return programs_open(hooks, hooks->private_segment);
}

void programs_close(struct hooks *hooks)
{
	shared_remove_user(&hooks->user);
	if (hooks->private_segment)
		shared_close(take_ptr(hooks->private_segment));
	if (hooks->variables)
		step_variables_clear(hooks->variables);
	free(take_ptr(hooks->variables));
}

// The value is offset + origin + index * scale, or what is in memory there.
static void compile_operand(struct compiler *compiler, const Wire__Operand *operand,
			    unsigned result)
{
	const struct place_of_value value = compiler_value(result);
	const struct place_of_value part = compiler_value(VALUE_FIRST_TEMPORARY);
	bool is_readable = operand && operand->size;
	compiler_emit(compiler, OP_MOVE, result,
		      compiler_constant(is_readable ? operand->offset : 0), no_operand, 0);
	if (!is_readable)
		return;
	if (operand->origin >= 0) {
		compiler_emit(compiler, OP_REGISTER, part.index, compiler_constant(operand->origin),
			      no_operand, 0);
		compiler_emit(compiler, OP_ADD, result, value, part, 0);
	}
	if (operand->index >= 0) {
		compiler_emit(compiler, OP_REGISTER, part.index, compiler_constant(operand->index),
			      no_operand, 0);
		compiler_emit(compiler, OP_MULTIPLY, part.index, part,
			      compiler_constant(operand->scale), 0);
		compiler_emit(compiler, OP_ADD, result, value, part, 0);
	}
	if (operand->is_memory)
		compiler_emit(compiler, OP_LOAD, result, value, no_operand, abs(operand->size));
	struct place_of_value unused_bits = compiler_constant(64 - 8 * abs(operand->size));
	compiler_emit(compiler, OP_SHIFT_LEFT, result, value, unused_bits, 0);
	compiler_emit(compiler, operand->size < 0 ? OP_SHIFT_RIGHT : OP_SHIFT_RIGHT_UNSIGNED,
		      result, value, unused_bits, 0);
}

static struct error *compile_at_site(struct hooks *hooks, const struct hook *hook,
				     const Wire__Site *site, bool is_return,
				     struct compiler *compiler)
{
	for (size_t i = 0; hook_is_on_markers(hook) && i < ARCH_ARGUMENTS; i++)
		compile_operand(compiler, i < site->n_operands ? site->operands[i] : NULL,
				VALUE_ARG0 + i);
	struct step_place place = { .is_return = is_return };
	if (!hook->program.has_names)
		return steps_compile(compiler, &hooks->user, hooks->variables, hook->wanted,
				     &place);

	struct process *process = hooks->source.process;
	cleanup_inspector struct inspector inspector;
	inspector_open(&inspector, &process->space);
	frames_at_place(&inspector, site->address, is_return ? FRAME_AT_RETURN : FRAME_AT_HIT);
	place.inspector = &inspector;
	TRY(steps_compile(compiler, &hooks->user, hooks->variables, hook->wanted, &place));
	array_each(warning, inspector.warnings.items, inspector.warnings.count)
		strings_add_once(&process->warnings, *warning);
	return NULL;
}

struct error *programs_for_site(struct hooks *hooks, const struct hook *hook,
				const Wire__Site *site, uint32_t *at_entry, uint32_t *at_return)
{
	*at_entry = hook->program.at_entry;
	*at_return = hook->program.at_return;
	if (!hook_is_on_markers(hook) && !hook->program.has_names)
		return NULL;
	cleanup_compiler struct compiler entry = { 0 };
	TRY(compile_at_site(hooks, hook, site, false, &entry));
	TRY(compiler_finish(&entry, hooks->user.shared, at_entry));
	if (!hook->wanted->returns)
		return NULL;
	cleanup_compiler struct compiler exit = { 0 };
	TRY(compile_at_site(hooks, hook, site, true, &exit));
	return compiler_finish(&exit, hooks->user.shared, at_return);
}

static struct error *check_site(struct hooks *hooks, const struct hook *hook,
				const Wire__Site *site)
{
	cleanup_compiler struct compiler unused = { 0 };
	TRY(compile_at_site(hooks, hook, site, false, &unused));
	return compile_at_site(hooks, hook, site, true, &unused);
}

struct error *programs_check_names(struct hooks *hooks)
{
	array_each(hook, hooks->items, hooks->count) {
		if (!hook->program.has_names)
			continue;
		array_each(site, hook->located->sites, hook->located->n_sites)
			TRY(check_site(hooks, hook, *site));
		// The other mechanisms tell of a hit when the thread has long gone on.
		if (!hooks->uses_jumps)
			return error_new(
				"the program's names and fractions need jumps, and pid %d can "
				"have none: %s\n  arg0 to arg5 work without.",
				hooks->source.process->pid, hooks->fallback_reason);
	}
	return NULL;
}

void programs_choose_thread(struct hooks *hooks, const struct thread *thread, bool on)
{
	if (hooks->uses_jumps && !thread->ended)
		shared_choose_thread(&hooks->user, thread->tid, on,
				     hooks->variables->uses_thread ? thread->number : -1);
}

void programs_choose_threads(struct hooks *hooks)
{
	struct source *source = &hooks->source;
	if (!hooks->uses_jumps)
		return;
	bool covers_all = subscription_covers_all(source->subscription);
	// A new thread starts out like most, and without its number.
	source->needs_births = !covers_all || hooks->variables->uses_thread;
	shared_choose_most(&hooks->user, covers_all);
	hash_each(thread, source->process->threads)
		programs_choose_thread(hooks, thread, source_covers(source, thread));
}

void programs_run(struct hooks *hooks, const struct hook *hook, const struct thread *thread,
		  const Wire__Event *event)
{
	struct shared *shared = hooks->private_segment;
	struct thread_area *area =
		runtime_claim_thread(shared->segment, shared->thread_count, thread->tid);
	bool is_return = event->kind == WIRE__EVENT__KIND__RETURN;
	struct action action = { .user = hooks->user.index,
				 .settings = hook->program.settings,
				 .program = is_return ? hook->program.at_return
						      : hook->program.at_entry };
	struct hit hit = { .segment = shared->segment,
			   .thread_count = shared->thread_count,
			   .frame = &(struct runtime_frame){ .mark = 0 },
			   .tid = thread->tid,
			   .thread = area,
			   .time = event->stamp->time,
			   .action = &action,
			   .function = event->address,
			   .is_return = is_return };
	if (!area) {
		runtime_note_loss(&hit, LOSS_NO_THREAD);
		return;
	}
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		area->values[VALUE_ARG0 + i] = i < event->n_args ? event->args[i] : 0;
	area->values[VALUE_RESULT] = event->result;
	area->values[VALUE_CALLER] = (int64_t)event->caller;
	area->values[VALUE_DURATION] = event->duration;
	area->numbers[hooks->user.index] = thread->number;
	runtime_run(&hit);
	hooks->running_for = event;
	shared_drain_ring(shared, area, thread->tid);
	hooks->running_for = NULL;
	if (area->tables[!area->table].used)
		shared_drain(shared, false);
}
