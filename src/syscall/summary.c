#include "syscall/summary.h"

enum { SIGNIFICANT_BITS = 9 };

/* The middle of the durations that share their leading bits. */
static uint64_t rounded(uint64_t ns)
{
    int dropped = 64 - __builtin_clzll(ns | 1) - SIGNIFICANT_BITS;
    return dropped <= 0 ? ns : (ns >> dropped << 1 | 1) << (dropped - 1);
}

static void add_to_account(struct syscall_account *account, const struct syscall *call)
{
    uint64_t *known = map_at(&account->row_of_name, call->kind.name_number);
    if (!*known) {
        VEC_PUSH(&account->rows, {call->kind.name, .min_ns = UINT64_MAX});
        *known = account->rows.len;
    }
    struct syscall_totals *totals = &account->rows.at[*known - 1];
    totals->calls++;
    account->calls++;
    if (syscall_error(call)) {
        totals->errors++;
        account->errors++;
        ++*map_at(&totals->by_error, (uint64_t)syscall_error(call));
    }
    uint64_t ns = call->end_ns - call->start_ns;
    if (!call->is_timed) {
        totals->untimed_ns += ns;
        account->untimed_ns += ns;
        totals->untimed_max_ns = MAX(totals->untimed_max_ns, ns);
        return;
    }
    totals->timed++;
    totals->total_ns += ns;
    account->total_ns += ns;
    totals->min_ns = MIN(totals->min_ns, ns);
    totals->max_ns = MAX(totals->max_ns, ns);
    ++*map_at(&totals->by_duration, rounded(ns));
}

void syscall_summary_add(struct syscall_summary *summary, const struct syscall *call,
                         const struct named_thread *thread)
{
    if (!call->has_exit)
        return;
    add_to_account(&summary->whole, call);
    if (!summary->per_thread)
        return;
    uint64_t *known = map_at(&summary->account_of_tid, (uint64_t)thread->pid << 32 | thread->tid);
    if (!*known) {
        VEC_PUSH(&summary->threads, {0});
        *known = summary->threads.len;
    }
    summary->threads.at[*known - 1].thread = *thread;
    add_to_account(&summary->threads.at[*known - 1], call);
}

static int longest_row_first(const void *a, const void *b)
{
    const struct syscall_totals *x = a, *y = b;
    return COMPARE(y->total_ns + y->untimed_ns, x->total_ns + x->untimed_ns)
               ?: strcmp(x->name, y->name);
}

static int longest_account_first(const void *a, const void *b)
{
    const struct syscall_account *x = a, *y = b;
    return COMPARE(y->total_ns + y->untimed_ns, x->total_ns + x->untimed_ns)
               ?: COMPARE(x->thread.tid, y->thread.tid);
}

void syscall_summary_finish(struct syscall_summary *summary)
{
    VEC_SORT(&summary->whole.rows, longest_row_first);
    VEC_SORT(&summary->threads, longest_account_first);
    VEC_EACH(account, &summary->threads)
        VEC_SORT(&account->rows, longest_row_first);
}

static struct map_slot *sorted_entries(const struct map *map,
                                       int (*compare)(const void *a, const void *b))
{
    struct map_slot *entries = allocate(map->len + 1, sizeof *entries), *next = entries;
    for (size_t at = 0; map_next(map, &at, next);)
        next++;
    qsort(entries, map->len, sizeof *entries, compare);
    return entries;
}

static int by_key(const void *a, const void *b)
{
    const struct map_slot *x = a, *y = b;
    return COMPARE(x->key, y->key);
}

static int commonest_first(const void *a, const void *b)
{
    const struct map_slot *x = a, *y = b;
    return COMPARE(y->value, x->value) ?: by_key(a, b);
}

uint64_t syscall_percentile_ns(const struct syscall_totals *totals, unsigned percent)
{
    struct map_slot *entries = sorted_entries(&totals->by_duration, by_key), *at = entries;
    uint64_t rank = (totals->timed * percent + 99) / 100;
    for (uint64_t passed = at->value; passed < rank;)
        passed += (++at)->value;
    uint64_t ns = rank == totals->timed ? totals->max_ns : at->key;
    free(entries);
    return MAX(MIN(ns, totals->max_ns), totals->min_ns);
}

struct map_slot *syscall_errors(const struct syscall_totals *totals)
{
    return sorted_entries(&totals->by_error, commonest_first);
}

static void free_account(struct syscall_account *account)
{
    VEC_EACH(totals, &account->rows) {
        map_free(&totals->by_error);
        map_free(&totals->by_duration);
    }
    VEC_FREE(&account->rows);
    map_free(&account->row_of_name);
}

void syscall_summary_free(struct syscall_summary *summary)
{
    free_account(&summary->whole);
    VEC_EACH(account, &summary->threads)
        free_account(account);
    VEC_FREE(&summary->threads);
    map_free(&summary->account_of_tid);
}
