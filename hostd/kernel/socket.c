// The name of a socket in views.
#include "hostd/kernel/socket.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/un.h>

static bool has_path(const struct sockaddr_storage *address)
{
	const char *path = ((const struct sockaddr_un *)address)->sun_path;
	return path[0] || path[1];
}

// Not by getnameinfo, which would bring glibc's loader of name services into the static agent.
// Returns the port, or -1 for an address that is not IP.
static int format_ip(const struct sockaddr_storage *address, char host[INET6_ADDRSTRLEN])
{
	if (address->ss_family == AF_INET) {
		const struct sockaddr_in *v4 = (const struct sockaddr_in *)address;
		inet_ntop(AF_INET, &v4->sin_addr, host, INET6_ADDRSTRLEN);
		return ntohs(v4->sin_port);
	}
	if (address->ss_family == AF_INET6) {
		const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;
		inet_ntop(AF_INET6, &v6->sin6_addr, host, INET6_ADDRSTRLEN);
		return ntohs(v6->sin6_port);
	}
	return -1;
}

char *socket_name(const struct sockaddr_storage *address, int type, bool is_peer, uint64_t inode)
{
	const char *path = ((const struct sockaddr_un *)address)->sun_path;
	if (address->ss_family == AF_UNIX && has_path(address)) {
		bool is_abstract = !*path;
		return is_abstract ? xasprintf("unix @%.107s", path + 1)
				   : xasprintf("unix %.107s", path);
	}
	char host[INET6_ADDRSTRLEN];
	int port = format_ip(address, host);
	if (port < 0)
		return xasprintf("socket:[%ju]", (uintmax_t)inode);
	const char *protocol = type == SOCK_STREAM ? "tcp" : "udp";
	bool is_v6 = address->ss_family == AF_INET6;
	if (is_peer)
		return xasprintf(is_v6 ? "%s [%s]:%d" : "%s %s:%d", protocol, host, port);
	if (port == 0)
		return xasprintf("%s unbound", protocol);
	return xasprintf("%s :%d", protocol, port);
}

bool socket_name_is_unbound(const char *name)
{
	return !strcmp(name, "udp unbound") || !strcmp(name, "tcp unbound");
}

// Unlike getpeername, SO_PEERNAME knows the peer of a connection that is opening or has closed. It
// refuses a size that is larger than the address.
static bool get_unconnected_peer(int fd, struct sockaddr_storage *ret)
{
	socklen_t size = sizeof(struct sockaddr_in6);
	if (!getsockopt(fd, SOL_SOCKET, SO_PEERNAME, ret, &size))
		return true;
	size = sizeof(struct sockaddr_in);
	return !getsockopt(fd, SOL_SOCKET, SO_PEERNAME, ret, &size);
}

char *socket_name_of(int fd, uint64_t inode)
{
	int type = 0;
	getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	struct sockaddr_storage address = { 0 };
	bool is_peer =
		!getpeername(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) ||
		get_unconnected_peer(fd, &address);
	if (address.ss_family == AF_UNIX && !has_path(&address))
		is_peer = false;
	if (!is_peer)
		getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return socket_name(&address, type, is_peer, inode);
}
