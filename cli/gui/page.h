// The page: one document that has its style and script within it.
#pragma once

#include <jansson.h>

// Returns the page. If `answers` is not NULL, they are built in and the page needs no server.
char *page_html(const char *nonce, const json_t *answers);
// Returns the page's content security policy. With no nonce, no script may run.
char *page_policy(const char *nonce);
