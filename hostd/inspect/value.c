// Reads values from their locations.
#include "hostd/inspect/value.h"

#include "hostd/inspect/variable.h"

struct value value_computed(struct inspector *inspector, const struct type *type, struct term term)
{
	struct piece piece = { .kind = PIECE_NUMBER, .bits = WHOLE_VALUE, .term = term };
	return (struct value){ .type = *type, .location = location_of_piece(inspector, piece) };
}

struct value value_in_memory(struct inspector *inspector, const struct value *origin,
			     const struct type *type, struct term address)
{
	return (struct value){ .type = *type,
			       .location = location_in_memory(inspector, address),
			       .frame = origin->frame };
}

struct value value_within(struct inspector *inspector, const struct value *outer,
			  const struct type *type, struct term offset)
{
	struct term address;
	if (offset.formula && value_find_address(inspector, outer, &address))
		return value_in_memory(inspector, outer, type,
				       term_apply(inspector, ADD, address, offset));
	return (struct value){ .type = *type,
			       .location = outer->location,
			       .bit_offset = outer->bit_offset +
					     8 * (uint64_t)term_known(inspector, offset),
			       .frame = outer->frame };
}

// Finds the piece that has a bit of the location, and makes the offset count from that piece. An
// offset into a whole value in memory may be negative, as after a negative subscript.
static const struct piece *find_piece(const struct location *location, uint64_t *offset)
{
	static const struct piece beyond_the_end = { .bits = WHOLE_VALUE };
	array_each(piece, location->pieces, location->count) {
		if (piece->bits == WHOLE_VALUE || *offset < piece->bits)
			return piece;
		*offset -= piece->bits;
	}
	return &beyond_the_end;
}

static void fail_on_piece(struct inspector *inspector, const struct piece *piece)
{
	const char *reason = piece->reason ?: "optimized out";
	if (piece->kind == PIECE_POINTER)
		reason = "optimized out, but what it points to may be there";
	inspector_fail(inspector, FAULT_UNAVAILABLE, "%s", reason);
}

bool value_find_address(struct inspector *inspector, const struct value *value, struct term *ret)
{
	const struct piece *piece = value->location.pieces;
	if (value->location.count != 1 || piece->kind != PIECE_MEMORY || value->bit_size)
		return false;
	*ret = term_add(inspector, piece->term, (int64_t)value->bit_offset / 8);
	return true;
}

struct term value_address(struct inspector *inspector, const struct value *value)
{
	struct term address = term_integer(0);
	if (value_find_address(inspector, value, &address))
		return address;
	const struct piece *piece = find_piece(&value->location, &(uint64_t){ value->bit_offset });
	if (piece->kind == PIECE_ABSENT)
		fail_on_piece(inspector, piece);
	inspector_fail(inspector, FAULT_UNAVAILABLE, "without an address");
	return address;
}

// The bits must lie within 8 consecutive bytes of the piece.
static struct term read_piece(struct inspector *inspector, const struct piece *piece,
			      uint64_t offset, unsigned count)
{
	unsigned skipped = offset % 8;
	size_t bytes = (skipped + count + 7) / 8;
	struct term word = term_integer(0);
	switch (piece->kind) {
	case PIECE_MEMORY:
		word = term_load(inspector, term_add(inspector, piece->term, (int64_t)offset >> 3),
				 bytes);
		if (count == 8 * bytes)
			return word;
		break;
	case PIECE_BYTES:
		memcpy(&word.value, piece->bytes + offset / 8, bytes);
		break;
	case PIECE_NUMBER:
		if (offset + count > 64)
			fail_on_piece(inspector, piece);
		word = piece->term;
		if (word.is_real)
			word = term_to_bits(inspector, word, MIN(piece->bits, offset + count) / 8);
		skipped = offset;
		break;
	default:
		fail_on_piece(inspector, piece);
	}
	word = term_apply(inspector, RIGHT, word, term_integer(skipped));
	return term_cut(inspector, word, count, false);
}

struct term value_bits(struct inspector *inspector, const struct value *value, uint64_t offset,
		       unsigned count)
{
	struct term bits = term_integer(0);
	for (unsigned done = 0; done < count && !inspector->fault;) {
		uint64_t in_piece = value->bit_offset + offset + done;
		const struct piece *piece = find_piece(&value->location, &in_piece);
		unsigned part = MIN(count - done, 64 - in_piece % 8);
		if (piece->bits != WHOLE_VALUE)
			part = MIN(part, piece->bits - in_piece);
		struct term more = read_piece(inspector, piece, in_piece, part);
		more = term_apply(inspector, LEFT, more, term_integer(done));
		bits = term_apply(inspector, BIT_OR, more, bits);
		done += part;
	}
	return bits;
}

// Both long double and __float128 take 16 bytes. They are rounded to a double.
static struct term read_wide_real(struct inspector *inspector, const struct value *value)
{
	Dwarf_Die die = value->type.die;
	const char *name = dwarf_diename(&die) ?: "";
	bool is_quadruple = strstr(name, "128") || strstr(name, "kind=16");
	union {
		int64_t words[2];
		long double extended;
		arch_quadruple quadruple;
	} number;
	number.words[0] = term_known(inspector, value_bits(inspector, value, 0, 64));
	number.words[1] =
		term_known(inspector, value_bits(inspector, value, 64,
						 is_quadruple ? 64 : ARCH_LONG_DOUBLE_BITS - 64));
	return term_real(is_quadruple ? (double)number.quadruple : (double)number.extended);
}

static struct term read_real(struct inspector *inspector, const struct value *value)
{
	const struct piece *piece = value->location.pieces;
	if (value->location.count == 1 && piece->kind == PIECE_NUMBER && piece->term.is_real)
		return piece->term;
	size_t size = value->type.size;
	if (size == sizeof(long double))
		return read_wide_real(inspector, value);
	if (size != sizeof(float) && size != sizeof(double))
		inspector_fail(inspector, FAULT_UNAVAILABLE, "of a type that is not supported");
	return term_from_bits(inspector, value_bits(inspector, value, 0, 8 * size), size);
}

struct term value_number(struct inspector *inspector, const struct value *value)
{
	const struct type *type = &value->type;
	if (type->kind == TYPE_REAL)
		return read_real(inspector, value);
	bool is_address = type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;
	unsigned bits = value->bit_size ?: 8 * type->size;
	if (!(type_is_integer(type) || is_address) || !bits || bits > 64) {
		inspector_fail(inspector, FAULT_MISTAKE, "a value of the type %s is no number",
			       type_name(inspector, type));
		return term_integer(0);
	}
	struct term number = value_bits(inspector, value, 0, bits);
	return type->is_signed ? term_cut(inspector, number, bits, true) : number;
}

struct value value_pointee(struct inspector *inspector, const struct value *pointer)
{
	struct type target = type_target(inspector, &pointer->type);
	const struct piece *piece =
		find_piece(&pointer->location, &(uint64_t){ pointer->bit_offset });
	if (piece->kind == PIECE_POINTER) {
		Dwarf_Die die = piece->target;
		struct value variable = variable_value(inspector, pointer->frame, &die);
		return value_within(inspector, &variable, &target, piece->term);
	}
	struct term address = value_number(inspector, pointer);
	if (pointer->type.kind == TYPE_REFERENCE && term_is(address, 0))
		inspector_fail(inspector, FAULT_UNAVAILABLE, "not associated");
	return value_in_memory(inspector, pointer, &target, address);
}

struct value value_resolved(struct inspector *inspector, const struct value *value)
{
	struct value resolved = *value;
	// A Fortran pointer that is an argument is a reference to a pointer.
	for (int i = 0; i < 2 && resolved.type.kind == TYPE_REFERENCE; i++)
		resolved = value_pointee(inspector, &resolved);
	return resolved;
}
