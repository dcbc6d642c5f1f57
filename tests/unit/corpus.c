// The fuzzer's seeds, and all that it has found.
#include <fcntl.h>
#include <glob.h>

#include "base/file.h"
#include "tests/fuzz/targets.h"
#include "tests/unit/unit.h"

TEST(every_input_is_survived)
{
	cleanup_free char *pattern = xasprintf("%s/tests/fuzz/corpus/*", getenv("srcdir") ?: ".");
	glob_t found;
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	array_each(path, found.gl_pathv, found.gl_pathc) {
		cleanup_buffer struct buffer input = { 0 };
		assert_fine(file_read(AT_FDCWD, *path, 1 << 20, &input));
		assert_int_equal(
			LLVMFuzzerTestOneInput((const uint8_t *)buffer_text(&input), input.size),
			0);
	}
	globfree(&found);
}

GROUP(corpus_tests, cmocka_unit_test(every_input_is_survived))
