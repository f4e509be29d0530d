/* The names in ELF files: Go's table, then symbols, then PLT stubs, then the ranges of call frame
 * information. */
#include <inttypes.h>

#include "support/memory.h"
#include "symbol/frame_ranges.h"
#include "symbol/go_file.h"
#include "symbol/name_source.h"
#include "symbol/plt.h"

struct file_loader {
    const struct elf_file *file;
    struct symbol_table *table;
};

static void add_by_offset(void *context, const struct elf_symbol *found)
{
    const struct file_loader *loader = context;
    struct symbol symbol = found->symbol;
    if (!elf_file_offset(loader->file, found->symbol.start, &symbol.start))
        return;
    symbol.end += symbol.start - found->symbol.start;
    symbol_table_add(loader->table, symbol);
}

static enum lack load_file(struct binary *binary, struct name_tables *tables)
{
    struct file_loader loader = {binary->image.file, &tables->symbols};
    /* The vDSO's plain names are those of the functions that call it. */
    tables->symbols.prefers_known = !binary->options->names_as_perf && !binary->image.is_vdso;
    return image_visit_symbols(&binary->image, add_by_offset, &loader) ? LACK_NO_SYMBOL
                                                                       : LACK_STRIPPED;
}

static const struct symbol *find_frame_range(struct elf_file *file, struct name_tables *tables,
                                             uint64_t offset)
{
    if (!tables->frame_ranges_loaded) {
        frame_ranges_load(file, &tables->frame_ranges);
        symbol_table_sort(&tables->frame_ranges);
        tables->frame_ranges_loaded = true;
    }
    return symbol_table_find(&tables->frame_ranges, offset);
}

/* Frees the name. */
static struct function made_up(struct binary *binary, uint64_t start, uint64_t end, char *name)
{
    struct function function = {start, end, binary_keep_text(binary, name)};
    free(name);
    return function;
}

struct resolver_search {
    uint64_t address;
    struct symbol_table names;
};

static void match_resolver(void *context, const struct elf_symbol *found)
{
    struct resolver_search *search = context;
    if (found->type == STT_GNU_IFUNC && found->symbol.start == search->address)
        symbol_table_add(&search->names, found->symbol);
}

static char *stub_name(struct image *image, const struct plt_stub *stub)
{
    struct resolver_search search = {.names.prefers_known = true};
    const char *target = plt_target(image->file, stub, &search.address);
    if (search.address) {
        image_visit_symbols(image, match_resolver, &search);
        symbol_table_sort(&search.names);
        target = search.names.symbols.len ? search.names.symbols.at->name : NULL;
        symbol_table_free(&search.names);
    }
    return target ? text_format("%.*s@plt", (int)strcspn(target, "@"), target)
                  : text_copy(stub->section);
}

static struct function find_in_file(struct binary *binary, struct name_tables *tables,
                                    uint64_t offset)
{
    struct elf_file *file = image_file(&binary->image);
    if (!file)
        return function_lacking(binary, LACK_FILE);
    struct go_function go;
    uint64_t address;
    if (elf_file_go_function(file, offset, &address, &go))
        return (struct function){offset - (address - go.start), offset + (go.end - address),
                                 binary_keep_text(binary, go.name)};
    const struct symbol *symbol = name_tables_find(tables, binary, load_file, offset);
    if (symbol && symbol->sized)
        return function_of_symbol(binary, symbol);
    struct plt_stub stub;
    if (plt_stub_at(file, offset, &stub))
        return made_up(binary, stub.start, stub.end, stub_name(&binary->image, &stub));
    if (symbol && tables->lack != LACK_STRIPPED)
        return function_of_symbol(binary, symbol);
    /* Where most symbols are gone, one without a size would swallow the functions after it. */
    const struct symbol *range = find_frame_range(file, tables, offset);
    if (symbol && (!range || range->start <= symbol->start)) {
        struct function function = function_of_symbol(binary, symbol);
        function.end = range ? MIN(range->end, symbol->end) : offset + 1;
        return function;
    }
    struct function unknown = function_lacking(binary, tables->lack);
    if (!range)
        return unknown;
    if (!tables->latest.name || tables->latest.start != range->start)
        tables->latest = made_up(binary, range->start, range->end,
                                 text_format("%s+0x%" PRIx64, binary->name, range->start));
    return tables->latest;
}

struct name_visit {
    const struct elf_file *file;
    function_name_visitor *visit;
    void *context;
};

static void visit_by_offset(void *context, const struct elf_symbol *found)
{
    const struct name_visit *names = context;
    struct function_name name = {.name = found->symbol.name,
                                 .is_ifunc = found->type == STT_GNU_IFUNC};
    if (elf_file_offset(names->file, found->symbol.start, &name.start))
        names->visit(names->context, &name);
}

static void visit_file(struct binary *binary, function_name_visitor *visit, void *context)
{
    if (image_file(&binary->image))
        image_visit_symbols(&binary->image, visit_by_offset,
                            &(struct name_visit){binary->image.file, visit, context});
}

const struct name_source elf_file_names = {
    .traits = BINARY_IS_ELF | BINARY_ON_DISK | BINARY_SLOW_TO_OPEN,
    .find = find_in_file,
    .visit_names = visit_file,
};

static void start_vdso(struct binary *binary)
{
    binary->image.is_vdso = true;
}

const struct name_source vdso_names = {
    .traits = BINARY_IS_ELF,
    .find = find_in_file,
    .start = start_vdso,
    .visit_names = visit_file,
};
