#include "symbol/carried_source.h"

#include "support/memory.h"
#include "symbol/binary_state.h"

union frame_span {
    uint64_t packed;
    struct {
        uint32_t first, count;
    };
};

bool binary_is_out_of_reach(struct binary *binary)
{
    struct image *image = binary_lock(binary);
    bool is_out = image && image_is_through_process(image);
    binary_unlock(binary);
    return is_out;
}

static const char *kept_or_null(struct binary *binary, const char *text)
{
    return text && *text ? binary_keep_text(binary, text) : NULL;
}

static void add_frame(struct binary *binary, uint64_t offset, const struct source_frame *frame)
{
    struct carried_source *source = &binary->carried_source;
    union frame_span *span = (union frame_span *)map_at(&source->runs, offset);
    if (!span->count || source->last_offset != offset)
        *span = (union frame_span){.first = (uint32_t)source->frames.len};
    source->last_offset = offset;
    if (span->count == INLINE_DEPTH_MAX)
        return;
    span->count++;
    VEC_PUSH(&source->frames, {kept_or_null(binary, frame->function),
                               kept_or_null(binary, frame->file), frame->line});
}

void binary_carry_source(struct binary *binary, uint64_t offset, const struct source_frame *frame)
{
    binary_lock(binary);
    binary->carried_source.is_given = true;
    if (frame)
        add_frame(binary, offset, frame);
    binary_unlock(binary);
}

bool binary_has_carried_source(struct binary *binary)
{
    binary_lock(binary);
    bool is_given = binary->carried_source.is_given;
    binary_unlock(binary);
    return is_given;
}

size_t binary_carried_source(struct binary *binary, uint64_t offset, bool with_lines,
                             struct source_frame frames[INLINE_DEPTH_MAX])
{
    const struct carried_source *source = &binary->carried_source;
    binary_lock(binary);
    const uint64_t *packed = map_find(&source->runs, offset);
    union frame_span span = {packed ? *packed : 0};
    for (uint32_t i = 0; i < span.count; i++) {
        const struct source_frame *frame = &source->frames.at[span.first + i];
        frames[i] = with_lines ? *frame : (struct source_frame){.function = frame->function};
    }
    binary_unlock(binary);
    return span.count;
}

void carried_source_free(struct carried_source *source)
{
    VEC_FREE(&source->frames);
    map_free(&source->runs);
}
