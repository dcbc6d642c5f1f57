// The statements in the body of a probe's clause. Only the program's parser uses this.
#pragma once

#include "base/probe/program.h"

// Parses one statement, and appends it to the clause's actions. The clause must have its points.
struct error *action_parse(struct program *program, struct clause *clause, struct part text);
void action_clear(struct action *action);
