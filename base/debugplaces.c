// Where in a folder separate debug information may lie.
#include "base/debugplaces.h"

void debugplaces_list(const char *folder, const char *path, const char *build_id, const char *link,
		      struct strings *ret)
{
	static const char *const endings[] = { ".debug", ".dbg", "" };
	bool is_hexadecimal = strspn(build_id, "0123456789abcdef") == strlen(build_id);
	if (is_hexadecimal && strlen(build_id) > 2) {
		strings_addf(ret, "%s/.build-id/%.2s/%s.debug", folder, build_id, build_id + 2);
		strings_addf(ret, "%s/%s/debuginfo", folder, build_id); // debuginfod's cache
	}
	if (*link)
		strings_addf(ret, "%s/%s", folder, path_base(link));
	array_each(ending, endings, LENGTH(endings))
		strings_addf(ret, "%s/%s%s", folder, path_base(path), *ending);
}
