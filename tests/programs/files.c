// files FOLDER: each order has thread 1 do one kind of I/O, of known size, while thread 2 writes to
// /dev/null all along.
#include "program.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

static const char *_Atomic job;
static int early;
static char bytes[8192];

static int create(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
	CHECK(fd >= 0);
	return fd;
}

static void descriptors(void)
{
	CHECK(write(early, bytes, 11) == 11);
	int first = create("first"), second = create("second");
	CHECK(write(first, bytes, 100) == 100);
	CHECK(dup2(second, first) == first && write(first, bytes, 200) == 200 && !close(first));
	CHECK(create("third") == first && write(first, bytes, 300) == 300);
	CHECK(!unlink("third") && write(first, bytes, 30) == 30 && !close(first) && !close(second));
	CHECK(open("absent", O_RDONLY) < 0 && write(first, bytes, 1) < 0);
}

static void families(void)
{
	int fd = create("data"), copy = create("copy");
	struct iovec parts[] = { { bytes, 10 }, { bytes, 20 } };
	CHECK(writev(fd, parts, 2) == 30 && pwrite(fd, bytes, 4096, 30) == 4096);
	CHECK(preadv(fd, parts, 2, 0) == 30 && pread(fd, bytes, 8192, 0) == 4126);
	CHECK(!lseek(fd, 0, SEEK_SET) && sendfile(copy, fd, NULL, 1000) == 1000 && !fsync(fd));
	FILE *stream = fopen("stream", "w");
	for (int i = 0; i < 1000; i++)
		fputs("12345", stream);
	CHECK(!fclose(stream) && !close(fd) && !close(copy));
}

static void talk(const void *address, socklen_t size, int family, size_t count)
{
	int listener = socket(family, SOCK_STREAM, 0), client = socket(family, SOCK_STREAM, 0);
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	CHECK(!bind(listener, (const struct sockaddr *)address, size) && !listen(listener, 1) &&
	      !connect(client, (const struct sockaddr *)address, size));
	int server = accept(listener, NULL, NULL);
	CHECK(send(client, bytes, count, 0) == (ssize_t)count &&
	      recv(server, bytes, count, MSG_WAITALL) == (ssize_t)count);
	CHECK(!close(client) && !close(server) && !close(listener));
}

static void peers(void)
{
	int ends[2];
	CHECK(!pipe(ends) && write(ends[1], bytes, 5) == 5 && read(ends[0], bytes, 99) == 5);
	talk(&(struct sockaddr_in){ .sin_family = AF_INET,
				    .sin_port = htons(7123),
				    .sin_addr = { htonl(INADDR_LOOPBACK) } },
	     sizeof(struct sockaddr_in), AF_INET, 70);
	talk(&(struct sockaddr_un){ AF_UNIX, "socket" }, sizeof(struct sockaddr_un), AF_UNIX, 80);
}

static void metadata(void)
{
	struct stat status;
	int fd = create("scattered");
	for (int i = 0; i < 4; i++)
		CHECK(write(fd, bytes, 1000) == 1000);
	CHECK(pread(fd, bytes, 10, 3000) == 10 && pread(fd, bytes, 10, 100) == 10);
	CHECK(pread(fd, bytes, 10, 2000) == 10 && !fstat(fd, &status) && !close(fd));
	CHECK(stat("absent", &status) < 0 && !mkdir("below", 0700) && !rmdir("below"));
	CHECK(!rename("scattered", "gathered") && !unlink("gathered"));
}

static void flood(long calls)
{
	int fd = open("/dev/zero", O_RDONLY);
	for (long i = 0; i < calls; i++)
		CHECK(read(fd, bytes, 3) == 3);
	CHECK(!close(fd));
}

static void *work(void *unused)
{
	for (; !done; usleep(1000)) {
		const char *now = job;
		if (!now)
			continue;
		if (*now <= '9')
			flood(strtol(now, NULL, 10));
		else if (*now == 'm')
			metadata();
		else if (*now == 'r')
			CHECK(syscall(SYS_write, early, bytes, 21) == 21);
		else
			(*now == 'd' ? descriptors : *now == 'f' ? families : peers)();
		job = NULL;
	}
	return unused;
}

static void *chatter(void *unused)
{
	for (int fd = open("/dev/null", O_WRONLY); !done; progress++)
		CHECK(write(fd, "x", 1) == 1 && !usleep(1000));
	return unused;
}

static void obey(const char *order)
{
	static char kept[256];
	snprintf(kept, sizeof(kept), "%s", order);
	for (job = kept; job;)
		usleep(1000);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2 && !chdir(argv[1]));
	early = create("early");
	start(work, 0);
	start(chatter, 0);
	serve(obey);
	return finish();
}
