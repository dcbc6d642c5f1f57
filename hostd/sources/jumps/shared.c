// Makes or takes over a segment, and holds its lock.
#include "hostd/sources/jumps/shared.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"
#include "hostd/runtime/image.h"
#include "hostd/stacks/python/interpreter.h"

enum {
	FEWEST_THREADS = 16,
	STRICT_OVERCOMMIT = 2,
	KEEPER_STACK_BYTES = 128 << 10,
};

struct keeper_start {
	struct shared *shared;
	sem_t is_decided;
	bool has_lock;
};

static bool take_lock(struct segment *segment)
{
	uint32_t owner = LOAD(segment->owner);
	return !segment_has_owner(owner) &&
	       __atomic_compare_exchange_n(&segment->owner, &owner, runtime_gettid(), false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

// glibc's robust mutex would keep its list's pointers in the segment, where the application could
// change them. This list is private, and only its offset leads there.
static void *keep(void *argument)
{
	struct keeper_start *start = argument;
	struct shared *shared = start->shared;
	struct segment *segment = shared->segment;
	struct robust_list_head head;
	struct robust_list entry = { .next = &head.list };
	head = (struct robust_list_head){ .list.next = &entry,
					  .futex_offset =
						  (char *)&segment->owner - (char *)&entry };
	bool has_lock = !syscall(SYS_set_robust_list, &head, sizeof(head)) && take_lock(segment);
	uint32_t heard = LOAD(segment->doorbell);
	start->has_lock = has_lock;
	sem_post(&start->is_decided);
	while (has_lock && !shared->is_closing) {
		syscall(SYS_futex, &segment->doorbell, FUTEX_WAIT, heard, NULL);
		heard = LOAD(segment->doorbell);
		shared->is_rung = true;
		eventfd_write(shared->bell, 1);
	}
	if (has_lock)
		STORE(segment->owner, 0);
	syscall(SYS_set_robust_list, NULL, sizeof(head));
	return NULL;
}

static bool start_keeper(struct shared *shared)
{
	struct keeper_start start = { .shared = shared };
	sem_init(&start.is_decided, 0, 0);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, KEEPER_STACK_BYTES);
	int code = pthread_create(&shared->keeper, &attributes, keep, &start);
	pthread_attr_destroy(&attributes);
	if (code)
		return false;
	TEMP_FAILURE_RETRY(sem_wait(&start.is_decided));
	if (!start.has_lock)
		pthread_join(shared->keeper, NULL);
	return start.has_lock;
}

static bool is_anyone_in_a_hook(const struct shared *shared)
{
	for (size_t i = 0; i < shared_areas_in_use(shared); i++)
		if (shared->segment->owners[i] && LOAD(shared->segment->threads[i].busy) &&
		    task_is_alive(shared->pid, shared->segment->owners[i]))
			return true;
	return false;
}

// Gives the memory back, unless a thread is still running an old program. That thread's results
// then stay, and are known by their serial to be old.
static void wipe(struct shared *shared)
{
	struct segment *segment = shared->segment;
	memset(segment->serials, 0, sizeof(segment->serials));
	segment->is_silenced = false;
	segment->stops_seen = 0;
	size_t kept = offsetof(struct segment, is_silenced);
	if (!is_anyone_in_a_hook(shared))
		madvise((char *)segment + kept, segment_size(shared->thread_count) - kept,
			MADV_REMOVE);
}

static struct segment_identity identity_of(const struct process *process, uint32_t thread_count)
{
	return (struct segment_identity){ .magic = SEGMENT_MAGIC,
					  .version = runtime_image_version(),
					  .start = process->start,
					  .pid = process->pid,
					  .thread_count = thread_count };
}

static bool attach(struct shared *shared, int id, uint32_t thread_count)
{
	struct shmid_ds status;
	if (thread_count > MOST_THREADS || shmctl(id, IPC_STAT, &status) ||
	    status.shm_segsz != segment_size(thread_count))
		return false;
	shared->segment = shmat(id, NULL, 0);
	if ((intptr_t)shared->segment == -1)
		return false;
	shared->id = id;
	shared->thread_count = thread_count;
	if (start_keeper(shared))
		return true;
	shmdt(shared->segment);
	return false;
}

// One that has become too small for the threads is passed over.
static bool take_over(struct shared *shared, const struct process *process)
{
	cleanup_maps struct maps maps = { 0 };
	error_free(maps_read_all(process->pid, &maps));
	pid_t tid = task_find_alive(process->pid);
	array_each(mapping, maps.items, maps.count) {
		struct segment_identity found;
		if (!maps_is_segment(mapping) ||
		    memory_read(tid, mapping->begin, &found, sizeof(found)) != sizeof(found))
			continue;
		struct segment_identity own = identity_of(process, found.thread_count);
		bool is_roomy =
			found.thread_count >= MIN(HASH_COUNT(process->threads), MOST_THREADS);
		if (memcmp(&found, &own, sizeof(own)) == 0 && is_roomy &&
		    attach(shared, (int)mapping->inode, found.thread_count)) {
			wipe(shared);
			return true;
		}
	}
	return false;
}

// Untouched pages cost nothing, unless addresses are limited, accounted for, or locked in memory.
static bool are_addresses_dear(pid_t pid)
{
	char text[4096];
	const char *limit = NULL;
	if (task_read(pid, pid, "limits", text, sizeof(text)))
		limit = strstr(text, "Max address space");
	if (limit && strtoull(limit + strlen("Max address space"), NULL, 10))
		return true;
	const char *locked =
		task_read(pid, pid, "status", text, sizeof(text)) ? strstr(text, "VmLck:") : NULL;
	if (locked && strtoull(locked + strlen("VmLck:"), NULL, 10))
		return true;
	return sysctl_number("vm/overcommit_memory", 0) == STRICT_OVERCOMMIT;
}

static uint32_t choose_thread_count(const struct process *process)
{
	size_t threads = HASH_COUNT(process->threads);
	if (are_addresses_dear(process->pid))
		return MIN(MAX(2 * threads, FEWEST_THREADS), MOST_THREADS);
	return MIN(MAX(4 * threads, USUAL_THREADS), MOST_THREADS);
}

// A segment that is marked for removal can still be attached, and goes with its last process.
static struct error *create(struct shared *shared, const struct process *process)
{
	uint32_t thread_count = choose_thread_count(process);
	int id = shmget(IPC_PRIVATE, segment_size(thread_count), SHM_NORESERVE | 0600);
	if (id < 0)
		return error_os(errno, "no System V memory can be had");
	bool is_attached = attach(shared, id, thread_count);
	int code = errno;
	struct shmid_ds settings;
	struct task_status status;
	if (geteuid() == 0 && task_status(process->pid, task_find_alive(process->pid), &status) &&
	    !shmctl(id, IPC_STAT, &settings)) {
		settings.shm_perm.uid = status.uid;
		shmctl(id, IPC_SET, &settings);
	}
	shmctl(id, IPC_RMID, NULL);
	if (!is_attached)
		return error_os(code, "System V memory cannot be attached");
	shared->segment->identity = identity_of(process, thread_count);
	return NULL;
}

static struct shared *shared_new(const struct process *process)
{
	return NEW(struct shared, .id = -1, .pid = process->pid, .references = 1,
		   .bell = process->facilities->bell, .drained_at = clock_now(),
		   .next_reminder = NEVER);
}

struct error *shared_open(const struct process *process, struct shared **ret)
{
	cleanup_free struct shared *shared = shared_new(process);
	if (!take_over(shared, process))
		TRY(create(shared, process));
	shared->lease = ++process->facilities->last_lease;
	shared->clock_offset = task_clock_offset(0) - task_clock_offset(process->pid);
	shared->watches = xcalloc(shared->thread_count, sizeof(*shared->watches));
	*ret = take_ptr(shared);
	return NULL;
}

struct error *shared_open_private(const struct process *process, struct shared **ret)
{
	cleanup_free struct shared *shared = shared_new(process);
	shared->thread_count = choose_thread_count(process);
	shared->segment = mmap(NULL, segment_size(shared->thread_count), PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (shared->segment == MAP_FAILED)
		return error_os(errno, "no memory for its program");
	// A huge page would take the memory of several threads' areas at the first touch.
	madvise(shared->segment, segment_size(shared->thread_count), MADV_NOHUGEPAGE);
	shared->watches = xcalloc(shared->thread_count, sizeof(*shared->watches));
	*ret = take_ptr(shared);
	return NULL;
}

void shared_close(struct shared *shared)
{
	if (shared->id < 0) {
		munmap(shared->segment, segment_size(shared->thread_count));
	} else {
		wipe(shared);
		shared->is_closing = true;
		runtime_ring_doorbell(shared->segment);
		pthread_join(shared->keeper, NULL);
		shmdt(shared->segment);
	}
	free(shared->watches);
	free(shared);
}

// A hook reads the rest of the layout only once the address is there.
void shared_describe_python(struct shared *shared, struct space *space)
{
	const struct python *python = python_of(space);
	struct python_layout *layout = &shared->segment->python;
	uint64_t interpreters = python ? python->layout.interpreters : 0;
	if (layout->interpreters == interpreters)
		return;
	STORE(layout->interpreters, 0);
	if (!python)
		return;
	struct python_layout offsets = python->layout;
	offsets.interpreters = 0;
	*layout = offsets;
	STORE(layout->interpreters, interpreters);
}
