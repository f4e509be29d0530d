/* web/profile.js reads the columns in the order in which they are put here. */
#include "output/profile/html_numbers.h"

#include "base/clock.h"
#include "output/profile/gzip.h"
#include "output/profile/prefixes.h"
#include "profile/diff.h"

enum { ROOT, ROOT_BEFORE, ROOTS };

/* The header of a column, whose values are padded so that the page can use them in place. */
struct page_column {
    uint32_t count;
    uint32_t width; /* 1, 2 or 4 for signed integers; 8 for doubles; 0 if all are zero */
};

/* Frees the values. */
static void put_column(struct bytes *out, int64_t *values, size_t count)
{
    int64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= values[i] < 0 ? ~values[i] | 1 : values[i];
    uint32_t width = !bits               ? 0
                     : bits <= INT8_MAX  ? 1
                     : bits <= INT16_MAX ? 2
                     : bits <= INT32_MAX ? 4
                                         : 8;
    put_bytes(out, &(struct page_column){(uint32_t)count, width}, sizeof(struct page_column));
    for (size_t i = 0; width && i < count; i++) {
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

/* Puts how much each value is above the one before. Frees the values. */
static void put_steps(struct bytes *out, int64_t *values, size_t count)
{
    for (size_t i = count; i-- > 1;)
        values[i] -= values[i - 1];
    put_column(out, values, count);
}

/* `value` is an expression in the index `i`. */
#define VALUES(count, value)                                 \
    ({                                                       \
        int64_t *values_ = allocate(count, sizeof *values_); \
        for (size_t i = 0; i < (count); i++)                 \
            values_[i] = (int64_t)(value);                   \
        values_;                                             \
    })
#define PUT_COLUMN(out, count, value) put_column(out, VALUES(count, value), count)
#define PUT_STEPS(out, count, value) put_steps(out, VALUES(count, value), count)

/* In half microseconds, as finer digits would not compress. All the times between two whole
 * microseconds are the one half, so a range of whole ones keeps the same samples as --time. */
static int64_t page_time(uint64_t ns)
{
    return (int64_t)(ns / NS_PER_US * 2 + (ns % NS_PER_US != 0));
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
static uint32_t *put_tree(struct bytes *out, const struct profile *profile, bool is_diff)
{
    struct prefixes tree = {0};
    for (uint32_t root = 0; root < ROOTS; root++)
        VEC_PUSH(&tree.rows, {.caller = PROFILE_NONE});
    uint32_t *nodes = allocate(profile->tallies.len, sizeof *nodes);
    for (size_t i = 0; i < profile->tallies.len; i++) {
        const struct profile_tally *tally = &profile->tallies.at[i];
        bool before = is_diff && profile->threads.at[tally->thread].recording == DIFF_BEFORE;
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

struct placed_tally {
    uint64_t samples;
    uint32_t node, tally;
};

static int commonest_first(const void *a, const void *b)
{
    const struct placed_tally *x = a, *y = b;
    return COMPARE(y->samples, x->samples) ?: COMPARE(x->node, y->node)
                                           ?: COMPARE(x->tally, y->tally);
}

static uint32_t instruction_of(const struct profile_tally *tally, const uint32_t *instructions)
{
    return instructions && tally->address != PROFILE_NONE ? instructions[tally->address] : 0;
}

/* Returns the place of each. With the commonest first, most samples name a small number. */
static uint32_t *put_tallies(struct bytes *out, const struct profile *profile,
                             const uint32_t *nodes, const uint32_t *instructions)
{
    const struct profile_tally *tallies = profile->tallies.at;
    size_t count = profile->tallies.len;
    struct placed_tally *order = allocate(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = (struct placed_tally){tallies[i].weight.samples, nodes[i], i};
    qsort(order, count, sizeof *order, commonest_first);
    PUT_STEPS(out, count, order[i].node);
    PUT_COLUMN(out, count, tallies[order[i].tally].event);
    PUT_COLUMN(out, count, tallies[order[i].tally].thread);
    PUT_COLUMN(out, count, index_or_none(tallies[order[i].tally].region));
    PUT_COLUMN(out, count, order[i].samples);
    PUT_COLUMN(out, count, MIN(tallies[order[i].tally].weight.period, (uint64_t)INT64_MAX));
    PUT_COLUMN(out, count, instruction_of(&tallies[order[i].tally], instructions));

    uint32_t *place = allocate(count, sizeof *place);
    for (uint32_t i = 0; i < count; i++)
        place[order[i].tally] = i;
    free(order);
    return place;
}

static int state_of(const struct profile *profile, const struct profile_tally *tally)
{
    enum { STRETCH = 4 };
    const struct profile_timing *timing = timing_of(profile, tally->timing);
    return timing->state | (timing->is_stretch ? STRETCH : 0);
}

static void put_samples(struct bytes *out, const struct profile *profile)
{
    const struct profile_tally *tallies = profile->tallies.at;
    const struct profile_sample *samples = profile->samples.at;
    size_t count = profile->samples.len;
    PUT_STEPS(out, count, page_time(samples[i].time_ns));
    PUT_COLUMN(out, count, MIN(samples[i].period, (uint64_t)INT64_MAX));
    PUT_COLUMN(out, count, tallies[samples[i].tally].event);
    PUT_COLUMN(out, count, tallies[samples[i].tally].thread);
    PUT_COLUMN(out, count, profile->has_waits ? state_of(profile, &tallies[samples[i].tally]) : 0);
}

static void put_spans(struct bytes *out, const struct profile *profile)
{
    const struct profile_span *spans = profile->spans.at;
    size_t count = profile->spans.len;
    PUT_STEPS(out, count, page_time(spans[i].start_ns));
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

/* Frees the bytes. A browser parses plain text faster than the inside of a script element. */
static void write_element(FILE *stream, const char *id, struct bytes *bytes)
{
    fprintf(stream, "<div id=\"%s\" hidden>", id);
    write_base64(stream, bytes->at, bytes->len);
    fputs("</div>\n", stream);
    VEC_FREE(bytes);
}

/* Which tally each sample is in makes up half of a large page, and gzip would gain little on it.
 * The first view does not need it, so it stands apart, to be read when it is wanted. It comes
 * first, so that a page that was cut short fails gzip's check. */
void html_write_numbers(FILE *stream, const struct profile *profile, bool is_diff,
                        const uint32_t *instructions)
{
    struct bytes numbers = {0}, sample_tallies = {0};
    uint32_t *nodes = put_tree(&numbers, profile, is_diff);
    uint32_t *places = put_tallies(&numbers, profile, nodes, instructions);
    put_samples(&numbers, profile);
    put_spans(&numbers, profile);
    gzip_in_place(&numbers);
    VEC_EACH(sample, &profile->samples)
        put_varint(&sample_tallies, places[sample->tally]);
    write_element(stream, "sample-tallies", &sample_tallies);
    write_element(stream, "numbers", &numbers);
    free(places);
    free(nodes);
}
