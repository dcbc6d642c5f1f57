// The guardian.
#include "hostd/control/guardian.h"

#include <poll.h>
#include <sys/socket.h>

#include "hostd/kernel/task.h"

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

// A semaphore that the agent has raised. The agent's packet is a struct semaphore: with a
// descriptor of the process's memory it adds one, and without it drops one.
struct raised {
	int id; // the number that the descriptor has in the agent
	struct semaphore semaphore;
};

struct guardian {
	struct ward *wards;
	size_t ward_count;
	struct raised *raised;
	size_t raised_count;
};

union descriptor_room {
	char bytes[CMSG_SPACE(sizeof(int))];
	struct cmsghdr header;
};

static bool send_with_memory(int guardian, const void *note, size_t size, int memory)
{
	struct iovec body = { (void *)note, size };
	union descriptor_room room = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET,
						   SCM_RIGHTS } };
	memcpy(CMSG_DATA(&room.header), &memory, sizeof(memory));
	struct msghdr packet = { .msg_iov = &body,
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = sizeof(room) };
	return sendmsg(guardian, &packet, MSG_NOSIGNAL) == (ssize_t)size;
}

bool guardian_tell(int guardian, pid_t pid, int memory, const struct patch *patch)
{
	struct note note = { pid, *patch };
	return send_with_memory(guardian, &note, sizeof(note), memory);
}

void guardian_forget(int guardian, pid_t pid)
{
	send(guardian, &(struct note){ .pid = pid }, sizeof(struct note), MSG_NOSIGNAL);
}

void guardian_tell_semaphore(int guardian, const struct semaphore *semaphore)
{
	send_with_memory(guardian, semaphore, sizeof(*semaphore), semaphore->memory);
}

void guardian_forget_semaphore(int guardian, const struct semaphore *semaphore)
{
	send(guardian, semaphore, sizeof(*semaphore), MSG_NOSIGNAL);
}

static bool receive(int sender, void *note, size_t size, int *memory)
{
	struct iovec body = { note, size };
	union descriptor_room room;
	struct msghdr packet = { .msg_iov = &body,
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = sizeof(room) };
	if (TEMP_FAILURE_RETRY(recvmsg(sender, &packet, 0)) != (ssize_t)size)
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

// Takes one packet. False once the tracer has gone.
static bool hear_tracer(struct guardian *guardian, int tracer)
{
	struct note note;
	int memory;
	if (!receive(tracer, &note, sizeof(note), &memory))
		return false;
	size_t i = 0;
	while (i < guardian->ward_count && guardian->wards[i].pid != note.pid)
		i++;
	if (memory >= 0) {
		if (i == guardian->ward_count)
			array_push(guardian->wards, guardian->ward_count,
				   { .pid = note.pid, .memory = dup(memory) });
		array_push(guardian->wards[i].patches, guardian->wards[i].count, note.patch);
		close(memory);
	} else if (i < guardian->ward_count) {
		ward_clear(&guardian->wards[i]);
		guardian->wards[i] = guardian->wards[--guardian->ward_count];
	}
	return true;
}

static void lift_patches(struct guardian *guardian)
{
	array_each(ward, guardian->wards, guardian->ward_count)
		lift_all(ward, ward->memory);
	array_each(ward, guardian->wards, guardian->ward_count) {
		lift_in_children(ward);
		ward_clear(ward);
	}
	free(guardian->wards);
}

// Takes one packet. False once the agent has gone.
static bool hear_agent(struct guardian *guardian, int agent)
{
	struct semaphore semaphore;
	int memory;
	if (!receive(agent, &semaphore, sizeof(semaphore), &memory))
		return false;
	int id = semaphore.memory;
	if (memory >= 0) {
		semaphore.memory = memory;
		array_push(guardian->raised, guardian->raised_count, { id, semaphore });
		return true;
	}
	array_each(raised, guardian->raised, guardian->raised_count) {
		if (raised->id == id) {
			close(raised->semaphore.memory);
			*raised = guardian->raised[--guardian->raised_count];
			break;
		}
	}
	return true;
}

static void lower_semaphores(struct guardian *guardian)
{
	array_each(raised, guardian->raised, guardian->raised_count) {
		semaphore_lower(&raised->semaphore);
		close(raised->semaphore.memory);
	}
	free(guardian->raised);
}

void guardian_run(int tracer, int agent)
{
	struct guardian guardian = { 0 };
	while (tracer >= 0 || agent >= 0) {
		struct pollfd fds[] = { { tracer, POLLIN, 0 }, { agent, POLLIN, 0 } };
		poll(fds, LENGTH(fds), -1);
		if (fds[0].revents && !hear_tracer(&guardian, tracer)) {
			lift_patches(&guardian);
			tracer = -1;
		}
		if (fds[1].revents && !hear_agent(&guardian, agent)) {
			lower_semaphores(&guardian);
			agent = -1;
		}
	}
}
