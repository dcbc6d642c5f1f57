// Every parser that the project wrote, behind one entry: an input's first byte chooses the parser.
#pragma once

#include <stddef.h>
#include <stdint.h>

// libFuzzer's entry. Gives -1 for an input that chooses none.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
