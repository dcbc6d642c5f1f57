// mem: allocations by call stack, and which of them are still live.
//
// A free is recorded at the time, thread and stack of its allocation. The live bytes of a span of
// time are thus those that were allocated in it, and have not been freed since.
#define EXPSH_COLLECTOR_SYMBOL collector_mem
#include <expsh/collector.h>

#include "collectors/common/meter.h"
#include "collectors/mem/allocators.h"
#include "collectors/mem/resident.h"

static const struct expsh_param params[] = {
	{ "sample_bytes", "524288", "bytes allocated for each sample; 1 is exact", 1, 1 << 30 },
	{ "interval", "500ms", "time between readings of the live and resident bytes", 0, 0 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "calls", "count", EXPSH_INT, EXPSH_SUM, "blocks allocated" },
	{ "allocated_bytes", "bytes", EXPSH_INT, EXPSH_SUM, "bytes allocated" },
	{ "live_bytes", "bytes", EXPSH_INT, EXPSH_SUM, "bytes not yet freed" },
	{ "live_blocks", "count", EXPSH_INT, EXPSH_SUM, "blocks not yet freed" },
	{ 0 },
};

static const struct expsh_field_role roles[] = {
	{ "allocated_bytes", EXPSH_ROLE_ALLOCATED_BYTES },
	{ "live_bytes", EXPSH_ROLE_LIVE_BYTES },
	{ "live_blocks", EXPSH_ROLE_LIVE_BLOCKS },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vLive", "the code whose blocks are still live",
	  "functions;live_bytes,live_blocks,allocated_bytes,calls", "live_bytes" },
	{ 0 },
};

// A sampled block of which either the allocation or the free has been reported.
struct block {
	int64_t id;
	bool is_freed;
	struct expsh_origin origin;
	int64_t bytes, blocks; // that it stands for
	UT_hash_handle hh;
};

struct heap {
	struct block *blocks;
	int64_t live_bytes;
	struct resident resident;
	int64_t interval;
	unsigned short random[3];
};

static int start(struct expsh_run *run)
{
	const struct expsh_agent *agent = run->agent;
	int64_t interval;
	cleanup_error struct error *err = meter_parse_duration(run, "interval", &interval);
	if (err)
		return agent->fail(run, "%s", err->message);
	int64_t sample_bytes = (int64_t)agent->number(run, "sample_bytes");
	if (allocators_hook(run, sample_bytes))
		return -1;
	struct heap *heap = NEW(struct heap, .interval = interval);
	run->state = heap;
	resident_start(&heap->resident, run);
	agent->wake_at(run, 0);
	agent->note_loss(
		run, "blocks older than the attach are unknown, and so are frees while it was off",
		0);
	if (sample_bytes > 1) {
		cleanup_free char *text = xasprintf("figures are estimated from a sample in each "
						    "%jd bytes; sample_bytes=1 is exact",
						    (intmax_t)sample_bytes);
		agent->note_loss(run, text, 0);
	}
	return 0;
}

static void stop(struct expsh_run *run)
{
	struct heap *heap = run->state;
	hash_free(heap->blocks, free);
	free(heap);
}

static void release(struct expsh_run *run, struct block *block)
{
	struct heap *heap = run->state;
	const union expsh_value values[] = {
		{ .i = 0 }, { .i = 0 }, { .i = -block->bytes }, { .i = -block->blocks }
	};
	run->agent->emit_at(run, &block->origin, values);
	heap->live_bytes -= block->bytes;
	HASH_DEL(heap->blocks, block);
	free(block);
}

static struct block *get_block(struct heap *heap, int64_t id)
{
	struct block *block;
	HASH_FIND(hh, heap->blocks, &id, sizeof(id), block);
	if (!block) {
		block = NEW(struct block, .id = id);
		HASH_ADD(hh, heap->blocks, id, sizeof(id), block);
	}
	return block;
}

static void take_free(struct expsh_run *run, int64_t id)
{
	struct block *block = get_block(run->state, id);
	block->is_freed = true;
	if (block->blocks)
		release(run, block);
}

// A sample mostly stands for a fraction of blocks. Rounding that at random keeps its mean.
static int64_t count_blocks(struct heap *heap, int64_t weight, int64_t size)
{
	if (weight == size)
		return 1;
	return (int64_t)((double)weight / (double)size + erand48(heap->random));
}

static void take_allocation(struct expsh_run *run, const struct expsh_event *event)
{
	struct heap *heap = run->state;
	struct block *block = get_block(heap, event->keys[KEY_ALLOCATED]);
	block->origin = *event->origin;
	block->bytes = event->keys[KEY_WEIGHT];
	block->blocks = count_blocks(heap, block->bytes, event->sum);
	const union expsh_value values[] = { { .i = block->blocks },
					     { .i = block->bytes },
					     { .i = block->bytes },
					     { .i = block->blocks } };
	run->agent->emit(run, event, values);
	heap->live_bytes += block->bytes;
	if (block->is_freed)
		release(run, block);
}

static int on_report(struct expsh_run *run, const struct expsh_event *event)
{
	if (event->keys[KEY_FREED])
		take_free(run, event->keys[KEY_FREED]);
	if (event->keys[KEY_ALLOCATED])
		take_allocation(run, event);
	return 0;
}

static int on_exec(struct expsh_run *run, const struct expsh_event *event)
{
	(void)event;
	struct heap *heap = run->state;
	hash_each(block, heap->blocks)
		if (block->blocks)
			release(run, block);
	return 0;
}

static int on_wake(struct expsh_run *run, const struct expsh_event *event)
{
	struct heap *heap = run->state;
	resident_read(&heap->resident, run, heap->live_bytes);
	run->agent->wake_at(run, event->time + heap->interval);
	return 0;
}

EXPSH_COLLECTOR(.name = "mem", .summary = "allocations by call stack, and what is still live",
		.kind = EXPSH_HEAP, .params = params, .fields = fields, .roles = roles,
		.views = views, .start = start, .stop = stop, .on_entry = on_report,
		.on_return = on_report, .on_exec = on_exec, .on_wake = on_wake, .on_flush = on_wake,
		.keeps_stacks = 1);
