// The name of a socket in views.
#include "hostd/kernel/socket.h"

#include <netdb.h>
#include <string.h>
#include <sys/un.h>

static bool has_path(const struct sockaddr_storage *address)
{
	const char *path = ((const struct sockaddr_un *)address)->sun_path;
	return path[0] || path[1];
}

char *socket_name(const struct sockaddr_storage *address, int type, bool is_peer, uint64_t inode)
{
	const char *path = ((const struct sockaddr_un *)address)->sun_path;
	if (address->ss_family == AF_UNIX && has_path(address))
		return xasprintf("unix %s%.107s", *path ? "" : "@", path + !*path);
	char host[NI_MAXHOST], port[NI_MAXSERV];
	bool is_v6 = address->ss_family == AF_INET6;
	if ((address->ss_family != AF_INET && !is_v6) ||
	    getnameinfo((const struct sockaddr *)address, sizeof(*address), host, sizeof(host),
			port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		return xasprintf("socket:[%ju]", (uintmax_t)inode);
	const char *protocol = type == SOCK_STREAM ? "tcp" : "udp";
	if (is_peer)
		return xasprintf(is_v6 ? "%s [%s]:%s" : "%s %s:%s", protocol, host, port);
	if (!strcmp(port, "0"))
		return xasprintf("%s unbound", protocol);
	return xasprintf("%s :%s", protocol, port);
}

bool socket_name_is_unbound(const char *name)
{
	return !strcmp(name, "udp unbound") || !strcmp(name, "tcp unbound");
}

char *socket_name_of(int fd, uint64_t inode)
{
	struct sockaddr_storage address = { 0 };
	int type = 0;
	getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	bool is_peer = false;
	static const socklen_t sizes[] = { sizeof(struct sockaddr_in6),
					   sizeof(struct sockaddr_in) };
	if (!getpeername(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }))
		is_peer = address.ss_family != AF_UNIX || has_path(&address);
	// Unlike getpeername, this knows the peer of a connection that is opening or has closed.
	array_each(size, sizes, address.ss_family ? 0 : LENGTH(sizes))
		is_peer = is_peer ||
			  !getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &address, &(socklen_t){ *size });
	if (!is_peer || (address.ss_family == AF_UNIX && !has_path(&address)))
		getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return socket_name(&address, type, is_peer, inode);
}
