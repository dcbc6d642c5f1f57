// I/O calls summed in the kernel.
//
// The kernel's sums only grow, and the agent passes on the growth since it last looked. An entry is
// deleted only when its epoch is long over, so no call can be lost between a read and a delete.
#include "hostd/kernel/iosums.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash.h"
#include "hostd/arch/arch.h"
#include "hostd/kernel/iosums_maps.h"
#include "hostd/kernel/perf.h"
#include "hostd/kernel/socket.h"
#include "hostd/kernel/task.h"

#define EPOCH_TIME (SLICE - 10 * MILLISECOND)

enum {
	SUM_EPOCHS = 2,
	NAME_EPOCHS = 5,
	READS = 100 // attempts to read a sum while no thread is writing it
};

extern const char iosums_object[], iosums_object_end[];

// A sum as it was when it was last read.
struct seen {
	struct io_key key;
	struct io_sum sum;
	UT_hash_handle hh;
};

struct iosums {
	struct bpf_object *object;
	struct bpf_link *links[2];
	struct ring_buffer *singles;
	volatile struct io_settings *settings;
	int watched, skipped, sums, names;
	struct seen *seen;
	int64_t epoch_began, clock_offset;
	uint64_t lost;
	iosums_sink *sink;
	void *context;
};

static char *name_socket(const struct io_name *name)
{
	struct sockaddr_storage address = { .ss_family = name->family };
	struct sockaddr_in *v4 = (struct sockaddr_in *)&address;
	if (name->family == AF_UNIX)
		memcpy(&address, name->text, MIN(name->length, sizeof(address) - 1));
	else
		v4->sin_port = name->port ?: htons(name->own_port);
	if (name->family == AF_INET)
		memcpy(&v4->sin_addr, name->text, sizeof(v4->sin_addr));
	if (name->family == AF_INET6)
		memcpy(&((struct sockaddr_in6 *)&address)->sin6_addr, name->text,
		       sizeof(struct in6_addr));
	return socket_name(&address, name->type, name->port, name->inode);
}

// The BPF program lists a path's parts from the last to the first, each with a NUL.
static char *name_path(const struct io_name *name)
{
	struct buffer path = { 0 };
	if (name->kind == IO_CUT_PATH)
		buffer_printf(&path, "...");
	else if (!name->length)
		buffer_printf(&path, "/");
	size_t end = MIN(name->length, sizeof(name->text));
	while (end > 1) {
		const char *separator = memrchr(name->text, '\0', end - 1);
		size_t begin = separator ? (size_t)(separator - name->text) + 1 : 0;
		buffer_printf(&path, "/%s", name->text + begin);
		end = begin;
	}
	return buffer_take(&path);
}

// Returns NULL if the kernel had no room for the file's name.
static char *name_of(const struct iosums *sums, const struct io_file *file)
{
	struct io_name name;
	if (!file->id)
		return xstrdup("");
	if (bpf_map_lookup_elem(sums->names, file, &name))
		return NULL;
	name.text[sizeof(name.text) - 1] = '\0';
	switch (name.kind) {
	case IO_AS_GIVEN:
		return xstrdup(name.text);
	case IO_PIPE:
		return xasprintf("pipe:[%ju]", (uintmax_t)name.inode);
	case IO_ANONYMOUS:
		return xasprintf("anon_inode:%s", name.text);
	case IO_SOCKET:
		return name_socket(&name);
	default:
		return name_path(&name);
	}
}

static void deliver(const struct iosums *sums, const struct io_key *key, Wire__Event *event)
{
	cleanup_free char *file = name_of(sums, &key->file);
	event->stamp->time += sums->clock_offset;
	event->pid = (pid_t)key->pid;
	event->tid = (pid_t)key->tid;
	if (key->call == IO_32_BIT_CALL) {
		event->kind = WIRE__EVENT__KIND__FOREIGN_CALL;
	} else {
		event->kind = WIRE__EVENT__KIND__SYSCALL;
		event->name = (char *)arch_call_name(key->call);
		event->file = file ?: "[others]";
		event->lacks_file = !file;
		event->is_io = true;
	}
	sums->sink(sums->context, event);
}

static int on_single(void *context, void *data, size_t size)
{
	const struct io_single *single = data;
	if (size >= sizeof(*single))
		deliver(context, &single->key,
			BODY(Event, event,
			     .stamp = BODY(Stamp, stamp, .time = (int64_t)single->time,
					   .use = WIRE__STAMP__USE__SINGLY),
			     .result = single->result, .duration = (int64_t)single->duration,
			     .bytes = single->bytes, .count = 1));
	return 0;
}

static bool read_whole_sum(const struct iosums *sums, const struct io_key *key, struct io_sum *ret)
{
	for (int i = 0; i < READS; i++) {
		if (bpf_map_lookup_elem(sums->sums, key, ret))
			return false;
		if (ret->begun == ret->count)
			return true;
	}
	return false;
}

static void take_growth(struct iosums *sums, const struct io_key *key)
{
	struct io_sum now;
	if (!read_whole_sum(sums, key, &now))
		return;
	struct seen *seen;
	HASH_FIND(hh, sums->seen, key, sizeof(*key), seen);
	if (!seen) {
		seen = NEW(struct seen, .key = *key);
		HASH_ADD(hh, sums->seen, key, sizeof(*key), seen);
	}
	const struct io_sum *then = &seen->sum;
	bool moves = !key->error && io_moves_data(arch_io_call(key->call));
	if (now.count > then->count)
		deliver(sums, key,
			BODY(Event, event,
			     .stamp = BODY(Stamp, stamp, .time = (int64_t)now.time,
					   .use = WIRE__STAMP__USE__SUMS),
			     .result = -key->error, .count = (int64_t)(now.count - then->count),
			     .duration = (int64_t)(now.duration - then->duration),
			     .dropped = (int64_t)(now.dropped - then->dropped),
			     .bytes = moves ? (int64_t)(now.bytes - then->bytes) : -1));
	seen->sum = now;
}

static void turn_epoch(struct iosums *sums)
{
	uint32_t epoch = sums->settings->epoch++;
	sums->epoch_began = clock_now();
	hash_each(seen, sums->seen) {
		if (epoch - seen->key.epoch < SUM_EPOCHS)
			continue;
		bpf_map_delete_elem(sums->sums, &seen->key);
		HASH_DEL(sums->seen, seen);
		free(seen);
	}
	cleanup_free struct io_file *old = NULL;
	size_t count = 0;
	struct io_file file;
	// The table already has names of the epoch that has just begun.
	for (void *last = NULL; !bpf_map_get_next_key(sums->names, last, &file); last = &file)
		if (file.epoch + NAME_EPOCHS <= epoch)
			array_push(old, count, file);
	array_each(each, old, count)
		bpf_map_delete_elem(sums->names, each);
}

int64_t iosums_drain(struct iosums *sums, iosums_sink *sink, void *context)
{
	sums->sink = sink;
	sums->context = context;
	ring_buffer__consume(sums->singles);
	struct io_key key;
	for (void *last = NULL; !bpf_map_get_next_key(sums->sums, last, &key); last = &key)
		take_growth(sums, &key);
	if (clock_now() - sums->epoch_began >= EPOCH_TIME)
		turn_epoch(sums);
	uint64_t before = sums->lost;
	sums->lost = sums->settings->lost;
	return (int64_t)(sums->lost - before);
}

static bool set_member(struct iosums *sums, int table, pid_t id, bool is_member)
{
	int failed = is_member ? bpf_map_update_elem(table, &id, &id, BPF_NOEXIST)
			       : bpf_map_delete_elem(table, &id);
	if (!failed)
		sums->settings->generation++;
	return !failed || errno == EEXIST;
}

bool iosums_watch(struct iosums *sums, pid_t pid, bool on)
{
	return set_member(sums, sums->watched, pid, on);
}

void iosums_skip(struct iosums *sums, pid_t tid, bool skip)
{
	set_member(sums, sums->skipped, tid, skip);
}

static bool load(struct iosums *sums)
{
	struct stat namespace;
	struct bpf_object *object =
		bpf_object__open_mem(iosums_object, iosums_object_end - iosums_object, NULL);
	sums->object = object;
	if (!object || bpf_object__load(object) || stat("/proc/self/ns/pid", &namespace))
		return false;
	void *shared = mmap(NULL, sizeof(struct io_settings), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_object__find_map_fd_by_name(object, ".bss"), 0);
	if (shared == MAP_FAILED)
		return false;
	sums->settings = shared;
	sums->settings->pid_namespace = namespace.st_ino;
	for (long number = 0; number < IO_CALL_NUMBERS; number++)
		if (!arch_io_call(number).is_metadata)
			sums->settings->calls[number] = arch_io_call(number);
	sums->watched = bpf_object__find_map_fd_by_name(object, "watched");
	sums->skipped = bpf_object__find_map_fd_by_name(object, "skipped");
	sums->sums = bpf_object__find_map_fd_by_name(object, "sums");
	sums->names = bpf_object__find_map_fd_by_name(object, "names");
	sums->singles = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "singles"),
					 on_single, sums, NULL);
	if (!sums->singles)
		return false;
	// Exits come first, so that no call is seen to begin without being seen to end.
	static const char *const programs[] = { "on_exit", "on_enter" };
	for (size_t i = 0; i < LENGTH(programs); i++) {
		sums->links[i] =
			bpf_program__attach(bpf_object__find_program_by_name(object, programs[i]));
		if (!sums->links[i])
			return false;
	}
	return true;
}

const bool iosums_are_built = true;

struct iosums *iosums_open(void)
{
	if (!getenv("EXPSH_DEBUG_BPF"))
		libbpf_set_print(NULL);
	struct iosums *sums = NEW(struct iosums, .clock_offset = task_clock_offset(0));
	if (load(sums))
		return sums;
	iosums_close(sums);
	return NULL;
}

void iosums_close(struct iosums *sums)
{
	array_each(link, sums->links, LENGTH(sums->links))
		bpf_link__destroy(*link);
	ring_buffer__free(sums->singles);
	if (sums->settings)
		munmap((void *)sums->settings, sizeof(struct io_settings));
	bpf_object__close(sums->object);
	hash_free(sums->seen, free);
	free(sums);
}
