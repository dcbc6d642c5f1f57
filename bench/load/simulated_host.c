// One simulated host.
#include "bench/load/simulated_host.h"

#include "base/file.h"

#define PERIOD (10 * MILLISECOND)

enum {
	PID = 4000,
	LINES_A_FUNCTION = 5,
	STACK_DEPTH = 8,
	DISTINCT_STACKS = 4,
	// The numbers of the first texts. The functions' names follow.
	TEXT_OBJECT = 1,
	TEXT_FILE,
	TEXT_FIRST_FUNCTION
};

// A failed write is ignored: the next read tells that the shell has gone.
static void send_message(const struct simulated_host *host, const Wire__Message *message)
{
	cleanup_buffer struct buffer bytes = { 0 };
	frame_pack(&bytes, message);
	error_free(file_write_all(host->fd, buffer_text(&bytes), bytes.size));
}

void simulated_host_greet(struct simulated_host *host)
{
	Wire__Hello *hello = BODY(Hello, hello, .hostname = "simulated", .kernel = "none",
				  .boot_id = "simulated", .cpus = host->workload.threads);
	send_message(host, MESSAGE(HELLO, hello, hello));
}

static int64_t shell_time(const struct simulated_host *host, int64_t time)
{
	return time - host->clock_offset;
}

static int64_t slice_of(const struct simulated_host *host, int64_t time)
{
	return MAX(shell_time(host, time) - host->origin, 0) / SLICE;
}

static void send_batch(const struct simulated_host *host, Wire__Batch *batch)
{
	batch->time = shell_time(host, clock_now());
	send_message(host, MESSAGE(BATCH, batch, batch, .experiment = host->experiment));
}

// Lets the threads run up to this moment.
static void advance(struct simulated_host *host)
{
	int64_t now = clock_now();
	if (host->collector && !host->is_paused)
		host->sampled_time += now - host->sampled_until;
	host->sampled_until = now;
}

int64_t simulated_host_count_samples(struct simulated_host *host)
{
	advance(host);
	return host->sampled_time / PERIOD * host->workload.threads;
}

// Of each thread.
static int64_t unsent_samples(const struct simulated_host *host)
{
	return host->sampled_time / PERIOD - host->samples_sent;
}

// While the host holds its rows, a thread's samples at one line share a row.
static int64_t rows_a_thread(const struct simulated_host *host)
{
	if (host->budget.held_since)
		return MIN(unsent_samples(host), host->workload.lines);
	return unsent_samples(host);
}

static size_t count_rows(const struct simulated_host *host)
{
	return rows_a_thread(host) * host->workload.threads;
}

// Puts all unsent samples into the batch.
static void take_rows(struct simulated_host *host, Wire__Batch *batch)
{
	int64_t samples = unsent_samples(host);
	int64_t count = rows_a_thread(host);
	int64_t held_since = host->budget.held_since;
	if (!count)
		return;
	Wire__Rows *rows = NEW_BODY(Rows, rows, .collector = host->collector, .fields = 2);
	for (int64_t row = 0; row < count; row++) {
		int64_t time = host->sampled_until - (samples - row) * PERIOD;
		if (held_since) // held sums count at the middle of their time
			time = held_since + samples * PERIOD / 2;
		int64_t row_samples = samples / count + (row < samples % count);
		for (uint32_t thread = 1; thread <= host->workload.threads; thread++) {
			int64_t frame =
				(host->samples_sent + row + thread) % host->workload.lines + 1;
			int64_t cells[] = { slice_of(host, time), thread, frame, row_samples,
					    row_samples * PERIOD / MICROSECOND };
			array_each(cell, cells, LENGTH(cells))
				array_push(rows->cells, rows->n_cells, *cell);
		}
	}
	array_push(batch->rows, batch->n_rows, rows);
	if (held_since)
		batch->grain = host->sampled_until - held_since;
	host->samples_sent += samples;
}

// As journal_take does in an agent. Without a request, nothing is sent unless there is news.
static void send_rows(struct simulated_host *host, const Wire__Flush *request)
{
	struct row_budget *budget = &host->budget;
	cleanup_message Wire__Batch *batch = NEW_BODY(Batch, batch);
	advance(host);
	int64_t now = host->sampled_until;
	int64_t held_before = budget->held_since;
	size_t count = count_rows(host);
	if (request && !request->within_budget) {
		batch->is_over_budget = held_before != 0;
		take_rows(host, batch);
		row_budget_restart(budget, now);
	} else if (row_budget_admit(budget, count, now)) {
		take_rows(host, batch);
		row_budget_spend(budget, count, now);
	}
	if (budget->held_since) {
		batch->held_since = shell_time(host, budget->held_since);
		batch->held_rows = count_rows(host);
	}
	bool has_news = batch->n_rows || budget->held_since != held_before;
	if (has_news || (request && budget->held_since))
		send_batch(host, batch);
}

void simulated_host_tick(struct simulated_host *host)
{
	if (host->collector)
		send_rows(host, NULL);
}

// Returns a batch with the names of so many functions.
static Wire__Batch *make_names(uint32_t functions)
{
	Wire__Batch *batch = NEW_BODY(Batch, batch);
	array_push(batch->texts, batch->n_texts, xstrdup("/opt/solver"));
	array_push(batch->texts, batch->n_texts, xstrdup("solver.c"));
	for (uint32_t i = 0; i < functions; i++)
		array_push(batch->texts, batch->n_texts, xasprintf("step%u", i));
	return batch;
}

static void add_frame(Wire__Batch *batch, uint32_t caller, uint32_t function)
{
	uint32_t line = batch->n_frames + 1;
	array_push(batch->frames, batch->n_frames,
		   NEW_BODY(Frame, frame, .caller = caller, .object = TEXT_OBJECT,
			    .file = TEXT_FILE, .function = TEXT_FIRST_FUNCTION + function,
			    .line = line));
}

// The rank has the first collector that it is given, which must have the fields of pcsamp.
static void attach(struct simulated_host *host, const Wire__Message *request)
{
	const Wire__Configure *wanted = request->configure;
	if (host->experiment || !wanted->n_collections)
		return;
	advance(host);
	host->experiment = request->experiment;
	host->collector = wanted->collections[0]->id;
	host->origin = wanted->origin;

	int64_t now = shell_time(host, clock_now());
	cleanup_message Wire__Batch *batch =
		make_names(host->workload.lines / LINES_A_FUNCTION + 1);
	for (uint32_t line = 0; line < host->workload.lines; line++)
		add_frame(batch, 0, line / LINES_A_FUNCTION);
	for (int32_t number = 0; number < (int32_t)host->workload.threads; number++) {
		array_push(batch->threads, batch->n_threads,
			   NEW_BODY(Thread, thread, .serial = number + 1,
				    .process = wanted->process, .number = number,
				    .tid = PID + number, .name = xstrdup("solver"), .seen = now));
		array_push(batch->coverage, batch->n_coverage,
			   NEW_BODY(Coverage, coverage, .collector = host->collector,
				    .thread = number + 1, .time = now,
				    .mechanism = xstrdup("simulation")));
	}
	send_batch(host, batch);
}

static void describe_process(const struct simulated_host *host, Wire__Reply *reply)
{
	Wire__Process *process = NEW_BODY(Process, process, .pid = PID, .start = 1,
					  .name = xstrdup("solver"), .command = xstrdup("solver"),
					  .threads = host->workload.threads, .rank = host->rank);
	array_push(process->matched, process->n_matched, xstrdup("solver"));
	array_push(reply->processes, reply->n_processes, process);
}

// The stacks differ only in their innermost frames.
static void describe_stacks(const struct simulated_host *host, Wire__Reply *reply)
{
	const uint32_t shared = STACK_DEPTH - 1;
	reply->names = make_names(shared + DISTINCT_STACKS);
	for (uint32_t i = 0; i < shared + DISTINCT_STACKS; i++)
		add_frame(reply->names, MIN(i, shared), i);
	for (int32_t number = 0; number < (int32_t)host->workload.threads; number++)
		array_push(reply->stacks, reply->n_stacks,
			   NEW_BODY(Stack, stack, .thread = number, .tid = PID + number,
				    .frame = STACK_DEPTH + number % DISTINCT_STACKS,
				    .name = xstrdup("solver"), .state = xstrdup("running")));
}

static void answer_ping(struct simulated_host *host, const Wire__Ping *ping)
{
	host->clock_offset = ping->offset;
	send_message(host,
		     MESSAGE(PONG, pong,
			     BODY(Pong, pong, .sent = ping->sent, .agent_time = clock_now())));
}

static void answer(struct simulated_host *host, const Wire__Message *request)
{
	cleanup_message Wire__Reply *reply = NEW_BODY(Reply, reply);
	switch (request->body_case) {
	case WIRE__MESSAGE__BODY_PING:
		answer_ping(host, request->ping);
		break;
	case WIRE__MESSAGE__BODY_OFFSET:
		host->clock_offset = request->offset;
		break;
	case WIRE__MESSAGE__BODY_ROW_BUDGET:
		host->budget.rows_a_second = request->row_budget;
		break;
	case WIRE__MESSAGE__BODY_FIND:
		describe_process(host, reply);
		break;
	case WIRE__MESSAGE__BODY_CONFIGURE:
		attach(host, request);
		break;
	case WIRE__MESSAGE__BODY_HOLD:
	case WIRE__MESSAGE__BODY_RESUME:
		advance(host);
		host->is_paused = request->body_case == WIRE__MESSAGE__BODY_HOLD;
		break;
	case WIRE__MESSAGE__BODY_SURVEY:
		describe_stacks(host, reply);
		break;
	case WIRE__MESSAGE__BODY_FLUSH:
		send_rows(host, request->flush);
		break;
	case WIRE__MESSAGE__BODY_RELEASE:
		send_rows(host, BODY(Flush, flush));
		host->collector = 0;
		break;
	default:
		reply->error = xstrdup("a simulated host cannot do this");
		break;
	}
	if (request->id)
		send_message(host, MESSAGE(REPLY, reply, reply, .id = request->id));
}

bool simulated_host_serve(struct simulated_host *host)
{
	if (buffer_read(&host->in, host->fd) <= 0)
		return false;
	for (;;) {
		cleanup_message Wire__Message *request = NULL;
		cleanup_error struct error *err = frame_unpack(&host->in, &request);
		if (!request)
			return !err;
		answer(host, request);
	}
}
