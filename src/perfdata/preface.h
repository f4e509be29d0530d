/* What later records still need of those that are thrown away: the names, mappings and open regions
 * of the tasks that live on. It forgets a task when that ends. All zero is empty. */
#pragma once

#include <linux/perf_event.h>

#include "support/bytes.h"
#include "support/map.h"

struct preface {
    const struct perf_event_attr *attr; /* that tells the times of records; or NULL */
    struct bytes definitions;           /* of interpreted functions and of regions; notes too */
    struct bytes names;                 /* of compiled functions */
    struct bytes gate_moves;            /* from the latest closing on */
    struct map processes;               /* by pid */
    struct map kernel_symbols;          /* by address */
    uint64_t tasks_ended, now_ns;
};

/* Whole records, in order of time. Edges run ahead: later samples need those after `until_ns`. */
void preface_take(struct preface *preface, const struct bytes *records, uint64_t until_ns);

/* Appends records that can stand in for all those taken. */
void preface_put(struct preface *preface, struct bytes *out);

void preface_free(struct preface *preface);
