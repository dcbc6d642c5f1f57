// heap: allocates in known ways, on orders. "leak" goes on for as long as the program runs.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define SEPARATE extern "C" __attribute__((noinline, used))

static std::atomic<long> progress;
static std::atomic<bool> done;
static thread_local void *volatile kept;

// Each of these makes 1,000 calls, and keeps every tenth block.
#define ALLOCATOR(name, allocation, release)                                                       \
	SEPARATE void name()                                                                       \
	{                                                                                          \
		for (int i = 0; i < 1000; i++) {                                                   \
			void *block = nullptr;                                                     \
			allocation;                                                                \
			kept = block;                                                              \
			if (i % 10)                                                                \
				release;                                                           \
		}                                                                                  \
	}

struct alignas(128) Aligned {
	char bytes[256];
};

ALLOCATOR(by_malloc, block = malloc(100), free(kept))
// NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): a block of no bytes is meant
ALLOCATOR(by_nothing, block = malloc(0), free(kept))
ALLOCATOR(by_calloc, block = calloc(7, 30), free(kept))
ALLOCATOR(by_aligned_alloc, block = aligned_alloc(64, 320), free(kept))
ALLOCATOR(by_memalign, block = memalign(8, 40), free(kept))
ALLOCATOR(by_posix_memalign, if (posix_memalign(&block, 256, 500)) abort(), free(kept))
ALLOCATOR(by_strdup, block = strdup("fifteen letters"), free(kept))
ALLOCATOR(by_new, block = new long, delete static_cast<long *>(kept))
ALLOCATOR(by_new_array, block = new (std::nothrow) char[600], delete[] static_cast<char *>(kept))
ALLOCATOR(by_new_aligned, block = new Aligned, delete static_cast<Aligned *>(kept))

static volatile size_t too_much = SIZE_MAX / 2;

// Allocates 10 and 5,000 bytes, and keeps the second: a failed realloc frees nothing.
SEPARATE void by_realloc()
{
	kept = nullptr;
	kept = realloc(kept, 10);
	kept = realloc(kept, 5000);
	if (realloc(kept, too_much))
		abort();
}

SEPARATE void by_failing()
{
	try {
		kept = new char[too_much];
		abort();
	} catch (const std::bad_alloc &) {
		kept = malloc(too_much);
	}
}

static std::atomic<void *> passed[16];

// Threads free each other's blocks, and get the same addresses again at once.
SEPARATE void hand_over()
{
	for (unsigned i = 0; i < 5000; i++)
		free(passed[i % 16].exchange(malloc(48)));
}

SEPARATE void leak()
{
	kept = malloc(1000);
	memset(kept, 1, 1000);
}

SEPARATE void churn(size_t size)
{
	kept = malloc(size);
	free(kept);
}

SEPARATE void hoard()
{
	for (int i = 0; i < 300000; i++)
		kept = malloc(8);
}

// As the cycle of sizes divides any power of two, sampling at fixed steps would see only one size.
SEPARATE void small_ones()
{
	kept = malloc(24);
	free(kept);
}

SEPARATE void large_ones()
{
	kept = malloc(1000);
	free(kept);
}

static void *first_threads_blocks[100];

SEPARATE void for_other_thread()
{
	for (void *&block : first_threads_blocks)
		block = malloc(64);
}

static void obey(const std::string &order, std::vector<std::thread> &threads)
{
	if (order == "all")
		for (auto allocate : { by_failing, by_malloc, by_nothing, by_calloc,
				       by_aligned_alloc, by_memalign, by_posix_memalign, by_strdup,
				       by_new, by_new_array, by_new_aligned, by_realloc })
			allocate();
	if (order == "hand over") {
		std::thread others[] = { std::thread(hand_over), std::thread(hand_over),
					 std::thread(hand_over), std::thread(hand_over) };
		for (std::thread &other : others)
			other.join();
	}
	if (order == "free elsewhere") {
		for_other_thread();
		std::thread([] {
			for (int i = 0; i < 60; i++)
				free(first_threads_blocks[i]);
			for (int i = 60; i < 90; i++)
				kept = realloc(first_threads_blocks[i], 9999);
		}).join();
	}
	if (order == "hoard")
		hoard();
	for (int i = 0; order == "cycle" && i < 2000000; i++) {
		small_ones();
		large_ones();
	}
	if (order == "map")
		kept = mmap(nullptr, 64 << 20, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (order == "leak")
		threads.emplace_back([] {
			for (; !done; progress++) {
				leak();
				for (size_t size = 1; size < 200; size++)
					churn(size * 40);
				usleep(100);
			}
		});
	if (order == "spin")
		threads.emplace_back([] {
			for (long step = 0; !done.load(std::memory_order_relaxed); step++) {
				churn(16 + step % 16 * 16);
				progress.store(step, std::memory_order_relaxed);
			}
		});
	if (order == "exec")
		execl("/proc/self/exe", "heap", nullptr);
}

int main()
{
	std::vector<std::thread> threads;
	dprintf(1, "ready %d\n", getpid());
	char line[256];
	while (fgets(line, sizeof(line), stdin)) {
		obey(std::string(line, strcspn(line, "\n")), threads);
		dprintf(1, "%ld 0\n", progress.load());
	}
	done = true;
	for (std::thread &thread : threads)
		thread.join();
	dprintf(1, "ok\n");
}
