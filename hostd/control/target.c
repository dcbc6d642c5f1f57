// One process under the tracer: who wants what of it.
#include "hostd/control/target.h"

#include <utlist.h>

#include "hostd/control/plan.h"

struct thread_number {
	pid_t tid;
	int32_t number;
	UT_hash_handle hh;
};

struct target *target_find(const struct tracer *tracer, pid_t pid)
{
	struct target *target;
	HASH_FIND_INT(tracer->targets, &pid, target);
	return target;
}

struct target *target_new(struct tracer *tracer, pid_t pid, uint64_t start)
{
	struct target *target = NEW(struct target, .pid = pid, .start = start, .rank = -1,
				    .tracer = tracer, .memory = -1);
	HASH_ADD_INT(tracer->targets, pid, target);
	return target;
}

void target_free(struct target *target)
{
	struct tracer *tracer = target->tracer;
	while (target->interests)
		target_drop_interest(target, target->interests);
	debug_registers_end(target);
	while (target->tracees)
		tracee_free(tracer, target->tracees);
	plan_drop_sites(target);
	jumps_close(target);
	fuse_disarm(&target->fuse);
	error_free(target->refusal);
	free(target->perf_refusal);
	HASH_DEL(tracer->targets, target);
	free(target);
}

struct interest *target_interest(const struct target *target, uint32_t experiment)
{
	struct interest *interest;
	LL_SEARCH_SCALAR(target->interests, interest, experiment, experiment);
	return interest;
}

struct interest *target_add_interest(struct target *target, uint32_t experiment)
{
	struct interest *interest =
		NEW(struct interest, .experiment = experiment, .plan = NEW_BODY(Plan, plan));
	LL_APPEND(target->interests, interest);
	target_unsettle(target);
	return interest;
}

void target_drop_interest(struct target *target, struct interest *interest)
{
	if (plan_needs_watch(interest->plan) || interest->plan->jumps || target->shield.is_up)
		target->replan = true;
	target->was_released = true;
	target_unsettle(target);
	LL_DELETE(target->interests, interest);
	plan_free_states(interest);
	hash_free(interest->numbers, free);
	message_free(interest->plan);
	message_free(interest->reported);
	free(interest);
}

static struct thread_number *find_number(const struct interest *interest, pid_t tid)
{
	struct thread_number *entry;
	HASH_FIND_INT(interest->numbers, &tid, entry);
	return entry;
}

int32_t interest_number(const struct interest *interest, pid_t tid)
{
	const struct thread_number *entry = find_number(interest, tid);
	return entry ? entry->number : -1;
}

void interest_set_number(struct interest *interest, pid_t tid, int32_t number)
{
	struct thread_number *entry = find_number(interest, tid);
	if (!entry) {
		entry = NEW(struct thread_number, .tid = tid);
		HASH_ADD_INT(interest->numbers, tid, entry);
	}
	entry->number = number;
}

void target_forget_thread(struct target *target, pid_t tid)
{
	for (struct interest *interest = target->interests; interest; interest = interest->next) {
		struct thread_number *entry = find_number(interest, tid);
		if (entry)
			HASH_DEL(interest->numbers, entry);
		free(entry);
	}
}

void target_unsettle(struct target *target)
{
	target->settled = false;
	error_free(take_ptr(target->refusal));
	target->tracer->alarm = 0;
}

void target_set_python(struct target *target, ProtobufCBinaryData layout)
{
	target->python = (struct python_layout){ 0 };
	if (layout.len == sizeof(target->python))
		memcpy(&target->python, layout.data, layout.len);
}
