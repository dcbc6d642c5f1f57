// The way of data to the shell.
#include "hostd/collect/namer.h"

#include <sys/eventfd.h>
#include <utlist.h>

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

struct text {
	char *text;
	uint32_t id;
	UT_hash_handle hh;
};

// The texts that one experiment has been sent.
struct dictionary {
	uint32_t experiment;
	struct text *texts;
	UT_hash_handle hh;
};

struct namer {
	pthread_t thread;
	struct dictionary *dictionaries; // the thread's alone
	int ready;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job *jobs;
	size_t job_count;
	struct buffer done;
	bool stopping;
};

static uint32_t intern(struct dictionary *dictionary, Wire__Batch *batch, const char *string)
{
	if (!string)
		return 0;
	struct text *text;
	HASH_FIND_STR(dictionary->texts, string, text);
	if (!text) {
		text = NEW(struct text, .text = xstrdup(string),
			   .id = HASH_COUNT(dictionary->texts) + 1);
		HASH_ADD_STR(dictionary->texts, text, text);
		array_push(batch->texts, batch->n_texts, xstrdup(string));
	}
	return text->id;
}

static void name_frame(struct dictionary *dictionary, Wire__Batch *batch,
		       const struct new_frame *new)
{
	struct place place = { 0 };
	if (new->object)
		object_describe(new->object, new->offset, &place);
	Wire__Frame *frame = NEW_BODY(Frame, frame, .line = place.line);
	frame->object = intern(dictionary, batch, new->object ? new->object->path : "[unknown]");
	frame->function = intern(dictionary, batch, place.function ?: "[unknown]");
	frame->file = intern(dictionary, batch, place.file);
	array_push(batch->frames, batch->n_frames, frame);
	place_clear(&place);
}

static void text_free(struct text *text)
{
	free(text->text);
	free(text);
}

static void dictionary_free(struct dictionary *dictionary)
{
	hash_free(dictionary->texts, text_free);
	free(dictionary);
}

static void do_job(struct namer *namer, struct job *job)
{
	struct dictionary *dictionary;
	HASH_FIND_INT(namer->dictionaries, &job->experiment, dictionary);
	if (!dictionary) {
		dictionary = NEW(struct dictionary, .experiment = job->experiment);
		HASH_ADD_INT(namer->dictionaries, experiment, dictionary);
	}
	if (!job->message) {
		HASH_DEL(namer->dictionaries, dictionary);
		dictionary_free(dictionary);
		return;
	}
	array_each(frame, job->frames.items, job->frames.count)
		name_frame(dictionary, job->message->batch, frame);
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
	int code = namer->ready < 0 ? errno : pthread_create(&namer->thread, NULL, work, namer);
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
	hash_free(namer->dictionaries, dictionary_free);
	free(namer);
}
