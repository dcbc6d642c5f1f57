// traffic FOLDER [repeat [SECONDS]]: four MPI ranks that count their own calls and messages.
//
// They wait for FOLDER/go, make their calls, and write FOLDER/RANK. With FOLDER/hang, rank 1 waits
// in a barrier, to which ranks 2 and 3 come with FOLDER/late, and rank 0 with FOLDER/end. Or they
// repeat their calls, SECONDS apart, until FOLDER/end. Arguments that MPI does not read have junk
// in them.
#include <mpi.h>

#include "program.h"

enum {
	RANKS = 4,
	JUNK_COUNT = 77
};

#define JUNK_TYPE ((MPI_Datatype)(uintptr_t)0x7ead0bad)

static FILE *report;
static int rank;
static double out[4096], in[4096];

// Makes a call, and notes it with the bytes that it sends.
#define CALL(function, bytes, ...)                                                                 \
	(CHECK(function(__VA_ARGS__) == MPI_SUCCESS),                                              \
	 fprintf(report, "call %s %s %d\n", #function, __func__, (int)(bytes)))

static void sent(int peer, int bytes)
{
	fprintf(report, "sent %d %d\n", peer, bytes);
}

static void sent_to_others(int bytes)
{
	for (int peer = 0; peer < RANKS; peer++)
		if (peer != rank)
			sent(peer, bytes);
}

SEPARATE static void in_a_ring(void)
{
	int next = (rank + 1) % RANKS, last = (rank + RANKS - 1) % RANKS;
	MPI_Request requests[2];
	MPI_Status status, statuses[2];
	CALL(MPI_Irecv, 0, in, 100, MPI_DOUBLE, last, 1, MPI_COMM_WORLD, &requests[0]);
	CALL(MPI_Isend, 800, out, 100, MPI_DOUBLE, next, 1, MPI_COMM_WORLD, &requests[1]);
	CALL(MPI_Waitall, 0, 2, requests, statuses);
	CALL(MPI_Sendrecv, 12, out, 3, MPI_INT, last, 2, in, 3, MPI_INT, next, 2, MPI_COMM_WORLD,
	     &status);
	CALL(MPI_Send, 0, out, 5, MPI_INT, MPI_PROC_NULL, 3, MPI_COMM_WORLD);
	sent(next, 800);
	sent(last, 12);

	CALL(MPI_Recv_init, 0, in, 9, MPI_CHAR, last, 4, MPI_COMM_WORLD, &requests[0]);
	CALL(MPI_Send_init, 0, out, 9, MPI_CHAR, next, 4, MPI_COMM_WORLD, &requests[1]);
	for (int i = 0; i < 3; i++) {
		CALL(MPI_Startall, 9, 2, requests);
		CALL(MPI_Waitall, 0, 2, requests, statuses);
		sent(next, 9);
	}
	CALL(MPI_Request_free, 0, &requests[0]);
	CALL(MPI_Request_free, 0, &requests[1]);
}

SEPARATE static void from_anyone(void)
{
	MPI_Status status;
	if (rank == 3) {
		CALL(MPI_Recv, 0, in, 1, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &status);
		CALL(MPI_Recv, 0, in, 1, MPI_INT, MPI_ANY_SOURCE, 6, MPI_COMM_WORLD,
		     MPI_STATUS_IGNORE);
	}
	for (int tag = 5; rank == 1 && tag <= 6; tag++) {
		CALL(MPI_Send, 4, out, 1, MPI_INT, 3, tag, MPI_COMM_WORLD);
		sent(3, 4);
	}
}

// Each round's communicator and type are likely to get the handles of the last round's.
SEPARATE static void in_halves(int round)
{
	int partner = round ? rank ^ 1 : rank ^ 2;
	int own = rank < partner; // the order is reversed
	MPI_Comm half;
	MPI_Datatype column;
	CALL(MPI_Comm_split, 0, MPI_COMM_WORLD, round ? rank / 2 : rank % 2, -rank, &half);
	CALL(MPI_Type_vector, 0, 3 + round, 2, 10, MPI_DOUBLE, &column);
	CALL(MPI_Type_commit, 0, &column);
	int bytes = 2 * (3 + round) * 2 * 8;
	CALL(MPI_Sendrecv_replace, bytes, in, 2, column, !own, 7, !own, 7, half, MPI_STATUS_IGNORE);
	CALL(MPI_Allreduce, 24, out, in, 3, MPI_DOUBLE, MPI_SUM, half);
	sent(partner, bytes);
	sent(partner, 24);

	MPI_Comm both;
	int other_leader = round ? 3 - rank / 2 * 2 : 3 - rank % 2;
	CALL(MPI_Intercomm_create, 0, half, 0, MPI_COMM_WORLD, other_leader, 8, &both);
	bool is_in_roots_half = rank == 3 || partner == 3;
	int root = is_in_roots_half ? MPI_PROC_NULL : 0;
	CALL(MPI_Gather, is_in_roots_half ? 0 : 8, out, is_in_roots_half ? JUNK_COUNT : 1,
	     is_in_roots_half ? MPI_DATATYPE_NULL : MPI_DOUBLE, in, 1, MPI_DOUBLE,
	     rank == 3 ? MPI_ROOT : root, both);
	if (!is_in_roots_half)
		sent(3, 8);
	CALL(MPI_Comm_free, 0, &both);
	CALL(MPI_Type_free, 0, &column);
	CALL(MPI_Comm_free, 0, &half);
}

SEPARATE static void with_a_root(void)
{
	bool is_root = rank == 2;
	static const int counts[] = { 1, 0, 3, 4 }, places[] = { 0, 10, 20, 30 };
	CALL(MPI_Bcast, is_root ? 40 : 0, in, 10, MPI_INT, 2, MPI_COMM_WORLD);
	CALL(MPI_Reduce, 16, out, in, 2, MPI_DOUBLE, MPI_MAX, 2, MPI_COMM_WORLD);
	if (is_root) {
		CALL(MPI_Gather, 0, MPI_IN_PLACE, JUNK_COUNT, JUNK_TYPE, in, 5, MPI_INT, 2,
		     MPI_COMM_WORLD);
		CALL(MPI_Scatter, 4 * 48, out, 6, MPI_DOUBLE, in, 6, MPI_DOUBLE, 2, MPI_COMM_WORLD);
		CALL(MPI_Scatterv, 32, out, counts, places, MPI_INT, in, 3, MPI_INT, 2,
		     MPI_COMM_WORLD);
		sent_to_others(40);
		sent_to_others(48);
		sent(0, 4);
		sent(3, 16);
		return;
	}
	CALL(MPI_Gather, 20, out, 5, MPI_INT, NULL, JUNK_COUNT, JUNK_TYPE, 2, MPI_COMM_WORLD);
	CALL(MPI_Scatter, 0, NULL, JUNK_COUNT, JUNK_TYPE, in, 6, MPI_DOUBLE, 2, MPI_COMM_WORLD);
	const int *volatile junk = (const int *)8;
	CALL(MPI_Scatterv, 0, NULL, junk, junk, JUNK_TYPE, in, counts[rank], MPI_INT, 2,
	     MPI_COMM_WORLD);
	sent(2, 16);
	sent(2, 20);
}

SEPARATE static void among_all(void)
{
	static const int places[] = { 0, 100, 200, 300 };
	int counts[RANKS], theirs[RANKS];
	for (int peer = 0; peer < RANKS; peer++) {
		counts[peer] = peer + 1;
		theirs[peer] = rank + 1;
		if (peer != rank) {
			sent(peer, 8 * (peer + 1));
			sent(peer, 4 * (peer + 1));
		}
		if (peer > rank)
			sent(peer, 4);
	}
	MPI_Request request;
	CALL(MPI_Alltoallv, 80, out, counts, places, MPI_DOUBLE, in, theirs, places, MPI_DOUBLE,
	     MPI_COMM_WORLD);
	CALL(MPI_Reduce_scatter, 40, out, in, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	CALL(MPI_Scan, 4, out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	CALL(MPI_Allgather, 56, MPI_IN_PLACE, JUNK_COUNT, JUNK_TYPE, in, 7, MPI_DOUBLE,
	     MPI_COMM_WORLD);
	CALL(MPI_Allgatherv, 4 * (rank + 1), MPI_IN_PLACE, JUNK_COUNT, JUNK_TYPE, in, counts,
	     places, MPI_INT, MPI_COMM_WORLD);
	CALL(MPI_Ialltoall, 4 * 44, out, 11, MPI_INT, in, 11, MPI_INT, MPI_COMM_WORLD, &request);
	CALL(MPI_Wait, 0, &request, MPI_STATUS_IGNORE);
	CALL(MPI_Barrier, 0, MPI_COMM_WORLD);
	sent_to_others(56);
	sent_to_others(4 * (rank + 1));
	sent_to_others(44);
}

// Even ranks get ints, and odd ones doubles. Rank 0 gets nothing.
SEPARATE static void with_a_type_for_each(void)
{
	static const int counts[] = { 0, 2, 3, 4 }, places[] = { 0, 800, 1600, 2400 };
	MPI_Datatype types[RANKS], own_types[RANKS];
	int own_counts[RANKS];
	for (int peer = 0; peer < RANKS; peer++) {
		types[peer] = peer % 2 ? MPI_DOUBLE : MPI_INT;
		own_types[peer] = rank % 2 ? MPI_DOUBLE : MPI_INT;
		own_counts[peer] = counts[rank];
		if (peer != rank && counts[peer])
			sent(peer, counts[peer] * (peer % 2 ? 8 : 4));
	}
	CALL(MPI_Alltoallw, 16 + 12 + 32, out, counts, places, types, in, own_counts, places,
	     own_types, MPI_COMM_WORLD);
}

// The window's ranks are the world's in reverse, so each rank's partner has its own number there.
SEPARATE static void through_a_window(void)
{
	MPI_Comm reversed;
	MPI_Win window;
	double *memory;
	CALL(MPI_Comm_split, 0, MPI_COMM_WORLD, 0, -rank, &reversed);
	CALL(MPI_Win_allocate, 0, 800, 8, MPI_INFO_NULL, reversed, &memory, &window);
	CALL(MPI_Win_fence, 0, 0, window);
	CALL(MPI_Put, 40, out, 5, MPI_DOUBLE, rank, 0, 5, MPI_DOUBLE, window);
	CALL(MPI_Accumulate, 16, out, 2, MPI_DOUBLE, rank, 10, 2, MPI_DOUBLE, MPI_REPLACE, window);
	CALL(MPI_Get, 0, in, 3, MPI_DOUBLE, rank, 20, 3, MPI_DOUBLE, window);
	CALL(MPI_Win_fence, 0, 0, window);
	CALL(MPI_Win_free, 0, &window);
	CALL(MPI_Comm_free, 0, &reversed);
	sent(RANKS - 1 - rank, 40);
	sent(RANKS - 1 - rank, 16);
}

SEPARATE static void with_wide_counts(void)
{
#if MPI_VERSION >= 4
	static const MPI_Count counts[] = { 1, 2, 3, 4 };
	static const MPI_Aint places[] = { 0, 100, 200, 300 };
	const MPI_Count theirs[] = { rank + 1, rank + 1, rank + 1, rank + 1 };
	CALL(MPI_Sendrecv_c, 28, out, 7, MPI_INT, rank ^ 1, 10, in, 7, MPI_INT, rank ^ 1, 10,
	     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	CALL(MPI_Alltoallv_c, 40, out, counts, places, MPI_INT, in, theirs, places, MPI_INT,
	     MPI_COMM_WORLD);
	sent(rank ^ 1, 28);
	for (int peer = 0; peer < RANKS; peer++)
		if (peer != rank)
			sent(peer, 4 * (peer + 1));
#endif
}

// MPI's file functions call others of its functions.
SEPARATE static void with_a_file(const char *folder)
{
	char path[256];
	MPI_File file;
	snprintf(path, sizeof(path), "%s/data", folder);
	CALL(MPI_File_open, 0, MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY,
	     MPI_INFO_NULL, &file);
	CALL(MPI_File_write_at_all, 0, file, 8L * rank, out, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
	CALL(MPI_File_close, 0, &file);
}

// An error that the program asks to have returned must not become fatal.
SEPARATE static void in_error(void)
{
	MPI_Comm lenient;
	CALL(MPI_Comm_dup, 0, MPI_COMM_WORLD, &lenient);
	CALL(MPI_Comm_set_errhandler, 0, lenient, MPI_ERRORS_RETURN);
	CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 9, lenient) != MPI_SUCCESS);
	fprintf(report, "call MPI_Send in_error 0\n");
	CALL(MPI_Comm_free, 0, &lenient);
}

static bool exists(const char *folder, const char *name)
{
	char path[256];
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return access(path, F_OK) == 0;
}

static void await(const char *folder, const char *name)
{
	while (!exists(folder, name))
		usleep(10000);
}

static void make_all_calls(void)
{
	in_a_ring();
	from_anyone();
	in_halves(0);
	in_halves(1);
	with_a_root();
	among_all();
	with_a_type_for_each();
	through_a_window();
	with_wide_counts();
	in_error();
}

static void repeat(const char *folder, unsigned int pause)
{
	report = fopen("/dev/null", "w");
	for (int has_ended = 0; !has_ended;) {
		if (pause)
			sleep(pause);
		make_all_calls();
		has_ended = exists(folder, "end");
		MPI_Allreduce(MPI_IN_PLACE, &has_ended, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
	}
}

SEPARATE static void wait_for_rank_0(const char *folder)
{
	if (rank == 0)
		await(folder, "end");
	else if (rank > 1)
		await(folder, "late");
	MPI_Barrier(MPI_COMM_WORLD);
}

static void count_once(const char *folder)
{
	char path[256], name[256];
	snprintf(path, sizeof(path), "%s/%d.part", folder, rank);
	snprintf(name, sizeof(name), "%s/%d", folder, rank);
	report = fopen(path, "w");
	await(folder, "go");
	make_all_calls();
	with_a_file(folder);
	CHECK(!fclose(report) && !rename(path, name));
	await(folder, "hang");
	wait_for_rank_0(folder);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	dprintf(1, "ready %d\n", getpid());
	if (argc > 2)
		repeat(argv[1], (unsigned int)argument(argc, argv, 3, 0));
	else
		count_once(argv[1]);
	MPI_Finalize();
	return finish();
}
