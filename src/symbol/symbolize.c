#include "symbol/symbolize.h"

#include "support/memory.h"
#include "support/parallel.h"

/* What the debug information says, if it is wanted. */
static size_t described_frames(struct binary *binary, uint64_t offset,
                               struct symbolize_options options, struct source_frame *frames)
{
    if (options.lines)
        return binary_source(binary, offset, frames);
    return options.inlines ? binary_inlines(binary, offset, frames) : 0;
}

/* The symbol table names the outermost frame, as in perf. Without inlined frames, it takes the
 * line of the innermost, as in addr2line. Returns the new depth. */
static size_t join_symbol(const char *symbol, bool inlines, struct source_frame *frames,
                          size_t depth)
{
    if (!depth)
        frames[depth++] = (struct source_frame){0};
    const char *outermost = symbol ?: frames[depth - 1].function;
    depth = inlines ? depth : 1;
    frames[depth - 1].function = outermost;
    return depth;
}

void symbolize(struct binary *binary, uint64_t offset, struct symbolize_options options,
               struct symbolized *out)
{
    if (!binary || !binary_function(binary, offset, &out->function))
        out->function = (struct function){0};
    size_t depth = binary ? described_frames(binary, offset, options, out->frames) : 0;
    out->depth = join_symbol(out->function.name, options.inlines, out->frames, depth);
}

static void symbolize_batch(void *batches, size_t index)
{
    struct symbolize_batch *batch = (struct symbolize_batch *)batches + index;
    struct function *functions = allocate(batch->count, sizeof *functions);
    binary_functions(batch->binary, batch->offsets, batch->count, batch->is_last, functions);
    batch->depths = allocate(batch->count, sizeof *batch->depths);
    bool describes = (batch->options.inlines || batch->options.lines) &&
                     binary_may_have_source(batch->debug_source);
    for (size_t i = 0; i < batch->count; i++) {
        VEC_RESERVE(&batch->frames, batch->frames.len + INLINE_DEPTH_MAX);
        struct source_frame *frames = batch->frames.at + batch->frames.len;
        size_t depth = describes ? described_frames(batch->debug_source, batch->offsets[i],
                                                    batch->options, frames)
                                 : 0;
        batch->has_debug_information |= depth > 0;
        batch->depths[i] =
            (uint8_t)join_symbol(functions[i].name, batch->options.inlines, frames, depth);
        batch->frames.len += batch->depths[i];
    }
    free(functions);
}

void symbolize_batches(struct symbolize_batch *batches, size_t count)
{
    parallel_for(count, symbolize_batch, batches);
}

void symbolize_batch_free(struct symbolize_batch *batch)
{
    free(batch->depths);
    VEC_FREE(&batch->frames);
}
