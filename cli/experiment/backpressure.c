// Has the agents send less while the shell cannot write it all.
#include "cli/experiment/backpressure.h"

#include "cli/experiment/experiment.h"

#define TIGHTENING (3 * SECOND)
#define EASING (10 * SECOND)
enum {
	MUCH_BACKLOG = 24 << 20,
	LITTLE_BACKLOG = 2 << 20
};

// For each level, over how many slices of time the agents sum their data.
static const uint32_t slices[] = { 1, 10, 50 };

void backpressure_tell_host(struct experiment *experiment, struct host *host)
{
	budget_tell_host(experiment, experiment_find_node(experiment, host->name));
	if (experiment->storage.backpressure.level)
		host_send(host, MESSAGE(COARSENESS, coarseness,
					slices[experiment->storage.backpressure.level],
					.experiment = experiment->wire_id));
}

void backpressure_review(struct experiment *experiment)
{
	struct backpressure *backpressure = &experiment->storage.backpressure;
	size_t backlog = store_backlog(experiment->store);
	int64_t now = clock_now();
	bool tightens = backlog > MUCH_BACKLOG && backpressure->level + 1 < LENGTH(slices) &&
			now > backpressure->changed_at + TIGHTENING;
	bool eases = backpressure->level &&
		     now > MAX(backpressure->changed_at, backpressure->busy_at) + EASING;
	if (backlog > LITTLE_BACKLOG)
		backpressure->busy_at = now;
	if ((!tightens && !eases) || !members_count(experiment, MEMBER_ATTACHED))
		return;
	backpressure->level += tightens ? 1 : -1;
	backpressure->changed_at = now;
	fanout_free(experiment_broadcast(
		experiment, MESSAGE(COARSENESS, coarseness, slices[backpressure->level])));
	cleanup_free char *slice = duration_format(slices[backpressure->level] * SLICE);
	experiment_note(experiment, "pace", NULL, slice);
	if (tightens)
		fleet_warn_now(experiment->fleet,
			       "experiment %u has more data than can be written, so hosts now sum "
			       "it over %s and drop single events\n  Totals stay exact. This ends "
			       "when there is room again.",
			       experiment->id, slice);
}
