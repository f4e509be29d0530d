#include "stat/recording/write.h"

#include "base/clock.h"
#include "count/reading.h"
#include "perfdata/cpu_topology.h"
#include "perfdata/encode.h"
#include "perfdata/writer.h"
#include "stat/recording/format.h"
#include "stat/result/json.h"
#include "support/json_file.h"

/* One event on one CPU, or in all the tasks. */
struct counted_place {
    struct tacho_reading in_round;
    struct stat_record total;
};

struct stat_writer {
    const struct measure_options *options;
    struct destination *destination;
    struct record_sink *sink;
    struct cpus cpus;             /* none for tasks */
    struct counted_place *places; /* by CPU, then by event */
    bool has_rounds;
    struct bytes out;
};

static uint64_t id_of(size_t event)
{
    return event + 1;
}

static struct counted_place *place_of(const struct stat_writer *writer, int cpu, size_t event)
{
    return &writer->places[(size_t)MAX(cpu, 0) * writer->options->events->events.len + event];
}

static void put_update(struct bytes *out, uint64_t kind, size_t event, const void *value,
                       size_t size)
{
    size_t record = record_begin(out, RECORD_EVENT_UPDATE, 0);
    put_u64(out, kind);
    put_u64(out, id_of(event));
    put_bytes(out, value, size);
    record_end(out, record);
}

static void put_units(struct bytes *out, const struct event_list *list)
{
    for (size_t i = 0; i < list->events.len; i++) {
        const struct event *event = &list->events.at[i];
        bool is_clock = event->encoding_count && encoding_is_clock(event->encodings);
        const char *unit = is_clock ? CLOCK_UNIT : event->unit;
        double scale = is_clock ? CLOCK_SCALE : event->scale;
        if (*unit)
            put_update(out, EVENT_UPDATE_UNIT, i, unit, strlen(unit) + 1);
        if (scale != 1)
            put_update(out, EVENT_UPDATE_SCALE, i, &scale, sizeof scale);
    }
}

static void put_maps(struct bytes *out, const struct cpus *cpus)
{
    size_t record = record_begin(out, RECORD_THREAD_MAP, 0);
    put_u64(out, 1);
    put_bytes(out, &(struct thread_entry){.tid = UINT64_MAX}, sizeof(struct thread_entry));
    record_end(out, record);

    record = record_begin(out, RECORD_CPU_MAP, 0);
    put_u16(out, 0); /* as a list */
    put_u16(out, (uint16_t)MAX(cpus_count(cpus), 1));
    if (!cpus_count(cpus))
        put_u16(out, UINT16_MAX);
    CPUS_EACH(cpu, cpus)
        put_u16(out, (uint16_t)cpu);
    record_end(out, record);
}

static void put_config(struct bytes *out, const struct measure_options *options)
{
    uint64_t aggregation = !options->per_cpu                  ? AGGREGATE_ALL
                           : options->cpu_part == PART_CPU    ? AGGREGATE_NONE
                           : options->cpu_part == PART_SOCKET ? AGGREGATE_SOCKET
                           : options->cpu_part == PART_DIE    ? AGGREGATE_DIE
                                                              : AGGREGATE_ALL;
    const uint64_t terms[][2] = {{TERM_AGGREGATION, aggregation},
                                 {TERM_INTERVAL_MS, options->interval_ns / NS_PER_MS},
                                 {TERM_SCALE, true}};
    size_t record = record_begin(out, RECORD_STAT_CONFIG, 0);
    put_u64(out, COUNT_OF(terms));
    put_bytes(out, terms, sizeof terms);
    record_end(out, record);
}

/* perf opens a file with a tracepoint only if it has its format, and a pipe only if it has not. */
static void describe_events(struct described_events *described, const struct event_list *list,
                            bool with_formats)
{
    static const struct perf_event_attr of_tool = {.type = PERF_TYPE_SOFTWARE,
                                                   .config = PERF_COUNT_SW_DUMMY};
    for (size_t i = 0; i < list->events.len; i++) {
        const struct event *event = &list->events.at[i];
        struct described_event one = {event->encoding_count ? event->encodings->attr : of_tool,
                                      .name = event->name};
        one.attr.sample_type = PERF_SAMPLE_IDENTIFIER;
        one.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        one.tracepoint = with_formats ? event->tracepoint : NULL;
        VEC_PUSH(&one.ids, id_of(i));
        VEC_PUSH(&described->list, one);
    }
}

static void begin_file(struct stat_writer *writer, char *const *command_line)
{
    const struct measure_options *options = writer->options;
    struct described_events events = {0};
    struct features features = {0};
    describe_events(&events, options->events, !writer->destination->is_stream);
    features_of_machine(&features, options->machine);
    features_of_topology(&features, options->machine);
    features_of_command_line(&features, command_line);
    if (features_of_events(&features, &events, options->machine, NULL) < 0)
        features.section[FEATURE_TRACING_DATA].len = 0;
    features_set_flag(&features, FEATURE_STAT);
    writer->sink->begin(writer->sink, &events, &features, NULL);
    features_free(&features);
    described_events_free(&events);
}

int stat_writer_open(struct stat_writer **opened, struct destination *destination,
                     const struct measure_options *options, char *const *command_line,
                     struct tacho_error *error)
{
    struct stat_writer *writer = *opened = NEW(struct stat_writer);
    *writer = (struct stat_writer){options, destination, .sink = writer_new(destination, 0)};
    const struct target_options *target = &options->run->target;
    if (target_is_cpu_wide(target))
        writer->cpus =
            cpus_count(&target->cpus) ? target->cpus : *machine_online_cpus(options->machine);
    size_t rows = 1;
    CPUS_EACH(cpu, &writer->cpus)
        rows = (size_t)cpu + 1;
    writer->places = allocate(rows * options->events->events.len, sizeof *writer->places);
    begin_file(writer, command_line);
    put_units(&writer->out, options->events);
    put_maps(&writer->out, &writer->cpus);
    put_config(&writer->out, options);
    if (writer->sink->error.code)
        *error = writer->sink->error;
    return writer->sink->error.code;
}

void stat_writer_cpu(struct stat_writer *writer, int cpu, const struct tacho_reading *readings)
{
    if (!cpus_has(&writer->cpus, cpu))
        return;
    for (size_t i = 0; i < writer->options->events->events.len; i++)
        reading_add(&place_of(writer, cpu, i)->in_round, &readings[i]);
}

/* A reader scales the raw count by the times, so this is the one that gives it our value. */
static void put_count(struct stat_writer *writer, int cpu, size_t event,
                      const struct tacho_reading *reading)
{
    struct stat_record *total = &place_of(writer, cpu, event)->total;
    total->id = id_of(event);
    total->cpu = cpu;
    if (reading->status == TACHO_SCALED && reading->running_ns < reading->enabled_ns) {
        total->raw += scale_count(reading->value, reading->running_ns, reading->enabled_ns);
        total->enabled_ns += reading->enabled_ns;
        total->running_ns += reading->running_ns;
    } else if (reading_has_value(reading)) {
        total->raw += reading->value;
        total->enabled_ns += reading->running_ns ?: 1;
        total->running_ns += reading->running_ns ?: 1;
    }
    size_t record = record_begin(&writer->out, RECORD_STAT, 0);
    put_bytes(&writer->out, total, sizeof *total);
    record_end(&writer->out, record);
}

static void put_counts(struct stat_writer *writer, size_t index, const struct result_event *event)
{
    if (event->reading.status == TACHO_UNSUPPORTED || event->reading.status == TACHO_DENIED)
        return;
    if (!writer->has_rounds && *result_user_only_suffix(event)) {
        char *name = text_format("%s%s", event->name, result_user_only_suffix(event));
        put_update(&writer->out, EVENT_UPDATE_NAME, index, name, strlen(name) + 1);
        free(name);
    }
    if (!cpus_count(&writer->cpus) || writer->options->events->events.at[index].tool) {
        put_count(writer, cpus_next(&writer->cpus, 0), index, &event->reading);
        return;
    }
    CPUS_EACH(cpu, &writer->cpus) {
        struct tacho_reading *reading = &place_of(writer, cpu, index)->in_round;
        put_count(writer, cpu, index, reading);
        *reading = (struct tacho_reading){0};
    }
}

static void put_result(struct bytes *out, const struct result *result)
{
    json_t *document = result_to_json(result), *marks = json_array();
    VEC_EACH(event, &result->counts.events)
        json_push(marks, json_integer((*result_user_only_suffix(event) ? MARK_USER_ONLY : 0) |
                                      (event->is_from_pattern ? MARK_FROM_PATTERN : 0) |
                                      (event->for_topdown ? MARK_FOR_TOPDOWN : 0)));
    json_put(document, EVENT_MARKS, marks);
    char *text = must_have(json_dumps(document, JSON_COMPACT));
    extra_put_result(out, text);
    free(text);
    json_decref(document);
}

static void put_round(struct stat_writer *writer, const struct result *result, uint64_t kind,
                      uint64_t at_ns)
{
    for (size_t i = 0; i < writer->options->events->events.len; i++)
        put_counts(writer, i, &result->counts.events.at[i]);
    put_result(&writer->out, result);
    size_t record = record_begin(&writer->out, RECORD_STAT_ROUND, 0);
    put_u64(&writer->out, kind);
    put_u64(&writer->out, at_ns);
    record_end(&writer->out, record);
}

/* The file takes its name with its first counts. */
static int send_round(struct stat_writer *writer, struct notes *notes)
{
    int status = writer->sink->append(writer->sink, &writer->out);
    writer->out.len = 0;
    if (status == 0 && !writer->has_rounds)
        writer->sink->commit(writer->sink, notes);
    writer->has_rounds = true;
    return status;
}

int stat_writer_interval(struct stat_writer *writer, struct result *interval, uint64_t at_ns)
{
    put_round(writer, interval, ROUND_INTERVAL, at_ns);
    return send_round(writer, &interval->notes);
}

int stat_writer_finish(struct stat_writer *writer, struct result *result, struct tacho_error *error)
{
    if (writer->has_rounds)
        put_result(&writer->out, result);
    else
        put_round(writer, result, ROUND_FINAL, result->elapsed_ns);
    if (send_round(writer, &result->notes) < 0) {
        *error = writer->sink->error;
        return error->code;
    }
    destination_settle(writer->destination, RECORDING_GOOD);
    if (writer->destination->is_elsewhere)
        notes_add(&result->notes, NOTE_INCOMPLETE, "elsewhere", "The recording is %s.",
                  writer->destination->name);
    return 0;
}

void stat_writer_free(struct stat_writer *writer)
{
    if (!writer)
        return;
    writer->sink->free(writer->sink);
    free(writer->places);
    VEC_FREE(&writer->out);
    free(writer);
}
