/* metrics_on_counts MACHINE EVENTS_DIR COUNTS WORD...
 *
 * Plans metrics for a saved machine, and works them out for a run of two seconds. COUNTS is a JSON
 * object from an event's name, or its "CONFIG/CONFIG1" in hexadecimal, to its count. A word is
 * a level of top-down, "drill", "-a", "-v", or a name for -M. JSON goes to standard output, and the
 * table to standard error. */
#include <inttypes.h>
#include <locale.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/parse.h"
#include "output/stat/stat_table.h"
#include "stat/metric/metrics.h"
#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "vendor/catalog.h"

static int count_events(const char *text, const struct metric_context *context,
                        const json_t *counts, struct result *result, struct tacho_error *error)
{
    struct event_list list = {0};
    int code =
        *text ? events_parse(&list, text, context->machine, catalog_names(context->catalog), error)
              : 0;
    VEC_EACH(event, &list.events) {
        const struct perf_event_attr *attr = &event->encodings->attr;
        char *key =
            text_format("%" PRIx64 "/%" PRIx64, (uint64_t)attr->config, (uint64_t)attr->config1);
        const json_t *count = json_object_get(counts, event->name) ?: json_object_get(counts, key);
        struct tacho_reading reading = {(uint64_t)json_integer_value(count),
                                        .status = count ? TACHO_COUNTED : TACHO_NOT_COUNTED};
        result_add_event(&result->counts, event->name, event->unit, reading)->scale = event->scale;
        free(key);
    }
    event_list_free(&list);
    return code;
}

static int work_out(const struct metric_options *options, const struct metric_context *context,
                    const json_t *counts, struct result *result, struct tacho_error *error)
{
    struct metrics *metrics;
    int code = metrics_plan(&metrics, options, context, error);
    for (const char *text = code == 0 ? metrics_events(metrics) : NULL; text && code == 0;) {
        code = count_events(text, context, counts, result, error);
        text = options->drill ? metrics_drill_down(metrics, result) : NULL;
    }
    if (code == 0)
        metrics_apply_to_result(metrics, result);
    metrics_free(metrics);
    return code;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    struct metric_options options = {0};
    struct metric_context context = {0};
    enum verbosity verbosity = VERBOSITY_NORMAL;
    for (int i = 4; i < argc; i++) {
        if (text_equal(argv[i], "-a"))
            context.whole_cores = true;
        else if (text_equal(argv[i], "-v"))
            verbosity = VERBOSITY_VERBOSE;
        else if (text_equal(argv[i], "drill"))
            options.topdown = options.drill = true;
        else if (text_to_u64(argv[i], &options.topdown_level))
            options.topdown = true;
        else
            VEC_PUSH(&options.names, argv[i]);
    }
    struct tacho_error error = {.message = "too few arguments"};
    struct result result = result_empty();
    result.elapsed_ns = 2 * (uint64_t)NS_PER_S;
    json_t *counts = NULL;
    int code = argc < 5 ? -EINVAL : json_file_read(&counts, argv[3], &error) ?: machine_open(&context.machine, argv[1], &error);
    if (code == 0) {
        context.catalog = *argv[2] ? catalog_open(argv[2], context.machine) : NULL;
        code = work_out(&options, &context, counts, &result, &error);
    }
    struct terminal terminal = terminal_of(stderr);
    if (code == 0) {
        result_write_json(&result, stdout);
        stat_table_print(&result, "made-up counts", verbosity, &terminal);
    } else {
        fprintf(stderr, "%s\n%s\n", error.message, error.remedy);
    }
    result_free(&result);
    json_decref(counts);
    VEC_FREE(&options.names);
    catalog_close(context.catalog);
    machine_close(context.machine);
    return code < 0;
}
