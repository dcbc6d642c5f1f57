// Whether a function's frame is there.
#include "hostd/inspect/prologue.h"

#include <dwarf.h>

// The unwind rule for the canonical frame address: a register plus an offset, up to `end`.
struct frame_rule {
	int64_t base; // -1 if it is no such rule
	int64_t offset;
	uint64_t end;
};

static struct frame_rule rule_at(const struct frame *frame, uint64_t pc)
{
	struct frame_rule rule = { .base = -1 };
	cleanup_free Dwarf_Frame *rules = object_frame_rules(frame->module->object, pc);
	Dwarf_Op *operations;
	size_t count;
	if (!rules || dwarf_frame_info(rules, NULL, &rule.end, NULL) < 0 ||
	    dwarf_frame_cfa(rules, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_bregx)
		return rule;
	rule.base = (int64_t)operations->number;
	rule.offset = (int64_t)operations->number2;
	return rule;
}

// Returns the size that the frame has in most of the code that runs with one.
static int64_t usual_frame_size(const struct frame *frame)
{
	struct frame_size {
		int64_t size;
		uint64_t code_bytes;
	};
	cleanup_free struct frame_size *sizes = NULL;
	size_t count = 0;
	uint64_t pc = frame_entry(frame);
	struct frame_size usual = { .size = rule_at(frame, pc).offset };
	const int64_t at_entry = usual.size;
	while (dwarf_haspc(frame->scopes, pc) > 0) {
		struct frame_rule rule = rule_at(frame, pc);
		if (rule.end <= pc)
			break;
		size_t i = 0;
		while (i < count && sizes[i].size != rule.offset)
			i++;
		if (i == count)
			array_push(sizes, count, { .size = rule.offset });
		sizes[i].code_bytes += rule.end - pc;
		if (rule.offset != at_entry && sizes[i].code_bytes > usual.code_bytes)
			usual = sizes[i];
		pc = rule.end;
	}
	return usual.size;
}

// gcc counts slots from the canonical frame address, which never moves. clang counts them from a
// register, which is right only while the frame is whole.
static bool has_valid_base(const struct frame *frame)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *base;
	size_t count;
	if (dwarf_getlocation(dwarf_attr(frame->scopes, DW_AT_frame_base, &attribute), &base,
			      &count) ||
	    count != 1)
		return true;
	struct frame_rule rule = rule_at(frame, frame_pc(frame));
	if (base->atom == DW_OP_reg0 + ARCH_DWARF_FRAME_POINTER)
		return rule.base != ARCH_DWARF_SP;
	if (base->atom == DW_OP_reg0 + ARCH_DWARF_SP && rule.base == ARCH_DWARF_SP)
		return rule.offset == usual_frame_size(frame);
	return true;
}

// The prologue ends at the row of the line table that says so. gcc marks none, and there it ends at
// the function's second row.
static uint64_t prologue_end(const struct frame *frame)
{
	uint64_t entry = frame_entry(frame);
	Dwarf_Die *unit = lines_unit_at(object_lines(frame->module->object), entry);
	Dwarf_Lines *rows;
	size_t count;
	if (!unit || dwarf_getsrclines(unit, &rows, &count))
		return entry;
	uint64_t second_row = 0;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		Dwarf_Addr address;
		bool is_marked;
		if (dwarf_lineaddr(row, &address) || address < entry)
			continue;
		if (dwarf_haspc(frame->scopes, address) <= 0)
			break;
		if (!dwarf_lineprologueend(row, &is_marked) && is_marked)
			return address;
		if (!second_row && address > entry)
			second_row = address;
	}
	return second_row ?: entry;
}

const char *prologue_why_invalid(const struct frame *frame)
{
	if (!frame->registers.is_interrupted || !frame->scope_count)
		return NULL;
	uint64_t pc = frame_pc(frame);
	if (pc == frame_entry(frame) || (pc > frame_entry(frame) && pc < prologue_end(frame)))
		return "not set up until the function's prologue ends";
	if (!has_valid_base(frame))
		return "not there while the function's frame is made or taken down";
	return NULL;
}
