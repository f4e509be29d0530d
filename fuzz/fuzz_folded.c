/* Folded stacks. */
#include "imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_import(&folded_format, data, size);
    return 0;
}
