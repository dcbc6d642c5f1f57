// What the shell takes to each host, built into its binary by payload.S.
#pragma once

extern const char payload_agent[], payload_agent_end[];
extern const char payload_agent_hash[];
extern const char payload_worker[], payload_worker_end[];
extern const char payload_encoder[], payload_encoder_end[];
extern const char payload_script[];
