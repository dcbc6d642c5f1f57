// The functions in which glibc makes I/O system calls.
//
// Hooks go at their entries and returns, and not around the system call itself: there a thread can
// be cancelled at any instruction, and a trampoline cannot be unwound.
#include "hostd/sources/syscalls/wrappers.h"

#include "hostd/code/function.h"
#include "hostd/symbols/locate.h"

enum {
	NUMBER_REACH = 12, // how many instructions before a system call its number is looked for
	UNKNOWN_NUMBER = -1,
};

// A wrapper takes the arguments of the system call that it makes, in the same order. The exception
// is one without "at" in its name that makes such a call, and so lacks the first argument.
static const char *const names[] = {
	"read",
	"write",
	"pread64",
	"pwrite64",
	"readv",
	"writev",
	"preadv",
	"pwritev",
	"preadv2",
	"pwritev2",
	"send",
	"sendto",
	"recv",
	"recvfrom",
	"sendmsg",
	"recvmsg",
	"sendmmsg",
	"recvmmsg",
	"vmsplice",
	"sendfile",
	"tee",
	"splice",
	"copy_file_range",
	"open",
	"openat",
	"creat",
	"close",
	"lseek",
	"fsync",
	"fdatasync",
	"syncfs",
	"sync",
	"sync_file_range",
	"ftruncate",
	"fallocate",
	"shutdown",
	"connect",
	"accept",
	"accept4",
	"__read_nocancel",
	"__write_nocancel",
	"__pread64_nocancel",
	"__open_nocancel",
	"__open64_nocancel",
	"__close_nocancel",
	// Metadata:
	"stat",
	"lstat",
	"fstat",
	"fstatat",
	"statx",
	"access",
	"faccessat",
	"readlink",
	"readlinkat",
	"unlink",
	"unlinkat",
	"rename",
	"renameat",
	"renameat2",
	"mkdir",
	"mkdirat",
	"rmdir",
	"link",
	"linkat",
	"symlink",
	"symlinkat",
	"chmod",
	"fchmod",
	"chown",
	"fchown",
	"truncate",
	"getdents64",
	"statfs",
	"fstatfs",
};

static const struct {
	const char *name;
	uint8_t argument;
} closers[] = { { "dup2", 1 }, { "dup3", 1 }, { "close_range", ALL_DESCRIPTORS } };

struct io_wrapper wrappers_describe_call(long number, bool with_metadata)
{
	struct io_call call = arch_io_call(number);
	if (call.is_metadata && !with_metadata)
		return (struct io_wrapper){ .kind = IO_NONE };
	bool has_directory = call.kind == IO_NAMES && call.argument == 1 && call.has_directory;
	return (struct io_wrapper){
		.number = number,
		.kind = call.kind,
		.subject = call.argument,
		.directory = has_directory ? 0 : NO_ARGUMENT,
		.offset = call.position > IO_FILE_POSITION ? call.position : NO_ARGUMENT,
		.tells_access = with_metadata && call.position != IO_NO_POSITION,
	};
}

// Returns the number that is loaded last before the step, or UNKNOWN_NUMBER.
static long number_before(const struct function_code *code, const struct step *step)
{
	for (size_t back = 1; back <= NUMBER_REACH && step - code->steps >= (ptrdiff_t)back;
	     back++) {
		const struct instruction *instruction = &step[-(ptrdiff_t)back].instruction;
		if (instruction->call_number >= 0)
			return instruction->call_number;
		if (instruction->kind == INSTRUCTION_CALL || instruction_ends_flow(instruction))
			break;
	}
	return UNKNOWN_NUMBER;
}

// Returns the number of the function's first I/O call, or UNKNOWN_NUMBER.
static long find_own_call(const struct function_code *code)
{
	array_each(step, code->steps, code->count) {
		if (step->instruction.kind != INSTRUCTION_SYSTEM_CALL)
			continue;
		long number = number_before(code, step);
		if (arch_io_call(number).kind != IO_NONE)
			return number;
	}
	return UNKNOWN_NUMBER;
}

static long find_number(struct layouts *layouts, const struct region *region, uint64_t address)
{
	pthread_mutex_lock(&region->object->lock);
	const struct layout *layout = layout_find(layouts, region->object, address - region->bias);
	pthread_mutex_unlock(&region->object->lock);
	return layout ? find_own_call(&layout->code) : UNKNOWN_NUMBER;
}

static bool has_wrapper_at(const struct wrappers *wrappers, uint64_t address)
{
	array_each(wrapper, wrappers->items, wrappers->count)
		if (wrapper->address == address)
			return true;
	return false;
}

static bool takes_directory(const char *name)
{
	static const char *const others[] = { "creat", "stat", "lstat", "fstat" };
	if (strings_contain(&(struct strings){ (char **)others, LENGTH(others) }, name))
		return false;
	return ends_with(name, "at") || ends_with(name, "at2") || !strcmp(name, "statx");
}

static void add_wrapper(struct wrappers *wrappers, uint64_t address, const char *name,
			struct io_wrapper call)
{
	if (call.kind == IO_NONE || has_wrapper_at(wrappers, address))
		return;
	bool returns_long = call.kind == IO_MOVES || call.number == SYS_lseek ||
			    strstr(name, "readlink") || strstr(name, "getdents");
	call.returns_int = !returns_long;
	bool needs_directory =
		arch_io_call(call.number).has_directory || call.number == SYS_symlinkat;
	if (needs_directory && !takes_directory(name)) {
		call.subject--;
		call.directory = NO_ARGUMENT;
	}
	array_push(wrappers->items, wrappers->count,
		   { .address = address,
		     .name = name,
		     .call = call,
		     .closed = call.number == SYS_close ? 0 : NO_ARGUMENT });
}

// Returns how many of the function's copies make a call of their own.
static size_t add_named(struct layouts *layouts, const struct space *space, const char *name,
			bool with_metadata, struct wrappers *ret)
{
	cleanup_sites struct sites sites = { 0 };
	locate_in_libc(space, name, &sites);
	size_t found = 0;
	array_each(site, sites.items, sites.count) {
		uint64_t address = (*site)->address;
		long number = find_number(layouts, space_find(space, address), address);
		found += number != UNKNOWN_NUMBER;
		add_wrapper(ret, address, name, wrappers_describe_call(number, with_metadata));
	}
	return found;
}

static void add_other(const struct space *space, struct wrapper wrapper, struct wrappers *ret)
{
	cleanup_sites struct sites sites = { 0 };
	locate_in_libc(space, wrapper.name, &sites);
	array_each(site, sites.items, sites.count) {
		wrapper.address = (*site)->address;
		array_push(ret->items, ret->count, wrapper);
	}
}

// opendir calls a wrapper of openat that has no symbol.
static void add_callees_of_opendir(struct layouts *layouts, const struct space *space,
				   struct wrappers *ret)
{
	cleanup_sites struct sites sites = { 0 };
	locate_in_libc(space, "opendir", &sites);
	array_each(site, sites.items, sites.count) {
		const struct region *region = space_find(space, (*site)->address);
		pthread_mutex_lock(&region->object->lock);
		const struct layout *layout =
			layout_find(layouts, region->object, (*site)->address - region->bias);
		pthread_mutex_unlock(&region->object->lock);
		for (size_t i = 0; layout && i < layout->code.count; i++) {
			const struct instruction *instruction = &layout->code.steps[i].instruction;
			uint64_t callee = region->bias + instruction->target;
			if (instruction->kind == INSTRUCTION_CALL && instruction->target &&
			    find_number(layouts, region, callee) == SYS_openat)
				add_wrapper(ret, callee, "openat",
					    wrappers_describe_call(SYS_openat, false));
		}
	}
}

static uint64_t find_one(const struct space *space, const char *name)
{
	cleanup_sites struct sites sites = { 0 };
	locate_in_libc(space, name, &sites);
	return sites.count ? sites.items[0]->address : 0;
}

struct error *wrappers_find(struct layouts *layouts, const struct space *space, bool with_metadata,
			    struct wrappers *ret)
{
	ret->errno_location = find_one(space, "__errno_location");
	// Only glibc has the second of these. From 2.41, read makes its call through another
	// function.
	if (!ret->errno_location || !find_one(space, "__read_nocancel") ||
	    !add_named(layouts, space, "read", with_metadata, ret))
		return error_new("its C library is not glibc 2.28 to 2.40");
	array_each(name, names, LENGTH(names))
		add_named(layouts, space, *name, with_metadata, ret);
	add_callees_of_opendir(layouts, space, ret);
	array_each(closer, closers, LENGTH(closers))
		add_other(space,
			  (struct wrapper){ .name = closer->name,
					    .role = ONLY_CLOSES,
					    .closed = closer->argument },
			  ret);
	add_other(space,
		  (struct wrapper){
			  .name = "syscall", .role = WRAPS_ANY_CALL, .closed = NO_ARGUMENT },
		  ret);
	return NULL;
}

// A 32-bit call has numbers of its own, so any may be I/O.
static bool makes_io_call_at(struct object *object, uint64_t address, bool is_foreign)
{
	uint64_t start, end;
	if (!function_bounds(object, address, &start, &end))
		return false;
	struct function_code code;
	function_read(object, start, end, &code);
	const struct step *step = function_step_at(&code, address);
	bool may_be_io = false;
	if (step && step->instruction.kind == INSTRUCTION_SYSTEM_CALL) {
		long number = number_before(&code, step);
		may_be_io = is_foreign || number == UNKNOWN_NUMBER ||
			    arch_io_call(number).kind != IO_NONE;
	}
	free(code.steps);
	return may_be_io;
}

static bool makes_io_calls_by(struct object *object, const uint8_t instruction[ARCH_CALL_LENGTH])
{
	const struct ehframe *frames = &object->frames;
	bool is_foreign = instruction == arch_foreign_call_instruction;
	array_each(segment, frames->segments, frames->segment_count) {
		const char *code = frames->file + segment->p_offset;
		const char *end = code + (segment->p_flags & PF_X ? segment->p_filesz : 0);
		for (const char *found = code; found < end; found++) {
			found = memmem(found, end - found, instruction, ARCH_CALL_LENGTH);
			if (!found)
				break;
			if (makes_io_call_at(object, segment->p_vaddr + (found - code), is_foreign))
				return true;
		}
	}
	return false;
}

bool wrappers_are_bypassed_in(struct object *object)
{
	pthread_mutex_lock(&object->lock);
	bool is_bypassed = makes_io_calls_by(object, arch_call_instruction) ||
			   (arch_foreign_call_instruction &&
			    makes_io_calls_by(object, arch_foreign_call_instruction));
	pthread_mutex_unlock(&object->lock);
	return is_bypassed;
}
