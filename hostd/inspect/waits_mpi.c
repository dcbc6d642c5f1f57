// The peer and the tag of the MPI call that a thread is blocked in.
//
// A stripped library is read in two ways. Open MPI's requests describe themselves. Otherwise the
// call's arguments are recovered: from where the library's code keeps them, from the constants in
// the caller's code, or from what the caller's debug information says it has passed.
#include <ctype.h>

#include "hostd/code/arguments.h"
#include "hostd/inspect/call_site.h"
#include "hostd/inspect/open_mpi.h"
#include "hostd/inspect/statics.h"
#include "hostd/inspect/waits.h"

enum {
	NONE = -1,
	ANY_TAG = -1,
	OPEN_MPI_ANY_SOURCE = -1,
	MPICH_ANY_SOURCE = -2,
	MPICH_COMM_WORLD = 0x44000000,
};

// Which of a function's arguments say whom it waits for. A collective here has no peer, and cannot
// end before all ranks of its communicator have entered it.
static const struct signature {
	const char *name;
	int peer, tag, communicator;
	Wire__Wait__Direction direction;
} signatures[] = {
	{ "MPI_Recv", 3, 4, 5, WIRE__WAIT__DIRECTION__RECEIVES },
	{ "MPI_Probe", 0, 1, 2, WIRE__WAIT__DIRECTION__RECEIVES },
	{ "MPI_Mprobe", 0, 1, 2, WIRE__WAIT__DIRECTION__RECEIVES },
	{ "MPI_Send", 3, 4, 5, WIRE__WAIT__DIRECTION__SENDS },
	{ "MPI_Ssend", 3, 4, 5, WIRE__WAIT__DIRECTION__SENDS },
	{ "MPI_Rsend", 3, 4, 5, WIRE__WAIT__DIRECTION__SENDS },
	{ "MPI_Barrier", NONE, NONE, 0, 0 },
	{ "MPI_Allreduce", NONE, NONE, 5, 0 },
	{ "MPI_Allgather", NONE, NONE, 6, 0 },
	{ "MPI_Alltoall", NONE, NONE, 6, 0 },
	{ "MPI_Comm_split", NONE, NONE, 0, 0 },
	{ "MPI_Comm_dup", NONE, NONE, 0, 0 },
	{ "MPI_Finalize", NONE, NONE, NONE, 0 },
};

struct mpi_call {
	struct inspector *inspector;
	const char *name;
	uint64_t entry;
	bool is_direct;		     // no function of the program's has jumped there
	const struct frame *caller;  // which has called the C function
	const struct frame *program; // the same, unless a Fortran binding is in between
	uint64_t open_mpi_world;     // the address that stands for MPI_COMM_WORLD; 0 in MPICH
	Wire__Stack *stack;
};

// Returns the name without the P of the profiling interface, or NULL if it is none of MPI's for C.
static const char *as_mpi_function(const char *name)
{
	if (name && starts_with(name, "PMPI_"))
		name++;
	bool is_of_c = name && starts_with(name, "MPI_") && isupper((unsigned char)name[4]) &&
		       islower((unsigned char)name[5]);
	return is_of_c ? name : NULL;
}

static bool is_in_mpi(const struct frame *frame)
{
	return frame->module && starts_with(path_base(frame->module->object->path), "libmpi");
}

// The outermost call is the program's. The library's functions also call one another.
static bool find_call(struct mpi_call *call)
{
	struct inspector *inspector = call->inspector;
	for (size_t i = inspector->frame_count; i-- > 1 && !call->name;) {
		call->caller = &inspector->frames[i];
		call->name = as_mpi_function(waits_callee(inspector, call->caller, &call->entry));
	}
	call->is_direct = call->name;
	// A function of the program's that ends by jumping to MPI has left no call of it.
	for (size_t i = inspector->frame_count; i-- > 1 && !call->name;) {
		const struct frame *frame = &inspector->frames[i - 1];
		struct object *object = frame->module ? frame->module->object : NULL;
		const struct symbol *symbol =
			object ? symtab_at(object_symtab(object), &object->frames, frame_pc(frame))
			       : NULL;
		call->caller = frame + 1;
		call->name = symbol ? as_mpi_function(symbol->name) : NULL;
		call->entry = symbol ? frame->module->bias + symbol->address : 0;
	}
	call->program = call->caller;
	while (call->name && is_in_mpi(call->program) && call->program->caller)
		call->program = call->program->caller;
	return call->name;
}

// Analyses the code from an entry to the call in which a frame stands.
static const struct argument_copies *follow_code(struct inspector *inspector, uint64_t entry,
						 const struct frame *frame)
{
	bool is_new;
	struct argument_copies *copies = inspector_memo(inspector, sizeof(*copies), &is_new,
							"copies %jx %jx", entry, frame->address);
	const struct module *module = frame->module;
	if (is_new)
		arguments_find(&module->object->frames, entry - module->bias, frame_pc(frame) + 1,
			       copies);
	return copies;
}

static bool read_passed_constant(const struct mpi_call *call, unsigned index, int64_t *ret)
{
	const struct frame *caller = call->caller;
	const struct module *module = caller->module;
	uint64_t start, end;
	if (!call->is_direct || !module || index >= ARCH_ARGUMENTS ||
	    !ehframe_function_range(&module->object->frames, frame_pc(caller), &start, &end))
		return false;
	const struct passed_constant *passed =
		&follow_code(call->inspector, module->bias + start, caller)->passed[index];
	*ret = passed->value;
	return passed->is_known;
}

// All copies must agree, or the analysis has missed something.
static bool read_kept_argument(const struct mpi_call *call, unsigned index, bool is_pointer,
			       int64_t *ret)
{
	struct inspector *inspector = call->inspector;
	const struct frame *frame = call->caller - 1;
	const struct module *module = frame->module;
	if (!module || frame->registers.is_interrupted ||
	    module != inspector_module_at(inspector, call->entry))
		return false;
	const struct argument_copies *copies = follow_code(inspector, call->entry, frame);

	bool is_found = false;
	const struct frame_registers *registers = &frame->registers;
	array_each(copy, copies->items, copies->count) {
		if (copy->index != index || (is_pointer && !copy->is_whole) ||
		    (!copy->is_on_stack && registers->unknown >> copy->number & 1))
			continue;
		uint64_t word = registers->values[copy->number];
		if (copy->is_on_stack)
			word = inspector_peek(inspector,
					      registers->values[ARCH_DWARF_SP] + copy->offset);
		int64_t value = is_pointer ? (int64_t)word : (int32_t)word;
		if (is_found && value != *ret)
			return false;
		*ret = value;
		is_found = true;
	}
	return is_found;
}

static bool read_argument(const struct mpi_call *call, unsigned index, bool is_pointer,
			  int64_t *ret)
{
	struct inspector *inspector = call->inspector;
	if (read_kept_argument(call, index, is_pointer, ret) ||
	    (!is_pointer && read_passed_constant(call, index, ret)))
		return true;
	const char *described = as_mpi_function(call_site_callee(call->caller));
	if (index >= ARCH_ARGUMENTS || !described || strcmp(described, call->name) != 0)
		return false;
	int64_t value = call_site_argument(inspector, call->caller, arch_argument_registers[index])
				.value.integer;
	*ret = is_pointer ? value : (int32_t)value;
	bool is_known = !inspector->fault;
	inspector_forget_fault(inspector);
	return is_known;
}

static bool is_over_world(const struct mpi_call *call, const struct signature *signature)
{
	int64_t communicator;
	if (signature->communicator == NONE)
		return true;
	if (!read_argument(call, signature->communicator, call->open_mpi_world, &communicator))
		return false;
	return (uint64_t)communicator == (call->open_mpi_world ?: MPICH_COMM_WORLD);
}

static Wire__Wait *add_wait(const struct mpi_call *call)
{
	Wire__Wait *wait = waits_add(call->inspector, call->program, call->name, call->stack);
	wait->is_mpi = true;
	// These return once any one request is complete, or at once.
	wait->is_optional = strstr(call->name, "any") || strstr(call->name, "some") ||
			    starts_with(call->name, "MPI_Test") || starts_with(call->name, "MPI_I");
	return wait;
}

static void add_from_arguments(const struct mpi_call *call, const struct signature *signature)
{
	Wire__Wait *wait = add_wait(call);
	wait->direction = signature->direction;
	int64_t peer, tag;
	wait->has_tag = read_argument(call, signature->tag, false, &tag);
	wait->tag = wait->has_tag ? (int32_t)tag : 0;
	if (!read_argument(call, signature->peer, false, &peer))
		return;
	if (peer == (call->open_mpi_world ? OPEN_MPI_ANY_SOURCE : MPICH_ANY_SOURCE)) {
		wait->kind = WIRE__WAIT__KIND__ANY_RANK;
	} else if (peer >= 0 && is_over_world(call, signature)) {
		wait->kind = WIRE__WAIT__KIND__RANK;
		wait->number = (int32_t)peer;
	} else if (peer >= 0) {
		wait->object =
			xasprintf("rank %jd of a communicator whose members cannot be read", peer);
	}
}

// Returns whether any request was found.
static bool add_from_requests(const struct mpi_call *call)
{
	struct pending_requests requests = { 0 };
	open_mpi_find_requests(call->inspector, call->caller, !strcmp(call->name, "MPI_Wait"),
			       &requests);
	array_each(request, requests.items, requests.count) {
		Wire__Wait *wait = add_wait(call);
		wait->fingerprint += request->sequence;
		if (request->kind == WIRE__WAIT__KIND__UNKNOWN)
			continue;
		wait->kind = request->kind;
		wait->number = request->rank;
		wait->direction = request->is_send ? WIRE__WAIT__DIRECTION__SENDS
						   : WIRE__WAIT__DIRECTION__RECEIVES;
		// Lower tags are those of the messages that collectives are made of.
		wait->has_tag = request->tag >= ANY_TAG;
		wait->tag = request->tag;
	}
	if (requests.count && !requests.is_whole)
		add_wait(call);
	free(requests.items);
	return requests.count > 0;
}

static const struct signature *find_signature(const char *name)
{
	array_each(signature, signatures, LENGTH(signatures))
		if (!strcmp(signature->name, name))
			return signature;
	return NULL;
}

bool waits_find_mpi(struct inspector *inspector, Wire__Stack *stack)
{
	struct mpi_call call = { .inspector = inspector, .stack = stack };
	if (!find_call(&call))
		return false;
	call.open_mpi_world = statics_address_of(inspector, "ompi_mpi_comm_world");
	const struct signature *signature = find_signature(call.name);
	bool is_collective = signature && signature->peer == NONE;
	if (is_collective && is_over_world(&call, signature))
		add_wait(&call)->kind = WIRE__WAIT__KIND__ALL_RANKS;
	else if (call.open_mpi_world && add_from_requests(&call))
		return true;
	else if (signature && !is_collective)
		add_from_arguments(&call, signature);
	else
		add_wait(&call);
	return true;
}
