// Chooses the programs for a host's processor.
#include "base/alloc.h"
#include "cli/fleet/transport/payload.h"
#include "protocol/machines.h"

unsigned payload_machine(const struct payload *payload)
{
	return machine_of_file(payload->agent.bytes, payload->agent.size);
}

const struct payload *payload_for(unsigned machine)
{
	array_each(payload, payloads, payload_count)
		if (payload_machine(payload) == machine)
			return payload;
	return payloads;
}
