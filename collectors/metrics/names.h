// The metrics of a host, with Performance Co-Pilot's names, and where in /proc each is found.
#pragma once

#include <stdbool.h>

#include "collectors/metrics/proctable.h"

struct known_metric {
	const char *name;
	enum metric_file file;
	const char *key; // the line's first word; if a glob, each line that matches is an instance
	int column;	 // among the numbers after the key, from 0
	bool is_counter;
	const char *unit;
	double scale; // from the number in the file to the unit; 0 stands for the size of a page
	const char *summary;
	const char *instances; // what the metric's instances are, for the list of metrics
	const char *instance;  // which one this entry is, where one line holds several
	const char *total;     // the name of the sum over all real devices, if there is one
};

// Ends with an entry that has no name.
extern const struct known_metric known_metrics[];
