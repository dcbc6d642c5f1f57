// The values of collectors' text fields, which rows carry as numbers. Each text is sent once.
//
// Each field of each collector may bring a limited number of texts to an experiment on one host.
// A flood of file names or probe keys therefore leaves all other fields as they are.
#pragma once

#include <expsh/collector.h>
#include <stddef.h>
#include <stdint.h>

struct run;

struct labels {
	struct label *texts;
	struct label_quota *quotas;
	// The last label of each field. Most records repeat it, and are spared a search.
	const struct label *recent[EXPSH_MAX_FIELDS];
};

// Returns the number of `text` as a value of the run's field with that index. Past the field's
// limit, new texts all get the number of "[others]". A text is cut at 4,096 bytes. The views say
// both.
int64_t labels_number(struct run *run, size_t field, const char *text);
void labels_clear(struct labels *labels);
