#include "import/import.h"

#include "import/formats.h"

/* The strictest first. */
static const struct import_format *const formats[] = {&pprof_format, &script_format,
                                                      &folded_format};

static int refuse(struct cursor head, struct tacho_error *error)
{
    if (!head.left)
        return fail_with(error, -ENODATA, "it is empty");
    uint16_t mark = take_u16(&head);
    error_describe(error, -EINVAL,
                   "it is not a perf.data recording, `perf script` text, folded stacks or pprof");
    error_remedy(error,
                 mark == 0xfeff || mark == 0xfffe
                     ? "It is in UTF-16: save it as UTF-8."
                     : "Name a file of one of those kinds, plain or packed by gzip or zstd.");
    return -EINVAL;
}

/* No recording has so many samples, so those numbers are something else. */
static void doubt_huge_counts(struct imported *imported)
{
    uint64_t *counts = allocate(imported->events.len, sizeof *counts);
    VEC_EACH(sample, &imported->samples)
        imported->events.at[sample->event].lacks_counts |=
            (counts[sample->event] += sample->count) > INT32_MAX;
    free(counts);
}

int import_profile(struct imported *imported, const struct input *input, struct tacho_error *error)
{
    *imported = (struct imported){0};
    void *bytes = reallocate(NULL, LINE_SIZE_MAX, 1);
    struct cursor head = cursor_over(bytes, input_peek(input, bytes, LINE_SIZE_MAX));
    size_t format = 0;
    while (format < COUNT_OF(formats) && !formats[format]->fits(head))
        format++;
    int status = format < COUNT_OF(formats) ? formats[format]->read(imported, input, head, error)
                                            : refuse(head, error);
    free(bytes);
    imported->format = format < COUNT_OF(formats) ? formats[format]->name : NULL;
    doubt_huge_counts(imported);
    if (!imported->events.len)
        VEC_PUSH(&imported->events, {.unit = UNIT_UNKNOWN});
    return input_explain(input, status, error);
}
