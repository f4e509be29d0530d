/* What the calls of one function add up to. */
#pragma once

#include "event/event.h"
#include "stat/result/result.h"
#include "support/bytes.h"

struct call_sum {
    struct tacho_reading inclusive;
    uint64_t exclusive; /* raw */
    double least, most; /* of one thread, in a total over threads */
    double min, max;    /* NAN until a call has been counted */
};

struct call_sums {
    uint64_t calls, abandoned, missed;
    uint64_t uncounted;      /* of `calls`: on a thread that had no counters */
    bool unwatched;          /* there may be more */
    uint64_t recursions;     /* of the call that is open */
    uint64_t hidden;         /* the recursions of abandoned calls */
    uint64_t stops;          /* inside those calls, or ending them */
    uint64_t threads;        /* in a total over threads */
    uint64_t once_ns;        /* its share of the time for which any thread was in a call */
    double ends_ns;          /* the sum of the moments at which calls ended */
    struct call_sum *events; /* the last is the wall time */
};

/* `count` of them, each with `width` events. */
struct call_sums *call_sums_new(size_t count, size_t width);
void call_sums_free(struct call_sums *sums, size_t count);

/* `nested` is the part of the raw count of `call` that other counted functions took. */
void call_sum_add(struct call_sum *sum, const struct tacho_reading *call, uint64_t nested);
void call_sums_merge(struct call_sums *total, const struct call_sums *part, size_t width);

/* The same, where `part` is all that one thread has counted. */
void call_sums_add_thread(struct call_sums *total, const struct call_sums *part, size_t width);

/* Unpacking adds to the sums. */
void call_sums_pack(const struct call_sums *sums, size_t width, struct bytes *out);
void call_sums_unpack(struct call_sums *sums, size_t width, struct cursor *in);

/* If a call may have gone unseen, the number of calls and every sum are unknown. */
struct result_region *call_sums_report(const struct call_sums *sums, const char *name,
                                       const struct event_list *events, struct result *result);

/* Notes on the calls that are not in the sums, and on what the probes have added to them. */
void call_sums_explain(const struct call_sums *sums, size_t width, const char *name,
                       struct notes *notes);
