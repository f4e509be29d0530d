/* Appends a profile to the page, in the form that web/profile.js reads. */
#include "output/profile/html.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/profile/gzip.h"
#include "output/profile/prefixes.h"
#include "support/printable.h"
#include "symbol/demangle.h"

/* All of web/ as one text, from cmake/embed_page.cmake. */
extern const unsigned char page_template[];

enum { ROOT, ROOT_BEFORE, ROOTS };
enum { SHORT_NAME_BYTES = 40 };

struct page {
    const struct profile *profile;
    uint32_t event;
    bool is_diff;
};

static json_t *json_printable(const char *text)
{
    char *safe = printable(text, "");
    json_t *string = json_text(safe);
    free(safe);
    return string;
}

static json_t *json_function(const struct profile_function *function)
{
    char *brief = name_shorten(function->name, SHORT_NAME_BYTES);
    json_t *object =
        json_pack("{so so* sI sb}", "name", json_printable(function->name), "short",
                  text_equal(brief, function->name) ? NULL : json_printable(brief), "binary",
                  (json_int_t)function->dso, "named", function->kind == FUNCTION_NAMED);
    free(brief);
    return object;
}

static json_t *json_recording(const struct profile_recording *recording)
{
    return json_pack("{so so so so sf}", "path", json_printable(recording->path), "command",
                     json_printable(recording->command), "host", json_printable(recording->host),
                     "cpu", json_printable(recording->cpu), "duration",
                     (double)(recording->end_ns - recording->start_ns));
}

static json_t *json_event(const struct profile_event *event)
{
    return json_pack("{so sb sI}", "name", json_printable(event->name), "inNs", event->in_ns,
                     "samples", (json_int_t)event->weight.samples);
}

static json_t *json_thread(const struct profile_thread *thread)
{
    return json_pack("{so si sI}", "name", json_printable(thread->comm), "tid", (int)thread->tid,
                     "recording", (json_int_t)thread->recording);
}

static json_t *json_binary(const struct profile_dso *dso)
{
    return json_pack("{so sb}", "name", json_printable(dso->name), "kernel", dso->is_kernel);
}

static json_t *json_region(const struct profile_region *region)
{
    return json_pack("{so si}", "name", json_printable(region->name), "parent",
                     (int)region->parent);
}

static json_t *json_note(const struct note *note)
{
    return json_printable(note->text);
}

#define JSON_ARRAY(vec, convert)                                     \
    ({                                                               \
        json_t *array_ = must_have(json_array());                    \
        VEC_EACH(item_, vec)                                         \
            if (json_array_append_new(array_, (convert)(item_)) < 0) \
                out_of_memory();                                     \
        array_;                                                      \
    })

static json_t *json_notes(const struct profile *profile)
{
    struct notes shown = notes_by_weight(&profile->notes, NOTE_SCOPE);
    json_t *array = JSON_ARRAY(&shown.list, json_note);
    notes_free(&shown);
    return array;
}

static json_t *json_names(const struct page *page)
{
    const struct profile *profile = page->profile;
    /* clang-format off */
    return must_have(json_pack("{ss sb sI sf so so so so so so so}",
        "version", TACHO_VERSION_TEXT,
        "diff", page->is_diff,
        "event", (json_int_t)page->event,
        "lost", (double)profile->lost,
        "notes", json_notes(profile),
        "recordings", JSON_ARRAY(&profile->recordings, json_recording),
        "events", JSON_ARRAY(&profile->events, json_event),
        "threads", JSON_ARRAY(&profile->threads, json_thread),
        "binaries", JSON_ARRAY(&profile->dsos, json_binary),
        "functions", JSON_ARRAY(&profile->functions, json_function),
        "regions", JSON_ARRAY(&profile->regions, json_region)));
    /* clang-format on */
}

/* With no '<' in it, nothing in a script element can end it. JSON has one only within strings. */
static int write_without_tags(const char *json, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            fputs("\\u003c", stream);
        else
            fputc(json[i], stream);
    }
    return 0;
}

/* The header of a column, whose values are padded so that the page can use them in place. */
struct page_column {
    uint32_t count;
    uint32_t width; /* 1, 2 or 4 for signed integers; 8 for doubles */
};

/* Frees the values. */
static void put_column(struct bytes *out, int64_t *values, size_t count)
{
    int64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= values[i] < 0 ? ~values[i] : values[i];
    uint32_t width = bits <= INT8_MAX ? 1 : bits <= INT16_MAX ? 2 : bits <= INT32_MAX ? 4 : 8;
    put_bytes(out, &(struct page_column){(uint32_t)count, width}, sizeof(struct page_column));
    for (size_t i = 0; i < count; i++) {
        if (width == sizeof(uint8_t))
            put_u8(out, (uint8_t)values[i]);
        else if (width == sizeof(uint16_t))
            put_u16(out, (uint16_t)values[i]);
        else if (width == sizeof(uint32_t))
            put_u32(out, (uint32_t)values[i]);
        else
            put_bytes(out, &(double){(double)values[i]}, sizeof(double));
    }
    put_padding(out, 0, sizeof(double));
    free(values);
}

/* `value` is an expression in the index `i`. */
#define PUT_COLUMN(out, count, value)                        \
    do {                                                     \
        int64_t *values_ = allocate(count, sizeof *values_); \
        for (size_t i = 0; i < (count); i++)                 \
            values_[i] = (int64_t)(value);                   \
        put_column(out, values_, count);                     \
    } while (0)

/* Whole microseconds, as finer digits would not compress. */
static int64_t step_us(uint64_t from_ns, uint64_t to_ns)
{
    return (int64_t)(to_ns / NS_PER_US) - (int64_t)(from_ns / NS_PER_US);
}

static int64_t index_or_none(uint32_t index)
{
    return index == PROFILE_NONE ? -1 : (int64_t)index;
}

/* The place of each row when the roots come first and the rest go depth first. The page walks a
 * large tree several times as fast in that order. */
static uint32_t *order_depth_first(const struct prefixes *tree, uint32_t *first_before)
{
    const struct prefix *rows = tree->rows.at;
    uint32_t *below = allocate(tree->rows.len, sizeof *below);
    for (size_t i = tree->rows.len; i-- > ROOTS;)
        below[rows[i].caller] += below[i] + 1;

    uint32_t *place = allocate(tree->rows.len, sizeof *place);
    uint32_t *free_place = allocate(tree->rows.len, sizeof *free_place);
    free_place[ROOT] = ROOTS;
    free_place[ROOT_BEFORE] = *first_before = ROOTS + below[ROOT];
    for (size_t i = ROOTS; i < tree->rows.len; i++) {
        place[i] = free_place[rows[i].caller];
        free_place[rows[i].caller] += below[i] + 1;
        free_place[i] = place[i] + 1;
    }
    free(free_place);
    free(below);
    return place;
}

static void put_nodes(struct bytes *out, const struct prefixes *tree, const uint32_t *place)
{
    struct {
        uint32_t depth, function, flags;
    } *nodes = allocate(tree->rows.len, sizeof *nodes);
    for (size_t i = ROOTS; i < tree->rows.len; i++) {
        const struct prefix *row = &tree->rows.at[i];
        nodes[place[i]].depth = nodes[place[row->caller]].depth + 1;
        nodes[place[i]].function = row->function;
        nodes[place[i]].flags = row->flags;
    }
    PUT_COLUMN(out, tree->rows.len, nodes[i].depth);
    PUT_COLUMN(out, tree->rows.len, nodes[i].function);
    PUT_COLUMN(out, tree->rows.len, nodes[i].flags);
    free(nodes);
}

/* Returns the node of each tally. */
static uint32_t *put_tree(struct bytes *out, const struct page *page)
{
    const struct profile *profile = page->profile;
    struct prefixes tree = {0};
    for (uint32_t root = 0; root < ROOTS; root++)
        VEC_PUSH(&tree.rows, {.caller = PROFILE_NONE});
    uint32_t *nodes = allocate(profile->tallies.len, sizeof *nodes);
    for (size_t i = 0; i < profile->tallies.len; i++) {
        const struct profile_tally *tally = &profile->tallies.at[i];
        bool before = page->is_diff && profile->threads.at[tally->thread].recording == DIFF_BEFORE;
        nodes[i] = prefixes_add(&tree, profile, tally->stack, before ? ROOT_BEFORE : ROOT);
    }

    uint32_t first_before, *place = order_depth_first(&tree, &first_before);
    PUT_COLUMN(out, 1, first_before);
    put_nodes(out, &tree, place);
    for (size_t i = 0; i < profile->tallies.len; i++)
        nodes[i] = place[nodes[i]];
    free(place);
    prefixes_free(&tree);
    return nodes;
}

static void put_samples(struct bytes *out, const struct profile *profile, const uint32_t *nodes)
{
    const struct profile_tally *tallies = profile->tallies.at;
    const struct profile_sample *samples = profile->samples.at;
    size_t count = profile->samples.len;
    PUT_COLUMN(out, count, step_us(i ? samples[i - 1].time_ns : 0, samples[i].time_ns));
    PUT_COLUMN(out, count, MIN(samples[i].period, (uint64_t)INT64_MAX));
    PUT_COLUMN(out, count, nodes[samples[i].tally]);
    PUT_COLUMN(out, count, tallies[samples[i].tally].event);
    PUT_COLUMN(out, count, tallies[samples[i].tally].thread);
    PUT_COLUMN(out, count, index_or_none(tallies[samples[i].tally].region));
}

static void put_spans(struct bytes *out, const struct profile *profile)
{
    const struct profile_span *spans = profile->spans.at;
    size_t count = profile->spans.len;
    PUT_COLUMN(out, count, step_us(i ? spans[i - 1].start_ns : 0, spans[i].start_ns));
    PUT_COLUMN(out, count, spans[i].end_ns - spans[i].start_ns);
    PUT_COLUMN(out, count, spans[i].thread);
    PUT_COLUMN(out, count, spans[i].region);
}

static void write_base64(FILE *stream, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint8_t group[3] = {0};
        size_t count = MIN(size - at, sizeof group);
        memcpy(group, bytes + at, count);
        uint32_t bits = (uint32_t)group[0] << 16 | (uint32_t)group[1] << 8 | group[2];
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=', stream);
    }
}

static void write_numbers(FILE *stream, const struct page *page)
{
    struct bytes numbers = {0};
    uint32_t *nodes = put_tree(&numbers, page);
    put_samples(&numbers, page->profile, nodes);
    put_spans(&numbers, page->profile);
    gzip_in_place(&numbers);
    write_base64(stream, numbers.at, numbers.len);
    VEC_FREE(&numbers);
    free(nodes);
}

static void write_page(FILE *stream, const struct page *page)
{
    fputs((const char *)page_template, stream);
    fputs("<script id=\"names\" type=\"application/json\">", stream);
    json_t *names = json_names(page);
    json_dump_callback(names, write_without_tags, stream, JSON_COMPACT);
    json_decref(names);
    fputs("</script>\n<script id=\"numbers\" type=\"text/plain\">", stream);
    write_numbers(stream, page);
    fputs("</script>\n</body>\n</html>\n", stream);
}

void html_write(FILE *stream, const struct profile *profile, uint32_t event)
{
    write_page(stream, &(struct page){profile, event, .is_diff = false});
}

void html_write_diff(FILE *stream, const struct diff *diff)
{
    write_page(stream, &(struct page){diff->profile, diff->event, .is_diff = true});
}
