#include "stack/interpreted.h"

#include <assert.h>

#include "base/text.h"
#include "stack/walker.h"

static_assert((int)INTERPRETED_LINE_BITS == (int)SCRIPT_LINE_BITS, "an address holds an offset");

enum frame_role { ROLE_NATIVE, ROLE_INTERPRETED, ROLE_INTERPRETER, ROLE_GENERATED };

void interpreted_define(struct interpreted_functions *functions, struct binaries *binaries,
                        const struct extra_interpreted *function)
{
    if (function->number != functions->files.len)
        return;
    struct binary *file =
        binaries_get(binaries, &(struct binary_key){.kind = BINARY_SCRIPT, .path = function->file});
    uint64_t start = (uint64_t)function->number << SCRIPT_LINE_BITS;
    binary_carry(file, &(struct function){start, start + (1 << SCRIPT_LINE_BITS), function->name},
                 1);
    VEC_PUSH(&functions->files, file);
}

struct place interpreted_locate(const struct interpreted_functions *functions, uint64_t address)
{
    uint64_t offset = address - INTERPRETED_BASE, number = offset >> SCRIPT_LINE_BITS;
    return (struct place){number < functions->files.len ? functions->files.at[number] : NULL,
                          offset};
}

/* The standard library's modules are built in or lie in lib-dynload, as the packager likes. A
 * program that has CPython linked into it keeps the frames that are its own. */
static bool is_part_of_python(const struct location *location)
{
    const char *name = binary_name(location->binary);
    bool is_module = strstr(name, ".cpython-") || strstr(name, ".abi3.");
    if (is_module)
        return strstr(binary_key(location->binary)->path, "/lib-dynload/");
    if (text_starts_with(name, "python") || text_starts_with(name, "libpython"))
        return true;
    struct function function;
    return binary_function(location->binary, location->offset, &function) &&
           (text_starts_with(function.name, "_Py") || text_starts_with(function.name, "Py"));
}

static enum frame_role role_of(const struct location *location)
{
    if (!location->binary)
        return ROLE_NATIVE;
    if (binary_is(location->binary, BINARY_INTERPRETED))
        return ROLE_INTERPRETED;
    if (binary_is(location->binary, BINARY_GENERATED))
        return ROLE_GENERATED;
    return binary_is(location->binary, BINARY_ON_DISK) && is_part_of_python(location)
               ? ROLE_INTERPRETER
               : ROLE_NATIVE;
}

static enum frame_role role_at(struct interpreted_functions *functions,
                               const struct interner *locations, uint32_t number)
{
    while (functions->roles.len <= number)
        VEC_PUSH(&functions->roles, UINT8_MAX);
    if (functions->roles.at[number] == UINT8_MAX)
        functions->roles.at[number] = (uint8_t)role_of(location_at(locations, number));
    return functions->roles.at[number];
}

static bool has_interpreted(const struct interpreted_functions *functions,
                            const struct chain *chain)
{
    for (uint32_t i = 0; i < chain->depth; i++)
        if (interpreted_locate(functions, chain->frames[i].address).binary)
            return true;
    return false;
}

void interpreted_fold(struct interpreted_functions *functions, const struct interner *locations,
                      struct chain *chain)
{
    if (!has_interpreted(functions, chain))
        return;
    uint32_t depth = 0;
    enum frame_role callee = ROLE_NATIVE;
    for (uint32_t i = 0; i < chain->depth; i++) {
        enum frame_role role = role_at(functions, locations, chain->frames[i].location);
        /* With -X perf, a trampoline of the same name calls each function. */
        bool is_trampoline = role == ROLE_GENERATED && callee == ROLE_INTERPRETED;
        if (role != ROLE_INTERPRETER && !is_trampoline)
            chain->frames[depth++] = chain->frames[i];
        callee = role;
    }
    chain->depth = MAX(depth, 1);
}

void interpreted_functions_free(struct interpreted_functions *functions)
{
    VEC_FREE(&functions->files);
    VEC_FREE(&functions->roles);
}
