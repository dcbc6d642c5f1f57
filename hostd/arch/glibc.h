// What worker/compat.c needs to know of glibc on this processor. It must include no system header.
#pragma once

#ifdef __x86_64__
#include "hostd/arch/x86_64/include/glibc.h"
#elif defined(__aarch64__)
#include "hostd/arch/arm64/include/glibc.h"
#endif
