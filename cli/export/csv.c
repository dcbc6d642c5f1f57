// A view's rows as CSV.
#include "cli/views/tables/csv.h"
#include "cli/export/export.h"

static void write_table(const struct table *table, const struct strings *warnings,
			struct buffer *out)
{
	(void)warnings;
	csv_table(table, out);
}

const struct format format_csv = {
	.name = "csv",
	.endings = { ".csv" },
	.position = 50,
	.from_table = write_table,
};
