#include "output/profile/pprof.h"

#include <string.h>

#include "import/pprof_schema.h"
#include "output/profile/gzip.h"
#include "profile/facts.h"
#include "support/printable.h"
#include "support/protobuf.h"

/* Messages may come in any order, so each is written when it is first referred to. Ids start at 1,
 * and are one more than an index here. */
struct pprof {
    const struct profile *profile;
    struct bytes out;
    struct interner strings, locations, functions;
    bool is_series;
    struct map mapped; /* the dsos that have been written */
};

static void put_number(struct bytes *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, value);
}

static void put_sized(struct bytes *out, unsigned field, const void *bytes, size_t size)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, size);
    put_bytes(out, bytes, size);
}

/* Frees the message. */
static void put_message(struct bytes *out, unsigned field, struct bytes *message)
{
    put_sized(out, field, message->at, message->len);
    VEC_FREE(message);
}

static bool intern_is_new(struct interner *interner, const void *bytes, size_t size,
                          uint32_t *index)
{
    size_t known = interner->items.len;
    *index = intern_bytes(interner, bytes, size);
    return *index == known;
}

static uint32_t string_index(struct pprof *pprof, const char *text)
{
    uint32_t index;
    if (intern_is_new(&pprof->strings, text, strlen(text), &index)) {
        char *safe = printable(text, ""); /* pprof prints it to terminals as it is */
        put_sized(&pprof->out, PROFILE_STRING, safe, strlen(safe));
        free(safe);
    }
    return index;
}

static void put_mapping(struct pprof *pprof, uint32_t dso)
{
    if ((*map_at(&pprof->mapped, dso))++)
        return;
    struct bytes mapping = {0};
    put_number(&mapping, MAPPING_ID, dso + 1);
    put_number(&mapping, MAPPING_FILE, string_index(pprof, pprof->profile->dsos.at[dso].path));
    put_number(&mapping, MAPPING_BUILD_ID,
               string_index(pprof, pprof->profile->dsos.at[dso].build_id));
    put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
    put_message(&pprof->out, PROFILE_MAPPING, &mapping);
}

/* Pyroscope would try to symbolize a location that has no function. */
static uint32_t function_name(struct pprof *pprof, const struct profile_function *function)
{
    const char *binary = pprof->profile->dsos.at[function->dso].name;
    if (!pprof->is_series || function->kind != FUNCTION_UNKNOWN)
        return string_index(pprof, function->name);
    char *name = text_format(binary[0] == '[' ? "%s" : "[%s]", binary);
    uint32_t index = string_index(pprof, name);
    free(name);
    return index;
}

static uint32_t function_id(struct pprof *pprof, const struct profile_frame *frame)
{
    uint32_t key[] = {frame->function, string_index(pprof, frame->file ? frame->file : "")}, index;
    if (intern_is_new(&pprof->functions, key, sizeof key, &index)) {
        struct bytes function = {0};
        put_number(&function, FUNCTION_ID, index + 1);
        put_number(&function, FUNCTION_NAME,
                   function_name(pprof, &pprof->profile->functions.at[frame->function]));
        put_number(&function, FUNCTION_FILE, key[1]);
        put_message(&pprof->out, PROFILE_FUNCTION, &function);
    }
    return index + 1;
}

/* A location is a real frame, after those that were inlined into it. */
static uint32_t location_id(struct pprof *pprof, const uint32_t *frames, size_t count)
{
    uint32_t index;
    if (!intern_is_new(&pprof->locations, frames, count * sizeof *frames, &index))
        return index + 1;
    const struct profile_function *real = frame_function(pprof->profile, frames[count - 1]);
    put_mapping(pprof, real->dso);
    struct bytes location = {0};
    put_number(&location, LOCATION_ID, index + 1);
    put_number(&location, LOCATION_MAPPING, real->dso + 1);
    /* Given no line, pprof names the binary, which says more than "[unknown]". */
    bool nameless = count == 1 && real->kind == FUNCTION_UNKNOWN && !pprof->is_series;
    for (size_t i = 0; i < count && !nameless; i++) {
        const struct profile_frame *frame = &pprof->profile->frames.at[frames[i]];
        struct bytes line = {0};
        put_number(&line, LINE_FUNCTION, function_id(pprof, frame));
        put_number(&line, LINE_NUMBER, frame->line);
        put_message(&location, LOCATION_LINE, &line);
    }
    put_message(&pprof->out, PROFILE_LOCATION, &location);
    return index + 1;
}

static void put_locations(struct pprof *pprof, struct bytes *sample,
                          const struct profile_stack *stack)
{
    struct bytes ids = {0};
    for (uint32_t first = 0, i = 0; i < stack->depth; i++) {
        if (pprof->profile->frames.at[stack->frames[i]].inlined && i + 1 < stack->depth)
            continue;
        put_varint(&ids, location_id(pprof, stack->frames + first, i + 1 - first));
        first = i + 1;
    }
    put_message(sample, SAMPLE_LOCATIONS, &ids);
}

static void put_label(struct pprof *pprof, struct bytes *sample, const char *key, unsigned field,
                      uint64_t value)
{
    struct bytes label = {0};
    put_number(&label, LABEL_KEY, string_index(pprof, key));
    put_number(&label, field, value);
    put_message(sample, SAMPLE_LABEL, &label);
}

static void put_sample(struct pprof *pprof, const struct profile_tally *tally)
{
    const struct profile *profile = pprof->profile;
    struct bytes sample = {0}, values = {0};
    put_locations(pprof, &sample, &profile->stacks.at[tally->stack]);
    for (uint32_t event = 0; event < profile->events.len; event++) {
        if (!profile->events.at[event].lacks_counts)
            put_varint(&values, event == tally->event ? tally->weight.samples : 0);
        if (!profile->events.at[event].lacks_periods)
            put_varint(&values, event == tally->event ? tally->weight.period : 0);
    }
    put_message(&sample, SAMPLE_VALUES, &values);

    const struct profile_thread *thread = &profile->threads.at[tally->thread];
    if (profile_knows(profile, FACT_COMM))
        put_label(pprof, &sample, "comm", LABEL_TEXT, string_index(pprof, thread->comm));
    if (thread->pid != PROFILE_NONE)
        put_label(pprof, &sample, "pid", LABEL_NUMBER, thread->pid);
    if (thread->tid != PROFILE_NONE)
        put_label(pprof, &sample, "tid", LABEL_NUMBER, thread->tid);
    if (tally->region != PROFILE_NONE)
        put_label(pprof, &sample, "region", LABEL_TEXT,
                  string_index(pprof, profile->regions.at[tally->region].name));
    put_message(&pprof->out, PROFILE_SAMPLE, &sample);
}

static void put_type(struct pprof *pprof, unsigned field, const char *name, const char *unit)
{
    struct bytes type = {0};
    put_number(&type, TYPE_NAME, string_index(pprof, name));
    put_number(&type, TYPE_UNIT, string_index(pprof, unit));
    put_message(&pprof->out, field, &type);
}

static const char *unit_of(const struct profile_event *event)
{
    return event->in_ns ? "nanoseconds" : event->in_bytes ? "bytes" : "count";
}

static void put_sample_types(struct pprof *pprof, uint32_t first_shown)
{
    const struct profile *profile = pprof->profile;
    for (uint32_t i = 0; i < profile->events.len; i++) {
        const struct profile_event *event = &profile->events.at[i];
        char *count = text_format("%s_samples", event->name);
        if (!event->lacks_counts)
            put_type(pprof, PROFILE_SAMPLE_TYPE, i == first_shown ? "samples" : count, "count");
        if (!event->lacks_periods)
            put_type(pprof, PROFILE_SAMPLE_TYPE, event->name, unit_of(event));
        if (i == first_shown)
            put_number(&pprof->out, PROFILE_DEFAULT_TYPE,
                       string_index(pprof, event->lacks_periods ? "samples" : event->name));
        free(count);
    }
}

static bool is_program(const struct profile_dso *dso)
{
    return !dso->is_kernel && dso->name[0] != '[' && !strstr(dso->name, ".so");
}

/* pprof takes the first mapping for the program. */
static void put_mappings(struct pprof *pprof)
{
    for (int programs = 1; programs >= 0; programs--)
        for (uint32_t dso = 0; dso < pprof->profile->dsos.len; dso++)
            if (is_program(&pprof->profile->dsos.at[dso]) == programs)
                put_mapping(pprof, dso);
}

static void put_comments(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    struct notes shown = notes_by_weight(&profile->notes, NOTE_SCOPE);
    VEC_EACH(note, &shown.list)
        put_number(&pprof->out, PROFILE_COMMENT, string_index(pprof, note->text));
    notes_free(&shown);
    if (profile->filter) {
        char *comment = text_format("Filtered with %s", profile->filter);
        put_number(&pprof->out, PROFILE_COMMENT, string_index(pprof, comment));
        free(comment);
    }
}

static struct bytes finish(struct pprof *pprof, uint64_t time_ns, uint64_t duration_ns)
{
    put_comments(pprof);
    put_number(&pprof->out, PROFILE_TIME, time_ns);
    put_number(&pprof->out, PROFILE_DURATION, duration_ns);
    gzip_in_place(&pprof->out);
    interner_free(&pprof->strings);
    interner_free(&pprof->locations);
    interner_free(&pprof->functions);
    map_free(&pprof->mapped);
    return pprof->out;
}

void pprof_write(FILE *stream, const struct profile *profile, uint32_t event)
{
    struct pprof pprof = {.profile = profile};
    string_index(&pprof, ""); /* must be the first */
    put_sample_types(&pprof, event);
    put_mappings(&pprof);
    VEC_EACH(tally, &profile->tallies)
        put_sample(&pprof, tally);
    uint64_t duration = 0;
    VEC_EACH(recording, &profile->recordings)
        duration = MAX(duration, recording->end_ns - recording->start_ns);
    struct bytes out =
        finish(&pprof, profile->recordings.len ? profile->recordings.at->date_ns : 0, duration);
    fwrite(out.at, 1, out.len, stream);
    VEC_FREE(&out);
}

static void put_series_sample(struct pprof *pprof, const struct pprof_sample *from)
{
    struct bytes sample = {0}, values = {0};
    put_locations(pprof, &sample, &pprof->profile->stacks.at[from->stack]);
    put_varint(&values, from->weight.samples);
    put_varint(&values, from->weight.period);
    put_message(&sample, SAMPLE_VALUES, &values);
    put_label(pprof, &sample, "comm", LABEL_TEXT, string_index(pprof, from->comm));
    if (from->region)
        put_label(pprof, &sample, "region", LABEL_TEXT, string_index(pprof, from->region));
    put_message(&pprof->out, PROFILE_SAMPLE, &sample);
}

size_t pprof_put_series(struct bytes *out, const struct profile *profile,
                        const struct pprof_series *series, const struct pprof_sample *samples,
                        size_t count)
{
    const struct profile_event *event = &profile->events.at[series->event];
    struct pprof pprof = {.profile = profile, .is_series = true};
    string_index(&pprof, "");
    put_type(&pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_type(&pprof, PROFILE_SAMPLE_TYPE, series->type, unit_of(event));
    put_type(&pprof, PROFILE_PERIOD_TYPE, series->type, unit_of(event));
    put_number(&pprof.out, PROFILE_PERIOD, event->weight.period / MAX(event->weight.samples, 1));
    size_t done = 0;
    do
        put_series_sample(&pprof, &samples[done]);
    while (++done < count && pprof.out.len < series->size_limit);
    *out = finish(&pprof, series->time_ns, profile->recordings.at->length_ns);
    return done;
}
