/* A diff for people to read. */
#pragma once

#include "output/profile/report_text.h"
#include "profile/diff.h"

void diff_print(const struct diff *diff, const struct view_options *options,
                const struct terminal *terminal);

/* Whether a row's change is large enough to show, in any format. */
bool diff_row_is_shown(const struct diff_row *row, const struct view_options *options);
