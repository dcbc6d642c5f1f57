// The function that an IFUNC has chosen in a process.
#include "hostd/symbols/ifunc.h"

#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"
#include "hostd/symbols/image.h"

struct search {
	const struct region *home;
	const struct symbol *symbol;
	pid_t tid;
};

static bool is_for_symbol(const struct search *search, const struct region *region,
			  const GElf_Shdr *header, const GElf_Rela *relocation)
{
	uint32_t type = GELF_R_TYPE(relocation->r_info);
	if (arch_binds_resolver(type))
		return region == search->home &&
		       (uint64_t)relocation->r_addend == search->symbol->address;
	Elf *elf = region->object->elf;
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	GElf_Shdr symbols_header;
	GElf_Sym entry;
	if (!arch_binds_symbol(type) || !gelf_getshdr(symbols, &symbols_header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &entry))
		return false;
	cleanup_free char *wanted = symbol_display_name(search->symbol, false);
	return !strcmp(elf_strptr(elf, symbols_header.sh_link, entry.st_name) ?: "", wanted);
}

// Returns the function that the relocation's slot points to, or 0.
static uint64_t read_slot(const struct search *search, const struct region *region,
			  const GElf_Rela *relocation)
{
	const struct region *home = search->home;
	uint64_t value = 0;
	memory_read(search->tid, region->bias + relocation->r_offset, &value, sizeof(value));
	if (value < home->begin || value >= home->end)
		return 0;
	// A slot that has yet to be filled points into its own object's PLT.
	if (starts_with(image_section_at(home->object->elf, value - home->bias), ".plt"))
		return 0;
	return value;
}

static uint64_t search_in(const struct search *search, const struct region *region)
{
	Elf *elf = region->object->elf;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section)) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela relocation;
		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			if (!is_for_symbol(search, region, &header, &relocation))
				continue;
			uint64_t function = read_slot(search, region, &relocation);
			if (function)
				return function;
		}
	}
	return 0;
}

uint64_t ifunc_resolve(const struct space *space, const struct region *home,
		       const struct symbol *symbol)
{
	struct search search = { home, symbol, task_find_alive(space->pid) };
	uint64_t found = search_in(&search, home);
	array_each(region, space->regions, space->count) {
		if (found || region->object == home->object)
			continue;
		pthread_mutex_lock(&region->object->lock);
		found = search_in(&search, region);
		pthread_mutex_unlock(&region->object->lock);
	}
	return found;
}
