/* The names of generated code, from the map that its runtime writes. */
#include <errno.h>

#include "support/memory.h"
#include "symbol/name_source.h"

/* Of /tmp/perf-PID.map, or 0. */
static uint32_t jit_pid(const char *path)
{
    const char *dash = strrchr(path, '-');
    return dash ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
}

static char *jit_title(const struct binary_key *key)
{
    return text_format("[JIT] tid %u", jit_pid(key->path));
}

static void start_jit(struct binary *binary)
{
    char *path = text_format("%s%s", binary->options->symfs, binary->key.path);
    binary->jit = jit_map_new(path, binary->options->live ? jit_pid(binary->key.path) : 0);
    free(path);
}

static struct function find_in_jit(struct binary *binary, struct name_tables *tables UNUSED,
                                   uint64_t address)
{
    struct jit_map *map = binary->jit;
    if (!binary->options->live) {
        jit_map_follow(map);
        jit_map_finish(map);
    }
    const struct symbol *symbol = jit_map_find(map, address);
    if (symbol)
        return (struct function){symbol->start, symbol->end, symbol->name};
    if (map->failure == -EPERM)
        return function_lacking(binary, LACK_UNTRUSTED_JIT_MAP);
    if (map->failure == -EFBIG)
        return function_lacking(binary, LACK_HUGE_JIT_MAP);
    return function_lacking(binary, map->entries.len ? LACK_NO_SYMBOL : LACK_JIT_MAP);
}

const struct name_source jit_map_names = {
    .traits = BINARY_GENERATED,
    .find = find_in_jit,
    .title = jit_title,
    .start = start_jit,
};
