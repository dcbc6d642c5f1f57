// The agent's loop, and the routing of messages between the shell and the tracer.
#include "hostd/agent/agent.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <utlist.h>

#include "hostd/agent/adoption.h"
#include "hostd/agent/attach.h"
#include "hostd/agent/breakpoints.h"
#include "hostd/agent/debugger.h"
#include "hostd/agent/debuginfo.h"
#include "hostd/agent/doctor.h"
#include "hostd/agent/job_agent.h"
#include "hostd/agent/link.h"
#include "hostd/agent/output.h"
#include "hostd/agent/session.h"
#include "hostd/agent/stack_dump.h"
#include "hostd/agent/transfer.h"
#include "hostd/agent/unattended.h"
#include "hostd/collect/worker.h"
#include "hostd/collect/worker_program.h"
#include "hostd/kernel/find.h"
#include "hostd/kernel/users.h"
#include "hostd/sources/jumps/jumps.h"
#include "hostd/spool/leftovers.h"
#include "hostd/spool/rendezvous.h"
#include "hostd/symbols/locate.h"
#include "protocol/machines.h"

#define FIRST_HEARTBEAT (60 * SECOND)
#define LAST_DATA_PATIENCE (2 * SECOND)

static Wire__Message make_reply(uint64_t id, Wire__Reply *reply, const struct error *err)
{
	if (err)
		reply->error = xstrdup(err->message);
	return *MESSAGE(REPLY, reply, reply, .id = id);
}

void agent_reply(struct agent *agent, uint64_t id, Wire__Reply *reply, struct error *err)
{
	cleanup_message Wire__Reply *copy = message_copy(reply ?: BODY(Reply, reply));
	Wire__Message message = make_reply(id, copy, err);
	if (id)
		channel_send(&agent->shell, &message);
	error_free(err);
}

void agent_reply_after_data(struct agent *agent, uint64_t id, Wire__Reply *reply, struct error *err)
{
	cleanup_message Wire__Reply *copy = message_copy(reply ?: BODY(Reply, reply));
	Wire__Message message = make_reply(id, copy, err);
	if (id)
		namer_send(agent->namer, &message);
	error_free(err);
}

void agent_ask_tracer(struct agent *agent, const Wire__Message *message,
		      const struct tracer_request *tracer_request)
{
	struct tracer_request *kept = xmemdup(tracer_request, sizeof(*tracer_request));
	kept->id = ++agent->last_tracer_request;
	Wire__Message numbered = *message;
	numbered.id = kept->id;
	numbered.experiment = tracer_request->experiment;
	DL_APPEND(agent->tracer_requests, kept);
	channel_send(&agent->tracer, &numbered);
}

static void pass_reply_on(struct agent *agent, const struct tracer_request *tracer_request,
			  Wire__Reply *reply)
{
	agent_reply(agent, tracer_request->for_request, reply, NULL);
}

void agent_ping_tracer(struct agent *agent)
{
	int64_t now = clock_now();
	if (channel_is_drained(&agent->tracer))
		agent->tracer_heard = now;
	else
		control_continue_tracer(agent->control);
	agent->tracer_hangs = now - agent->tracer_heard > agent->silence;
	channel_send(&agent->tracer,
		     MESSAGE(PING, ping, BODY(Ping, ping, .silence = agent->silence)));
}

static void on_ping(struct agent *agent, const Wire__Message *message)
{
	int64_t now = clock_now();
	agent->clock_offset = message->ping->offset;
	agent->last_ping = now;
	agent->silence = message->ping->silence;
	agent->heartbeat_due = now + agent->silence;
	channel_send(&agent->shell,
		     MESSAGE(PONG, pong,
			     BODY(Pong, pong, .sent = message->ping->sent, .agent_time = now)));
	agent_ping_tracer(agent);
}

// The reply is sent by answer_job_queries.
static void on_queue(struct agent *agent, const Wire__Message *message)
{
	struct job_query *query = queue_want(&agent->job_queries, message->queue);
	array_push(query->requests, query->request_count, message->id);
}

static int64_t answer_job_queries(struct agent *agent)
{
	int64_t wake = NEVER;
	for (struct job_query *query = agent->job_queries; query; query = query->next) {
		if (!queue_work(query, &wake))
			continue;
		array_each(id, query->requests, query->request_count)
			agent_reply(agent, *id, query->answer, NULL);
		query->request_count = 0;
	}
	return wake;
}

static struct error *list_symbols(struct agent *agent, const Wire__Message *message,
				  Wire__Reply *reply)
{
	struct process *process =
		session_find_process(agent, message->experiment, message->symbols->pid);
	if (!process)
		return error_new("no process %d", message->symbols->pid);
	process_drain(process);
	space_refresh(&process->space);
	locate_list(&process->space, message->symbols, reply);
	return NULL;
}

// With an id, the shell asks for the plugin's description. Without one, it sends the plugin for
// use.
static void on_plugin(struct agent *agent, const Wire__Message *message, Wire__Reply *reply)
{
	if (message->id)
		agent_reply(agent, message->id, reply,
			    worker_describe(agent->facilities.worker_program, message->plugin,
					    &reply->description));
	else
		array_push(agent->facilities.plugins, agent->facilities.plugin_count,
			   message_copy(message->plugin));
}

// A file without a path is debug information, which stays in memory.
static struct error *write_file(struct agent *agent, const Wire__WriteFile *piece,
				Wire__Reply *reply)
{
	if (*piece->path)
		return transfer_write(&agent->upload, piece, reply);
	return debuginfo_receive(&agent->facilities.objects, piece);
}

void agent_serve(struct agent *agent, const Wire__Message *message)
{
	cleanup_message Wire__Reply *reply = NEW_BODY(Reply, reply);
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_PING:
		on_ping(agent, message);
		break;
	case WIRE__MESSAGE__BODY_COARSENESS:
		session_get(agent, message->experiment)->journal.coarseness = message->coarseness;
		break;
	case WIRE__MESSAGE__BODY_ROW_BUDGET:
		session_get(agent, message->experiment)->journal.budget.rows_a_second =
			message->row_budget;
		break;
	case WIRE__MESSAGE__BODY_OFFSET:
		agent->clock_offset = message->offset;
		break;
	case WIRE__MESSAGE__BODY_HOLD:
	case WIRE__MESSAGE__BODY_RESUME:
	case WIRE__MESSAGE__BODY_RECLAIM:
		agent_ask_tracer(agent, message,
				 &(struct tracer_request){ .for_request = message->id,
							   .experiment = message->experiment,
							   .done = pass_reply_on });
		break;
	case WIRE__MESSAGE__BODY_CONFIGURE:
		attach_configure(agent, message);
		break;
	case WIRE__MESSAGE__BODY_LAUNCH:
		attach_launch(agent, message);
		break;
	case WIRE__MESSAGE__BODY_RELEASE:
		attach_release(agent, message);
		break;
	case WIRE__MESSAGE__BODY_FORGET:
		unattended_leave(agent, message->experiment);
		break;
	case WIRE__MESSAGE__BODY_ATTEND:
	case WIRE__MESSAGE__BODY_FETCH:
	case WIRE__MESSAGE__BODY_STORED:
	case WIRE__MESSAGE__BODY_ORDERS:
	case WIRE__MESSAGE__BODY_DISMISS:
		unattended_serve(agent, message);
		break;
	case WIRE__MESSAGE__BODY_ADOPT:
		adoption_set(session_get(agent, message->experiment), message->adopt);
		agent_reply(agent, message->id, NULL, NULL);
		break;
	case WIRE__MESSAGE__BODY_QUEUE:
		on_queue(agent, message);
		break;
	case WIRE__MESSAGE__BODY_FLUSH:
		session_flush_as(agent, session_get(agent, message->experiment), message->flush);
		agent_reply_after_data(agent, message->id, NULL, NULL);
		break;
	case WIRE__MESSAGE__BODY_WORKER:
		worker_program_free(agent->facilities.worker_program);
		agent->facilities.worker_program =
			worker_program_new(message->worker.data, message->worker.len);
		break;
	case WIRE__MESSAGE__BODY_EVENT_ENCODER:
		// A failure is reported by the source that then finds no program.
		memory_program_free(take_ptr(agent->facilities.event_encoder));
		error_free(memory_program_new("expsh-events", message->event_encoder.data,
					      message->event_encoder.len,
					      &agent->facilities.event_encoder));
		break;
	case WIRE__MESSAGE__BODY_PLUGIN:
		on_plugin(agent, message, reply);
		break;
	case WIRE__MESSAGE__BODY_SURVEY:
		stack_dump_begin(agent, message);
		break;
	case WIRE__MESSAGE__BODY_DEBUGGER:
		debugger_start(agent, message);
		break;
	case WIRE__MESSAGE__BODY_TERMINAL:
		debugger_on_input(agent, message->terminal);
		break;
	case WIRE__MESSAGE__BODY_DEBUG:
		debuginfo_search(&agent->facilities.objects, message->debug, reply);
		agent_reply(agent, message->id, reply, NULL);
		break;
	case WIRE__MESSAGE__BODY_CHECKUP:
		doctor_run(agent->facilities.worker_program, reply);
		leftovers_list(agent->folder, message->checkup, reply);
		agent_reply(agent, message->id, reply, NULL);
		break;
	case WIRE__MESSAGE__BODY_FIND:
		agent_reply(agent, message->id, reply, find_processes(message->find, reply));
		break;
	case WIRE__MESSAGE__BODY_SYMBOLS:
		agent_reply(agent, message->id, reply, list_symbols(agent, message, reply));
		break;
	case WIRE__MESSAGE__BODY_WRITE_FILE:
		agent_reply(agent, message->id, reply,
			    write_file(agent, message->write_file, reply));
		break;
	case WIRE__MESSAGE__BODY_READ_FILE:
		agent_reply(agent, message->id, reply, transfer_read(message->read_file, reply));
		break;
	default:
		agent_reply(agent, message->id, NULL,
			    error_new("the agent does not know this request"));
	}
}

static void serve_postponed(struct agent *agent, const struct tracer_request *tracer_request,
			    Wire__Reply *reply)
{
	(void)reply;
	agent->postponed--;
	if (tracer_request->request)
		agent_serve(agent, tracer_request->request);
}

void agent_abandon_requests(struct agent *agent)
{
	for (struct tracer_request *each = agent->tracer_requests; each; each = each->next) {
		each->for_request = 0;
		message_free(take_ptr(each->request));
	}
	for (struct job_query *query = agent->job_queries; query; query = query->next)
		query->request_count = 0;
}

// The tracer sends events in batches. A request that ends or reads a collection waits until all
// earlier events have arrived. Later requests keep their place behind it, except for the heartbeat.
static bool must_postpone(struct agent *agent, Wire__Message__BodyCase kind)
{
	if (agent->postponed)
		return kind != WIRE__MESSAGE__BODY_PING;
	bool needs_events = kind == WIRE__MESSAGE__BODY_CONFIGURE ||
			    kind == WIRE__MESSAGE__BODY_RELEASE ||
			    kind == WIRE__MESSAGE__BODY_FLUSH;
	return needs_events && facilities_have_traced_sources(&agent->facilities);
}

static void from_shell(struct agent *agent, const Wire__Message *message)
{
	if (!must_postpone(agent, message->body_case)) {
		agent_serve(agent, message);
		return;
	}
	agent->postponed++;
	agent_ask_tracer(agent, MESSAGE(FLUSH, flush, BODY(Flush, flush)),
			 &(struct tracer_request){ .request = message_copy(message),
						   .done = serve_postponed });
}

static void free_tracer_request(struct tracer_request *tracer_request)
{
	message_free(tracer_request->request);
	free(tracer_request);
}

static void finish_tracer_request(struct agent *agent, const Wire__Message *message)
{
	struct tracer_request *tracer_request;
	DL_SEARCH_SCALAR(agent->tracer_requests, tracer_request, id, message->id);
	if (!tracer_request)
		return;
	DL_DELETE(agent->tracer_requests, tracer_request);
	tracer_request->done(agent, tracer_request, message->reply);
	free_tracer_request(tracer_request);
}

static void report_to_its_experiment(struct agent *agent, pid_t pid, const Wire__Message *report)
{
	struct process *process = session_find_process(agent, report->experiment, pid);
	if (process)
		process_on_report(process, report);
}

static void report_to_all_experiments(struct agent *agent, pid_t pid, const Wire__Message *report)
{
	array_each(process, agent->facilities.processes, agent->facilities.process_count)
		if ((*process)->pid == pid)
			process_on_report(*process, report);
}

static void on_placed(struct agent *agent, const Wire__Message *message)
{
	struct process *process =
		session_find_process(agent, message->experiment, message->placed->pid);
	if (process) {
		process->needs_new_plan |= jumps_on_placed(process, message->placed);
		process_on_report(process, message);
	}
	channel_send(&agent->shell, message);
}

static void on_missed_wait(struct agent *agent, pid_t pid)
{
	array_each(process, agent->facilities.processes, agent->facilities.process_count)
		if ((*process)->pid == pid)
			process_note_gap(
				*process,
				"hooks may be missing from a library or a program that was "
				"loaded while another tool traced the process");
}

static void from_tracer(struct agent *agent, const Wire__Message *message)
{
	switch (message->body_case) {
	case WIRE__MESSAGE__BODY_REPLY:
		finish_tracer_request(agent, message);
		break;
	case WIRE__MESSAGE__BODY_SAMPLE:
		report_to_all_experiments(agent, message->sample->pid, message);
		stack_dump_on_sample(agent, message->sample);
		break;
	case WIRE__MESSAGE__BODY_EVENT:
		// A hook belongs to one experiment. System calls are reported once for all.
		if (message->event->hook)
			report_to_its_experiment(agent, message->event->pid, message);
		else
			report_to_all_experiments(agent, message->event->pid, message);
		break;
	case WIRE__MESSAGE__BODY_PLACED:
		on_placed(agent, message);
		break;
	case WIRE__MESSAGE__BODY_WAITING:
		on_missed_wait(agent, message->waiting->pid);
		break;
	case WIRE__MESSAGE__BODY_CONSULT:
		attach_on_consult(agent, message);
		break;
	case WIRE__MESSAGE__BODY_HIT:
		if (unattended_is_alone(agent, message->experiment)) // the hit was under way
			attach_let_run(agent, session_get(agent, message->experiment));
		else
			breakpoints_on_hit(agent, message);
		break;
	case WIRE__MESSAGE__BODY_FORKED:
		attach_on_forked(agent, message);
		break;
	case WIRE__MESSAGE__BODY_ENDED:
		session_on_ended(agent, message->ended);
		break;
	case WIRE__MESSAGE__BODY_SILENCE:
		agent->tracer_gave_up = true;
		break;
	default:
		channel_send(&agent->shell, message);
	}
}

Wire__Hello *agent_describe_host(void)
{
	struct utsname system;
	uname(&system);
	cleanup_buffer struct buffer boot = { 0 };
	error_free(file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", BUFSIZ, &boot));
	return NEW_BODY(Hello, hello, .hostname = xstrdup(system.nodename),
			.kernel = xstrdup(system.release),
			.boot_id = xstrndup(buffer_text(&boot), strcspn(buffer_text(&boot), "\n")),
			.user = users_name(geteuid()), .cpus = sysconf(_SC_NPROCESSORS_ONLN),
			.machine = machine_own());
}

static void handle_all(struct agent *agent, struct channel *channel,
		       void (*handle)(struct agent *, const Wire__Message *))
{
	// What the shell has sent after a handover is for the successor.
	while (agent->successor < 0) {
		cleanup_message Wire__Message *message = channel_next(channel);
		if (!message)
			return;
		handle(agent, message);
	}
}

// Places in the array for ppoll. A channel takes two.
enum {
	POLL_SHELL = 0,
	POLL_TRACER = 2,
	POLL_NAMER = 4,
	POLL_BELL,
	POLL_DEBUGGER,
	POLL_SIGNALS,
	POLL_COUNT
};

// Returns the time at which more will be due.
static int64_t do_due_work(struct agent *agent)
{
	int64_t wake = stack_dump_work(agent, false);
	wake = MIN(wake, agent->heartbeat_due);
	int64_t link_due = link_work(agent);
	int64_t unattended_due = unattended_work(agent);
	int64_t queries_due = answer_job_queries(agent);
	wake = MIN(MIN(wake, link_due), MIN(unattended_due, queries_due));
	int64_t reminder = jumps_work(&agent->facilities);
	wake = MIN(wake, reminder);
	for (struct session *session = agent->sessions; session; session = session->next) {
		int64_t next_scan = adoption_work(agent, session);
		int64_t next = session_work(agent, session);
		wake = MIN(wake, MIN(next, next_scan));
	}
	return wake;
}

// Waits until the given time at most, and handles the messages that have come. Returns an error if
// a signal ends the agent.
static struct error *await_messages(struct agent *agent, int64_t wake)
{
	struct pollfd fds[POLL_COUNT];
	channel_poll_on(&agent->shell, fds + POLL_SHELL);
	channel_poll_on(&agent->tracer, fds + POLL_TRACER);
	// Data joins the queue to the shell only when that is empty, so that replies never wait
	// behind much data.
	int namer = agent->shell.out.size ? -1 : namer_fd(agent->namer);
	fds[POLL_NAMER] = (struct pollfd){ .fd = namer, .events = POLLIN };
	fds[POLL_BELL] = (struct pollfd){ .fd = agent->facilities.bell, .events = POLLIN };
	fds[POLL_DEBUGGER] = (struct pollfd){ .fd = debugger_fd(agent), .events = POLLIN };
	fds[POLL_SIGNALS] = (struct pollfd){ .fd = agent->signals, .events = POLLIN };
	int64_t left = wake - clock_now();
	if (left < 0 || (agent->has_shell && agent->shell.closed) || agent->tracer.closed)
		left = 0;
	ppoll(fds, LENGTH(fds), &(struct timespec){ left / SECOND, left % SECOND }, NULL);

	channel_transfer(&agent->shell, fds + POLL_SHELL);
	channel_transfer(&agent->tracer, fds + POLL_TRACER);
	if (fds[POLL_BELL].revents)
		eventfd_read(agent->facilities.bell, &(eventfd_t){ 0 });
	if (fds[POLL_TRACER].revents)
		agent->tracer_heard = clock_now();
	handle_all(agent, &agent->tracer, from_tracer);
	handle_all(agent, &agent->shell, from_shell);
	debugger_work(agent);
	if (fds[POLL_NAMER].revents) {
		cleanup_buffer struct buffer named = { 0 };
		namer_take(agent->namer, &named);
		unattended_route(agent, &named);
	}
	if (fds[POLL_SIGNALS].revents)
		return error_new("the agent was ended by SIGTERM, and the application runs on");
	return NULL;
}

// One turn of the loop. An error says why the agent must end.
static struct error *turn(struct agent *agent)
{
	int64_t began = clock_now();
	int64_t wake = do_due_work(agent);
	if (agent->stands_by)
		TRY(job_agent_stand_by(agent, &wake));
	TRY(await_messages(agent, wake));
	if (agent->tracer.closed) {
		channel_read_rest(&agent->tracer);
		handle_all(agent, &agent->tracer, from_tracer);
	}
	bool is_silent = began >= agent->heartbeat_due;
	if (agent->tracer_gave_up || (is_silent && !agent->unattended))
		return error_new("the agent heard no heartbeat, and let the application go");
	if (agent->tracer.closed)
		return error_new("the agent's tracer has ended, and the application runs on");
	if (agent->tracer_hangs)
		return error_new("the agent's tracer hangs: it is killed within 30 s, and a pause "
				 "lasts until then");
	if (agent->unattended && agent->has_shell && (is_silent || agent->shell.closed))
		link_drop(agent);
	return NULL;
}

static bool has_work(const struct agent *agent)
{
	if (agent->successor >= 0)
		return false;
	return !agent->shell.closed || agent->unattended || agent->stands_by;
}

static void shut_down(struct agent *agent, const char *reason)
{
	// Closing the tracer's channel makes it let the application go, which must not wait for the
	// rest.
	channel_close(&agent->tracer);
	channel_init(&agent->tracer, -1, -1);
	debugger_close(agent);
	stack_dump_work(agent, true);
	unattended_stop_all(agent, reason);
	while (agent->sessions) {
		session_flush(agent, agent->sessions, true);
		session_close(agent, agent->sessions->experiment);
	}
	cleanup_buffer struct buffer named = { 0 };
	namer_stop(agent->namer, &named);
	unattended_route(agent, &named);
	unattended_close_all(agent);
	queue_clear(&agent->job_queries);
	message_free(agent->orders);
	struct tracer_request *tracer_request, *next;
	DL_FOREACH_SAFE(agent->tracer_requests, tracer_request, next)
		free_tracer_request(tracer_request);
	if (agent->upload)
		draft_free(agent->upload);
	layouts_clear(&agent->facilities.layouts);
	selections_clear(&agent->facilities.selections);
	memory_program_free(agent->facilities.event_encoder);
	objects_clear(&agent->facilities.objects);
	close(agent->facilities.bell);
	array_each(plugin, agent->facilities.plugins, agent->facilities.plugin_count)
		message_free(*plugin);
	free(agent->facilities.plugins);
	worker_program_free(agent->facilities.worker_program);
	free(agent->facilities.processes);
}

// Slurm sends SIGTERM when a job ends, and the last data is then still to be saved.
static sigset_t ending_signals(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	return signals;
}

static void finish_with_shell(struct agent *agent)
{
	sigset_t endings = ending_signals();
	close(agent->signals);
	if (agent->successor >= 0) {
		prctl(PR_SET_NAME, "expsh-handover");
		pthread_sigmask(SIG_UNBLOCK, &endings, NULL);
		rendezvous_relay(&agent->shell, agent->successor);
	} else {
		channel_drain(&agent->shell, clock_now() + LAST_DATA_PATIENCE);
	}
	buffer_clear(&agent->shell.in);
	buffer_clear(&agent->shell.out);
}

struct error *agent_run(const struct control *control, const char *folder,
			const char *orders_folder)
{
	sigset_t endings = ending_signals();
	pthread_sigmask(SIG_BLOCK, &endings, NULL);
	struct agent agent = { .control = control,
			       .folder = folder,
			       .has_shell = true,
			       .signals = signalfd(-1, &endings, SFD_CLOEXEC),
			       .successor = -1,
			       .orders_folder = orders_folder,
			       .stands_by = orders_folder != NULL,
			       .silence = FIRST_HEARTBEAT,
			       .tracer_heard = clock_now(),
			       .heartbeat_due = clock_now() + FIRST_HEARTBEAT };
	agent.facilities.tracer = &agent.tracer;
	agent.facilities.guardian = control->guardian_fd;
	agent.facilities.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	channel_init(&agent.shell, STDIN_FILENO, STDOUT_FILENO);
	channel_init(&agent.tracer, control->fd, control->fd);
	struct error *err = namer_start(&agent.namer);
	if (err) {
		channel_close(&agent.tracer);
		control_wait(control);
		return err;
	}
	cleanup_message Wire__Hello *hello = agent_describe_host();
	if (orders_folder)
		link_set_none(&agent);
	else
		channel_send(&agent.shell, MESSAGE(HELLO, hello, hello));
	while (!err && has_work(&agent))
		err = turn(&agent);
	shut_down(&agent, err ? err->message : "its agent has ended");
	control_wait(control);
	finish_with_shell(&agent);
	return err;
}
