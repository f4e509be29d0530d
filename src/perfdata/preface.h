/* What later records still need of those that are thrown away: the names, mappings and open regions
 * of the tasks that live on. It forgets a task when that ends. All zero is empty. */
#pragma once

#include "support/bytes.h"
#include "support/map.h"

struct preface {
    struct bytes definitions;  /* of functions and regions; notes too */
    struct map processes;      /* by pid */
    struct map kernel_symbols; /* by address */
    uint64_t tasks_ended;
};

/* Whole records, in order of time. */
void preface_take(struct preface *preface, const struct bytes *records);

/* Appends records that can stand in for all those taken. */
void preface_put(const struct preface *preface, struct bytes *out);

void preface_free(struct preface *preface);
