// The program of a hook, while a collector puts it together.
#include "collectors/common/step_list.h"

const char *step_list_text(struct step_list *list, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	array_push(list->texts.items, list->texts.count, text);
	return text;
}

int step_list_hook(struct step_list *list, struct expsh_run *run, struct expsh_calls calls)
{
	calls.size = sizeof(calls);
	int result = run->agent->hook_calls(run, &calls);
	if (result == 0)
		result = run->agent->hook_program(run, list->items, list->count);
	free(list->items);
	strings_clear(&list->texts);
	*list = (struct step_list){ 0 };
	return result;
}
