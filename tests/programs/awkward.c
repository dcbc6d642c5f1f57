// Usage: awkward WHAT. Spends its time in `work`, which it reaches in a way that is hard to follow.
#include <link.h>
#include <signal.h>
#include <sys/mman.h>

#include "program.h"

#define PAGE 4096UL

static volatile long sink;

static inline __attribute__((always_inline)) void inner(void)
{
	// clang-format off
	for (int i = 0; i < 3000000; i++) sink += i; // LINE: works
	// clang-format on
}

SEPARATE void work(void)
{
	inner();
}

// These have no sizes and no unwind entries. The second has no type and no frame either.
void in_assembly(void), bare_label(void);
#ifdef __aarch64__
__asm__(".text; .globl in_assembly, bare_label; .type in_assembly, @function\n"
	"in_assembly: stp x29, x30, [sp, -80]!; mov x29, sp; bl bare_label\n"
	"ldp x29, x30, [sp], 80; ret\n"
	"bare_label: mov x1, 0x300000; 1: subs x1, x1, 1; b.ne 1b; ret");
// stp x29, x30, [sp, -96]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 96; ret
#define CALLING_CODE                                                                               \
	"\xfd\x7b\xba\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc6\xa8\xc0\x03\x5f\xd6"
#else
__asm__(".text; .globl in_assembly, bare_label; .type in_assembly, @function\n"
	"in_assembly: push %rbp; mov %rsp, %rbp; sub $64, %rsp; call bare_label; leave; ret\n"
	"bare_label: mov $3000000, %ecx; 1: dec %ecx; jnz 1b; ret");
// push %rbp; mov %rsp, %rbp; sub $96, %rsp; call *%rdi; leave; ret
#define CALLING_CODE "\x55\x48\x89\xe5\x48\x83\xec\x60\xff\xd7\xc9\xc3"
#endif

static void list(const void *code, size_t size, const char *name)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "a");
	CHECK(map && fprintf(map, "%lx %zx %s\r\n", (long)code, size, name) > 0 && !fclose(map));
}

static void (*generated)(void (*)(void));

// The code lies in a file that is no ELF file, as .NET has it. It calls its argument.
static void generate(void)
{
	static const char code[] = CALLING_CODE;
	int file = memfd_create("jit", 0);
	CHECK(pwrite(file, code, sizeof(code), 64) > 0 && !ftruncate(file, PAGE));
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
	list(page + 66, 40, "discarded");
	list(page + 64, sizeof(code), "JS:first tier");
	generated = (void (*)(void (*)(void)))(page + 64);
}

static int move_code(struct dl_phdr_info *program, size_t size, void *unused)
{
	for (const ElfW(Phdr) *part = program->dlpi_phdr; size; part++) {
		if (part->p_type != PT_LOAD || !(part->p_flags & PF_X))
			continue;
		char *code = (char *)(program->dlpi_addr + part->p_vaddr);
		size_t length = (part->p_memsz + PAGE - 1) / PAGE * PAGE;
		void *copy = mmap(unused, length, PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memcpy(copy, code, length);
		CHECK(mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
		break;
	}
	return 1;
}

static void handle(int signal_number)
{
	for (int i = 0; i < signal_number; i++)
		work();
}

static SEPARATE void *repeat(void *what)
{
	static char other_stack[1 << 16];
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) },
			   NULL));
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_ONSTACK },
		  NULL);
	while (!done) {
		if (!strcmp(what, "assembly"))
			in_assembly();
		else if (!strcmp(what, "handler"))
			raise(SIGUSR1);
		else if (generated)
			generated(work);
		else
			work();
	}
	return NULL;
}

static void obey(const char *order)
{
	if (*order)
		list(generated, 64, order);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	if (!strcmp(argv[1], "generated"))
		generate();
	if (!strcmp(argv[1], "moved"))
		dl_iterate_phdr(move_code, NULL);
	start(repeat, (long)argv[1]);
	serve(obey);
	return finish();
}
