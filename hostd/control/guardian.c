// The guardian process, and the packets that the tracer and the agent send it.
#include "hostd/control/guardian.h"

#include <poll.h>
#include <sys/socket.h>

#include "hostd/control/debug_registers.h"
#include "hostd/kernel/task.h"

// The tracer's packet. One about patches adds a patch if it comes with a descriptor of the
// process's memory. Without one, it drops all of the process's patches.
struct patch_packet {
	pid_t pid;
	struct patch patch;
	enum {
		ABOUT_PATCHES,
		HAS_DEBUG_REGISTERS,
		HAS_NO_DEBUG_REGISTERS
	} subject;
};

struct patched_process {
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
	struct patched_process *processes;
	size_t process_count;
	struct raised *raised;
	size_t raised_count;
	pid_t *watched; // the processes that have debug registers set
	size_t watched_count;
};

union descriptor_room {
	char bytes[CMSG_SPACE(sizeof(int))];
	struct cmsghdr header;
};

static bool send_with_memory(int guardian, const void *content, size_t size, int memory)
{
	struct iovec body = { (void *)content, size };
	union descriptor_room room = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
						   .cmsg_level = SOL_SOCKET,
						   .cmsg_type = SCM_RIGHTS } };
	memcpy(CMSG_DATA(&room.header), &memory, sizeof(memory));
	struct msghdr packet = { .msg_iov = &body,
				 .msg_iovlen = 1,
				 .msg_control = &room,
				 .msg_controllen = sizeof(room) };
	return sendmsg(guardian, &packet, MSG_NOSIGNAL) == (ssize_t)size;
}

bool guardian_tell(int guardian, pid_t pid, int memory, const struct patch *patch)
{
	struct patch_packet content = { .pid = pid, .patch = *patch };
	return send_with_memory(guardian, &content, sizeof(content), memory);
}

void guardian_forget(int guardian, pid_t pid)
{
	send(guardian, &(struct patch_packet){ .pid = pid }, sizeof(struct patch_packet),
	     MSG_NOSIGNAL);
}

bool guardian_tell_debug_registers(int guardian, pid_t pid, bool has_some)
{
	struct patch_packet content = { .pid = pid,
					.subject = has_some ? HAS_DEBUG_REGISTERS
							    : HAS_NO_DEBUG_REGISTERS };
	return send(guardian, &content, sizeof(content), MSG_NOSIGNAL) == sizeof(content);
}

void guardian_tell_semaphore(int guardian, const struct semaphore *semaphore)
{
	send_with_memory(guardian, semaphore, sizeof(*semaphore), semaphore->memory);
}

void guardian_forget_semaphore(int guardian, const struct semaphore *semaphore)
{
	send(guardian, semaphore, sizeof(*semaphore), MSG_NOSIGNAL);
}

static bool receive(int sender, void *content, size_t size, int *memory)
{
	struct iovec body = { content, size };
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

static void lift_all(const struct patched_process *process, int memory)
{
	array_each(patch, process->patches, process->count)
		patch_lift(memory, patch);
}

// A child that was forked just as the tracer died has a copy of the patches.
static void lift_in_children(const struct patched_process *process)
{
	cleanup_free pid_t *pids = NULL;
	size_t count = task_list(0, &pids);
	array_each(pid, pids, count) {
		struct task_stat stat;
		if (!task_stat(*pid, *pid, &stat) || stat.parent != process->pid)
			continue;
		cleanup_close int memory = patch_open_memory(*pid);
		lift_all(process, memory);
	}
}

static void process_clear(struct patched_process *process)
{
	close(process->memory);
	free(process->patches);
}

static void note_debug_registers(struct guardian *guardian, const struct patch_packet *content)
{
	for (size_t i = guardian->watched_count; i--;)
		if (guardian->watched[i] == content->pid)
			array_remove(guardian->watched, guardian->watched_count, i);
	if (content->subject == HAS_DEBUG_REGISTERS)
		array_push(guardian->watched, guardian->watched_count, content->pid);
}

// Handles one packet. Returns false once the tracer has gone.
static bool serve_tracer(struct guardian *guardian, int tracer)
{
	struct patch_packet content;
	int memory;
	if (!receive(tracer, &content, sizeof(content), &memory))
		return false;
	if (content.subject != ABOUT_PATCHES) {
		note_debug_registers(guardian, &content);
		return true;
	}
	size_t i = 0;
	while (i < guardian->process_count && guardian->processes[i].pid != content.pid)
		i++;
	if (memory >= 0) {
		if (i == guardian->process_count)
			array_push(guardian->processes, guardian->process_count,
				   { .pid = content.pid, .memory = dup(memory) });
		array_push(guardian->processes[i].patches, guardian->processes[i].count,
			   content.patch);
		close(memory);
	} else if (i < guardian->process_count) {
		process_clear(&guardian->processes[i]);
		guardian->processes[i] = guardian->processes[--guardian->process_count];
	}
	return true;
}

static void lift_patches(struct guardian *guardian)
{
	array_each(process, guardian->processes, guardian->process_count)
		lift_all(process, process->memory);
	array_each(process, guardian->processes, guardian->process_count) {
		lift_in_children(process);
		process_clear(process);
	}
	free(guardian->processes);
	array_each(pid, guardian->watched, guardian->watched_count)
		debug_registers_rescue(*pid);
	free(guardian->watched);
}

// Handles one packet. Returns false once the agent has gone.
static bool serve_agent(struct guardian *guardian, int agent)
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
		if (fds[0].revents && !serve_tracer(&guardian, tracer)) {
			lift_patches(&guardian);
			tracer = -1;
		}
		if (fds[1].revents && !serve_agent(&guardian, agent)) {
			lower_semaphores(&guardian);
			agent = -1;
		}
	}
}
