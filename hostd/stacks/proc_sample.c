// Takes a thread's state, system call and stack from /proc and its memory, without stopping it.
#include "hostd/stacks/proc_sample.h"

#include "hostd/kernel/memory.h"
#include "hostd/kernel/resumed.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/hook_frames.h"
#include "hostd/stacks/python/interpreter.h"
#include "hostd/stacks/python_frames.h"

bool proc_text_read(pid_t pid, pid_t tid, struct proc_text *ret)
{
	*ret = (struct proc_text){ 0 };
	task_read(pid, tid, "schedstat", ret->schedstat, sizeof(ret->schedstat));
	return task_read(pid, tid, "syscall", ret->syscall, sizeof(ret->syscall));
}

const char *proc_call_name(long number)
{
	return arch_call_name(number) ?: "";
}

const char *proc_state_name(char state)
{
	switch (state) {
	case 'R':
		return "running";
	case 'D':
		return "uninterruptible";
	case 'T':
	case 't':
		return "stopped";
	default:
		return "sleeping";
	}
}

// The line has the call's number, its arguments unless that is -1, the stack pointer and the
// program counter.
bool proc_call_parse(const struct proc_text *text, struct proc_call *ret)
{
	char *rest;
	*ret = (struct proc_call){ .number = strtol(text->syscall, &rest, 10) };
	if (rest == text->syscall)
		return false;
	for (size_t i = 0; ret->number >= 0 && i < LENGTH(ret->arguments); i++)
		ret->arguments[i] = (int64_t)strtoull(rest, &rest, 16);
	ret->sp = strtoull(rest, &rest, 16);
	ret->pc = arch_code_address(strtoull(rest, &rest, 16));
	return true;
}

static const char *name_call(pid_t tid, const struct proc_call *call)
{
	const uint64_t *arguments = (const uint64_t *)call->arguments;
	return proc_call_name(resumed_call_number(tid, call->number, arguments));
}

static Wire__Snapshot *copy_stack(struct space *space, pid_t tid, const struct proc_call *call)
{
	uint64_t registers[ARCH_DWARF_REGISTERS] = {
		[ARCH_DWARF_SP] = call->sp,
		[ARCH_DWARF_PC] = call->pc,
	};
	Wire__Snapshot *snapshot = memory_snapshot(tid, registers, 0);
	snapshot->unknown = ~(UINT64_C(1) << ARCH_DWARF_SP | UINT64_C(1) << ARCH_DWARF_PC);
	python_add_to_snapshot(space, tid, snapshot);
	return snapshot;
}

static bool has_stood_still(pid_t pid, pid_t tid, const struct proc_text *before)
{
	struct proc_text after;
	return proc_text_read(pid, tid, &after) && memcmp(before, &after, sizeof(after)) == 0;
}

struct proc_sample proc_sample_take(struct space *space, pid_t tid, const struct proc_text *text)
{
	pid_t pid = space->pid;
	struct proc_call call;
	cleanup_message Wire__Snapshot *snapshot =
		proc_call_parse(text, &call) ? copy_stack(space, tid, &call) : NULL;
	struct task_stat stat;
	if (!snapshot || !task_stat(pid, tid, &stat) || !has_stood_still(pid, tid, text))
		return (struct proc_sample){
			.state = "running",
			.call = "",
			.snapshot = NEW_BODY(Snapshot, snapshot),
		};
	bool is_hooks_call = hook_frames_hold(space, snapshot->registers[ARCH_DWARF_PC]);
	struct proc_sample sample = {
		.state = stat.state == 't' ? NULL : proc_state_name(stat.state),
		.call = is_hooks_call ? "" : name_call(tid, &call),
		.snapshot = take_ptr(snapshot),
	};
	const struct python *python = python_of(space);
	if (python && sample.state && !strcmp(sample.call, "futex") &&
	    python_is_gil(python, call.arguments[0]))
		sample.state = "waiting for the GIL";
	return sample;
}
