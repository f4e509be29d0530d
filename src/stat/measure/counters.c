#include "stat/measure/counters.h"

#include <math.h>

#include "base/text.h"
#include "run/target/threads.h"
#include "stat/measure/cpu_parts.h"
#include "support/memory.h"

/* Opening. */

static char *label_of(const struct run_counters *counters, const struct run_site *site)
{
    if (counters->part_kind == PART_THREAD)
        return thread_label(site->gated.tid);
    if (!counters->options->per_cpu)
        return text_copy(site->cgroup);
    char *label = text_copy(counters->part_kind == PART_CGROUP ? site->cgroup : "");
    char *cpus = cpu_parts_name(counters->options, site->gated.cpu);
    text_append(&label, " ", "%s", cpus);
    free(cpus);
    return label;
}

static void label_sites(struct run_counters *counters)
{
    const struct measure_options *options = counters->options;
    const struct run_site *sites = counters->sites.list.at;
    size_t count = counters->sites.list.len;
    bool by_cgroup = sites[0].cgroup != sites[count - 1].cgroup;
    bool by_thread = options->per_thread && target_is_attached(&options->run->target);
    counters->part_kind = by_cgroup          ? PART_CGROUP
                          : options->per_cpu ? options->cpu_part
                                             : PART_THREAD;
    counters->site_labels = allocate(count, sizeof(char *));
    for (size_t i = 0; (by_cgroup || by_thread || options->per_cpu) && i < count; i++)
        counters->site_labels[i] = label_of(counters, &sites[i]);
}

int run_counters_open(struct run_counters *counters, const struct measure_options *options,
                      unsigned pass, struct run *run, struct tacho_error *error)
{
    *counters = (struct run_counters){.options = options,
                                      .sites = run_sites(run, thread_rows_are_wanted(options))};
    int result = cpu_parts_arrange(options, &counters->sites, error);
    if (result < 0)
        return result;
    label_sites(counters);
    if (thread_rows_are_wanted(options))
        counters->thread_rows = thread_rows_new(options, pass, &counters->sites);
    VEC(struct event_site) sites = {0};
    VEC_EACH(site, &counters->sites.list)
        VEC_PUSH(&sites, site->gated);
    struct counter_set_options where = {.sites = sites.at, .site_count = sites.len, .pass = pass};
    result = counter_set_open(&counters->set, options->events, options->machine, &where, error);
    VEC_FREE(&sites);
    bool on_cpu;
    for (int i = 0, fd; result == 0 && (fd = counter_set_leader(counters->set, i, &on_cpu)) >= 0;
         i++)
        (on_cpu ? run_gate_cpu_event : run_gate_event)(run, fd);
    if (result == 0 && counters->thread_rows)
        result = thread_rows_follow(counters->thread_rows, run, counters->set, error);
    return result;
}

void run_counters_close(struct run_counters *counters)
{
    thread_rows_free(counters->thread_rows);
    counter_set_close(counters->set);
    for (size_t i = 0; counters->site_labels && i < counters->sites.list.len; i++)
        free(counters->site_labels[i]);
    free(counters->site_labels);
    VEC_FREE(&counters->sites.list);
    VEC_FREE(&counters->interval_start);
}

/* Reporting. */

struct report {
    struct run_counters *counters;
    enum report_span span;
    double wall_ns;
    struct result *result;
};

struct tacho_reading exact_reading(uint64_t value, uint64_t span_ns)
{
    return (struct tacho_reading){.value = value,
                                  .raw = value,
                                  .enabled_ns = span_ns,
                                  .running_ns = span_ns,
                                  .status = TACHO_COUNTED};
}

static size_t event_count(const struct report *report)
{
    return report->counters->options->events->events.len;
}

static struct result_counts empty_counts(const struct report *report)
{
    struct result_counts counts = {0};
    VEC_EACH(event, &report->counters->options->events->events) {
        struct tacho_reading reading = {0};
        if (event->tool == TOOL_DURATION_TIME && !isnan(report->wall_ns))
            reading = exact_reading((uint64_t)report->wall_ns, (uint64_t)report->wall_ns);
        struct result_event *added = result_add_event(&counts, event->name, event->unit, reading);
        added->scale = event->scale;
        added->is_from_pattern = event->is_from_pattern;
    }
    return counts;
}

/* Turns a row of totals into what was counted in the span. */
static void take_span(const struct report *report, size_t row, struct tacho_reading *readings)
{
    size_t width = event_count(report);
    __auto_type start = &report->counters->interval_start;
    if (report->span == WHOLE_RUN)
        return;
    while (start->len < (row + 1) * width)
        VEC_PUSH(start, {0});
    for (size_t i = 0; i < width; i++) {
        struct tacho_reading total = readings[i];
        readings[i] = tacho_reading_between(&start->at[row * width + i], &total);
        start->at[row * width + i] = total;
    }
}

static void add_readings(struct result_counts *counts, const struct tacho_reading *readings)
{
    for (size_t i = 0; i < counts->events.len; i++)
        reading_add(&counts->events.at[i].reading, &readings[i]);
}

/* Sites and threads that belong to one part follow each other. */
static struct result_part *part_named(const struct report *report, const char *label)
{
    __auto_type parts = &report->result->parts;
    if (!parts->len || !text_equal(parts->at[parts->len - 1].name, label))
        VEC_PUSH(parts,
                 {report->counters->part_kind, text_copy(label), .counts = empty_counts(report)});
    return &parts->at[parts->len - 1];
}

static void add_thread(void *context, size_t index, const char *label,
                       const struct tacho_reading *totals)
{
    const struct report *report = context;
    struct tacho_reading *readings = bytes_copy(totals, event_count(report) * sizeof *totals);
    take_span(report, report->counters->sites.list.len + index, readings);
    bool ran = report->span == WHOLE_RUN;
    for (size_t i = 0; i < event_count(report); i++)
        ran |= readings[i].enabled_ns > 0;
    if (ran)
        add_readings(&part_named(report, label)->counts, readings);
    free(readings);
}

/* With the `percore` term, each hardware thread shows the sum of its core. */
static void sum_over_cores(const struct report *report, size_t event)
{
    const struct run_site *sites = report->counters->sites.list.at;
    struct result_part *parts = report->result->parts.at;
    size_t count = report->result->parts.len;
    struct tacho_reading *sums = allocate(count, sizeof *sums);
    for (size_t cpu = 0; cpu < count; cpu++) {
        struct cpus core = {0};
        machine_siblings(report->counters->options->machine, sites[cpu].gated.cpu, &core);
        for (size_t other = 0; other < count; other++)
            if (other == cpu || cpus_has(&core, sites[other].gated.cpu))
                reading_add(&sums[cpu], &parts[other].counts.events.at[event].reading);
    }
    for (size_t cpu = 0; cpu < count; cpu++)
        parts[cpu].counts.events.at[event].reading = sums[cpu];
    free(sums);
}

void run_counters_report(struct run_counters *counters, enum report_span span, double wall_ns,
                         struct result *result)
{
    struct report report = {counters, span, wall_ns, result};
    struct tacho_reading *readings = allocate(event_count(&report), sizeof *readings);
    result->counts = empty_counts(&report);
    if (counters->thread_rows)
        thread_rows_catch_up(counters->thread_rows);
    size_t sites = counters->thread_rows ? 1 : counters->sites.list.len;
    for (size_t site = 0; site < sites; site++) {
        int code = counters->thread_rows ? thread_rows_read_totals(counters->thread_rows, readings)
                                         : counter_set_read_site(counters->set, site, readings);
        if (code < 0)
            notes_add(&result->notes, NOTE_INCOMPLETE, "unread-counters",
                      "Some counters could not be read, and are left out: %s.", strerror(-code));
        take_span(&report, site, readings);
        add_readings(&result->counts, readings);
        int cpu = counters->sites.list.at[site].gated.cpu;
        if (cpu >= 0 && counters->options->on_cpu)
            counters->options->on_cpu(counters->options->context, cpu, readings);
        if (!counters->site_labels[site])
            continue;
        struct result_part *part = part_named(&report, counters->site_labels[site]);
        add_readings(&part->counts, readings);
        part->cpus += part->kind >= PART_CORE;
    }
    free(readings);
    if (counters->thread_rows)
        thread_rows_visit(counters->thread_rows, span == WHOLE_RUN ? &result->notes : NULL,
                          add_thread, &report);
    for (size_t i = 0; counters->part_kind == PART_CPU && i < event_count(&report); i++)
        if (counters->options->events->events.at[i].flags & EVENT_PER_CORE)
            sum_over_cores(&report, i);
}
