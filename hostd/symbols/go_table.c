// The table by which Go's runtime knows its functions, as Go 1.18 and later write it. Go describes
// it in runtime/symtab.go.
#include "hostd/symbols/go_table.h"

#include "hostd/arch/arch.h"
#include "hostd/symbols/image.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

struct header {
	uint32_t magic;
	uint8_t zeros[2], instruction_size, pointer_size;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, values, functions; // from the header's start
};

struct index_entry {
	uint32_t entry, record;
};

// From Go 1.20 on, the line of the function's start comes next. Then comes a struct record_end.
struct record {
	uint32_t entry, name, argument_bytes, defer_return;
	uint32_t frame_sizes, files, lines; // tables of values by address
	uint32_t table_count, unit;
};

// It is followed by the offsets of the further tables, and then by those of the function's data.
struct record_end {
	uint8_t id, flags, padding, data_count;
};

enum {
	IS_TOP_FRAME = 1,
	WRITES_SP = 2,
	TABLE_OF_INLINING = 2,
	DATA_OF_INLINING = 3,
	DEEPEST_INLINING = 100,
	// Words of the runtime's moduledata:
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_IN_1_18 = 38,
	MODULE_FUNCTION_DATA = 40,
};

static uint32_t number_at(const struct go_table *table, uint64_t address)
{
	uint32_t number = 0;
	ehframe_read(table->file, address, &number, sizeof(number));
	return number;
}

static bool read_header(const struct ehframe *file, uint64_t address, struct header *ret)
{
	return ehframe_read(file, address, ret, sizeof(*ret)) &&
	       (ret->magic == MAGIC_OF_1_18 || ret->magic == MAGIC_OF_1_20) && !ret->zeros[0] &&
	       !ret->zeros[1] && ret->pointer_size == sizeof(uint64_t) &&
	       ret->function_count <= file->file_size / sizeof(struct record);
}

// An external linker merges the table into a section of its own. Returns 0 if there is none.
static uint64_t find_header(Elf *elf, const struct ehframe *file, struct header *ret)
{
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	array_each(name, names, LENGTH(names)) {
		GElf_Shdr section;
		if (!image_section(elf, *name, &section) || section.sh_size > file->file_size)
			continue;
		for (uint64_t at = 0; at < section.sh_size; at += sizeof(uint64_t))
			if (read_header(file, section.sh_addr + at, ret))
				return section.sh_addr + at;
	}
	return 0;
}

// The file's pointers, some of which a position-independent file has only in its relocations.
struct pointers {
	const struct ehframe *file;
	Elf_Data *relocations;
};

static uint64_t pointer_at(const struct pointers *pointers, uint64_t address)
{
	GElf_Rela entry;
	for (int i = 0; gelf_getrela(pointers->relocations, i, &entry); i++)
		if (entry.r_offset == address && !GELF_R_SYM(entry.r_info))
			return entry.r_addend;
	uint64_t value = 0;
	ehframe_read(pointers->file, address, &value, sizeof(value));
	return value;
}

// The runtime's moduledata begins with pointers to the table's header and to its names.
static uint64_t find_module(const struct pointers *pointers, uint64_t header, uint64_t names)
{
	GElf_Rela entry;
	for (int i = 0; gelf_getrela(pointers->relocations, i, &entry); i++)
		if ((uint64_t)entry.r_addend == header &&
		    pointer_at(pointers, entry.r_offset + MODULE_NAMES * sizeof(uint64_t)) == names)
			return entry.r_offset;
	const struct ehframe *file = pointers->file;
	const uint64_t start[] = { header, names };
	array_each(segment, file->segments, file->segment_count) {
		const char *bytes = file->file + segment->p_offset;
		const char *found = segment->p_flags & PF_W
					    ? memmem(bytes, segment->p_filesz, start, sizeof(start))
					    : NULL;
		if (found)
			return segment->p_vaddr + (found - bytes);
	}
	return 0;
}

static struct index_entry index_entry(const struct go_table *table, size_t index)
{
	struct index_entry entry = { 0 };
	ehframe_read(table->file, table->functions + index * sizeof(entry), &entry, sizeof(entry));
	return entry;
}

struct error *go_table_load(struct go_table *table, Elf *elf, const struct ehframe *file)
{
	GElf_Shdr section;
	table->has_go = image_section(elf, ".go.buildinfo", &section) ||
			image_section(elf, ".gopclntab", &section);
	if (!table->has_go)
		return NULL;
	struct header header;
	uint64_t start = find_header(elf, file, &header);
	if (!start)
		return error_new("it is of a Go before 1.18, or of one that is newer than expsh");
	Elf_Scn *relocations =
		image_section(elf, ".rela.dyn", &section) ?: image_section(elf, ".rela", &section);
	struct pointers pointers = { file, elf_getdata(relocations, NULL) };
	uint64_t module = find_module(&pointers, start, start + header.names);
	if (!module)
		return error_new("the runtime's own description of its code is missing");

	bool has_start_lines = header.magic == MAGIC_OF_1_20;
	size_t data_at = has_start_lines ? MODULE_FUNCTION_DATA : MODULE_FUNCTION_DATA_IN_1_18;
	*table = (struct go_table){
		.has_go = true,
		.file = file,
		.text = pointer_at(&pointers, module + MODULE_TEXT * sizeof(uint64_t)),
		.function_data = pointer_at(&pointers, module + data_at * sizeof(uint64_t)),
		.names = start + header.names,
		.units = start + header.units,
		.files = start + header.files,
		.values = start + header.values,
		.functions = start + header.functions,
		.count = header.function_count,
		.has_start_lines = has_start_lines,
	};
	table->text_end = table->text + index_entry(table, table->count).entry;
	return NULL;
}

static struct record read_record(const struct go_table *table, uint64_t address)
{
	struct record record = { 0 };
	ehframe_read(table->file, address, &record, sizeof(record));
	return record;
}

static uint64_t record_end_at(const struct go_table *table, uint64_t record)
{
	return record + sizeof(struct record) + (table->has_start_lines ? sizeof(uint32_t) : 0);
}

static struct record_end read_record_end(const struct go_table *table, uint64_t record)
{
	struct record_end end = { 0 };
	ehframe_read(table->file, record_end_at(table, record), &end, sizeof(end));
	return end;
}

static struct go_function get_function(const struct go_table *table, size_t index)
{
	struct index_entry entry = index_entry(table, index);
	uint64_t record = table->functions + entry.record;
	const char *name =
		ehframe_text(table->file, table->names + read_record(table, record).name);
	uint8_t flags = read_record_end(table, record).flags;
	// The scheduler runs on the thread's own stack, and has no goroutine for a caller.
	bool enters_scheduler =
		!strcmp(name, "runtime.mcall") || !strcmp(name, "runtime.morestack");
	return (struct go_function){
		.entry = table->text + entry.entry,
		.end = table->text + index_entry(table, index + 1).entry,
		.record = record,
		.name = name,
		.is_outermost = enters_scheduler ||
				(flags & IS_TOP_FRAME && strcmp(name, "runtime.sigtramp") != 0),
		.switches_stack = flags & WRITES_SP,
	};
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *ret)
{
	if (address < table->text || address >= table->text_end)
		return false;
	size_t low = 0, high = table->count;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		if (table->text + index_entry(table, middle).entry <= address)
			low = middle;
		else
			high = middle;
	}
	*ret = get_function(table, low);
	return true;
}

static uint32_t take_varint(const uint8_t **next, const uint8_t *end)
{
	uint32_t value = 0;
	for (unsigned shift = 0; shift < 32 && *next < end; shift += 7) {
		uint8_t byte = *(*next)++;
		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

// A table of values has pairs: the value's change, and for how many instructions it then holds.
// Returns -1 if it has no value for the address.
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t offset, uint64_t address)
{
	size_t size;
	const uint8_t *next = ehframe_bytes(table->file, table->values + offset, &size);
	if (!offset || !next)
		return -1;
	const uint8_t *end = next + size;
	uint32_t value = -1;
	for (uint64_t reached = function->entry; next < end;) {
		uint32_t change = take_varint(&next, end);
		if (!change && reached != function->entry)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		reached += (uint64_t)take_varint(&next, end) * ARCH_INSTRUCTION_ALIGNMENT;
		if (address < reached)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
			    uint64_t address)
{
	return value_at(table, function, read_record(table, function->record).frame_sizes, address);
}

static struct place make_place(const struct go_table *table, const struct go_function *function,
			       const char *name, uint64_t address)
{
	struct record record = read_record(table, function->record);
	struct place place = { .function = xstrdup(name),
			       .is_boundary = address == function->entry };
	int32_t file = value_at(table, function, record.files, address);
	if (file < 0)
		return place;
	uint64_t in_units = table->units + ((uint64_t)record.unit + file) * sizeof(uint32_t);
	place.file = xstrdup(ehframe_text(table->file, table->files + number_at(table, in_units)));
	place.line = value_at(table, function, record.lines, address);
	return place;
}

// If the code at *address is inlined, returns its function's name, and moves the address to an
// instruction of the call. Otherwise returns NULL.
static const char *leave_inlined(const struct go_table *table, const struct go_function *function,
				 uint64_t *address)
{
	uint32_t table_count = read_record(table, function->record).table_count;
	if (table_count <= TABLE_OF_INLINING ||
	    read_record_end(table, function->record).data_count <= DATA_OF_INLINING)
		return NULL;
	uint64_t offsets = record_end_at(table, function->record) + sizeof(struct record_end);
	uint32_t indexes = number_at(table, offsets + TABLE_OF_INLINING * sizeof(uint32_t));
	uint32_t tree = number_at(table, offsets + ((uint64_t)table_count + DATA_OF_INLINING) *
							   sizeof(uint32_t));
	int32_t index = value_at(table, function, indexes, *address);
	if (index < 0 || tree == UINT32_MAX)
		return NULL;

	// The name and the call's place are neighbours in a node.
	size_t node_size = table->has_start_lines ? 16 : 20;
	size_t name_at = table->has_start_lines ? 4 : 12;
	uint64_t name = table->function_data + tree + index * node_size + name_at;
	uint64_t call = function->entry + number_at(table, name + sizeof(uint32_t));
	if (call >= function->end || number_at(table, name) >= table->units - table->names)
		return NULL;
	*address = call;
	return ehframe_text(table->file, table->names + number_at(table, name));
}

void go_table_describe(const struct go_table *table, const struct go_function *function,
		       uint64_t address, bool with_inlined, struct places *ret)
{
	struct place inlined[DEEPEST_INLINING]; // innermost first
	size_t count = 0;
	while (with_inlined && count < DEEPEST_INLINING) {
		uint64_t within = address;
		const char *name = leave_inlined(table, function, &address);
		if (!name)
			break;
		inlined[count++] = make_place(table, function, name, within);
	}
	array_push(ret->items, ret->count, make_place(table, function, function->name, address));
	while (count)
		array_push(ret->items, ret->count, inlined[--count]);
}

void go_table_add_symbols(const struct go_table *table, struct symtab *ret)
{
	array_each(symbol, ret->items, ret->count)
		symbol->is_go = symbol->address >= table->text && symbol->address < table->text_end;
	for (size_t i = 0; i < table->count; i++) {
		struct go_function function = get_function(table, i);
		array_push(ret->items, ret->count,
			   { .address = function.entry,
			     .size = function.end - function.entry,
			     .name = function.name,
			     .rank = -1,
			     .is_go = true });
	}
	symtab_sort(ret);
}
