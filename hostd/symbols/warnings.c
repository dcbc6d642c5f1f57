// What the user is to be told about files that cannot be read.
#include "hostd/symbols/warnings.h"

void warnings_add(struct warnings *warnings, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	cleanup_free char *text = xvasprintf(format, args);
	va_end(args);
	pthread_mutex_lock(&warnings->lock);
	strings_add_once(&warnings->texts, text);
	pthread_mutex_unlock(&warnings->lock);
}

void warnings_take(struct warnings *warnings, struct strings *ret)
{
	pthread_mutex_lock(&warnings->lock);
	while (warnings->told < warnings->texts.count)
		strings_add(ret, warnings->texts.items[warnings->told++]);
	pthread_mutex_unlock(&warnings->lock);
}
