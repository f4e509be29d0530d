#include "stat/recording/read.h"

#include <math.h>

#include "base/text.h"
#include "count/reading.h"
#include "perfdata/cpu_topology.h"
#include "perfdata/extras.h"
#include "perfdata/reader.h"
#include "stat/metric/builtin.h"
#include "stat/recording/format.h"
#include "stat/result/json.h"
#include "support/json_file.h"

enum { COUNTS_MAX = 1 << 20, ENOUGH = 1 };

struct event_unit {
    char *name; /* or NULL */
    double scale;
};

/* One event on one CPU or thread. */
struct recorded_count {
    struct topology_unit part;
    uint32_t event;
    struct stat_record now, before; /* this round */
};

struct stat_reader {
    const struct stat_reading_options *options;
    struct record_source *source;
    VEC(struct event_unit) units;
    VEC(struct thread_entry) threads;
    VEC(struct recorded_count) counts;
    struct map count_by_place; /* its index + 1 */
    struct bytes json;         /* since the last round */
    uint64_t aggregation, last_round_ns;
    bool has_intervals, is_tachos;
};

static int damaged(const struct stat_reader *reader, struct tacho_error *error)
{
    return fail_with(error, -EBADMSG, "the counts in %s are damaged", reader->source->name);
}

static int too_many(const struct stat_reader *reader, struct tacho_error *error)
{
    return fail_with(error, -E2BIG, "%s has more than %d counts at a time", reader->source->name,
                     COUNTS_MAX);
}

/* Records. */

static struct event_unit *unit_of(struct stat_reader *reader, size_t event)
{
    while (reader->units.len <= event)
        VEC_PUSH(&reader->units, {.scale = 1});
    return &reader->units.at[event];
}

static void take_update(struct stat_reader *reader, struct cursor *c)
{
    uint64_t kind = take_u64(c);
    uint32_t event = header_event_with_id(&reader->source->header, take_u64(c));
    if (event == NO_EVENT)
        return;
    struct event_unit *unit = unit_of(reader, event);
    if (kind == EVENT_UPDATE_UNIT) {
        free(unit->name);
        unit->name = text_copy(take_string(c));
    } else if (kind == EVENT_UPDATE_SCALE) {
        take_into(c, &unit->scale, sizeof unit->scale);
        c->overrun |= !isfinite(unit->scale) || unit->scale <= 0;
    }
}

static void take_threads(struct stat_reader *reader, struct cursor *c)
{
    reader->threads.len = 0;
    for (uint64_t left = take_u64(c); left && !c->overrun; left--) {
        struct thread_entry thread;
        take_into(c, &thread, sizeof thread);
        VEC_PUSH(&reader->threads, thread);
    }
}

static void take_config(struct stat_reader *reader, struct cursor *c)
{
    for (uint64_t left = take_u64(c); left && !c->overrun; left--) {
        uint64_t term = take_u64(c), value = take_u64(c);
        if (term == TERM_AGGREGATION)
            reader->aggregation = value;
    }
}

static int take_count(struct stat_reader *reader, struct cursor *c, struct tacho_error *error)
{
    struct stat_record record;
    take_into(c, &record, sizeof record);
    uint32_t event = header_event_with_id(&reader->source->header, record.id);
    if (event == NO_EVENT || record.cpu < -1 || record.cpu >= CPUS_MAX)
        return damaged(reader, error);
    uint64_t place = (uint64_t)record.thread << 32 | (uint64_t)(record.cpu + 1) << 16 | event;
    uint64_t *number = map_at(&reader->count_by_place, place);
    if (!*number) {
        VEC_PUSH(&reader->counts, {.event = event});
        *number = reader->counts.len;
    }
    reader->counts.at[*number - 1].now = record;
    return reader->counts.len > COUNTS_MAX ? too_many(reader, error) : 0;
}

/* Results. */

static void add_count(struct result_counts *counts, const struct recorded_count *count)
{
    const struct stat_record *now = &count->now, *before = &count->before;
    struct tacho_reading reading = {
        .raw = saturating_subtract(now->raw, before->raw),
        .enabled_ns = saturating_subtract(now->enabled_ns, before->enabled_ns),
        .running_ns = saturating_subtract(now->running_ns, before->running_ns)};
    reading_settle(&reading);
    reading_add(&counts->events.at[count->event].reading, &reading);
}

static void total_from_records(struct stat_reader *reader, struct result *result)
{
    const struct header *header = &reader->source->header;
    for (size_t i = 0; i < header->events.len; i++) {
        const struct event_unit *unit = unit_of(reader, i);
        bool is_clock = unit->name && text_equal(unit->name, CLOCK_UNIT);
        is_clock &= unit->scale == CLOCK_SCALE;
        result_add_event(&result->counts, header->events.at[i].name,
                         is_clock ? "ns" : unit->name ?: "",
                         (struct tacho_reading){.status = TACHO_UNSUPPORTED})
            ->scale = is_clock ? 1 : unit->scale;
    }
    VEC_EACH(count, &reader->counts)
        result->counts.events.at[count->event].reading.status = TACHO_NOT_COUNTED;
    VEC_EACH(count, &reader->counts)
        add_count(&result->counts, count);
    builtin_add_beside_events(&result->counts, result_wall_ns(result));
}

static void mark_events(struct result_counts *counts, const json_t *marks)
{
    for (size_t i = 0; i < counts->events.len; i++) {
        struct result_event *event = &counts->events.at[i];
        json_int_t mark = json_integer_value(json_array_get(marks, i));
        event->reading.flags |= mark & MARK_USER_ONLY ? TACHO_READING_USER_ONLY : 0;
        event->is_from_pattern = mark & MARK_FROM_PATTERN;
        event->for_topdown = mark & MARK_FOR_TOPDOWN;
    }
}

static int result_from_extra(struct stat_reader *reader, struct result *result,
                             struct tacho_error *error)
{
    json_t *document = json_loadb((const char *)reader->json.at, reader->json.len, 0, NULL);
    int status = document ? result_from_json(result, document, reader->source->name, error)
                          : damaged(reader, error);
    if (status == 0 && result->counts.events.len != reader->source->header.events.len)
        status = damaged(reader, error);
    const json_t *marks = json_object_get(document, EVENT_MARKS);
    mark_events(&result->counts, marks);
    VEC_EACH(part, &result->parts)
        mark_events(&part->counts, marks);
    VEC_EACH(region, &result->regions)
        mark_events(&region->counts, marks);
    json_decref(document);
    reader->json.len = 0;
    reader->is_tachos = true;
    return status;
}

/* Parts. */

static int find_part(const struct stat_reader *reader, enum part_kind kind,
                     struct recorded_count *count, struct tacho_error *error)
{
    struct topology_unit *part = &count->part;
    int cpu = count->now.cpu;
    if (kind == PART_THREAD) {
        if (count->now.thread >= reader->threads.len)
            return damaged(reader, error);
        const struct thread_entry *thread = &reader->threads.at[count->now.thread];
        *part = (struct topology_unit){.ids = {count->now.thread}};
        snprintf(part->name, sizeof part->name, "%.*s-%d", (int)sizeof thread->comm, thread->comm,
                 (int)thread->tid);
    } else if (cpu < 0) {
        error_describe(error, -EINVAL, "%s has the counts of tasks, not of CPUs",
                       reader->source->name);
        error_remedy(error, "Record with -a or -C.");
        return -EINVAL;
    } else if (kind == PART_CPU) {
        *part = (struct topology_unit){.ids = {cpu}};
        snprintf(part->name, sizeof part->name, "CPU%d", cpu);
    } else if (!header_unit_of(&reader->source->header, result_part_level(kind), cpu, part)) {
        return fail_with(error, -ENODATA, "%s does not tell which %s CPU %d belongs to",
                         reader->source->name, result_part_kind_name(kind), cpu);
    }
    return 0;
}

static int by_part(const void *left, const void *right)
{
    const struct recorded_count *a = left, *b = right;
    return topology_compare(&a->part, &b->part) ?: COMPARE(a->now.cpu, b->now.cpu);
}

static struct result_counts empty_like(const struct result_counts *totals)
{
    struct result_counts counts = {0};
    VEC_EACH(total, &totals->events) {
        struct tacho_reading reading = {.flags = total->reading.flags};
        if (!reading_has_value(&total->reading))
            reading.status = total->reading.status;
        struct result_event *event = result_add_event(&counts, total->name, total->unit, reading);
        event->scale = total->scale;
        event->is_from_pattern = total->is_from_pattern;
    }
    return counts;
}

static int divide(const struct stat_reader *reader, enum part_kind kind, struct result *result,
                  struct tacho_error *error)
{
    result_clear_parts(result);
    VEC(struct recorded_count) sorted = {0};
    int status = 0;
    for (size_t i = 0; !status && i < reader->counts.len; i++) {
        VEC_PUSH(&sorted, reader->counts.at[i]);
        status = find_part(reader, kind, &sorted.at[i], error);
    }
    VEC_SORT(&sorted, by_part);
    for (size_t i = 0; !status && i < sorted.len; i++) {
        const struct recorded_count *count = &sorted.at[i];
        if (!i || topology_compare(&count->part, &count[-1].part))
            VEC_PUSH(&result->parts,
                     {kind, text_copy(count->part.name), .counts = empty_like(&result->counts)});
        struct result_part *part = &result->parts.at[result->parts.len - 1];
        part->cpus += kind >= PART_CORE && (!i || by_part(count, count - 1));
        add_count(&part->counts, count);
        if (result->parts.len * result->counts.events.len > COUNTS_MAX)
            status = too_many(reader, error);
    }
    VEC_EACH(part, &result->parts)
        builtin_add_beside_events(&part->counts, result_wall_ns(result));
    VEC_FREE(&sorted);
    return status;
}

/* Beyond the ways that every perf numbers alike, the command line tells. */
static enum part_kind recorded_part(const struct stat_reader *reader, bool *has_parts)
{
    static const enum part_kind numbered[] = {
        [AGGREGATE_NONE] = PART_CPU, [AGGREGATE_SOCKET] = PART_SOCKET, [AGGREGATE_DIE] = PART_DIE};
    const char *line = reader->source->header.command ?: "";
    *has_parts = reader->aggregation != AGGREGATE_ALL;
    return reader->aggregation < COUNT_OF(numbered) ? numbered[reader->aggregation]
           : strstr(line, " --per-thread")          ? PART_THREAD
           : strstr(line, " --per-core")            ? PART_CORE
           : strstr(line, " --per-node")            ? PART_NODE
                                                    : PART_CPU;
}

static int make_result(struct stat_reader *reader, uint64_t elapsed_ns, struct result *result,
                       struct tacho_error *error)
{
    bool has_parts = false;
    enum part_kind kind = reader->options->part;
    int status = 0;
    if (reader->json.len) {
        status = result_from_extra(reader, result, error);
    } else {
        result->elapsed_ns = elapsed_ns;
        total_from_records(reader, result);
        if (!reader->options->regroups)
            kind = recorded_part(reader, &has_parts);
    }
    return !status && (has_parts || reader->options->regroups) ? divide(reader, kind, result, error)
                                                               : status;
}

/* Rounds. */

static int end_interval(struct stat_reader *reader, uint64_t at_ns, struct tacho_error *error)
{
    struct result interval = result_empty();
    int status =
        make_result(reader, saturating_subtract(at_ns, reader->last_round_ns), &interval, error);
    if (!status && !reader->options->on_interval(reader->options->context, &interval, at_ns))
        status = ENOUGH;
    result_free(&interval);
    VEC_EACH(count, &reader->counts)
        count->before = count->now;
    reader->has_intervals = true;
    return status;
}

static int take_round(struct stat_reader *reader, struct cursor *c, bool *is_final,
                      struct tacho_error *error)
{
    uint64_t kind = take_u64(c), at_ns = take_u64(c);
    *is_final = kind == ROUND_FINAL;
    int status = *is_final || c->overrun ? 0 : end_interval(reader, at_ns, error);
    reader->last_round_ns = at_ns;
    return status;
}

static int take_record(struct stat_reader *reader, const void *record, bool *is_final,
                       struct tacho_error *error)
{
    struct cursor c = record_body(record);
    struct extra extra;
    uint32_t type = record_header(record).type;
    int status = extra_decode(record, &extra, error);
    if (extra.kind == EXTRA_RESULT)
        put_bytes(&reader->json, extra.result, strlen(extra.result));
    else if (type == RECORD_EVENT_UPDATE)
        take_update(reader, &c);
    else if (type == RECORD_THREAD_MAP)
        take_threads(reader, &c);
    else if (type == RECORD_STAT_CONFIG)
        take_config(reader, &c);
    else if (type == RECORD_STAT)
        status = take_count(reader, &c, error);
    else if (type == RECORD_STAT_ROUND)
        status = take_round(reader, &c, is_final, error);
    else if (type == PERF_RECORD_SAMPLE)
        status = ENOUGH;
    if (reader->json.len > (size_t)JSON_FILE_MAX_MB * 1000 * 1000)
        return too_many(reader, error);
    return c.overrun ? damaged(reader, error) : status;
}

/* What a cut round holds is of no known time, so the totals end with the last whole one. */
static int read_rounds(struct stat_reader *reader, struct result *result, struct tacho_error *error)
{
    struct record_source *source = reader->source;
    struct timed_record record;
    bool is_final = false;
    int status = 0, more = 0;
    while (!status && (more = source->next(source, &record, error)) > 0)
        status = take_record(reader, record.bytes, &is_final, error);
    if (status < 0 || more < 0)
        return MIN(status, more);
    if (!is_final && !reader->has_intervals) {
        error_describe(error, -ENODATA, "%s has no counts of stat record", source->name);
        error_remedy(error, status ? "Read its samples with tacho report."
                                   : "Make one with: tacho stat record COMMAND");
        return -ENODATA;
    }
    if (!is_final && (status || source->ended_early))
        reader->json.len = 0;
    if (reader->is_tachos && !reader->json.len)
        notes_add(&result->notes, NOTE_INCOMPLETE, "unfinished",
                  "%s ends before its run did; the totals are those of its intervals.",
                  source->name);
    VEC_EACH(count, &reader->counts) {
        struct stat_record place = {.cpu = count->now.cpu, .thread = count->now.thread};
        if (!is_final) {
            count->now = count->before;
            count->now.cpu = place.cpu;
            count->now.thread = place.thread;
        }
        count->before = place;
    }
    status = make_result(reader, reader->last_round_ns, result, error);
    notes_add_all(&result->notes, &source->notes);
    return status;
}

int stat_recording_read(struct stat_recording *recording, const char *path,
                        const struct stat_reading_options *options, struct tacho_error *error)
{
    *recording = (struct stat_recording){.result = result_empty()};
    struct stat_reader reader = {options, .aggregation = AGGREGATE_ALL};
    int status =
        reader_open(&reader.source, path, &(struct reader_options){.all_features = true}, error)
            ?: read_rounds(&reader, &recording->result, error);
    const char *command_line = reader.source->header.command;
    recording->command_line = command_line ? text_copy(command_line) : NULL;
    recording->is_pipe = reader.source->is_pipe;
    reader.source->close(reader.source);
    VEC_EACH(unit, &reader.units)
        free(unit->name);
    VEC_FREE(&reader.units);
    VEC_FREE(&reader.threads);
    VEC_FREE(&reader.counts);
    VEC_FREE(&reader.json);
    map_free(&reader.count_by_place);
    return status;
}

void stat_recording_free(struct stat_recording *recording)
{
    result_free(&recording->result);
    free(recording->command_line);
}
