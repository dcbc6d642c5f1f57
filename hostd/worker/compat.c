// What glibc 2.28 lacks of the functions that the worker and its static libraries call. It is
// linked in only against such a glibc, and includes no system header, as those would rename some of
// these functions.
#include "hostd/arch/glibc.h"

int __xstat(int layout, const char *path, void *ret);
int __lxstat(int layout, const char *path, void *ret);

// Defines a function that returns the result of a call.
#define AS(declaration, call)                                                                      \
	declaration;                                                                               \
	declaration                                                                                \
	{                                                                                          \
		return call;                                                                       \
	}

AS(int stat(const char *path, void *ret), __xstat(STAT_LAYOUT, path, ret))
AS(int lstat(const char *path, void *ret), __lxstat(STAT_LAYOUT, path, ret))

// From glibc 2.38 on, its headers ask for these, which also read 0b101.
long strtol(const char *text, char **end, int base);
unsigned long strtoul(const char *text, char **end, int base);

AS(long __isoc23_strtol(const char *text, char **end, int base), strtol(text, end, base))
AS(long __isoc23_strtoll(const char *text, char **end, int base), strtol(text, end, base))
AS(unsigned long __isoc23_strtoul(const char *text, char **end, int base), strtoul(text, end, base))
AS(unsigned long __isoc23_strtoull(const char *text, char **end, int base),
   strtoul(text, end, base))
