// An agent on a job's node follows the orders that the login host's agent has written.
#include "hostd/agent/job_agent.h"

#include "base/random.h"
#include "hostd/agent/adoption.h"
#include "hostd/agent/session.h"
#include "hostd/slurm/orders.h"
#include "hostd/spool/folder.h"

#define STANDBY_INTERVAL (500 * MILLISECOND)
#define ORDERS_INTERVAL (5 * SECOND)

struct error *job_agent_make_folder(char **ret)
{
	const char *place = getenv("EXPSH_AGENT_DIR") ?: "/tmp";
	*ret = xasprintf("%s/.expsh-%u", place, geteuid());
	return spool_folder_make(*ret);
}

static void adopt_as_ordered(struct agent *agent, const Wire__Message *message)
{
	const Wire__Orders *orders = message->orders;
	array_each(program, orders->programs, orders->n_programs)
		agent_serve(agent, *program);
	const char *node = unattended_find(agent, message->experiment)->terms->node;
	cleanup_message Wire__Adopt *own = NEW_BODY(Adopt, adopt);
	array_each(each, orders->adopt->adoptions, orders->adopt->n_adoptions) {
		const struct strings nodes = { (*each)->nodes, (*each)->n_nodes };
		if (!nodes.count || strings_contain(&nodes, node))
			array_push(own->adoptions, own->n_adoptions, message_copy(*each));
	}
	adoption_set(session_get(agent, message->experiment), own);
}

static char *name_node(const Wire__Attend *terms)
{
	return xasprintf("%s%s", terms->node, getenv("SLURMD_NODENAME") ?: "");
}

static struct error *begin(struct agent *agent, const Wire__Message *message)
{
	const Wire__Orders *orders = message->orders;
	cleanup_free char *node = name_node(orders->attend);
	Wire__Attend terms = *orders->attend;
	terms.node = node;
	terms.stream = random_id();
	// Without a shell to measure this host's clock, it is taken to agree with the login host's.
	agent->clock_offset = clock_now() - (clock_read(CLOCK_REALTIME) - orders->skew);
	TRY(unattended_begin(agent, message->experiment, &terms));
	unattended_find(agent, message->experiment)->orders_version = agent->orders_version;
	unattended_leave(agent, message->experiment);
	adopt_as_ordered(agent, message);
	return NULL;
}

struct error *job_agent_stand_by(struct agent *agent, int64_t *wake)
{
	int64_t now = clock_now();
	if (now < agent->next_standby) {
		*wake = MIN(*wake, agent->next_standby);
		return NULL;
	}
	agent->next_standby = now + STANDBY_INTERVAL;
	*wake = now;

	Wire__Message *changed;
	cleanup_error struct error *err =
		orders_read(agent->orders_folder, &agent->orders_version, &changed);
	if (err && err->code == ENOENT) {
		agent->stands_by = false;
		return NULL;
	}
	if (changed) {
		message_free(agent->orders);
		agent->orders = changed;
	}
	if (!agent->orders)
		return take_ptr(err);

	cleanup_error struct error *failure = begin(agent, agent->orders);
	if (failure && failure->code == EADDRINUSE)
		return NULL;
	agent->stands_by = false;
	return take_ptr(failure);
}

void job_agent_review_orders(struct agent *agent, struct unattended *unattended)
{
	struct session *session = session_get(agent, unattended->experiment);
	bool is_login = unattended->job_steps.orders;
	if (is_login || !session->adopter || clock_now() < unattended->next_look_at_orders)
		return;
	unattended->next_look_at_orders = clock_now() + ORDERS_INTERVAL;

	cleanup_free char *folder = orders_folder(unattended->terms);
	cleanup_message Wire__Message *changed = NULL;
	cleanup_error struct error *err =
		orders_read(agent->orders_folder ?: folder, &unattended->orders_version, &changed);
	if (unattended->stage != UNATTENDED_ALONE)
		return;
	if (changed)
		adopt_as_ordered(agent, changed);
	if (err && err->code == ENOENT && unattended->orders_version)
		adoption_end(session);
}

bool job_agent_is_called_off(const struct agent *agent, const struct unattended *unattended)
{
	const struct session *session = session_find(agent, unattended->experiment);
	return agent->orders_folder && session && !session->adopter;
}
