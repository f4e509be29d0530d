/* A JIT map, which the measured program writes; and a copy of kallsyms, which has the same shape.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz.h"
#include "jit_check.h"
#include "symbol/demangle.h"
#include "symbol/jit_map.h"
#include "symbol/kallsyms.h"

static void check(const struct symbol_table *table)
{
    uint64_t previous_end = 0;
    VEC_EACH(symbol, &table->symbols) {
        if (symbol->start < previous_end || symbol->end < symbol->start)
            abort();
        if (symbol->start < symbol->end && symbol_table_find(table, symbol->end - 1) != symbol)
            abort();
        previous_end = symbol->end;
        free(name_shorten(symbol->name, 20));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The map grows, then is written anew. No name leads to it, so it is read by descriptor. */
    struct jit_map map = {0};
    struct jit_code code = {0};
    const size_t parts[][2] = {{0, size / 2}, {0, size}, {size / 3, size}};
    for (size_t i = 0; i < 3; i++) {
        map.file.fd = open(fuzz_file(data + parts[i][0], parts[i][1] - parts[i][0]), O_RDONLY);
        jit_map_follow(&map, &code, i);
        check_jit_code(&code);
        close(map.file.fd);
    }
    jit_map_hand_over(&map, &code, 2);
    check_jit_code(&code);
    jit_map_free(&map);
    jit_code_free(&code);

    struct symbol_table table = {0};
    struct arena names = {0};
    kallsyms_load(fuzz_file(data, size), &(struct kernel_anchor){"_text", 0x1000}, &table, &names);
    symbol_table_sort(&table);
    check(&table);
    symbol_table_free(&table);
    arena_free(&names);
    return 0;
}
