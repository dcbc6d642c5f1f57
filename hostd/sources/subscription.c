// Which threads a collector's rules cover.
#include "hostd/sources/subscription.h"

struct thread_coverage *subscription_coverage(const struct subscription *subscription,
					      struct thread *thread)
{
	return thread_get_state(thread, subscription, sizeof(struct thread_coverage));
}

void saved_stack_clear(struct saved_stack *stack)
{
	free(stack->caller);
	free(stack->callee);
	*stack = (struct saved_stack){ 0 };
}

bool subscription_covers_all(const struct subscription *subscription)
{
	const struct ruleset *rules = &subscription->rules;
	return rules->count == 1 && rules->items->on && selection_is_all(&rules->items->threads);
}

bool subscription_is_open(const struct subscription *subscription)
{
	int32_t next_number = subscription->process->next_number;
	array_each(rule, subscription->rules.items, subscription->rules.count)
		if (rule->on && selection_is_open(&rule->threads, next_number))
			return true;
	return false;
}
