// Each order changes `block.watched` by an instruction that touches more than that, or is atomic.
// The order "count" starts two threads that add to `counter` until the program ends.
#include "program.h"

static struct {
	long before, watched, after[62];
} block __attribute__((aligned(512)));
static long counter, additions;

// One instruction writes both, and a trap would report the address of the first.
static SEPARATE void store_pair(long value)
{
	typedef long pair __attribute__((vector_size(2 * sizeof(long))));
	*(volatile pair *)&block = (pair){ value, value };
}

// On arm64 this is an exclusive load and store, which fails for ever if it is stepped through.
void add_one(long *target) __attribute__((noinline));
#ifdef __aarch64__
__asm__(".text; .globl add_one; .type add_one, @function\n"
	"add_one: ldxr x1, [x0]; add x1, x1, 1; stxr w2, x1, [x0]; cbnz w2, add_one; ret\n"
	".size add_one, . - add_one");
#else
void add_one(long *target) // NOLINT(readability-non-const-parameter)
{
	__atomic_add_fetch(target, 1, __ATOMIC_RELAXED);
}
#endif

static void *count(void *unused)
{
	for (; !done; progress++) {
		add_one(&counter);
		__atomic_add_fetch(&additions, 1, __ATOMIC_RELAXED);
	}
	return unused;
}

static void obey(const char *order)
{
	static void *(*volatile clear)(void *, int, size_t) = memset;
	if (!strcmp(order, "pair"))
		store_pair(7);
	if (!strcmp(order, "neighbour"))
		*(volatile long *)&block.before = 9;
	if (!strcmp(order, "atomic"))
		add_one(&block.watched);
	if (!strcmp(order, "clear"))
		clear(&block, 0, sizeof(block));
	for (int i = 0; i < 2 && !strcmp(order, "count"); i++)
		start(count, 0);
}

int main(void)
{
	serve(obey);
	CHECK(counter == additions);
	return finish();
}
