/* Numbers the quantities of many results, so that those of one region and name share a row. */
#pragma once

#include "stat/result/quantity.h"
#include "support/intern.h"

/* All zero is empty. */
struct quantity_rows {
    struct interner keys, regions;
    VEC(struct quantity)
    list; /* as first seen, but with strings that last; redundant if all were */
};

size_t quantity_row(struct quantity_rows *rows, const struct quantity *quantity);

/* Every row, with the whole run's first and each region's together. For the caller to free. */
size_t *quantity_rows_in_order(const struct quantity_rows *rows);

void quantity_rows_free(struct quantity_rows *rows);
