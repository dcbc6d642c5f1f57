// loadCollector: a plugin from anywhere.
#include "base/file.h"
#include "cli/actions/operands.h"
#include "cli/experiment/types.h"
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	cleanup_free char *path = NULL;
	TRY(file_and_host(call, call_operand(call), &path, &(const char *){ NULL }));
	const struct type *type = NULL;
	TRY(types_load(&call->shell->workspace.types, path, &type));
	table_add_row(&call->table, json_pack("{ss}", "name", type->model->name));
	call_say(call, "Collector %s: %s", type->model->name, type->model->summary);
	return NULL;
}

const struct command cmd_load_collector = {
	.name = "loadCollector",
	.position = 370,
	.usage = "FILE.so",
	.summary = "load a plugin",
	.details =
		"Those in EXPSH_PLUGIN_PATH, ~/.local/lib/expsh/plugins and the installation's "
		"folder are found without this. A plugin is copied to each host that needs it. "
		"Loading one again takes effect when it is next attached. For hosts with another "
		"processor, also load a build for that one, while such a host is connected.",
	.example = "loadCollector ./allocs.so",
	.options = "f",
	.most_operands = 1,
	.run = run,
};
