// Reading and writing a process's memory.
#include "hostd/kernel/memory.h"

#include <sys/syscall.h>

#include "hostd/kernel/exec_lock.h"

enum {
	DEEPEST_COPY = 1 << 20
};

size_t memory_read(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	// Split the read at the first page's end, so that an unmapped second page does not fail it
	// all.
	size_t first = MIN(size, getpagesize() - address % getpagesize());
	struct iovec local = { bytes, size };
	struct iovec remote[] = { { (void *)address, first },
				  { (void *)(address + first), size - first } };
	const long arguments[6] = { tid, (long)&local, 1, (long)remote, LENGTH(remote) };
	long got = exec_lock_syscall(tid, SYS_process_vm_readv, arguments);
	return MAX(got, 0);
}

size_t memory_read_pieces(pid_t tid, const struct iovec *pieces, size_t count, void *bytes,
			  size_t size)
{
	struct iovec local = { bytes, size };
	const long arguments[6] = { tid, (long)&local, 1, (long)pieces, (long)count };
	long got = exec_lock_syscall(tid, SYS_process_vm_readv, arguments);
	return MAX(got, 0);
}

bool memory_write(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
	struct iovec local = { (void *)bytes, size };
	struct iovec remote = { (void *)address, size };
	const long arguments[6] = { tid, (long)&local, 1, (long)&remote, 1 };
	return exec_lock_syscall(tid, SYS_process_vm_writev, arguments) == (long)size;
}

Wire__Snapshot *memory_snapshot(pid_t tid, const uint64_t registers[ARCH_DWARF_REGISTERS],
				uint64_t top)
{
	static uint8_t copy[DEEPEST_COPY];
	uint64_t sp = registers[ARCH_DWARF_SP];
	size_t size = memory_read(tid, sp, copy, MIN(top - sp, sizeof(copy)));
	return NEW_BODY(Snapshot, snapshot, .tid = tid,
			.registers = xmemdup(registers, ARCH_DWARF_REGISTERS * sizeof(*registers)),
			.n_registers = ARCH_DWARF_REGISTERS,
			.stack = { size, xmemdup(copy, size) });
}
