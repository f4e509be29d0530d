/* The text of `perf script`. */
#include "imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_import(&script_format, data, size);
    return 0;
}
