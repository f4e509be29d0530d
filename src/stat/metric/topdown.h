/* Top-down methods: for each family of CPUs, the events to count and the formulas of its tree. */
#pragma once

#include "event/machine.h"
#include "stat/result/result.h"

struct topdown_event {
    const char *name;
    uint64_t config;
    unsigned group; /* events of one number are counted together; each group fits the PMU */
};

struct topdown_formula {
    const char *name, *formula;
};

/* Both arrays end with an all-zero entry. What a method lacks, it takes from its bases. */
struct topdown_method {
    const struct topdown_method *bases[2];
    const struct topdown_event *events;
    const struct topdown_formula *formulas; /* the nodes, as shares of 1, and their terms */
    const char *caveat;                     /* a note for the result, or NULL */
};

/* Every node of any method, each after its parent. A method has those that it has formulas for. */
struct topdown_node {
    const char *name;
    const char *parent; /* "" at level 1 */
    const char *advice; /* for when it is the largest */
    const char *locate; /* a generic event whose samples show where it is */
    bool useful;        /* it is work done, and no loss */
};

extern const struct topdown_node topdown_nodes[]; /* ends with an all-zero entry */

const struct topdown_node *topdown_node_named(const char *name); /* or NULL */

/* The method for one core type of the machine, or NULL. */
const struct topdown_method *topdown_method_for(struct pmu *pmu);

/* NULL if the method has none of that name. */
const char *topdown_formula(const struct topdown_method *method, const char *name);
const struct topdown_event *topdown_event(const struct topdown_method *method, const char *name);

/* In a result, each core type of a hybrid CPU has a tree, whose names start with "PMU/". */

/* The name without that start. */
const char *topdown_short_name(const char *name);

/* Whether the metric is right under `parent`; if that is NULL, at level 1 of the tree that has the
 * node `in_tree`. */
bool topdown_is_child(const struct result_metric *metric, const struct result_metric *parent,
                      const struct result_metric *in_tree);

/* The first node of the tree after that of `tree`, or of the first for NULL; NULL past the last. */
const struct result_metric *topdown_next_tree(const struct result_counts *counts,
                                              const struct result_metric *tree);

/* Where the worst branch ends; NULL unless all of level 1 is known. */
const struct result_metric *topdown_bottleneck(const struct result_counts *counts,
                                               const struct result_metric *tree);

/* Whether a table shows the node without -v. Of a tree with thresholds it shows level 1 and the
 * branches that pass them, and it leaves out a core type on which nothing was counted. */
bool topdown_is_in_view(const struct result_counts *counts, const struct result_metric *node);
