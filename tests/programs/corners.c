// corners FOLDER: each order, a word and a count, makes I/O calls that are easy to lose or misname.
#include "program.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
	I386_GETPID = 20, // the number of writev in the 64-bit table
	X32_BIT = 0x40000000,
	THREADS_AT_ONCE = 8,
	UDP_RECEIVER_PORT = 7124,
	LINGER_PORT = 7125
};

static int null_fd;

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr = { htonl(INADDR_LOOPBACK) } };
}

static void create_files(long count)
{
	for (long i = 0; i < count; i++) {
		char name[32];
		snprintf(name, sizeof(name), "file%ld", i);
		int fd = open(name, O_WRONLY | O_CREAT, 0600);
		CHECK(fd >= 0 && !close(fd) && !unlink(name));
	}
}

static void open_absent_files(long count)
{
	for (long i = 0; i < count; i++)
		CHECK(open(i % 2 ? "absent/odd" : "absent/even", O_RDONLY) < 0);
}

static void *write_once(void *unused)
{
	CHECK(pwrite(null_fd, "x", 1, 0) == 1);
	return unused;
}

static void run_short_threads(long count)
{
	pthread_t threads[THREADS_AT_ONCE];
	for (long i = 0; i < count / THREADS_AT_ONCE; i++) {
		for (int j = 0; j < THREADS_AT_ONCE; j++)
			CHECK(!pthread_create(&threads[j], NULL, write_once, NULL));
		for (int j = 0; j < THREADS_AT_ONCE; j++)
			CHECK(!pthread_join(threads[j], NULL));
	}
}

static void *exec_self(void *unused)
{
	execl("/proc/self/exe", "corners", ".", NULL);
	CHECK(false);
	return unused;
}

// The new image says "ready" in place of the order's answer.
static void exec_from_thread(long unused)
{
	start(exec_self, unused);
	pause();
}

static void exec_image(long unused)
{
	(void)unused;
	execl("./image", "image", NULL);
	CHECK(false);
}

// Leaves the port that the kernel chose for the sender in `progress`.
static void send_unbound(long count)
{
	struct sockaddr_in address = loopback(UDP_RECEIVER_PORT);
	struct sockaddr *generic = (struct sockaddr *)&address;
	int receiver = socket(AF_INET, SOCK_DGRAM, 0), sender = socket(AF_INET, SOCK_DGRAM, 0);
	CHECK(!bind(receiver, generic, sizeof(address)));
	for (long i = 0; i < count; i++)
		CHECK(sendto(sender, "x", 1, 0, generic, sizeof(address)) == 1);
	CHECK(!getsockname(sender, generic, &(socklen_t){ sizeof(address) }));
	progress = ntohs(address.sin_port);
	CHECK(!close(socket(AF_INET, SOCK_DGRAM, 0)));
}

// The peer never reads, so close waits for all of the linger time.
static void close_slowly(long linger_seconds)
{
	static char bytes[1 << 16];
	struct sockaddr_in address = loopback(LINGER_PORT);
	struct sockaddr *generic = (struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	CHECK(!bind(listener, generic, sizeof(address)) && !listen(listener, 1));
	CHECK(!connect(client, generic, sizeof(address)));
	while (send(client, bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
		continue;
	struct linger linger = { .l_onoff = 1, .l_linger = (int)linger_seconds };
	CHECK(!setsockopt(client, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
	CHECK(!close(client));
}

static void fail_with_enosys(long count)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fdatasync, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	for (long i = 0; i < count; i++)
		CHECK(fdatasync(null_fd) < 0 && errno == ENOSYS);
}

static void call_i386(long count)
{
	for (long i = 0; i < count; i++) {
		long result = I386_GETPID;
		__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
		CHECK(result == getpid());
	}
}

// Most kernels answer ENOSYS.
static void call_x32(long count)
{
	for (long i = 0; i < count; i++)
		syscall(X32_BIT | SYS_write, null_fd, "x", 1);
}

static void obey(const char *order)
{
	static const struct {
		const char *word;
		void (*act)(long count);
	} orders[] = {
		{ "create", create_files },
		{ "absent", open_absent_files },
		{ "threads", run_short_threads },
		{ "exec", exec_from_thread },
		{ "udp", send_unbound },
		{ "linger", close_slowly },
		{ "enosys", fail_with_enosys },
		{ "i386", call_i386 },
		{ "x32", call_x32 },
		{ "image", exec_image },
	};
	size_t length = strcspn(order, " ");
	for (size_t i = 0; i < sizeof(orders) / sizeof(*orders); i++)
		if (!strncmp(order, orders[i].word, length))
			orders[i].act(strtol(order + length, NULL, 10));
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 && !chdir(argv[1]));
	null_fd = open("/dev/null", O_WRONLY);
	serve(obey);
	return finish();
}
