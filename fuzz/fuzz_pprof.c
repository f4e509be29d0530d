/* A pprof profile, plain or packed. */
#include "imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_import(&pprof_format, data, size);
    return 0;
}
