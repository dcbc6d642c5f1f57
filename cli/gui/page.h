// The page: one document that has its style and script within it.
#pragma once

#include <jansson.h>

// With answers, it needs no server.
char *page_html(const char *nonce, const json_t *answers);
// Its content security policy. With no nonce, no script may run.
char *page_policy(const char *nonce);
