// The text of /proc, and the instructions that are emulated.
#include <sys/mman.h>

#include "hostd/arch/arch.h"
#include "hostd/kernel/counters.h"
#include "hostd/kernel/maps.h"
#include "hostd/kernel/task.h"
#include "tests/unit/unit.h"

TEST(a_threads_name_cannot_shift_its_fields)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *name = JUMBLE(7, ")", "(", " ", "R ", "1", "\n", "\xc3");
		cleanup_buffer struct buffer text = { 0 };
		buffer_printf(&text, "7 (%s) S", name);
		for (int field = 4; field <= 52; field++)
			buffer_printf(&text, " %d", field);
		struct task_stat stat;
		assert_true(task_stat_parse(buffer_text(&text), &stat));
		assert_string_equal(stat.name, name);
		assert_true(stat.state == 'S' && stat.parent == 4 && stat.start == 22 &&
			    stat.cpu == 39);
		cleanup_free char *cut = xstrndup(buffer_text(&text), below(100));
		assert_false(task_stat_parse(cut, &stat));
	}
}

TEST(mappings_with_any_path)
{
	for (int round = 0; round < ROUNDS; round++) {
		cleanup_free char *tail = JUMBLE(6, "a", " ", "-", ":", "00", " (deleted)");
		cleanup_free char *line =
			xasprintf("7f00-7fff r-xp 00001000 fe:01 42      /%s\n", tail);
		cleanup_free char *cut = xstrndup(line, below(32));
		struct mapping mapping;
		assert_true(maps_parse_line(line, &mapping));
		assert_true(mapping.begin == 0x7f00 && mapping.offset == 0x1000 &&
			    mapping.inode == 42);
		assert_string_equal(mapping.path + 1, tail);
		assert_false(maps_parse_line(cut, &mapping));
	}
}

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
	assert_true(effect.stores && effect.address == 0xff8 && effect.value == 5);
	assert_true(arch_emulate((const uint8_t[8]){ 0x48, 0x81, 0xec, 0xf8, 0x0f }, &registers,
				 &effect)); // sub
	assert_true(!effect.stores && arch_sp(&registers) == 0 && arch_pc(&registers) == 9);
	assert_int_equal(registers.raw.eflags, 0x246); // zero, even parity
	assert_false(arch_emulate((const uint8_t[8]){ 0x48, 0x89, 0x07 }, &registers,
				  &effect)); // a store
	assert_false(arch_can_step((const uint8_t[8]){ 0x0f, 0x05 }));
}

TEST(counts_are_scaled_only_within_one_kind_of_core)
{
	struct counter_estimate shared =
		counters_estimate(&(struct counter_reading){ 300, 100, 25 }, 1);
	assert_int_equal(shared.count, 1200);
	assert_int_equal(shared.scaled_for, 75);

	struct counter_estimate never =
		counters_estimate(&(struct counter_reading){ 0, 100, 0 }, 1);
	assert_int_equal(never.count, 0);
	assert_int_equal(never.uncounted, 100);

	const struct counter_reading kinds[] = { { 300, 100, 25 }, { 50, 100, 60 } };
	struct counter_estimate hybrid = counters_estimate(kinds, LENGTH(kinds));
	assert_int_equal(hybrid.count, 350);
	assert_int_equal(hybrid.uncounted, 15);
}

GROUP(agent_tests, cmocka_unit_test(counts_are_scaled_only_within_one_kind_of_core),
      cmocka_unit_test(a_threads_name_cannot_shift_its_fields),
      cmocka_unit_test(mappings_with_any_path),
      cmocka_unit_test(emulated_moves_do_what_the_processor_does),
      cmocka_unit_test(emulated_prologues))
