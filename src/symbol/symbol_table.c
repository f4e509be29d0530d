#include "symbol/symbol_table.h"

#include <string.h>

#include "support/memory.h"
#include "support/radix_sort.h"

/* Negative if the first is. So free wins over cfree, write over __write and __GI___libc_write,
 * strchr over index, and fopen over fopen64. */
static int better_known(const struct symbol *a, const struct symbol *b)
{
    return COMPARE(strspn(a->name, "_") > 0, strspn(b->name, "_") > 0)
        ?: COMPARE(a->outdated, b->outdated)
        ?: COMPARE(a->binding == BINDING_LOCAL, b->binding == BINDING_LOCAL)
        ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
        ?: COMPARE(b->binding, a->binding)
        ?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
}

/* Whether `later` is the better name for the place where both start. */
static bool displaces(const struct symbol_table *table, const struct symbol *later,
                      const struct symbol *earlier)
{
    if (!later->sized || !earlier->sized)
        return !earlier->sized;
    if (table->prefers_known)
        return better_known(later, earlier) < 0;
    if (later->binding != earlier->binding)
        return later->binding > earlier->binding;
    int underscores = COMPARE(strspn(later->name, "_"), strspn(earlier->name, "_"));
    return underscores ? underscores < 0 : strlen(later->name) > strlen(earlier->name);
}

/* The wanted offsets cut the binary into stretches, each ending at one of them. Two symbols of a
 * stretch matter: the last may hold that offset, and the first ends an unsized one before it. */
void symbol_table_narrow(struct symbol_table *table, const uint64_t *offsets, size_t count)
{
    table->wanted = offsets;
    table->wanted_count = count;
    VEC_RESERVE(&table->symbols, 2 * (count + 1));
    for (size_t i = 0; i < 2 * (count + 1); i++)
        VEC_PUSH(&table->symbols, {.start = UINT64_MAX, .end = UINT64_MAX, .name = ""});
}

bool symbol_table_wants(const struct symbol_table *table, uint64_t start)
{
    return !table->wanted ||
           (table->wanted_count && start <= table->wanted[table->wanted_count - 1]);
}

static void add_to_stretch(struct symbol_table *table, const struct symbol *symbol)
{
    size_t low = 0, high = table->wanted_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->wanted[middle] < symbol->start)
            low = middle + 1;
        else
            high = middle;
    }
    struct symbol *first = &table->symbols.at[2 * low], *last = first + 1;
    if (symbol->start < first->start)
        *first = (struct symbol){.start = symbol->start, .end = symbol->start, .name = ""};
    if (!last->order || symbol->start > last->start ||
        (symbol->start == last->start && displaces(table, symbol, last)))
        *last = *symbol;
}

void symbol_table_add(struct symbol_table *table, struct symbol symbol)
{
    symbol.order = ++table->added;
    if (table->wanted)
        add_to_stretch(table, &symbol);
    else
        VEC_PUSH(&table->symbols, symbol);
}

/* Long lists, as a kernel's or a JIT's, mostly come in order, with some stragglers at the end.
 * Symbols that start together stay in the order in which they were added. */
static void put_in_order(struct symbol_table *table)
{
    struct symbol *all = table->symbols.at;
    size_t count = table->symbols.len, ordered = 1;
    while (ordered < count && all[ordered - 1].start <= all[ordered].start)
        ordered++;
    if (ordered >= count)
        return;
    if (ordered < count / 2) {
        radix_sort(all, count, sizeof *all, offsetof(struct symbol, start));
        return;
    }
    size_t left = count - ordered;
    radix_sort(all + ordered, left, sizeof *all, offsetof(struct symbol, start));
    struct symbol *rest = bytes_copy(all + ordered, left * sizeof *rest);
    while (left)
        all[--count] = ordered && all[ordered - 1].start > rest[left - 1].start ? all[--ordered]
                                                                                : rest[--left];
    free(rest);
}

void symbol_table_sort(struct symbol_table *table)
{
    put_in_order(table);
    size_t kept = 0;
    VEC_EACH(symbol, &table->symbols) {
        struct symbol *previous = kept ? &table->symbols.at[kept - 1] : NULL;
        if (previous && previous->start == symbol->start) {
            if (displaces(table, symbol, previous))
                *previous = *symbol;
            continue;
        }
        if (previous && !previous->sized)
            previous->end = MIN(previous->end, symbol->start);
        table->symbols.at[kept++] = *symbol;
    }
    table->symbols.len = kept;
}

void symbol_table_sort_by_latest(struct symbol_table *table)
{
    put_in_order(table);
    size_t kept = 0;
    VEC_EACH(symbol, &table->symbols) {
        struct symbol *previous = kept ? &table->symbols.at[kept - 1] : NULL;
        if (previous && symbol->start < previous->end) {
            if (symbol->order < previous->order)
                continue;
            previous->end = symbol->start;
            kept -= previous->start == previous->end;
        }
        table->symbols.at[kept++] = *symbol;
    }
    table->symbols.len = kept;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset)
{
    size_t low = 0, high = table->symbols.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->symbols.at[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && offset < table->symbols.at[low - 1].end ? &table->symbols.at[low - 1] : NULL;
}

void symbol_table_free(struct symbol_table *table)
{
    VEC_FREE(&table->symbols);
    *table = (struct symbol_table){0};
}
