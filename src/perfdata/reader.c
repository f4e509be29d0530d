#include "perfdata/reader.h"

#include <byteswap.h>
#include <stddef.h>

#include "perfdata/decode.h"
#include "perfdata/deferred.h"
#include "perfdata/stream.h"
#include "support/numbers.h"

/* Some tools mark no rounds. Their records are taken to be no further than this out of order. */
enum { ROUND_BYTES_MAX = 96 << 20 };

struct reader {
    struct record_source source; /* first, so that it leads back here */
    struct input input;
    struct file_section data;
    struct stream stream;
    struct order order;
    size_t queued_in_round;
    bool must_release, at_end;
    bool defers_chains;
    struct deferred_chains deferred;
};

static int check_magic(const struct pipe_header *start, size_t size, struct tacho_error *error)
{
    if (size == 0)
        return fail_with(error, -ENODATA, "it is empty");
    if (start->magic == bswap_64(PERFDATA_MAGIC))
        return fail_with(error, -ENOTSUP,
                         "it was recorded on a big-endian machine, and tacho reads only "
                         "little-endian recordings");
    if (start->magic != PERFDATA_MAGIC && start->magic != PERFDATA_MAGIC_V1) {
        error_describe(error, -EINVAL, "it is not a perf.data recording");
        error_remedy(error, "Name a file that `tacho record`, perf or simpleperf wrote. Text and "
                            "pprof are for `report` and `diff`.");
        return -EINVAL;
    }
    if (size < sizeof *start)
        return fail_with(error, -EBADMSG, "it ends inside its header");
    return 0;
}

static int read_file_header(struct reader *reader, uint64_t size, struct tacho_error *error)
{
    struct file_header file = {0};
    if (size < offsetof(struct file_header, features))
        return fail_with(error, -EBADMSG, "its header is damaged, or of another byte order");
    size = MIN(size, sizeof file);
    if (input_read(&reader->input, &file, size, 0) < size)
        return fail_with(error, -EBADMSG, "it ends inside its header");
    if (file.features[0] >> FEATURE_DIR_FORMAT & 1)
        return fail_with(error, -ENOTSUP,
                         "it is one part of a folder that `perf record --threads` wrote");
    reader->data = file.data;
    return header_read(&reader->source.header, &reader->input, &file, error);
}

static void start_stream(struct reader *reader)
{
    uint64_t limit;
    if (!reader->data.size ||
        __builtin_add_overflow(reader->data.offset, reader->data.size, &limit))
        limit = UINT64_MAX;
    stream_start(&reader->stream, &reader->input, reader->data.offset, limit);
}

static void reader_rewind(struct record_source *source)
{
    struct reader *reader = (struct reader *)source;
    if (reader->source.is_pipe) {
        bool force = reader->source.header.force;
        header_free(&reader->source.header);
        reader->source.header.force = force;
    }
    stream_free(&reader->stream);
    order_free(&reader->order);
    deferred_free(&reader->deferred);
    reader->queued_in_round = reader->source.stray_records = 0;
    reader->must_release = reader->at_end = false;
    start_stream(reader);
}

static void reader_close(struct record_source *source)
{
    struct reader *reader = (struct reader *)source;
    stream_free(&reader->stream);
    order_free(&reader->order);
    deferred_free(&reader->deferred);
    header_free(&reader->source.header);
    notes_free(&reader->source.notes);
    input_close(&reader->input);
    free(reader);
}

static double reader_progress(const struct record_source *source)
{
    const struct reader *reader = (const struct reader *)source;
    return (double)reader->stream.offset / (double)reader->input.size;
}

/* perf puts that after the record, and simpleperf inside it. */
static bool holds_tracing_data(struct cursor body)
{
    uint32_t size = take_u32(&body);
    return size <= body.left;
}

static void reader_look_ahead(struct record_source *source, record_visitor *visit, void *context)
{
    struct reader *reader = (struct reader *)source;
    struct stream stream;
    stream_start(&stream, &reader->input, reader->data.offset, UINT64_MAX);
    for (const void *record; (record = stream_next(&stream)); stream_release(&stream)) {
        struct cursor body = record_body(record);
        if (record_header(record).type == RECORD_TRACING_DATA && !holds_tracing_data(body))
            stream_payload(&stream, NULL, take_u32(&body));
        else
            visit(context, record);
    }
    stream_free(&stream);
}

static void end_round(struct reader *reader)
{
    order_end_round(&reader->order, reader->at_end);
    reader->queued_in_round = 0;
    reader->must_release = true;
}

static void note_losses(struct reader *reader)
{
    const char *name = reader->input.name;
    struct number_text position = format_count(stream_position(&reader->stream));
    if (reader->stream.end == STREAM_DAMAGED)
        notes_add(&reader->source.notes, NOTE_INCOMPLETE, "damaged",
                  "%s is damaged near byte %s; only what comes before is shown.", name,
                  position.text);
    else if (reader->stream.end == STREAM_CUT ||
             (reader->source.is_pipe && input_is_cut(&reader->input)))
        notes_add(&reader->source.notes, NOTE_INCOMPLETE, "cut",
                  "%s is cut short; only the samples that it holds are shown.", name);
    else if (reader->source.header.is_cut)
        notes_add(&reader->source.notes, NOTE_CAVEAT, "cut-features",
                  "%s is cut short after its samples; event names or symbols may be missing.",
                  name);
    if (!reader->source.is_pipe && !reader->data.size && reader->stream.end != STREAM_DAMAGED)
        notes_add(&reader->source.notes, NOTE_INCOMPLETE, "unfinished",
                  "%s is unfinished: its recorder was killed, or is still running.", name);
    if (reader->deferred.unanswered)
        notes_add(&reader->source.notes, NOTE_INCOMPLETE, "deferred-stacks",
                  "%s lacks the deferred user stacks of %s; the totals of user functions are too "
                  "low.",
                  name, format_counted(reader->deferred.unanswered, "sample", "samples").text);
    if (reader->source.stray_records)
        notes_add(&reader->source.notes, NOTE_INCOMPLETE, "stray-records",
                  "%s has records that are damaged or of no known event: %s left out.", name,
                  format_count(reader->source.stray_records).text);
}

static int end_stream(struct reader *reader, struct tacho_error *error)
{
    reader->at_end = true;
    reader->source.ended_early = reader->stream.end != STREAM_COMPLETE;
    end_round(reader);
    if (reader->stream.end == STREAM_UNREADABLE)
        return fail_with(error, -reader->stream.read_error, "%s",
                         strerror(reader->stream.read_error));
    if (reader->stream.end == STREAM_TOO_LARGE)
        return fail_with(error, -EFBIG,
                         "it decompresses to more than %d times its size, which no recording does",
                         DECOMPRESSED_RATIO_MAX);
    if (!reader->source.header.events.len)
        return fail_with(error, -EBADMSG, "it ends before the description of its events");
    return 0;
}

static int take_tracing_data(struct reader *reader, struct cursor body, struct tacho_error *error)
{
    bool is_inside = holds_tracing_data(body);
    uint32_t size = take_u32(&body);
    if (size > FEATURE_SIZE_MAX)
        return fail_with(error, -E2BIG, "its tracepoint formats claim to be above %d MiB",
                         FEATURE_SIZE_MAX >> 20);
    void *bytes = allocate((size_t)size + 1, 1);
    if (is_inside)
        take_into(&body, bytes, size);
    bool whole = is_inside || stream_payload(&reader->stream, bytes, size);
    return header_take_feature(&reader->source.header, FEATURE_TRACING_DATA, bytes,
                               whole ? size : 0, error);
}

/* Returns 1 if the caller should see it too. */
static int take_tool_record(struct reader *reader, const void *record, struct tacho_error *error)
{
    struct perf_event_header header = record_header(record);
    struct cursor body = record_body(record);
    if (header.type == RECORD_FINISHED_ROUND) {
        end_round(reader);
    } else if (header.type == RECORD_AUXTRACE) {
        stream_payload(&reader->stream, NULL, take_u64(&body));
        notes_add(&reader->source.notes, NOTE_CAVEAT, "processor-trace",
                  "%s holds a processor trace, which tacho does not decode.", reader->input.name);
    } else if (header.type == RECORD_TRACING_DATA ||
               (header.type == RECORD_SIMPLEPERF_TRACING_DATA && holds_tracing_data(body))) {
        return take_tracing_data(reader, body, error);
    } else if (header.type >= RECORD_SIMPLEPERF_FIRST && header.misc) {
        stream_payload(&reader->stream, NULL, (uint64_t)header.misc << 16);
    } else {
        return header_take_record(&reader->source.header, record, error) ?: 1;
    }
    return 0;
}

/* Returns 1 if it has no time to wait for. */
static int take_kernel_record(struct reader *reader, struct timed_record *record)
{
    record->event = header_event_of(&reader->source.header, record->bytes);
    bool is_sample = record_header(record->bytes).type == PERF_RECORD_SAMPLE;
    if (record->event == NO_EVENT && !is_sample && reader->source.header.events.len)
        record->event = 0;
    const struct perf_event_attr *attr =
        record->event == NO_EVENT ? NULL : &reader->source.header.events.at[record->event].attr;
    if (!attr || (!decode_time(attr, record->bytes, &record->time) && is_sample)) {
        reader->source.stray_records++;
        return 0;
    }
    reader->defers_chains |=
        attr_defers_chains(attr) || record_header(record->bytes).type == RECORD_CALLCHAIN_DEFERRED;
    if (!attr->sample_id_all || !record->time || record->time == UINT64_MAX)
        return 1;
    order_add(&reader->order, (struct timed_record){record->time, record->bytes, record->event});
    reader->queued_in_round++;
    return 0;
}

static bool round_is_too_long(const struct reader *reader)
{
    return stream_held_bytes(&reader->stream) +
               reader->queued_in_round * sizeof(struct timed_record) >
           ROUND_BYTES_MAX;
}

static inline int next_in_order(struct reader *reader, struct timed_record *record,
                                struct tacho_error *error)
{
    for (;;) {
        const struct timed_record *ready = order_take(&reader->order);
        if (ready) {
            *record = *ready;
            return 1;
        }
        if (reader->at_end)
            return 0;
        if (reader->must_release)
            stream_release(&reader->stream);
        reader->must_release = false;
        if (round_is_too_long(reader)) {
            end_round(reader);
            continue;
        }

        *record = (struct timed_record){.bytes = stream_next(&reader->stream), .event = NO_EVENT};
        int status = !record->bytes ? end_stream(reader, error)
                     : record_header(record->bytes).type < RECORD_TOOL_FIRST
                         ? take_kernel_record(reader, record)
                         : take_tool_record(reader, record->bytes, error);
        if (status)
            return input_explain(&reader->input, status, error);
    }
}

static int reader_next(struct record_source *source, struct timed_record *record,
                       struct tacho_error *error)
{
    struct reader *reader = (struct reader *)source;
    for (bool at_end = false;;) {
        const struct timed_record *whole =
            reader->defers_chains ? deferred_take(&reader->deferred, &source->header, at_end)
                                  : NULL;
        if (unlikely(whole)) {
            *record = *whole;
            return 1;
        }
        if (at_end) {
            note_losses(reader);
            return 0;
        }
        int status = next_in_order(reader, record, error);
        at_end = !status;
        if (status < 0 || (status && (likely(!reader->defers_chains) || record->event == NO_EVENT)))
            return status;
        if (status)
            deferred_add(&reader->deferred, &source->header, record);
    }
}

bool input_is_recording(const struct input *input)
{
    uint64_t magic = 0;
    input_peek(input, &magic, sizeof magic);
    return magic == PERFDATA_MAGIC || magic == PERFDATA_MAGIC_V1 ||
           magic == bswap_64(PERFDATA_MAGIC);
}

static struct reader *reader_new(struct record_source **source, struct input input,
                                 const struct reader_options *options)
{
    struct reader *reader = NEW(struct reader);
    *source = &reader->source;
    reader->input = input;
    reader->source = (struct record_source){.next = reader_next,
                                            .close = reader_close,
                                            .name = input.name,
                                            .header.force = options->force,
                                            .header.all_features = options->all_features};
    return reader;
}

int reader_start(struct record_source **source, struct input input,
                 const struct reader_options *options, struct tacho_error *error)
{
    struct reader *reader = reader_new(source, input, options);
    struct pipe_header start = {0};
    int status = check_magic(&start, input_peek(&reader->input, &start, sizeof start), error);
    reader->source.is_pipe = start.size == sizeof start;
    reader->data.offset = sizeof start;
    /* A file's features come after its data, so one that arrives through a pipe must be kept. */
    if (!status && !reader->input.seekable && (!reader->source.is_pipe || options->rewindable))
        status = input_spool(&reader->input, error);
    if (!status && !reader->source.is_pipe)
        status = read_file_header(reader, start.size, error);
    else if (!status)
        input_read(&reader->input, &start, sizeof start, 0);
    if (!status)
        start_stream(reader);
    if (reader->input.seekable) {
        reader->source.rewind = reader_rewind;
        reader->source.progress = reader_progress;
        reader->source.look_ahead = reader_look_ahead;
    }
    return input_explain(&reader->input, status, error);
}

int reader_open(struct record_source **source, const char *path,
                const struct reader_options *options, struct tacho_error *error)
{
    struct input input;
    int status = input_open(&input, path, error);
    if (status == 0)
        return reader_start(source, input, options, error);
    reader_new(source, input, options);
    return status;
}
