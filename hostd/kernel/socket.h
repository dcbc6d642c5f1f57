// The name of a socket in views, whichever mechanism has found out about it.
#pragma once

#include <sys/socket.h>

#include "base/alloc.h"

// The address is the peer's. For a socket without a peer, or with an unnamed one, it is its own.
char *socket_name(const struct sockaddr_storage *address, int type, bool is_peer, uint64_t inode);
// Asks the socket itself for its addresses. With an fd of -1 the name has only the inode.
char *socket_name_of(int fd, uint64_t inode);
// Whether the name is that of an IP socket without a port. Sending gives such a socket one.
bool socket_name_is_unbound(const char *name);
