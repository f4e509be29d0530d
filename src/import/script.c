/* The text of `perf script`: a line that starts each sample, and maybe one for each frame. */
#include "base/text.h"
#include "import/formats.h"
#include "import/script_line.h"
#include "perfdata/extras.h"
#include "symbol/demangle.h"

#define SIDEBAND_MARK "PERF_RECORD_"
#define LOST_MARK SIDEBAND_MARK "LOST lost "

enum { SURVEYED_LINES_MAX = 1000 };

struct stacked_frame {
    struct imported_frame frame;
    uint64_t address;
};

struct script_reader {
    struct imported *imported;
    struct lines lines;
    enum sample_sign sign; /* that each sample's first line has */
    struct map event_of_name;

    /* The sample whose frames may go on. */
    uint64_t first_line; /* 0 if there is none */
    struct imported_sample sample;
    const char *event;
    bool has_period, has_stack, is_inferred;
    VEC(struct stacked_frame) stack;
    VEC(uint32_t) numbers;
};

/* Comments, and what other options put among the samples. */
static bool is_aside(const char *text)
{
    if (text[0] == '\t')
        return text[1] == '\t' && text[2] == '[';
    return text[0] == '#' || text[0] == '|' || strstr(text, SIDEBAND_MARK);
}

/* Pasted text may have lost its indentation. */
static bool is_frame(const char *text, struct frame_line *frame)
{
    parse_frame_line(text, frame);
    return *text == '\t' ||
           (frame->has_address && (*text == ' ' || frame->path.length || frame->is_marked_inlined));
}

/* What the first lines show. */
struct script_survey {
    unsigned lines, fitting;
    bool names_code;
    enum sample_sign sign;
};

static struct script_survey survey_head(struct cursor head)
{
    struct script_survey survey = {0};
    struct lines lines = lines_of_head(head);
    for (char *text; survey.lines < SURVEYED_LINES_MAX && lines_next(&lines, &text, NULL) > 0;) {
        struct sample_line line = {0};
        struct source_line source;
        struct frame_line frame;
        if (!*text || is_aside(text) || (survey.fitting && parse_source_line(text, &source)))
            continue;
        if (*text != '\t')
            parse_sample_line(text, &line);
        /* A folded stack, too, may have a word that ends in a colon. */
        if (line.sign == SIGN_EVENT && !line.frame && !line.has_period && line.tid == NO_ID &&
            !text_ends_with(text, ":"))
            line.sign = SIGN_NONE;
        if (line.sign == SIGN_IP && line.frame &&
            !strpbrk(line.frame, " \t")) /* or a padded count */
            line = (struct sample_line){0};
        survey.sign = MAX(survey.sign, line.sign);
        survey.lines++;
        bool has_frame =
            line.frame || (is_frame(text, &frame) && (frame.has_address || frame.path.length));
        survey.fitting += has_frame || (line.sign && (!strchr(text, ';') || line.event.length));
        survey.names_code |= has_frame;
    }
    lines_free(&lines);
    return survey;
}

static bool fits(struct cursor head)
{
    struct script_survey survey = survey_head(head);
    return (survey.names_code || survey.sign == SIGN_TIME) &&
           survey.fitting >= survey.lines - survey.fitting;
}

static const char *keep(struct script_reader *reader, struct text_part part)
{
    return imported_text(reader->imported, part.at, part.length);
}

static void take_aside(struct imported *imported, const char *text)
{
    const struct {
        const char *label, **value;
    } facts[] = {
        {"# hostname : ", &imported->host},
        {"# cmdline : ", &imported->command},
        {"# cpudesc : ", &imported->cpu},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (text_starts_with(text, facts[i].label))
            *facts[i].value = imported_text(imported, text + strlen(facts[i].label),
                                            strlen(text) - strlen(facts[i].label));
    const char *lost = strstr(text, LOST_MARK);
    imported->lost += lost ? strtoull(lost + strlen(LOST_MARK), NULL, 10) : 0;
    imported->facts |= lost ? FACT_LOSSES : 0;
}

static bool is_clock(const char *event)
{
    static const char *const clocks[] = {"cpu-clock", "task-clock", OFF_CPU_EVENT, RUN_QUEUE_EVENT,
                                         UNSAMPLED_EVENT};
    for (size_t i = 0; event && i < COUNT_OF(clocks); i++)
        if (text_starts_with(event, clocks[i]) && strchr(":/", event[strlen(clocks[i])]))
            return true;
    return false;
}

static int take_event(struct script_reader *reader, struct tacho_error *error)
{
    struct imported *imported = reader->imported;
    uint64_t *known = map_at(&reader->event_of_name, (uintptr_t)reader->event);
    if (!*known) {
        if (imported->events.len == IMPORTED_EVENTS_MAX)
            return fail_with(error, -E2BIG, "it has more than %d events", IMPORTED_EVENTS_MAX);
        VEC_PUSH(&imported->events,
                 {reader->event, .unit = !reader->has_period       ? UNIT_UNKNOWN
                                         : is_clock(reader->event) ? UNIT_NS
                                                                   : UNIT_EVENTS});
        *known = imported->events.len;
    }
    reader->sample.event = (uint32_t)*known - 1;
    imported->events.at[reader->sample.event].has_stacks |= reader->has_stack;
    return 0;
}

/* An inlined function is in the binary of the frame at its address. Where the debug information and
 * the symbols disagree on a name, perf marks even that frame as inlined. */
static void number_frames(struct script_reader *reader)
{
    struct stacked_frame *stack = reader->stack.at;
    size_t depth = reader->stack.len;
    VEC_RESERVE(&reader->numbers, depth);
    for (size_t i = depth; i--;) {
        struct imported_frame *frame = &stack[i].frame;
        frame->inlined &= i + 1 < depth && stack[i + 1].address == stack[i].address;
        if (frame->inlined && !frame->path)
            frame->path = stack[i + 1].frame.path;
        reader->numbers.at[i] = imported_frame(reader->imported, frame);
    }
}

static int end_sample(struct script_reader *reader, struct tacho_error *error)
{
    uint64_t first_line = reader->first_line;
    reader->first_line = 0;
    if (first_line && !reader->sign && !reader->stack.len)
        lines_leave_out(&reader->lines, first_line);
    if (!first_line || (!reader->sign && !reader->stack.len))
        return 0;
    number_frames(reader);
    return take_event(reader, error)
               ?: imported_stack(reader->imported, reader->numbers.at, reader->stack.len,
                                 &reader->sample.stack, error)
               ?: imported_add(reader->imported, &reader->sample, reader->sign == SIGN_TIME, error);
}

static void push_frame(struct script_reader *reader, const struct frame_line *line)
{
    struct imported_frame frame = {
        .function = keep(reader, line->function),
        .path = keep(reader, line->path),
        .inlined = line->is_marked_inlined,
        .inferred = reader->is_inferred,
        .in_kernel = line->address >> 63,
    };
    if (frame.function && text_equal(frame.function, "[inferred]")) {
        reader->is_inferred = true;
        return;
    }
    if (frame.function && strchr(frame.function, '@'))
        frame.function =
            keep(reader, (struct text_part){frame.function, unversioned_length(frame.function)});
    if (reader->stack.len <= IMPORTED_DEPTH_MAX)
        VEC_PUSH(&reader->stack, {frame, line->address});
}

static void begin_sample(struct script_reader *reader, const struct sample_line *line)
{
    reader->first_line = reader->lines.number;
    reader->sample = (struct imported_sample){line->time_ns,
                                              keep(reader, line->comm),
                                              line->pid,
                                              line->tid,
                                              line->cpu,
                                              .count = 1,
                                              .period = line->has_period ? line->period : 1};
    reader->event = keep(reader, line->event);
    reader->has_period = line->has_period;
    reader->has_stack = reader->is_inferred = false;
    reader->stack.len = 0;
    if (line->frame) {
        struct frame_line frame;
        parse_frame_line(line->frame, &frame);
        push_frame(reader, &frame);
    }
}

/* What seemed a frame on the first line was a data address. */
static void take_frame(struct script_reader *reader, const struct frame_line *frame)
{
    if (!reader->first_line && !reader->sign)
        begin_sample(reader, &(struct sample_line){.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID});
    if (!reader->first_line) {
        lines_leave_out(&reader->lines, reader->lines.number);
        return;
    }
    if (!reader->has_stack)
        reader->stack.len = 0;
    reader->has_stack = true;
    push_frame(reader, frame);
}

static void take_source(struct script_reader *reader, const struct source_line *source)
{
    struct imported_frame *frame = &reader->stack.at[reader->stack.len - 1].frame;
    frame->file = keep(reader, source->file);
    frame->line = frame->file ? source->number : 0;
    frame->inlined |= source->is_marked_inlined;
}

static int take_line(struct script_reader *reader, const char *text, struct tacho_error *error)
{
    if (!*text)
        return reader->sign ? 0 : end_sample(reader, error);
    if (is_aside(text)) {
        take_aside(reader->imported, text);
        return 0;
    }
    struct sample_line line = {0};
    struct source_line source;
    struct frame_line frame;
    if (*text != '\t')
        parse_sample_line(text, &line);
    bool starts =
        reader->sign ? line.sign >= reader->sign : !reader->first_line || !reader->stack.len;
    if (*text != '\t' && starts) {
        int status = end_sample(reader, error);
        begin_sample(reader, &line);
        return status;
    }
    if (reader->first_line && reader->stack.len && parse_source_line(text, &source))
        take_source(reader, &source);
    else if (is_frame(text, &frame))
        take_frame(reader, &frame);
    else if (*text != ' ' || !reader->has_stack) /* or else the fields that follow a stack */
        lines_leave_out(&reader->lines, reader->lines.number);
    return 0;
}

static int read_script(struct imported *imported, const struct input *input, struct cursor head,
                       struct tacho_error *error)
{
    struct script_reader reader = {imported, {.input = input}, .sign = survey_head(head).sign};
    imported->hides_unsampled = true;
    int status;
    for (char *text; (status = lines_next(&reader.lines, &text, error)) > 0 &&
                     (status = take_line(&reader, text, error)) == 0;)
        continue;
    if (!status && !input_is_cut(input))
        status = end_sample(&reader, error);
    lines_add_notes(&reader.lines, "a sample", &imported->notes);
    lines_free(&reader.lines);
    map_free(&reader.event_of_name);
    VEC_FREE(&reader.stack);
    VEC_FREE(&reader.numbers);
    return status;
}

const struct import_format script_format = {"perf script", fits, read_script};
