#include "replay/field_reader.h"

#include "base/text.h"
#include "support/memory.h"

static void begin(struct field_reader *reader, const struct filter *filter)
{
    reader->has_begun = true;
    if (filter->fields)
        error_describe(&reader->filter_miss, -ENODATA,
                       "--filter looks at the fields of tracepoints, and none was recorded");
    if (filter->weight)
        error_describe(&reader->weight_miss, -ENODATA,
                       "--weight takes a field of a tracepoint, and none was recorded");
    for (size_t i = 0; i < reader->keys.count; i++)
        error_describe(&reader->key_misses[i], -ENODATA, "there is no key named '%s'",
                       reader->keys.names[i]);
}

/* Of the events that fail, one that has the field, or one like it, tells most about the mistake. */
static void settle(struct tacho_error *miss, const struct tacho_error *outcome)
{
    if (!outcome->code || miss->code == -ENODATA ||
        (miss->code == -ENOENT && (outcome->code == -EINVAL || strchr(outcome->remedy, '?'))))
        *miss = *outcome;
}

static const struct trace_field *find_field(const struct trace_layout *layout, const char *event,
                                            const char *name, bool must_be_number,
                                            struct tacho_error *miss)
{
    const char *dot = strrchr(name, '.'), *own = dot ? dot + 1 : name;
    bool is_meant = !dot || memmem(event, strlen(event), name, (size_t)(dot - name));
    const struct trace_field *field = is_meant ? trace_layout_find(layout, own) : NULL;
    struct tacho_error outcome = {0};
    if (!is_meant) {
        error_describe(&outcome, -ENODATA, "no tracepoint with '%.*s' in its name was recorded",
                       (int)(dot - name), name);
    } else if (!field) {
        error_describe(&outcome, -ENOENT, "%s has no field named %s", event, own);
        trace_layout_advise(layout, own, &outcome);
    } else if (must_be_number && field->type != TRACE_NUMBER) {
        error_describe(&outcome, -EINVAL, "%s of %s is not a number", own, event);
    }
    settle(miss, &outcome);
    return outcome.code ? NULL : field;
}

static struct event_fields look_at(struct field_reader *reader, const struct replay *replay,
                                   const struct recorded_event *event)
{
    const struct filter *filter = replay_filter(replay);
    struct event_fields fields = {.layout = trace_layout_of(replay_header(replay), event)};
    if (!fields.layout.fields.len)
        return fields;
    if (filter->fields) {
        struct tacho_error outcome = {0};
        field_filter_compile(&fields.filter, filter->fields, event->name, &fields.layout, &outcome);
        settle(&reader->filter_miss, &outcome);
    }
    if (filter->weight)
        fields.weight =
            find_field(&fields.layout, event->name, filter->weight, true, &reader->weight_miss);
    for (size_t i = 0; i < reader->keys.count; i++)
        fields.keys[i] = find_field(&fields.layout, event->name, reader->keys.names[i], false,
                                    &reader->key_misses[i]);
    return fields;
}

static void catch_up(struct field_reader *reader, const struct replay *replay)
{
    const struct header *header = replay_header(replay);
    if (!reader->has_begun)
        begin(reader, replay_filter(replay));
    while (reader->events.len < header->events.len)
        VEC_PUSH(&reader->events, look_at(reader, replay, &header->events.at[reader->events.len]));
}

const struct event_fields *field_reader_take(struct field_reader *reader,
                                             const struct replay *replay,
                                             const struct replayed_sample *sample, uint64_t *period)
{
    if (sample->event_number >= reader->events.len)
        catch_up(reader, replay);
    const struct event_fields *fields = &reader->events.at[sample->event_number];
    struct cursor raw = sample->sample->raw;
    if (replay_filter(replay)->fields &&
        !(fields->filter && field_filter_takes(fields->filter, raw)))
        return NULL;
    if (fields->weight) { /* a negative one is an errno, or a size that nobody will get */
        uint64_t weight = trace_field_number(fields->weight, raw);
        *period = weight >> 63 ? 0 : *period * weight;
    }
    return fields;
}

void field_reader_see_events(struct field_reader *reader, const struct replay *replay)
{
    if (field_reader_has_work(reader, replay_filter(replay)))
        catch_up(reader, replay);
}

void field_reader_end(struct field_reader *reader, const struct replay *replay)
{
    field_reader_see_events(reader, replay);
    VEC_EACH(fields, &reader->events) {
        field_filter_free(fields->filter);
        trace_layout_free(&fields->layout);
    }
    VEC_FREE(&reader->events);
}

int field_reader_check(const struct field_reader *reader, struct tacho_error *error)
{
    const struct tacho_error *miss =
        reader->filter_miss.code ? &reader->filter_miss : &reader->weight_miss;
    for (size_t i = 0; !miss->code && i < reader->keys.count; i++)
        miss = &reader->key_misses[i];
    if (miss->code && error)
        *error = *miss;
    return miss->code ? FIELD_MISTAKE : 0;
}

const char *field_reader_stray_key(const struct field_reader *reader)
{
    for (size_t i = 0; i < reader->keys.count; i++)
        if (reader->key_misses[i].code == -ENODATA && !strchr(reader->keys.names[i], '.'))
            return reader->keys.names[i];
    return NULL;
}
