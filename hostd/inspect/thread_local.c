// Where a thread has its thread-local variables.
//
// The program's block lies at a fixed distance from the thread pointer. A library's own code finds
// its block through slots that the dynamic loader has filled in, and so does this file.
#include "hostd/inspect/thread_local.h"

#include "hostd/arch/arch.h"

enum {
	DTV_ENTRY_BYTES = 16, // in glibc's dynamic thread vector, whose entry -1 has its length
	FARTHEST_BLOCK =
		4 << 20, // from the thread pointer; a larger number is taken for an address
};

// How a library reaches its block: by its number in the dynamic thread vector, or by a distance.
struct access {
	bool is_known;
	uint64_t module_number; // 0 if it goes by the distance
	int64_t distance;
};

static struct term thread_pointer(struct inspector *inspector)
{
	if (inspector->makes_formulas)
		return term_formula(inspector, false, "thread_pointer");
	uint64_t pointer = inspector->snapshot ? inspector->snapshot->thread_pointer : 0;
	if (!pointer)
		inspector_fail(inspector, FAULT_UNAVAILABLE,
			       "thread-local, which cannot be read without a stop");
	return term_integer((int64_t)pointer);
}

static void consider(struct inspector *inspector, const struct module *module, Elf_Data *symbols,
		     const GElf_Rela *relocation, struct access *ret)
{
	uint32_t type = GELF_R_TYPE(relocation->r_info);
	int index = (int)GELF_R_SYM(relocation->r_info);
	GElf_Sym symbol = { 0 };
	bool is_descriptor = arch_binds_tls_descriptor(type);
	if (!arch_binds_tls_module(type) && !arch_binds_tls_distance(type) && !is_descriptor)
		return;
	if (index && (!gelf_getsym(symbols, index, &symbol) || symbol.st_shndx == SHN_UNDEF))
		return; // the variable is another library's

	uint64_t address = module->bias + relocation->r_offset;
	uint64_t slot = inspector_peek(inspector, address + (is_descriptor ? sizeof(slot) : 0));
	*ret = (struct access){ .is_known = slot != 0 };
	if (is_descriptor && llabs((int64_t)slot) > FARTHEST_BLOCK)
		ret->module_number = inspector_peek(inspector, slot);
	else if (arch_binds_tls_module(type))
		ret->module_number = slot;
	else
		ret->distance = (int64_t)(slot - symbol.st_value - relocation->r_addend);
}

static void find_access(struct inspector *inspector, const struct module *module,
			struct access *ret)
{
	Elf *elf = module->object->elf;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section)) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		Elf_Data *relocations = elf_getdata(section, NULL);
		Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
		GElf_Rela relocation;
		for (int i = 0; !ret->is_known && gelf_getrela(relocations, i, &relocation); i++)
			consider(inspector, module, symbols, &relocation, ret);
	}
}

static void find_access_of_program(const struct module *module, struct access *ret)
{
	size_t count = 0;
	elf_getphdrnum(module->object->elf, &count);
	for (int i = 0; i < (int)count; i++) {
		GElf_Phdr segment;
		if (gelf_getphdr(module->object->elf, i, &segment) && segment.p_type == PT_TLS)
			*ret = (struct access){ .is_known = true,
						.distance = arch_program_tls_distance(
							segment.p_vaddr, segment.p_memsz,
							MAX(segment.p_align, 1)) };
	}
}

// A library that was loaded later gets its block when the thread first uses it.
static struct term look_up_block(struct inspector *inspector, struct term pointer, uint64_t number)
{
	const size_t word = sizeof(uint64_t);
	struct term vector = term_load(inspector, term_add(inspector, pointer, ARCH_DTV_AT), word);
	struct term length =
		term_load(inspector, term_add(inspector, vector, -DTV_ENTRY_BYTES), word);
	struct term entry = term_add(inspector, vector, (int64_t)number * DTV_ENTRY_BYTES);
	struct term block = term_load(inspector, entry, word);
	struct term is_there =
		term_apply(inspector, AND,
			   term_apply(inspector, AT_LEAST, length, term_integer((int64_t)number)),
			   term_apply(inspector, GREATER, block, term_integer(0)));
	if (term_is(is_there, 0))
		inspector_fail(inspector, FAULT_UNAVAILABLE, "not yet used by this thread");
	// Nothing can be read near this address, so a formula fails there too.
	return term_choose(inspector, is_there, block, term_integer(INT64_MIN));
}

struct term thread_local_block(struct inspector *inspector, const struct module *module)
{
	bool is_new;
	struct access *access =
		inspector_memo(inspector, sizeof(*access), &is_new, "access %p", (void *)module);
	if (is_new && module == inspector->modules)
		find_access_of_program(module, access);
	else if (is_new)
		find_access(inspector, module, access);
	if (!access->is_known)
		inspector_fail(inspector, FAULT_UNAVAILABLE,
			       "thread-local, in a way that is not supported");

	struct term pointer = thread_pointer(inspector);
	if (access->module_number)
		return look_up_block(inspector, pointer, access->module_number);
	return term_add(inspector, pointer, access->distance);
}
