/* --budget and --baseline. The offsets count from a struct budgets. */
#pragma once

#include "cli/command.h"
#include "stat/result/budget.h"

extern const struct cli_option budget_option_table[];

/* Prints the sentences of budgets_check(), and returns EXIT_BUDGET_BROKEN. */
int complain_of_budgets(const struct notes *broken);
