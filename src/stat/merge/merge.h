/* The results of the ranks of one job, summed up. Each is folded in as it is read, so time grows
 * with their number, and only a few numbers for each of its regions are kept. */
#pragma once

#include "base/error.h"
#include "stat/merge/job.h"
#include "stat/merge/waits.h"
#include "stat/result/rows.h"
#include "support/note_merger.h"

/* One quantity over the ranks. A rank that never entered a region counts as 0 there. */
struct spread {
    uint64_t present, known; /* how many ranks have the quantity, and how many a value for it */
    double sum;              /* NAN unless every rank's value is known */
    double min, mean, max;
    double of_job;        /* as in the job's result */
    double imbalance;     /* how far the largest is above the mean, as a share of the mean */
    int64_t slowest_rank; /* the one with the largest; -1 if none is known */
};

struct merged_rank {
    int64_t rank;
    const char *path;
    char *host; /* or NULL */
};

struct rank_range {
    int64_t first, last;
};

/* All zero is empty. */
struct merged {
    VEC(struct merged_rank) ranks;
    struct map place_of_rank; /* in `ranks`, from 1 */
    int64_t size;             /* of the job */
    bool unranked;            /* the files name no ranks, so their order does */
    uint64_t failed_ranks;
    struct quantity_rows rows;
    VEC(struct spread) spreads; /* by row */
    struct note_merger notes_of_ranks;
    struct notes notes;
    struct job job;
    struct waits waits;

    /* Set by merged_finish(). */
    VEC(struct rank_range) missing;
    int64_t slowest_rank; /* the one that costs the job most; -1 if none is known */
    size_t worst_row;     /* where that shows */
    double slowest_value; /* that rank's, there */
    struct holdup holdup; /* if it was found by who waits for whom */
};

/* Fails for a result that belongs to another job. The path is borrowed. */
int merged_add(struct merged *merged, const struct result *result, const char *path,
               struct tacho_error *error);

/* There must be at least one result. */
void merged_finish(struct merged *merged);

/* NULL if it is not known. */
const char *merged_host(const struct merged *merged, int64_t rank);

void merged_free(struct merged *merged);
