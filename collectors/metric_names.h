// The metrics of a host, with Performance Co-Pilot's names, and where in /proc each is found.
#pragma once

#include <stdbool.h>

enum metric_file {
	FILE_STAT,
	FILE_LOAD,
	FILE_MEMORY,
	FILE_VM,
	FILE_DISKS,
	FILE_INTERFACES,
	FILE_TCP,
	FILE_CPU_PRESSURE,
	FILE_MEMORY_PRESSURE,
	FILE_IO_PRESSURE,
	FILE_PROCESS, // from here on, one for each process
	FILE_PROCESS_IO,
	METRIC_FILES
};

struct known_metric {
	const char *name;
	enum metric_file file;
	const char *
		key; // that its line begins with. As a glob, each line that matches is an instance.
	int column;  // among the numbers after that
	bool is_counter;
	const char *unit;
	double scale; // to that unit
	const char *help;
	const char *instances; // what they are; or with a plain key, the one that this is
	const char *total;     // the name of their sum over all real devices
};

// Ends with one that has no name.
extern const struct known_metric known_metrics[];

// The columns of a host's table over time, in order.
#define METRIC_HEADLINES                                                                           \
	"kernel.all.cpu.user=user,kernel.all.cpu.sys=sys,kernel.all.cpu.wait.total=iowait,"        \
	"kernel.all.load=load,mem.util.available=mem avail,disk.all.read_bytes=disk read,"         \
	"disk.all.write_bytes=disk write,network.all.in.bytes=net in,network.all.out.bytes=net "   \
	"out"
