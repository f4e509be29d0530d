/* For tests and fuzzers, which unlike tacho outlive their budgets. */
#pragma once

#include <stdlib.h>

#include "stat/result/budget.h"

static inline void budgets_free(struct budgets *budgets)
{
    VEC_EACH(budget, &budgets->list) {
        free(budget->text);
        free(budget->subject);
    }
    VEC_FREE(&budgets->list);
    if (budgets->baseline)
        result_free(budgets->baseline);
    free(budgets->baseline);
}
