// The guardian.
#include "hostd/control/guardian.h"

#include <sys/socket.h>

#include "hostd/proc/task.h"

// One packet. With a descriptor of the process's memory it adds a patch; without, it drops all.
struct note {
	pid_t pid;
	struct patch patch;
};

struct ward {
	pid_t pid;
	int memory;
	struct patch *patches;
	size_t count;
};

union descriptor_room {
	char bytes[CMSG_SPACE(sizeof(int))];
	struct cmsghdr header;
};

bool guardian_tell(int guardian, pid_t pid, int memory, const struct patch *patch)
{
	struct note note = { pid, *patch };
	struct iovec body = { &note, sizeof(note) };
	union descriptor_room room = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET,
						   SCM_RIGHTS } };
	memcpy(CMSG_DATA(&room.header), &memory, sizeof(memory));
	struct msghdr packet = { .msg_iov = &body,
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = sizeof(room) };
	return sendmsg(guardian, &packet, MSG_NOSIGNAL) == sizeof(note);
}

void guardian_forget(int guardian, pid_t pid)
{
	send(guardian, &(struct note){ .pid = pid }, sizeof(struct note), MSG_NOSIGNAL);
}

static bool receive(int tracer, struct note *note, int *memory)
{
	struct iovec body = { note, sizeof(*note) };
	union descriptor_room room;
	struct msghdr packet = { .msg_iov = &body,
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = sizeof(room) };
	if (TEMP_FAILURE_RETRY(recvmsg(tracer, &packet, 0)) != sizeof(*note))
		return false;
	*memory = -1;
	if (CMSG_FIRSTHDR(&packet))
		memcpy(memory, CMSG_DATA(&room.header), sizeof(*memory));
	return true;
}

static void lift_all(const struct ward *ward, int memory)
{
	array_each(patch, ward->patches, ward->count)
		patch_lift(memory, patch);
}

// A child that was forked just then has a copy of the patches.
static void lift_in_children(const struct ward *ward)
{
	cleanup_free pid_t *pids = NULL;
	size_t count = task_list(0, &pids);
	array_each(pid, pids, count) {
		struct task_stat stat;
		if (!task_stat(*pid, *pid, &stat) || stat.parent != ward->pid)
			continue;
		cleanup_close int memory = patch_open_memory(*pid);
		lift_all(ward, memory);
	}
}

static void ward_clear(struct ward *ward)
{
	close(ward->memory);
	free(ward->patches);
}

void guardian_run(int tracer)
{
	cleanup_free struct ward *wards = NULL;
	size_t count = 0;
	struct note note;
	for (int memory; receive(tracer, &note, &memory);) {
		size_t i = 0;
		while (i < count && wards[i].pid != note.pid)
			i++;
		if (memory >= 0) {
			if (i == count)
				array_push(wards, count,
					   { .pid = note.pid, .memory = dup(memory) });
			array_push(wards[i].patches, wards[i].count, note.patch);
			close(memory);
		} else if (i < count) {
			ward_clear(&wards[i]);
			wards[i] = wards[--count];
		}
	}
	array_each(ward, wards, count)
		lift_all(ward, ward->memory);
	array_each(ward, wards, count) {
		lift_in_children(ward);
		ward_clear(ward);
	}
}
