/* What compare and merge have in common: tables under headings, for a terminal or as Markdown. */
#pragma once

#include "output/term/table.h"
#include "stat/result/quantity.h"

enum summary_format { SUMMARY_TABLE, SUMMARY_JSON, SUMMARY_MARKDOWN };
#define SUMMARY_FORMATS "table|json|markdown"

struct summary {
    struct terminal terminal;
    bool markdown;
};

struct summary summary_on(FILE *stream, enum summary_format format);

void summary_line(const struct summary *summary, enum style style, const char *label,
                  const char *text);

/* Prints the table and frees it. */
void summary_table(const struct summary *summary, struct table *table);

void summary_notes(const struct summary *summary, const struct notes *notes);

/* Cells: "[REGION:]NAME", and a value in the quantity's unit. */
void summary_add_label(struct table *table, const struct quantity *quantity);
void summary_add_value(struct table *table, const struct quantity *quantity, double value);

/* The start of a row in JSON: "name", "unit", and for a region's quantity "region". */
struct json_t *summary_json_row(const struct quantity *quantity);
