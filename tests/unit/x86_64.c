// What is particular to x86-64: emulation against the processor, and the decoder against objdump.
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strings.h"
#include "hostd/arch/arch.h"
#include "hostd/arch/instruction.h"
#include "hostd/symbols/operand.h"
#include "tests/unit/unit.h"

// Runs an instruction with rdi, rsi, rdx, rcx, r8 and r9 set, and gives a sum of all six.
static uint64_t execute(uint8_t *page, const uint8_t *code, size_t size, const uint64_t in[6])
{
	// mov rax, rdi; then for each of the others: lea rax, [REGISTER + 2 * rax]; ret
	static const uint8_t sum[] = "\x48\x89\xf8\x48\x8d\x04\x46\x48\x8d\x04\x42\x48\x8d\x04\x41"
				     "\x49\x8d\x04\x40\x49\x8d\x04\x41\xc3";
	memcpy(mempcpy(page, code, size), sum, sizeof(sum));
	return ((uint64_t(*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t))page)(
		in[0], in[1], in[2], in[3], in[4], in[5]);
}

TEST(emulated_moves_do_what_the_processor_does)
{
	static const unsigned numbers[] = { 7, 6, 2, 1, 8, 9 };
	uint8_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int round = 0; round < ROUNDS; round++) {
		unsigned from = numbers[below(6)], to = numbers[below(6)];
		uint8_t code[ARCH_CODE_BYTES] = { 0x40 | below(2) << 3 | from / 8 << 2 | to / 8,
						  0x89, 0xc0 | from % 8 << 3 | to % 8 };
		uint64_t in[6], sum = 0;
		array_each(value, in, 6)
			*value = (uint64_t)random() << 32 | random();
		struct registers registers = { { .rdi = in[0],
						 .rsi = in[1],
						 .rdx = in[2],
						 .rcx = in[3],
						 .r8 = in[4],
						 .r9 = in[5],
						 .cs = 0x33 } };
		assert_true(arch_emulate(code, &registers, &(struct emulation){ 0 }));
		for (size_t i = 0; i < 6; i++)
			sum = 2 * sum + arch_argument(&registers, i);
		assert_int_equal(sum, execute(page, code, arch_pc(&registers), in));
	}
	munmap(page, 4096);
}

TEST(emulated_prologues)
{
	struct registers registers = { { .rsp = 0x1000, .r12 = 5, .cs = 0x33, .eflags = 0x202 } };
	struct emulation effect;
	assert_true(
		arch_emulate((const uint8_t[8]){ 0x41, 0x54 }, &registers, &effect)); // push %r12
	assert_true(effect.word_count == 1 && effect.address == 0xff8 && effect.words[0] == 5);
	assert_true(arch_emulate((const uint8_t[8]){ 0x48, 0x81, 0xec, 0xf8, 0x0f }, &registers,
				 &effect)); // sub
	assert_true(!effect.word_count && arch_sp(&registers) == 0 && arch_pc(&registers) == 9);
	assert_int_equal(registers.raw.eflags, 0x246); // zero, even parity
	assert_false(arch_emulate((const uint8_t[8]){ 0x48, 0x89, 0x07 }, &registers,
				  &effect)); // a store
	assert_false(arch_can_step((const uint8_t[8]){ 0x0f, 0x05 }));
}

// A line is "ADDRESS:<tab>BYTES<tab>TEXT". Returns false for any other.
bool check_listing_line(char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	char *text = strrchr(line, '\t');
	if (*rest != ':' || !text || text == rest + 1 || strstr(text, "(bad)"))
		return false;
	*text++ = '\0';
	uint8_t bytes[32] = { 0 };
	size_t length = 0;
	for (rest++; rest[strspn(rest, " \t")]; length++)
		bytes[length] = strtoul(rest, &rest, 16);
	// objdump joins an fwait to the instruction after it.
	if (bytes[0] == 0x9b)
		return false;
	struct instruction instruction;
	if (!arch_decode(bytes, sizeof(bytes), address, &instruction) ||
	    instruction.length != length)
		fail_msg("the length of %s at %" PRIx64, text, address);
	const char *comment = strstr(text, "# ");
	if (instruction.operand != (comment ? strtoull(comment + 1, NULL, 16) : 0))
		fail_msg("the operand of %s at %" PRIx64, text, address);
	bool is_direct = (*text == 'j' || starts_with(text, "call")) && !strchr(text, '*');
	if (is_direct && instruction.target != strtoull(strchr(text, ' '), NULL, 16))
		fail_msg("the target of %s at %" PRIx64, text, address);
	return true;
}

static int64_t value_of(const char *text)
{
	static const int64_t memory[] = { 11, -22, 33 };
	uint64_t registers[ARCH_DWARF_REGISTERS] = { 0 };
	registers[arch_register_number("rax", 3)] = 0x1fffffffe;
	registers[arch_register_number("rbp", 3)] = (uintptr_t)&memory[2];
	registers[arch_register_number("rcx", 3)] = 1;
	return evaluate_operand(text, registers);
}

TEST(markers_operands)
{
	assert_int_equal(value_of("-4@%eax"), -2);
	assert_int_equal(value_of("4@%eax"), 0xfffffffe);
	assert_int_equal(value_of("-2@$-7"), -7);
	assert_int_equal(value_of("-8@-16(%rbp,%rcx,8)"), -22);
	assert_int_equal(value_of("8@(%rbp)"), 33);
	assert_int_equal(value_of("1@%al"), 0xfe);
	assert_int_equal(value_of("8@%xmm0"), 0);
	assert_int_equal(arch_register_number("r13d", 4), 13);
	assert_int_equal(arch_register_number("sil", 3), 4);
	struct arch_operand variable;
	assert_true(arch_operand_parse("8+total-2(%rip)", &variable));
	assert_true(variable.is_memory && variable.offset == 6 && variable.base == -1);
	assert_int_equal(variable.variable_length, strlen("total"));
	assert_memory_equal(variable.variable, "total", strlen("total"));
}

GROUP(processor_tests, cmocka_unit_test(markers_operands),
      cmocka_unit_test(emulated_moves_do_what_the_processor_does),
      cmocka_unit_test(emulated_prologues))
