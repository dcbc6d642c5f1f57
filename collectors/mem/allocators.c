// The hooks on the functions that allocate and free memory.
#include "collectors/mem/allocators.h"

#include "base/buffer.h"
#include "collectors/common/step_list.h"

// Its operators only call malloc and free, and its frames are skipped.
#define CXX_LIBRARY "libstdc++*"

#define NEW_OPERATORS                                                                              \
	"_Zn[wa]m _Zn[wa]mRKSt9nothrow_t _Zn[wa]mSt11align_val_t "                                 \
	"_Zn[wa]mSt11align_val_tRKSt9nothrow_t"
#define DELETE_OPERATORS                                                                           \
	"_Zd[la]Pv _Zd[la]Pvm _Zd[la]PvRKSt9nothrow_t _Zd[la]PvSt11align_val_t "                   \
	"_Zd[la]PvmSt11align_val_t _Zd[la]PvSt11align_val_tRKSt9nothrow_t"

static const struct allocator {
	const char *names; // each may also have one of the prefixes
	const char *operators;
	const char *size, *has_succeeded, *block;
	bool resizes; // the block in its first argument
} allocators[] = {
	{ "malloc valloc pvalloc mallocx", NEW_OPERATORS, "arg0", "retval", "retval", false },
	{ "calloc", "", "arg0 * arg1", "retval", "retval", false },
	{ "realloc rallocx", "", "arg1", "retval", "retval", true },
	{ "memalign aligned_alloc", "", "arg1", "retval", "retval", false },
	{ "posix_memalign", "", "arg2", "!(int)retval", "long_at(arg0)", false },
};

// Those of jemalloc, of tcmalloc, and of jemalloc within Rust programs.
static const char *const prefixes[] = { "", "je_", "tc_", "_rjem_" };

static const char *list_symbols(struct step_list *steps, const char *names, const char *operators)
{
	cleanup_buffer struct buffer symbols = { 0 };
	cleanup_free char *copy = xstrdup(names);
	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, " ");
		array_each(prefix, prefixes, LENGTH(prefixes))
			buffer_printf(&symbols, "%s%s ", *prefix, name);
	}
	return step_list_text(steps, "%s%s", buffer_text(&symbols), operators);
}

// If realloc fails, the old block stays. With a size of 0, it is freed though the result is NULL.
static void add_resizing(struct step_list *steps)
{
	STEP(steps, EXPSH_AT_ENTRY);
	STEP(steps, EXPSH_SET, .variable = "self->old", .value = "0");
	STEP(steps, EXPSH_RECALL, .variable = "self->old", .keys = { "arg0" });
	STEP(steps, EXPSH_AT_RETURN, .value = "self->old && !retval && arg1");
	STEP(steps, EXPSH_REMEMBER, .value = "self->old", .keys = { "arg0" });
	STEP(steps, EXPSH_DONE);
	STEP(steps, EXPSH_AT_RETURN, .value = "self->old");
	STEP(steps, EXPSH_REPORT, .keys = { [KEY_FREED] = "self->old" });
	STEP(steps, EXPSH_AT_RETURN, .value = "!chosen");
	STEP(steps, EXPSH_DONE);
}

static int hook_allocator(struct expsh_run *run, const struct allocator *allocator,
			  int64_t sample_bytes)
{
	struct step_list steps = { 0 };
	if (allocator->resizes)
		add_resizing(&steps);
	// Sampling comes before the test for success, as a hook is quickest at its first step.
	STEP(&steps, EXPSH_AT_RETURN);
	STEP(&steps, EXPSH_SAMPLE, .value = allocator->size, .variable = "self->weight",
	     .settings = { sample_bytes });
	STEP(&steps, EXPSH_IF, .value = allocator->has_succeeded);
	STEP(&steps, EXPSH_SET, .variable = "self->id", .value = "counter(1)");
	// An id that the address still has is that of a block whose free was not seen.
	STEP(&steps, EXPSH_REMEMBER, .value = "self->id", .variable = "self->replaced",
	     .keys = { allocator->block });
	STEP(&steps, EXPSH_REPORT, .value = allocator->size,
	     .keys = { [KEY_FREED] = "self->replaced",
		       [KEY_ALLOCATED] = "self->id",
		       [KEY_WEIGHT] = "self->weight" });

	struct expsh_calls calls = {
		.functions = list_symbols(&steps, allocator->names, allocator->operators),
		.not_in = CXX_LIBRARY,
		.level = 1,
		.flags = EXPSH_WITH_STACK,
	};
	if (allocator->resizes)
		calls.flags |= EXPSH_ALL_THREADS;
	if (allocator == allocators)
		calls.absence = "the process has no malloc by that name, as when it is static and "
				"stripped, so nothing is recorded";
	return step_list_hook(&steps, run, calls);
}

static int hook_free(struct expsh_run *run)
{
	struct step_list steps = { 0 };
	STEP(&steps, EXPSH_AT_ENTRY);
	STEP(&steps, EXPSH_RECALL, .variable = "self->freed", .keys = { "arg0" });
	STEP(&steps, EXPSH_REPORT, .keys = { [KEY_FREED] = "self->freed" });
	const char *names = "free cfree free_sized free_aligned_sized dallocx sdallocx";
	struct expsh_calls calls = { .functions = list_symbols(&steps, names, DELETE_OPERATORS),
				     .not_in = CXX_LIBRARY,
				     .flags = EXPSH_ALL_THREADS };
	return step_list_hook(&steps, run, calls);
}

int allocators_hook(struct expsh_run *run, int64_t sample_bytes)
{
	array_each(allocator, allocators, LENGTH(allocators))
		if (hook_allocator(run, allocator, sample_bytes))
			return -1;
	if (hook_free(run))
		return -1;
	return run->agent->skip_frames(run, "@(libc[.-]*|" CXX_LIBRARY "|libgfortran*)",
				       "*(_)@(strdup|strndup|reallocarray)");
}
