/* The one table writer: rows of cells, out to a terminal, as CSV or as Markdown. Cells may hold
 * anything; each format makes them harmless in its own way. All zero is an empty table. */
#pragma once

#include "base/vec.h"
#include "output/term/terminal.h"

enum column_kind {
    COLUMN_NUMBER, /* to the right */
    COLUMN_TEXT,   /* to the left */
    COLUMN_NAME,   /* to the left, and cut short if the terminal is too narrow */
};

struct table_column {
    char *title;
    enum column_kind kind;
    size_t least_width; /* so that tables printed one after another line up */
};

struct table_cell {
    char *text;
    enum style style;
};

struct table {
    VEC(struct table_column) columns;
    VEC(struct table_cell) cells; /* row by row */
    bool hide_titles;
    int indent; /* on a terminal */
};

void table_column(struct table *table, enum column_kind kind, const char *title);

/* Fills the next cell. A row ends when it is full, or at table_end_row(). */
void table_cell(struct table *table, enum style style, const char *format, ...) PRINTF(3, 4);
void table_text(struct table *table, const char *text);
void table_end_row(struct table *table);

/* Leaves out the columns in which every cell is empty. */
void table_print(const struct table *table, const struct terminal *terminal);
void table_print_csv(const struct table *table, FILE *stream, const char *separator);
void table_print_markdown(const struct table *table, FILE *stream);

void table_free(struct table *table);
