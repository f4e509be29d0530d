/* The arguments of a USDT probe. */
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "fuzz.h"
#include "uprobe/sdt.h"

static uint64_t find_variable(void *context UNUSED, const char *name)
{
    return strlen(name) % 2 * 0x4000;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct probe_argument arguments[PROBE_ARGUMENTS_MAX];
    sdt_arguments_parse(arguments, text, find_variable, NULL);
    for (size_t i = 0; i < PROBE_ARGUMENTS_MAX; i++)
        if (strpbrk(arguments[i].fetch, " \t\n#:;")) /* which would change the definition */
            abort();
    free(text);
    return 0;
}
