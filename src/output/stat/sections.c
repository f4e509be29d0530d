#include "output/stat/sections.h"

#include <math.h>

#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

struct sections sections_on(FILE *stream, enum sections_format format)
{
    bool markdown = format == SECTIONS_MARKDOWN;
    return (struct sections){markdown ? (struct terminal){.stream = stream} : terminal_of(stream),
                             markdown};
}

void sections_line(const struct sections *sections, enum style style, const char *label,
                   const char *text)
{
    if (sections->markdown) /* a code block, in which a command needs no escapes */
        fputs("    ", sections->terminal.stream);
    terminal_paragraph(&sections->terminal, style, label, text);
}

void sections_table(const struct sections *sections, struct table *table)
{
    FILE *stream = sections->terminal.stream;
    fputc('\n', stream);
    table->indent = 2;
    if (sections->markdown)
        table_print_markdown(table, stream);
    else
        table_print(table, &sections->terminal);
    fputc('\n', stream);
    table_free(table);
}

void sections_notes(const struct sections *sections, const struct notes *notes)
{
    struct notes shown = notes_by_weight(notes, NOTE_SCOPE);
    VEC_EACH(note, &shown.list)
        sections_line(sections, STYLE_YELLOW,
                      note->weight == NOTE_SCOPE ? "" : "note: ", note->text);
    notes_free(&shown);
}

void sections_add_label(struct table *table, const struct quantity *quantity)
{
    char *label = quantity_label(quantity);
    text_append(&label, "", "%s", quantity_aside(quantity));
    table_text(table, label);
    free(label);
}

void sections_add_value(struct table *table, const struct quantity *quantity, double value)
{
    if (isnan(value))
        table_cell(table, STYLE_DIM, "unknown");
    else
        table_text(table, quantity_format(value, quantity->unit).text);
}

json_t *sections_json_row(const struct quantity *quantity)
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
