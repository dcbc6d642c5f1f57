// What the shell takes to each host, built into its binary by payload.S.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct payload_file {
	const uint8_t *bytes;
	size_t size;
};

// The programs for one kind of processor.
struct payload {
	struct payload_file agent, worker, encoder;
	const char *hash; // of the agent, which names it on each host
};

// The first is for the shell's own processor. Another is there if the build had a cross compiler.
extern const struct payload payloads[];
extern const size_t payload_count;
extern const char payload_script[];

// Takes and gives a processor's number, as protocol/machines.h has it.
unsigned payload_machine(const struct payload *payload);
// Returns the first if none is for that processor.
const struct payload *payload_for(unsigned machine);
