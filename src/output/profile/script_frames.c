#include "output/profile/script_frames.h"

#include "output/profile/script_fields.h"
#include "output/term/padded.h"
#include "support/printable.h"
#include "symbol/jit.h"
#include "symbol/symbolize.h"

enum { ADDRESS_WIDTH = 16 };

/* What is kept for a location, beside the fields in the key. */
enum { AS_STACK_FRAME = 1 << 20, AS_SAMPLED_FRAME = 1 << 21, AS_VERDICT = 1 << 22 };

struct named_location {
    const struct location *location;
    struct symbolized code;
};

static void name_location(struct named_location *named, const struct frame_texts *texts,
                          uint32_t number, struct symbolize_options options)
{
    named->location = location_at(texts->locations, number);
    symbolize(named->location->binary, named->location->offset, options, &named->code);
}

static char *function_name(const struct frame_texts *texts, const struct source_frame *frame)
{
    return frame->function ? demangle(frame->function, texts->naming.style)
                           : text_copy(UNKNOWN_NAME);
}

static const char *path_of(const struct binary *binary)
{
    if (!binary)
        return UNKNOWN_NAME;
    return binary_is(binary, BINARY_ON_DISK) ? binary_key(binary)->path : binary_name(binary);
}

static void put_printable(struct bytes *out, const char *text)
{
    char *safe = printable(text, "");
    put_text(out, safe);
    free(safe);
}

static void put_address(struct bytes *out, char before, uint64_t address, unsigned fields)
{
    put_u8(out, (uint8_t)before);
    if (fields & FIELD_IP)
        put_number(out, address, 16, ' ', ADDRESS_WIDTH);
}

static void put_names(struct bytes *out, const struct frame_texts *texts,
                      const struct named_location *named, size_t index, unsigned fields)
{
    const struct source_frame *frame = &named->code.frames[index];
    bool inlined = index + 1 < named->code.depth;
    if (fields & FIELD_SYM) {
        char *name = function_name(texts, frame);
        put_u8(out, ' ');
        put_printable(out, name);
        free(name);
    }
    if (fields & FIELD_SYM && fields & FIELD_SYMOFF && named->code.function.name) {
        put_text(out, "+0x");
        put_number(
            out, named->location->offset + named->location->is_return - named->code.function.start,
            16, ' ', 0);
    }
    if (fields & FIELD_DSO || inlined) {
        put_text(out, " (");
        put_printable(out, inlined ? "inlined" : path_of(named->location->binary));
        put_u8(out, ')');
    }
    if (fields & FIELD_SRCLINE) {
        const char *file = frame->file ?: "??";
        put_text(out, "\n  ");
        put_printable(out, texts->naming.style == NAME_FULL ? file : basename(file));
        put_u8(out, ':');
        put_number(out, frame->line, 10, ' ', 0);
    }
}

/* As in perf, a stack shows where code is in its file, and a lone sample where it was in memory.
 * The address of an unmapped location varies, so the caller puts it. */
static void make_text(struct frame_texts *texts, uint32_t location, unsigned fields)
{
    struct named_location named;
    bool in_stack = fields & AS_STACK_FRAME;
    name_location(
        &named, texts, location,
        (struct symbolize_options){in_stack && texts->naming.inlines, fields & FIELD_SRCLINE});
    for (size_t i = 0; i < named.code.depth; i++) {
        if (in_stack && named.location->binary)
            put_address(&texts->texts, '\t',
                        offset_as_shown(named.location->binary, named.location->offset) +
                            named.location->is_return,
                        fields);
        put_names(&texts->texts, texts, &named, i, fields);
        if (in_stack)
            put_u8(&texts->texts, '\n');
    }
}

static uint64_t key_of(uint32_t location, unsigned fields)
{
    return (uint64_t)fields << 32 | location;
}

static void put_kept_text(struct bytes *out, struct frame_texts *texts, uint32_t location,
                          unsigned fields)
{
    const uint64_t *number = map_find(&texts->numbers, key_of(location, fields));
    if (unlikely(!number)) {
        size_t start = texts->texts.len;
        make_text(texts, location, fields);
        VEC_PUSH(&texts->runs, {start, texts->texts.len - start});
        *map_at(&texts->numbers, key_of(location, fields)) = texts->runs.len - 1;
    }
    struct text_run run = texts->runs.at[number ? *number : texts->runs.len - 1];
    if (run.length)
        put_bytes(out, texts->texts.at + run.start, run.length);
}

void put_stack_frame(struct bytes *out, struct frame_texts *texts, const struct frame *frame,
                     unsigned fields)
{
    if (!location_at(texts->locations, frame->location)->binary)
        put_address(out, '\t', frame->address, fields);
    put_kept_text(out, texts, frame->location, fields | AS_STACK_FRAME);
}

void put_stack_marker(struct bytes *out, const char *name, unsigned fields)
{
    put_address(out, '\t', 0, fields);
    if (fields & FIELD_SYM) {
        put_u8(out, ' ');
        put_text(out, name);
    }
    put_text(out, fields & FIELD_DSO ? " (" UNKNOWN_NAME ")\n" : "\n");
}

void put_sampled_frame(struct bytes *out, struct frame_texts *texts, const struct frame *frame,
                       unsigned fields)
{
    put_address(out, ' ', frame->address, fields);
    put_kept_text(out, texts, frame->location, fields | AS_SAMPLED_FRAME);
}

void put_branch_end(struct bytes *out, struct frame_texts *texts, const struct frame *frame)
{
    size_t space = out->len; /* that the kept text starts with */
    put_kept_text(out, texts, frame->location, FIELD_SYM | FIELD_SYMOFF | AS_SAMPLED_FRAME);
    memmove(out->at + space, out->at + space + 1, --out->len - space);
}

bool location_is_wanted(struct frame_texts *texts, uint32_t location, const struct filter *filter)
{
    const uint64_t *verdict = map_find(&texts->numbers, key_of(location, AS_VERDICT));
    if (verdict)
        return *verdict;
    struct named_location named;
    name_location(&named, texts, location,
                  (struct symbolize_options){texts->naming.inlines, texts->naming.lines});
    const struct binary *binary = named.location->binary;
    char *symbol = function_name(texts, &named.code.frames[0]);
    struct code_names code = {binary ? binary_name(binary) : UNKNOWN_NAME, path_of(binary), symbol,
                              named.code.frames[0].file, named.code.frames[0].line};
    bool wanted = filter_takes_code(filter, &code);
    free(symbol);
    *map_at(&texts->numbers, key_of(location, AS_VERDICT)) = wanted;
    return wanted;
}

bool location_is_excluded(struct frame_texts *texts, uint32_t location, const struct filter *filter)
{
    const uint64_t *verdict = map_find(&texts->exclusions, location);
    if (verdict)
        return *verdict;
    struct named_location named;
    name_location(&named, texts, location,
                  (struct symbolize_options){texts->naming.inlines, false});
    bool excluded = false;
    for (size_t i = 0; i < named.code.depth; i++) {
        char *symbol = function_name(texts, &named.code.frames[i]);
        excluded |= filter_excludes(filter, symbol);
        free(symbol);
    }
    *map_at(&texts->exclusions, location) = excluded;
    return excluded;
}

void frame_texts_free(struct frame_texts *texts)
{
    map_free(&texts->numbers);
    map_free(&texts->exclusions);
    VEC_FREE(&texts->runs);
    VEC_FREE(&texts->texts);
}
