// Spans of time as they are typed after -I.
// "[%|s|ms|us] a:b". An end may be left out, be negative to count back from the last data, or be a
// breakpoint's hit: b2, or b2.5 for its fifth.
#pragma once

#include "db/query/query.h"

struct error *span_parse(const char *text, struct span *ret);
