// Divides a view's figures by thread and time, so that a saved page can select those without expsh.
// The page only adds up the parts; which samples a row has is still decided by the query layer.
#pragma once

#include "cli/views/profile.h"

// The sums of all views of one page. Many views need the same, which are made and saved only once.
struct parts_pool {
	json_t *sums;	 // an array, to which views refer by index
	json_t *indexes; // by a description of the query
};

// Takes a profile and the table that has been made of it. Gives NULL if the view's figures do not
// add up, or its condition is about code or sums. A large view is divided more coarsely. It blocks,
// and may run in any thread.
struct error *parts_make(const struct profile *profile, const struct table *table,
			 struct parts_pool *pool, json_t **ret);
