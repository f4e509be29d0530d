#include "symbol/mapping_table.h"

#include <string.h>

#include "support/memory.h"

enum { RUN_MAX = 256 };

struct mapping_run {
    uint64_t end; /* of the last mapping */
    size_t users;
    VEC(struct mapping) mappings; /* never empty */
};

static struct mapping_run *run_of(const struct mapping *mappings, size_t count)
{
    struct mapping_run *run = NEW(struct mapping_run);
    *run = (struct mapping_run){mappings[count - 1].end, .users = 1};
    VEC_RESERVE(&run->mappings, count);
    memcpy(run->mappings.at, mappings, count * sizeof *mappings);
    run->mappings.len = count;
    return run;
}

static void run_release(struct mapping_run *run)
{
    if (--run->users)
        return;
    VEC_FREE(&run->mappings);
    free(run);
}

static struct mapping_run *run_to_change(struct mapping_table *table, size_t index)
{
    struct mapping_run *run = table->runs.at[index];
    if (run->users > 1) {
        run->users--;
        table->runs.at[index] = run_of(run->mappings.at, run->mappings.len);
    }
    return table->runs.at[index];
}

static size_t first_run_after(const struct mapping_table *table, uint64_t address)
{
    size_t low = 0, high = table->runs.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->runs.at[middle]->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t first_after(const struct mapping_run *run, uint64_t address)
{
    size_t low = 0, high = run->mappings.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (run->mappings.at[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct mapping *mapping_after(const struct mapping_table *table, uint64_t address)
{
    size_t index = first_run_after(table, address);
    if (index == table->runs.len)
        return NULL;
    const struct mapping_run *run = table->runs.at[index];
    return &run->mappings.at[first_after(run, address)];
}

/* Gives the items from `first` up to `past` another length, and returns the first. */
#define VEC_RESIZE_PART(vec, first, past, count)                         \
    ({                                                                   \
        VEC_RESERVE(vec, (vec)->len + (count));                          \
        memmove((vec)->at + (first) + (count), (vec)->at + (past),       \
                ((vec)->len - (past)) * sizeof(__typeof__(*(vec)->at))); \
        (vec)->len += (count) - ((past) - (first));                      \
        (vec)->at + (first);                                             \
    })

/* Of the runs from this one on, removes all that lies before the address. */
static void remove_before(struct mapping_table *table, size_t index, uint64_t address)
{
    size_t past = index;
    while (past < table->runs.len && table->runs.at[past]->end <= address)
        run_release(table->runs.at[past++]);
    if (past > index)
        VEC_RESIZE_PART(&table->runs, index, past, 0);
    if (index == table->runs.len || table->runs.at[index]->mappings.at->start >= address)
        return;
    struct mapping_run *run = run_to_change(table, index);
    size_t covered = first_after(run, address);
    struct mapping *first = VEC_RESIZE_PART(&run->mappings, 0, covered, 0);
    first->start = MAX(first->start, address);
}

static void insert_in_run(struct mapping_run *run, struct mapping mapping)
{
    size_t first = first_after(run, mapping.start), past = first, count = 0;
    struct mapping *all = run->mappings.at, pieces[3];
    while (past < run->mappings.len && all[past].start < mapping.end)
        past++;
    if (first < past && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < past && all[past - 1].end > mapping.end) {
        pieces[count] = all[past - 1];
        pieces[count++].start = mapping.end;
    }
    memcpy(VEC_RESIZE_PART(&run->mappings, first, past, count), pieces, count * sizeof *pieces);
    run->end = MAX(run->end, mapping.end);
}

void mapping_table_insert(struct mapping_table *table, struct mapping mapping)
{
    if (!table->runs.len) {
        VEC_PUSH(&table->runs, run_of(&mapping, 1));
        return;
    }
    size_t index = MIN(first_run_after(table, mapping.start), table->runs.len - 1);
    remove_before(table, index + 1, mapping.end);
    struct mapping_run *run = run_to_change(table, index);
    insert_in_run(run, mapping);
    if (run->mappings.len <= RUN_MAX)
        return;
    size_t kept = RUN_MAX / 2;
    *VEC_RESIZE_PART(&table->runs, index + 1, index + 1, 1) =
        run_of(run->mappings.at + kept, run->mappings.len - kept);
    run->mappings.len = kept;
    run->end = run->mappings.at[kept - 1].end;
}

struct mapping_table mapping_table_copy(const struct mapping_table *table)
{
    struct mapping_table copy = {0};
    VEC_EACH(run, &table->runs) {
        (*run)->users++;
        VEC_PUSH(&copy.runs, *run);
    }
    return copy;
}

void mapping_table_free(struct mapping_table *table)
{
    VEC_EACH(run, &table->runs)
        run_release(*run);
    VEC_FREE(&table->runs);
}
