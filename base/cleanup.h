// Cleanup attributes: a variable marked with one is released when it goes out of scope.
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function##_at_exit)))

// Makes CLEANUP(function) available for pointers of this type. NULL is left alone.
#define DEFINE_CLEANUP(type, function)                                                             \
	static inline void function##_at_exit(typeof(type) *variable)                              \
	{                                                                                          \
		if (*variable)                                                                     \
			function(*variable);                                                       \
	}

// Moves a value out of a marked variable.
#define take_ptr(variable)                                                                         \
	({                                                                                         \
		typeof(variable) taken_ = (variable);                                              \
		(variable) = NULL;                                                                 \
		taken_;                                                                            \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void free_at_exit(void *variable)
{
	free(*(void **)variable);
}

static inline void close_at_exit(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

#define cleanup_free CLEANUP(free)
#define cleanup_close CLEANUP(close)
#define cleanup_fclose CLEANUP(fclose)
#define cleanup_closedir CLEANUP(closedir)
