/* The header is the last window's: it knows the most, such as the names that a JVM tells only as it
 * exits. What the others have in their features goes among the records. */
#include "perfdata/joined.h"

#include "support/intern.h"
#include "support/memory.h"
#include "support/numbers.h"

static void take_span(void *span, struct extra *extra)
{
    if (extra->kind == EXTRA_SPAN)
        *(struct extra_span *)span = extra->span;
}

/* A run reads the wall clock once, so that reading tells it from any other. */
static bool identify_window(struct run_file *file, struct interner *clocks, uint32_t *run)
{
    if (!input_can_be_read_again(file->path))
        return false;
    struct record_source *source;
    bool is_open = reader_open(&source, file->path, &(struct reader_options){0}, NULL) == 0;
    struct cursor clock = header_feature(&source->header, FEATURE_CLOCK_DATA),
                  extras = header_feature(&source->header, FEATURE_TACHO);
    bool is_window = is_open && clock.left && extras.left &&
                     extras_section_visit(extras, take_span, &file->span, NULL) == 0 &&
                     file->span.end;
    if (is_window)
        *run = intern_bytes(clocks, clock.at, clock.left);
    source->close(source);
    return is_window;
}

static int earliest_first(const void *a, const void *b)
{
    const struct run_file *x = a, *y = b;
    return COMPARE(x->span.end, y->span.end);
}

struct recorded_runs recorded_runs_find(const char *const *paths, size_t count, bool joins)
{
    struct recorded_runs runs = {0};
    struct interner clocks = {0};
    struct map places = {0}; /* in the list, plus 1, by the number of a run's clock */
    for (size_t i = 0; i < count; i++) {
        struct run_file file = {paths[i], {0}};
        uint32_t run;
        bool is_window = joins && count > 1 && identify_window(&file, &clocks, &run);
        uint64_t *place = is_window ? map_at(&places, run) : &(uint64_t){0};
        if (!*place) {
            VEC_PUSH(&runs.list, {{0}});
            *place = runs.list.len;
        }
        VEC_PUSH(&runs.list.at[*place - 1].files, file);
    }
    VEC_EACH(run, &runs.list)
        VEC_SORT(&run->files, earliest_first);
    map_free(&places);
    interner_free(&clocks);
    return runs;
}

void recorded_runs_free(struct recorded_runs *runs)
{
    VEC_EACH(run, &runs->list)
        VEC_FREE(&run->files);
    VEC_FREE(&runs->list);
}

struct joined {
    struct record_source source; /* first, so that it leads back here */
    const struct run_files *run;
    struct reader_options options;
    size_t opened;                /* how many of the files */
    struct record_source *window; /* or NULL between two */
    struct bytes made;            /* records that come before its own */
    size_t given;
    struct extra_unsampled unsampled; /* of all so far */
};

static void put_build_ids(struct bytes *out, struct cursor entries)
{
    while (entries.left >= sizeof(struct build_id_entry)) {
        struct perf_event_header header = record_header(entries.at);
        const void *entry = take_bytes(&entries, header.size);
        if (!entry || header.size < sizeof(struct build_id_entry))
            return;
        header.type = RECORD_BUILD_ID;
        memcpy(memcpy(put_room(out, header.size), entry, header.size), &header, sizeof header);
    }
}

static void add_unsampled(struct joined *joined, struct extra_unsampled own)
{
    struct extra_unsampled *all = &joined->unsampled;
    uint64_t period = own.period;
    if (joined->source.seam.later_start < joined->source.seam.earlier_end)
        period = MIN(period, own.so_far_ns - MIN(own.so_far_ns, all->so_far_ns));
    all->so_far_ns = own.so_far_ns;
    if (!period)
        return;
    all->event = own.event;
    all->samples += (uint64_t)((__uint128_t)own.samples * period / own.period);
    all->period += period;
}

static int take_features(struct joined *joined, struct tacho_error *error)
{
    const struct header *header = &joined->window->header;
    bool is_last = joined->opened == joined->run->files.len;
    struct bytes extras = {0};
    struct extra_unsampled unsampled = {0};
    int status = extras_section_unpack(header_feature(header, FEATURE_TACHO), &extras, error);
    for (size_t at = 0; at < extras.len; at += record_header(extras.at + at).size) {
        struct extra extra;
        if (extra_decode(extras.at + at, &extra, NULL) == 0 && extra.kind == EXTRA_UNSAMPLED)
            unsampled = extra.unsampled;
        else if (!is_last)
            put_bytes(&joined->made, extras.at + at, record_header(extras.at + at).size);
    }
    put_build_ids(&joined->made, header_feature(header, FEATURE_BUILD_ID));
    add_unsampled(joined, unsampled);
    VEC_FREE(&extras);
    return status;
}

static int open_window(struct joined *joined, struct tacho_error *error)
{
    const struct run_file *file = &joined->run->files.at[joined->opened];
    if (joined->opened++)
        joined->source.seam = (struct window_seam){file[-1].span.end, file->span.start};
    struct record_source *window;
    int status = reader_open(&window, file->path, &joined->options, error);
    joined->window = window;
    if (!status && window->header.events.len != joined->source.header.events.len)
        return fail_with(error, -EBADMSG, "%s has other events than the rest of its run",
                         file->path);
    return status ?: take_features(joined, error);
}

static void close_window(struct joined *joined)
{
    if (joined->window)
        joined->window->close(joined->window);
    joined->window = NULL;
    joined->made.len = joined->given = 0;
}

static int joined_next(struct record_source *source, struct timed_record *record,
                       struct tacho_error *error)
{
    struct joined *joined = (struct joined *)source;
    while (joined->given == joined->made.len) {
        int status;
        if (!joined->window) {
            if (joined->opened == joined->run->files.len)
                return 0;
            if ((status = open_window(joined, error)) < 0)
                return status;
            continue;
        }
        joined->window->stray_records += source->stray_records;
        source->stray_records = 0;
        if ((status = joined->window->next(joined->window, record, error)))
            return status;
        notes_add_all(&source->notes, &joined->window->notes);
        source->ended_early |= joined->window->ended_early;
        close_window(joined);
        extra_put_unsampled(&joined->made, &joined->unsampled); /* the last one counts */
    }
    *record = (struct timed_record){.bytes = joined->made.at + joined->given, .event = NO_EVENT};
    joined->given += record_header(record->bytes).size;
    return 1;
}

static void joined_rewind(struct record_source *source)
{
    struct joined *joined = (struct joined *)source;
    close_window(joined);
    joined->opened = 0;
    joined->unsampled = (struct extra_unsampled){0};
    source->seam = (struct window_seam){0};
}

static double joined_progress(const struct record_source *source)
{
    const struct joined *joined = (const struct joined *)source;
    double left = joined->window ? 1 - joined->window->progress(joined->window) : 0;
    return ((double)joined->opened - left) / (double)joined->run->files.len;
}

static void joined_close(struct record_source *source)
{
    struct joined *joined = (struct joined *)source;
    close_window(joined);
    VEC_FREE(&joined->made);
    header_free(&source->header);
    notes_free(&source->notes);
    free(joined);
}

int joined_open(struct record_source **source, const struct run_files *run,
                const struct reader_options *options, struct tacho_error *error)
{
    struct record_source *last;
    int status = reader_open(&last, run->files.at[run->files.len - 1].path, options, error);
    struct joined *joined = NEW(struct joined);
    *joined = (struct joined){{joined_next, joined_close, joined_rewind, joined_progress,
                               .name = run->files.at->path, .header = last->header},
                              run,
                              .options = *options};
    *source = &joined->source;
    last->header = (struct header){0};
    last->close(last);
    return status;
}
