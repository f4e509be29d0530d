/* The table of functions in a Go program. */
#include <stdlib.h>

#include "fuzz.h"
#include "symbol/go_table.h"

static void check(const struct go_table *table, uint64_t address)
{
    struct go_function function, named;
    if (!go_function_at(table, address, &function))
        return;
    struct source_frame frames[INLINE_DEPTH_MAX];
    size_t depth = go_source(table, &function, address, true, frames);
    if (address < function.start || address >= function.end || !depth || depth > INLINE_DEPTH_MAX ||
        frames[depth - 1].function != function.name)
        abort();
    for (size_t i = 0; i < depth; i++)
        if (!strlen(frames[i].function) || (frames[i].file && !strlen(frames[i].file)))
            abort();
    go_function_named(table, function.name, &named);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_table table;
    if (!go_table_open(&table, cursor_over(data, size)))
        return 0;
    table.function_data = cursor_over(data, size);
    for (uint64_t distance = 0; distance < 64; distance += 7)
        check(&table, table.text + distance);
    return 0;
}
