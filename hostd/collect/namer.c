// Queues data for the shell, and names its frames in a thread.
#include "hostd/collect/namer.h"

#include <sys/eventfd.h>
#include <utlist.h>

#include "hostd/collect/dictionary.h"

enum {
	BACKLOG_BYTES = 4 << 20,
	BACKLOG_JOBS = 256
};

struct job {
	uint32_t experiment;
	Wire__Message *message; // NULL to forget the experiment
	struct new_frames frames;
	struct job *prev, *next;
};

// What one experiment has been sent.
struct recipient {
	uint32_t experiment;
	struct dictionary dictionary;
	UT_hash_handle hh;
};

struct namer {
	pthread_t thread;
	struct recipient *recipients; // only the naming thread touches these
	int ready;		      // an eventfd, signalled when `done` has grown

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job *jobs;
	size_t job_count;
	struct buffer done; // packed messages
	bool stopping;
};

static void recipient_free(struct recipient *recipient)
{
	dictionary_clear(&recipient->dictionary);
	free(recipient);
}

static void do_job(struct namer *namer, struct job *job)
{
	struct recipient *recipient;
	HASH_FIND_INT(namer->recipients, &job->experiment, recipient);
	if (!recipient) {
		recipient = NEW(struct recipient, .experiment = job->experiment);
		HASH_ADD_INT(namer->recipients, experiment, recipient);
	}
	if (!job->message) {
		HASH_DEL(namer->recipients, recipient);
		recipient_free(recipient);
	} else if (job->frames.count) {
		bool is_reply = job->message->body_case == WIRE__MESSAGE__BODY_REPLY;
		dictionary_name(&recipient->dictionary, &job->frames,
				is_reply ? job->message->reply->names : job->message->batch);
	}
}

static void *work(void *argument)
{
	struct namer *namer = argument;
	pthread_mutex_lock(&namer->lock);
	while (namer->jobs || !namer->stopping) {
		struct job *job = namer->jobs;
		if (!job) {
			pthread_cond_wait(&namer->changed, &namer->lock);
			continue;
		}
		DL_DELETE(namer->jobs, job);
		namer->job_count--;
		pthread_mutex_unlock(&namer->lock);
		do_job(namer, job);
		pthread_mutex_lock(&namer->lock);
		if (job->message)
			frame_pack(&namer->done, job->message);
		eventfd_write(namer->ready, 1);
		message_free(job->message);
		free(job->frames.items);
		free(job);
	}
	pthread_mutex_unlock(&namer->lock);
	return NULL;
}

struct error *namer_start(struct namer **ret)
{
	cleanup_free struct namer *namer =
		NEW(struct namer, .ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		    .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER);
	if (namer->ready < 0)
		return error_os(errno, "cannot start a thread");
	int code = pthread_create(&namer->thread, NULL, work, namer);
	if (code)
		return error_os(code, "cannot start a thread");
	*ret = take_ptr(namer);
	return NULL;
}

static void submit(struct namer *namer, struct job *job)
{
	pthread_mutex_lock(&namer->lock);
	DL_APPEND(namer->jobs, job);
	namer->job_count++;
	pthread_cond_signal(&namer->changed);
	pthread_mutex_unlock(&namer->lock);
}

void namer_send_batch(struct namer *namer, uint32_t experiment, Wire__Batch *batch,
		      struct new_frames frames)
{
	Wire__Message *message =
		xmemdup(MESSAGE(BATCH, batch, batch, .experiment = experiment), sizeof(*message));
	submit(namer,
	       NEW(struct job, .experiment = experiment, .message = message, .frames = frames));
}

void namer_send(struct namer *namer, const Wire__Message *message)
{
	submit(namer, NEW(struct job, .message = message_copy(message)));
}

void namer_send_stacks(struct namer *namer, const Wire__Message *reply, struct new_frames frames)
{
	submit(namer, NEW(struct job, .message = message_copy(reply), .frames = frames));
	namer_forget(namer, 0);
}

void namer_forget(struct namer *namer, uint32_t experiment)
{
	submit(namer, NEW(struct job, .experiment = experiment));
}

int namer_fd(const struct namer *namer)
{
	return namer->ready;
}

void namer_take(struct namer *namer, struct buffer *out)
{
	pthread_mutex_lock(&namer->lock);
	eventfd_read(namer->ready, &(eventfd_t){ 0 });
	buffer_append(out, buffer_text(&namer->done), namer->done.size);
	buffer_clear(&namer->done);
	pthread_mutex_unlock(&namer->lock);
}

bool namer_is_behind(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	bool behind = namer->job_count > BACKLOG_JOBS || namer->done.size > BACKLOG_BYTES;
	pthread_mutex_unlock(&namer->lock);
	return behind;
}

void namer_stop(struct namer *namer, struct buffer *out)
{
	pthread_mutex_lock(&namer->lock);
	namer->stopping = true;
	pthread_cond_signal(&namer->changed);
	pthread_mutex_unlock(&namer->lock);
	pthread_join(namer->thread, NULL);
	namer_take(namer, out);
	close(namer->ready);
	hash_free(namer->recipients, recipient_free);
	free(namer);
}
