/* An events folder. The input is its mapfile.csv, a form feed, and then each of its JSON files. */
#include "../tests/machines.h"
#include "event/parse.h"
#include "fuzz.h"
#include "inspect/inventory.h"
#include "stat/metric/metrics.h"
#include "vendor/catalog.h"

static struct made_machine machines[2];

static void remove_machines(void)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        remove_machine(&machines[i]);
}

/* Drills to the end of a branch, on counts that are all 50. */
static void drill(struct machine *machine, struct catalog *catalog)
{
    struct metric_context context = {.machine = machine, .catalog = catalog};
    struct metrics *metrics;
    struct tacho_error error;
    if (metrics_plan(&metrics, &(struct metric_options){true, .drill = true}, &context, &error) < 0)
        return;
    struct result result = result_empty();
    for (const char *text = metrics_events(metrics); text;
         text = metrics_drill_down(metrics, &result)) {
        struct event_list list = {0};
        events_parse(&list, text, machine, catalog_names(catalog), &error);
        VEC_EACH(event, &list.events)
            result_add_event(&result.counts, event->name, "",
                             (struct tacho_reading){50, .status = TACHO_COUNTED});
        event_list_free(&list);
        metrics_apply_to_result(metrics, &result);
    }
    result_free(&result);
    metrics_free(metrics);
}

static void read_all(const char *folder, struct machine *machine)
{
    struct catalog *catalog = catalog_open(folder, machine);
    struct inventory inventory = {.machine = machine, .vendor = catalog_names(catalog)};
    struct tacho_error error;
    size_t count;
    struct pmu *const *pmus = machine_pmus(machine, &count);
    for (size_t i = 0; i < count; i++)
        inventory_add_pmu(&inventory, pmus[i], &error);
    const struct catalog_metric *metrics;
    catalog_metrics(catalog, &metrics, &count, &error);
    for (size_t i = 0; i < count; i++)
        if (!metrics[i].name[0])
            abort();
    drill(machine, catalog);
    inventory_free(&inventory);
    catalog_close(catalog);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* libpfm4 knows neither CPU, so the time goes to the catalog. */
    if (!machines[0].machine) {
        machines[0] = make_machine(SERVER, (const char *[]){"cpuid", "GenuineIntel-6-FE-1", NULL});
        machines[1] = make_machine(HYBRID, (const char *[]){"cpuid", "0x00000000410fd0c0", NULL});
        atexit(remove_machines);
    }
    char *text = fuzz_text(data, size), *rest = text;
    const char *mapfile = strsep(&rest, "\f"), *json = rest ?: "[]";
    /* A row may name any path, and the fuzzer should read only its own files. */
    if (!strstr(mapfile, "..")) {
        write_files(machines[0].folder, (const char *[]){"mapfile.csv", mapfile, "a.json", json,
                                                         "perf/a_perf.json", json, NULL});
        for (size_t i = 0; i < COUNT_OF(machines); i++)
            read_all(machines[0].folder, machines[i].machine);
    }
    free(text);
    return 0;
}
