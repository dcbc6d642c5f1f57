// Linked with a built-in collector's sources, this makes a plugin of it under another name.
// -DBUILTIN gives the collector's symbol, and -DCOPY_NAME the new name.
#include <expsh/collector.h>

extern const struct expsh_collector BUILTIN;

__attribute__((visibility("default"))) struct expsh_collector expsh_collector;

__attribute__((constructor)) static void copy_collector(void)
{
	expsh_collector = BUILTIN;
	expsh_collector.name = COPY_NAME;
}
