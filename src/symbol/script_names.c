/* The names in an interpreted program's source file. The recording carries them all. */
#include "symbol/name_source.h"

static struct function find_in_script(struct binary *binary, struct name_tables *tables UNUSED,
                                      uint64_t offset UNUSED)
{
    return function_lacking(binary, LACK_NO_SYMBOL);
}

static size_t describe_script(struct binary *binary, uint64_t offset, struct source_frame *frames)
{
    struct function function;
    unsigned line = offset % (1U << SCRIPT_LINE_BITS);
    if (!binary_function(binary, offset, &function))
        return 0;
    frames[0] = (struct source_frame){function.name, line ? binary->key.path : NULL, line};
    return 1;
}

const struct name_source script_names = {
    .traits = BINARY_INTERPRETED,
    .find = find_in_script,
    .describe = describe_script,
};
