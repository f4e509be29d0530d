/* Members that this version does not know are passed over, so that later ones can add some. */
#include <limits.h>
#include <math.h>
#include <strings.h>

#include "base/rank.h"
#include "base/text.h"
#include "count/reading.h"
#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"

/* Remembers the first member that is not as it must be, so that the caller checks once. */
struct result_reader {
    const char *key, *wanted;
};

enum member_presence { OPTIONAL, REQUIRED };

static void reject(struct result_reader *reader, const char *key, const char *wanted)
{
    if (!reader->key)
        *reader = (struct result_reader){key, wanted};
}

static bool is_absent(const json_t *member, enum member_presence presence)
{
    return presence == OPTIONAL && (!member || json_is_null(member));
}

static const char *get_text(struct result_reader *reader, const json_t *object, const char *key,
                            enum member_presence presence)
{
    const json_t *member = json_object_get(object, key);
    if (json_is_string(member))
        return json_string_value(member);
    if (is_absent(member, presence))
        return NULL;
    reject(reader, key, "a string");
    return "";
}

static char *copy_text(struct result_reader *reader, const json_t *object, const char *key,
                       enum member_presence presence)
{
    const char *text = get_text(reader, object, key, presence);
    return text ? text_copy(text) : NULL;
}

static const char *get_unit(struct result_reader *reader, const json_t *object)
{
    const char *unit = get_text(reader, object, "unit", OPTIONAL);
    return unit ? unit : "";
}

static double get_number(struct result_reader *reader, const json_t *object, const char *key,
                         enum member_presence presence)
{
    const json_t *member = json_object_get(object, key);
    if (json_is_number(member))
        return json_number_value(member);
    if (!is_absent(member, presence))
        reject(reader, key, "a number");
    return NAN;
}

static double get_amount(struct result_reader *reader, const json_t *object, const char *key,
                         enum member_presence presence)
{
    double amount = get_number(reader, object, key, presence);
    if (amount < 0)
        reject(reader, key, "0 or more");
    return amount < 0 ? NAN : amount;
}

static uint64_t to_count(double amount)
{
    return isnan(amount) ? 0 : amount < 0x1p64 ? (uint64_t)rint(amount) : UINT64_MAX;
}

static uint64_t get_count(struct result_reader *reader, const json_t *object, const char *key,
                          enum member_presence presence)
{
    json_int_t exact = json_integer_value(json_object_get(object, key));
    return exact > 0 ? (uint64_t)exact : to_count(get_amount(reader, object, key, presence));
}

/* -1 if it is absent. */
static int64_t get_rank(struct result_reader *reader, const json_t *object, const char *key)
{
    double rank = get_amount(reader, object, key, OPTIONAL);
    if (rank > RANKS_MAX)
        reject(reader, key, "within the size of any job");
    return rank <= RANKS_MAX ? (int64_t)rank : -1;
}

static const json_t *get_array(struct result_reader *reader, const json_t *object, const char *key,
                               enum member_presence presence)
{
    const json_t *member = json_object_get(object, key);
    if (!json_is_array(member) && !is_absent(member, presence))
        reject(reader, key, "an array");
    return member;
}

static enum tacho_status get_status(struct result_reader *reader, const json_t *object)
{
    const char *name = get_text(reader, object, "status", REQUIRED);
    for (enum tacho_status status = 0; status <= TACHO_DENIED; status++)
        if (strcasecmp(name, tacho_status_name(status)) == 0)
            return status;
    reject(reader, "status", "counted, scaled, not-counted, unsupported or denied");
    return TACHO_NOT_COUNTED;
}

static void read_event(struct result_reader *reader, const json_t *object,
                       struct result_counts *counts)
{
    const char *name = get_text(reader, object, "name", REQUIRED);
    double scale = get_amount(reader, object, "scale", OPTIONAL);
    scale = scale > 0 ? scale : 1;
    struct tacho_reading reading = {
        .status = get_status(reader, object),
        .raw = get_count(reader, object, "raw", OPTIONAL),
        .enabled_ns = get_count(reader, object, "enabled_ns", OPTIONAL),
        .running_ns = get_count(reader, object, "running_ns", OPTIONAL),
        .flags = json_is_true(json_object_get(object, "some_core_types"))
                     ? TACHO_READING_SOME_CORE_TYPES
                     : 0,
    };
    if (json_is_true(json_object_get(object, "shared")))
        reading.flags |= TACHO_READING_SHARED;
    double value = 0;
    if (reading_has_value(&reading)) {
        value = get_amount(reader, object, "value", REQUIRED) / scale;
        reading.value = scale == 1 ? get_count(reader, object, "value", REQUIRED) : to_count(value);
    }
    struct result_event *event = result_add_event(counts, name, get_unit(reader, object), reading);
    event->scale = scale;
    event->fraction = remainder(value, 1);
    event->spread = get_amount(reader, object, "spread", OPTIONAL);
    event->exclusive = get_amount(reader, object, "exclusive", OPTIONAL) / scale;
    event->min = get_amount(reader, object, "min", OPTIONAL) / scale;
    event->max = get_amount(reader, object, "max", OPTIONAL) / scale;
    event->summed = get_amount(reader, object, "summed", OPTIONAL) / scale;
    event->thread_min = get_amount(reader, object, "thread_min", OPTIONAL) / scale;
    event->thread_max = get_amount(reader, object, "thread_max", OPTIONAL) / scale;
}

static void read_metric(struct result_reader *reader, const json_t *object,
                        struct result_counts *counts)
{
    const char *name = get_text(reader, object, "name", REQUIRED), *unit = get_unit(reader, object);
    struct result_metric *metric =
        result_add_metric(counts, name, unit, get_number(reader, object, "value", OPTIONAL));
    metric->beside = copy_text(reader, object, "event", OPTIONAL);
    metric->parent = copy_text(reader, object, "parent", OPTIONAL);
    const json_t *above = json_object_get(object, "above_threshold");
    if (json_is_boolean(above))
        metric->threshold = json_is_true(above) ? THRESHOLD_ABOVE : THRESHOLD_BELOW;
    metric->bottleneck = json_is_true(json_object_get(object, "bottleneck"));
    metric->formula = copy_text(reader, object, "formula", OPTIONAL);
    metric->locate = copy_text(reader, object, "locate", OPTIONAL);
}

static void read_counts(struct result_reader *reader, const json_t *object,
                        struct result_counts *counts)
{
    const json_t *events = get_array(reader, object, "events", REQUIRED),
                 *metrics = get_array(reader, object, "metrics", OPTIONAL), *item;
    size_t i;
    json_array_foreach(events, i, item)
        read_event(reader, item, counts);
    json_array_foreach(metrics, i, item)
        read_metric(reader, item, counts);
}

static void read_threads(struct result_reader *reader, const json_t *object,
                         struct result_region *region)
{
    region->thread_ns = get_amount(reader, object, "thread_ns", OPTIONAL);
    region->thread_spread = get_amount(reader, object, "thread_spread", OPTIONAL);
    region->exclusive_ns = get_amount(reader, object, "exclusive_ns", OPTIONAL);
    region->min_ns = get_amount(reader, object, "min_ns", OPTIONAL);
    region->max_ns = get_amount(reader, object, "max_ns", OPTIONAL);
    region->threads = get_amount(reader, object, "threads", OPTIONAL);
    region->thread_min_ns = get_amount(reader, object, "thread_min_ns", OPTIONAL);
    region->thread_max_ns = get_amount(reader, object, "thread_max_ns", OPTIONAL);
    region->mean_end_ns = get_amount(reader, object, "mean_end_ns", OPTIONAL);
    region->whole_process =
        text_equal(get_text(reader, object, "scope", OPTIONAL) ?: "", "process");
    region->others_ran = json_is_true(json_object_get(object, "others_ran"));
    double cpu = get_amount(reader, object, "cpu", OPTIONAL);
    region->cpu = cpu <= INT_MAX ? (int)cpu : -1;
    region->moved = json_is_true(json_object_get(object, "moved"));
}

/* In the first release, elapsed_ns was the sum over threads. One call has one thread. */
static void take_elapsed_as_sum(struct result_region *region)
{
    region->thread_ns = region->elapsed_ns;
    region->thread_spread = region->elapsed_spread;
    if (!region->thread && (region->calls != 1 || region->calls_spread > 0))
        region->elapsed_ns = region->elapsed_spread = NAN;
}

static void read_region(struct result_reader *reader, const json_t *object, struct result *result)
{
    const char *name = get_text(reader, object, "name", REQUIRED);
    struct result_region *region = result_add_region(result, name, 0);
    region->calls =
        get_amount(reader, object, "calls", json_object_get(object, "calls") ? OPTIONAL : REQUIRED);
    region->thread = copy_text(reader, object, "thread", OPTIONAL);
    region->elapsed_ns = get_amount(reader, object, "elapsed_ns", OPTIONAL);
    region->calls_spread = get_amount(reader, object, "calls_spread", OPTIONAL);
    region->elapsed_spread = get_amount(reader, object, "elapsed_spread", OPTIONAL);
    read_threads(reader, object, region);
    if (isnan(region->thread_ns))
        take_elapsed_as_sum(region);
    read_counts(reader, object, &region->counts);
}

static void read_part(struct result_reader *reader, const json_t *object, struct result *result)
{
    const char *kind = get_text(reader, object, "kind", REQUIRED);
    for (struct result_part part = {0}; part.kind <= PART_NODE; part.kind++) {
        if (strcasecmp(kind, result_part_kind_name(part.kind)) == 0) {
            part.name = copy_text(reader, object, "name", REQUIRED);
            part.cpus = get_count(reader, object, "cpus", OPTIONAL);
            read_counts(reader, object, &part.counts);
            VEC_PUSH(&result->parts, part);
        }
    }
}

static void read_run(struct result_reader *reader, const json_t *document, struct result *result)
{
    uint64_t exit_status = get_count(reader, document, "exit_status", OPTIONAL);
    uint64_t runs = get_count(reader, document, "runs", OPTIONAL);
    result->exit_status = (int)MIN(exit_status, 255);
    result->runs = MAX(runs, 1);
    result->rank = get_rank(reader, document, "rank");
    result->ranks = get_rank(reader, document, "ranks");
    result->host = copy_text(reader, document, "host", OPTIONAL);
    result->self_measured = json_is_true(json_object_get(document, "self_measured"));
    result->cut_short = json_is_true(json_object_get(document, "cut_short"));
    result->gated = json_is_true(json_object_get(document, "gated"));
    result->never_opened = json_is_true(json_object_get(document, "never_opened"));
    result->elapsed_ns = get_count(reader, document, "elapsed_ns", REQUIRED);
    result->elapsed_spread = get_amount(reader, document, "elapsed_spread", OPTIONAL);
    result->measured_ns = get_amount(reader, document, "measured_ns", OPTIONAL);
    result->user_ns = get_amount(reader, document, "user_ns", OPTIONAL);
    result->system_ns = get_amount(reader, document, "system_ns", OPTIONAL);
    result->peak_bytes = get_amount(reader, document, "peak_bytes", OPTIONAL);
    result->measured_spread = get_amount(reader, document, "measured_spread", OPTIONAL);
    result->cpu_spread = get_amount(reader, document, "cpu_spread", OPTIONAL);
    result->peak_spread = get_amount(reader, document, "peak_spread", OPTIONAL);
}

static char *copy_item(struct result_reader *reader, const json_t *item, const char *key)
{
    if (!json_is_string(item))
        reject(reader, key, "an array of strings");
    return text_copy(json_is_string(item) ? json_string_value(item) : "");
}

static enum note_weight get_note_weight(struct result_reader *reader, const json_t *id)
{
    const char *name = get_text(reader, id, "weight", REQUIRED);
    for (enum note_weight weight = NOTE_DETAIL; weight <= NOTE_INCOMPLETE; weight++)
        if (text_equal(name, note_weight_name(weight)))
            return weight;
    return NOTE_CAVEAT;
}

/* Ids that do not match the notes one for one say nothing of them. */
static void read_notes(struct result_reader *reader, const json_t *document, struct notes *notes)
{
    const json_t *texts = get_array(reader, document, "notes", OPTIONAL),
                 *ids = get_array(reader, document, "note_ids", OPTIONAL), *item;
    size_t i;
    json_array_foreach(texts, i, item) {
        char *text = copy_item(reader, item, "notes");
        struct note note = note_of_text(text);
        if (json_array_size(ids) == json_array_size(texts)) {
            const json_t *id = json_array_get(ids, i);
            note.weight = get_note_weight(reader, id);
            note.key = get_text(reader, id, "key", REQUIRED);
            note.subject = get_text(reader, id, "subject", REQUIRED);
        }
        VEC_PUSH(&notes->list, {note.weight, text_copy(note.key), text_copy(note.subject), text});
    }
}

static void read_document(struct result_reader *reader, const json_t *document,
                          struct result *result)
{
    read_run(reader, document, result);
    read_counts(reader, document, &result->counts);
    const json_t *command = get_array(reader, document, "command", OPTIONAL),
                 *regions = get_array(reader, document, "regions", OPTIONAL),
                 *parts = get_array(reader, document, "parts", OPTIONAL), *item;
    size_t i;
    json_array_foreach(command, i, item)
        VEC_PUSH(&result->command, copy_item(reader, item, "command"));
    read_notes(reader, document, &result->notes);
    json_array_foreach(regions, i, item)
        read_region(reader, item, result);
    json_array_foreach(parts, i, item)
        read_part(reader, item, result);
}

int result_from_json(struct result *result, const json_t *document, const char *path,
                     struct tacho_error *error)
{
    struct result_reader reader = {0};
    uint64_t schema = get_count(&reader, document, "schema", REQUIRED);
    if (schema > RESULT_SCHEMA) {
        error_describe(error, -ENOTSUP, "%s has schema %ju, and this tacho reads only %d", path,
                       (uintmax_t)schema, RESULT_SCHEMA);
        error_remedy(error, "Use a newer tacho.");
        return -ENOTSUP;
    }
    if (json_is_true(json_object_get(document, "unfinished")))
        return fail_with(error, -ENODATA, "%s has intervals but no totals: its run never ended",
                         path);
    read_document(&reader, document, result);
    if (reader.key)
        return fail_with(error, -EINVAL, "%s is not a result of tacho stat: \"%s\" must be %s",
                         path, reader.key, reader.wanted);
    return 0;
}

int result_load(struct result *result, const char *path, struct tacho_error *error)
{
    *result = result_empty();
    json_t *document;
    int status = json_file_read(&document, path, error);
    if (status == 0) {
        status =
            result_from_json(result, json_object_get(document, "job") ?: document, path, error);
        json_decref(document);
    }
    if (status < 0)
        result_free(result);
    if (status == -EINVAL || status == -ENOENT)
        error_remedy(error, "Save a result with: tacho stat --format json -o FILE COMMAND");
    return status;
}
