// The kinds of processor that expsh runs on.
#include "protocol/machines.h"

#include <elf.h>
#include <string.h>

#include "base/alloc.h"

struct machine {
	unsigned number;
	const char *name, *kernel_name;
};

static const struct machine machines[] = {
	{ EM_X86_64, "x86-64", "x86_64" },
	{ EM_AARCH64, "arm64", "aarch64" },
};

// The linker gives this name to the program's own header.
extern const Elf64_Ehdr __ehdr_start; // NOLINT(bugprone-reserved-identifier)

unsigned machine_of_file(const void *bytes, size_t size)
{
	Elf64_Ehdr header;
	if (size < sizeof(header) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return 0;
	memcpy(&header, bytes, sizeof(header));
	return header.e_machine;
}

unsigned machine_of_kernel_name(const char *kernel_name)
{
	array_each(machine, machines, LENGTH(machines))
		if (!strcmp(machine->kernel_name, kernel_name))
			return machine->number;
	return 0;
}

unsigned machine_own(void)
{
	return __ehdr_start.e_machine;
}

static struct machine find(unsigned number)
{
	array_each(machine, machines, LENGTH(machines))
		if (machine->number == number)
			return *machine;
	return (struct machine){ number, "another processor", "" };
}

const char *machine_name(unsigned machine)
{
	return find(machine).name;
}

const char *machine_kernel_name(unsigned machine)
{
	return find(machine).kernel_name;
}
