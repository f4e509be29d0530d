/* The most taken branches, as a table and for programs. */
#pragma once

#include "output/profile/report_text.h"
#include "profile/branch_ranking.h"

void branches_print(const struct branch_ranking *ranking, const struct view_options *options,
                    const struct terminal *terminal);

/* As CSV, or without a separator as JSON. */
void branches_write(FILE *stream, const struct branch_ranking *ranking,
                    const struct view_options *options, const char *separator);
