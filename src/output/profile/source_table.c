#include "output/profile/source_table.h"

#include <inttypes.h>

#include "annotate/annotation.h"
#include "annotate/source_files.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "support/memory.h"
#include "symbol/jit_spelling.h"

enum { CONTEXT_LINES = 4, SHARE_COLUMNS = 4 };

#define CAUSE_PERCENT_MIN 0.1 /* of the event, for a function to be worth decoding */

struct hot_line {
    const char *file;
    uint64_t number;
    struct shares shares;
    const struct profile_tally *last_added; /* to its total */

    /* What samples on other lines have probably waited for here. */
    struct weight caused;
    enum instruction_cost cost;
    uint32_t landed_on; /* the line of the first of them, or 0 */
};

struct hot_lines {
    VEC(struct hot_line) all;
    struct interner places;
};

struct source_listing {
    const struct view_options *options;
    struct weight whole;
    struct table table;
    const struct source_file *file;
};

static void skip_shares(struct table *table)
{
    for (int empty = SHARE_COLUMNS; empty; empty--)
        table_text(table, "");
}

static void add_cause(struct source_listing *listing, const struct hot_line *hot)
{
    char *where =
        hot->landed_on ? text_format(" on line %u", hot->landed_on) : text_copy(" after it");
    skip_shares(&listing->table);
    table_text(&listing->table, "");
    table_cell(&listing->table, STYLE_YELLOW, "↑ %s here is the likely cause of %.2f%%%s",
               instruction_cost_name(hot->cost), 100 * weight_share(hot->caused, listing->whole),
               where);
    free(where);
}

static void add_line(struct source_listing *listing, uint64_t number, const struct hot_line *hot)
{
    struct table *table = &listing->table;
    const char *text = source_file_line(listing->file, number);
    if (!text && !hot)
        return;
    if (hot) {
        share_cell(table, hot->shares.self, listing->whole);
        if (listing->options->hide_total)
            table_text(table, "");
        else
            share_cell(table, hot->shares.total, listing->whole);
        weight_cells(table, hot->shares.self, listing->options);
    } else {
        skip_shares(table);
    }
    table_cell(table, STYLE_DIM, "%" PRIu64, number);
    table_cell(table, hot ? STYLE_BOLD : STYLE_PLAIN, "%s", text ?: "");
    if (hot && hot->caused.samples)
        add_cause(listing, hot);
}

static void add_gap(struct table *table)
{
    skip_shares(table);
    table_cell(table, STYLE_DIM, "…");
    table_end_row(table);
}

static void add_lines(struct source_listing *listing, const struct hot_line *hot,
                      const struct hot_line *end)
{
    for (uint64_t next = 1; hot < end; hot++) {
        if (hot->number > next + CONTEXT_LINES) {
            if (next > 1 && listing->file->lines.len)
                add_gap(&listing->table);
            next = hot->number - CONTEXT_LINES;
        }
        uint64_t last =
            MIN(hot->number + CONTEXT_LINES, hot + 1 < end ? hot[1].number - 1 : UINT64_MAX);
        for (; next <= last; next++)
            add_line(listing, next, next == hot->number ? hot : NULL);
    }
}

static void print_file(struct profile *profile, const struct source_view *source,
                       const struct hot_line *hot, const struct hot_line *end,
                       const struct view_options *options, const struct terminal *terminal)
{
    struct source_listing listing = {options, .whole = profile->events.at[source->event].weight};
    struct source_files sources = {.symfs = source->symfs};
    listing.file = source_files_get(&sources, hot->file, &profile->notes);
    table_column(&listing.table, COLUMN_NUMBER, "Self");
    table_column(&listing.table, COLUMN_NUMBER, "Total");
    add_weight_columns(&listing.table);
    table_column(&listing.table, COLUMN_NUMBER, "Line");
    table_column(&listing.table, COLUMN_NAME, "Source");
    add_lines(&listing, hot, end);
    terminal_paragraph(terminal, STYLE_PLAIN, "", hot->file);
    print_view(&listing.table, options, terminal);
    table_free(&listing.table);
    source_files_free(&sources);
}

static int by_file_and_line(const void *a, const void *b)
{
    const struct hot_line *x = a, *y = b;
    return strcmp(x->file, y->file) ?: COMPARE(x->number, y->number);
}

int source_check(const struct profile *profile, const bool *chosen, struct tacho_error *error)
{
    VEC_EACH(frame, &profile->frames)
        if (chosen[frame->function] && frame->line)
            return 0;
    const struct profile_function *lacking = profile->functions.at;
    while (!chosen[lacking - profile->functions.at])
        lacking++;
    const struct profile_dso *dso = &profile->dsos.at[lacking->dso];
    error_describe(error, -ENODATA, "%s has no line numbers for %s%s%s", dso->name, lacking->name,
                   dso->absence ? ": " : "", dso->absence ?: "");
    if (text_starts_with(dso->name, JIT_TITLE))
        error_remedy(error, "Only a jitdump file has the lines of generated code: node writes one "
                            "with --perf-prof.");
    else
        error_remedy(error, dso->absence ? ABSENCE_REMEDY
                                         : "Build it with -g, or install its debug symbols.");
    return -ENODATA;
}

/* The file is one of the profile's texts. */
static struct hot_line *hot_line_at(struct hot_lines *lines, const char *file, uint32_t line)
{
    uint64_t place[] = {(uintptr_t)file, line};
    uint32_t number = intern_bytes(&lines->places, place, sizeof place);
    if (number == lines->all.len)
        VEC_PUSH(&lines->all, {.file = file, .number = line});
    return &lines->all.at[number];
}

static void add_tally(struct hot_lines *lines, const struct profile *profile, const bool *chosen,
                      const struct profile_tally *tally)
{
    const struct profile_stack *stack = &profile->stacks.at[tally->stack];
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct profile_frame *frame = &profile->frames.at[stack->frames[i]];
        if (!chosen[frame->function] || !frame->line)
            continue;
        struct hot_line *hot = hot_line_at(lines, frame->file, frame->line);
        if (!i)
            weight_add(&hot->shares.self, tally->weight);
        if (hot->last_added != tally)
            weight_add(&hot->shares.total, tally->weight);
        hot->last_added = tally;
    }
}

/* The line that an instruction has in a chosen function, or NULL. */
static const struct code_origin *chosen_origin(const struct interner *names,
                                               const struct annotation *annotation,
                                               uint32_t instruction)
{
    for (uint32_t i = annotation->instructions.at[instruction].origin; i != PROFILE_NONE;) {
        const struct code_origin *origin = &annotation->origins.at[i];
        if (origin->file && origin->line &&
            interner_find(names, origin->function, strlen(origin->function)) != NOT_INTERNED)
            return origin;
        i = origin->caller;
    }
    return NULL;
}

static void add_causes_in(struct hot_lines *lines, struct profile *profile,
                          const struct interner *names, const struct annotation *annotation,
                          uint32_t event)
{
    const struct annotated_instruction *at = annotation->instructions.at;
    for (uint32_t i = 0; i < annotation->instructions.len; i++) {
        if (at[i].cause == PROFILE_NONE || at[at[i].cause].cost == COST_BRANCH)
            continue;
        const struct code_origin *cause = chosen_origin(names, annotation, at[i].cause);
        const struct code_origin *landed = chosen_origin(names, annotation, i);
        bool in_one_file = cause && landed && cause->file == landed->file;
        if (!cause || (in_one_file && cause->line == landed->line))
            continue;
        struct hot_line *hot =
            hot_line_at(lines, profile_keep_text(profile, cause->file), cause->line);
        uint32_t line = in_one_file ? landed->line : 0;
        hot->landed_on = !hot->caused.samples || hot->landed_on == line ? line : 0;
        hot->cost = MAX(hot->cost, at[at[i].cause].cost);
        weight_add(&hot->caused, at[i].weights[event]);
    }
}

static void add_causes(struct hot_lines *lines, struct profile *profile,
                       const struct source_view *source)
{
    struct interner names = {0};
    for (size_t i = 0; i < profile->functions.len; i++)
        if (source->chosen[i])
            intern(&names, profile->functions.at[i].name);
    struct annotations all;
    annotations_make(&all, profile,
                     &(struct annotate_request){source->chosen, source->event, CAUSE_PERCENT_MIN,
                                                .style = source->naming.style, .hides_source = true,
                                                .hides_inlines = !source->naming.inlines});
    VEC_EACH(annotation, &all.list)
        add_causes_in(lines, profile, &names, annotation, source->event);
    annotations_free(&all);
    interner_free(&names);
}

/* Returns how many lines the limit leaves out. */
static size_t keep_shown(struct hot_lines *lines, struct weight whole,
                         const struct view_options *options)
{
    size_t kept = 0, omitted = 0;
    VEC_EACH(hot, &lines->all) {
        struct weight part = options->hide_total ? hot->shares.self : hot->shares.total;
        weight_add(&part, hot->caused);
        if (part.samples && 100 * weight_share(part, whole) >= options->percent_limit)
            lines->all.at[kept++] = *hot;
        else
            omitted += part.samples > 0;
    }
    lines->all.len = kept;
    return omitted;
}

void source_print(struct profile *profile, const struct source_view *source,
                  const struct view_options *options, const struct terminal *terminal)
{
    struct hot_lines lines = {0};
    VEC_EACH(tally, &profile->tallies)
        if (tally->event == source->event)
            add_tally(&lines, profile, source->chosen, tally);
    if (profile->events.at[source->event].skids)
        add_causes(&lines, profile, source);
    interner_free(&lines.places);
    size_t omitted = keep_shown(&lines, profile->events.at[source->event].weight, options);

    VEC_SORT(&lines.all, by_file_and_line);
    print_heading(profile, source->event, options, terminal);
    const struct hot_line *hot = lines.all.at;
    for (size_t first = 0, end = 0; first < lines.all.len; first = end) {
        while (end < lines.all.len && hot[end].file == hot[first].file)
            end++;
        fputs(first ? "\n" : "", terminal->stream);
        print_file(profile, source, hot + first, hot + end, options, terminal);
    }
    print_omitted(omitted, options, terminal);
    VEC_FREE(&lines.all);
}
