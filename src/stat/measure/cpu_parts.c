#include "stat/measure/cpu_parts.h"

#include "support/memory.h"
#include "support/topology.h"

static bool unit_of(const struct measure_options *options, int cpu, struct topology_unit *unit)
{
    return topology_unit_of(options->machine, result_part_level(options->cpu_part), cpu, unit);
}

char *cpu_parts_name(const struct measure_options *options, int cpu)
{
    struct topology_unit unit;
    return options->cpu_part != PART_CPU && unit_of(options, cpu, &unit)
               ? text_copy(unit.name)
               : text_format("CPU%d", cpu);
}

/* A counter set gives the count of a package to the site on the CPU that the kernel counts it on,
 * and otherwise to the first, which may be in another package. */
static int check_packages(const struct measure_options *options, const struct run_sites *sites,
                          struct tacho_error *error)
{
    struct cpus counted = {0};
    VEC_EACH(site, &sites->list)
        cpus_add(&counted, site->gated.cpu);
    VEC_EACH(event, &options->events->events) {
        const struct encoding *encoding = event->encodings;
        const struct cpus *own = event->encoding_count && encoding_is_cpu_wide(encoding)
                                     ? encoding_cpus(encoding)
                                     : NULL;
        if (!own || cpus_count(own) < 2)
            continue;
        CPUS_EACH(cpu, own)
            if (!cpus_has(&counted, cpu)) {
                error_describe(error, -EINVAL, "%s is also counted on CPU %d, which -C leaves out",
                               event->name, cpu);
                error_remedy(error, "Add that CPU, or give -a.");
                return -EINVAL;
            }
    }
    return 0;
}

struct placed_site {
    size_t cgroup;
    struct topology_unit unit;
    struct run_site site;
};

static int by_place(const void *left, const void *right)
{
    const struct placed_site *a = left, *b = right;
    return COMPARE(a->cgroup, b->cgroup) ?: topology_compare(&a->unit, &b->unit)
                                         ?: COMPARE(a->site.gated.cpu, b->site.gated.cpu);
}

int cpu_parts_arrange(const struct measure_options *options, struct run_sites *sites,
                      struct tacho_error *error)
{
    if (!options->per_cpu || options->cpu_part == PART_CPU)
        return 0;
    VEC(struct placed_site) placed = {0};
    int code = check_packages(options, sites, error);
    size_t cgroup = 0;
    VEC_EACH(site, &sites->list) {
        cgroup += site > sites->list.at && site->cgroup != site[-1].cgroup;
        struct placed_site one = {.cgroup = cgroup, .site = *site};
        if (code == 0 && !unit_of(options, site->gated.cpu, &one.unit))
            code = fail_with(error, -ENODEV, "/sys does not tell which %s CPU %d belongs to",
                             result_part_kind_name(options->cpu_part), site->gated.cpu);
        VEC_PUSH(&placed, one);
    }
    VEC_SORT(&placed, by_place);
    for (size_t i = 0; i < placed.len; i++)
        sites->list.at[i] = placed.at[i].site;
    VEC_FREE(&placed);
    return code;
}
