// contends: thread 1 waits for locks that the main thread holds. Each order names a kind of lock,
// and its progress is the microseconds that thread 1 has itself measured for those waits.
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "program.h"

enum {
	ROUNDS = 20,
	STORM = 20000
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t timed_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t stuck_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t free_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t *heap_lock;
static bool is_filled;
static atomic_int bare_word;
static int tasks[2], answers[2];
static atomic_int waiter;

SEPARATE static void look_up(void)
{
	CHECK(!pthread_mutex_lock(&table_lock) && !pthread_mutex_unlock(&table_lock));
}

SEPARATE static void look_in_heap(void)
{
	CHECK(!pthread_mutex_lock(heap_lock) && !pthread_mutex_unlock(heap_lock));
}

SEPARATE static void look_with_timeout(void)
{
	struct timespec far = { .tv_sec = time(NULL) + 1000 };
	CHECK(!pthread_mutex_timedlock(&timed_lock, &far) && !pthread_mutex_unlock(&timed_lock));
}

SEPARATE static void read_index(void)
{
	CHECK(!pthread_rwlock_rdlock(&index_lock) && !pthread_rwlock_unlock(&index_lock));
}

SEPARATE static void take_from_queue(void)
{
	CHECK(!pthread_mutex_lock(&queue_lock));
	while (!is_filled)
		CHECK(!pthread_cond_wait(&queue_filled, &queue_lock));
	is_filled = false;
	CHECK(!pthread_mutex_unlock(&queue_lock));
}

SEPARATE static void wait_barely(void)
{
	while (!bare_word)
		CHECK(!syscall(SYS_futex, &bare_word, FUTEX_WAIT_PRIVATE, 0, NULL) ||
		      errno == EAGAIN);
	bare_word = 0;
}

SEPARATE static void get_stuck(void)
{
	CHECK(!pthread_mutex_lock(&stuck_lock) && !pthread_mutex_unlock(&stuck_lock));
}

// Two places wait equally often, each time with a deadline that has passed.
#define HURRY(name)                                                                                \
	SEPARATE static void name(void)                                                            \
	{                                                                                          \
		const struct timespec past = { 0, __LINE__ };                                      \
		CHECK(pthread_cond_timedwait(&queue_filled, &queue_lock, &past) == ETIMEDOUT);     \
	}
HURRY(hurry_here)
HURRY(hurry_there)

static void *wait_on_request(void *unused)
{
	waiter = (int)syscall(SYS_gettid);
	void (*task)(void);
	while (read(tasks[0], &task, sizeof(task)) == sizeof(task)) {
		double began = seconds(CLOCK_MONOTONIC);
		task();
		progress += (long)((seconds(CLOCK_MONOTONIC) - began) * 1e6);
		CHECK(write(answers[1], "", 1) == 1);
	}
	return unused;
}

static bool is_waiter_in_futex(void)
{
	char path[64], text[16] = "";
	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", waiter);
	int file = open(path, O_RDONLY);
	CHECK(read(file, text, sizeof(text) - 1) > 0 && !close(file));
	return strtol(text, NULL, 10) == SYS_futex;
}

static void begin_wait(void (*task)(void))
{
	CHECK(write(tasks[1], &task, sizeof(task)) == sizeof(task));
	do
		usleep(5000);
	while (!is_waiter_in_futex());
}

static void end_wait(void)
{
	CHECK(read(answers[0], &(char){ 0 }, 1) == 1);
}

static void hold_mutex(pthread_mutex_t *mutex, void (*task)(void))
{
	CHECK(!pthread_mutex_lock(mutex));
	begin_wait(task);
	CHECK(!pthread_mutex_unlock(mutex));
}

static bool make_one_wait(const char *kind)
{
	if (!strcmp(kind, "mutex")) {
		hold_mutex(&table_lock, look_up);
	} else if (!strcmp(kind, "heap")) {
		hold_mutex(heap_lock, look_in_heap);
	} else if (!strcmp(kind, "timed")) {
		hold_mutex(&timed_lock, look_with_timeout);
	} else if (!strcmp(kind, "rwlock")) {
		CHECK(!pthread_rwlock_wrlock(&index_lock));
		begin_wait(read_index);
		CHECK(!pthread_rwlock_unlock(&index_lock));
	} else if (!strcmp(kind, "condition")) {
		begin_wait(take_from_queue);
		CHECK(!pthread_mutex_lock(&queue_lock));
		is_filled = true;
		CHECK(!pthread_mutex_unlock(&queue_lock) && !pthread_cond_signal(&queue_filled));
	} else if (!strcmp(kind, "futex")) {
		begin_wait(wait_barely);
		bare_word = 1;
		CHECK(syscall(SYS_futex, &bare_word, FUTEX_WAKE_PRIVATE, 1) >= 0);
	} else {
		return false;
	}
	end_wait();
	return true;
}

static void *take_free_lock(void *unused)
{
	for (long step = 0; !atomic_load_explicit(&done, memory_order_relaxed); step++) {
		pthread_mutex_lock(&free_lock);
		pthread_mutex_unlock(&free_lock);
		atomic_store_explicit(&progress, step, memory_order_relaxed);
	}
	return unused;
}

static void obey(const char *order)
{
	progress = 0;
	for (int round = 0; round < ROUNDS && make_one_wait(order); round++)
		continue;
	if (!strcmp(order, "stick")) {
		CHECK(!pthread_mutex_lock(&stuck_lock));
		begin_wait(get_stuck);
	}
	if (!strcmp(order, "unstick")) {
		CHECK(!pthread_mutex_unlock(&stuck_lock));
		end_wait();
	}
	if (!strcmp(order, "storm")) {
		CHECK(!pthread_mutex_lock(&queue_lock));
		for (int round = 0; round < STORM / 2; round++) {
			hurry_here();
			hurry_there();
		}
		CHECK(!pthread_mutex_unlock(&queue_lock));
	}
	if (!strcmp(order, "free"))
		start(take_free_lock, 0);
}

int main(void)
{
	heap_lock = calloc(1, sizeof(pthread_mutex_t));
	CHECK(!pipe(tasks) && !pipe(answers));
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, wait_on_request, NULL));
	while (!waiter)
		usleep(1000);
	serve(obey);
	return finish();
}
