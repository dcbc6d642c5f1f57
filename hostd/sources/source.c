// What all sources share: opening, closing, and the way to the collector.
#include "hostd/sources/source.h"

#include <utlist.h>

#include "hostd/stacks/python/interpreter.h"

void source_emit(struct source *source, struct thread *thread, Wire__Event *event)
{
	source->subscription->sink->emit(source->subscription, thread, event);
}

Wire__Loss *source_note_loss(struct source *source, const char *reason, int64_t count)
{
	return source->subscription->sink->note_loss(source->subscription, reason, count);
}

void source_warn(struct source *source, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	strings_add(&source->process->warnings, text);
}

void source_report_mechanism(struct source *source, struct thread *thread, int64_t time)
{
	source->subscription->sink->report_mechanism(source->subscription, thread, time);
}

void source_fail(struct source *source, const char *why)
{
	source->subscription->sink->fail(source->subscription, why);
}

void *source_thread(struct source *source, struct thread *thread)
{
	return thread_get_state(thread, source, source->type->thread_size);
}

bool source_covers(const struct source *source, struct thread *thread)
{
	return subscription_coverage(source->subscription, thread)->is_on;
}

struct thread *source_meet_thread(struct source *source, pid_t tid, int64_t time)
{
	return source->subscription->sink->meet_thread(source->process, tid, time);
}

const char *source_collector_name(const struct source *source)
{
	return source->subscription->description->name;
}

Wire__HookState *source_describe_hook(const struct source *source, const char *name,
				      const char *mechanism, Wire__HookStates *ret)
{
	Wire__HookState *state =
		NEW_BODY(HookState, hook_state, .collector = source->subscription->wanted->id,
			 .name = xstrdup(name), .mechanism = xstrdup(mechanism));
	array_push(ret->states, ret->n_states, state);
	return state;
}

struct error *source_open(const struct source_type *type, struct subscription *subscription)
{
	struct source *source = xcalloc(1, type->size);
	source->type = type;
	source->subscription = subscription;
	source->process = subscription->process;
	source->wants = subscription->wants;
	LL_APPEND(subscription->sources, source);
	DL_APPEND2(source->process->facilities->sources, source, prev_on_host, next_on_host);
	return type->open ? type->open(source) : NULL;
}

void sources_close(struct subscription *subscription)
{
	struct facilities *facilities = subscription->process->facilities;
	while (subscription->sources) {
		struct source *source = subscription->sources;
		if (source->type->close)
			source->type->close(source);
		subscription->sources = source->next;
		DL_DELETE2(facilities->sources, source, prev_on_host, next_on_host);
		free(source);
	}
}

void source_notify(struct source *source, const struct notice *notice)
{
	if (source->type->notify)
		source->type->notify(source, notice);
}

void source_request_sample(struct source *source, const struct thread *thread, bool with_stack)
{
	struct process *process = source->process;
	Wire__Interrupt *request = BODY(Interrupt, interrupt, .pid = process->pid,
					.tid = thread->tid, .with_stack = with_stack);
	if (with_stack)
		request->python = python_layout_bytes(&process->space);
	channel_send(process->facilities->tracer, MESSAGE(INTERRUPT, interrupt, request));
}
