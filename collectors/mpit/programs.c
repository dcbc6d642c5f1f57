// The hooks on MPI's functions, and their programs.
//
// A program asks MPI for a type's size and a communicator's members, at the entry of a call that is
// about to read them itself. It keeps the answers under their handles until those are freed.
#include "collectors/mpit/programs.h"

#include <ctype.h>

#include "base/buffer.h"
#include "collectors/common/step_list.h"
#include "collectors/mpit/calls.h"

// A Fortran function counts as the call. The C function within it only works out the traffic.
enum {
	LEVEL_FORTRAN = 1,
	LEVEL_C
};

#define FORTRAN_FUNCTIONS "pmpi_*_ mpi_*_f08_ mpi_*_f08ts_ mpi_*_f08*_large_"
#define NO_CALLS "*_fn_ *_fn__ *_fn_null_* *sizeof* *_f2c *_c2f *_f082? *_?2f08 PMPI_*_f PMPI_*_f08"
// The functions that polls=0 leaves unhooked, in C and in Fortran.
#define POLLS                                                                                      \
	"PMPI_Test* PMPI_I*probe PMPI_Request_get_status* PMPI_Win_test "                          \
	"*mpi_test* *mpi_i*probe_* *mpi_request_get_status* *mpi_win_test_*"

struct word {
	const char *name, *text;
};

// The two families of binary interfaces, each known by a function that only it has.
static const struct implementation {
	const char *mark;
	bool has_pointers; // as its handles
	struct word words[12];
} implementations[] = {
	{ "ompi_mpi_init",
	  true,
	  { { "HANDLE", "" },
	    { "HANDLE_AT", "long_at" },
	    { "HANDLE_BYTES", "8" },
	    { "IN_PLACE", "1" },
	    { "ANY_SOURCE", "(-1)" },
	    { "PROC_NULL", "(-2)" },
	    { "ROOT", "(-4)" },
	    { "STATUS_IGNORE", "0" },
	    { "SOURCE_IN_STATUS", "0" } } },
	{ "MPIR_Dup_fn",
	  false,
	  { { "HANDLE", "(unsigned)" },
	    { "HANDLE_AT", "(unsigned)int_at" },
	    { "HANDLE_BYTES", "4" },
	    { "IN_PLACE", "(-1)" },
	    { "ANY_SOURCE", "(-2)" },
	    { "PROC_NULL", "(-1)" },
	    { "ROOT", "(-3)" },
	    { "STATUS_IGNORE", "1" },
	    { "SOURCE_IN_STATUS", "8" } } },
};

// MPI 4 has a second function for each, with wider counts.
static const struct width {
	const char *suffix;
	struct word words[4];
} widths[] = {
	{ "", { { "COUNT", "(int)" }, { "COUNT_AT", "int_at" }, { "COUNT_BYTES", "4" } } },
	{ "_c", { { "COUNT", "" }, { "COUNT_AT", "long_at" }, { "COUNT_BYTES", "8" } } },
};

// The names of routes, by their values.
static const char *const route_words[] = {
	[ROUTE_NONE] = "NONE",
	[ROUTE_TO] = "TO",
	[ROUTE_FROM] = "FROM",
	[ROUTE_TO_ALL] = "TO_ALL",
	[ROUTE_TO_LATER] = "TO_LATER",
	[ROUTE_SPLIT] = "SPLIT",
	[ROUTE_WITH_ALL] = "WITH_ALL",
	[ROUTE_UNKNOWN] = "UNKNOWN",
	[ROUTE_SHARE] = "SHARE",
	[ROUTE_STARTED] = "STARTED",
	[ROUTE_UNKNOWN_REQUESTS] = "UNKNOWN_REQUESTS",
};

// Open MPI's handles are found from Fortran's, which are fixed. MPICH's null handles have 0 in
// their two highest bits.
#define OPEN_MPI_WORLD "0"
#define OPEN_MPI_NULL_COMMUNICATOR "2"
#define OPEN_MPI_NULL_WINDOW "0"
#define OPEN_MPI_NULL_TYPE "0"
#define MPICH_WORLD "0x44000000"

struct builder {
	struct expsh_run *run;
	struct step_list steps;
	const struct implementation *implementation;
	const struct width *width;
};

static bool append_word(const struct word *words, const char *name, struct buffer *text)
{
	for (; words->name; words++) {
		if (!strcmp(words->name, name)) {
			buffer_printf(text, "%s", words->text);
			return true;
		}
	}
	return false;
}

static void append_meaning(const struct builder *builder, const char *name, struct buffer *text)
{
	const int mask = (1 << SIZE_BITS) - 1;
	if (append_word(builder->implementation->words, name, text) ||
	    append_word(builder->width->words, name, text))
		return;
	if (!strcmp(name, "SIZE"))
		buffer_printf(text, "(self->comm & %d)", mask);
	if (!strcmp(name, "ME"))
		buffer_printf(text, "((self->comm >> %d & %d) - %d)", SIZE_BITS, mask, RANK_BIAS);
	for (size_t route = 0; route < LENGTH(route_words); route++)
		if (!strcmp(name, route_words[route]))
			buffer_printf(text, "%zu", route);
}

// Formats an expression, and replaces its words in capitals.
PRINTF(2, 3) static const char *expand(struct builder *builder, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *source = xvasprintf(format, args);
	va_end(args);
	cleanup_buffer struct buffer text = { 0 };
	for (const char *next = source; *next;) {
		if (!isupper((unsigned char)*next)) {
			buffer_append(&text, next++, 1);
			continue;
		}
		cleanup_free char *name =
			xstrndup(next, strspn(next, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"));
		append_meaning(builder, name, &text);
		next += strlen(name);
	}
	return step_list_text(&builder->steps, "%s", buffer_text(&text));
}

static void set(struct builder *builder, const char *variable, const char *value)
{
	STEP(&builder->steps, EXPSH_SET, .variable = variable,
	     .value = expand(builder, "%s", value));
}

// Ends the clause if self->handle is a null handle, about which MPI must not be asked.
static void add_null_check(struct builder *builder, const char *from_fortran, const char *null)
{
	struct step_list *steps = &builder->steps;
	if (!builder->implementation->has_pointers) {
		STEP(steps, EXPSH_IF, .value = "self->handle >> 30");
		return;
	}
	STEP(steps, EXPSH_CALL, .value = from_fortran, .variable = "self->null", .keys = { null });
	STEP(steps, EXPSH_IF, .value = "self->handle && self->handle != self->null");
}

// Sets self->all and self->group to the groups of the world and of the partners.
static void add_finding_groups(struct builder *builder, bool is_of_window)
{
	struct step_list *steps = &builder->steps;
	STEP(steps, EXPSH_AT_ENTRY, .value = "!self->comm");
	// A program that has only MPI 4's sessions has no world.
	STEP(steps, EXPSH_CALL, .value = "PMPI_Initialized", .keys = { "&self->flag" });
	STEP(steps, EXPSH_IF, .value = "(int)self->flag");
	STEP(steps, EXPSH_CALL, .value = "PMPI_Finalized", .keys = { "&self->flag" });
	STEP(steps, EXPSH_IF, .value = "!(int)self->flag");
	if (is_of_window)
		add_null_check(builder, "PMPI_Win_f2c", OPEN_MPI_NULL_WINDOW);
	else
		add_null_check(builder, "PMPI_Comm_f2c", OPEN_MPI_NULL_COMMUNICATOR);
	if (builder->implementation->has_pointers)
		STEP(steps, EXPSH_CALL, .value = "PMPI_Comm_f2c", .variable = "self->world",
		     .keys = { OPEN_MPI_WORLD });
	else
		set(builder, "self->world", MPICH_WORLD);
	set(builder, "self->group", "0");
	STEP(steps, EXPSH_CALL, .value = "PMPI_Comm_group",
	     .keys = { "self->world", "&self->all" });
	set(builder, "self->learns", "1");
	if (is_of_window) {
		STEP(steps, EXPSH_CALL, .value = "PMPI_Win_get_group",
		     .keys = { "self->handle", "&self->group" });
		return;
	}
	STEP(steps, EXPSH_CALL, .value = "PMPI_Comm_test_inter",
	     .keys = { "self->handle", "&self->flag" });
	STEP(steps, EXPSH_IF, .value = "(int)self->flag");
	STEP(steps, EXPSH_CALL, .value = "PMPI_Comm_remote_group",
	     .keys = { "self->handle", "&self->group" });
	STEP(steps, EXPSH_AT_ENTRY, .value = "self->learns && !(int)self->flag");
	STEP(steps, EXPSH_CALL, .value = "PMPI_Comm_group",
	     .keys = { "self->handle", "&self->group" });
}

// Reports the members of the communicator in self->handle, and sets self->comm to its key.
static void add_learning(struct builder *builder, bool is_of_window)
{
	struct step_list *steps = &builder->steps;
	add_finding_groups(builder, is_of_window);
	STEP(steps, EXPSH_AT_ENTRY, .value = "self->learns && self->group");
	STEP(steps, EXPSH_CALL, .value = "PMPI_Group_size",
	     .keys = { "self->group", "&self->flag" });
	STEP(steps, EXPSH_CALL, .value = "PMPI_Group_rank",
	     .keys = { "self->group", "&self->rank" });
	set(builder, "self->rank", "(int)self->rank < 0 ? ROOT : (int)self->rank");
	STEP(steps, EXPSH_SET, .variable = "self->comm",
	     .value =
		     expand(builder, "counter(1) << %d | (self->rank + %d) << %d | (int)self->flag",
			    2 * SIZE_BITS, RANK_BIAS, SIZE_BITS));
	STEP(steps, EXPSH_REPORT,
	     .keys = { "self->comm", expand(builder, "%d", COMMUNICATOR_NEW) });
	set(builder, "self->last", "-1");
	set(builder, "self->step", "1");
	STEP(steps, EXPSH_IF, .value = expand(builder, "HANDLE self->group != HANDLE self->all"));
	STEP(steps, EXPSH_REPEAT, .variable = "self->index", .value = expand(builder, "SIZE"));
	STEP(steps, EXPSH_CALL, .value = "PMPI_Group_translate_ranks",
	     .keys = { "self->group", "1", "&self->index", "self->all", "&self->rank" });
	set(builder, "self->flag", "(int)self->rank - self->last");
	set(builder, "self->last", "(int)self->rank");
	STEP(steps, EXPSH_IF, .value = "self->flag != self->step");
	set(builder, "self->step", "self->flag");
	STEP(steps, EXPSH_REPORT,
	     .keys = { "self->comm", expand(builder, "%d", COMMUNICATOR_STEP), "self->index",
		       "self->step" });

	STEP(steps, EXPSH_AT_ENTRY, .value = "self->learns");
	set(builder, "self->learns", "0");
	STEP(steps, EXPSH_CALL, .value = "PMPI_Group_free", .keys = { "&self->all" });
	STEP(steps, EXPSH_IF, .value = "self->group");
	STEP(steps, EXPSH_CALL, .value = "PMPI_Group_free", .keys = { "&self->group" });
	STEP(steps, EXPSH_REMEMBER, .value = "self->comm", .keys = { "self->handle" });
}

// Sets self->size to that of the type in self->handle.
static void add_asking_size(struct builder *builder)
{
	add_null_check(builder, "PMPI_Type_f2c", OPEN_MPI_NULL_TYPE);
	STEP(&builder->steps, EXPSH_CALL, .value = "PMPI_Type_size_x",
	     .keys = { "self->handle", "&self->size" });
}

static void add_finding_size(struct builder *builder, const struct mpi_signature *signature)
{
	struct step_list *steps = &builder->steps;
	STEP(steps, EXPSH_AT_ENTRY, .value = "self->count > 0");
	STEP(steps, EXPSH_SET, .variable = "self->handle",
	     .value = expand(builder, "HANDLE %s", signature->type));
	STEP(steps, EXPSH_LOOK_UP, .variable = "self->size", .keys = { "self->handle" });
	STEP(steps, EXPSH_AT_ENTRY,
	     .value = expand(builder, "self->count > 0 && !self->size && !(%s)",
			     signature->is_ignored ?: "0"));
	add_asking_size(builder);
	STEP(steps, EXPSH_REMEMBER, .value = "self->size", .keys = { "self->handle" });
}

// Begins a clause that is taken for each rank that gets something, with its count in self->count.
static void add_each_count(struct builder *builder, const struct mpi_signature *signature,
			   const char *condition)
{
	struct step_list *steps = &builder->steps;
	STEP(steps, EXPSH_AT_ENTRY, .value = condition);
	set(builder, "self->counts", signature->counts);
	STEP(steps, EXPSH_IF, .value = "self->counts");
	STEP(steps, EXPSH_REPEAT, .variable = "self->index", .value = expand(builder, "SIZE"));
	set(builder, "self->each", "COUNT_AT(self->counts + COUNT_BYTES * self->index)");
	STEP(steps, EXPSH_IF, .value = "self->each > 0");
}

// A part is recorded at the caller of the Fortran function, if there is one.
static void add_finding_caller(struct builder *builder)
{
	STEP(&builder->steps, EXPSH_AT_ENTRY, .value = "nested");
	set(builder, "ucaller", "self->caller");
}

static void add_shares(struct builder *builder, const struct mpi_signature *signature)
{
	struct step_list *steps = &builder->steps;
	if (!signature->types) {
		add_each_count(builder, signature, "self->comm");
		set(builder, "self->count", "self->each");
		add_finding_size(builder, signature);
	}
	add_finding_caller(builder);
	add_each_count(builder, signature, "self->comm");
	if (signature->types) {
		STEP(steps, EXPSH_SET, .variable = "self->handle",
		     .value = expand(builder, "HANDLE_AT(%s + HANDLE_BYTES * self->index)",
				     signature->types));
		add_asking_size(builder);
	}
	set(builder, "self->each", "self->each * self->size");
	STEP(steps, EXPSH_ADD_UP, .variable = "self->each",
	     .keys = { "self->comm", expand(builder, "self->index * 16 + SHARE") });
}

// Most calls find their communicator and their type in the table, and end here.
static void add_quick_entry(struct builder *builder, const struct mpi_signature *signature)
{
	struct step_list *steps = &builder->steps;
	STEP(steps, EXPSH_AT_ENTRY);
	if (signature->status || signature->request)
		set(builder, "self->result", signature->status ?: signature->request);
	if (signature->counts)
		return;
	STEP(steps, EXPSH_LOOK_UP, .variable = "self->comm",
	     .keys = { expand(builder, "HANDLE %s", signature->communicator) });
	set(builder, "self->route", signature->route);
	if (signature->count) {
		STEP(steps, EXPSH_LOOK_UP, .variable = "self->size",
		     .keys = { expand(builder, "HANDLE %s", signature->type) });
		set(builder, "self->bytes", expand(builder, "self->size * %s", signature->count));
	} else {
		set(builder, "self->bytes", "0");
	}
	STEP(steps, EXPSH_DONE);
	if (!signature->is_ignored)
		return;
	// A send to MPI_PROC_NULL ends here even if its type's size is unknown, as MPI may not be
	// asked about that type. The clause above has already set self->route.
	STEP(steps, EXPSH_AT_ENTRY, .value = expand(builder, "%s", signature->is_ignored));
	STEP(steps, EXPSH_LOOK_UP, .variable = "self->comm",
	     .keys = { expand(builder, "HANDLE %s", signature->communicator) });
	set(builder, "self->bytes", "0");
	STEP(steps, EXPSH_DONE);
}

static void add_full_entry(struct builder *builder, const struct mpi_signature *signature)
{
	struct step_list *steps = &builder->steps;
	STEP(steps, EXPSH_AT_ENTRY);
	set(builder, "self->handle", expand(builder, "HANDLE %s", signature->communicator));
	static const char *const unknown[] = { "self->comm", "self->count", "self->size",
					       "self->bytes" };
	array_each(variable, unknown, LENGTH(unknown))
		set(builder, *variable, "0");
	set(builder, "self->route", "UNKNOWN");
	STEP(steps, EXPSH_LOOK_UP, .variable = "self->comm", .keys = { "self->handle" });
	add_learning(builder, signature->is_of_window);
	STEP(steps, EXPSH_AT_ENTRY, .value = "self->comm");
	set(builder, "self->route", signature->route);
	if (signature->count) {
		set(builder, "self->count", signature->count);
		add_finding_size(builder, signature);
		STEP(steps, EXPSH_AT_ENTRY);
		set(builder, "self->bytes", "self->count * self->size");
	}
	if (signature->counts)
		add_shares(builder, signature);
}

// A persistent request has three entries in the table.
#define REQUEST_BYTES "self->handle | 1 << 55"
#define REQUEST_COMMUNICATOR "self->handle | 1 << 54"

static void add_remembering_request(struct builder *builder)
{
	struct step_list *steps = &builder->steps;
	STEP(steps, EXPSH_AT_RETURN, .value = "!(int)retval && self->comm");
	set(builder, "self->handle", "HANDLE_AT(self->result)");
	STEP(steps, EXPSH_REMEMBER, .value = "self->bytes", .keys = { REQUEST_BYTES });
	STEP(steps, EXPSH_REMEMBER, .value = "self->comm", .keys = { REQUEST_COMMUNICATOR });
	STEP(steps, EXPSH_REMEMBER, .value = "self->route", .keys = { "self->handle" });
	STEP(steps, EXPSH_AT_RETURN);
	set(builder, "self->route", "NONE");
}

// With stacks, each call is reported as it returns, and is not added up within the process.
static int declare_hook(struct step_list *steps, struct expsh_run *run, struct expsh_calls calls)
{
	if (!run->agent->number(run, "stacks"))
		return step_list_hook(steps, run, calls);
	array_each(step, steps->items, steps->count) {
		bool counts_call = step->verb == EXPSH_ADD_UP && step->value &&
				   !strcmp(step->value, "duration");
		if (!counts_call)
			continue;
		*step = (struct expsh_step){ EXPSH_REPORT, .value = step->value,
					     .keys = { step->keys[KEY_COMMUNICATOR] ?: "0",
						       step->keys[KEY_ROUTE] ?: "0",
						       [KEY_BYTES] = step->variable ?: "0" } };
		calls.flags |= EXPSH_WITH_STACK;
	}
	return step_list_hook(steps, run, calls);
}

static void add_counting(struct step_list *steps, const char *condition)
{
	STEP(steps, EXPSH_AT_RETURN, .value = condition);
	STEP(steps, EXPSH_ADD_UP, .value = "duration", .variable = "self->bytes",
	     .keys = { [KEY_COMMUNICATOR] = "self->comm", [KEY_ROUTE] = "self->route" });
	STEP(steps, EXPSH_WHILE_OPEN,
	     .keys = { [KEY_COMMUNICATOR] = "self->comm", [KEY_ROUTE] = "self->route" });
}

static const char *list_symbols(struct builder *builder, const char *names)
{
	cleanup_buffer struct buffer symbols = { 0 };
	cleanup_free char *copy = xstrdup(names);
	for (char *rest = copy; rest;)
		buffer_printf(&symbols, "PMPI_%s%s ", strsep(&rest, " "), builder->width->suffix);
	return step_list_text(&builder->steps, "%s", buffer_text(&symbols));
}

static int hook_c_functions(struct builder *builder, const char *names, int level, int flags)
{
	struct expsh_calls calls = { .functions = list_symbols(builder, names),
				     .beside = builder->implementation->mark,
				     .level = level,
				     .flags = flags | EXPSH_TRUSTED };
	return declare_hook(&builder->steps, builder->run, calls);
}

static int hook_signature(struct builder *builder, const struct mpi_signature *signature)
{
	struct step_list *steps = &builder->steps;
	add_quick_entry(builder, signature);
	add_full_entry(builder, signature);
	if (signature->request)
		add_remembering_request(builder);
	STEP(steps, EXPSH_AT_RETURN, .value = "(int)retval");
	set(builder, "self->route", "NONE");
	if (signature->status) {
		STEP(steps, EXPSH_AT_RETURN,
		     .value = expand(builder, "self->route == ANY_SOURCE * 16 + FROM"));
		STEP(steps, EXPSH_IF, .value = expand(builder, "self->result != STATUS_IGNORE"));
		set(builder, "self->route", "int_at(self->result + SOURCE_IN_STATUS) * 16 + FROM");
	}
	// The collector need not know which of the negative ranks means what.
	if (strstr(signature->route, "FROM")) {
		STEP(steps, EXPSH_AT_RETURN,
		     .value = expand(builder, "self->route == PROC_NULL * 16 + FROM"));
		set(builder, "self->route", "NONE");
	}
	add_counting(steps, "!nested");
	return hook_c_functions(builder, signature->names, LEVEL_C, 0);
}

static int hook_start(struct builder *builder, const char *name, const char *count,
		      const char *requests)
{
	struct step_list *steps = &builder->steps;
	add_finding_caller(builder);
	STEP(steps, EXPSH_AT_ENTRY);
	set(builder, "self->count", count);
	STEP(steps, EXPSH_IF, .value = requests);
	STEP(steps, EXPSH_REPEAT, .variable = "self->index", .value = count);
	set(builder, "self->handle",
	    expand(builder, "HANDLE_AT(%s + HANDLE_BYTES * self->index)", requests));
	STEP(steps, EXPSH_LOOK_UP, .variable = "self->route", .keys = { "self->handle" });
	STEP(steps, EXPSH_LOOK_UP, .variable = "self->bytes", .keys = { REQUEST_BYTES });
	STEP(steps, EXPSH_LOOK_UP, .variable = "self->comm", .keys = { REQUEST_COMMUNICATOR });
	set(builder, "self->count", "self->count - 1");
	STEP(steps, EXPSH_IF, .value = "self->route");
	STEP(steps, EXPSH_ADD_UP, .variable = "self->bytes",
	     .keys = { "self->comm", "self->route" });
	STEP(steps, EXPSH_AT_ENTRY);
	set(builder, "self->route", "NONE");
	STEP(steps, EXPSH_IF, .value = "self->count > 0");
	STEP(steps, EXPSH_ADD_UP, .value = "self->count",
	     .keys = { "0", expand(builder, "UNKNOWN_REQUESTS") });
	add_counting(steps, "!nested");
	return hook_c_functions(builder, name, LEVEL_C, 0);
}

// A handle may be freed by any thread, and within any other call.
static int hook_freeing(struct builder *builder, const char *names, bool is_communicator)
{
	struct step_list *steps = &builder->steps;
	STEP(steps, EXPSH_AT_ENTRY, .value = "arg0");
	set(builder, "self->handle", "HANDLE_AT(arg0)");
	STEP(steps, EXPSH_RECALL, .variable = "self->freed", .keys = { "self->handle" });
	if (is_communicator) {
		STEP(steps, EXPSH_REPORT,
		     .keys = { "self->freed", expand(builder, "%d", COMMUNICATOR_FREED) });
	} else {
		STEP(steps, EXPSH_RECALL, .keys = { REQUEST_BYTES });
		STEP(steps, EXPSH_RECALL, .keys = { REQUEST_COMMUNICATOR });
	}
	return hook_c_functions(builder, names, 0, EXPSH_ALL_THREADS);
}

static int hook_implementation(struct builder *builder)
{
	array_each(width, widths, LENGTH(widths)) {
		builder->width = width;
		array_each(signature, mpi_signatures, mpi_signature_count)
			if (hook_signature(builder, signature))
				return -1;
	}
	builder->width = widths;
	if (hook_start(builder, "Start", "1", "arg0") ||
	    hook_start(builder, "Startall", "(int)arg0", "arg1"))
		return -1;
	if (hook_freeing(builder, "Type_free Request_free", false))
		return -1;
	return hook_freeing(builder, "Comm_free Comm_disconnect Win_free", true);
}

// Hooks the functions whose traffic is not worked out: those that send nothing, or all of an
// implementation that is not known.
static int hook_unknown_senders(struct expsh_run *run)
{
	struct step_list steps = { 0 };
	cleanup_buffer struct buffer functions = { 0 };
	buffer_printf(&functions, "%s PMPI_Send PMPI_Isend PMPI_Bcast PMPI_Allreduce",
		      mpi_unknown_senders);
	STEP(&steps, EXPSH_AT_ENTRY);
	STEP(&steps, EXPSH_SET, .variable = "self->route",
	     .value = step_list_text(&steps, "%d", ROUTE_UNKNOWN));
	add_counting(&steps, "!nested");
	struct expsh_calls calls = { .functions = buffer_text(&functions),
				     .except = NO_CALLS,
				     .level = LEVEL_C };
	return declare_hook(&steps, run, calls);
}

static const char *list_unwanted(struct expsh_run *run)
{
	return run->agent->number(run, "polls") ? NO_CALLS : NO_CALLS " " POLLS;
}

static int hook_other_c_functions(struct expsh_run *run)
{
	struct step_list steps = { 0 };
	STEP(&steps, EXPSH_AT_RETURN, .value = "!nested");
	STEP(&steps, EXPSH_ADD_UP, .value = "duration");
	STEP(&steps, EXPSH_WHILE_OPEN);
	struct expsh_calls calls = {
		.functions = "PMPI_[A-Z][a-z]* PMPI_T_[a-z]*",
		.except = list_unwanted(run),
		.level = LEVEL_C,
		.absence = "the process has loaded no MPI; it is hooked if a library brings it",
	};
	return declare_hook(&steps, run, calls);
}

static int hook_fortran(struct expsh_run *run)
{
	struct step_list steps = { 0 };
	STEP(&steps, EXPSH_AT_ENTRY);
	STEP(&steps, EXPSH_SET, .variable = "self->caller", .value = "ucaller");
	STEP(&steps, EXPSH_SET, .variable = "self->comm", .value = "0");
	STEP(&steps, EXPSH_SET, .variable = "self->route", .value = "0");
	add_counting(&steps, NULL);
	struct expsh_calls calls = { .functions = FORTRAN_FUNCTIONS,
				     .except = list_unwanted(run),
				     .level = LEVEL_FORTRAN };
	return declare_hook(&steps, run, calls);
}

int mpit_hook(struct expsh_run *run)
{
	struct builder builder = { .run = run };
	array_each(implementation, implementations, LENGTH(implementations)) {
		builder.implementation = implementation;
		if (hook_implementation(&builder))
			return -1;
	}
	return hook_unknown_senders(run) || hook_other_c_functions(run) || hook_fortran(run) ? -1
											     : 0;
}
