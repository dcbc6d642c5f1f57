// nest [MODE [DEPTH]]: one thread with known stacks. By default leaf gets three parts of the time
// under wide, and one under narrow; an order moves all of it under late.
#include <sys/mman.h>

#include "program.h"

static atomic_bool is_late;
static long depth;
static long percent = 100; // of its steps, which leaf takes in this round

SEPARATE static void leaf(long steps)
{
	volatile uint64_t kept = 1;
	uint64_t value = kept;
	for (steps = steps * percent / 100; steps; steps--)
		value = value * 6364136223846793005U + (value >> 33); // the hot line
	kept = value;
}

static inline __attribute__((always_inline)) void folded_in(void)
{
	leaf(100000); // the inlined call
}

SEPARATE static void wide(void)
{
	leaf(300000);
}

SEPARATE static void narrow(void)
{
	folded_in();
}

SEPARATE static void late(void)
{
	leaf(400000);
}

SEPARATE static void plain(void)
{
	percent = random_percent();
	if (is_late) {
		late();
	} else {
		wide();
		narrow();
	}
}

SEPARATE static long descend(long left)
{
	volatile long kept = left;
	if (left)
		descend(left - 1);
	else
		leaf(10000000);
	return kept;
}

SEPARATE static void deep(void)
{
	descend(depth);
}

SEPARATE static void huge(void)
{
	volatile char room[2 << 20];
	room[0] = 1;
	leaf(1000000 + room[0]);
}

SEPARATE static void handler(int number)
{
	leaf(1000000 + number);
}

SEPARATE static void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

SEPARATE static void vdso(void)
{
	for (int i = 0; i < 1000; i++)
		seconds(CLOCK_MONOTONIC_COARSE);
}

SEPARATE static void dozing(void)
{
	CHECK(!usleep(120000));
	for (double end = seconds(CLOCK_MONOTONIC) + 0.04; seconds(CLOCK_MONOTONIC) < end;)
		leaf(10000);
}

SEPARATE static void calling(void)
{
	static char bytes[1 << 16];
	CHECK(getentropy(bytes, 256) == 0);
}

// A loop with a frame pointer, as JIT compilers make for profilers.
SEPARATE static void jit(void)
{
#ifdef __x86_64__
	static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#else
	static const uint32_t loop[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
					 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#endif
	static void (*code)(long);
	if (!code) {
		void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		char path[64];
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
		FILE *map = fopen(path, "w");
		CHECK(map &&
		      fprintf(map, "%lx %zx LazyCompile:*hot app.js:7\n", (long)page,
			      sizeof(loop)) &&
		      !fclose(map));
		code = (void (*)(long))memcpy(page, loop, sizeof(loop));
		__builtin___clear_cache(page, (char *)page + sizeof(loop));
	}
	code(1000000);
}

static void *work(void *mode)
{
	for (; !done; progress++)
		((void (*)(void))mode)();
	return NULL;
}

static void obey(const char *order)
{
	is_late = order;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "plain", plain },	  { "deep", deep }, { "huge", huge },
		      { "signalled", signalled }, { "vdso", vdso }, { "dozing", dozing },
		      { "calling", calling },	  { "jit", jit } };
	depth = argument(argc, argv, 2, 0);
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(modes[i].name, argc > 1 ? argv[1] : "plain"))
			CHECK(!pthread_create(&started[started_count++], NULL, work, modes[i].run));
	serve(obey);
	return finish();
}
