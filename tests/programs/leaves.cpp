// Each order calls visit(n, text) so that it is left in some way: "return", "throw", "jump",
// "recurse" or "switch". It answers with the count of calls so far.
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <ucontext.h>
#include <unistd.h>

static jmp_buf back;
static ucontext_t first, second;
static long calls;

extern "C" __attribute__((noinline, used)) const char *visit(long n, const char *how)
{
	calls++;
	if (!strcmp(how, "throw"))
		throw n;
	if (!strcmp(how, "jump"))
		longjmp(back, 1);
	if (!strcmp(how, "switch"))
		swapcontext(n ? &first : &second, n ? &second : &first);
	if (!strcmp(how, "recurse") && n > 1)
		visit(n - 1, how);
	if (!strcmp(how, "sleep"))
		usleep(20000);
	return how + 1;
}

// Its call is still open when that of the first stack returns.
static void other_stack()
{
	visit(0, "switch");
}

static bool obey(const char *how)
{
	static char stack[65536];
	getcontext(&second);
	second.uc_stack = { stack, 0, sizeof(stack) };
	second.uc_link = &first;
	makecontext(&second, other_stack, 0);
	try {
		if (setjmp(back))
			return !strcmp(how, "jump");
		const char *result = visit(5, how);
		if (!strcmp(how, "switch"))
			swapcontext(&first, &second);
		return result == how + 1;
	} catch (long n) {
		return n == 5;
	}
}

int main()
{
	dprintf(1, "ready %d\n", getpid());
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		line[strcspn(line, "\n")] = '\0';
		bool held = obey(line);
		dprintf(1, held ? "%ld 0\n" : "FAILED %ld\n", calls);
	}
	dprintf(1, "ok\n");
}
