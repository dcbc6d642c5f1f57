// Names of mechanisms that the agent reports and views recognize. Saved files contain them.
#pragma once

#define MECHANISM_CALL_STOPS "ptrace stops at system calls"
