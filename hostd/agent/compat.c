// What glibc 2.28 lacks of the functions that the agent and its static libraries call. It is linked
// in only against such a glibc, and includes no system header, as those would rename some of these
// functions.
#include "hostd/arch/glibc.h"

enum {
	ERRORS = 134
};

int __xstat(int layout, const char *path, void *ret);
int __lxstat(int layout, const char *path, void *ret);
int __fxstat(int layout, int fd, void *ret);
int __fxstatat(int layout, int folder, const char *path, void *ret, int flags);

// Defines a function that returns the result of a call.
#define AS(declaration, call)                                                                      \
	declaration;                                                                               \
	declaration                                                                                \
	{                                                                                          \
		return call;                                                                       \
	}

AS(int stat(const char *path, void *ret), __xstat(STAT_LAYOUT, path, ret))
AS(int stat64(const char *path, void *ret), __xstat(STAT_LAYOUT, path, ret))
AS(int lstat(const char *path, void *ret), __lxstat(STAT_LAYOUT, path, ret))
AS(int lstat64(const char *path, void *ret), __lxstat(STAT_LAYOUT, path, ret))
AS(int fstat(int fd, void *ret), __fxstat(STAT_LAYOUT, fd, ret))
AS(int fstat64(int fd, void *ret), __fxstat(STAT_LAYOUT, fd, ret))
AS(int fstatat(int folder, const char *path, void *ret, int flags),
   __fxstatat(STAT_LAYOUT, folder, path, ret, flags))

static const char *const error_names[ERRORS] = {
#include "hostd/agent/error_names.inc"
};

AS(const char *strerrorname_np(int code), code >= 0 && code < ERRORS ? error_names[code] : 0)

// From glibc 2.38 on, its headers ask for these, which also read 0b101.
long strtol(const char *text, char **end, int base);
unsigned long strtoul(const char *text, char **end, int base);
int __isoc99_vsscanf(const char *text, const char *format, __builtin_va_list args);
int __isoc99_vfscanf(void *file, const char *format, __builtin_va_list args);

AS(long __isoc23_strtol(const char *text, char **end, int base), strtol(text, end, base))
AS(long __isoc23_strtoll(const char *text, char **end, int base), strtol(text, end, base))
AS(unsigned long __isoc23_strtoul(const char *text, char **end, int base), strtoul(text, end, base))
AS(unsigned long __isoc23_strtoull(const char *text, char **end, int base),
   strtoul(text, end, base))

#define SCANNER(name, source, scan)                                                                \
	int name(source from, const char *format, ...);                                            \
	int name(source from, const char *format, ...)                                             \
	{                                                                                          \
		__builtin_va_list args;                                                            \
		__builtin_va_start(args, format);                                                  \
		int count = scan(from, format, args);                                              \
		__builtin_va_end(args);                                                            \
		return count;                                                                      \
	}

SCANNER(__isoc23_sscanf, const char *, __isoc99_vsscanf)
SCANNER(__isoc23_fscanf, void *, __isoc99_vfscanf)
