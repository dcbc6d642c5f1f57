// Reduces a number, or an array of numbers.
#include "hostd/inspect/summary.h"

#include <inttypes.h>
#include <math.h>

#include "hostd/inspect/array.h"

enum {
	MOST_NUMBERS = 1 << 28,
	DEEPEST_ARRAY = 32,
	CHUNK_BYTES = 32 << 10
};

struct reduction {
	struct inspector *inspector;
	int64_t count, nans, visited;
	double min, max;
	long double sum;
	bool has_reals;
};

static void add(struct reduction *reduction, double number)
{
	reduction->count++;
	if (isnan(number)) {
		reduction->nans++;
		return;
	}
	reduction->min = MIN(reduction->min, number);
	reduction->max = MAX(reduction->max, number);
	reduction->sum += number;
}

static double integer_as_real(const struct type *type, int64_t number)
{
	return type->is_signed ? (double)number : (double)(uint64_t)number;
}

static double decode(const struct type *type, const uint8_t *bytes)
{
	union {
		uint64_t bits;
		double real;
		float single;
	} word;
	memcpy(&word, bytes, sizeof(word));
	if (type->kind == TYPE_REAL)
		return type->size == sizeof(float) ? word.single : word.real;
	unsigned unused_bits = 64 - 8 * type->size;
	uint64_t at_top = word.bits << unused_bits;
	return type->is_signed ? (double)((int64_t)at_top >> unused_bits)
			       : (double)(at_top >> unused_bits);
}

static bool is_plain_number(const struct type *type)
{
	if (type->kind == TYPE_REAL)
		return type->size == sizeof(float) || type->size == sizeof(double);
	return type_is_integer(type) && type->size && type->size <= sizeof(int64_t);
}

// Large arrays are read in chunks, and not through a value for each element.
static void add_row(struct reduction *reduction, const struct type *type, uint64_t address,
		    int64_t count, int64_t stride)
{
	uint8_t chunk[CHUNK_BYTES + sizeof(uint64_t)] = { 0 };
	int64_t at_once = stride > 0 ? MAX(CHUNK_BYTES / MAX(stride, (int64_t)type->size), 1) : 1;
	reduction->has_reals |= type->kind == TYPE_REAL;
	for (int64_t done = 0; done < count; done += at_once) {
		int64_t part = MIN(at_once, count - done);
		uint64_t start = address + done * stride;
		if (!inspector_read(reduction->inspector, start, chunk,
				    (part - 1) * stride + type->size)) {
			inspector_fail(reduction->inspector, FAULT_UNAVAILABLE,
				       "unreadable at or after 0x%" PRIx64, start);
			return;
		}
		for (int64_t i = 0; i < part; i++)
			add(reduction, decode(type, chunk + i * stride));
	}
}

static void add_number(struct reduction *reduction, const struct value *value)
{
	struct inspector *inspector = reduction->inspector;
	if (!type_is_integer(&value->type) && value->type.kind != TYPE_REAL)
		inspector_fail(
			inspector, FAULT_MISTAKE,
			"-v summary needs numbers, and not %s: choose a member or a range, as in "
			"p[0:99].mass",
			type_name(inspector, &value->type));
	struct term number = value_number(inspector, value);
	reduction->has_reals |= number.is_real;
	add(reduction, number.is_real ? number.value.real
				      : integer_as_real(&value->type, number.value.integer));
}

static void check_size(struct reduction *reduction, const struct shape *shape)
{
	int64_t count = 1;
	array_each(dimension, shape->dimensions, shape->rank) {
		count *= dimension->count.value.integer;
		if (!dimension->has_count)
			inspector_fail(reduction->inspector, FAULT_UNAVAILABLE,
				       "of unknown length: give a range");
	}
	if (reduction->count + count > MOST_NUMBERS || reduction->visited > MOST_NUMBERS / 64)
		inspector_fail(
			reduction->inspector, FAULT_UNAVAILABLE,
			"over a summary's limit of %d million numbers or %d million rows: give a "
			"range",
			MOST_NUMBERS / 1000000, MOST_NUMBERS / 64 / 1000000);
}

static void add_value(struct reduction *reduction, const struct value *value, int depth)
{
	struct inspector *inspector = reduction->inspector;
	struct value array;
	reduction->visited++;
	if (depth == DEEPEST_ARRAY || !array_open(inspector, value, &array)) {
		add_number(reduction, value);
		return;
	}
	if (!inspector->fault)
		check_size(reduction, array.shape);
	if (inspector->fault)
		return;

	const struct shape *shape = array.shape;
	size_t outermost = array_outermost(shape);
	const struct dimension *dimension = &shape->dimensions[outermost];
	int64_t count = dimension->count.value.integer;
	struct term address;
	if (shape->rank == 1 && is_plain_number(&shape->element) &&
	    value_find_address(inspector, &array, &address)) {
		add_row(reduction, &shape->element, address.value.integer, count,
			dimension->stride.value.integer);
		return;
	}
	for (int64_t i = 0; i < count && !inspector->fault; i++) {
		size_t mark = inspector->scratch_count;
		struct value element = array_index(inspector, &array, outermost,
						   term_add(inspector, dimension->lower, i));
		add_value(reduction, &element, depth + 1);
		inspector_sweep_back_to(inspector, mark);
	}
}

Wire__Summary *summary_of(struct inspector *inspector, const struct value *value)
{
	struct reduction reduction = { .inspector = inspector, .min = INFINITY, .max = -INFINITY };
	add_value(&reduction, value, 0);
	if (inspector->fault)
		return NULL;
	return NEW_BODY(Summary, summary, .count = reduction.count, .nans = reduction.nans,
			.min = reduction.min, .max = reduction.max, .sum = (double)reduction.sum,
			.has_reals = reduction.has_reals);
}
