#include "output/profile/script.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/profile/script_frames.h"
#include "output/profile/trace_fields.h"
#include "output/term/padded.h"
#include "replay/field_reader.h"
#include "replay/time_of_day.h"
#include "support/printable.h"

enum {
    BATCH_SIZE = 1 << 16,
    COMM_WIDTH = 16,
    ID_WIDTH = 5,
    PERIOD_WIDTH = 10,
    WORD_WIDTH = 16,
    EVENT_WIDTH_MAX = 512
};

/* Made at an event's first sample. */
struct event_layout {
    char *name;
    unsigned fields;
    bool shows_stack;
    struct trace_printer *printer;
};

struct script {
    struct replay *replay;
    const struct script_options *options;
    FILE *stream;
    struct bytes out;
    struct frame_texts frames;
    struct field_reader fields;
    VEC(struct event_layout) events;
    VEC(char *) comms; /* by thread */
    size_t name_width;
    unsigned fields_shown;
    uint64_t samples_taken;
    uint64_t day_offset;
    bool has_begun;
    bool lacks_day; /* which a field needs */
};

static void put_header_once(struct script *script)
{
    if (script->has_begun || !script->options->header)
        return;
    script->has_begun = true;
    char *description = replay_describe(script->replay);
    put_text(&script->out, description);
    free(description);
}

/* tacho records every sample's CPU. perf does for tracepoints, for whole CPUs, and on request. */
static unsigned fields_of(const struct script *script, const struct perf_event_attr *attr)
{
    const struct header *header = replay_header(script->replay);
    struct perf_event_attr shown = *attr;
    if (script->options->cpu_on_request && text_starts_with(header->tool ?: "", "tacho") &&
        (attr->inherit || attr->enable_on_exec) && !(attr->sample_type & PERF_SAMPLE_RAW) &&
        !strstr(header->command ?: "", " --sample-cpu"))
        shown.sample_type &= ~(uint64_t)PERF_SAMPLE_CPU;
    return script_fields_of(&script->options->fields, &shown);
}

static struct event_layout make_layout(struct script *script, const struct replayed_sample *sample)
{
    struct replay *replay = script->replay;
    const struct perf_event_attr *attr = &sample->event->attr;
    struct event_layout layout = {printable(sample->event->name, ""),
                                  .fields = fields_of(script, attr)};
    layout.shows_stack = attr_has_stacks(attr) && !script->options->hide_callers;
    script->frames.locations = replay_locations(replay);
    script->fields_shown |= layout.fields;
    script->lacks_day |= layout.fields & FIELD_TOD &&
                         !time_of_day_offset(replay_header(replay), &script->day_offset);
    if (layout.fields & FIELD_TRACE && sample->sample->raw.left)
        layout.printer =
            trace_printer_new(replay_header(replay), sample->event, sample->sample->raw,
                              replay_spaces(replay), replay_notes(replay));
    if (layout.fields & FIELD_CPU && !(attr->sample_type & PERF_SAMPLE_CPU))
        note_no_cpus(replay_notes(replay));
    if (layout.fields & FIELD_ADDR && !(attr->sample_type & PERF_SAMPLE_ADDR))
        notes_add(replay_notes(replay), NOTE_CAVEAT, "no-addresses",
                  "Samples have no data addresses, so addr is 0.");
    if (layout.fields & FIELD_WEIGHT && !(attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE))
        notes_add(replay_notes(replay), NOTE_CAVEAT, "no-weights",
                  "Samples have no weights, so weight is 0.");
    if (layout.fields & FIELDS_OF_BRANCHES && !(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
        notes_add_on(replay_notes(replay), NOTE_CAVEAT, "no-branches", layout.name,
                     "%s has no branch records; `tacho record -b` takes them.", layout.name);
    return layout;
}

static const struct event_layout *layout_of(struct script *script,
                                            const struct replayed_sample *sample)
{
    const struct header *header = replay_header(script->replay);
    put_header_once(script);
    VEC_RESERVE(&script->events, header->events.len);
    while (script->events.len < header->events.len) {
        size_t width = strlen(header->events.at[script->events.len].name);
        script->name_width = MAX(script->name_width, MIN(width, EVENT_WIDTH_MAX));
        VEC_PUSH(&script->events, {0});
    }
    struct event_layout *layout = &script->events.at[sample->event_number];
    if (!layout->name)
        *layout = make_layout(script, sample);
    return layout;
}

/* Readers of this layout take a line that starts with # for a comment, and one that starts with a
 * space for a frame. */
static char *safe_comm(const char *comm)
{
    if (!*comm)
        return text_copy(UNKNOWN_NAME);
    bool misleads = *comm == '#' || *comm == ' ';
    char *rest = printable(comm + misleads, "");
    char *safe = misleads ? text_format("\\x%02x%s", *comm, rest) : text_copy(rest);
    free(rest);
    return safe;
}

static const char *comm_of(struct script *script, uint32_t thread)
{
    while (script->comms.len <= thread)
        VEC_PUSH(&script->comms,
                 safe_comm(replay_thread(script->replay, (uint32_t)script->comms.len)->comm));
    return script->comms.at[thread];
}

static void put_id(struct bytes *out, uint32_t id, size_t width)
{
    if (id == NO_ID)
        put_to_right(out, "-1", width);
    else
        put_number(out, id, 10, ' ', width);
}

static void put_ids(struct bytes *out, const struct origin *origin, unsigned fields)
{
    if (fields & FIELD_PID && fields & FIELD_TID) {
        put_id(out, origin->pid, ID_WIDTH);
        put_u8(out, '/');
        size_t start = out->len;
        put_id(out, origin->tid, 0);
        put_fill(out, ' ', out->len - start, ID_WIDTH);
        put_u8(out, ' ');
    } else if (fields & (FIELD_PID | FIELD_TID)) {
        put_id(out, fields & FIELD_PID ? origin->pid : origin->tid, ID_WIDTH);
        put_u8(out, ' ');
    }
    if (fields & FIELD_CPU && origin->cpu == NO_ID) {
        put_text(out, "[-01] ");
    } else if (fields & FIELD_CPU) {
        put_u8(out, '[');
        put_number(out, origin->cpu, 10, '0', 3);
        put_text(out, "] ");
    }
}

static void put_time(struct bytes *out, uint64_t time, bool nanoseconds)
{
    put_number(out, time / NS_PER_S, 10, ' ', ID_WIDTH);
    put_u8(out, '.');
    put_number(out, time % NS_PER_S / (nanoseconds ? 1 : NS_PER_US), 10, '0', nanoseconds ? 9 : 6);
    put_text(out, ": ");
}

/* How the line of any record starts. */
static void put_origin(struct script *script, const struct event_layout *layout, uint32_t thread,
                       const struct origin *origin)
{
    struct bytes *out = &script->out;
    unsigned fields = layout->fields;
    if (fields & FIELD_COMM) {
        put_to_right(out, comm_of(script, thread),
                     layout->shows_stack && fields & FIELDS_OF_CODE ? 0 : COMM_WIDTH);
        put_u8(out, ' ');
    }
    put_ids(out, origin, fields);
    if (fields & FIELD_TOD) {
        uint64_t date = origin->time + script->day_offset;
        put_text(out, format_date(date, script->options->nanoseconds ? 9 : 6).text);
        put_u8(out, ' ');
    }
    if (fields & FIELD_TIME)
        put_time(out, origin->time, script->options->nanoseconds);
}

static void put_first_line(struct script *script, const struct event_layout *layout,
                           const struct replayed_sample *sample)
{
    struct bytes *out = &script->out;
    unsigned fields = layout->fields;
    put_origin(script, layout, sample->thread, &sample->sample->origin);
    if (fields & FIELD_PERIOD) {
        put_number(out, sample->period, 10, ' ', PERIOD_WIDTH);
        put_u8(out, ' ');
    }
    if (fields & FIELD_EVENT) {
        put_to_right(out, layout->name, script->name_width);
        put_text(out, ": ");
    }
    if (fields & FIELD_TRACE && sample->sample->raw.left)
        put_trace_fields(out, layout->printer, sample->sample->raw);
    if (fields & FIELD_ADDR)
        put_number(out, sample->sample->address, 16, ' ', WORD_WIDTH);
    if (fields & FIELD_WEIGHT)
        put_number(out, sample->sample->weight, 10, ' ', WORD_WIDTH);
}

static void put_stack(struct script *script, const struct chain *chain, unsigned fields)
{
    size_t depth = MIN(chain->depth, script->options->max_stack ?: UINT64_MAX);
    put_u8(&script->out, '\n');
    for (size_t i = 0; i < depth; i++) {
        if (i && chain->frames[i].inferred && !chain->frames[i - 1].inferred)
            put_stack_marker(&script->out, INFERRED_NAME, fields);
        put_stack_frame(&script->out, &script->frames, &chain->frames[i], fields);
    }
    if (chain->truncated && depth == chain->depth)
        put_stack_marker(&script->out, TRUNCATED_NAME, fields);
}

static void put_branch_flags(struct bytes *out, struct branch_record branch)
{
    static const char *const types[] = {
        "",       "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",   "SYSCALL",
        "SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX", ""};
    put_text(out, branch.is_mispredicted ? "/M" : branch.is_predicted ? "/P" : "/-");
    put_text(out, branch.in_transaction ? "/X" : "/-");
    put_text(out, branch.aborts ? "/A/" : "/-/");
    put_number(out, branch.cycles, 10, ' ', 0);
    put_u8(out, '/');
    put_text(out, types[branch.type]);
    put_u8(out, ' ');
}

/* The latest first, each as FROM/TO/FLAGS. */
static void put_branches(struct script *script, const struct sample *sample, bool by_name)
{
    struct bytes *out = &script->out;
    const struct chain *ends = replay_frames(script->replay, WALK_BRANCH_ENDS);
    for (size_t i = 0; i < ends->depth; i++) {
        put_u8(out, i % 2 ? '/' : ' ');
        if (by_name) {
            put_branch_end(out, &script->frames, &ends->frames[i]);
        } else {
            put_text(out, "0x");
            put_number(out, ends->frames[i].address, 16, ' ', 0);
        }
        if (i % 2)
            put_branch_flags(out, branch_record_at(sample, i / 2));
    }
}

static bool is_excluded(struct script *script)
{
    const struct chain *chain = replay_frames(script->replay, WALK_ALL_FRAMES);
    for (uint32_t i = 0; i < chain->depth; i++)
        if (location_is_excluded(&script->frames, chain->frames[i].location,
                                 replay_filter(script->replay)))
            return true;
    return false;
}

static void put_sample(struct script *script, const struct replayed_sample *sample)
{
    const struct filter *filter = replay_filter(script->replay);
    const struct event_layout *layout = layout_of(script, sample);
    if (script->lacks_day || (filter->excluded.texts.len && is_excluded(script)))
        return;
    bool shows_code = layout->fields & FIELDS_OF_CODE;
    const struct chain *chain = replay_frames(
        script->replay, shows_code && layout->shows_stack ? WALK_ALL_FRAMES : WALK_SAMPLED_FRAME);
    if (filter_looks_at_code(filter) &&
        !location_is_wanted(&script->frames, chain->frames->location, filter))
        return;
    script->samples_taken++;
    if (!layout->fields)
        return;
    put_first_line(script, layout, sample);
    if (shows_code && layout->shows_stack)
        put_stack(script, chain, layout->fields);
    else if (shows_code)
        put_sampled_frame(&script->out, &script->frames, chain->frames, layout->fields);
    if (layout->fields & FIELDS_OF_BRANCHES)
        put_branches(script, sample->sample, !(layout->fields & FIELD_BRSTACK));
    put_u8(&script->out, '\n');
}

static bool flush(struct script *script)
{
    size_t size = script->out.len;
    script->out.len = 0;
    return !size || fwrite(script->out.at, size, 1, script->stream) == 1;
}

static void put_record(void *context, const struct timed_record *record)
{
    struct script *script = context;
    const struct header *header = replay_header(script->replay);
    const struct perf_event_attr *attr = &header->events.at[record->event].attr;
    const struct cpus *cpus = replay_filter(script->replay)->cpus;
    struct origin origin;
    decode_origin(attr, record->bytes, &origin);
    if (cpus && origin.cpu != NO_ID && !cpus_has(cpus, (int)origin.cpu))
        return;
    struct origin task = origin;
    char *text = script_record_text(&script->options->records, record->bytes, &task);
    if (!text)
        return;
    struct event_layout layout = {.fields = fields_of(script, attr),
                                  .shows_stack =
                                      attr_has_stacks(attr) && !script->options->hide_callers};
    if (layout.fields & FIELD_TOD && !time_of_day_offset(header, &script->day_offset))
        layout.fields &= ~(unsigned)FIELD_TOD;
    put_header_once(script);
    put_origin(script, &layout, replay_thread_number(script->replay, task.pid, task.tid),
               attr->sample_id_all ? &origin : &task);
    char *safe = printable(text, "");
    put_text(&script->out, safe);
    put_u8(&script->out, '\n');
    free(safe);
    free(text);
    if (script->out.len >= BATCH_SIZE)
        flush(script);
}

static void add_notes(const struct script *script)
{
    struct replay *replay = script->replay;
    note_emptiness(replay_notes(replay), replay_summary(replay).samples, script->samples_taken);
    VEC_EACH(event, &replay_header(replay)->events)
        if (replay_filter(replay)->cpus && !(event->attr.sample_type & PERF_SAMPLE_CPU))
            note_no_cpus(replay_notes(replay));
    if (script->fields_shown & FIELD_SRCLINE || script->options->naming.lines)
        note_absent_binaries(replay_binaries(replay), replay_notes(replay));
}

int script_write(FILE *stream, struct replay *replay, const struct script_options *options,
                 struct tacho_error *error)
{
    struct script script = {replay, options, stream, .frames.naming = options->naming};
    replay_watch_sideband(replay, put_record, &script);
    bool reads_fields = field_reader_has_work(&script.fields, replay_filter(replay));
    int status;
    for (const struct replayed_sample *sample;
         (status = replay_next(replay, &sample, error)) > 0;) {
        struct replayed_sample weighed = *sample;
        if (!reads_fields || field_reader_take(&script.fields, replay, sample, &weighed.period))
            put_sample(&script, &weighed);
        if (reads_fields)
            status = field_reader_check(&script.fields, error) ?: status;
        if (script.lacks_day)
            status = time_of_day_refuse(replay_summary(replay).name, error);
        if (status < 0 || (script.out.len >= BATCH_SIZE && !flush(&script)))
            break;
    }
    replay_watch_sideband(replay, NULL, NULL);
    if (status == 0)
        put_header_once(&script);
    flush(&script);
    field_reader_end(&script.fields, replay);
    if (status == 0) {
        add_notes(&script);
        status = field_reader_check(&script.fields, error)
                     ?: filter_check_regions(replay_filter(replay), &replay_regions(replay)->names,
                                             error);
    }

    VEC_EACH(layout, &script.events) {
        free(layout->name);
        trace_printer_free(layout->printer);
    }
    VEC_EACH(comm, &script.comms)
        free(*comm);
    VEC_FREE(&script.events);
    VEC_FREE(&script.comms);
    VEC_FREE(&script.out);
    frame_texts_free(&script.frames);
    return MIN(status, 0);
}
