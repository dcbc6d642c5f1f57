// Which thread wrote a trace point's event. An event has only the thread's id as the application
// knows it, which differs from the agent's in a pid namespace. A thread is remembered after its
// end, since its events may still wait in a ring.
#pragma once

#include "hostd/sources/source.h"

struct writers {
	struct writer *table;
	bool has_pid_namespace;
};

void writers_init(struct writers *writers, const struct process *process);
// Call whenever the rules begin or cease to cover a thread.
void writers_note(struct writers *writers, const struct process *process,
		  const struct thread *thread, bool is_covered);
// Hands the event to the collector as that of the thread with this id, if the rules cover the
// thread.
void writers_emit(struct writers *writers, struct source *source, pid_t inner_tid,
		  Wire__Event *event);
void writers_clear(struct writers *writers);
