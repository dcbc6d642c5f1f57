// What is particular to arm64: emulation against the processor, and the decoder against objdump.
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strings.h"
#include "hostd/arch/arch.h"
#include "hostd/arch/instruction.h"
#include "hostd/symbols/operand.h"
#include "tests/unit/unit.h"

// Returns a branch on x0 or on the flags, to the instruction after the next.
static uint32_t random_branch(void)
{
	uint32_t wide = below(2) << 31, negated = below(2) << 24, distance = 2 << 5;
	switch (below(3)) {
	case 0:
		return 0x54000000 | distance | below(16); // b.cond
	case 1:
		return 0x34000000 | wide | negated | distance; // cbz, cbnz
	default:
		return 0x36000000 | wide | negated | below(32) << 19 | distance; // tbz, tbnz
	}
}

static bool processor_takes(uint32_t *page, uint32_t branch, uint64_t value, uint64_t flags)
{
	// msr nzcv, x1; mov w2, 1; the branch; mov w2, 0; mov w0, w2; ret
	const uint32_t code[] = {
		0xd51b4201, 0x52800022, branch, 0x52800002, 0x2a0203e0, 0xd65f03c0
	};
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache((char *)page, (char *)page + sizeof(code));
	return ((int (*)(uint64_t, uint64_t))page)(value, flags);
}

TEST(emulated_branches_go_where_the_processor_goes)
{
	uint32_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int round = 0; round < ROUNDS; round++) {
		const uint32_t code[] = { random_branch(), 0 };
		uint64_t value = (uint64_t)below(4) << below(64), flags = below(16) << 28;
		struct registers registers = { .raw = { .regs = { value }, .pstate = flags } };
		assert_true(
			arch_emulate((const uint8_t *)code, &registers, &(struct emulation){ 0 }));
		assert_int_equal(arch_pc(&registers),
				 processor_takes(page, code[0], value, flags) ? 8 : 4);
	}
	munmap(page, 4096);
}

TEST(an_emulated_prologue)
{
	const uint32_t push[] = { 0xa9be7bfd, 0 }; // stp x29, x30, [sp, -32]!
	struct registers registers = { .raw = { .regs = { [29] = 5, [30] = 6 }, .sp = 0x1000 } };
	struct emulation effect;
	assert_true(arch_emulate((const uint8_t *)push, &registers, &effect));
	assert_true(effect.address == 0xfe0 && effect.words[0] == 5 && effect.words[1] == 6);
	assert_true(arch_sp(&registers) == 0xfe0 && arch_pc(&registers) == 4);
}

static bool is_one_of(const char *mnemonic, const char *list)
{
	cleanup_free char *word = xasprintf(" %s ", mnemonic);
	return strstr(list, word);
}

// Returns the address that objdump has named in the operands, as in "x0, 1a2b0 <name+0x10>".
static uint64_t named_address(const char *operands)
{
	const char *end = strstr(operands, " <");
	const char *blank = memrchr(operands, ' ', end - operands);
	return strtoull(blank ? blank : operands, NULL, 16);
}

// A line is "ADDRESS:<tab>WORD<tab>MNEMONIC<tab>OPERANDS". Returns false for any other.
bool check_listing_line(char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (!starts_with(rest, ":\t"))
		return false;
	uint32_t word = strtoul(rest + 1, &rest, 16);
	rest += strspn(rest, " \t");
	const char *mnemonic = strsep(&rest, "\t\n");
	struct instruction instruction;
	assert_true(arch_decode((const uint8_t *)&word, sizeof(word), address, &instruction));
	bool is_direct =
		starts_with(mnemonic, "b.") || is_one_of(mnemonic, " b bl cbz cbnz tbz tbnz ");
	if (instruction.target != (is_direct ? named_address(rest) : 0))
		fail_msg("the target of %s at %" PRIx64, mnemonic, address);
	bool has_operand = !is_direct && rest && strstr(rest, " <");
	if (instruction.operand != (has_operand ? named_address(rest) : 0))
		fail_msg("the operand of %s at %" PRIx64, mnemonic, address);
	if ((instruction.kind == INSTRUCTION_RETURN) != is_one_of(mnemonic, " ret retaa retab ") ||
	    (instruction.kind == INSTRUCTION_CALL) != is_one_of(mnemonic, " bl blr ") ||
	    (instruction.kind == INSTRUCTION_SYSTEM_CALL) != is_one_of(mnemonic, " svc "))
		fail_msg("the kind of %s at %" PRIx64, mnemonic, address);
	return true;
}

static int64_t value_of(const char *text)
{
	static const int64_t memory[] = { 11, -22, 33 };
	uint64_t registers[ARCH_DWARF_REGISTERS] = { 0 };
	registers[arch_register_number("x0", 2)] = 0x1fffffffe;
	registers[arch_register_number("sp", 2)] = (uintptr_t)&memory[0];
	registers[arch_register_number("x9", 2)] = 1;
	return evaluate_operand(text, registers);
}

TEST(markers_operands)
{
	assert_int_equal(value_of("-4@x0"), -2);
	assert_int_equal(value_of("4@w0"), 0xfffffffe);
	assert_int_equal(value_of("-2@-7"), -7);
	assert_int_equal(value_of("8@[sp, 16]"), 33);
	assert_int_equal(value_of("-8@[sp, x9, lsl 3]"), -22);
	assert_int_equal(value_of("8@[sp]"), 11);
	assert_int_equal(arch_operand_length("8@[sp, 16] 4@x0"), strlen("8@[sp, 16]"));
}

GROUP(processor_tests, cmocka_unit_test(markers_operands),
      cmocka_unit_test(emulated_branches_go_where_the_processor_goes),
      cmocka_unit_test(an_emulated_prologue))
