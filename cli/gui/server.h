// The page's HTTP server. It listens on loopback, and answers only GET requests that have its token
// and come from its own page. It runs in the shell's loop, and never waits.
#pragma once

#include <stdint.h>

#include "base/error.h"

struct shell;
struct server;

// A port of 0 is any that is free.
struct error *server_start(struct shell *shell, uint16_t port, struct server **ret);
uint16_t server_port(const struct server *server);
// Returns the page's URL, with the token.
char *server_address(const struct server *server);
// Call after all experiments have been closed.
void server_stop(struct server *server);
