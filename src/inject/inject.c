/* The input is read twice, as a pipe describes itself only bit by bit, and build ids go first. */
#include "inject/inject.h"

#include "inject/jitted.h"
#include "perfdata/reader.h"
#include "perfdata/writer.h"
#include "replay/build_ids.h"

enum { BATCH_SIZE = 1 << 20 };

struct injection {
    const struct inject_options *options;
    struct record_source *source;
    struct replay *replay;
    struct record_sink *sink;
    bool to_stream;
    struct described_events events;
    struct features features;
    struct bytes out, late_extras;
    bool run_is_over;
};

static int check_kind(const struct record_source *source, struct tacho_error *error)
{
    const struct feature_bytes *features = source->header.features;
    if (!features[FEATURE_AUXTRACE].bytes && !features[FEATURE_SIMPLEPERF_META].bytes &&
        source->rewind)
        return 0;
    error_describe(error, -ENOTSUP, "a copy of %s would lack %s", source->name,
                   features[FEATURE_AUXTRACE].bytes ? "its processor trace"
                                                    : "what is particular to its format");
    error_remedy(error, "tacho report reads its samples as it is.");
    return -ENOTSUP;
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The names stay the header's. */
static void copy_events(struct described_events *events, const struct header *header)
{
    VEC_EACH(event, &header->events)
        VEC_PUSH(&events->list, {.attr = event->attr, .name = event->name});
    struct map_slot id;
    for (size_t at = 0; map_next(&header->event_of_id, &at, &id);)
        VEC_PUSH(&events->list.at[id.value].ids, id.key);
    VEC_EACH(event, &events->list) {
        if (!event->ids.len) /* its name goes by one */
            VEC_PUSH(&event->ids, (UINT64_C(1) << 62) + (uint64_t)(event - events->list.at));
        VEC_SORT(&event->ids, by_value);
    }
}

static bool is_copied(const struct injection *injection, unsigned feature, size_t size)
{
    if (feature == FEATURE_BUILD_ID || feature == FEATURE_EVENT_DESC ||
        feature == FEATURE_COMPRESSED)
        return false;
    if (!injection->to_stream || feature == FEATURE_TRACING_DATA)
        return true;
    return feature != FEATURE_TACHO && feature != FEATURE_BPF_PROGRAMS &&
           feature != FEATURE_BPF_TYPES && size <= RECORD_SIZE_MAX - 4 * sizeof(uint64_t);
}

static void copy_features(struct injection *injection)
{
    struct bytes *sections = injection->features.section;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        struct feature_bytes from = injection->source->header.features[feature];
        if (is_copied(injection, feature, from.size))
            put_bytes(&sections[feature], from.bytes, from.size);
        if (from.bytes && !from.size && (feature == FEATURE_BRANCHES || feature == FEATURE_STAT))
            features_set_flag(&injection->features, feature);
    }
    struct replay_summary summary = replay_summary(injection->replay);
    if (summary.samples && !sections[FEATURE_SAMPLE_TIME].len) {
        put_u64(&sections[FEATURE_SAMPLE_TIME], summary.first_sample);
        put_u64(&sections[FEATURE_SAMPLE_TIME], summary.last_sample);
    }
}

/* In a pipe, the entries of the table are records. */
static void move_build_ids(struct bytes *table, struct bytes *out)
{
    const uint32_t type = RECORD_BUILD_ID;
    for (size_t at = 0; at < table->len; at += record_header(table->at + at).size)
        memcpy(table->at + at, &type, sizeof type);
    put_bytes(out, table->at, table->len);
    table->len = 0;
}

static int read_through(struct injection *injection, struct tacho_error *error)
{
    const struct inject_options *options = injection->options;
    struct build_ids ids = {0};
    build_ids_of_table(&ids, &injection->source->header);
    const struct replayed_sample *sample;
    int status;
    if (options->build_ids)
        status = build_ids_of_samples(&ids, injection->replay, WALK_ALL_FRAMES, error);
    else
        while ((status = replay_next(injection->replay, &sample, error)) > 0)
            continue;
    if (status == 0 && options->all_build_ids)
        build_ids_of_binaries(&ids, replay_binaries(injection->replay), NULL);
    /* Not the vDSO's: perf would then look for it in its own cache, and not in its memory. */
    VEC_EACH(binary, &ids.list)
        if (binary->id.size && binary->kind != BINARY_VDSO && strlen(binary->path) < PATH_MAX)
            features_add_build_id(&injection->features, binary->path,
                                  binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE,
                                  binary->id.bytes, binary->id.size);
    build_ids_free(&ids);
    return status;
}

static int begin_copy(struct injection *injection, struct notes *notes, struct tacho_error *error)
{
    const struct header *header = &injection->source->header;
    copy_events(&injection->events, header);
    copy_features(injection);
    features_of_events(&injection->features, &injection->events, NULL, error);
    if (injection->to_stream) {
        struct cursor section = header_feature(header, FEATURE_TACHO);
        int status = section.left ? extras_section_unpack(section, &injection->out, error) : 0;
        if (status < 0)
            return status;
        move_build_ids(&injection->features.section[FEATURE_BUILD_ID], &injection->out);
    }
    /* The copy of a cut recording is whole, so it must be told what it lacks. */
    notes_add_all(notes, &injection->source->notes);
    VEC_EACH(note, &notes->list)
        extra_put_note(&injection->out, note);
    injection->sink->begin(injection->sink, &injection->events, &injection->features, NULL);
    return 0;
}

/* Where a tool's record goes; NULL if the header has said it. What comes last in a pipe of tacho's
 * goes in a file's section, where readers have it from the start. */
static struct bytes *place_of(struct injection *injection, const void *record)
{
    uint32_t type = record_header(record).type;
    if (type == RECORD_ATTR || type == RECORD_FEATURE)
        return NULL;
    struct extra extra;
    extra_decode(record, &extra, NULL);
    bool is_late = extra.kind == EXTRA_FUNCTIONS || extra.kind == EXTRA_SOURCE ||
                   (extra.kind == EXTRA_JIT_CODE && injection->run_is_over);
    injection->run_is_over |= extra.kind == EXTRA_SPAN;
    return is_late && injection->source->is_pipe && !injection->to_stream ? &injection->late_extras
                                                                          : &injection->out;
}

static int copy_records(struct injection *injection, struct notes *notes, struct tacho_error *error)
{
    struct record_source *source = injection->source;
    struct record_sink *sink = injection->sink;
    struct jitted jitted = {&source->header, .notes = notes};
    struct timed_record record;
    int status = 0;
    source->rewind(source);
    while (!sink->error.code && (status = source->next(source, &record, error)) > 0) {
        struct bytes *out =
            record.event == NO_EVENT ? place_of(injection, record.bytes) : &injection->out;
        if (record.event != NO_EVENT && injection->options->jit &&
            (status = jitted_take(&jitted, &record, out, error)) < 0)
            break;
        if (out && status)
            put_bytes(out, record.bytes, record_header(record.bytes).size);
        if (injection->out.len >= BATCH_SIZE) {
            sink->append(sink, &injection->out);
            injection->out.len = 0;
        }
    }
    jitted_free(&jitted);
    if (status < 0)
        return status;
    sink->append(sink, &injection->out);
    features_free(&injection->features);
    if (sink->finish(sink, &injection->features, &injection->late_extras) < 0)
        *error = sink->error;
    return sink->error.code;
}

int inject(const char *input, struct destination *destination, const struct inject_options *options,
           struct notes *notes, struct tacho_error *error)
{
    static const struct replay_options everything;
    struct injection injection = {options, .to_stream = destination->is_stream};
    struct reader_options reading = {
        .force = options->force, .rewindable = true, .all_features = true};
    int status = reader_open(&injection.source, input, &reading, error);
    if (status < 0) {
        injection.source->close(injection.source);
        return status;
    }
    injection.sink = writer_new(destination, 0);
    status = replay_open_source(&injection.replay, injection.source, &everything, error)
                 ?: read_through(&injection, error)
                 ?: check_kind(injection.source, error)
                 ?: begin_copy(&injection, notes, error)
                 ?: copy_records(&injection, notes, error);
    if (status == 0) {
        injection.sink->commit(injection.sink, notes);
        destination_settle(destination, RECORDING_GOOD);
    }
    injection.sink->free(injection.sink);
    replay_close(injection.replay);
    described_events_free(&injection.events);
    features_free(&injection.features);
    VEC_FREE(&injection.out);
    VEC_FREE(&injection.late_extras);
    return status;
}
