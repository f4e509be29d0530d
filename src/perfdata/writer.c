/* A file is laid out so that it can grow by appending:
 *
 *     header | ids | attrs | early features | data | feature table | late features
 *
 * Only the table must follow the data, so each append writes it anew. */
#include "perfdata/writer.h"

#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "perfdata/encode.h"

enum {
    /* perf needs every compressed record to yield bytes, so each holds one flushed slice. This
     * much fits in a record even if it does not compress. */
    SLICE_SIZE = 64000,
    WINDOW_LOG = 18,
    /* Up to 6.5, perf looks for the ids in a pipe's attr record after an attr of its own size. */
    PIPE_ATTR_SIZE = 128,
    PIPE_IDS_MAX = 8000,
};

struct writer {
    struct record_sink sink; /* first, so that it leads back here */
    struct destination *destination;
    ZSTD_CCtx *zstd; /* or NULL */
    int level;
    bool has_start; /* and so needs an end */
    struct file_header header;
    struct file_section features[FEATURE_BITS];
    struct bytes out; /* what the next write adds */
};

/* Records. */

static void put_compressed(struct writer *writer, const void *bytes, size_t size)
{
    struct bytes *out = &writer->out;
    struct perf_event_header header = {.type = RECORD_COMPRESSED};
    VEC_RESERVE(out, out->len + RECORD_SIZE_MAX);
    ZSTD_inBuffer from = {.src = bytes, .size = size};
    ZSTD_outBuffer to = {.dst = out->at + out->len, .size = RECORD_SIZE_MAX, .pos = sizeof header};
    if (ZSTD_compressStream2(writer->zstd, &to, &from, ZSTD_e_flush) != 0)
        out_of_memory();
    header.size = (uint16_t)to.pos; /* unpadded: readers take every byte for zstd's */
    memcpy(to.dst, &header, sizeof header);
    out->len += to.pos;
}

static void put_records(struct writer *writer, const struct bytes *records)
{
    if (!writer->zstd)
        put_bytes(&writer->out, records->at, records->len);
    for (size_t done = 0; writer->zstd && done < records->len; done += SLICE_SIZE)
        put_compressed(writer, records->at + done, MIN(records->len - done, SLICE_SIZE));
}

/* A recording that has lost its features still has these. */
static void put_opening_records(struct bytes *out, const struct described_events *events,
                                const struct extra_start *start)
{
    VEC_EACH(event, &events->list) {
        size_t record = record_begin(out, RECORD_EVENT_UPDATE, 0);
        put_u64(out, EVENT_UPDATE_NAME);
        put_u64(out, event->ids.at[0]);
        put_string(out, event->name);
        record_end(out, record);
    }
    if (start)
        extra_put_start(out, start);
}

static int end_write(struct writer *writer, int result)
{
    writer->out.len = 0;
    if (result == 0)
        return 0;
    result =
        fail_system(&writer->sink.error, result, "cannot write to %s", writer->destination->name);
    if (result == -ENOSPC || result == -EDQUOT || result == -EFBIG)
        error_remedy(&writer->sink.error, "Make room, or choose another place with -o.");
    return result;
}

/* Streams. */

static int send_to_stream(struct writer *writer)
{
    writer->sink.size += writer->out.len;
    return end_write(writer, write_fully(writer->destination->fd, writer->out.at, writer->out.len));
}

static void put_feature_record(struct bytes *out, uint64_t feature, const struct bytes *section)
{
    size_t record = record_begin(out, RECORD_FEATURE, 0);
    put_u64(out, feature);
    put_bytes(out, section->at, section->len);
    record_end(out, record);
}

static void put_tracing_record(struct bytes *out, const struct bytes *section)
{
    size_t record = record_begin(out, RECORD_TRACING_DATA, 0);
    put_u32(out, (uint32_t)roundup(section->len, sizeof(uint64_t)));
    record_end(out, record);
    put_bytes(out, section->at, section->len);
    put_padding(out, record, sizeof(uint64_t));
}

static int put_stream_header(struct writer *writer, const struct described_events *events,
                             const struct features *features)
{
    struct bytes *out = &writer->out;
    struct pipe_header header = {PERFDATA_MAGIC, sizeof header};
    put_bytes(out, &header, sizeof header);
    VEC_EACH(event, &events->list) {
        if (event->ids.len > PIPE_IDS_MAX) {
            error_describe(&writer->sink.error, -E2BIG,
                           "a pipe cannot describe so many threads and CPUs");
            error_remedy(&writer->sink.error, "Record to a file.");
            return -E2BIG;
        }
        size_t record = record_begin(out, RECORD_ATTR, 0);
        put_attr(out, &event->attr, MAX(described_attr_size(events), PIPE_ATTR_SIZE));
        put_bytes(out, event->ids.at, event->ids.len * sizeof *event->ids.at);
        record_end(out, record);
    }
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        const struct bytes *section = &features->section[feature];
        if (section->len && feature == FEATURE_TRACING_DATA)
            put_tracing_record(out, section);
        else if (section->len && feature != FEATURE_EVENT_DESC) /* the records above say it all */
            put_feature_record(out, feature, section);
    }
    return 0;
}

/* Files. */

static int write_at(const struct writer *writer, uint64_t offset, const void *bytes, size_t size)
{
    int fd = writer->destination->fd;
    return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? -errno : write_fully(fd, bytes, size);
}

/* `out` is to be written at `offset`. */
static void put_sections(struct writer *writer, uint64_t offset, const struct features *features)
{
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        const struct bytes *section = &features->section[feature];
        if (section->len)
            writer->features[feature] =
                (struct file_section){offset + writer->out.len, section->len};
        put_bytes(&writer->out, section->at, section->len);
    }
}

static void put_table(struct writer *writer, struct file_header *header)
{
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!writer->features[feature].size)
            continue;
        put_bytes(&writer->out, &writer->features[feature], sizeof(struct file_section));
        header->features[feature / 64] |= UINT64_C(1) << feature % 64;
    }
}

/* The late features follow the table that says where they are. */
static void put_table_and_sections(struct writer *writer, uint64_t offset,
                                   const struct features *late, struct file_header *header)
{
    size_t table_at = writer->out.len, entries = 0;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++)
        entries += writer->features[feature].size || late->section[feature].len;
    put_room(&writer->out, entries * sizeof(struct file_section));
    put_sections(writer, offset, late);
    size_t end = writer->out.len;
    writer->out.len = table_at;
    put_table(writer, header);
    writer->out.len = end;
}

/* Writes `out` over the old table, which the header disowns meanwhile. */
static int replace_end(struct writer *writer, uint64_t offset, const struct file_header *header)
{
    int result = write_at(writer, 0, &writer->header, sizeof writer->header);
    if (result == 0)
        result = write_at(writer, offset, writer->out.at, writer->out.len);
    return result < 0 ? result : write_at(writer, 0, header, sizeof *header);
}

/* After a failure. The old table had its room on the disk, so this needs no more. */
static void restore_end(struct writer *writer, uint64_t offset, const struct features *late)
{
    struct file_header header = writer->header;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++)
        if (late->section[feature].len)
            writer->features[feature].size = 0;
    writer->out.len = 0;
    put_table(writer, &header);
    if (ftruncate(writer->destination->fd, (off_t)(offset + writer->out.len)) == 0)
        replace_end(writer, offset, &header);
}

static int append_to_file(struct writer *writer, const struct features *late)
{
    struct file_header header = writer->header; /* which has no features */
    uint64_t offset = header.data.offset + header.data.size;
    header.data.size += writer->out.len;
    put_table_and_sections(writer, offset, late, &header);
    int result = replace_end(writer, offset, &header);
    if (result < 0) {
        restore_end(writer, offset, late);
    } else {
        writer->header.data = header.data;
        writer->sink.size = offset + writer->out.len;
    }
    return end_write(writer, result);
}

static int write_file_header(struct writer *writer, const struct described_events *events,
                             const struct features *features)
{
    struct bytes *out = &writer->out;
    struct file_header *header = &writer->header;
    uint32_t attr_size = described_attr_size(events);
    *header = (struct file_header){.magic = PERFDATA_MAGIC,
                                   .size = sizeof *header,
                                   .attr_entry_size = attr_size + sizeof(struct file_section)};
    put_bytes(out, header, sizeof *header);
    VEC_EACH(event, &events->list)
        put_bytes(out, event->ids.at, event->ids.len * sizeof *event->ids.at);

    header->attrs = (struct file_section){out->len, events->list.len * header->attr_entry_size};
    struct file_section ids = {.offset = sizeof *header};
    VEC_EACH(event, &events->list) {
        ids = (struct file_section){ids.offset + ids.size, event->ids.len * sizeof *event->ids.at};
        put_attr(out, &event->attr, attr_size);
        put_bytes(out, &ids, sizeof ids);
    }
    put_sections(writer, 0, features);
    put_padding(out, 0, sizeof(uint64_t));
    header->data.offset = out->len;
    return end_write(writer, write_at(writer, 0, out->at, out->len));
}

/* Either. */

static int send_out(struct writer *writer)
{
    static const struct features none;
    return writer->destination->is_stream ? send_to_stream(writer) : append_to_file(writer, &none);
}

static int writer_begin(struct record_sink *sink, const struct described_events *events,
                        struct features *features, const struct extra_start *start)
{
    struct writer *writer = (struct writer *)sink;
    if (destination_create(writer->destination, &sink->error) < 0)
        return sink->error.code;
    struct compression_feature compression = {.type = COMPRESSION_ZSTD,
                                              .level = (uint32_t)writer->level,
                                              .buffer_size = 2 * (RECORD_SIZE_MAX + 1)};
    if (writer->zstd)
        put_bytes(&features->section[FEATURE_COMPRESSED], &compression, sizeof compression);
    int result = writer->destination->is_stream ? put_stream_header(writer, events, features)
                                                : write_file_header(writer, events, features);
    if (result < 0)
        return result;
    writer->has_start = start != NULL;
    put_opening_records(&writer->out, events, start);
    return send_out(writer);
}

static void writer_commit(struct record_sink *sink, struct notes *notes)
{
    destination_commit(((struct writer *)sink)->destination, notes);
}

static int writer_append(struct record_sink *sink, const struct bytes *records)
{
    struct writer *writer = (struct writer *)sink;
    if (writer->sink.error.code || !records->len)
        return writer->sink.error.code;
    put_records(writer, records);
    record_end(&writer->out, record_begin(&writer->out, RECORD_FINISHED_ROUND, 0));
    return send_out(writer);
}

static int writer_finish(struct record_sink *sink, struct features *features,
                         const struct bytes *extras)
{
    struct writer *writer = (struct writer *)sink;
    if (writer->sink.error.code)
        return writer->sink.error.code;
    if (writer->destination->is_stream)
        put_records(writer, extras);
    else if (writer->has_start || extras->len)
        extras_section_put(&features->section[FEATURE_TACHO], extras);
    if (writer->has_start)
        extra_put_end(&writer->out);
    return writer->destination->is_stream ? send_to_stream(writer)
                                          : append_to_file(writer, features);
}

static void writer_free(struct record_sink *sink)
{
    struct writer *writer = (struct writer *)sink;
    ZSTD_freeCCtx(writer->zstd);
    VEC_FREE(&writer->out);
    free(writer);
}

struct record_sink *writer_new(struct destination *destination, int compression_level)
{
    struct writer *writer = NEW(struct writer);
    writer->sink = (struct record_sink){
        .begin = writer_begin,
        .commit = writer_commit,
        .append = writer_append,
        .finish = writer_finish,
        .free = writer_free,
    };
    writer->destination = destination;
    writer->level = compression_level;
    if (compression_level) {
        writer->zstd = must_have(ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, compression_level);
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
    }
    return &writer->sink;
}
