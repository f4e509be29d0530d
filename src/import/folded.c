/* Folded stacks: on each line, frames from the outermost on with ';' between, and a number. */
#include <ctype.h>
#include <limits.h>

#include "base/text.h"
#include "import/formats.h"

enum { FRACTION_SCALE = 1000000, LIKELY_COUNT_MAX = 100000 };

struct stack_line {
    const char *stack, *end;
    uint64_t whole, fraction; /* of FRACTION_SCALE */
};

struct folded_reader {
    struct imported *imported;
    VEC(uint32_t) frames;
    bool starts_with_threads;
};

/* Splits off the number that the text ends with. A sample with no stack has only a space before. */
static bool parse_line(const char *text, const char *end, struct stack_line *line)
{
    const char *number = end;
    while (number > text && !isblank((unsigned char)number[-1]))
        number--;
    *line = (struct stack_line){.stack = text + strspn(text, " \t"), .end = number};
    line->stack = MIN(line->stack, line->end);
    while (line->end > line->stack && isblank((unsigned char)line->end[-1]))
        line->end--;
    if (!isdigit((unsigned char)*number) || number == text)
        return false;
    char *rest;
    line->whole = strtoull(number, &rest, 10);
    if (rest < end && *rest == '.')
        for (uint64_t unit = FRACTION_SCALE; ++rest < end && isdigit((unsigned char)*rest);)
            line->fraction += (uint64_t)(*rest - '0') * (unit /= 10);
    return rest == end;
}

static bool is_remark(const char *text)
{
    struct stack_line line;
    return !*text ||
           (*text == '#' && (!strchr(text, ';') || !parse_line(text, strchr(text, 0), &line)));
}

/* The functions that a thread starts in, and what marks a stack as lacking those. */
static bool is_root(const char *frame)
{
    static const char *const roots[] = {"_start",
                                        "__libc_start_main",
                                        "__libc_start_main_impl",
                                        "__libc_start_call_main",
                                        "_dl_start_user",
                                        "clone",
                                        "clone3",
                                        "__clone",
                                        "__clone3",
                                        "__GI___clone",
                                        "__GI___clone3",
                                        "thread_start",
                                        "start_thread",
                                        "ret_from_fork",
                                        "ret_from_fork_asm",
                                        "secondary_startup_64",
                                        "secondary_startup_64_no_verify",
                                        "common_startup_64",
                                        "runtime.goexit",
                                        "runtime.goexit.abi0",
                                        "[truncated]"};
    size_t length = strcspn(frame, "@; \t");
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (length == strlen(roots[i]) && !memcmp(frame, roots[i], length))
            return true;
    return false;
}

/* What the first lines show. */
struct folded_survey {
    unsigned lines, stacks, with_two_numbers;
    unsigned roots_first, roots_second;
};

static struct folded_survey survey_head(struct cursor head)
{
    struct folded_survey survey = {0};
    struct lines lines = lines_of_head(head);
    for (char *text; lines_next(&lines, &text, NULL) > 0;) {
        struct stack_line line, shorter;
        survey.lines += !is_remark(text);
        if (is_remark(text) || !parse_line(text, strchr(text, 0), &line))
            continue;
        const char *second = strchr(line.stack, ';');
        survey.stacks++;
        survey.with_two_numbers += line.end > line.stack && parse_line(text, line.end, &shorter);
        survey.roots_first += is_root(line.stack);
        survey.roots_second += second && *line.stack != '[' && is_root(second + 1);
    }
    lines_free(&lines);
    return survey;
}

static bool fits(struct cursor head)
{
    struct folded_survey survey = survey_head(head);
    return survey.stacks > survey.lines / 2 && !memchr(head.at, 0, MIN(head.left, PATH_MAX));
}

/* py-spy writes "solve (model.py:12)". Returns the length of the function's name. */
static size_t take_python_place(struct imported *imported, const char *name, size_t length,
                                struct imported_frame *frame)
{
    const char *open = memmem(name, length, " (", strlen(" (")), *end = name + length - 1;
    if (!open || open == name || *end != ')')
        return length;
    const char *file = open + strlen(" ("), *digits = end;
    while (isdigit((unsigned char)digits[-1]))
        digits--;
    bool has_line = digits < end && digits[-1] == ':';
    const char *file_end = has_line ? digits - 1 : end;
    if (file_end == file || (!has_line && file_end[-1] != '>' &&
                             !memmem(file, (size_t)(file_end - file), ".py", strlen(".py"))))
        return length;
    frame->path = imported_text(imported, file, (size_t)(file_end - file));
    frame->line = has_line ? (uint32_t)strtoul(digits, NULL, 10) : 0;
    frame->file = frame->line ? frame->path : NULL;
    return (size_t)(open - name);
}

/* FlameGraph's marks, as in name_[k], tell the kind of code. */
static uint32_t frame_named(struct imported *imported, const char *name, size_t length,
                            bool inferred)
{
    enum { MARK_LENGTH = sizeof "_[k]" - 1 };
    struct imported_frame frame = {.inferred = inferred};
    const char *mark = name + length - MIN(length, MARK_LENGTH);
    if (length > MARK_LENGTH && text_starts_with(mark, "_[") && strchr("kijw01", mark[2]) &&
        mark[3] == ']') {
        frame.in_kernel = mark[2] == 'k';
        frame.inlined = mark[2] == 'i';
        length -= MARK_LENGTH;
    }
    length = take_python_place(imported, name, length, &frame);
    frame.function = imported_text(imported, name, length);
    return imported_frame(imported, &frame);
}

static int take_stack(struct folded_reader *reader, const struct stack_line *line,
                      struct imported_sample *sample, struct tacho_error *error)
{
    static const char marker[] = "[inferred]";
    reader->frames.len = 0;
    bool inferred = false;
    for (const char *end = line->end; end > line->stack;) {
        const char *before = memrchr(line->stack, ';', (size_t)(end - line->stack));
        const char *name = before ? before + 1 : line->stack;
        size_t length = (size_t)(end - name);
        if (!before && reader->starts_with_threads)
            sample->comm = imported_text(reader->imported, name, length);
        else if (length == strlen(marker) && text_starts_with(name, marker))
            inferred = true;
        else if (length)
            VEC_PUSH(&reader->frames, frame_named(reader->imported, name, length, inferred));
        end = before ?: line->stack;
    }
    return imported_stack(reader->imported, reader->frames.at, reader->frames.len, &sample->stack,
                          error);
}

static uint64_t scaled(uint64_t whole, uint64_t fraction)
{
    return whole < UINT64_MAX / FRACTION_SCALE - 1 ? whole * FRACTION_SCALE + fraction : UINT64_MAX;
}

/* A fraction shows that the numbers are no counts of samples. */
static void go_over_to_fractions(struct imported *imported)
{
    imported->events.at[0].lacks_counts = true;
    notes_add(&imported->notes, NOTE_SCOPE, "millionths",
              "The stacks' numbers have fractions, so their sums are in millionths.");
    imported->whole_period = scaled(imported->whole_period, 0);
    VEC_EACH(sample, &imported->samples)
        sample->period = scaled(sample->period, 0);
}

static int take_line(struct folded_reader *reader, const struct stack_line *line,
                     struct tacho_error *error)
{
    struct imported *imported = reader->imported;
    const struct imported_event *event = imported->events.at;
    if (line->fraction && !event->lacks_counts)
        go_over_to_fractions(imported);
    struct imported_sample sample = blank_sample();
    sample.count = line->whole ?: 1;
    sample.period = event->lacks_counts ? scaled(line->whole, line->fraction) : line->whole;
    if (sample.period == UINT64_MAX)
        return fail_with(error, -ERANGE, "it has a number that is too large");
    if (!sample.period)
        return 0;
    return take_stack(reader, line, &sample, error)
               ?: imported_add(imported, &sample, false, error);
}

static int read_folded(struct imported *imported, const struct input *input, struct cursor head,
                       struct tacho_error *error)
{
    struct folded_survey survey = survey_head(head);
    if (survey.stacks > 1 && survey.with_two_numbers == survey.stacks) {
        error_describe(error, -EINVAL, "each of its stacks has two numbers, as from difffolded.pl");
        error_remedy(error, "Give the two files that it was made of to `tacho diff`.");
        return -EINVAL;
    }
    /* Nothing calls a root, so what stands before one is the thread's name. */
    struct folded_reader reader = {imported, .starts_with_threads =
                                                 survey.roots_second && !survey.roots_first};
    imported->hides_inlines = true;
    VEC_PUSH(&imported->events, {.unit = UNIT_UNKNOWN, .has_stacks = true});
    struct lines lines = {.input = input};
    int status;
    for (char *text; (status = lines_next(&lines, &text, error)) > 0;) {
        struct stack_line line;
        if (is_remark(text))
            continue;
        if (!parse_line(text, strchr(text, 0), &line))
            lines_leave_out(&lines, lines.number);
        else if ((status = take_line(&reader, &line, error)) < 0)
            break;
    }
    /* stackcollapse-perf.pl adds up periods, and other tools bytes or nanoseconds. */
    imported->events.at[0].lacks_counts |=
        imported->whole_period > (uint64_t)LIKELY_COUNT_MAX * imported->samples.len;
    lines_add_notes(&lines, "a folded stack", &imported->notes);
    lines_free(&lines);
    VEC_FREE(&reader.frames);
    return status;
}

const struct import_format folded_format = {"folded stacks", fits, read_folded};
