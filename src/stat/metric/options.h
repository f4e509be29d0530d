/* Which metrics the user asked for. All zero asks for none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum { TOPDOWN_LEVELS = 6, TOPDOWN_DEEPEST /* as many as the machine has */ };

struct metric_options {
    bool topdown;
    uint64_t topdown_level;     /* 0 for the default */
    VEC(const char *) names;    /* -M: metrics and groups, with commas between */
    VEC(const char *) formulas; /* --metric: NAME=EXPRESSION */
    bool drill;                 /* start with the top of the tree: see metrics_drill_down() */
};

static inline bool metrics_asked_for(const struct metric_options *options)
{
    return options->topdown || options->names.len || options->formulas.len;
}
