// sudo=1 among a command's parameters.
#pragma once

#include "cli/shell/shell.h"

// Takes sudo out of the command's parameters, applies it, and runs the command's body. If the body
// fails, sudo is put back as it was.
struct error *sudo_param_around(struct invocation *call,
				struct error *(*body)(struct invocation *call));
