// Spans of time as they are typed after -I.
#pragma once

#include "db/query/query.h"

// "[%|s|ms|us] a:b". An end may be left out, be negative to count back from the last data, or be a
// breakpoint's hit: b2, or b2.5 for its fifth.
struct error *span_parse(const char *text, struct span *ret);
