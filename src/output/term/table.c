#include "output/term/table.h"

#include "base/text.h"
#include "support/memory.h"
#include "support/printable.h"

enum { GAP = 2, NARROWEST_NAME = 12, WIDEST_PADDED_NAME = 72 };

void table_column(struct table *table, enum column_kind kind, const char *title)
{
    VEC_PUSH(&table->columns, {printable(title, ""), kind, 0});
}

void table_cell(struct table *table, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = text_vformat(format, args);
    va_end(args);
    VEC_PUSH(&table->cells, {printable(text, ""), style});
    free(text);
}

void table_text(struct table *table, const char *text)
{
    VEC_PUSH(&table->cells, {printable(text, ""), STYLE_PLAIN});
}

void table_end_row(struct table *table)
{
    while (table->cells.len % table->columns.len)
        table_text(table, "");
}

/* Row 0 is the titles. */
static size_t row_count(const struct table *table)
{
    return table->columns.len ? 1 + table->cells.len / table->columns.len : 0;
}

static struct table_cell cell_at(const struct table *table, size_t row, size_t column)
{
    if (row == 0)
        return (struct table_cell){table->columns.at[column].title, STYLE_BOLD};
    return table->cells.at[(row - 1) * table->columns.len + column];
}

static size_t *natural_widths(const struct table *table)
{
    size_t *widths = allocate(table->columns.len, sizeof *widths);
    for (size_t column = 0; column < table->columns.len; column++) {
        for (size_t row = 1; row < row_count(table); row++) {
            size_t width = text_columns(cell_at(table, row, column).text);
            widths[column] = MAX(widths[column], width);
        }
        size_t title = table->hide_titles ? 0 : text_columns(table->columns.at[column].title);
        if (widths[column])
            widths[column] = MAX(widths[column], MAX(title, table->columns.at[column].least_width));
    }
    return widths;
}

/* Takes what is too much from the widest names. */
static void narrow_to(size_t *widths, const struct table *table, size_t available)
{
    size_t total = (size_t)table->indent;
    for (size_t column = 0; column < table->columns.len; column++)
        total += widths[column] ? widths[column] + GAP : 0;
    for (; total > available + GAP; total--) {
        size_t *widest = NULL;
        for (size_t column = 0; column < table->columns.len; column++)
            if (table->columns.at[column].kind == COLUMN_NAME &&
                widths[column] > (widest ? *widest : NARROWEST_NAME))
                widest = &widths[column];
        if (!widest)
            return;
        --*widest;
    }
}

static void print_row(const struct table *table, size_t row, const size_t *widths,
                      const struct terminal *terminal)
{
    size_t owed = (size_t)table->indent; /* spaces are printed only ahead of more text */
    for (size_t column = 0; column < table->columns.len; column++) {
        if (!widths[column])
            continue;
        struct table_cell cell = cell_at(table, row, column);
        char *cut = NULL;
        if (terminal->columns && text_columns(cell.text) > widths[column])
            cell.text = cut =
                text_format("%.*s…", (int)text_fit(cell.text, widths[column] - 1), cell.text);
        size_t padding = widths[column] - MIN(text_columns(cell.text), widths[column]);
        bool to_right = table->columns.at[column].kind == COLUMN_NUMBER;
        owed += to_right ? padding : 0;
        if (cell.text[0]) {
            for (; owed; owed--)
                fputc_unlocked(' ', terminal->stream);
            terminal_print(terminal, cell.style, "%s", cell.text);
        }
        owed += GAP + (to_right ? 0 : padding);
        free(cut);
    }
    fputc('\n', terminal->stream);
}

void table_print(const struct table *table, const struct terminal *terminal)
{
    size_t *widths = natural_widths(table);
    if (terminal->columns)
        narrow_to(widths, table, terminal->columns);
    for (size_t column = 0; !terminal->columns && column < table->columns.len; column++)
        if (table->columns.at[column].kind == COLUMN_NAME) /* a longer one sticks out */
            widths[column] = MIN(widths[column], WIDEST_PADDED_NAME);
    for (size_t row = table->hide_titles; row_count(table) > 1 && row < row_count(table); row++)
        print_row(table, row, widths, terminal);
    free(widths);
}

static void print_csv_field(FILE *stream, const char *text, bool number, const char *separator)
{
    /* A spreadsheet runs text that starts like a formula, unless an apostrophe leads it. */
    const char *start = text + strspn(text, " ");
    bool formula = !number && *start && strchr("=+-@", *start);
    bool quoted = strchr(text, '"') || (*separator && strstr(text, separator));
    fprintf(stream, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputs(quoted ? "\"" : "", stream);
}

void table_print_csv(const struct table *table, FILE *stream, const char *separator)
{
    for (size_t row = table->hide_titles; row < row_count(table); row++) {
        for (size_t column = 0; column < table->columns.len; column++) {
            fputs(column ? separator : "", stream);
            print_csv_field(stream, cell_at(table, row, column).text,
                            row > 0 && table->columns.at[column].kind == COLUMN_NUMBER, separator);
        }
        fputc('\n', stream);
    }
}

void table_print_markdown(const struct table *table, FILE *stream)
{
    for (size_t row = 0; row < row_count(table); row++) {
        for (size_t column = 0; column < table->columns.len; column++) {
            fputs("| ", stream);
            for (const char *c = cell_at(table, row, column).text; *c; c++)
                fprintf(stream, "%s%c", strchr("\\`*_[]<>|&~$", *c) ? "\\" : "", *c);
            fputc(' ', stream);
        }
        fputs("|\n", stream);
        if (row == 0) {
            VEC_EACH(column, &table->columns)
                fputs(column->kind == COLUMN_NUMBER ? "|--:" : "|---", stream);
            fputs("|\n", stream);
        }
    }
}

void table_free(struct table *table)
{
    VEC_EACH(column, &table->columns)
        free(column->title);
    VEC_EACH(cell, &table->cells)
        free(cell->text);
    VEC_FREE(&table->columns);
    VEC_FREE(&table->cells);
}
