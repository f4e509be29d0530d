/* Annotated functions, for a terminal. */
#pragma once

#include "annotate/annotation.h"
#include "output/profile/report_text.h"

struct annotation_view {
    uint32_t event;
    bool alone; /* otherwise each event that has samples gets a column */
    bool folds; /* the stretches that are not hot */
};

void annotations_print(const struct profile *profile, const struct annotations *all,
                       const struct annotation_view *view, const struct view_options *options,
                       const struct terminal *terminal);
