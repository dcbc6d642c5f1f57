// regions: two OpenMP threads with uneven work. An order runs the regions, and prints what thread 1
// has itself measured: its work in each of the two, its waits, and the time between regions.
#include <omp.h>

#include "program.h"

enum {
	ROUNDS = 8
};

static struct {
	double uneven_work, closing, meeting_work, barrier, critical, idle;
} measured;

static double finished, ended; // thread 1's last body, and the last region
static atomic_bool is_held;

static double now(void)
{
	return seconds(CLOCK_MONOTONIC);
}

// Returns how long the work took.
static double work(int milliseconds)
{
	double began = now();
	CHECK(!usleep(1000 * milliseconds));
	return now() - began;
}

SEPARATE static void uneven(void)
{
#pragma omp parallel num_threads(2)
	if (omp_get_thread_num() == 0) {
		work(45);
	} else {
		measured.idle += ended ? now() - ended : 0;
		measured.uneven_work += work(5);
		finished = now();
	}
	measured.closing += now() - finished;
}

// Thread 1 comes first to the barrier, and second to the critical section.
SEPARATE static void meeting(void)
{
#pragma omp parallel num_threads(2)
	{
		bool is_second = omp_get_thread_num() == 1;
		double worked = work(is_second ? 10 : 35);
		double began = now();
#pragma omp barrier
		double passed = now();
		while (is_second && !is_held)
			worked += work(1);
		double asked = now();
#pragma omp critical(update)
		if (is_second) {
			measured.critical += now() - asked;
			measured.barrier += passed - began;
			measured.meeting_work += worked;
			is_held = false;
		} else {
			is_held = true;
			work(20);
		}
	}
	ended = now();
}

static void *run_without_end(void *unused)
{
	while (!done) {
		long sum = 0;
#pragma omp parallel num_threads(2)
		{
#pragma omp critical
			sum += 1 + omp_get_thread_num();
#pragma omp barrier
			CHECK(sum == 3);
		}
	}
	return unused;
}

static void obey(const char *order)
{
	memset(&measured, 0, sizeof(measured));
	ended = 0;
	for (int round = 0; !strcmp(order, "run") && round < ROUNDS; round++) {
		uneven();
		meeting();
		work(60);
	}
	for (int round = 0; !strcmp(order, "brief") && round < 1000; round++) {
#pragma omp parallel num_threads(2)
		progress++;
	}
	if (!strcmp(order, "endless"))
		start(run_without_end, 0);
	if (!strcmp(order, "run"))
		dprintf(1, "%f %f %f %f %f %f\n", measured.uneven_work, measured.closing,
			measured.meeting_work, measured.barrier, measured.critical, measured.idle);
}

int main(void)
{
	obey("brief");
	serve(obey);
	return finish();
}
