#include "import/imported.h"

#include <ctype.h>

#include "support/memory.h"
#include "support/numbers.h"

enum { ESCAPE_LENGTH = sizeof "\\xNN" - 1 };

/* The byte that `text` starts with an escape of, or 0. */
static char escaped_byte(const char *text, size_t length)
{
    if (length < ESCAPE_LENGTH || text[0] != '\\' || text[1] != 'x' ||
        !isxdigit((unsigned char)text[2]) || !isxdigit((unsigned char)text[3]))
        return 0;
    long byte = strtol((char[]){text[2], text[3], 0}, NULL, 16);
    return (char)(byte <= ' ' || byte > '~' || byte == ';' || byte == '#' ? byte : 0);
}

const char *imported_text(struct imported *imported, const char *text, size_t length)
{
    if (!length)
        return NULL;
    char *plain = NULL;
    if (unlikely(memchr(text, '\\', length))) {
        char *to = plain = allocate(length, 1);
        for (size_t i = 0; i < length;) {
            char byte = escaped_byte(text + i, length - i);
            *to++ = (char)(byte ?: text[i]);
            i += byte ? ESCAPE_LENGTH : 1;
        }
        length = (size_t)(to - plain);
    }
    uint32_t number = intern_bytes(&imported->texts, plain ?: text, length);
    free(plain);
    return interned_text(&imported->texts, number);
}

uint32_t imported_frame(struct imported *imported, const struct imported_frame *frame)
{
    imported->facts |= (frame->path ? FACT_DSO : 0) | (frame->file ? FACT_LINE : 0);
    return intern_bytes(&imported->frames, frame, sizeof *frame);
}

static int refuse_size(const char *what, uint64_t limit, struct tacho_error *error)
{
    return fail_with(error, -E2BIG, "it has more than %s %s", format_count(limit).text, what);
}

int imported_stack(struct imported *imported, uint32_t *frames, size_t depth, uint32_t *stack,
                   struct tacho_error *error)
{
    if (depth > IMPORTED_DEPTH_MAX)
        return refuse_size("frames in a stack", IMPORTED_DEPTH_MAX, error);
    if (depth && imported_frame_at(imported, frames[depth - 1])->inlined) {
        struct imported_frame outermost = *imported_frame_at(imported, frames[depth - 1]);
        outermost.inlined = false;
        frames[depth - 1] = imported_frame(imported, &outermost);
    }
    uint32_t nameless = depth ? 0 : imported_frame(imported, &(struct imported_frame){0});
    size_t known = imported->stacks.items.len;
    *stack =
        intern_bytes(&imported->stacks, depth ? frames : &nameless, MAX(depth, 1) * sizeof *frames);
    imported->frames_in_stacks += *stack == known ? depth : 0;
    if (imported->frames_in_stacks > IMPORTED_FRAMES_MAX)
        return refuse_size("frames in its distinct stacks", IMPORTED_FRAMES_MAX, error);
    if (MAX(imported->texts.items.len, imported->frames.items.len) > IMPORTED_TEXTS_MAX)
        return refuse_size("distinct names or frames", IMPORTED_TEXTS_MAX, error);
    return 0;
}

int imported_add(struct imported *imported, const struct imported_sample *sample, bool has_time,
                 struct tacho_error *error)
{
    if (imported->samples.len == IMPORTED_SAMPLES_MAX)
        return refuse_size("samples", IMPORTED_SAMPLES_MAX, error);
    if (__builtin_add_overflow(imported->whole_period, MAX(sample->period, sample->count),
                               &imported->whole_period))
        return fail_with(error, -ERANGE, "its numbers add up to more than 64 bits hold");
    imported->has_untimed |= !has_time;
    imported->facts = (imported->facts & ~FACT_TIME) | (imported->has_untimed ? 0 : FACT_TIME) |
                      (sample->comm ? FACT_COMM : 0) | (sample->pid != NO_ID ? FACT_PID : 0) |
                      (sample->tid != NO_ID ? FACT_TID : 0) | (sample->cpu != NO_ID ? FACT_CPU : 0);

    bool may_merge = imported->sample_keys.items.len == imported->samples.len && !has_time;
    size_t number = may_merge ? intern_bytes(&imported->sample_keys, sample,
                                             offsetof(struct imported_sample, count))
                              : imported->samples.len;
    if (number == imported->samples.len) {
        VEC_PUSH(&imported->samples, *sample);
    } else {
        imported->samples.at[number].count += sample->count;
        imported->samples.at[number].period += sample->period;
    }
    return 0;
}

void imported_free(struct imported *imported)
{
    VEC_FREE(&imported->events);
    VEC_FREE(&imported->samples);
    interner_free(&imported->frames);
    interner_free(&imported->stacks);
    interner_free(&imported->texts);
    interner_free(&imported->sample_keys);
    notes_free(&imported->notes);
}
