#include "perfdata/stream.h"

#include <ctype.h>

#include "perfdata/decode.h"

enum {
    BLOCK_SIZE = 512 * 1024,
    READ_SIZE = 128 * 1024, /* so that it is still in the cache when it is cut into records */
    HEADER_SIZE = sizeof(struct perf_event_header),
};

static size_t available(const struct window *window)
{
    return window->end - window->start;
}

static uint8_t *new_block(struct stream *stream)
{
    return stream->spare.len ? stream->spare.at[--stream->spare.len]
                             : reallocate(NULL, BLOCK_SIZE, 1);
}

/* Returns how many bytes can be added. What is left of a full block is less than a record. */
static size_t make_room(struct stream *stream, struct window *window)
{
    if (window->end == BLOCK_SIZE) {
        uint8_t *block = new_block(stream);
        memcpy(block, window->block + window->start, available(window));
        VEC_PUSH(&stream->used, window->block);
        *window = (struct window){.block = block, .end = available(window)};
    }
    return BLOCK_SIZE - window->end;
}

void stream_start(struct stream *stream, const struct input *input, uint64_t offset, uint64_t limit)
{
    *stream = (struct stream){.input = input, .offset = offset, .limit = limit};
    stream->stored.block = new_block(stream);
}

static bool finish(struct stream *stream, enum stream_end end)
{
    stream->end = end;
    return false;
}

static bool read_more(struct stream *stream)
{
    struct window *window = &stream->stored;
    size_t room = make_room(stream, window);
    room = MIN(MIN(room, READ_SIZE), stream->limit - stream->offset);
    ssize_t got = input_read_some(stream->input, window->block + window->end, room, stream->offset);
    if (got > 0) {
        window->end += (size_t)got;
        stream->offset += (uint64_t)got;
        return true;
    }
    stream->read_error = (int)-got;
    bool at_limit = stream->limit == UINT64_MAX || stream->offset == stream->limit;
    bool whole = at_limit && !available(window) && !available(&stream->decompressed);
    return finish(stream, got < 0 ? STREAM_UNREADABLE : whole ? STREAM_COMPLETE : STREAM_CUT);
}

/* All the compressed records of a recording are one zstd stream, which perf never closes. */
static bool decompress_more(struct stream *stream)
{
    struct window *window = &stream->decompressed;
    ZSTD_outBuffer out = {.size = make_room(stream, window)};
    out.dst = window->block + window->end;
    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->compressed)))
        return finish(stream, STREAM_DAMAGED);
    window->end += out.pos;
    stream->zstd_has_more = out.pos == out.size || stream->compressed.pos < stream->compressed.size;
    stream->decompressed_bytes += out.pos;
    if (stream->decompressed_bytes >
        DECOMPRESSED_ALLOWANCE + stream->compressed_bytes * DECOMPRESSED_RATIO_MAX)
        return finish(stream, STREAM_TOO_LARGE);
    return true;
}

static void start_decompressing(struct stream *stream, const void *record)
{
    struct cursor body = record_body(record);
    if (record_header(record).type == RECORD_COMPRESSED2)
        body = take_cursor(&body, take_u64(&body));
    if (body.overrun) {
        finish(stream, STREAM_DAMAGED);
        return;
    }
    if (!stream->zstd) {
        stream->zstd = must_have(ZSTD_createDCtx());
        stream->decompressed.block = new_block(stream);
    }
    stream->compressed = (ZSTD_inBuffer){.src = body.at, .size = body.left};
    stream->compressed_bytes += body.left;
    stream->zstd_has_more = true;
}

/* `perf record -o - 2>&1` leaves its closing words after the last record. */
static bool is_closing_text(const struct stream *stream, const struct window *window)
{
    for (size_t i = window->start; i < window->end; i++)
        if (!isprint(window->block[i]) && !isspace(window->block[i]))
            return false;
    return stream->limit == UINT64_MAX && window == &stream->stored;
}

/* NULL if the window does not hold a whole record. */
static inline const void *take_record(struct stream *stream, struct window *window)
{
    if (available(window) < HEADER_SIZE)
        return NULL;
    const void *record = window->block + window->start;
    struct perf_event_header header = record_header(record);
    if (unlikely(header.size < HEADER_SIZE || !header.type || header.type >= RECORD_TYPE_END)) {
        finish(stream, is_closing_text(stream, window) ? STREAM_COMPLETE : STREAM_DAMAGED);
        return NULL;
    }
    if (available(window) < header.size)
        return NULL;
    window->start += header.size;
    return record;
}

static bool is_compressed(const void *record)
{
    uint32_t type = record_header(record).type;
    return type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

const void *stream_next(struct stream *stream)
{
    while (stream->end == STREAM_OPEN) {
        const void *record = take_record(stream, &stream->decompressed);
        if (record || stream->end)
            return record;
        if (stream->zstd_has_more) {
            decompress_more(stream);
            continue;
        }
        record = take_record(stream, &stream->stored);
        if (record && !is_compressed(record))
            return record;
        if (record)
            start_decompressing(stream, record);
        else if (!stream->end)
            read_more(stream);
    }
    return NULL;
}

/* Lets the bytes pass through one block, as they may be many and nothing points to them. */
static bool read_payload(struct stream *stream, uint8_t *copy, uint64_t size)
{
    if (size > stream->limit - stream->offset)
        return false;
    if (!copy && stream->input->seekable) {
        if (!input_holds(stream->input, stream->offset, size))
            return false;
        stream->offset += size;
        return true;
    }
    uint8_t *scratch = new_block(stream);
    uint64_t done = 0;
    for (size_t got = 1; got && done < size; done += got)
        got = input_read(stream->input, copy ? copy + done : scratch, MIN(size - done, BLOCK_SIZE),
                         stream->offset + done);
    VEC_PUSH(&stream->spare, scratch);
    stream->offset += done;
    return done == size;
}

bool stream_payload(struct stream *stream, void *copy, uint64_t size)
{
    struct window *window = &stream->stored;
    size_t at_hand = MIN(size, available(window));
    if (copy)
        copy = mempcpy(copy, window->block + window->start, at_hand);
    window->start += at_hand;
    return at_hand == size || read_payload(stream, copy, size - at_hand) ||
           finish(stream, STREAM_CUT);
}

void stream_release(struct stream *stream)
{
    size_t dead = stream->used_before_release;
    for (size_t i = 0; i < stream->used.len; i++) {
        if (i < dead)
            VEC_PUSH(&stream->spare, stream->used.at[i]);
        else
            stream->used.at[i - dead] = stream->used.at[i];
    }
    stream->used.len -= dead;
    stream->used_before_release = stream->used.len;
}

size_t stream_held_bytes(const struct stream *stream)
{
    return (stream->used.len - stream->used_before_release) * BLOCK_SIZE;
}

uint64_t stream_position(const struct stream *stream)
{
    return stream->offset - available(&stream->stored);
}

void stream_free(struct stream *stream)
{
    VEC_EACH(block, &stream->used)
        free(*block);
    VEC_EACH(block, &stream->spare)
        free(*block);
    VEC_FREE(&stream->used);
    VEC_FREE(&stream->spare);
    free(stream->stored.block);
    free(stream->decompressed.block);
    ZSTD_freeDCtx(stream->zstd);
    *stream = (struct stream){0};
}
