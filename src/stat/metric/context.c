#include "stat/metric/context.h"

#include <math.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/parse.h"
#include "support/topology.h"
#include "vendor/catalog.h"

int context_parse_input(const struct metric_context *context, const char *input,
                        struct event_list *list, struct tacho_error *error)
{
    const char *text = text_equal(input, "TSC") ? "msr/tsc,name=TSC/" : input; /* Intel's name */
    size_t before = list->events.len;
    int status = events_parse(list, text, context->machine, catalog_names(context->catalog), error);
    if (status == 0 && list->events.len != before + 1)
        return fail_with(error, -EINVAL, "%s stands for more than one event", input);
    return status;
}

size_t context_source_count(const struct metric_context *context, const char *input)
{
    struct event_list list = {0};
    size_t count = 0;
    if (context_parse_input(context, input, &list, NULL) == 0) {
        const struct event *event = list.events.at;
        bool may_not_exist = event->encoding_count && event->encodings->lookup_failure;
        count = may_not_exist ? 0 : MAX(event->encoding_count, 1);
    }
    event_list_free(&list);
    return count;
}

static double count_distinct(struct machine *machine, enum topology_level level)
{
    size_t count = topology_count(machine, level);
    return count ? (double)count : NAN;
}

static double count_present_cpus(struct machine *machine)
{
    char text[256];
    struct cpus cpus;
    bool known = machine_read(machine, text, sizeof text, "devices/system/cpu/present") == 0 &&
                 cpus_parse(&cpus, text);
    return cpus_count(known ? &cpus : machine_online_cpus(machine));
}

/* The kernel does not publish it, so time the counter: 10 ms gives four digits. */
double context_tsc_hertz(const struct machine *machine)
{
#ifdef __x86_64__
    static double hertz;
    if (machine_is_live(machine) && hertz == 0) {
        uint64_t start_ns = clock_now_ns(), start = __builtin_ia32_rdtsc();
        usleep(10000);
        uint64_t ns = clock_now_ns() - start_ns, ticks = __builtin_ia32_rdtsc() - start;
        hertz = (double)ticks / (double)ns * NS_PER_S;
    }
    if (machine_is_live(machine))
        return hertz;
#endif
    char text[32];
    uint64_t saved;
    bool known =
        machine_read(machine, text, sizeof text, "tsc_hertz") == 0 && text_to_u64(text, &saved);
    return known ? (double)saved : NAN;
}

static double issue_slots(struct machine *machine, const struct pmu *pmu)
{
    size_t count;
    struct pmu *const *cores = machine_core_pmus(machine, &count);
    uint64_t slots;
    pmu = pmu ? pmu : count ? cores[0] : NULL;
    return pmu && pmu_capability(pmu, "slots", &slots) && slots ? (double)slots : NAN;
}

static bool has_persistent_memory(const struct machine *machine)
{
    char text[64];
    return machine_read(machine, text, sizeof text, "bus/nd/devices/region0/size") == 0;
}

static bool constant(const struct metric_context *context, const struct pmu *pmu, const char *name,
                     double *value)
{
    struct machine *machine = context->machine;
    if (strcasecmp(name, "#smt_on") == 0)
        *value = machine_has_smt(machine);
    else if (strcasecmp(name, "#core_wide") == 0)
        *value = context->whole_cores || !machine_has_smt(machine);
    else if (strcasecmp(name, "#num_cpus") == 0)
        *value = count_present_cpus(machine);
    else if (strcasecmp(name, "#num_cpus_online") == 0)
        *value = cpus_count(machine_online_cpus(machine));
    else if (strcasecmp(name, "#num_cores") == 0)
        *value = count_distinct(machine, TOPOLOGY_CORE);
    else if (strcasecmp(name, "#num_dies") == 0)
        *value = count_distinct(machine, TOPOLOGY_DIE);
    else if (strcasecmp(name, "#num_packages") == 0)
        *value = count_distinct(machine, TOPOLOGY_SOCKET);
    else if (strcasecmp(name, "#system_tsc_freq") == 0)
        *value = context_tsc_hertz(machine);
    else if (strcasecmp(name, "#slots") == 0)
        *value = issue_slots(machine, pmu);
    else if (strcasecmp(name, "#has_pmem") == 0)
        *value = has_persistent_memory(machine);
    else
        return false;
    return true;
}

static bool is_cpu(const struct cpu_identity *cpu, const char *id)
{
    uint64_t midr;
    if (cpu->vendor != CPU_ARM || !text_to_u64(id, &midr))
        return strncasecmp(cpu->id, id, strlen(id)) == 0;
    return cpu_matches_midr(cpu, midr);
}

bool context_answer(const struct metric_context *context, const struct pmu *pmu,
                    enum formula_question question, const char *name, double *value)
{
    if (question == ASK_CONSTANT)
        return constant(context, pmu, name, value);
    if (question == ASK_IS_CPU) {
        *value = is_cpu(machine_cpu(context->machine), name);
        return true;
    }
    size_t count = context_source_count(context, name);
    *value = question == ASK_HAS_EVENT ? count > 0 : count ? (double)count : NAN;
    return true;
}
