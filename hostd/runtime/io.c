// I/O calls, at the entries and exits of libc's wrappers.
//
// A thread looks up the name of a descriptor itself, as the descriptor may be gone when the agent
// looks. It does so again after any close of that number, and once a second.
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>

#include "hostd/arch/io_call.h"
#include "hostd/runtime/io.h"
#include "hostd/runtime/runtime.h"

#define DESCRIPTOR_FOLDER "/proc/thread-self/fd/"
#define SOCKET_LINK "socket:["

enum {
	NAME_HEAD_BYTES = offsetof(struct io_file_name, text),
	MESSAGE_BYTES = 64, // of a struct mmsghdr
	MESSAGE_LENGTH_AT = 56,
	LARGEST_WRAPPER_FRAME = 256,
};

static uint32_t stamp_of(const struct segment *segment, int32_t fd)
{
	// 1 is added, so that an entry that was never filled is not valid.
	return LOAD(segment->closes[(uint32_t)fd % DESCRIPTORS]) + LOAD(segment->name_epoch) + 1;
}

static struct descriptor *descriptor_of(const struct hit *hit, int32_t fd)
{
	return &hit->thread->descriptors[(uint32_t)fd % DESCRIPTORS];
}

OUT_OF_LINE void runtime_io_close(struct hit *hit)
{
	unsigned argument = hit->action->detail;
	if (argument >= ARCH_ARGUMENTS && argument != CLOSED_RESULT) {
		ADD(hit->segment->name_epoch, 1);
		return;
	}
	uint32_t fd = argument == CLOSED_RESULT ? runtime_result(hit->frame)
						: runtime_argument(hit->frame, argument);
	ADD(hit->segment->closes[fd % DESCRIPTORS], 1);
}

static struct ring_record *begin_name(struct hit *hit)
{
	struct ring_record *record = runtime_reserve(hit, RING_NAME, sizeof(struct io_file_name));
	if (!record)
		return NULL;
	volatile uint8_t *head = (uint8_t *)(record + 1);
	for (size_t i = 0; i < NAME_HEAD_BYTES; i++)
		head[i] = 0;
	return record;
}

// Sends the name, and returns its hash.
static uint64_t finish_name(struct hit *hit, struct ring_record *record, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)(record + 1);
	size_t size = NAME_HEAD_BYTES + length;
	uint64_t hash = 0xcbf29ce484222325;
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	record->value = (int64_t)(hash | 1);
	record->copied[COPY_MEMORY] = size;
	record->size += size;
	runtime_commit(hit, record);
	return hash | 1;
}

static long read_link(int32_t fd, char *ret)
{
	char path[sizeof(DESCRIPTOR_FOLDER) + 12];
	char *start = path + sizeof(path);
	*--start = '\0';
	uint32_t rest = fd;
	do {
		*--start = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	for (size_t i = sizeof(DESCRIPTOR_FOLDER) - 1; i > 0; i--)
		*(volatile char *)--start = DESCRIPTOR_FOLDER[i - 1];
	return runtime_system_call(SYS_readlinkat, AT_FDCWD, (long)start, (long)ret, NAME_BYTES, 0,
				   0);
}

static bool is_socket_link(const char *text, long length)
{
	for (long i = 0; SOCKET_LINK[i]; i++)
		if (i == length || text[i] != SOCKET_LINK[i])
			return false;
	return true;
}

// Returns whether the name will last. That of a socket without any address will not.
static bool describe_socket(int32_t fd, struct io_file_name *name)
{
	socklen_t size = sizeof(name->socket_type);
	runtime_system_call(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, (long)&name->socket_type,
			    (long)&size, 0);
	socklen_t own_size = sizeof(name->own);
	runtime_system_call(SYS_getsockname, fd, (long)&name->own, (long)&own_size, 0, 0, 0);
	size = sizeof(name->peer);
	name->has_peer =
		!runtime_system_call(SYS_getpeername, fd, (long)&name->peer, (long)&size, 0, 0, 0);
	bool is_ip = name->own.ss_family == AF_INET || name->own.ss_family == AF_INET6;
	// This also tells the peer of a connection that is not yet made, or has been reset.
	if (!name->has_peer && is_ip)
		name->has_peer = !runtime_system_call(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERNAME,
						      (long)&name->peer, (long)&own_size, 0);
	if (is_ip)
		return name->has_peer || ((const struct sockaddr_in *)&name->own)->sin_port;
	return name->has_peer || own_size > sizeof(sa_family_t);
}

static OUT_OF_LINE uint64_t look_up_descriptor(struct hit *hit, int32_t fd)
{
	uint32_t stamp = stamp_of(hit->segment, fd);
	struct ring_record *record = begin_name(hit);
	if (!record)
		return 0;
	struct io_file_name *name = (struct io_file_name *)(record + 1);
	long length = read_link(fd, name->text);
	if (length <= 0)
		return 0;
	name->is_link = true;
	bool will_last = !is_socket_link(name->text, length) || describe_socket(fd, name);
	uint64_t hash = finish_name(hit, record, length);
	struct descriptor *descriptor = descriptor_of(hit, fd);
	if (descriptor->fd != fd || descriptor->name != hash)
		descriptor->next_offset = IO_UNKNOWN_OFFSET;
	descriptor->fd = fd;
	descriptor->name = hash;
	descriptor->stamp = will_last ? stamp : 0;
	return hash;
}

static bool is_known(const struct hit *hit, int32_t fd)
{
	const struct descriptor *descriptor = descriptor_of(hit, fd);
	return descriptor->fd == fd && descriptor->stamp == stamp_of(hit->segment, fd);
}

static uint64_t name_descriptor(struct hit *hit, int32_t fd)
{
	return is_known(hit, fd) ? descriptor_of(hit, fd)->name : look_up_descriptor(hit, fd);
}

// Returns 0 for an empty path.
static OUT_OF_LINE uint64_t name_path(struct hit *hit, uint64_t address)
{
	struct ring_record *record = begin_name(hit);
	if (!record)
		return 0;
	volatile char *text = ((struct io_file_name *)(record + 1))->text;
	size_t got = hit->read_memory(hit->tid, address, (char *)text, NAME_BYTES);
	size_t length = 0;
	while (length < got && text[length])
		length++;
	return length ? finish_name(hit, record, length) : 0;
}

static struct io_call call_of(const struct io_wrapper *wrapper)
{
	return (struct io_call){ .kind = wrapper->kind };
}

static int64_t subject_of(const struct io_wrapper *wrapper, const struct pending_call *call)
{
	return call->args[wrapper->subject % ARCH_ARGUMENTS];
}

static int64_t find_offset(const struct io_wrapper *wrapper, const struct pending_call *call)
{
	if (wrapper->offset < ARCH_ARGUMENTS && call->args[wrapper->offset] >= 0)
		return call->args[wrapper->offset];
	long position =
		runtime_system_call(SYS_lseek, subject_of(wrapper, call), 0, SEEK_CUR, 0, 0, 0);
	return position < 0 ? IO_UNKNOWN_OFFSET : position;
}

// The child of a vfork has its parent's area, but descriptors of its own. Asking is worth its time
// only where such a child is likely to be: it closes, opens, or uses what it has replaced.
static bool is_child_of_vfork(const struct hit *hit)
{
	const struct io_wrapper *wrapper = &hit->wrapper;
	int32_t fd = (int32_t)hit->thread->values[VALUE_ARG0 + wrapper->subject % ARCH_ARGUMENTS];
	if (io_moves_data(call_of(wrapper)) && is_known(hit, fd))
		return false;
	return runtime_is_child_of_vfork(hit->segment);
}

// syscall(2) takes the call's number first. No I/O call's sixth argument is needed.
static void load_call(struct hit *hit)
{
	int64_t *values = hit->thread->values;
	if (!hit->action->program) {
		hit->wrapper = hit->action->wrapper;
#pragma GCC unroll 6
		for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
			values[VALUE_ARG0 + i] = runtime_argument(hit->frame, i);
		return;
	}
	uint64_t number = runtime_argument(hit->frame, 0);
	hit->wrapper.kind = IO_NONE;
	if (number & ARCH_FOREIGN_CALL_BIT)
		runtime_note_loss(hit, LOSS_FOREIGN_CALL);
	if (number < IO_CALL_NUMBERS)
		hit->wrapper = *(const struct io_wrapper *)segment_heap(
			hit->segment, hit->action->program + number * sizeof(struct io_wrapper));
	for (size_t i = 1; i < ARCH_ARGUMENTS; i++)
		values[VALUE_ARG0 + i - 1] = runtime_argument(hit->frame, i);
}

OUT_OF_LINE void runtime_io_entry(struct hit *hit, uint64_t caller)
{
	load_call(hit);
	const struct io_wrapper *wrapper = &hit->wrapper;
	if (wrapper->kind == IO_NONE || is_child_of_vfork(hit))
		return;
	hit->function = hit->action->function;
	struct pending_call *call = runtime_open_call(hit, caller);
	call->wrapper = *wrapper;
	int32_t fd = (int32_t)subject_of(wrapper, call);
	call->name = io_is_named_at_entry(call_of(wrapper)) ? name_descriptor(hit, fd) : 0;
	call->offset = wrapper->tells_access ? find_offset(wrapper, call) : IO_UNKNOWN_OFFSET;
	if (wrapper->number == SYS_close)
		ADD(hit->segment->closes[(uint32_t)fd % DESCRIPTORS], 1);
	call->time = runtime_now(hit);
}

static uint64_t name_at_exit(struct hit *hit, const struct pending_call *call, int64_t result)
{
	const struct io_wrapper *wrapper = &hit->wrapper;
	struct io_call kind = call_of(wrapper);
	int64_t subject = subject_of(wrapper, call);
	if (wrapper->kind == IO_GLOBAL)
		return 0;
	if (wrapper->number == SYS_close || wrapper->kind == IO_CONNECTS)
		ADD(hit->segment->closes[(uint32_t)subject % DESCRIPTORS], 1);
	if (wrapper->number == SYS_close)
		return call->name;
	if (io_returns_descriptor(kind) && result >= 0) {
		ADD(hit->segment->closes[result % DESCRIPTORS], 1);
		descriptor_of(hit, (int32_t)result)->name = 0;
		return look_up_descriptor(hit, (int32_t)result);
	}
	if (!io_has_path(kind)) {
		// Another thread may have closed the descriptor during the call.
		uint64_t name = name_descriptor(hit, (int32_t)subject);
		return name ? name : call->name;
	}
	uint64_t name = name_path(hit, subject);
	if (name || wrapper->directory >= ARCH_ARGUMENTS)
		return name;
	return name_descriptor(hit, (int32_t)call->args[wrapper->directory]);
}

// The kernel has just written these lengths, so they can be read.
static int64_t count_bytes(const struct io_wrapper *wrapper, const struct pending_call *call,
			   int64_t result)
{
	if (result < 0 || !io_moves_data(call_of(wrapper)))
		return -1;
	if (wrapper->kind == IO_MOVES)
		return result;
	int64_t bytes = 0;
	for (int64_t i = 0; i < result; i++)
		bytes += *(const uint32_t *)(call->args[1] + i * MESSAGE_BYTES + MESSAGE_LENGTH_AT);
	return bytes;
}

static int64_t read_result(const struct hit *hit)
{
	int64_t result = runtime_result(hit->frame);
	if (hit->action->wrapper.returns_int)
		result = (int32_t)result;
	if (result != -1)
		return result;
	int *(*errno_location)(void) = (int *(*)(void))hit->segment->errno_location;
	return errno_location ? -*errno_location() : -EIO;
}

static enum io_access note_access(struct hit *hit, const struct pending_call *call, int64_t bytes)
{
	if (call->offset == IO_UNKNOWN_OFFSET || bytes < 0)
		return IO_ACCESS_UNKNOWN;
	int32_t fd = (int32_t)subject_of(&hit->wrapper, call);
	return io_note_access(&descriptor_of(hit, fd)->next_offset, call->offset, bytes);
}

static int64_t log_bucket(int64_t value)
{
	return value > 0 ? 64 - __builtin_clzll(value) : 0;
}

static bool may_report_singly(const struct hit *hit)
{
	int32_t *left = &hit->segment->singles_left[runtime_user(hit)];
	return LOAD(*left) > 0 && ADD(*left, -1) >= 0;
}

static OUT_OF_LINE bool report_call(struct hit *hit, const struct pending_call *call,
				    const int64_t *keys, int64_t result, int64_t bytes)
{
	bool with_stack = runtime_settings(hit)->with_stack;
	struct ring_record *record =
		runtime_reserve(hit, RING_IO_CALL, with_stack ? runtime_room_for_stack(hit) : 0);
	if (!record)
		return false;
	record->time = hit->time;
	record->duration = hit->time - call->time;
	record->result = result;
	record->value = bytes;
	for (size_t i = 0; i < IO_KEYS; i++)
		STORE(record->keys[i], keys[i]);
	if (keys[IO_KEY_OFFSET] != IO_UNKNOWN_OFFSET)
		record->keys[IO_KEY_OFFSET] = call->offset;
	if (with_stack)
		runtime_copy_stack(hit, record);
	runtime_commit(hit, record);
	return true;
}

static struct pending_call *find_call(struct hit *hit, uint64_t caller)
{
	hit->function = hit->action->function;
	struct pending_call *call = runtime_close_call(hit, caller);
	struct pending_call *earlier = &hit->thread->earlier_call;
	uint64_t earlier_sp = LOAD(earlier->sp);
	if (!earlier_sp)
		return call;
	earlier->sp = 0;
	// The wrapper's frame lay between the two stack pointers.
	bool was_in_it =
		hit->frame->registers[ARCH_DWARF_SP] - earlier_sp < LARGEST_WRAPPER_FRAME &&
		(hit->action->program || earlier->wrapper.number == hit->action->wrapper.number);
	return !call && was_in_it ? earlier : call;
}

OUT_OF_LINE void runtime_io_exit(struct hit *hit, uint64_t caller)
{
	const struct pending_call *call = find_call(hit, caller);
	if (!call)
		return;
	int64_t now = runtime_time(hit);
	hit->wrapper = call->wrapper;
	const struct io_wrapper *wrapper = &hit->wrapper;
	int64_t result = read_result(hit);
	if (io_was_interrupted(result))
		return;
	int64_t duration = now - call->time;
	int64_t bytes = count_bytes(wrapper, call, result);
	int64_t keys[IO_KEYS];
	keys[IO_KEY_NUMBER] = wrapper->number;
	keys[IO_KEY_ERROR] = result < 0 ? -result : 0;
	keys[IO_KEY_NAME] = (int64_t)name_at_exit(hit, call, result);
	keys[IO_KEY_BUCKETS] = log_bucket(bytes) << 8 | log_bucket(duration);
	keys[IO_KEY_ACCESS] = note_access(hit, call, bytes);
	keys[IO_KEY_OFFSET] = IO_UNKNOWN_OFFSET;
	if (keys[IO_KEY_ACCESS] != IO_ACCESS_UNKNOWN)
		keys[IO_KEY_OFFSET] = (int64_t)(UINT64_C(1) << log_bucket(call->offset) >> 1);
	// With stacks there are no sums: each call has a place of its own.
	if (runtime_settings(hit)->with_stack) {
		report_call(hit, call, keys, result, bytes);
		return;
	}
	bool is_reported = may_report_singly(hit) && report_call(hit, call, keys, result, bytes);
	hit->function = 0;
	struct totals *totals = runtime_totals(hit, 0, keys, IO_KEYS);
	if (!totals)
		return;
	STORE(totals->sum, totals->sum + duration);
	STORE(totals->bytes, totals->bytes + (bytes > 0 ? bytes : 0));
	STORE(totals->hits, totals->hits + !is_reported);
	STORE(totals->count, totals->count + 1);
}
