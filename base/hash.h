// uthash, with the two idioms that the project needs everywhere.
#pragma once

#include <uthash.h>

// Visits in order of insertion. The current item may be deleted.
#define hash_each(item, table)                                                                     \
	for (typeof(*(table)) *item = (table), *item##_next;                                       \
	     (item) && (item##_next = (item)->hh.next, 1); (item) = item##_next)

#define hash_free(table, free_item)                                                                \
	do {                                                                                       \
		typeof(table) first_ = (table);                                                    \
		HASH_CLEAR(hh, table);                                                             \
		hash_each(item_, first_)                                                           \
			free_item(item_);                                                          \
	} while (0)
