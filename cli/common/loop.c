// The shell's event loop, and waiting within it.
#include "cli/common/loop.h"

#include <poll.h>
#include <sys/epoll.h>

#define LONGEST_TURN (200 * MILLISECOND)

static void on_signal(uv_signal_t *handle, int number)
{
	struct loop *loop = handle->data;
	loop->cancelled = true;
	if (number != SIGINT)
		loop->terminated = number;
}

void loop_init(struct loop *loop)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	uv_loop_init(&loop->uv);
	uv_timer_init(&loop->uv, &loop->wake);
	for (size_t i = 0; i < LENGTH(numbers); i++) {
		uv_signal_init(&loop->uv, &loop->signals[i]);
		loop->signals[i].data = loop;
		struct sigaction before;
		sigaction(numbers[i], NULL, &before);
		if (numbers[i] != SIGHUP ||
		    before.sa_handler != SIG_IGN) // under nohup, SIGHUP stays ignored
			uv_signal_start(&loop->signals[i], on_signal, numbers[i]);
	}
}

void loop_close(struct loop *loop)
{
	uv_close((uv_handle_t *)&loop->wake, NULL);
	array_each(handle, loop->signals, LENGTH(loop->signals))
		uv_close((uv_handle_t *)handle, NULL);
	uv_run(&loop->uv, UV_RUN_DEFAULT);
	uv_loop_close(&loop->uv);
}

static void on_wake(uv_timer_t *timer)
{
	uv_stop(timer->loop);
}

void loop_turn(struct loop *loop, int64_t deadline)
{
	uv_update_time(&loop->uv);
	uv_timer_start(&loop->wake, on_wake,
		       clock_poll_timeout(MIN(deadline, clock_now() + LONGEST_TURN)), 0);
	uv_run(&loop->uv, UV_RUN_ONCE);
}

struct error *loop_check(const struct loop *loop)
{
	if (!loop->cancelled)
		return NULL;
	struct error *err = error_new("interrupted");
	err->code = ECANCELED;
	return err;
}

void loop_progress(struct loop *loop, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	loop->on_progress(loop->context, text);
}

struct job {
	uv_work_t request;
	struct error *(*work)(void *);
	void *argument;
	struct error *result;
	bool done;
};

static void do_job(uv_work_t *request)
{
	struct job *job = (struct job *)request;
	job->result = job->work(job->argument);
}

static void after_job(uv_work_t *request, int status)
{
	(void)status;
	((struct job *)request)->done = true;
}

struct error *loop_work(struct loop *loop, const char *label, struct error *(*work)(void *),
			void *argument)
{
	struct job job = { .work = work, .argument = argument };
	uv_queue_work(&loop->uv, &job.request, do_job, after_job);
	while (!job.done) {
		loop_progress(loop, "%s", label);
		loop_turn(loop, NEVER);
	}
	return job.result;
}

// libuv makes what it polls non-blocking, so it gets an epoll descriptor that holds the real one.
struct watch {
	uv_poll_t poll;
	struct loop *loop;
	int fd, wrapper;
};

struct watch *watch_start(struct loop *loop, int fd)
{
	struct watch *watch =
		NEW(struct watch, .loop = loop, .fd = fd, .wrapper = epoll_create1(EPOLL_CLOEXEC));
	epoll_ctl(watch->wrapper, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
	uv_poll_init(&loop->uv, &watch->poll, watch->wrapper);
	return watch;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
	(void)status;
	(void)events;
	uv_poll_stop(poll);
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0;
}

bool watch_turn(struct watch *watch)
{
	uv_poll_start(&watch->poll, UV_READABLE, on_readable);
	loop_turn(watch->loop, is_readable(watch->fd) ? 0 : NEVER);
	uv_poll_stop(&watch->poll);
	return is_readable(watch->fd);
}

static void free_watch(uv_handle_t *handle)
{
	close(((struct watch *)handle)->wrapper);
	free(handle);
}

void watch_stop(struct watch *watch)
{
	uv_close((uv_handle_t *)&watch->poll, free_watch);
}
