/* A result as one flat list of named numbers, which is how budgets, compare and merge see it. */
#pragma once

#include "stat/result/result.h"
#include "support/numbers.h"

enum quantity_kind {
    QUANTITY_USAGE, /* wall-time, cpu-time, peak-memory; a region's calls and times */
    QUANTITY_EVENT,
    QUANTITY_METRIC,
};

struct quantity {
    enum quantity_kind kind;
    const char *region; /* or NULL for the whole run */
    const char *name;
    const char *unit;
    double value;          /* NAN if it is unknown */
    const char *unknown;   /* if so, why: what follows "NAME " in a sentence */
    double spread;         /* of a mean: its standard error, as a share of it; otherwise NAN */
    const char *shortfall; /* why a known value is too low, or NULL */
    bool lacks_kernel;     /* for want of privilege */
    bool is_shared;        /* it belongs to the package */
    bool is_redundant;     /* the thread-time of a region on one thread, which is its wall-time */
    double runs;           /* behind `spread` */
};

/* The strings are borrowed. */
struct quantities {
    VEC(struct quantity) list;
};

struct quantities result_quantities(const struct result *result);

/* "[REGION:]NAME", for the caller to free. */
char *quantity_label(const struct quantity *quantity);

/* Words that belong after its value or label, or "". */
const char *quantity_aside(const struct quantity *quantity);

/* A value in the unit, as people read it: "1.23 ms", "4.56 MB", "1,234". */
struct number_text quantity_format(double value, const char *unit);
