#include "output/profile/annotation_table.h"

#include <inttypes.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "symbol/image.h"

enum { INDENT_MAX = 4 };

struct annotation_printer {
    const struct profile *profile;
    const struct annotation_view *view;
    const struct view_options *options;
    const struct terminal *terminal;
    VEC(uint32_t) events;

    const struct annotation *annotation;
    struct table table;
};

static double percent_of(const struct annotation_printer *printer, struct weight part)
{
    return 100 * weight_share(part, printer->annotation->weights[printer->view->event]);
}

/* " at solve.c:12", or nothing. */
static void append_origin(char **text, const struct annotation *annotation, uint32_t instruction)
{
    uint32_t number = annotation->instructions.at[instruction].origin;
    const struct code_origin *origin =
        number == PROFILE_NONE ? NULL : &annotation->origins.at[number];
    if (origin && origin->file && origin->line)
        text_append(text, " ", "(%s:%u)", path_last_part(origin->file), origin->line);
}

static void print_and_free(const struct annotation_printer *printer, const char *label, char *text)
{
    terminal_paragraph(printer->terminal, STYLE_BOLD, label, text);
    free(text);
}

static void print_summary(const struct annotation_printer *printer)
{
    const struct profile *profile = printer->profile;
    const struct annotation *annotation = printer->annotation;
    const struct annotated_instruction *at = annotation->instructions.at;
    const struct profile_function *function = &profile->functions.at[annotation->function];
    char *shares = text_copy("");
    VEC_EACH(event, &printer->events)
        text_append(
            &shares, ", ", "%.2f%% of %s",
            100 * weight_share(annotation->weights[*event], profile->events.at[*event].weight),
            profile->events.at[*event].name);
    print_and_free(
        printer, "Function: ",
        text_format("%s in %s, %s", function->name, profile->dsos.at[function->dso].name, shares));
    free(shares);
    if (printer->options->verbosity == VERBOSITY_QUIET)
        return;
    if (annotation->hottest_loop != PROFILE_NONE) {
        const struct annotated_loop *loop = &annotation->loops.at[annotation->hottest_loop];
        char *text = text_format("%.2f%% of the function, from %" PRIx64 " to %" PRIx64,
                                 percent_of(printer, loop->weights[printer->view->event]),
                                 at[loop->first].address, at[loop->last].address);
        append_origin(&text, annotation, loop->last);
        print_and_free(printer, "Hot loop: ", text);
    }
    const struct annotated_instruction *hottest = &at[annotation->hottest];
    if (hottest->caused.samples) {
        char *text = text_format("%.2f%% likely waits for %s at %" PRIx64,
                                 percent_of(printer, hottest->caused),
                                 instruction_cost_name(hottest->cost), hottest->address);
        append_origin(&text, annotation, annotation->hottest);
        print_and_free(printer, "Stall:    ", text);
    }
    fputc('\n', printer->terminal->stream);
}

static void add_columns(struct annotation_printer *printer)
{
    struct table *table = &printer->table;
    VEC_EACH(event, &printer->events) {
        table_column(table, COLUMN_NUMBER,
                     printer->events.len > 1 ? printer->profile->events.at[*event].name : "Self");
        add_weight_columns(table);
    }
    table_column(table, COLUMN_NUMBER, "Cause");
    table_column(table, COLUMN_NUMBER, "Taken");
    table_column(table, COLUMN_NUMBER, "Mispredicted");
    table_column(table, COLUMN_NUMBER, "Address");
    table_column(table, COLUMN_TEXT, "");
    table_column(table, COLUMN_NAME, "Code");
}

/* `weights` may be NULL. */
static void add_shares(struct annotation_printer *printer, const struct weight *weights)
{
    VEC_EACH(event, &printer->events) {
        bool has_any = weights && weights[*event].samples;
        if (has_any)
            share_cell(&printer->table, weights[*event], printer->annotation->weights[*event]);
        else
            table_text(&printer->table, "");
        weight_cells(&printer->table, has_any ? weights[*event] : (struct weight){0},
                     has_any ? printer->options : &(struct view_options){0});
    }
}

static void add_branch_cells(struct table *table, const struct annotated_instruction *instruction)
{
    struct branch_counts counts = instruction->branches;
    if (instruction->flow == FLOW_BRANCH && counts.passes)
        table_cell(table, STYLE_PLAIN, "%s (%.0f%%)", format_count(counts.taken).text,
                   100 * (double)counts.passes_taken / (double)counts.passes);
    else
        table_text(table, counts.taken ? format_count(counts.taken).text : "");
    table_text(table, counts.mispredicted ? format_count(counts.mispredicted).text : "");
}

static void add_instruction(struct annotation_printer *printer, const struct annotation_line *line)
{
    const struct annotated_instruction *instruction =
        &printer->annotation->instructions.at[line->instruction];
    struct table *table = &printer->table;
    add_shares(printer, instruction->weights);
    if (instruction->caused.samples)
        table_cell(table, STYLE_YELLOW, "%.2f%%", percent_of(printer, instruction->caused));
    else
        table_text(table, "");
    add_branch_cells(table, instruction);
    if (printer->annotation->is_interpreted)
        table_text(table, "");
    else
        table_cell(table, STYLE_DIM, "%" PRIx64, instruction->address);
    table_text(table, line->jumps);
    if (instruction->caused.samples)
        table_cell(table, STYLE_YELLOW, "  %s  ← likely cause: %s", line->text,
                   instruction_cost_name(instruction->cost));
    else
        table_cell(table, STYLE_PLAIN, "%s%s", *instruction->text ? "  " : "", line->text);
}

/* A row with nothing but the lines of jumps before its text. */
static void start_remark(struct annotation_printer *printer, const char *jumps)
{
    add_shares(printer, NULL);
    while ((printer->table.cells.len + 2) % printer->table.columns.len)
        table_text(&printer->table, "");
    table_text(&printer->table, jumps);
}

/* A loop's total is in its text, so that the columns add up. */
static void add_loop(struct annotation_printer *printer, const struct annotation_line *line)
{
    const struct annotation *annotation = printer->annotation;
    const struct weight *weights = annotation->loops.at[line->index].weights;
    char *shares = text_copy("");
    VEC_EACH(event, &printer->events)
        text_append(&shares, ", ", "%.2f%%",
                    100 * weight_share(weights[*event], annotation->weights[*event]));
    start_remark(printer, line->jumps);
    table_cell(&printer->table, line->index == annotation->hottest_loop ? STYLE_RED : STYLE_BOLD,
               "%s: %s", line->text, shares);
    free(shares);
}

static void add_line(struct annotation_printer *printer, const struct annotation_line *line)
{
    int indent = (int)MIN(line->depth, INDENT_MAX);
    if (line->kind == LINE_INSTRUCTION) {
        add_instruction(printer, line);
    } else if (line->kind == LINE_LOOP) {
        add_loop(printer, line);
    } else if (line->kind == LINE_INLINED) {
        start_remark(printer, line->jumps);
        table_cell(&printer->table, STYLE_GREEN, "%*s%s", indent, "", line->text);
    } else {
        const struct code_origin *origin = &printer->annotation->origins.at[line->index];
        start_remark(printer, line->jumps);
        table_cell(&printer->table, STYLE_BLUE, "%*s%s:%u%s%s", indent, "",
                   path_last_part(origin->file), origin->line, *line->text ? "  " : "", line->text);
    }
}

/* Returns the line to go on from: the same, if the stretch is too short to be worth it. */
static const struct annotation_line *fold(struct annotation_printer *printer,
                                          const struct annotation_line *line)
{
    const struct annotation *annotation = printer->annotation;
    const struct annotation_line *end = line;
    struct weight *weights = allocate(printer->profile->events.len, sizeof *weights);
    size_t count = 0;
    for (; end < annotation->lines.at + annotation->lines.len &&
           !annotation->instructions.at[end->instruction].is_hot;
         end++) {
        if (end->kind != LINE_INSTRUCTION)
            continue;
        count++;
        VEC_EACH(event, &printer->events)
            weight_add(&weights[*event], annotation_line_weight(annotation, end, *event));
    }
    if (count >= FOLDED_MIN) {
        add_shares(printer, weights);
        while ((printer->table.cells.len + 1) % printer->table.columns.len)
            table_text(&printer->table, "");
        table_cell(&printer->table, STYLE_DIM, "… %s instructions", format_count(count).text);
    }
    free(weights);
    return count >= FOLDED_MIN ? end : line;
}

static void print_annotation(struct annotation_printer *printer,
                             const struct annotation *annotation)
{
    printer->annotation = annotation;
    printer->table = (struct table){.hide_titles = printer->options->verbosity == VERBOSITY_QUIET};
    add_columns(printer);
    const struct annotation_line *end = annotation->lines.at + annotation->lines.len;
    for (const struct annotation_line *line = annotation->lines.at; line < end;) {
        const struct annotation_line *next = printer->view->folds ? fold(printer, line) : line;
        if (next == line)
            add_line(printer, next++);
        line = next;
    }
    print_summary(printer);
    print_view(&printer->table, printer->options, printer->terminal);
    table_free(&printer->table);
}

void annotations_print(const struct profile *profile, const struct annotations *all,
                       const struct annotation_view *view, const struct view_options *options,
                       const struct terminal *terminal)
{
    struct annotation_printer printer = {profile, view, options, .terminal = terminal};
    for (uint32_t event = 0; event < profile->events.len; event++)
        if (event == view->event || (!view->alone && profile->events.at[event].weight.samples))
            VEC_PUSH(&printer.events, event);
    print_heading(profile, view->alone ? view->event : PROFILE_NONE, options, terminal);
    VEC_EACH(annotation, &all->list) {
        fputs(annotation > all->list.at ? "\n" : "", terminal->stream);
        print_annotation(&printer, annotation);
    }
    print_omitted(all->omitted, options, terminal);
    VEC_FREE(&printer.events);
}
