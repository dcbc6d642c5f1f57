// arm64: the ABI of glibc before 2.33.
#pragma once

enum {
	STAT_LAYOUT = 0 // _STAT_VER, which __xstat and its kin take first
};
