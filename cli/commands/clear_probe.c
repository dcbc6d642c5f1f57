// clearProbe: remove probes by number.
#include "cli/actions/operands.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/transaction.h"

static struct error *switch_off(struct experiment *experiment, const struct idset *ids)
{
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(experiment, &(struct targets){ 0 }, false, &picks));
	array_each(each, experiment->collectors, experiment->collector_count) {
		struct collector *collector = *each;
		if (!collector_is_probe(collector) ||
		    !idset_contains(ids, collector_probe_id(collector)))
			continue;
		jobs_switch(experiment, collector, &(struct targets){ 0 }, false);
		TRY(collectors_switch(experiment, collector, &picks, false));
	}
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	cleanup_idset struct idset existing = { 0 };
	cleanup_idset struct idset ids = { 0 };
	array_each(collector, experiment->collectors, experiment->collector_count)
		if (collector_is_probe(*collector))
			idset_add(&existing, collector_probe_id(*collector) & ID_MAX,
				  collector_probe_id(*collector) & ID_MAX);
	TRY(choose_numbers(call, "probe", &existing, &ids));
	struct transaction *transaction;
	TRY(transaction_begin(experiment, &transaction));
	return transaction_finish(transaction, switch_off(experiment, &ids));
}

const struct command cmd_clear_probe = {
	.name = "clearProbe",
	.position = 140,
	.usage = "[-x ID] N... | *",
	.summary = "remove probes",
	.details = "Their data is kept. Probe N is also the collector probe@N, for expAttach and "
		   "expDetach.",
	.example = "clearProbe 1",
	.takes = TAKES_EXPERIMENT | TAKES_LIST,
	.most_operands = ANY_NUMBER,
	.run = run,
};
