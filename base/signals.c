// The names of signals, and what they do by default.
#include "base/signals.h"

#include <signal.h>

#include "base/idset.h"

// glibc has sigabbrev_np only from 2.32 on.
#define NAMED(signal) [signal] = #signal
static const char *const names[] = {
	NAMED(SIGHUP),	  NAMED(SIGINT),  NAMED(SIGQUIT),  NAMED(SIGILL),  NAMED(SIGTRAP),
	NAMED(SIGABRT),	  NAMED(SIGBUS),  NAMED(SIGFPE),   NAMED(SIGKILL), NAMED(SIGUSR1),
	NAMED(SIGSEGV),	  NAMED(SIGUSR2), NAMED(SIGPIPE),  NAMED(SIGALRM), NAMED(SIGTERM),
	NAMED(SIGSTKFLT), NAMED(SIGCHLD), NAMED(SIGCONT),  NAMED(SIGSTOP), NAMED(SIGTSTP),
	NAMED(SIGTTIN),	  NAMED(SIGTTOU), NAMED(SIGURG),   NAMED(SIGXCPU), NAMED(SIGXFSZ),
	NAMED(SIGVTALRM), NAMED(SIGPROF), NAMED(SIGWINCH), NAMED(SIGIO),   NAMED(SIGPWR),
	NAMED(SIGSYS),
};

char *signal_name(int signal)
{
	if (signal > 0 && (size_t)signal < LENGTH(names))
		return xstrdup(names[signal]);
	if (signal == SIGRTMIN)
		return xstrdup("SIGRTMIN");
	if (signal > SIGRTMIN)
		return xasprintf("SIGRTMIN+%d", signal - SIGRTMIN);
	return xasprintf("SIG%d", signal);
}

int signal_parse(const char *text)
{
	uint32_t number;
	if (id_parse(text, &number))
		return number <= LAST_SIGNAL ? (int)number : 0;
	if (!strncasecmp(text, "SIG", strlen("SIG")))
		text += strlen("SIG");
	for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
		cleanup_free char *name = signal_name(signal);
		if (!strcasecmp(name + strlen("SIG"), text))
			return signal;
	}
	if (!strcasecmp(text, "POLL"))
		return SIGIO;
	return strcasecmp(text, "RTMAX") ? 0 : SIGRTMAX;
}

bool signal_ends_by_default(int signal)
{
	switch (signal) {
	case SIGCHLD:
	case SIGCONT:
	case SIGURG:
	case SIGWINCH:
	case SIGSTOP:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
		return false;
	default:
		return true;
	}
}

bool signal_is_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}
