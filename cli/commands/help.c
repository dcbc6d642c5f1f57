// help: the commands' descriptors, and the topics that they share.
#include <ctype.h>
#include <strings.h>

#include "base/aggregate.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/types.h"
#include "cli/shell/complete.h"
#include "cli/shell/shell.h"
#include "cli/views/shape.h"

enum {
	WIDTH = 78
};

static void explain_shapes(struct invocation *call)
{
	call_say(call, "-v also chooses a shape:");
	for (size_t i = 0; all_shapes[i]; i++)
		if (all_shapes[i]->summary)
			call_say(call, "  %-13s %s", all_shapes[i]->modifier,
				 all_shapes[i]->summary);
}

static const struct topic {
	const char *name, *text;
	void (*say_more)(struct invocation *call); // or NULL
} topics[] = {
	{ .name = "targets",
	  .text = "-h HOSTS    ssh aliases, user@host:port, node[01-16] or @hostfile. Without it:\n"
		  "            the experiment's hosts, or at first this machine (localhost).\n"
		  "-p PIDS     processes by pid\n"
		  "-n NAMES    processes by the name of their program (a glob)\n"
		  "-r RANKS    processes by MPI rank\n"
		  "-j JOB      the tasks of a Slurm job or step, on all its nodes\n"
		  "-t THREADS  by number, from 0 in order of creation, or by name (a glob)\n"
		  "--tid TIDS  threads by kernel tid\n"
		  "\n"
		  "Each further -h starts another target: -h host1 -p 812, -h host2 -p 77.\n"
		  "A host, pid or name that matches nothing is an error." },
	{ .name = "views",
	  .say_more = explain_shapes,
	  .text = "-v says what a row stands for. These combine:\n"
		  "  functions, statements, linkedobjects, files or fullstack;\n"
		  "  hosts, processes, ranks, threads or a Slurm job's steps; time;\n"
		  "  a collector's keys, as io's files.\n"
		  "  trace shows single events. timeline adds a chart over time to each row.\n"
		  "  summary adds a total, and live refreshes the view until you press a key.\n"
		  "  native shows the Python interpreter's own frames, and python only Python's.\n"
		  "-m METRICS  the figures, of which the first sorts: a collector's own, time, "
		  "count,\n"
		  "            percent, inclusive_time, loadbalance, ThreadMin, ThreadMax, "
		  "ThreadAverage\n"
		  "            for metrics: prefixes of names, and rate for how fast they change\n"
		  "-f FUNCTION only what is in these functions: globs, or exactly OBJECT:NAME\n"
		  "--search TEXT, --sort COLUMN[:up|:down]  go through all rows, before the limit\n"
		  "-I a:b      time since the first data, in ms or with units: 2s:5s, % 50:100,\n"
		  "            -10s: for the last ten seconds, b1:b2 between breakpoints' hits\n"
		  "-I @a:b     time since the experiment's creation, as in sql and list -v events\n"
		  "where EXPR  C, over the figures and host, pid, rank, thread, tid, name, time, "
		  "function,\n"
		  "            object, file and line: where object ~ \"libc*\" && seconds > 10ms" },
	{ .name = "words",
	  .text = "One command a line; \\ continues it, and # starts a comment. Names ignore "
		  "case.\n"
		  "Quotes work as in a shell. In scripts, $1 and $NAME expand outside single "
		  "quotes.\n"
		  "Lists take commas: -t 0:298, 300:398. Ranges are inclusive, and * is all.\n"
		  "Durations look like 250ms, 10s, 2m or 1h.\n"
		  "> FILE and >> FILE follow any command. !COMMAND runs a local command." },
};

static void complete(struct shell *shell, const char *prefix, struct strings *ret)
{
	(void)prefix;
	command_names(shell->commands, ret);
	array_each(topic, topics, LENGTH(topics))
		strings_add(ret, topic->name);
	complete_collectors(shell, "", ret);
}

static void say_wrapped(struct invocation *call, const char *text)
{
	while (*text) {
		size_t length = strnlen(text, WIDTH);
		while (text[length] && text[length] != ' ')
			length--;
		call_say(call, "  %.*s", (int)length, text);
		text += length;
		if (*text == ' ')
			text++;
	}
}

static void add_row(struct invocation *call, const struct command *command)
{
	json_t *aliases = json_array();
	array_each(alias, command->aliases, LENGTH(command->aliases))
		if (*alias)
			json_array_append_new(aliases, json_string(*alias));
	table_add_row(&call->table,
		      json_pack("{ss so ss ss ss ss}", "command", command->name, "aliases", aliases,
				"usage", command->usage, "summary", command->summary, "details",
				command->details ?: "", "example", command->example));
}

static void explain_command(struct invocation *call, const struct command *command)
{
	add_row(call, command);
	call_say(call, "%s %s", command->name, command->usage);
	cleanup_free char *text = xasprintf("%c%s. %s", toupper((unsigned char)command->summary[0]),
					    command->summary + 1, command->details ?: "");
	say_wrapped(call, text);
	array_each(alias, command->aliases, LENGTH(command->aliases))
		if (*alias)
			call_say(call, "  Also spelled %s.", *alias);
	call_say(call, "Example:\n  %s", command->example);
}

static void explain_collector(struct invocation *call, const struct collector *collector)
{
	call_say(call, "%s: %s", collector->name, collector->summary);
	array_each(param, collector->params, collector->param_count)
		call_say(call, "  %s=%s: %s", param->name, param->value, param->summary);
	array_each(field, collector->fields, collector->field_count)
		call_say(call, "  %s %s: %s", aggregate_is_key(field->aggregate) ? "-v" : "metric",
			 field->name, field->summary);
	array_each(view, collector->views, collector->view_count)
		call_say(call, "  view %s: %s", view->name, view->summary);
	call_say(call, "Example:\n  expAttach %s", collector->name);
}

static struct error *explain(struct invocation *call, const struct operand *subject)
{
	const struct command *command = command_find(call->shell->commands, subject->text, NULL);
	if (command)
		explain_command(call, command);

	array_each(topic, topics, LENGTH(topics)) {
		if (strcasecmp(topic->name, subject->text) != 0)
			continue;
		call_say(call, "%s", topic->text);
		if (topic->say_more)
			topic->say_more(call);
	}
	if (call->messages.count)
		return NULL;
	const struct experiment *focused = shell_focused(call->shell);
	const struct collector *own = focused ? collectors_find(focused, subject->text) : NULL;
	const struct type *type = NULL;
	if (!own)
		error_free(types_find(&call->shell->workspace.types, subject->text, &type));
	if (own || type) {
		explain_collector(call, own ?: type->model);
		return NULL;
	}
	cleanup_strings struct strings names = { 0 };
	complete(call->shell, "", &names);
	cleanup_free char *hint = strings_suggest(&names, subject->text);
	return error_at(error_new("there is no help on '%s'%s", subject->text, hint),
			subject->offset);
}

static struct error *run(struct invocation *call)
{
	if (call->operands.count)
		return explain(call, call->operands.items);
	table_add_columns(&call->table, "command summary");
	const struct command *const *commands = call->shell->commands;
	for (size_t i = 0; commands[i]; i++)
		add_row(call, commands[i]);
	call->table.footer = xstrdup(
		"help COMMAND has an example. See also: help targets, views, words, pcsamp.");
	return NULL;
}

const struct command cmd_help = {
	.name = "help",
	.position = 440,
	.usage = "[COMMAND | COLLECTOR | targets | views | words]",
	.summary = "explain a command, or list them all",
	.example = "help expCreate",
	.most_operands = 1,
	.complete = complete,
	.run = run,
};
