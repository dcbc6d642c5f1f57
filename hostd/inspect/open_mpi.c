// Reads the requests that a thread waits for in Open MPI.
//
// Each of Open MPI's objects begins with a pointer to its class, which has its name, its parent and
// its size. The fields that are needed lie just after a parent's part or at the end of a class's
// own, so those sizes give their offsets. Only the PML ob1 fills them in; UCX keeps its own.
#include "hostd/inspect/open_mpi.h"

#include "hostd/inspect/statics.h"

enum {
	CLASS_PARENT = 8,
	CLASS_SIZE = 56,
	DEEPEST_CLASS = 8,
	// In ompi_request_t, from the end of its parent.
	REQUEST_COMPLETE = 32,
	REQUEST_STATE = 40,
	REQUEST_COMPLETED = 1,
	REQUEST_ACTIVE = 2,
	ANY_SOURCE = -1,
	MOST_REQUESTS = 100000,
	SEARCHED_BYTES = 64 << 10, // of the library's frames
};

// The end of mca_pml_base_request_t.
struct envelope {
	int32_t peer, tag;
	uint64_t process;
	uint64_t sequence;
};

struct process_name {
	uint32_t job, rank;
};

// Returns the size of the object's class of this name, or 0 if the object is not of that class.
static uint64_t size_as(struct inspector *inspector, uint64_t object, const char *name)
{
	uint64_t class = object % sizeof(uint64_t) ? 0 : inspector_peek(inspector, object);
	for (int depth = 0; class && depth < DEEPEST_CLASS; depth++) {
		char found[64];
		if (!inspector_read(inspector, inspector_peek(inspector, class), found,
				    strlen(name) + 1))
			return 0;
		if (!memcmp(found, name, strlen(name) + 1))
			return inspector_peek(inspector, class + CLASS_SIZE);
		class = inspector_peek(inspector, class + CLASS_PARENT);
	}
	return 0;
}

static bool read_name(struct inspector *inspector, uint64_t process, struct process_name *ret)
{
	return size_as(inspector, process, "ompi_proc_t") &&
	       inspector_read(inspector, process + size_as(inspector, process, "opal_list_item_t"),
			      ret, sizeof(*ret));
}

// Gives the request's word that says who waits for it. Returns false unless it is under way.
static bool is_pending(struct inspector *inspector, uint64_t request, uint64_t *waiter)
{
	if (!size_as(inspector, request, "ompi_request_t"))
		return false;
	uint64_t own_part = request + size_as(inspector, request, "opal_free_list_item_t");
	*waiter = inspector_peek(inspector, own_part + REQUEST_COMPLETE);
	return *waiter != REQUEST_COMPLETED &&
	       (int32_t)inspector_peek(inspector, own_part + REQUEST_STATE) == REQUEST_ACTIVE;
}

static struct pending_request describe(struct inspector *inspector, uint64_t address)
{
	struct pending_request request = { .address = address };
	uint64_t size = size_as(inspector, address, "mca_pml_base_request_t");
	struct envelope envelope;
	if (!size || !inspector_read(inspector, address + size - sizeof(envelope), &envelope,
				     sizeof(envelope)))
		return request;
	request.is_send = size_as(inspector, address, "mca_pml_base_send_request_t");
	request.tag = envelope.tag;
	request.sequence = envelope.sequence;

	struct process_name peer, own;
	uint64_t self =
		inspector_peek(inspector, statics_address_of(inspector, "ompi_proc_local_proc"));
	if (envelope.peer == ANY_SOURCE && !request.is_send) {
		request.kind = WIRE__WAIT__KIND__ANY_RANK;
	} else if (read_name(inspector, envelope.process, &peer) &&
		   read_name(inspector, self, &own) && peer.job == own.job) {
		request.kind = WIRE__WAIT__KIND__RANK;
		request.rank = (int32_t)peer.rank;
	}
	return request;
}

static void add(struct inspector *inspector, uint64_t address, struct pending_requests *requests)
{
	array_each(known, requests->items, requests->count)
		if (known->address == address)
			return;
	array_push(requests->items, requests->count, describe(inspector, address));
}

// The library's frames lie between these two addresses.
struct stack_part {
	uint64_t bottom, top;
};

// A request that a thread waits for, among others or under MPI_THREAD_MULTIPLE, points to a record
// in that thread's stack. Gives that record's address.
static void add_if_awaited(struct inspector *inspector, uint64_t request, struct stack_part part,
			   uint64_t *record, struct pending_requests *requests)
{
	uint64_t waiter;
	if (!is_pending(inspector, request, &waiter) || waiter < part.bottom || waiter >= part.top)
		return;
	*record = waiter;
	add(inspector, request, requests);
}

// The word may be a request, or the address of an array of them.
static void follow_word(struct inspector *inspector, uint64_t word, struct stack_part part,
			uint64_t *record, struct pending_requests *requests)
{
	add_if_awaited(inspector, word, part, record, requests);
	for (size_t i = 0; i < MOST_REQUESTS; i++) {
		uint64_t request = inspector_peek(inspector, word + i * sizeof(word));
		if (!size_as(inspector, request, "ompi_request_t"))
			return;
		add_if_awaited(inspector, request, part, record, requests);
	}
}

// Registers that calls preserve are in use, or are saved, somewhere in these frames.
static void find_awaited(struct inspector *inspector, const struct frame *caller,
			 struct pending_requests *ret)
{
	struct stack_part part = { inspector->frames->registers.values[ARCH_DWARF_SP],
				   caller->registers.values[ARCH_DWARF_SP] };
	uint64_t record = 0;
	array_each(word, inspector->frames->registers.values, ARCH_DWARF_REGISTERS)
		follow_word(inspector, *word, part, &record, ret);
	for (uint64_t at = MAX(part.bottom, part.top - SEARCHED_BYTES); at < part.top;
	     at += sizeof(at))
		follow_word(inspector, inspector_peek(inspector, at), part, &record, ret);
	// The record begins with the number of requests that are still to complete.
	ret->is_whole = record && (size_t)(int32_t)inspector_peek(inspector, record) <= ret->count;
}

// A loop that waits for one request has it in a register. A register that still has the caller's
// value may point to any request of the program's, and the stack has stale words.
static void find_polled(struct inspector *inspector, const struct frame *caller, bool takes_request,
			struct pending_requests *ret)
{
	for (const struct frame *frame = inspector->frames; frame < caller; frame++) {
		for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++) {
			uint64_t word = frame->registers.values[i];
			uint64_t waiter;
			bool is_callers = word == caller->registers.values[i] && !takes_request;
			if (ARCH_PRESERVED_REGISTERS >> i & 1 && !is_callers &&
			    is_pending(inspector, word, &waiter) && !waiter)
				add(inspector, word, ret);
		}
	}
	ret->is_whole = ret->count == 1;
	if (!ret->is_whole)
		ret->count = 0;
}

void open_mpi_find_requests(struct inspector *inspector, const struct frame *caller,
			    bool takes_request, struct pending_requests *ret)
{
	find_awaited(inspector, caller, ret);
	if (!ret->count)
		find_polled(inspector, caller, takes_request, ret);
}
