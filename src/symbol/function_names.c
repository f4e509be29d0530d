/* Which function an offset of a binary is in: the part of binary.h that deals in names. */
#include "symbol/function_names.h"

#include "symbol/name_source.h"

void name_tables_free(struct name_tables *tables)
{
    symbol_table_free(&tables->symbols);
    symbol_table_free(&tables->frame_ranges);
    arena_free(&tables->names);
}

const struct symbol *name_tables_find(struct name_tables *tables, struct binary *binary,
                                      enum lack (*load)(struct binary *, struct name_tables *),
                                      uint64_t offset)
{
    if (!tables->symbols_loaded) {
        tables->lack = load(binary, tables);
        symbol_table_sort(&tables->symbols);
        tables->symbols_loaded = true;
    }
    return symbol_table_find(&tables->symbols, offset);
}

static const struct symbol *find_carried(struct binary *binary, uint64_t offset)
{
    if (!binary->carried_sorted)
        symbol_table_sort_by_latest(&binary->carried);
    binary->carried_sorted = true;
    return symbol_table_find(&binary->carried, offset);
}

static bool is_made_up(const struct binary *binary, const char *name)
{
    size_t length = strlen(binary->name);
    return strncmp(name, binary->name, length) == 0 && strncmp(name + length, "+0x", 3) == 0;
}

static struct function find(struct binary *binary, struct name_tables *tables, uint64_t offset)
{
    const struct symbol *carried = find_carried(binary, offset);
    if (carried && is_made_up(binary, carried->name)) {
        /* Debug symbols may have been installed since the recording was made. */
        if (image_unstripped_file(&binary->image))
            return binary->names->find(binary, tables, offset);
        function_lacking(binary, LACK_STRIPPED);
    }
    if (carried)
        return (struct function){carried->start, carried->end, carried->name};
    return binary->names->find(binary, tables, offset);
}

bool binary_function(struct binary *binary, uint64_t offset, struct function *function)
{
    binary_lock(binary);
    *function = find(binary, &binary->tables, offset);
    binary_unlock(binary);
    return function->name != NULL;
}

void binary_functions(struct binary *binary, const uint64_t *offsets, size_t count, bool last,
                      struct function *functions)
{
    struct name_tables narrow = {0}, *tables = &binary->tables;
    binary_lock(binary);
    if (last && !tables->symbols_loaded) {
        tables = &narrow;
        symbol_table_narrow(&narrow.symbols, offsets, count);
        symbol_table_narrow(&narrow.frame_ranges, offsets, count);
    }
    for (size_t i = 0; i < count; i++)
        functions[i] = find(binary, tables, offsets[i]);
    binary_unlock(binary);
    name_tables_free(&narrow);
}

void binary_visit_names(struct binary *binary, function_name_visitor *visit, void *context)
{
    binary_lock(binary);
    if (binary->names->visit_names)
        binary->names->visit_names(binary, visit, context);
    binary_unlock(binary);
}

void binary_carry(struct binary *binary, const struct function *functions, size_t count)
{
    binary_lock(binary);
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &functions[i];
        if (function->name && function->start < function->end)
            symbol_table_add(&binary->carried,
                             (struct symbol){.start = function->start,
                                             .end = function->end,
                                             .name = binary_keep_text(binary, function->name)});
    }
    binary->carried_sorted = false;
    binary_unlock(binary);
}
