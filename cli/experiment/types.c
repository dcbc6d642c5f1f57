// The kinds of collector that there are.
#include "cli/experiment/types.h"

#include <fcntl.h>
#include <strings.h>

#include "base/file.h"
#include "collectors/builtin.h"
#include "db/kinds.h"
#include "protocol/describe.h"
#include "protocol/machines.h"

enum {
	LARGEST_PLUGIN = 32 << 20
};

struct collector *types_make_model(const Wire__Description *from)
{
	struct collector *made =
		NEW(struct collector, .name = xstrdup(from->name), .type = xstrdup(from->name),
		    .summary = xstrdup(from->summary), .keeps_events = from->keeps_events,
		    .keeps_stacks = from->keeps_stacks, .is_sampled = from->is_sampled,
		    .for_hosts = from->for_hosts, .kind = from->kind,
		    .headlines = xstrdup(from->headlines));
	array_each(field, from->fields, from->n_fields)
		array_push(made->fields, made->field_count,
			   { xstrdup((*field)->name), xstrdup((*field)->unit),
			     xstrdup((*field)->summary), (*field)->aggregate, (*field)->is_text,
			     EXPSH_ROLE_NONE });
	array_each(role, from->roles, from->n_roles)
		made->fields[(*role)->field].role = (*role)->role;
	kinds_add_default_roles(made);
	array_each(param, from->params, from->n_params)
		array_push(made->params, made->param_count,
			   { xstrdup((*param)->name), xstrdup((*param)->value),
			     xstrdup((*param)->summary), (*param)->minimum, (*param)->maximum });
	array_each(view, from->views, from->n_views)
		array_push(made->views, made->view_count,
			   { xstrdup((*view)->name), xstrdup((*view)->summary),
			     xstrdup((*view)->modifier), (*view)->order });
	return made;
}

void types_init(struct types *types, struct fleet *fleet)
{
	types->fleet = fleet;
	for (size_t i = 0; builtin_collectors[i]; i++) {
		Wire__Description *description = describe_collector(builtin_collectors[i]);
		array_push(types->items, types->count,
			   { .model = types_make_model(description), .description = description });
	}
}

static void type_clear(struct type *type)
{
	collector_free(type->model);
	message_free(type->description);
	message_free(type->plugin);
	message_free(type->other_build);
	free(type->path);
}

void types_clear(struct types *types)
{
	array_each(type, types->items, types->count)
		type_clear(type);
	free(types->items);
	strings_clear(&types->broken_plugins);
}

static struct type *find(const struct types *types, const char *name)
{
	array_each(type, types->items, types->count)
		if (!strcasecmp(type->model->name, name))
			return type;
	return NULL;
}

static struct type *find_by_alias(const struct types *types, const char *name)
{
	const struct expsh_collector *builtin = builtin_collector(name);
	struct type *type = builtin ? find(types, builtin->name) : NULL;
	return type && !type->path ? type : NULL;
}

static unsigned machine_of(const Wire__Plugin *plugin)
{
	return plugin ? machine_of_file(plugin->code.data, plugin->code.len) : 0;
}

// Any build is sent to a host that has none of its own, whose agent then says what is wrong.
static Wire__Plugin *choose_build(const struct type *type, const struct host *host)
{
	bool is_other = type->other_build && machine_of(type->other_build) == host_machine(host);
	return is_other ? type->other_build : type->plugin;
}

// An earlier build for another processor stays, as long as it describes the same data.
static void keep_other_build(struct type *known, struct type *plugin)
{
	if (!message_equal(known->description, plugin->description))
		return;
	if (machine_of(known->plugin) == machine_of(plugin->plugin))
		plugin->other_build = take_ptr(known->other_build);
	else
		plugin->other_build = take_ptr(known->plugin);
}

// Takes the plugin over.
static struct type *add(struct types *types, struct type *plugin)
{
	const char *name = plugin->model->name;
	if (builtin_collector(name))
		strings_addf(
			&types->fleet->warnings,
			"the plugin %s has the name of the built-in collector %s, and is used in "
			"its place\n  Rename the plugin to have both.",
			plugin->path, name);
	struct type *known = find(types, name);
	if (!known)
		return array_push(types->items, types->count, *plugin);
	keep_other_build(known, plugin);
	type_clear(known);
	*known = *plugin;
	return known;
}

// A plugin describes itself by running: on this machine, or else on a host that has its processor.
static struct error *find_runner(struct fleet *fleet, unsigned machine, struct host **ret)
{
	if (machine && machine != machine_own()) {
		hash_each(host, fleet->hosts) {
			*ret = host;
			if (host->state == HOST_UP && host_machine(host) == machine)
				return NULL;
		}
		return error_new("it is built for %s, and this machine is %s\n  Load it once the "
				 "shell is connected to such a host, or build it for this one.",
				 machine_name(machine), machine_name(machine_own()));
	}
	// A user who may use sudo on the hosts need not have it here.
	char *local = fleet->transport.uses_sudo ? UNPRIVILEGED_LOCAL_HOST : LOCAL_HOST;
	TRY(fleet_connect(fleet, &(struct strings){ &local, 1 }));
	*ret = fleet_find_host(fleet, local);
	return NULL;
}

static struct error *describe(struct types *types, const char *path, struct type *ret)
{
	cleanup_buffer struct buffer code = { 0 };
	TRY(file_read(AT_FDCWD, path, LARGEST_PLUGIN, &code));
	Wire__Plugin *plugin =
		BODY(Plugin, plugin, .code = { code.size, (uint8_t *)buffer_text(&code) });
	cleanup_message Wire__Reply *reply = NULL;
	struct host *host = NULL;
	TRY(error_wrap(find_runner(types->fleet, machine_of(plugin), &host), "%s", path));
	host_send_worker(host);
	struct error *err =
		fanout_ask(host, MESSAGE(PLUGIN, plugin, plugin), "loading a plugin", &reply);
	if (!err)
		err = describe_check(reply->description);
	if (err)
		return error_wrap(err, "%s", path);
	plugin->name = reply->description->name;
	if (!builtin_yields_to_plugin(plugin->name))
		return error_new("%s: its name, %s, is that of a built-in collector", path,
				 plugin->name);
	cleanup_collector struct collector *model = types_make_model(reply->description);
	TRY(error_wrap(kinds_check(model), "%s", path));
	*ret = (struct type){
		.model = take_ptr(model),
		.description = message_copy(reply->description),
		.path = xstrdup(path),
		.plugin = message_copy(plugin),
		.serial = ++types->last_serial,
	};
	return NULL;
}

struct error *types_load(struct types *types, const char *path, const struct type **ret)
{
	struct type loaded = { 0 };
	TRY(describe(types, path, &loaded));
	*ret = add(types, &loaded);
	return NULL;
}

static void list_folders(struct strings *ret)
{
	cleanup_free char *given = xstrdup(getenv("EXPSH_PLUGIN_PATH") ?: "");
	for (char *rest = given; rest;) {
		const char *folder = strsep(&rest, ":");
		if (*folder)
			strings_add_once(ret, folder);
	}
	cleanup_free char *own = file_expand_home("~/.local/lib/expsh/plugins");
	strings_add_once(ret, own);
	cleanup_free char *program = realpath("/proc/self/exe", NULL);
	if (program) // in a build folder
		strings_addf(ret, "%.*splugins", (int)(path_base(program) - program), program);
	strings_add_once(ret, PLUGIN_FOLDER);
}

// Of two plugins with one name, the one that is found first stays.
static void discover_file(struct types *types, const char *path)
{
	struct type loaded = { 0 };
	cleanup_error struct error *err = describe(types, path, &loaded);
	if (err && err->code != ECANCELED) {
		strings_add(&types->broken_plugins, err->message);
		strings_addf(&types->fleet->warnings, "a plugin is left out: %s", err->message);
	}
	if (err)
		return;
	const struct type *known = find(types, loaded.model->name);
	bool is_other_build = known && !known->other_build &&
			      machine_of(known->plugin) != machine_of(loaded.plugin);
	if (known && known->path && !is_other_build)
		type_clear(&loaded);
	else
		add(types, &loaded);
}

static int is_plugin(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && ends_with(entry->d_name, ".so");
}

void types_discover(struct types *types)
{
	if (types->has_discovered)
		return;
	cleanup_strings struct strings folders = { 0 };
	list_folders(&folders);
	array_each(folder, folders.items, folders.count) {
		cleanup_free struct dirent **entries = NULL;
		int count = scandir(*folder, &entries, is_plugin, alphasort);
		for (int i = 0; i < count; i++) {
			cleanup_free char *path = xasprintf("%s/%s", *folder, entries[i]->d_name);
			discover_file(types, path);
			free(entries[i]);
		}
	}
	types->has_discovered = !types->fleet->loop->cancelled;
}

struct error *types_find(struct types *types, const char *name, const struct type **ret)
{
	cleanup_free char *wanted = xstrndup(name, strcspn(name, "@"));
	const struct type *known = find(types, wanted);
	if (!known || (!known->path && builtin_yields_to_plugin(wanted)))
		types_discover(types);
	*ret = find(types, wanted) ?: find_by_alias(types, wanted);
	if (*ret && ends_with(name, "@"))
		return error_new("'%s' lacks a name after the @", name);
	if (*ret)
		return NULL;

	cleanup_free char *file = xasprintf("/%s.so: ", wanted);
	array_each(message, types->broken_plugins.items, types->broken_plugins.count)
		if (strcasestr(*message, file))
			return error_new("%s", *message);
	cleanup_strings struct strings names = { 0 };
	array_each(type, types->items, types->count)
		strings_add(&names, type->model->name);
	cleanup_free char *hint = strings_suggest(&names, wanted);
	cleanup_free char *all = strings_join(&names, ", ");
	return error_new("unknown collector '%s'%s\n  There are: %s.", wanted, hint, all);
}

// A built-in collector may have gained fields at the end, which an earlier release's experiment
// then goes without.
static bool has_same_fields(const struct type *type, const struct collector *collector)
{
	const struct collector *model = type->model;
	bool has_gained = !type->path && model->field_count > collector->field_count;
	bool is_same = (model->field_count == collector->field_count || has_gained) &&
		       model->keeps_events == collector->keeps_events &&
		       model->for_hosts == collector->for_hosts;
	for (size_t i = 0; is_same && i < collector->field_count; i++) {
		const struct field *a = &model->fields[i], *b = &collector->fields[i];
		is_same = !strcmp(a->name, b->name) && !strcmp(a->unit, b->unit) &&
			  a->aggregate == b->aggregate && a->is_text == b->is_text;
	}
	return is_same;
}

static bool fits(const struct type *type, const struct collector *collector)
{
	return has_same_fields(type, collector) && type->model->kind == collector->kind;
}

void types_add_kind(const struct types *types, struct collector *collector)
{
	const struct type *type = find(types, collector->type);
	if (type && !type->path && has_same_fields(type, collector)) {
		collector->kind = type->model->kind;
		string_set(&collector->headlines, type->model->headlines);
		for (size_t i = 0; i < collector->field_count; i++)
			collector->fields[i].role = type->model->fields[i].role;
	}
	kinds_add_default_roles(collector);
	collector->lacks_kind = false;
}

struct error *types_check(struct types *types, const struct collector *collector)
{
	const struct type *type;
	TRY(types_find(types, collector->type, &type));
	if (fits(type, collector))
		return NULL;
	return error_new("%s now has other fields than the experiment's data\n  Attach it under "
			 "another name, such as %s@2.",
			 collector->name, collector->type);
}

bool types_is_plugin(const struct types *types, const struct collector *collector)
{
	const struct type *type = find(types, collector->type);
	return type && type->plugin;
}

void types_add_programs(const struct types *types, struct collector *const *collectors,
			size_t count, const struct host *host, Wire__Orders *orders)
{
	bool needs_worker = false;
	bool needs_encoder = false;
	array_each(collector, collectors, count) {
		const struct type *type = find(types, (*collector)->type);
		if (!type || !fits(type, *collector))
			continue;
		needs_encoder |= type->description->counts_events;
		needs_worker |= type->plugin != NULL;
		if (type->plugin)
			array_push(orders->programs, orders->n_programs,
				   message_copy(MESSAGE(PLUGIN, plugin, choose_build(type, host))));
	}
	if (needs_worker)
		array_push(orders->programs, orders->n_programs,
			   message_copy(MESSAGE(WORKER, worker, host_worker_program(host))));
	if (needs_encoder)
		array_push(orders->programs, orders->n_programs,
			   message_copy(MESSAGE(EVENT_ENCODER, event_encoder,
						host_event_encoder(host))));
}

bool types_send(const struct types *types, struct host *host, const struct collector *collector)
{
	const struct type *type = find(types, collector->type);
	if (!type || !fits(type, collector))
		return false;
	if (!host)
		return true;
	if (type->description->counts_events)
		host_send_event_encoder(host);
	if (type->plugin && !idset_contains(&host->plugins, type->serial)) {
		host_send_worker(host);
		host_send(host, MESSAGE(PLUGIN, plugin, choose_build(type, host)));
		idset_add(&host->plugins, type->serial, type->serial);
	}
	return true;
}
