// Keeps expStack's snapshots in the experiment, and shows them again.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/snapshot.h"

// The warnings say what the snapshot lacks, and are shown again with it.
void snapshots_keep(struct experiment *experiment, int64_t time, const struct snapshot *snapshot,
		    const struct strings *warnings);
// Whether expView's arguments name the snapshots, and no collector of that name.
bool snapshots_are_meant(const struct invocation *call);
struct error *snapshots_view(struct invocation *call);
// The two halves of snapshots_view. The first reads the call's arguments without waiting. The
// second blocks, and may run in any thread; it leaves its warnings in the profile.
struct error *snapshots_parse(const struct invocation *call, struct profile *ret);
struct error *snapshots_make(const struct invocation *call, struct profile *profile,
			     struct table *ret);
