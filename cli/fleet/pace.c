// Has the agents send less while the shell cannot write it all.
#include "cli/fleet/pace.h"

#include "cli/fleet/members.h"

#define TIGHTENING (3 * SECOND)
#define EASING (10 * SECOND)
enum {
	MUCH_BACKLOG = 24 << 20,
	LITTLE_BACKLOG = 2 << 20
};

static const uint32_t slices[] = { 1, 10, 50 };

void pace_tell_host(const struct experiment *experiment, struct host *host)
{
	if (experiment->pace.level)
		host_send(host, MESSAGE(COARSENESS, coarseness, slices[experiment->pace.level],
					.experiment = experiment->wire_id));
}

void pace_review(struct experiment *experiment)
{
	struct pace *pace = &experiment->pace;
	size_t backlog = store_backlog(experiment->store);
	int64_t now = clock_now();
	bool tightens = backlog > MUCH_BACKLOG && pace->level + 1 < LENGTH(slices) &&
			now > pace->changed_at + TIGHTENING,
	     eases = pace->level && now > MAX(pace->changed_at, pace->busy_at) + EASING;
	pace->busy_at = backlog > LITTLE_BACKLOG ? now : pace->busy_at;
	if ((!tightens && !eases) || !members_count(experiment, MEMBER_ATTACHED))
		return;
	pace->level += tightens ? 1 : -1;
	pace->changed_at = now;
	fanout_free(experiment_broadcast(experiment,
					 MESSAGE(COARSENESS, coarseness, slices[pace->level])));
	cleanup_free char *slice = duration_format(slices[pace->level] * SLICE);
	experiment_note(experiment, "pace", NULL, slice);
	if (tightens)
		fleet_warn_now(experiment->fleet,
			       "experiment %u has more data than can be written, so hosts now sum "
			       "it over %s and drop single events\n  Totals stay exact. This ends "
			       "when there is room again.",
			       experiment->id, slice);
}
