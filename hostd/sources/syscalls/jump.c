// I/O calls from jumps in glibc's wrappers, summed in the process.
#include <ctype.h>
#include <expsh/collector.h>
#include <sys/un.h>

#include "hostd/kernel/socket.h"
#include "hostd/kernel/task.h"
#include "hostd/runtime/io.h"
#include "hostd/sources/jumps/jumps.h"
#include "hostd/sources/syscalls/syscalls.h"
#include "hostd/sources/syscalls/wrappers.h"

// A thread sends a name again when it uses it after a second. A slow close may hold one for longer.
#define NAME_LIFE (10 * SECOND)

struct file_name {
	uint64_t hash;
	char *text;
	int64_t received;
	UT_hash_handle hh;
};

struct io_jumps {
	struct segment_user user;
	uint32_t settings;
	uint64_t errno_location; // tells one C library from another
	struct sites points;	 // each with its action
	size_t wrapper_count;
	struct file_name *names;
	int64_t epoch_began;
	struct object **scanned; // for system calls of their own
	size_t scanned_count;
	bool has_found_waiting_calls;
};

static struct io_jumps *io_of(const struct source *source)
{
	return ((const struct syscalls *)source)->jumps;
}

static char *name_socket(const struct io_file_name *name, const char *link)
{
	const char *path = ((const struct sockaddr_un *)&name->peer)->sun_path;
	bool is_peer = name->has_peer && (name->peer.ss_family != AF_UNIX || path[0] || path[1]);
	return socket_name(is_peer ? &name->peer : &name->own, name->socket_type, is_peer,
			   strtoull(link + strcspn(link, "0123456789"), NULL, 10));
}

static void take_name(struct io_jumps *io, const struct taken_record *taken)
{
	const ProtobufCBinaryData *copy = &taken->copies[COPY_MEMORY];
	size_t head = offsetof(struct io_file_name, text);
	if (copy->len < head)
		return;
	uint64_t hash = taken->record->value;
	struct file_name *known;
	HASH_FIND(hh, io->names, &hash, sizeof(hash), known);
	if (known) {
		known->received = clock_now();
		return;
	}
	struct io_file_name name;
	memcpy(&name, copy->data, head);
	char *text = xstrndup((const char *)copy->data + head, copy->len - head);
	if (name.socket_type) {
		cleanup_free char *link = text;
		text = name_socket(&name, link);
	} else if (name.is_link && ends_with(text, " (deleted)")) {
		*strrchr(text, ' ') = '\0';
	}
	known = NEW(struct file_name, .hash = hash, .text = text, .received = clock_now());
	HASH_ADD(hh, io->names, hash, sizeof(hash), known);
}

// Returns NULL if the name is not known.
static const char *find_name(const struct io_jumps *io, uint64_t hash)
{
	struct file_name *known;
	HASH_FIND(hh, io->names, &hash, sizeof(hash), known);
	if (known)
		return known->text;
	return hash ? NULL : "";
}

static void deliver(struct source *source, pid_t tid, const int64_t *keys, Wire__Event *event)
{
	const char *file = find_name(io_of(source), keys[IO_KEY_NAME]);
	event->kind = WIRE__EVENT__KIND__SYSCALL;
	event->tid = tid;
	event->name = (char *)arch_call_name(keys[IO_KEY_NUMBER]);
	event->file = (char *)(file ? file : "[others]");
	event->lacks_file = !file;
	event->is_io = true;
	event->access = keys[IO_KEY_ACCESS];
	event->offset = (int64_t)((uint64_t)keys[IO_KEY_OFFSET] + 1);
	if (event->name)
		syscalls_take(source, event);
}

static void on_record(struct source *source, const struct taken_record *taken)
{
	const struct ring_record *record = taken->record;
	if (record->kind == RING_NAME) {
		take_name(io_of(source), taken);
		return;
	}
	uint64_t registers[ARCH_DWARF_REGISTERS];
	memcpy(registers, record->registers, sizeof(registers));
	Wire__Snapshot *snapshot =
		BODY(Snapshot, snapshot, .registers = registers, .n_registers = LENGTH(registers),
		     .stack = taken->copies[COPY_STACK], .python = taken->copies[COPY_PYTHON]);
	bool has_stack = source->wants->stacks;
	Wire__Stamp *stamp =
		BODY(Stamp, stamp, .time = taken->time,
		     .use = has_stack ? WIRE__STAMP__USE__BOTH : WIRE__STAMP__USE__SINGLY);
	deliver(source, taken->tid, record->keys,
		BODY(Event, event, .stamp = stamp, .result = record->result,
		     .duration = record->duration, .bytes = record->value, .count = 1,
		     .snapshot = has_stack ? snapshot : NULL));
}

static void on_sum(struct source *source, const struct taken_sum *taken)
{
	const struct totals *totals = &taken->totals;
	int32_t error = (int32_t)taken->keys[IO_KEY_ERROR];
	bool moves = !error && io_moves_data(arch_io_call(taken->keys[IO_KEY_NUMBER]));
	if (totals->count > 0)
		deliver(source, taken->tid, taken->keys,
			BODY(Event, event,
			     .stamp = BODY(Stamp, stamp, .time = taken->time,
					   .use = WIRE__STAMP__USE__SUMS),
			     .result = -(int64_t)error, .count = totals->count,
			     .duration = totals->sum, .dropped = totals->hits,
			     .bytes = moves ? totals->bytes : -1));
}

// syscall(2) finds how to read each call in a table.
static struct error *store_call_table(const struct source *source, uint32_t *ret)
{
	struct io_wrapper table[IO_CALL_NUMBERS];
	for (long number = 0; number < IO_CALL_NUMBERS; number++)
		table[number] = wrappers_describe_call(number, source->wants->metadata);
	return shared_store(io_of(source)->user.shared, table, sizeof(table), ret);
}

static struct error *add_point(struct io_jumps *io, const Wire__Site *site, struct action action)
{
	Wire__Site *point = message_copy(site);
	array_push(io->points.items, io->points.count, point);
	return shared_store_action(&io->user, action, &point->action);
}

static struct error *hook_wrapper(struct source *source, const struct wrapper *wrapper)
{
	struct io_jumps *io = io_of(source);
	struct process *process = source->process;
	cleanup_code_points struct code_points points = { 0 };
	TRY(points_of_function(&process->facilities->layouts, &process->space, wrapper->address,
			       ALL_EXITS, &points));
	struct action action = { .settings = io->settings,
				 .function = wrapper->address,
				 .wrapper = wrapper->call };
	if (wrapper->role == WRAPS_ANY_CALL)
		TRY(store_call_table(source, &action.program));
	array_each(point, points.items, points.count) {
		bool is_entry = point->role == POINT_AT_ENTRY;
		action.kind = is_entry ? ACTION_IO_ENTRY : ACTION_IO_EXIT;
		if (point->role != POINT_AT_LOOP && wrapper->role != ONLY_CLOSES)
			TRY(add_point(io, point->site, action));
		// At the return of dup2 and dup3, the descriptor is the result.
		struct action closing = { .kind = ACTION_IO_CLOSE, .detail = wrapper->closed };
		if (!is_entry && wrapper->closed < ARCH_ARGUMENTS)
			closing.detail = CLOSED_RESULT;
		if (wrapper->closed != NO_ARGUMENT && (is_entry || wrapper->role == ONLY_CLOSES))
			TRY(add_point(io, point->site, closing));
	}
	return NULL;
}

static struct error *hook_wrappers(struct source *source)
{
	struct io_jumps *io = io_of(source);
	struct process *process = source->process;
	struct wrappers wrappers = { 0 };
	struct error *err = wrappers_find(&process->facilities->layouts, &process->space,
					  source->wants->metadata, &wrappers);
	cleanup_free struct wrapper *items = wrappers.items;
	if (err ||
	    (io->errno_location == wrappers.errno_location && io->wrapper_count == wrappers.count))
		return err;
	sites_clear(&io->points);
	array_each(wrapper, items, wrappers.count)
		TRY(error_wrap(hook_wrapper(source, wrapper), "libc's %s", wrapper->name));
	io->errno_location = wrappers.errno_location;
	io->wrapper_count = wrappers.count;
	STORE(io->user.shared->segment->errno_location, wrappers.errno_location);
	return NULL;
}

static void begin_epoch(struct io_jumps *io)
{
	struct segment *segment = io->user.shared->segment;
	io->epoch_began = clock_now();
	ADD(segment->name_epoch, 1);
	bool keeps_events = io->user.source->subscription->description->keeps_events;
	STORE(segment->singles_left[io->user.index], keeps_events ? EXPSH_TRACE_RATE : 0);
}

void syscalls_jump_choose_threads(struct source *source)
{
	struct segment_user *user = &io_of(source)->user;
	bool covers_all = subscription_covers_all(source->subscription);
	source->needs_births = !covers_all;
	shared_choose_most(user, covers_all);
	hash_each(thread, source->process->threads)
		shared_choose_thread(user, thread->tid, source_covers(source, thread), -1);
	io_of(source)->has_found_waiting_calls = false;
}

struct error *syscalls_jump_open(struct source *source)
{
	struct shared *shared;
	TRY(jumps_open(source->process, &shared));
	struct io_jumps *io =
		NEW(struct io_jumps,
		    .user = { .source = source, .on_record = on_record, .on_sum = on_sum });
	((struct syscalls *)source)->jumps = io;
	struct hook_settings settings = { .with_stack = source->wants->stacks };
	struct error *err = shared_add_user(shared, &io->user);
	if (!err)
		err = shared_store(shared, &settings, sizeof(settings), &io->settings);
	if (!err)
		err = hook_wrappers(source);
	if (err) {
		syscalls_jump_close(source);
		return err;
	}
	begin_epoch(io);
	syscalls_jump_choose_threads(source);
	return NULL;
}

static bool is_scanned(struct io_jumps *io, struct object *object)
{
	array_each(known, io->scanned, io->scanned_count)
		if (*known == object)
			return true;
	array_push(io->scanned, io->scanned_count, object);
	return false;
}

static void note_what_is_missed(struct source *source)
{
	struct io_jumps *io = io_of(source);
	const struct space *space = &source->process->space;
	bool is_first_look = !io->scanned_count;
	array_each(region, space->regions, space->count) {
		if (!region->inode || !region->object->elf || is_scanned(io, region->object))
			continue;
		if (!is_first_look)
			source_note_loss(source,
					 "the calls of the dynamic loader itself are missing", 0);
		const char *name = path_base(region->object->path);
		if (locate_is_libc(region->object) || starts_with(name, "ld-") ||
		    !wrappers_are_bypassed_in(region->object))
			continue;
		cleanup_free char *reason = xasprintf(
			"calls that %s makes without libc's wrappers may be missing; hooks=ptrace "
			"counts them",
			name);
		source_note_loss(source, reason, 0);
	}
}

struct error *syscalls_jump_plan(struct source *source, struct source_plan *plan)
{
	struct io_jumps *io = io_of(source);
	struct shared *shared;
	TRY(jumps_open(source->process, &shared));
	TRY(hook_wrappers(source));
	array_each(point, io->points.items, io->points.count) {
		const char *why = jumps_failure_at(source->process, (*point)->address);
		if (why)
			return error_new("a wrapper in libc: %s", why);
	}
	array_each(point, io->points.items, io->points.count)
		jumps_add_point(plan, message_copy(*point), (*point)->action);
	plan->has_jumps = true;
	plan->may_change = true;
	note_what_is_missed(source);
	return NULL;
}

// The file has the call's number and then its arguments.
static void find_waiting_call(struct source *source, pid_t tid)
{
	const struct shared *shared = io_of(source)->user.shared;
	char text[256];
	if (!task_read(shared->pid, tid, "syscall", text, sizeof(text)) ||
	    !isdigit((unsigned char)*text))
		return;
	char *next;
	struct io_wrapper call =
		wrappers_describe_call(strtol(text, &next, 10), source->wants->metadata);
	if (call.kind == IO_NONE)
		return;
	struct thread_area *area = runtime_claim_thread(shared->segment, shared->thread_count, tid);
	if (!area)
		return;
	struct pending_call *earlier = &area->earlier_call;
	STORE(earlier->sp, 0);
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		earlier->args[i] = (int64_t)strtoull(next, &next, 0);
	earlier->wrapper = call;
	earlier->offset = IO_UNKNOWN_OFFSET;
	earlier->time = clock_now() - shared->clock_offset;
	STORE(earlier->sp, strtoull(next, NULL, 0));
}

// A thread that waits in a call has passed its wrapper's entry before that was hooked for it.
static void find_waiting_calls(struct source *source)
{
	struct io_jumps *io = io_of(source);
	if (io->has_found_waiting_calls)
		return;
	io->has_found_waiting_calls = true;
	hash_each(thread, source->process->threads)
		if (source_covers(source, thread))
			find_waiting_call(source, thread->tid);
}

static void file_name_free(struct file_name *name)
{
	free(name->text);
	free(name);
}

static void drain(struct io_jumps *io)
{
	shared_drain(io->user.shared, true);
	int64_t now = clock_now();
	if (now - io->epoch_began < SECOND)
		return;
	int64_t last_epoch = io->epoch_began;
	begin_epoch(io);
	hash_each(name, io->names) {
		if (name->received < last_epoch - NAME_LIFE) {
			HASH_DEL(io->names, name);
			file_name_free(name);
		}
	}
}

void syscalls_jump_notify(struct source *source, const struct notice *notice)
{
	struct io_jumps *io = io_of(source);
	if (notice->kind == NOTICE_THREAD_REVIEWED && !notice->thread->ended)
		shared_choose_thread(&io->user, notice->thread->tid,
				     source_covers(source, notice->thread), -1);
	else if (notice->kind == NOTICE_THREADS_LISTED)
		drain(io);
	else if (notice->kind == NOTICE_CLOSING)
		syscalls_jump_close(source);
	else if (notice->kind == NOTICE_PLAN_IN_FORCE)
		find_waiting_calls(source);
	else if (notice->kind == NOTICE_EXEC)
		io->errno_location = 0;
}

void syscalls_jump_describe(const struct source *source, Wire__HookState *ret)
{
	const struct io_jumps *io = io_of(source);
	const struct hook_settings *settings = segment_heap(io->user.shared->segment, io->settings);
	ret->places = io->wrapper_count;
	// A call has two hits.
	ret->cost = 2 * MIN(MAX(settings->cost, 0), SECOND);
	ret->is_measured = true;
}

void syscalls_jump_close(struct source *source)
{
	struct io_jumps *io = io_of(source);
	if (!io)
		return;
	shared_remove_user(&io->user);
	sites_clear(&io->points);
	hash_free(io->names, file_name_free);
	free(io->scanned);
	free(take_ptr(((struct syscalls *)source)->jumps));
}
