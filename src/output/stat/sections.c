#include "output/stat/sections.h"

#include <math.h>

#include "support/json_file.h"
#include "support/printable.h"

struct summary summary_on(FILE *stream, enum summary_format format)
{
    bool markdown = format == SUMMARY_MARKDOWN;
    return (struct summary){markdown ? (struct terminal){.stream = stream} : terminal_of(stream),
                            markdown};
}

void summary_line(const struct summary *summary, enum style style, const char *label,
                  const char *text)
{
    if (summary->markdown) /* a code block, in which a command needs no escapes */
        fputs("    ", summary->terminal.stream);
    terminal_paragraph(&summary->terminal, style, label, text);
}

void summary_table(const struct summary *summary, struct table *table)
{
    FILE *stream = summary->terminal.stream;
    fputc('\n', stream);
    table->indent = 2;
    if (summary->markdown)
        table_print_markdown(table, stream);
    else
        table_print(table, &summary->terminal);
    fputc('\n', stream);
    table_free(table);
}

void summary_notes(const struct summary *summary, const struct notes *notes)
{
    VEC_EACH(text, &notes->texts)
        summary_line(summary, STYLE_YELLOW, "note: ", *text);
}

void summary_add_label(struct table *table, const struct quantity *quantity)
{
    char *label = quantity_label(quantity);
    table_text(table, label);
    free(label);
}

void summary_add_value(struct table *table, const struct quantity *quantity, double value)
{
    if (isnan(value))
        table_cell(table, STYLE_DIM, "unknown");
    else
        table_text(table, quantity_format(value, quantity->unit).text);
}

json_t *summary_json_row(const struct quantity *quantity)
{
    char *label = quantity_label(quantity);
    json_t *object = json_object();
    json_put(object, "name", json_text(label));
    if (quantity->region)
        json_put(object, "region", json_text(quantity->region));
    json_put(object, "unit", json_text(quantity->unit));
    free(label);
    return object;
}
