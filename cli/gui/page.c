// Puts the page's style, script and any saved answers into one HTML document.
#include "cli/gui/page.h"

#include <string.h>

#include "base/buffer.h"
#include "cli/common/text.h"

extern const char page_style[], page_script[];

char *page_policy(const char *nonce)
{
	if (!nonce)
		return xstrdup("default-src 'none'");
	return xasprintf("default-src 'none'; script-src 'nonce-%s'; style-src 'nonce-%s'; "
			 "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'",
			 nonce, nonce);
}

char *page_html(const char *nonce, const json_t *answers)
{
	cleanup_free char *policy = page_policy(nonce);
	cleanup_free char *data = answers ? json_dumps(answers, TEXT_JSON_FLAGS) : xstrdup("null");
	struct buffer page = { 0 };
	buffer_printf(&page,
		      "<!doctype html>\n"
		      "<html lang=\"en\">\n"
		      "<meta charset=\"utf-8\">\n"
		      "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
		      "<meta name=\"viewport\" content=\"width=device-width\">\n"
		      "<title>expsh</title>\n"
		      "<link rel=\"icon\" href=\"data:,\">\n"
		      "<style nonce=\"%s\">%s</style>\n"
		      "<body>\n"
		      "<script id=\"answers\" type=\"application/json\">",
		      policy, nonce, page_style);
	// Every < is escaped, so that a name with </script> in it cannot end the element.
	for (char *rest = data; rest;) {
		const char *part = strsep(&rest, "<");
		buffer_printf(&page, "%s%s", part, rest ? "\\u003c" : "");
	}
	buffer_printf(&page, "</script>\n<script nonce=\"%s\">%s</script>\n", nonce, page_script);
	return buffer_take(&page);
}
