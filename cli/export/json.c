// A view's rows and warnings as one JSON object.
#include "cli/common/text.h"
#include "cli/export/export.h"

static void write_table(const struct table *table, const struct strings *warnings,
			struct buffer *out)
{
	cleanup_json json_t *whole = json_object();
	table_to_json(table, whole);
	json_object_set_new(whole, "warnings", texts_to_json(warnings));
	cleanup_free char *text = json_dumps(whole, TEXT_JSON_FLAGS);
	buffer_printf(out, "%s\n", text);
}

// It comes after perfetto, whose files can also end in .json.
const struct format format_json = {
	.name = "json",
	.endings = { ".json" },
	.position = 60,
	.from_table = write_table,
};
