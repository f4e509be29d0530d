/* The call graph under a row of `perf report --stdio`. */
#pragma once

#include <stdio.h>

#include "profile/tree.h"

enum graph_kind { GRAPH_ABSOLUTE, GRAPH_FRACTAL, GRAPH_FLAT, GRAPH_FOLDED, GRAPH_NONE };
enum graph_order { GRAPH_USUAL_ORDER, GRAPH_FROM_CALLER, GRAPH_FROM_CALLEE };
enum graph_value { GRAPH_PERCENT, GRAPH_PERIOD, GRAPH_COUNT };

/* All zero is perf's default. */
struct graph_options {
    enum graph_kind kind;
    enum graph_order order;
    enum graph_value value;
    bool has_limit;
    double percent_limit; /* smaller branches are left out */
};

/* The value of -g: "folded,0,caller,count". */
int graph_options_parse(struct graph_options *options, const char *text, struct tacho_error *error);

double graph_percent_limit(const struct graph_options *options);

/* `whole` is the weight of the event. */
void graph_print(FILE *stream, const struct profile *profile, const struct tree *tree,
                 struct weight whole, const struct graph_options *options);
