// How a new connection reaches the agent that has gone on without a shell.
//
// That agent listens on an abstract Unix socket, which is no network port and leaves no file. Both
// ends check that the other has the same user. Only one agent can listen for one node of one
// collection, so the socket also keeps two agents from counting the same processes.
#pragma once

#include "hostd/channel/channel.h"

// The error's code is EADDRINUSE if another agent listens.
struct error *rendezvous_listen(uint64_t key, const char *node, int *ret);
bool rendezvous_is_taken(uint64_t key, const char *node);
// Returns a connection that is waiting, or -1.
int rendezvous_accept(int listener);
struct error *rendezvous_connect(uint64_t key, const char *node, int *ret);
// Copies bytes both ways between the shell and the waiting agent, until one of them has gone.
void rendezvous_relay(struct channel *shell, int waiting_agent);
