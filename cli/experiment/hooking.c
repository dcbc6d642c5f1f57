// The parameters `hooks` and `seccomp`.
#include "cli/experiment/hooking.h"

#include <strings.h>

static const char *const mechanisms[] = {
	[WIRE__HOOKING__AUTO] = "auto",	    [WIRE__HOOKING__JUMP] = "jump",
	[WIRE__HOOKING__KERNEL] = "kernel", [WIRE__HOOKING__HARDWARE] = "hardware",
	[WIRE__HOOKING__PTRACE] = "ptrace", [WIRE__HOOKING__SOFTWARE] = "software",
};

struct error *hooking_defaults(struct hooking *ret)
{
	*ret = (struct hooking){ .best = WIRE__HOOKING__AUTO };
	const char *value = getenv("EXPSH_HOOKS");
	if (!value || !*value)
		return NULL;
	return error_wrap(hooking_set_hooks(ret, value), "$EXPSH_HOOKS");
}

struct error *hooking_set_hooks(struct hooking *hooking, const char *value)
{
	for (size_t i = 0; i < LENGTH(mechanisms); i++) {
		if (!strcasecmp(value, mechanisms[i])) {
			hooking->best = (Wire__Hooking)i;
			return NULL;
		}
	}
	return error_new("hooks is auto, jump, kernel, hardware, ptrace or software, not '%s'",
			 value);
}

struct error *hooking_set_seccomp(struct hooking *hooking, const char *value)
{
	bool trusts = !strcasecmp(value, "trust");
	if (!trusts && strcasecmp(value, "check") != 0)
		return error_new("seccomp is check or trust, not '%s'", value);
	hooking->trusts_seccomp = trusts;
	return NULL;
}

const char *hooking_hooks_value(const struct hooking *hooking)
{
	return mechanisms[hooking->best];
}

const char *hooking_seccomp_value(const struct hooking *hooking)
{
	return hooking->trusts_seccomp ? "trust" : "check";
}
