/* A call tree for people to read. */
#pragma once

#include "output/profile/report_text.h"
#include "profile/tree.h"

void tree_print(const struct profile *profile, const struct tree_options *shape,
                const struct view_options *options, const struct terminal *terminal);
