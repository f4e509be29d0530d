#include "symbol/jit_code.h"

#include "base/clock.h"
#include "base/text.h"
#include "support/memory.h"

/* An entry is in the buckets of one level, which are large enough for it to touch at most two.
 * Those from dumps have levels of their own. */
enum { SMALLEST_BUCKET_BITS = 8, BITS_PER_LEVEL = 4, SIZE_LEVELS = 14 };

/* A runtime may write both files. Then the dump is to win, though the map's line seems later. */
#define DUMP_ADVANTAGE_NS (50 * NS_PER_MS)

static unsigned level_bits(unsigned level)
{
    return SMALLEST_BUCKET_BITS + level % SIZE_LEVELS * BITS_PER_LEVEL;
}

static uint64_t bucket_key(unsigned level, uint64_t address)
{
    return address >> level_bits(level) << SMALLEST_BUCKET_BITS | level;
}

/* The address's bucket at the lowest of these levels. */
static struct jit_bucket bucket_at(const struct jit_code *code, uint32_t levels, uint64_t address)
{
    unsigned level = (unsigned)__builtin_ctz(levels);
    const uint64_t *number = map_find(&code->bucket_numbers, bucket_key(level, address));
    return number ? code->buckets.at[*number - 1] : (struct jit_bucket){0};
}

static size_t entries_until(const struct jit_code *code, struct jit_bucket bucket, uint64_t time)
{
    size_t low = 0, high = bucket.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (code->entries.at[bucket.at[middle]].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t values_until(const uint64_t *sorted, size_t count, uint64_t value)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sorted[middle] <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_value_in(const uint64_t *sorted, size_t count, uint64_t lowest, uint64_t highest)
{
    size_t until = values_until(sorted, count, highest);
    return until && sorted[until - 1] >= lowest;
}

#define VEC_INSERT(vec, place, item)                          \
    ({                                                        \
        size_t place_ = (place);                              \
        VEC_RESERVE(vec, (vec)->len + 1);                     \
        memmove((vec)->at + place_ + 1, (vec)->at + place_,   \
                ((vec)->len++ - place_) * sizeof *(vec)->at); \
        (vec)->at[place_] = (item);                           \
    })

static void put_in_bucket(struct jit_code *code, uint64_t key, uint32_t entry)
{
    uint64_t *number = map_at(&code->bucket_numbers, key);
    if (!*number) {
        VEC_PUSH(&code->buckets, {0});
        *number = code->buckets.len;
    }
    struct jit_bucket *bucket = &code->buckets.at[*number - 1];
    VEC_INSERT(bucket, entries_until(code, *bucket, code->entries.at[entry].time), entry);
}

/* No real code is larger, and so the offsets cannot run out. */
static uint64_t own_size(const struct jit_entry *entry)
{
    return MIN(entry->end - entry->start, UINT32_MAX);
}

static const char *keep_text(struct jit_code *code, const char *text)
{
    return must_have(arena_text(&code->memory, text, strlen(text)));
}

static bool covers(const struct jit_entry *entry, uint64_t address)
{
    return entry->start <= address && address < entry->end && !entry->is_withdrawn;
}

static bool supersedes(const struct jit_entry *a, const struct jit_entry *b)
{
    uint64_t a_time = a->time + a->is_from_dump * DUMP_ADVANTAGE_NS;
    uint64_t b_time = b->time + b->is_from_dump * DUMP_ADVANTAGE_NS;
    return a_time == b_time ? a > b : a_time > b_time;
}

static const struct jit_entry *latest_at(const struct jit_code *code, uint64_t address,
                                         uint64_t time)
{
    const struct jit_entry *latest = NULL;
    for (uint32_t levels = code->levels; levels; levels &= levels - 1) {
        struct jit_bucket bucket = bucket_at(code, levels, address);
        size_t count = entries_until(code, bucket, time);
        while (count && !covers(&code->entries.at[bucket.at[count - 1]], address))
            count--;
        const struct jit_entry *entry = count ? &code->entries.at[bucket.at[count - 1]] : NULL;
        if (entry && (!latest || supersedes(entry, latest)))
            latest = entry;
    }
    return latest;
}

/* A recording may carry an entry twice, and the dump may be at hand too. */
static bool comes_late(const struct jit_code *code, const struct jit_entry *entry)
{
    if (!entry->is_from_dump || entry->time >= code->placed_until)
        return false;
    const struct jit_entry *twin = latest_at(code, entry->start, entry->time);
    return !twin || twin->time != entry->time || twin->is_late;
}

static bool insert(struct jit_code *code, struct jit_entry entry)
{
    unsigned level = 0;
    while (level < SIZE_LEVELS && (entry.end - entry.start) >> level_bits(level))
        level++;
    if (entry.end <= entry.start || level == SIZE_LEVELS)
        return false;
    level += entry.is_from_dump ? SIZE_LEVELS : 0;

    uint32_t number = (uint32_t)code->entries.len;
    const struct jit_entry *previous = number ? &code->entries.at[number - 1] : NULL;
    entry.offset = previous ? previous->offset + own_size(previous) : JIT_OWN_OFFSETS;
    entry.is_late = comes_late(code, &entry);
    entry.is_withdrawn = entry.is_wanted = false;
    VEC_PUSH(&code->entries, entry);

    put_in_bucket(code, bucket_key(level, entry.start), number);
    if (bucket_key(level, entry.end - 1) != bucket_key(level, entry.start))
        put_in_bucket(code, bucket_key(level, entry.end - 1), number);
    if (!has_value_in(code->times.at, code->times.len, entry.time, entry.time))
        VEC_INSERT(&code->times, values_until(code->times.at, code->times.len, entry.time),
                   entry.time);
    code->levels |= 1U << level;
    code->revision++;
    return true;
}

bool jit_code_add(struct jit_code *code, struct jit_entry entry)
{
    entry.name = keep_text(code, entry.name);
    if (entry.eh_frame.left)
        entry.eh_frame.at =
            must_have(arena_copy(&code->memory, entry.eh_frame.at, entry.eh_frame.left));
    entry.first_line = (uint32_t)code->lines.len;
    entry.line_count = 0;
    return insert(code, entry);
}

void jit_code_add_moved(struct jit_code *code, struct jit_entry entry)
{
    insert(code, entry);
}

void jit_code_add_line(struct jit_code *code, struct jit_line line)
{
    const char *before = code->lines.len ? code->lines.at[code->lines.len - 1].file : NULL;
    if (!code->entries.len || (!line.file && !before))
        return;
    bool is_same = !line.file || (before && text_equal(line.file, before));
    line.file = is_same ? before : keep_text(code, line.file);
    VEC_PUSH(&code->lines, line);
    code->entries.at[code->entries.len - 1].line_count++;
}

void jit_code_withdraw(struct jit_code *code, struct jit_entry *entry)
{
    entry->is_withdrawn = true;
    code->revision++;
}

static const struct jit_entry *first_at(const struct jit_code *code, uint64_t address)
{
    uint64_t earliest = UINT64_MAX;
    for (uint32_t levels = code->levels; levels; levels &= levels - 1) {
        struct jit_bucket bucket = bucket_at(code, levels, address);
        VEC_EACH(number, &bucket) {
            if (covers(&code->entries.at[*number], address)) {
                earliest = MIN(earliest, code->entries.at[*number].time);
                break;
            }
        }
    }
    return latest_at(code, address, earliest);
}

uint64_t jit_code_offset(const struct jit_code *code, uint64_t address, uint64_t time)
{
    const struct jit_entry *entry = latest_at(code, address, time);
    if (!entry || entry == first_at(code, address))
        return address;
    return entry->offset + MIN(address - entry->start, own_size(entry) - 1);
}

uint64_t jit_code_state(const struct jit_code *code, uint64_t time)
{
    return (uint64_t)code->revision << 32 | values_until(code->times.at, code->times.len, time);
}

static const struct jit_entry *find_by_own_offset(const struct jit_code *code, uint64_t offset)
{
    size_t low = 0, high = code->entries.len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (code->entries.at[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const struct jit_entry *entry = low ? &code->entries.at[low - 1] : NULL;
    return entry && offset - entry->offset < own_size(entry) ? entry : NULL;
}

const struct jit_entry *jit_code_find(const struct jit_code *code, uint64_t offset,
                                      uint64_t *address)
{
    const struct jit_entry *entry = find_by_own_offset(code, offset);
    *address = entry ? entry->start + (offset - entry->offset) : offset;
    if (entry)
        return entry->is_withdrawn ? NULL : entry;
    entry = first_at(code, offset);
    /* If its successor was late too, the samples of both have this offset. */
    const struct jit_entry *last =
        entry && entry->is_late ? latest_at(code, offset, code->placed_until) : NULL;
    return last && last->is_late && !text_equal(last->name, entry->name) ? NULL : entry;
}

const struct jit_line *jit_code_line(const struct jit_code *code, const struct jit_entry *entry,
                                     uint64_t address)
{
    const struct jit_line *found = NULL;
    for (uint32_t i = 0; i < entry->line_count; i++) {
        const struct jit_line *line = &code->lines.at[entry->first_line + i];
        if (line->distance <= address - entry->start &&
            (!found || line->distance >= found->distance))
            found = line;
    }
    return found;
}

static void want(struct jit_code *code, uint32_t number)
{
    if (!code->entries.at[number].is_wanted)
        VEC_PUSH(&code->untold, number);
    code->entries.at[number].is_wanted = true;
}

static void want_all_at(struct jit_code *code, uint64_t address)
{
    for (uint32_t levels = code->levels; levels; levels &= levels - 1) {
        struct jit_bucket bucket = bucket_at(code, levels, address);
        VEC_EACH(number, &bucket)
            if (covers(&code->entries.at[*number], address))
                want(code, *number);
    }
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void take_sampled(struct jit_code *code, const uint64_t *offsets, size_t count)
{
    size_t known = code->sampled.len;
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        jit_code_find(code, offsets[i], &address);
        if (has_value_in(code->sampled.at, known, address, address))
            continue;
        VEC_PUSH(&code->sampled, address);
        want_all_at(code, address);
    }
    if (code->sampled.len > known)
        VEC_SORT(&code->sampled, by_address);
}

static void tell(const struct jit_code *code, uint32_t number, jit_entry_visitor *visit,
                 void *context)
{
    const struct jit_entry *entry = &code->entries.at[number];
    if (!entry->is_withdrawn)
        visit(context, entry, entry->line_count ? &code->lines.at[entry->first_line] : NULL);
}

/* They stay as they are, as another file may follow. */
static void tell_the_rest(const struct jit_code *code, jit_entry_visitor *visit, void *context)
{
    VEC(uint32_t) rest = {0};
    VEC_EACH(number, &code->untold)
        VEC_PUSH(&rest, *number);
    VEC_EACH(number, &code->told_late)
        VEC_PUSH(&rest, *number);
    VEC_SORT(&rest, by_number);
    VEC_EACH(number, &rest)
        tell(code, *number, visit, context);
    VEC_FREE(&rest);
}

void jit_code_tell(struct jit_code *code, const uint64_t *offsets, size_t count, bool last,
                   jit_entry_visitor *visit, void *context)
{
    take_sampled(code, offsets, count);
    for (; code->entries_checked < code->entries.len; code->entries_checked++) {
        const struct jit_entry *entry = &code->entries.at[code->entries_checked];
        if (has_value_in(code->sampled.at, code->sampled.len, entry->start, entry->end - 1))
            want(code, (uint32_t)code->entries_checked);
    }
    if (last) {
        tell_the_rest(code, visit, context);
        return;
    }
    VEC_SORT(&code->untold, by_number); /* the order settles ties */
    size_t kept = 0;
    VEC_EACH(number, &code->untold) {
        const struct jit_entry *entry = &code->entries.at[*number];
        if (entry->time > code->placed_until) {
            code->untold.at[kept++] = *number;
            continue;
        }
        if (entry->is_late)
            VEC_PUSH(&code->told_late, *number);
        tell(code, *number, visit, context);
    }
    code->untold.len = kept;
}

void jit_code_free(struct jit_code *code)
{
    VEC_EACH(bucket, &code->buckets)
        VEC_FREE(bucket);
    VEC_FREE(&code->buckets);
    VEC_FREE(&code->entries);
    VEC_FREE(&code->lines);
    VEC_FREE(&code->times);
    VEC_FREE(&code->sampled);
    VEC_FREE(&code->untold);
    VEC_FREE(&code->told_late);
    map_free(&code->bucket_numbers);
    arena_free(&code->memory);
}
