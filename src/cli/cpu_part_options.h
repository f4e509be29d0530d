/* -A, --per-core and the like, for stat and stat report. */
#pragma once

#include "cli/command.h"
#include "stat/result/result.h"

/* Its field is an unsigned, with a bit for each part_kind that was asked for. */
extern const struct cli_option cpu_part_option_table[];
extern const struct refused_option cpu_part_refused_table[];

/* What is wrong with the choice, or NULL. */
const char *cpu_parts_misfit(unsigned parts);

/* PART_CPU if none was asked for. */
enum part_kind cpu_parts_kind(unsigned parts);
