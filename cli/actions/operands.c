// Reads kinds of operand that several commands take.
#include "cli/actions/operands.h"

#include "base/file.h"

struct error *file_and_host(const struct invocation *call, const char *operand, char **path,
			    const char **host)
{
	const char *file = call->options['f'].text;
	if ((file && operand) || (!file && !operand))
		return error_new("%s needs one file\n  Usage: %s %s", call->command->name,
				 call->command->name, call->command->usage);
	*host = call->options['h'].text;
	if (*host && !strcmp(*host, LOCAL_HOST))
		*host = NULL;
	const char *typed = file ?: operand;
	*path = *host ? xstrdup(typed) : file_expand_home(typed);
	return NULL;
}

struct error *parse_numbers(const char *text, struct idset *ret)
{
	return idset_parse(ret, *text == '#' ? text + 1 : text);
}

struct error *choose_numbers(const struct invocation *call, const char *noun,
			     const struct idset *existing, struct idset *ret)
{
	if (!call->operands.count)
		return error_new("%s needs the %ss' numbers, or *\n  list -v %ss shows them.",
				 call->command->name, noun, noun);
	array_each(operand, call->operands.items, call->operands.count) {
		cleanup_idset struct idset these = { 0 };
		TRY(error_at(parse_numbers(operand->text, &these), operand->offset));
		bool exists = idset_is_all(&these);
		array_each(range, existing->ranges, existing->count)
			exists |= range->first <= these.ranges->last &&
				  these.ranges->first <= range->last;
		if (!exists)
			return error_at(error_new("there is no %s #%s", noun, operand->text),
					operand->offset);
		idset_add_all(ret, &these);
	}
	return NULL;
}
