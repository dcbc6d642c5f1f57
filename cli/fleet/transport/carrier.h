// What carries the bytes to and from a command on a host: a child process, or a libssh2 channel.
// Either way the rest of the shell sees a socket, and a thread of the carrier's own does the rest.
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/strings.h"

struct carrier {
	int fd;		 // the command's standard input and output
	const char *via; // "libssh2", "ssh", "srun", "launcher" or "local"

	// For the thread.
	pthread_t thread;
	int far_fd;   // the other end of fd, or the child's standard error
	int abort;    // an eventfd that tells the thread to give up
	int finished; // an eventfd that says that the thread has ended
	pid_t pid;
	void *session;
	_Atomic bool is_srun;  // the agent runs in a Slurm step that this carrier has started
	_Atomic bool may_stay; // see carrier_let_stay

	pthread_mutex_t lock;
	struct buffer complaints; // the end of the command's standard error
};

enum spawn_mode {
	SPAWN_APART,	    // away from the terminal and its Ctrl-C
	SPAWN_WITH_STREAMS, // likewise, with `streams` as its descriptors 3 to 5
	SPAWN_ON_TERMINAL,  // able to ask questions on the terminal, but ignoring Ctrl-C
};

struct error *carrier_spawn(const struct strings *command, enum spawn_mode mode, const int *streams,
			    struct carrier **ret);
// Takes both descriptors, also on failure. The thread runs `work`.
struct error *carrier_start(int fd, int far_fd, void (*work)(struct carrier *), void *session,
			    pid_t pid, struct carrier **ret);
// As pthread_create, with a small stack: there is a thread for each host.
int carrier_start_thread(pthread_t *thread, void *(*work)(void *), void *argument);
// Adds to what is kept of the command's standard error.
void carrier_complain(struct carrier *carrier, const char *bytes, size_t size);
// Returns the end of the command's standard error as one line, and forgets it.
char *carrier_last_words(struct carrier *carrier);
// Waits for the command to end by itself. False if it has not by the deadline.
bool carrier_wait(struct carrier *carrier, int64_t deadline);
// Says whether the command is meant to outlive the connection. If so, it is never killed: neither
// when it closes its output, nor by carrier_free, which then only ends its input. This covers a
// local agent, a launcher, ssh and srun. Call it before the command may close its output.
void carrier_let_stay(struct carrier *carrier, bool may_stay);
// Ends the command at once; or if it is srun, in the background, once its agent has left.
void carrier_free(struct carrier *carrier);

DEFINE_CLEANUP(struct carrier *, carrier_free)
#define cleanup_carrier CLEANUP(carrier_free)

// Waits for poll(2) events. The error's code is ETIMEDOUT or ECANCELED.
struct error *carrier_await(int fd, short events, int cancel, int64_t deadline);
// Sleeps, unless cancelled.
struct error *carrier_pause(int cancel, int64_t duration);
