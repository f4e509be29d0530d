/* --budget and --baseline. The offsets count from a struct budgets. */
#pragma once

#include "cli/command.h"
#include "stat/result/budget.h"

extern const struct cli_option budget_option_table[];

/* Prints them. Returns EXIT_BUDGET_BROKEN or 0. */
int tell_of_budgets(const struct budget_findings *findings);
