// Keeps a burst of like events short for people.
#include "cli/fleet/digest.h"

#include "base/clock.h"
#include "base/hash.h"
#include "cli/fleet/folded.h"
#include "cli/fleet/hostlist.h"

#define QUIET (500 * MILLISECOND)
#define LONGEST (5 * SECOND)
enum {
	TOLD_IN_FULL = 4
};

struct burst {
	char *key;  // what the events' texts have in common
	char *text; // the first line of the first event that was held back
	bool is_warning;
	size_t count;
	struct strings hosts; // one for each event that was held back
	int64_t began, last;
	UT_hash_handle hh;
};

bool digest_admits(struct digest *digest, const char *host, const char *text, bool is_warning)
{
	if (!host)
		return true;
	cleanup_free char *key = folded_likeness(text, host);
	struct burst *burst;
	HASH_FIND_STR(digest->bursts, key, burst);
	if (!burst) {
		burst = NEW(struct burst, .key = take_ptr(key), .is_warning = is_warning,
			    .began = clock_now());
		HASH_ADD_STR(digest->bursts, key, burst);
	}
	burst->last = clock_now();
	burst->count++;
	if (burst->count <= TOLD_IN_FULL)
		return true;
	if (!burst->text)
		burst->text = xstrndup(text, strcspn(text, "\n"));
	strings_add(&burst->hosts, host);
	return false;
}

void digest_flush(struct digest *digest, bool all,
		  void (*tell)(void *context, const char *text, bool is_warning), void *context)
{
	hash_each(burst, digest->bursts) {
		if (!all && clock_now() < MIN(burst->last + QUIET, burst->began + LONGEST))
			continue;
		if (burst->hosts.count == 1) {
			tell(context, burst->text, burst->is_warning);
		} else if (burst->hosts.count > 1) {
			cleanup_free char *hosts = hostlist_format(&burst->hosts);
			cleanup_free char *text = xasprintf("%s; %zu like this, on %s", burst->text,
							    burst->hosts.count, hosts);
			tell(context, text, burst->is_warning);
		}
		HASH_DEL(digest->bursts, burst);
		strings_clear(&burst->hosts);
		free(burst->key);
		free(burst->text);
		free(burst);
	}
}
