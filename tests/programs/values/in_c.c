// Variables of every kind that C has, in threads that stand still.
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "park.h"

enum phase {
	SETUP,
	SOLVE = 5,
	BROKEN = -2
};

struct flags {
	unsigned ready : 1;
	int delta : 5;
	enum phase phase : 4;
	uint64_t wide : 41;
	bool last : 1;
};

struct __attribute__((packed)) packed {
	char tag;
	uint32_t low : 30;
	uint64_t straddles : 61;
	double after;
};

struct point {
	double x, y;
};

struct grid {
	int n;
	double residual;
	struct point corners[2];
	char label[12];
	union {
		int32_t as_int;
		float as_float;
	};
	struct {
		short inner;
	};
	struct grid *next;
	const char *title;
};

typedef double matrix[2][3];

int8_t tiny = -7;
uint64_t huge = UINT64_MAX - 4;
int64_t lowest = INT64_MIN;
float third = 1.0f / 3;
double specials[4] = { NAN, INFINITY, -INFINITY, -0.0 };
long double extended = 2.5L;
double complex wave = 1.5 - 2 * I;
bool is_on = true;
char letter = 'A';
const char *greeting = "tab\there \"é\"";
matrix table = { { 1, 2, 3 }, { 4, 5, 6.25 } };
enum phase phase = BROKEN, unnamed_phase = 77;
struct flags flags = { 1, -9, BROKEN, 0x1ffffffff01, true };
struct packed packed = { 'p', 0x2aaaaaaa, 0x1555555555555555, 0.125 };
struct grid grid = { 412, 1e-9, { { 0, 1 }, { 2, 3 } }, "coarse", { 7 }, { -3 }, &grid, "cycle" };
static const int table_size = 6;
static volatile unsigned short hidden = 65535;
__thread long per_thread = 100;
__thread struct point thread_point;
void *(*callback)(void *);

static inline __attribute__((always_inline)) double inlined(int factor, struct point at)
{
	double scaled = at.x * factor;
	int doubled = factor * 2;
	PARK();
	return scaled + at.y + doubled;
}

static SEPARATE double in_registers(int count, double weight, float ratio, struct point at)
{
	long total = count * 1000L + seed;
	double half = weight / 2;
	int constant = 42;
	char initial = (char)('a' + count);
	total += (long)inlined(count + 1, at);
	sink = total + constant + initial;
	return half * ratio + weight + at.y;
}

static SEPARATE long forgets_arguments(long first, int second, double real)
{
	sink = first + second + (long)real;
	park_in_call();
	return sink;
}

static SEPARATE int with_arrays(int rows, int columns)
{
	static int calls = 10;
	double cells[rows][columns];
	int fixed[4] = { rows, columns, seed, -1 };
	char text[8] = "abc";
	for (int i = 0; i < rows; i++)
		for (int j = 0; j < columns; j++)
			cells[i][j] = i * 10 + j;
	calls++;
	__asm__ volatile("" ::"r"(cells), "r"(fixed), "r"(text) : "memory");
	{
		int rows = seed * 9; // hides the argument
		park_in_call();
		sink = rows;
	}
	return (int)cells[1][1] + fixed[2] + calls + text[0];
}

static inline __attribute__((always_inline)) int through_pointer(const int *value)
{
	int copy = *value + 1;
	park_in_call();
	return copy + *value;
}

static SEPARATE int in_pieces(struct grid by_value, struct flags bits, int a, int b, int c, int d,
			      int on_stack)
{
	struct point split = { by_value.residual + seed, a };
	struct {
		int low, high;
	} pair = { b * seed, c * seed };
	int never_stored = d * seed;
	int result = through_pointer(&never_stored);
	return result + (int)(split.x * split.y) + pair.low * pair.high + on_stack + bits.delta;
}

static SEPARATE long recurses(int depth, long product)
{
	if (!depth) {
		park_in_call();
		return product;
	}
	long below = recurses(depth - 1, product * depth);
	sink = below;
	return below + depth;
}

static void *first(void *number)
{
	per_thread += (long)number + 1;
	thread_point.y = seed;
	sink = (long)in_registers(seed + 1, seed * 2.5, 0.1f * (float)seed,
				  (struct point){ seed, -8 });
	return NULL;
}

static void *second(void *number)
{
	long kept = seed * 111L;
	per_thread += (long)number + 1;
	sink = forgets_arguments(kept, 17, 0.75);
	sink = kept + forgets_arguments(seed, seed, seed);
	return NULL;
}

static void *third_thread(void *number)
{
	struct grid *heap = malloc(sizeof(*heap));
	*heap = grid;
	heap->n = seed + (int)(long)number;
	sink = with_arrays(seed - 1, seed);
	sink = heap->n + table_size + hidden;
	free(heap);
	return NULL;
}

static void *fourth(void *number)
{
	sink = in_pieces(grid, flags, seed, seed + 1, seed + 2, seed + 3, seed + (int)(long)number);
	return NULL;
}

static void *fifth(void *number)
{
	sink = recurses(seed, (long)number);
	return NULL;
}

int main(void)
{
	static void *(*const functions[])(void *) = { first, second, third_thread, fourth, fifth };
	callback = first;
	return run_parked(functions, 5);
}
