// What a BPF program needs to know of the processor. The build defines the host's macro for it.
#pragma once

#ifdef __x86_64__
#include "hostd/arch/x86_64/include/bpf.h"
#elif defined(__aarch64__)
#include "hostd/arch/arm64/include/bpf.h"
#endif
