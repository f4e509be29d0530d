#include "output/profile/source_table.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "support/memory.h"

enum { CONTEXT_LINES = 4, TAB_WIDTH = 8, SHARE_COLUMNS = 4 };

struct hot_line {
    const char *file;
    uint64_t number;
    struct shares shares;
    const struct profile_tally *last_added; /* to its total */
};

struct hot_lines {
    VEC(struct hot_line) all;
    struct interner places;
};

struct source_listing {
    const struct view_options *options;
    struct weight whole;
    struct table table;
    FILE *file; /* or NULL */
    uint64_t lines_read;
    char *line;
    size_t line_room;
};

static FILE *open_source(const char *folder, const char *path)
{
    char *whole = text_format("%s%s%s", folder, *folder ? "/" : "", path);
    int fd = file_open_regular(whole);
    free(whole);
    struct stat status;
    /* The kernel's own files have no size, and reading some of them would never end. */
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size && status.st_size <= SOURCE_FILE_MAX)
        return must_have(fdopen(fd, "r"));
    close_fd(&fd);
    return NULL;
}

static char *expand_tabs(const char *text)
{
    char *expanded = allocate(strlen(text) + 1, TAB_WIDTH), *end = expanded;
    for (; *text; text++) {
        size_t spaces = *text == '\t' ? TAB_WIDTH - (size_t)(end - expanded) % TAB_WIDTH : 0;
        end = spaces ? (char *)memset(end, ' ', spaces) + spaces : mempcpy(end, text, 1);
    }
    return expanded;
}

/* NULL if the file has no such line. Lines must be asked for in order. */
static char *read_line(struct source_listing *listing, uint64_t number)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    for (; listing->lines_read < number; listing->lines_read++)
        if (!listing->file || getline(&listing->line, &listing->line_room, listing->file) < 0)
            return NULL;
    text_trim_end(listing->line);
    bool marked = text_starts_with(listing->line, byte_order_mark);
    return expand_tabs(listing->line + (marked ? strlen(byte_order_mark) : 0));
}

static void add_line(struct source_listing *listing, uint64_t number, const struct hot_line *hot)
{
    struct table *table = &listing->table;
    char *text = read_line(listing, number);
    if (!text && !hot)
        return;
    if (hot) {
        share_cell(table, hot->shares.self, listing->whole);
        if (listing->options->hide_total)
            table_text(table, "");
        else
            share_cell(table, hot->shares.total, listing->whole);
        weight_cells(table, hot->shares.self, listing->options);
    }
    for (int empty = hot ? 0 : SHARE_COLUMNS; empty; empty--)
        table_text(table, "");
    table_cell(table, STYLE_DIM, "%" PRIu64, number);
    table_cell(table, hot ? STYLE_BOLD : STYLE_PLAIN, "%s", text ?: "");
    free(text);
}

static void add_gap(struct table *table)
{
    for (int empty = SHARE_COLUMNS; empty; empty--)
        table_text(table, "");
    table_cell(table, STYLE_DIM, "…");
    table_end_row(table);
}

static void add_lines(struct source_listing *listing, const struct hot_line *hot,
                      const struct hot_line *end)
{
    for (uint64_t next = 1; hot < end; hot++) {
        if (hot->number > next + CONTEXT_LINES) {
            if (next > 1 && listing->file)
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
    listing.file = (source->symfs ? open_source(source->symfs, hot->file) : NULL)
                       ?: open_source("", hot->file);
    if (!listing.file)
        notes_add_on(&profile->notes, NOTE_CAVEAT, "no-source", hot->file,
                     "%s cannot be read; --symfs names a folder that holds it under that path.",
                     hot->file);
    table_column(&listing.table, COLUMN_NUMBER, "Self");
    table_column(&listing.table, COLUMN_NUMBER, "Total");
    add_weight_columns(&listing.table);
    table_column(&listing.table, COLUMN_NUMBER, "Line");
    table_column(&listing.table, COLUMN_NAME, "Source");
    add_lines(&listing, hot, end);
    terminal_paragraph(terminal, STYLE_PLAIN, "", hot->file);
    print_view(&listing.table, options, terminal);
    table_free(&listing.table);
    free(listing.line);
    if (listing.file)
        fclose(listing.file);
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
    error_remedy(error,
                 dso->absence ? ABSENCE_REMEDY : "Build it with -g, or install its debug symbols.");
    return -ENODATA;
}

static void add_tally(struct hot_lines *lines, const struct profile *profile, const bool *chosen,
                      const struct profile_tally *tally)
{
    const struct profile_stack *stack = &profile->stacks.at[tally->stack];
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct profile_frame *frame = &profile->frames.at[stack->frames[i]];
        if (!chosen[frame->function] || !frame->line)
            continue;
        uint64_t place[] = {(uintptr_t)frame->file, frame->line};
        uint32_t number = intern_bytes(&lines->places, place, sizeof place);
        if (number == lines->all.len)
            VEC_PUSH(&lines->all, {.file = frame->file, .number = frame->line});
        struct hot_line *hot = &lines->all.at[number];
        if (!i)
            weight_add(&hot->shares.self, tally->weight);
        if (hot->last_added != tally)
            weight_add(&hot->shares.total, tally->weight);
        hot->last_added = tally;
    }
}

/* Returns how many lines the limit leaves out. */
static size_t keep_shown(struct hot_lines *lines, struct weight whole,
                         const struct view_options *options)
{
    size_t kept = 0, omitted = 0;
    VEC_EACH(hot, &lines->all) {
        struct weight part = options->hide_total ? hot->shares.self : hot->shares.total;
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
