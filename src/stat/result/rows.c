#include "stat/result/rows.h"

#include "support/memory.h"

/* 0 for the whole run. */
static uint32_t region_number(const struct quantity_rows *rows, const char *region)
{
    return region ? 1 + interner_find(&rows->regions, region, strlen(region)) : 0;
}

size_t quantity_row(struct quantity_rows *rows, const struct quantity *quantity)
{
    struct quantity kept = *quantity;
    if (kept.region)
        kept.region = interned_text(&rows->regions, intern(&rows->regions, kept.region));
    char *key = text_format("%u %s", region_number(rows, kept.region), kept.name);
    size_t row = intern(&rows->keys, key);
    free(key);
    if (row == rows->list.len) {
        kept.name = text_copy(kept.name);
        kept.unit = text_copy(kept.unit);
        VEC_PUSH(&rows->list, kept);
    }
    rows->list.at[row].is_redundant &= quantity->is_redundant;
    return row;
}

static int by_region(const void *left, const void *right, void *context)
{
    const struct quantity_rows *rows = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    uint32_t region_a = region_number(rows, rows->list.at[a].region),
             region_b = region_number(rows, rows->list.at[b].region);
    return region_a != region_b ? COMPARE(region_a, region_b) : COMPARE(a, b);
}

size_t *quantity_rows_in_order(const struct quantity_rows *rows)
{
    size_t *order = allocate(rows->list.len, sizeof *order);
    for (size_t row = 0; row < rows->list.len; row++)
        order[row] = row;
    qsort_r(order, rows->list.len, sizeof *order, by_region, (void *)rows);
    return order;
}

void quantity_rows_free(struct quantity_rows *rows)
{
    VEC_EACH(quantity, &rows->list) {
        free((char *)quantity->name);
        free((char *)quantity->unit);
    }
    VEC_FREE(&rows->list);
    interner_free(&rows->keys);
    interner_free(&rows->regions);
}
