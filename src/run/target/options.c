#include "run/target/options.h"

bool target_is_cpu_wide(const struct target_options *options)
{
    return options->all_cpus || options->cgroups || cpus_count(&options->cpus) > 0;
}

bool target_is_attached(const struct target_options *options)
{
    return options->pids.ids.len || options->tids.ids.len || options->all_processes;
}
