#include "cli/metric_options.h"

#include "support/memory.h"

static int parse_level(const struct cli_option *option, const char *text, void *field,
                       struct tacho_error *error)
{
    struct metric_options *options = field;
    options->topdown = true;
    int status = parse_number(option, text, &options->topdown_level, error);
    if (status < 0)
        return status;
    if (options->topdown_level > TOPDOWN_LEVELS)
        return fail_with(error, -EINVAL, "top-down has levels 1 to %d", TOPDOWN_LEVELS);
    if (options->topdown_level == 0) /* perf's way to ask for the deepest */
        options->topdown_level = TOPDOWN_DEEPEST;
    return 0;
}

static int parse_names(const struct cli_option *option UNUSED, const char *text, void *field,
                       struct tacho_error *error UNUSED)
{
    struct metric_options *options = field;
    VEC_PUSH(&options->names, text);
    return 0;
}

static int parse_formula(const struct cli_option *option UNUSED, const char *text, void *field,
                         struct tacho_error *error UNUSED)
{
    struct metric_options *options = field;
    VEC_PUSH(&options->formulas, text);
    return 0;
}

const struct cli_option metric_option_table[] = {
    {0, "topdown", NULL, parse_switch, offsetof(struct metric_options, topdown),
     "show where the CPU's issue slots go, and name the bottleneck"},
    {0, "td-level", "N", parse_level, 0,
     "the depth of --topdown: 1 (the default) to 6; from 3, it needs Intel's metric files"},
    {'M', "metrics", "NAME,...", parse_names, 0,
     "metrics or groups of them: IPC, branches, caches, TLB, FLOPS, memory, energy, or those of "
     "--events-dir"},
    {0, "metric", "NAME=FORMULA", parse_formula, 0,
     "a metric of your own, as in 'faults-per-ms=page-faults/task-clock*1e6'; may be repeated"},
    {0},
};
