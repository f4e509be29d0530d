/* What compare and merge have in common: tables under headings, for a terminal or as Markdown. */
#pragma once

#include "output/term/table.h"
#include "stat/result/quantity.h"

enum sections_format {
    SECTIONS_TABLE,
    SECTIONS_JSON,
    SECTIONS_MARKDOWN,
    SECTIONS_CSV /* only merge */
};
#define SECTIONS_FORMATS "table|json|markdown"

struct sections {
    struct terminal terminal;
    bool markdown;
};

struct sections sections_on(FILE *stream, enum sections_format format);

void sections_line(const struct sections *sections, enum style style, const char *label,
                   const char *text);

/* Prints the table and frees it. */
void sections_table(const struct sections *sections, struct table *table);

void sections_notes(const struct sections *sections, const struct notes *notes);

/* Cells: "[REGION:]NAME", and a value in the quantity's unit. */
void sections_add_label(struct table *table, const struct quantity *quantity);
void sections_add_value(struct table *table, const struct quantity *quantity, double value);

/* The start of a row in JSON: "name", "unit", and for a region's quantity "region". */
struct json_t *sections_json_row(const struct quantity *quantity);
