#include "stat/merge/merge.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "support/memory.h"
#include "support/numbers.h"

enum { MOST_FAILURES_NAMED = 10, MOST_RANGES_NAMED = 20 };

static int check_belongs(const struct merged *merged, const struct result *result, const char *path,
                         struct tacho_error *error)
{
    const char *first = merged->ranks.at[0].path;
    const uint64_t *place = map_find(&merged->place_of_rank, (uint64_t)result->rank);
    if (merged->unranked != (result->rank < 0))
        error_describe(error, -EINVAL, "%s is the result of a rank, and %s is not",
                       merged->unranked ? path : first, merged->unranked ? first : path);
    else if (result->ranks > 0 && merged->size > 0 && result->ranks != merged->size)
        error_describe(error, -EINVAL,
                       "%s is from a job of %" PRId64 " ranks, "
                       "and the files before it from one of %" PRId64,
                       path, result->ranks, merged->size);
    else if (place)
        error_describe(error, -EINVAL, "%s and %s are both the result of rank %" PRId64,
                       merged->ranks.at[*place - 1].path, path, result->rank);
    else
        return 0;
    error_remedy(error, "Give the files of one job only: an earlier one may have left some.");
    return -EINVAL;
}

static void add_value(struct spread *spread, double value, int64_t rank)
{
    spread->present++;
    if (isnan(value))
        return;
    spread->known++;
    spread->sum += value;
    spread->min = fmin(spread->min, value);
    if (!(value <= spread->max) || (value == spread->max && rank < spread->slowest_rank))
        spread->slowest_rank = rank;
    spread->max = fmax(spread->max, value);
}

/* A region's first quantity is its calls. */
static bool is_uncalled_function(const struct result *result, const struct quantity *quantity)
{
    return quantity->region && quantity->kind == QUANTITY_USAGE && quantity->value == 0 &&
           result_region_is_uncalled(result_find_region(result, quantity->region));
}

static struct spread *spread_of(struct merged *merged, const struct quantity *quantity)
{
    size_t row = quantity_row(&merged->rows, quantity);
    if (row == merged->spreads.len)
        VEC_PUSH(&merged->spreads, {.min = NAN, .max = NAN, .of_job = NAN, .slowest_rank = -1});
    return &merged->spreads.at[row];
}

static void add_quantities(struct merged *merged, const struct result *result, int64_t rank)
{
    struct quantities quantities = result_quantities(result);
    struct map seen = {0}; /* an event may have been counted twice */
    const char *never_called = NULL;
    VEC_EACH(quantity, &quantities.list) {
        if (is_uncalled_function(result, quantity))
            never_called = quantity->region;
        if (never_called && quantity->region == never_called)
            continue;
        struct spread *spread = spread_of(merged, quantity);
        if ((*map_at(&seen, (uint64_t)(spread - merged->spreads.at)))++ == 0)
            add_value(spread, quantity->value, rank);
    }
    map_free(&seen);
    VEC_FREE(&quantities.list);
}

static void add_notes(struct merged *merged, const struct result *result, int64_t rank)
{
    if (result->exit_status && ++merged->failed_ranks <= MOST_FAILURES_NAMED)
        notes_add_on(&merged->notes, NOTE_CAVEAT, "exit-status", format_count((uint64_t)rank).text,
                     "Rank %" PRId64 " ended with status %d.", rank, result->exit_status);
    note_merger_add(&merged->notes_of_ranks, &result->notes, (uint64_t)rank);
}

int merged_add(struct merged *merged, const struct result *result, const char *path,
               struct tacho_error *error)
{
    int status = merged->ranks.len ? check_belongs(merged, result, path, error) : 0;
    if (status < 0)
        return status;
    merged->unranked = result->rank < 0;
    merged->size = MAX(merged->size, result->ranks);
    int64_t rank = merged->unranked ? (int64_t)merged->ranks.len : result->rank;
    VEC_PUSH(&merged->ranks, {rank, path, result->host ? text_copy(result->host) : NULL});
    *map_at(&merged->place_of_rank, (uint64_t)rank) = merged->ranks.len;
    add_quantities(merged, result, rank);
    add_notes(merged, result, rank);
    job_add(&merged->job, result);
    waits_add(&merged->waits, result);
    return 0;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void find_missing(struct merged *merged)
{
    VEC(int64_t) numbers = {0};
    VEC_EACH(rank, &merged->ranks) {
        VEC_PUSH(&numbers, rank->rank);
        merged->size = MAX(merged->size, rank->rank + 1);
    }
    VEC_PUSH(&numbers, merged->size);
    VEC_SORT(&numbers, by_number);
    int64_t expected = 0;
    VEC_EACH(number, &numbers) {
        if (*number > expected)
            VEC_PUSH(&merged->missing, {expected, *number - 1});
        expected = *number + 1;
    }
    VEC_FREE(&numbers);
}

static void note_missing(struct merged *merged)
{
    char *list = text_copy("");
    for (size_t i = 0; i < MIN(merged->missing.len, MOST_RANGES_NAMED); i++) {
        const struct rank_range *range = &merged->missing.at[i];
        text_append(&list, ", ", "%" PRId64, range->first);
        if (range->last > range->first)
            text_append(&list, "-", "%" PRId64, range->last);
    }
    if (merged->missing.len)
        notes_add(&merged->notes, NOTE_INCOMPLETE, "missing-ranks",
                  "Missing ranks: %s%s. The figures are of the others only.", list,
                  merged->missing.len > MOST_RANGES_NAMED ? " and more" : "");
    free(list);
}

static void finish_spread(struct spread *spread, uint64_t never_entered, uint64_t ranks)
{
    uint64_t counted = spread->known ? spread->known + never_entered : 0;
    if (counted && never_entered)
        spread->min = 0;
    spread->mean = counted ? spread->sum / (double)counted : NAN;
    spread->imbalance = spread->max == spread->min ? 0 : spread->max / spread->mean - 1;
    if (counted < ranks)
        spread->sum = NAN;
}

static void add_job_values(struct merged *merged)
{
    job_finish(&merged->job);
    struct quantities quantities = result_quantities(&merged->job.result);
    VEC_EACH(quantity, &quantities.list) {
        quantity->is_redundant =
            text_equal(quantity->name, "thread-time"); /* if the ranks say so */
        struct spread *spread = spread_of(merged, quantity);
        spread->of_job = isnan(spread->of_job) ? quantity->value : spread->of_job;
    }
    VEC_FREE(&quantities.list);
}

static void finish_spreads(struct merged *merged)
{
    uint64_t ranks = merged->ranks.len, never_entered = 0;
    size_t *order = quantity_rows_in_order(&merged->rows);
    const char *region = NULL;
    for (size_t i = 0; i < merged->spreads.len; i++) {
        const struct quantity *quantity = &merged->rows.list.at[order[i]];
        struct spread *spread = &merged->spreads.at[order[i]];
        if (quantity->region != region) /* a region's first row is its calls */
            never_entered = ranks - spread->present;
        region = quantity->region;
        bool is_ratio = quantity->kind == QUANTITY_METRIC;
        finish_spread(spread, is_ratio ? 0 : never_entered, ranks);
        if (is_ratio)
            spread->sum = NAN;
        else if (quantity->is_shared)
            spread->sum = spread->of_job;
        else if (spread->known && isnan(spread->sum))
            notes_add_on(&merged->notes, NOTE_INCOMPLETE, "unknown-on-ranks", quantity->name,
                         "%s is unknown on some ranks, so it has no sum, "
                         "and its other figures are of the rest.",
                         quantity->name);
    }
    free(order);
}

/* Ranks wait for each other, busily, so their whole times are alike and only a region shows who
 * kept the others waiting. Time in a region is the best sign, and then anything counted there. */
static int telling(const struct quantity *quantity)
{
    if (quantity->kind == QUANTITY_METRIC || quantity->is_shared)
        return 0;
    if (text_equal(quantity->name, "wall-time"))
        return quantity->region ? 5 : 1;
    if (!quantity->region)
        return 0;
    if (text_equal(quantity->unit, "ns"))
        return quantity->kind == QUANTITY_USAGE ? 4 : 3;
    return quantity->kind == QUANTITY_EVENT ? 2 : 0;
}

static size_t find_worst_row(const struct merged *merged)
{
    size_t worst = 0;
    int worst_telling = -1;
    double worst_excess = 0;
    for (size_t row = 0; row < merged->spreads.len; row++) {
        const struct spread *spread = &merged->spreads.at[row];
        const struct quantity *quantity = &merged->rows.list.at[row];
        int how_telling = waits_include(&merged->waits, quantity->region) ? 0 : telling(quantity);
        double excess = spread->max - spread->mean;
        if (spread->known && (how_telling > worst_telling ||
                              (how_telling == worst_telling && excess > worst_excess))) {
            worst = row;
            worst_telling = how_telling;
            worst_excess = excess;
        }
    }
    return worst;
}

static void find_slowest(struct merged *merged)
{
    const struct holdup *holdup = &merged->holdup;
    merged->holdup = waits_find_holdup(&merged->waits);
    if (!holdup->wait) {
        merged->worst_row = find_worst_row(merged);
        merged->slowest_rank = merged->spreads.at[merged->worst_row].slowest_rank;
        merged->slowest_value = merged->spreads.at[merged->worst_row].max;
        return;
    }
    struct quantity time = {.region = holdup->work ?: holdup->wait, .name = "wall-time"};
    if (!spread_of(merged, &time)->known)
        time.name = "thread-time";
    merged->worst_row = quantity_row(&merged->rows, &time);
    merged->slowest_rank = merged->ranks.at[holdup->place].rank;
    merged->slowest_value = holdup->own_ns;
}

void merged_finish(struct merged *merged)
{
    if (merged->failed_ranks > MOST_FAILURES_NAMED)
        notes_add(&merged->notes, NOTE_CAVEAT, "failed-ranks", "In all, %" PRIu64 " ranks failed.",
                  merged->failed_ranks);
    note_merger_tell(&merged->notes_of_ranks, "rank", NULL, &merged->notes);
    if (merged->unranked)
        notes_add(&merged->notes, NOTE_DETAIL, "numbered-ranks",
                  "The files name no ranks, so they are numbered from 0 in the order given.");
    find_missing(merged);
    note_missing(merged);
    add_job_values(merged);
    finish_spreads(merged);
    find_slowest(merged);
    notes_add_all(&merged->job.result.notes, &merged->notes);
}

const char *merged_host(const struct merged *merged, int64_t rank)
{
    const uint64_t *place = map_find(&merged->place_of_rank, (uint64_t)rank);
    return place ? merged->ranks.at[*place - 1].host : NULL;
}

void merged_free(struct merged *merged)
{
    VEC_EACH(rank, &merged->ranks)
        free(rank->host);
    VEC_FREE(&merged->ranks);
    VEC_FREE(&merged->spreads);
    VEC_FREE(&merged->missing);
    map_free(&merged->place_of_rank);
    quantity_rows_free(&merged->rows);
    note_merger_free(&merged->notes_of_ranks);
    notes_free(&merged->notes);
    job_free(&merged->job);
    waits_free(&merged->waits);
}
