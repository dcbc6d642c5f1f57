// sudo=1 among a command's parameters.
#include "cli/actions/sudo_param.h"

#include "cli/experiment/sudo.h"

// Leaves *on as it is if the parameter is not there.
static struct error *take_param(struct operands *params, bool *on)
{
	size_t i = 0;
	while (i < params->count) {
		struct operand *param = &params->items[i];
		if (!sudo_is_param(param->text)) {
			i++;
			continue;
		}
		TRY(error_at(sudo_parse(param->text, on), param->offset));
		free(param->text);
		array_remove(params->items, params->count, i);
	}
	return NULL;
}

struct error *sudo_param_around(struct invocation *call,
				struct error *(*body)(struct invocation *call))
{
	struct workspace *workspace = &call->shell->workspace;
	bool before = workspace->fleet->transport.uses_sudo;
	bool wanted = before;
	TRY(take_param(&call->params, &wanted));
	TRY(sudo_switch(workspace, wanted));
	struct error *err = body(call);
	if (!err)
		return NULL;
	cleanup_error struct error *kept = sudo_switch(workspace, before);
	if (kept)
		call_warn(call, "sudo stays %d: %s", wanted, kept->message);
	return err;
}
