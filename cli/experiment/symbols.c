// Asks the agents for the names in an experiment's processes.
#include "cli/experiment/symbols.h"

struct error *ask_symbols(struct experiment *experiment, const struct picks *picks,
			  Wire__Symbols__Kind kind, const char *pattern, struct fanout **ret)
{
	struct fanout *fanout = fanout_new(experiment->fleet);
	*ret = fanout;
	fanout->bears_losses = true;
	// A job's ranks are one program, so one of them on each host will do.
	cleanup_strings struct strings asked = { 0 };
	array_each(pick, picks->items, picks->count) {
		struct member *member = pick->member;
		cleanup_free char *key = xasprintf("%u %s", member->node->id, member->process.name);
		if (member->state != MEMBER_ATTACHED || strings_contain(&asked, key))
			continue;
		strings_add(&asked, key);
		Wire__Symbols *request = BODY(Symbols, symbols, .pid = member->process.pid,
					      .kind = kind, .pattern = (char *)pattern);
		fanout_send(fanout, member->node->host,
			    MESSAGE(SYMBOLS, symbols, request, .experiment = experiment->wire_id),
			    member);
	}
	return fanout_wait(fanout, "reading symbols");
}
