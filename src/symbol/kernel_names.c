/* The names in the kernel and its modules, from kallsyms. */
#include <errno.h>
#include <stdio.h>

#include "support/memory.h"
#include "symbol/name_source.h"

static enum lack load_kernel(struct binary *kernel, struct name_tables *tables)
{
    const char *path = kernel->options->kallsyms;
    if (!path) {
        struct build_id running = build_id_of_kernel(NULL), *recorded = &kernel->image.build_id;
        if (recorded->size && running.size ? !build_id_equal(recorded, &running)
                                           : !kernel->options->same_kernel)
            return LACK_OTHER_KERNEL;
        path = "/proc/kallsyms";
    }
    int result = kallsyms_load(path, &kernel->anchor, &tables->symbols, &tables->names);
    return result == 0 ? LACK_NO_SYMBOL : result == -EPERM ? LACK_HIDDEN_KERNEL : LACK_KALLSYMS;
}

static struct function find_in_kernel(struct binary *binary, struct name_tables *tables,
                                      uint64_t address)
{
    const struct symbol *symbol = name_tables_find(tables, binary, load_kernel, address);
    return symbol ? function_of_symbol(binary, symbol) : function_lacking(binary, tables->lack);
}

/* kallsyms lists the modules with the kernel, so it is read once for all. */
static struct function find_in_module(struct binary *module, struct name_tables *tables UNUSED,
                                      uint64_t address)
{
    struct binary *kernel = binaries_kernel(module->owner);
    binary_lock(kernel);
    const struct symbol *symbol = name_tables_find(&kernel->tables, kernel, load_kernel, address);
    struct function function =
        symbol ? function_of_symbol(module, symbol) : function_lacking(module, kernel->tables.lack);
    binary_unlock(kernel);
    return function;
}

static void visit_kernel(struct binary *kernel, function_name_visitor *visit, void *context)
{
    struct name_tables unsorted = {0};
    load_kernel(kernel, &unsorted);
    VEC_EACH(symbol, &unsorted.symbols.symbols)
        visit(context, &(struct function_name){.start = symbol->start, .name = symbol->name});
    name_tables_free(&unsorted);
}

static struct build_id kernel_build_id(const struct binary *kernel UNUSED)
{
    return build_id_of_kernel(NULL);
}

const struct name_source kernel_names = {
    .traits = BINARY_IN_KERNEL | BINARY_SLOW_TO_OPEN,
    .find = find_in_kernel,
    .visit_names = visit_kernel,
    .running_build_id = kernel_build_id,
};

static char *module_title(const struct binary_key *key)
{
    const char *file = path_last_part(key->path), *extension = strstr(file, ".ko");
    if (!extension)
        return text_copy(file);
    char *name = text_format("[%.*s]", (int)(extension - file), file);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static struct build_id module_build_id(const struct binary *module)
{
    char name[64];
    return sscanf(module->name, "[%63[^]/]", name) == 1 ? build_id_of_kernel(name)
                                                        : (struct build_id){0};
}

const struct name_source module_names = {
    .traits = BINARY_IN_KERNEL,
    .find = find_in_module,
    .title = module_title,
    .running_build_id = module_build_id,
};
