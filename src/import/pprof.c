/* pprof's profile.proto. Its messages come in any order, so each kind gets a pass of its own, after
 * those that it refers to. */
#include "base/clock.h"
#include "base/text.h"
#include "import/formats.h"
#include "import/pprof_schema.h"
#include "support/protobuf.h"

enum {
    PPROF_SIZE_MAX = 512 << 20,
    LOCATION_LINES_MAX = 1024,
    COMMENTS_MAX = 20,
    PIECE_SIZE = 1 << 20,
};

/* The numbers in a message, by their fields; 0 for one that is absent. */
struct proto_numbers {
    uint64_t at[PROFILE_FIELDS];
};

struct sample_type {
    const char *name, *unit;
};

/* Which of a sample's values an event has. */
struct event_values {
    size_t period, count; /* the second may be SIZE_MAX */
    uint64_t scale;       /* of the period */
    uint64_t each;        /* with no count, the period of one sample; or 0 */
};

struct pprof_reader {
    struct imported *imported;
    struct cursor profile;
    const char *fault; /* the first, as a clause */

    VEC(const char *) strings;
    VEC(struct sample_type) types;
    VEC(struct event_values) events;
    VEC(struct imported_frame) parts; /* what a mapping or a function gives to a frame */
    struct map mappings, functions;   /* their parts, by id */
    struct map locations;             /* the start of their frames, and in 32 bits below how many */
    VEC(uint32_t) location_frames, stack;
    VEC(uint64_t) values;
};

static void complain_if(struct pprof_reader *reader, bool is_wrong, const char *fault)
{
    if (is_wrong && !reader->fault)
        reader->fault = fault;
}

static void check_end(struct pprof_reader *reader, struct cursor message)
{
    complain_if(reader, message.overrun, "it is a pprof profile that is cut short or damaged");
}

static struct proto_numbers numbers_of(struct pprof_reader *reader, struct cursor message)
{
    struct proto_numbers numbers = {0};
    for (struct proto_field field; take_field(&message, &field);)
        if (field.number < COUNT_OF(numbers.at))
            numbers.at[field.number] = field.value;
    check_end(reader, message);
    return numbers;
}

/* NULL for the empty one. */
static const char *string_at(struct pprof_reader *reader, uint64_t index)
{
    complain_if(reader, index >= reader->strings.len, "it refers to a string that it lacks");
    return index < reader->strings.len ? reader->strings.at[index] : NULL;
}

static bool string_is(const char *string, const char *word)
{
    return string && text_equal(string, word);
}

static void each_field(struct pprof_reader *reader, unsigned number,
                       void (*take)(struct pprof_reader *reader, struct cursor bytes))
{
    struct cursor rest = reader->profile;
    for (struct proto_field field; !reader->fault && take_field(&rest, &field);) {
        if (field.number == number)
            take(reader, field.bytes);
        complain_if(reader,
                    MAX(MAX(reader->strings.len, reader->parts.len),
                        MAX(reader->locations.len, reader->location_frames.len)) >
                        IMPORTED_TEXTS_MAX,
                    "it has more than 8 million strings, functions or locations");
    }
}

/* A repeated number comes in a field of its own, or packed with others. */
static bool next_number(struct pprof_reader *reader, struct proto_field *field, uint64_t *number)
{
    if (field->type != WIRE_BYTES) {
        *number = field->value;
        field->type = WIRE_BYTES;
        return true;
    }
    check_end(reader, field->bytes);
    if (!field->bytes.left || reader->fault)
        return false;
    *number = take_varint(&field->bytes);
    return true;
}

/* Names. */

static void take_text(struct pprof_reader *reader, struct cursor text)
{
    size_t length = text.left ? strnlen((const char *)text.at, text.left) : 0;
    VEC_PUSH(&reader->strings, imported_text(reader->imported, (const char *)text.at, length));
}

static void take_mapping(struct pprof_reader *reader, struct cursor message)
{
    struct proto_numbers mapping = numbers_of(reader, message);
    *map_at(&reader->mappings, mapping.at[MAPPING_ID]) = reader->parts.len;
    VEC_PUSH(&reader->parts, {.path = string_at(reader, mapping.at[MAPPING_FILE]),
                              .build_id = string_at(reader, mapping.at[MAPPING_BUILD_ID])});
}

static void take_function(struct pprof_reader *reader, struct cursor message)
{
    struct proto_numbers function = numbers_of(reader, message);
    uint64_t name = function.at[FUNCTION_NAME] ?: function.at[FUNCTION_SYSTEM_NAME];
    *map_at(&reader->functions, function.at[FUNCTION_ID]) = reader->parts.len;
    VEC_PUSH(&reader->parts, {.function = string_at(reader, name),
                              .file = string_at(reader, function.at[FUNCTION_FILE])});
}

static struct imported_frame part_with_id(const struct pprof_reader *reader, const struct map *ids,
                                          uint64_t id)
{
    const uint64_t *index = map_find(ids, id);
    return index ? reader->parts.at[*index] : (struct imported_frame){0};
}

/* Each of its lines is inlined into the next. */
static void take_location(struct pprof_reader *reader, struct cursor message)
{
    struct proto_numbers location = numbers_of(reader, message);
    struct imported_frame frame =
        part_with_id(reader, &reader->mappings, location.at[LOCATION_MAPPING]);
    frame.in_kernel = location.at[LOCATION_ADDRESS] >> 63;
    uint64_t first = reader->location_frames.len, lines = 0;
    for (struct proto_field field; lines <= LOCATION_LINES_MAX && take_field(&message, &field);) {
        if (field.number != LOCATION_LINE)
            continue;
        frame.inlined = true;
        if (lines++)
            VEC_PUSH(&reader->location_frames, imported_frame(reader->imported, &frame));
        struct proto_numbers line = numbers_of(reader, field.bytes);
        struct imported_frame function =
            part_with_id(reader, &reader->functions, line.at[LINE_FUNCTION]);
        frame.function = function.function;
        frame.file = function.file;
        frame.line =
            function.file && line.at[LINE_NUMBER] <= INT32_MAX ? (uint32_t)line.at[LINE_NUMBER] : 0;
    }
    complain_if(reader, lines > LOCATION_LINES_MAX, "it has more than 1,024 frames at an address");
    frame.inlined = false;
    VEC_PUSH(&reader->location_frames, imported_frame(reader->imported, &frame));
    *map_at(&reader->locations, location.at[LOCATION_ID]) = first << 32 | MAX(lines, 1);
}

/* Events. */

static struct sample_type type_of(struct pprof_reader *reader, struct cursor message)
{
    struct proto_numbers type = numbers_of(reader, message);
    return (struct sample_type){string_at(reader, type.at[TYPE_NAME]),
                                string_at(reader, type.at[TYPE_UNIT])};
}

static void take_type(struct pprof_reader *reader, struct cursor message)
{
    complain_if(reader, reader->types.len == IMPORTED_EVENTS_MAX, "it has too many sample types");
    VEC_PUSH(&reader->types, type_of(reader, message));
}

static uint64_t ns_in(const char *unit)
{
    return string_is(unit, "nanoseconds")    ? 1
           : string_is(unit, "microseconds") ? NS_PER_US
           : string_is(unit, "milliseconds") ? NS_PER_MS
           : string_is(unit, "seconds")      ? NS_PER_S
                                             : 0;
}

static bool counts_samples(struct sample_type type)
{
    return string_is(type.name, "samples") || string_is(type.name, "sample") ||
           (type.name &&
            (text_ends_with(type.name, "_samples") || text_ends_with(type.name, "_sample")));
}

/* A count of samples goes with the type that follows it, and is then no event of its own. */
static bool counts_for_next(const struct pprof_reader *reader, size_t type)
{
    return type + 1 < reader->types.len && counts_samples(reader->types.at[type]) &&
           !counts_samples(reader->types.at[type + 1]);
}

static void add_event(struct pprof_reader *reader, size_t index, uint64_t period)
{
    struct sample_type type = reader->types.at[index];
    struct event_values values = {index, SIZE_MAX, .scale = ns_in(type.unit) ?: 1};
    if (index && counts_for_next(reader, index - 1))
        values.count = index - 1;
    else if (counts_samples(type))
        values.count = index;
    else if (string_is(type.name, "cpu") || string_is(type.name, "wall"))
        values.each = period;
    VEC_PUSH(&reader->events, values);
    VEC_PUSH(&reader->imported->events,
             {.name = values.count == index && !strchr(type.name, '_') ? NULL : type.name,
              .unit = ns_in(type.unit)                ? UNIT_NS
                      : string_is(type.unit, "bytes") ? UNIT_BYTES
                      : values.count == index         ? UNIT_UNKNOWN
                                                      : UNIT_EVENTS,
              .has_stacks = true,
              .lacks_counts = values.count == SIZE_MAX && !values.each});
}

/* As in pprof, the main one is the last unless the profile names another. */
static void add_events(struct pprof_reader *reader, const struct proto_numbers *profile)
{
    const char *chosen = string_at(reader, profile->at[PROFILE_DEFAULT_TYPE]);
    complain_if(reader, !reader->types.len, "it is a pprof profile with no sample types");
    if (reader->fault)
        return;
    size_t main = reader->types.len - 1;
    for (size_t i = 0; chosen && i < reader->types.len; i++)
        if (reader->types.at[i].name == chosen)
            main = i + counts_for_next(reader, i);
    add_event(reader, main, profile->at[PROFILE_PERIOD]);
    for (size_t i = 0; i < reader->types.len; i++)
        if (i != main && !counts_for_next(reader, i))
            add_event(reader, i, profile->at[PROFILE_PERIOD]);
}

/* Samples. */

static void push_location(struct pprof_reader *reader, uint64_t id)
{
    const uint64_t *frames = map_find(&reader->locations, id);
    complain_if(reader, !frames, "it refers to a location that it lacks");
    for (uint32_t i = 0; frames && i < (uint32_t)*frames && reader->stack.len <= IMPORTED_DEPTH_MAX;
         i++)
        VEC_PUSH(&reader->stack, reader->location_frames.at[(*frames >> 32) + i]);
}

static void take_label(struct pprof_reader *reader, struct cursor message,
                       struct imported_sample *sample)
{
    struct proto_numbers label = numbers_of(reader, message);
    const char *key = string_at(reader, label.at[LABEL_KEY]);
    const char *text = string_at(reader, label.at[LABEL_TEXT]);
    uint64_t number = label.at[LABEL_NUMBER];
    uint32_t id =
        (text && !text_to_u64(text, &number)) || number > NO_ID ? NO_ID : (uint32_t)number;
    if (string_is(key, "comm") || string_is(key, "thread_comm"))
        sample->comm = text;
    else if (string_is(key, "pid"))
        sample->pid = id;
    else if (string_is(key, "tid"))
        sample->tid = id;
    else if (string_is(key, "cpu"))
        sample->cpu = id;
}

static void take_sample_field(struct pprof_reader *reader, struct proto_field *field,
                              struct imported_sample *sample)
{
    uint64_t number;
    if (field->number == SAMPLE_LABEL)
        take_label(reader, field->bytes, sample);
    while (field->number == SAMPLE_LOCATIONS && next_number(reader, field, &number))
        push_location(reader, number);
    while (field->number == SAMPLE_VALUES && reader->values.len <= reader->types.len &&
           next_number(reader, field, &number)) {
        complain_if(reader, number >> 63,
                    "it has negative values, as the difference of two profiles does");
        VEC_PUSH(&reader->values, number);
    }
}

static int take_sample(struct pprof_reader *reader, struct cursor message,
                       struct tacho_error *error)
{
    struct imported_sample sample = blank_sample();
    reader->stack.len = reader->values.len = 0;
    for (struct proto_field field; take_field(&message, &field);)
        take_sample_field(reader, &field, &sample);
    check_end(reader, message);
    complain_if(reader, reader->values.len != reader->types.len,
                "it has a sample without one value for each type");
    int status =
        imported_stack(reader->imported, reader->stack.at, reader->stack.len, &sample.stack, error);
    for (; !status && !reader->fault && sample.event < reader->events.len; sample.event++) {
        const struct event_values *event = &reader->events.at[sample.event];
        uint64_t value = reader->values.at[event->period];
        uint64_t count = event->count != SIZE_MAX ? reader->values.at[event->count]
                         : event->each            ? value / event->each
                                                  : 0;
        sample.count = count ?: 1;
        complain_if(reader, __builtin_mul_overflow(value, event->scale, &sample.period),
                    "it has a value that is too large");
        if (count || value)
            status = imported_add(reader->imported, &sample, false, error);
    }
    return status;
}

static void take_comments(struct pprof_reader *reader, struct proto_field *field)
{
    struct notes *notes = &reader->imported->notes;
    for (uint64_t index; notes->list.len < COMMENTS_MAX && next_number(reader, field, &index);) {
        const char *text = string_at(reader, index);
        if (text)
            notes_add_on(notes, NOTE_SCOPE, "comment", text, "%s", text);
    }
}

static int take_profile(struct pprof_reader *reader, struct tacho_error *error)
{
    struct proto_numbers profile = numbers_of(reader, reader->profile);
    reader->imported->date_ns = profile.at[PROFILE_TIME];
    reader->imported->length_ns = profile.at[PROFILE_DURATION];
    each_field(reader, PROFILE_STRING, take_text);
    each_field(reader, PROFILE_SAMPLE_TYPE, take_type);
    each_field(reader, PROFILE_MAPPING, take_mapping);
    each_field(reader, PROFILE_FUNCTION, take_function);
    each_field(reader, PROFILE_LOCATION, take_location);
    add_events(reader, &profile);
    int status = 0;
    struct cursor rest = reader->profile;
    for (struct proto_field field; !status && !reader->fault && take_field(&rest, &field);) {
        if (field.number == PROFILE_SAMPLE)
            status = take_sample(reader, field.bytes, error);
        else if (field.number == PROFILE_COMMENT)
            take_comments(reader, &field);
    }
    return reader->fault ? fail_with(error, -EBADMSG, "%s", reader->fault) : status;
}

static int read_whole(const struct input *input, struct bytes *bytes, struct tacho_error *error)
{
    for (ssize_t got = 1; got; bytes->len += (size_t)got) {
        if (bytes->len > PPROF_SIZE_MAX)
            return fail_with(error, -EFBIG, "it is a pprof profile of more than %d MiB",
                             PPROF_SIZE_MAX >> 20);
        VEC_RESERVE(bytes, bytes->len + PIECE_SIZE);
        got = input_read_some(input, bytes->at + bytes->len, PIECE_SIZE, bytes->len);
        if (got < 0)
            return fail_with(error, (int)got, "%s", strerror((int)-got));
    }
    return input_is_cut(input) ? fail_with(error, -EBADMSG, "it is cut short") : 0;
}

static int read_pprof(struct imported *imported, const struct input *input,
                      struct cursor head UNUSED, struct tacho_error *error)
{
    struct bytes bytes = {0};
    int status = read_whole(input, &bytes, error);
    struct pprof_reader reader = {imported, .profile = cursor_over(bytes.at, bytes.len)};
    if (!status)
        status = take_profile(&reader, error);
    VEC_FREE(&bytes);
    VEC_FREE(&reader.strings);
    VEC_FREE(&reader.types);
    VEC_FREE(&reader.events);
    VEC_FREE(&reader.parts);
    VEC_FREE(&reader.location_frames);
    VEC_FREE(&reader.stack);
    VEC_FREE(&reader.values);
    map_free(&reader.mappings);
    map_free(&reader.functions);
    map_free(&reader.locations);
    return status;
}

/* It has no magic number, but its first fields are those of a profile, and it is no text. */
static bool fits(struct cursor head)
{
    enum { FIELDS_JUDGED = 8, FIELDS_FEWEST = 3 };
    bool is_text = true;
    for (size_t i = 0; is_text && i < head.left; i++)
        is_text = head.at[i] >= '\t';
    unsigned count = 0;
    for (struct proto_field field; count < FIELDS_JUDGED && take_field(&head, &field); count++)
        if (!field.number || field.number >= 2 * (uint64_t)PROFILE_FIELDS ||
            (field.number <= PROFILE_STRING && field.type != WIRE_BYTES))
            return false;
    return !is_text && count >= FIELDS_FEWEST;
}

const struct import_format pprof_format = {"pprof", fits, read_pprof};
