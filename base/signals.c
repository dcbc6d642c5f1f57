// The names of signals, and what they do by default.
#include "base/signals.h"

#include <signal.h>

#include "base/idset.h"

char *signal_name(int signal)
{
	// sigabbrev_np calls SIGIO "POLL", and has no names for real-time signals.
	const char *abbreviation = signal == SIGIO ? "IO" : sigabbrev_np(signal);
	if (abbreviation)
		return xasprintf("SIG%s", abbreviation);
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
