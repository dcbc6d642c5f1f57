// What MPI's functions send, and to whom. A nonblocking function has the arguments of the blocking
// one, and then its request.
//
// ME is the caller's rank, or MPI_ROOT in an intercommunicator. SIZE is that of the group that the
// partners are in.
#include "collectors/mpit/calls.h"

#include "base/alloc.h"

#define TO(rank) "(int)" rank " * 16 + TO"
#define FROM(rank) "(int)" rank " * 16 + FROM"
#define IF_ROOT(root, then, otherwise) "((int)" root " == ME ? " then " : " otherwise ")"
#define IF_IN_PLACE(then, otherwise) "(arg0 == IN_PLACE ? " then " : " otherwise ")"
// A negative root is MPI_ROOT or MPI_PROC_NULL, and those send nothing.
#define IF_SENDS_TO(root, count) "((int)" root " < 0 ? 0 : " count ")"
#define IF_INTRA(then, otherwise) "(ME >= 0 ? " then " : " otherwise ")"

_Static_assert(ROUTE_KINDS == 16, "the routes have it as a number");

#define SENDS_ARG1 .count = "COUNT arg1", .type = "arg2", .is_ignored = "(int)arg3 == PROC_NULL"
#define GATHERS_TO(root)                                                                           \
	.route = IF_ROOT(root, "WITH_ALL", TO(root)),                                              \
	.count = IF_SENDS_TO(root, IF_IN_PLACE("0", "COUNT arg1")), .type = "arg2"

const struct mpi_signature mpi_signatures[] = {
	{ "Send Ssend Bsend Rsend Isend Issend Ibsend Irsend", "arg5", TO("arg3"), SENDS_ARG1 },
	{ "Sendrecv Isendrecv", "arg10", TO("arg3"), SENDS_ARG1 },
	{ "Sendrecv_replace Isendrecv_replace", "arg7", TO("arg3"), SENDS_ARG1 },
	{ "Recv", "arg5", FROM("arg3"), .status = "arg6" },
	{ "Irecv", "arg5", .route = FROM("arg3") },
	{ "Probe", "arg2", FROM("arg0"), .status = "arg3" },
	{ "Send_init Ssend_init Bsend_init Rsend_init", "arg5", "(int)arg3 * 16 + STARTED",
	  SENDS_ARG1, .request = "arg6" },
	{ "Recv_init", "arg5", "0", .request = "arg6" },

	{ "Barrier Ibarrier", "arg0", .route = "WITH_ALL" },
	{ "Bcast Ibcast", "arg4", IF_ROOT("arg3", "TO_ALL", FROM("arg3")),
	  .count = IF_ROOT("arg3", "COUNT arg1", "0"), .type = "arg2" },
	{ "Reduce Ireduce", "arg6", IF_ROOT("arg5", "WITH_ALL", TO("arg5")),
	  .count = IF_SENDS_TO("arg5", "COUNT arg2"), .type = "arg3" },
	{ "Allreduce Iallreduce", "arg5", "TO_ALL", .count = "COUNT arg2", .type = "arg3" },
	{ "Scan Exscan Iscan Iexscan", "arg5", "TO_LATER", .count = "COUNT arg2", .type = "arg3" },
	{ "Gather Igather", "arg7", GATHERS_TO("arg6") },
	{ "Gatherv Igatherv", "arg8", GATHERS_TO("arg7") },
	{ "Scatter Iscatter", "arg7", IF_ROOT("arg6", "SPLIT", FROM("arg6")),
	  .count = IF_ROOT("arg6", "COUNT arg1 * SIZE", "0"), .type = "arg2" },
	{ "Scatterv Iscatterv", "arg8", IF_ROOT("arg7", "WITH_ALL", FROM("arg7")),
	  .counts = IF_ROOT("arg7", "arg1", "0"), .type = "arg3" },
	{ "Allgather Iallgather", "arg6", "TO_ALL", .count = "COUNT " IF_IN_PLACE("arg4", "arg1"),
	  .type = IF_IN_PLACE("arg5", "arg2") },
	{ "Allgatherv Iallgatherv", "arg7", "TO_ALL",
	  .count = IF_IN_PLACE(IF_INTRA("COUNT_AT(arg4 + COUNT_BYTES * ME)", "0"), "COUNT arg1"),
	  .type = IF_IN_PLACE("arg6", "arg2") },
	{ "Alltoall Ialltoall", "arg6", "SPLIT",
	  .count = "SIZE * COUNT " IF_IN_PLACE("arg4", "arg1"),
	  .type = IF_IN_PLACE("arg5", "arg2") },
	{ "Alltoallv Ialltoallv", "arg8", "WITH_ALL", .counts = IF_IN_PLACE("arg5", "arg1"),
	  .type = IF_IN_PLACE("arg7", "arg3") },
	{ "Alltoallw Ialltoallw", "arg8", "WITH_ALL", .counts = IF_IN_PLACE("arg5", "arg1"),
	  .types = IF_IN_PLACE("arg7", "arg3") },
	{ "Reduce_scatter Ireduce_scatter", "arg5", IF_INTRA("WITH_ALL", "UNKNOWN"),
	  .counts = IF_INTRA("arg2", "0"), .type = "arg3" },
	{ "Reduce_scatter_block Ireduce_scatter_block", "arg5", IF_INTRA("SPLIT", "UNKNOWN"),
	  .count = IF_INTRA("COUNT arg2 * SIZE", "0"), .type = "arg3" },

	{ "Put Rput", "arg7", TO("arg3"), SENDS_ARG1, .is_of_window = true },
	{ "Accumulate Raccumulate", "arg8", TO("arg3"), SENDS_ARG1, .is_of_window = true },
	{ "Get Rget", "arg7", FROM("arg3"), .is_of_window = true },
};

const size_t mpi_signature_count = LENGTH(mpi_signatures);

const char mpi_unknown_senders[] =
	"PMPI_Neighbor_* PMPI_Ineighbor_* PMPI_Get_accumulate* PMPI_Rget_accumulate* "
	"PMPI_Fetch_and_op PMPI_Compare_and_swap";
