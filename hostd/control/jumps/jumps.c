// Brings a process's jumps, and the table of what they do, in line with the plans.
#include <sys/shm.h>

#include "hostd/code/points.h"
#include "hostd/control/jumps/checks.h"
#include "hostd/control/jumps/code.h"
#include "hostd/control/plan.h"
#include "hostd/kernel/task.h"

#define LONGEST_DELAY (2 * SECOND)

// An action that is wanted at an address.
struct wish {
	uint64_t address;
	uint32_t action;
	size_t order;
	struct site *site; // for a breakpoint, which may be of another kind instead
	const Wire__Detour *detour;
	const char *failure;
};

struct wishes {
	struct wish *items;
	size_t count;
};

static const Wire__Jumps *find_request(const struct target *target)
{
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (interest->plan->nopatch)
			return NULL;
	for (const struct interest *interest = target->interests; interest;
	     interest = interest->next)
		if (interest->plan->jumps)
			return interest->plan->jumps;
	return NULL;
}

static void clear_outcome(struct jump_state *state)
{
	free(take_ptr(state->refusal));
	array_each(failure, state->failures, state->failure_count)
		message_free(*failure);
	free(take_ptr(state->failures));
	state->failure_count = 0;
}

static void detach_segment(struct jump_state *state)
{
	if (state->segment)
		shmdt(take_ptr(state->segment));
	state->is_checked = false;
}

void jumps_close(struct target *target)
{
	detach_segment(&target->jumps);
	clear_outcome(&target->jumps);
}

static struct error *attach_segment(struct jump_state *state, const Wire__Jumps *request)
{
	if (state->segment && state->segment_id == request->segment)
		return NULL;
	detach_segment(state);
	void *segment = shmat(request->segment, NULL, 0);
	if ((intptr_t)segment == -1)
		return error_os(errno, "the agent's shared memory is gone");
	state->segment = segment;
	state->segment_id = request->segment;
	state->thread_count = request->thread_count;
	return NULL;
}

static void add_wish(struct wishes *wishes, const Wire__Site *wanted, uint32_t action,
		     struct site *site)
{
	array_push(wishes->items, wishes->count,
		   { wanted->address, action, wishes->count, site, wanted->detour, NULL });
}

static void wish_for_points(const struct hooked_code *code, struct wishes *wishes)
{
	for (const struct interest *interest = code->target->interests; interest;
	     interest = interest->next) {
		const Wire__Jumps *jumps = interest->plan->jumps;
		for (size_t i = 0; jumps && i < jumps->n_points; i++) {
			const Wire__Site *point = jumps->points[i];
			if (maps_has_code(&code->maps, point->address, point->inode, point->offset))
				add_wish(wishes, point, point->action, NULL);
		}
	}
}

// The site of a user's breakpoint has an action that tests its condition. Otherwise every arrival
// stops.
static void wish_for_stops(const struct hooked_code *code, Wire__Site *const *sites, size_t count,
			   bool have_conditions, struct wishes *wishes)
{
	array_each(wanted, sites, count) {
		struct site *site = plan_find_site(code->target, (*wanted)->address);
		uint32_t action = have_conditions ? (*wanted)->action : 0;
		if (site && site->wanted && plan_has_site(wanted, 1, site))
			add_wish(wishes, *wanted, action ? action : code->request->always_stop,
				 site);
	}
}

static void wish_for_breakpoints(const struct hooked_code *code, struct wishes *wishes)
{
	for (const struct interest *interest = code->target->interests; interest;
	     interest = interest->next) {
		const Wire__Plan *plan = interest->plan;
		wish_for_stops(code, plan->loaders, plan->n_loaders, false, wishes);
		for (size_t i = 0; i < plan->n_breakpoints; i++) {
			const Wire__Breakpoint *breakpoint = plan->breakpoints[i];
			const struct breakpoint_state *state = &interest->states[i];
			wish_for_stops(code, breakpoint->sites, breakpoint->n_sites,
				       breakpoint->has_actions, wishes);
			wish_for_stops(code, state->returns, state->return_count, false, wishes);
		}
	}
}

static void ask_for_point(struct hooked_code *code, struct wish *wish)
{
	struct detour detour;
	bool has_detour = points_decode_detour(wish->detour, &detour);
	wish->failure = patches_want(code, wish->address, has_detour ? &detour : NULL);
}

static const struct jump *find_jump(const struct hooked_code *code, const struct wish *wish)
{
	struct detour detour;
	bool has_detour = points_decode_detour(wish->detour, &detour);
	return patches_find_for_point(code, wish->address, has_detour ? &detour : NULL);
}

// A breakpoint under a jump would never be hit, or would break the jump, so it joins the jump.
static void ask_for_points(struct hooked_code *code, struct wishes *wishes)
{
	array_each(wish, wishes->items, wishes->count)
		if (!wish->site || wish->site->wants_jump)
			ask_for_point(code, wish);
	size_t kept = 0;
	array_each(wish, wishes->items, wishes->count) {
		const struct jump *jump = find_jump(code, wish);
		if (jump && (jump->wanted_points || jump->is_shared))
			ask_for_point(code, wish);
		else if (wish->site && !wish->site->wants_jump)
			continue;
		wishes->items[kept++] = *wish;
	}
	wishes->count = kept;
}

static int compare_wishes(const void *first, const void *second)
{
	const struct wish *a = first;
	const struct wish *b = second;
	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->order, b->order);
}

static bool is_same_list(const struct segment *segment, uint32_t list, const uint32_t *actions,
			 size_t size)
{
	return list && list <= LIST_WORDS - size &&
	       !memcmp(&segment->lists[list], actions, size * sizeof(*actions));
}

// A thread may be stopped halfway through a list, so a list never changes. Returns false if the
// table is full.
static bool set_actions(struct segment *segment, uint64_t address, const uint32_t *actions,
			size_t size, bool *is_kept)
{
	size_t index = runtime_find_point(segment->points, address);
	struct point *point = &segment->points[index];
	uint32_t points_used = segment->points_used;
	if (point->address != address) {
		if (points_used >= MOST_POINTS)
			return false;
		segment->point_order[points_used] = index;
		segment->points_used = points_used + 1;
		STORE(point->address, address);
	}
	if (!is_same_list(segment, point->list, actions, size)) {
		uint32_t list = MAX(segment->lists_used, 1);
		if (size > LIST_WORDS || list > LIST_WORDS - size)
			return false;
		memcpy(&segment->lists[list], actions, size * sizeof(*actions));
		segment->lists_used = list + size;
		STORE(point->list, list);
	}
	is_kept[index] = true;
	return true;
}

// Returns the index of the first wish for another address.
static size_t set_point(struct segment *segment, struct wishes *wishes, size_t first, bool *is_kept)
{
	uint64_t address = wishes->items[first].address;
	cleanup_free uint32_t *actions = NULL;
	size_t size = 0;
	size_t end = first;
	for (; end < wishes->count && wishes->items[end].address == address; end++) {
		bool is_new = !wishes->items[end].failure;
		array_each(action, actions, size)
			is_new &= *action != wishes->items[end].action;
		if (is_new)
			array_push(actions, size, wishes->items[end].action);
	}
	array_push(actions, size, 0);
	if (size > 1 && !set_actions(segment, address, actions, size, is_kept))
		for (size_t i = first; i < end; i++)
			wishes->items[i].failure = "the table of hooks is full";
	return end;
}

static void write_table(struct segment *segment, struct wishes *wishes)
{
	cleanup_free bool *is_kept = xcalloc(LENGTH(segment->points), sizeof(bool));
	array_sort(wishes->items, wishes->count, sizeof(*wishes->items), compare_wishes);
	for (size_t i = 0; i < wishes->count;)
		i = set_point(segment, wishes, i, is_kept);
	for (size_t i = 0; i < MIN(segment->points_used, MOST_POINTS); i++) {
		size_t index = segment->point_order[i] % LENGTH(segment->points);
		if (!is_kept[index])
			STORE(segment->points[index].list, 0);
	}
}

static void take_failures(const struct hooked_code *code, struct wishes *wishes)
{
	array_each(wish, wishes->items, wishes->count)
		if (!wish->failure)
			wish->failure = find_jump(code, wish)->failure;
}

static void report_outcome(struct hooked_code *code, const struct wishes *wishes)
{
	struct target *target = code->target;
	struct jump_state *state = &target->jumps;
	array_each(wish, wishes->items, wishes->count) {
		if (wish->site && !wish->failure)
			wish->site->kind = SITE_JUMP;
		else if (wish->site)
			wish->site->jump_failure = wish->failure;
		else if (wish->failure)
			array_push(state->failures, state->failure_count,
				   NEW_BODY(Failure, failure, .address = wish->address,
					    .reason = xstrdup(wish->failure)));
	}
	hash_each(site, target->sites) {
		const struct jump *jump = patches_find(code, site->address);
		site->is_under_jump = jump && (jump->failure ? jump->planted : jump->trampoline);
		if (state->refusal)
			site->jump_failure = state->refusal;
	}
	state->has_planted = false;
	hash_each(jump, code->jumps)
		state->has_planted |= jump->trampoline || (jump->failure && jump->planted);
}

static bool wants_any_point(const struct wishes *wishes, uint64_t *address)
{
	array_each(wish, wishes->items, wishes->count) {
		*address = wish->address;
		if (!wish->failure)
			return true;
	}
	return false;
}

static struct error *prepare(struct hooked_code *code, struct wishes *wishes)
{
	struct jump_state *state = &code->target->jumps;
	uint64_t address;
	if (!code->request)
		return NULL;
	TRY(attach_segment(state, code->request));
	wish_for_points(code, wishes);
	wish_for_breakpoints(code, wishes);
	ask_for_points(code, wishes);
	if (!wants_any_point(wishes, &address))
		return NULL;
	if (!state->is_checked)
		TRY(checks_run(code->target, code->request->trusts_seccomp));
	state->is_checked = true;
	TRY(mappings_add_segment(code, state->segment, address));
	return patches_prepare(code);
}

// Keeps only the jumps of other shells.
static void withdraw_wishes(struct hooked_code *code, struct wishes *wishes)
{
	wishes->count = 0;
	hash_each(jump, code->jumps) {
		jump->wanted_points = 0;
		jump->failure = NULL;
		jump->trampoline = jump->is_shared ? jump->planted : 0;
	}
}

// The child of a vfork runs on in the same memory while its parent's threads are stopped.
static bool is_anyone_running(const struct target *target)
{
	for (const struct tracee *tracee = target->tracees; tracee; tracee = tracee->next)
		if (tracee->shares_memory && !tracee->exiting)
			return true;
	return false;
}

static bool may_try_again(struct jump_state *state)
{
	if (!state->deadline)
		state->deadline = clock_now() + LONGEST_DELAY;
	return clock_now() < state->deadline;
}

static bool change_code(struct hooked_code *code)
{
	struct jump_state *state = &code->target->jumps;
	struct wishes wishes = { 0 };
	cleanup_error struct error *err = prepare(code, &wishes);
	injection_end(&code->injection);
	cleanup_free struct wish *items = wishes.items;
	if (err || !wants_any_point(&wishes, &(uint64_t){ 0 })) {
		size_t count = err ? 0 : wishes.count;
		withdraw_wishes(code, &wishes);
		wishes.count = count;
	}
	bool is_blocked = patches_differ(code) && is_anyone_running(code->target);
	if (((err && err->code == EAGAIN) || is_blocked) && may_try_again(state))
		return false;
	state->deadline = 0;
	if (err)
		state->refusal = xstrdup(err->message);
	if (is_blocked)
		hash_each(jump, code->jumps)
			jump->failure = "a child process runs in its memory";
	else
		patches_commit(code);
	take_failures(code, &wishes);
	if (state->segment)
		write_table(state->segment, &wishes);
	report_outcome(code, &wishes);
	return true;
}

static void hooked_code_clear(struct hooked_code *code)
{
	close_at_exit(&code->memory);
	maps_clear(&code->maps);
	array_each(arena, code->arenas, code->arena_count)
		arena_clear(arena);
	free(code->arenas);
	hash_free(code->jumps, free);
}

static void read_code(struct target *target, pid_t pid, struct hooked_code *ret)
{
	*ret = (struct hooked_code){ .target = target, .tid = task_find_alive(pid) };
	ret->memory = patch_open_memory(ret->tid);
	error_free(maps_read_all(pid, &ret->maps));
	mappings_read_arenas(ret);
}

// Empties the table, so that no shell takes its points to be in use. If the agent has given the
// segment up, it may have passed to another shell, whose table that is now.
static void retire_segment(struct jump_state *state)
{
	pid_t owner = state->segment ? (pid_t)(LOAD(state->segment->owner) & OWNER_ID_BITS) : 0;
	if (owner && task_is_alive(getppid(), owner))
		write_table(state->segment, &(struct wishes){ 0 });
	detach_segment(state);
}

bool jumps_apply(struct target *target)
{
	const Wire__Jumps *request = find_request(target);
	clear_outcome(&target->jumps);
	if (!request && !target->jumps.has_planted && !target->sites) {
		detach_segment(&target->jumps);
		return true;
	}
	__attribute__((cleanup(hooked_code_clear))) struct hooked_code code;
	read_code(target, target->pid, &code);
	code.request = request;
	if (!request || target->jumps.segment_id != request->segment ||
	    target->jumps.lease != request->lease)
		retire_segment(&target->jumps);
	if (request) {
		target->jumps.lease = request->lease;
		error_free(attach_segment(&target->jumps, request));
	}
	patches_find_planted(&code);
	return change_code(&code);
}

// The child's control page is empty, so no jump counts as shared. Its one thread is in fork.
void jumps_clean_copy(struct target *target, pid_t child)
{
	if (!target->jumps.has_planted)
		return;
	__attribute__((cleanup(hooked_code_clear))) struct hooked_code code;
	struct target copy = { .pid = child };
	read_code(&copy, child, &code);
	patches_find_planted(&code);
	// A handler that has forked may return to an island, which must then stay.
	hash_each(jump, code.jumps)
		patches_lift(&code, jump, false);
}
