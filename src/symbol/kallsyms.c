#include "symbol/kallsyms.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"
#include "symbol/lines.h"

enum {
    FUNCTION_SIZE_MAX = 128 * 1024, /* the file gives no sizes */
    ZERO_ADDRESSES_MAX = 64,        /* functions, before the addresses are taken to be hidden */
};

struct kallsyms_entry {
    uint64_t address;
    const char *name;
    bool in_module;
};

struct kallsyms_loader {
    const struct kernel_anchor *anchor;
    struct symbol_table *table;
    struct arena *names;
    char *room; /* for names, in the arena */
    size_t room_left;
    uint64_t shift;
    bool has_anchor;
    size_t functions, zero_addresses;
    bool in_order; /* the kernel lists its own symbols by address; a copy may have been re-sorted */
};

/* "ffffffffc0a01000 t ext4_getattr\t[ext4]". False for anything but a function. */
static bool parse(char *line, struct kallsyms_entry *entry)
{
    if (!line_take_hex(&line, &entry->address) || !*line || !strchr("tTwW", *line))
        return false;
    size_t blanks = strspn(line + 1, " \t");
    char *name = line + 1 + blanks, *end = name + strcspn(name, " \t");
    entry->name = name;
    entry->in_module = *end != '\0';
    *end = '\0';
    return blanks && *name && *name != '$';
}

static bool shows_addresses(struct kallsyms_loader *loader, const struct kallsyms_entry *entry)
{
    loader->zero_addresses += !entry->address;
    return loader->zero_addresses < ZERO_ADDRESSES_MAX;
}

static bool seek_anchor(void *context, char *line)
{
    struct kallsyms_loader *loader = context;
    struct kallsyms_entry entry;
    if (!parse(line, &entry))
        return true;
    if (!text_equal(entry.name, loader->anchor->name) || !entry.address)
        return shows_addresses(loader, &entry);
    loader->shift = loader->anchor->address - entry.address;
    loader->has_anchor = true;
    return false;
}

static const char *keep_name(struct kallsyms_loader *loader, const char *name)
{
    size_t size = strlen(name) + 1;
    if (size > loader->room_left) {
        loader->room_left = SYMBOL_LINE_MAX;
        loader->room = must_have(arena_allocate(loader->names, loader->room_left));
    }
    loader->room += size;
    loader->room_left -= size;
    return memcpy(loader->room - size, name, size);
}

static bool add_function(void *context, char *line)
{
    struct kallsyms_loader *loader = context;
    struct kallsyms_entry entry;
    if (!parse(line, &entry))
        return true;
    if (!entry.address)
        return shows_addresses(loader, &entry);
    loader->functions++;
    if (entry.in_module && loader->shift)
        return true; /* modules do not move in step with the kernel */
    uint64_t start = entry.address + loader->shift;
    struct symbol symbol = {.start = start,
                            .end = start + MIN(FUNCTION_SIZE_MAX, ~start),
                            .name = keep_name(loader, entry.name)};
    symbol_table_add(loader->table, symbol);
    /* Each line costs the kernel time to write. Modules may lie below it, but come last. */
    return !loader->in_order || entry.in_module || symbol_table_wants(loader->table, start);
}

bool kallsyms_shift(const struct kernel_anchor *anchor, uint64_t *shift)
{
    struct kallsyms_loader loader = {.anchor = anchor};
    int fd = anchor->address ? file_open_regular("/proc/kallsyms") : -1;
    if (fd >= 0)
        lines_visit(fd, &(uint64_t){0}, seek_anchor, &loader);
    close_fd(&fd);
    *shift = loader.shift;
    return loader.has_anchor;
}

int kallsyms_load(const char *path, const struct kernel_anchor *anchor, struct symbol_table *table,
                  struct arena *names)
{
    int fd = file_open_regular(path);
    if (fd < 0)
        return fd;
    struct kallsyms_loader loader = {.anchor = anchor, .table = table, .names = names};
    loader.in_order = text_equal(path, "/proc/kallsyms") && table->wanted_count &&
                      anchor->address && table->wanted[0] >= anchor->address;
    if (anchor->address)
        lines_visit(fd, &(uint64_t){0}, seek_anchor, &loader);
    lines_visit(fd, &(uint64_t){0}, add_function, &loader);
    close(fd);
    if (loader.functions)
        return 0;
    return loader.zero_addresses ? -EPERM : -ENODATA;
}
