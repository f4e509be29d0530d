#include "cli/cpu_part_options.h"

#include "base/text.h"

/* The option's name ends with that of the kind, unless it is -A. */
static int parse_cpu_part(const struct cli_option *option, const char *text UNUSED, void *field,
                          struct tacho_error *error UNUSED)
{
    enum part_kind kind = PART_NODE;
    while (kind > PART_CPU && !text_ends_with(option->name, result_part_kind_name(kind)))
        kind--;
    *(unsigned *)field |= 1U << kind;
    return 0;
}

const struct cli_option cpu_part_option_table[] = {
    {'A', "no-aggr", NULL, parse_cpu_part, 0, "give counts for each CPU"},
    {0, "per-core", NULL, parse_cpu_part, 0, "give counts for each core"},
    {0, "per-die", NULL, parse_cpu_part, 0, "give counts for each die"},
    {0, "per-socket", NULL, parse_cpu_part, 0, "give counts for each socket"},
    {0, "per-node", NULL, parse_cpu_part, 0, "give counts for each NUMA node"},
    {0},
};

const struct refused_option cpu_part_refused_table[] = {
    {0, "per-cache", "Use --per-die or --per-core."},
    {0, "per-cluster", "Use --per-die or --per-core."},
    {0},
};

const char *cpu_parts_misfit(unsigned parts)
{
    return parts & (parts - 1)
               ? "choose one of -A, --per-core, --per-die, --per-socket and --per-node"
               : NULL;
}

enum part_kind cpu_parts_kind(unsigned parts)
{
    return parts ? (enum part_kind)__builtin_ctz(parts) : PART_CPU;
}
