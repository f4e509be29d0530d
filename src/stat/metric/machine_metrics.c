#include "stat/metric/machine_metrics.h"

#include <inttypes.h>
#include <string.h>

#include "stat/metric/builtin.h"
#include "stat/metric/cpu_models.h"
#include "support/memory.h"

enum { DOUBLE_PRECISION = 1, SINGLE_PRECISION = 2, ANY_PRECISION = 3, SCALAR = 1 };
enum { MEMORY_READS = 1, MEMORY_WRITES = 2 };
enum rapl_domain { RAPL_PACKAGE, RAPL_CORES, RAPL_DRAM, RAPL_GPU, RAPL_PLATFORM };

/* clang-format off */

#define FLOPS(name, what, ...) \
    {name " FLOPS", "FLOPS", "GFLOP/s", what " floating-point operations in a second", \
     OF_ARITHMETIC, __VA_ARGS__}
#define FLOPS_BY_WIDTH(name, precision) \
    FLOPS(name, name "-precision", .which = (precision)), \
    FLOPS(name " scalar", "scalar " name "-precision", precision, SCALAR, true), \
    FLOPS(name " 128-bit", "128-bit " name "-precision", precision, 128, true), \
    FLOPS(name " 256-bit", "256-bit " name "-precision", precision, 256, true), \
    FLOPS(name " 512-bit", "512-bit " name "-precision", precision, 512, true)
#define BANDWIDTH(name, what, directions) \
    {name, "memory", "MB/s", "bytes " what " DRAM in a second, by the whole machine", OF_MEMORY, \
     .which = (directions)}
#define RAPL(name, what, domain, is_optional) \
    {name " energy", "energy", "J", "energy used by " what, OF_ENERGY, domain, 0, is_optional}, \
    {name " power", "energy", "W", "mean power of " what, OF_POWER, domain, 0, is_optional}

const struct machine_metric machine_metrics[] = {
    FLOPS("total", "all", .which = ANY_PRECISION),
    FLOPS_BY_WIDTH("double", DOUBLE_PRECISION),
    FLOPS_BY_WIDTH("single", SINGLE_PRECISION),
    BANDWIDTH("memory bandwidth", "moved to and from", MEMORY_READS | MEMORY_WRITES),
    BANDWIDTH("memory read bandwidth", "read from", MEMORY_READS),
    BANDWIDTH("memory write bandwidth", "written to", MEMORY_WRITES),
    RAPL("package", "the CPU's packages", RAPL_PACKAGE, false),
    RAPL("cores", "the cores within them", RAPL_CORES, false),
    RAPL("DRAM", "memory", RAPL_DRAM, false),
    RAPL("GPU", "the graphics within the package", RAPL_GPU, true),
    RAPL("platform", "the whole platform", RAPL_PLATFORM, true),
    {0},
};

/* All of these count a fused multiply-add twice. Each array ends with an all-zero entry. */
struct flop_event {
    const char *name;
    uint64_t config;
    unsigned precision, vector_bits, operations;
};

static const struct flop_event intel_big_core_flops[] = {
    {"fp_arith_inst_retired.scalar_double", 0x1c7, DOUBLE_PRECISION, SCALAR, 1},
    {"fp_arith_inst_retired.128b_packed_double", 0x4c7, DOUBLE_PRECISION, 128, 2},
    {"fp_arith_inst_retired.256b_packed_double", 0x10c7, DOUBLE_PRECISION, 256, 4},
    {"fp_arith_inst_retired.512b_packed_double", 0x40c7, DOUBLE_PRECISION, 512, 8},
    {"fp_arith_inst_retired.scalar_single", 0x2c7, SINGLE_PRECISION, SCALAR, 1},
    {"fp_arith_inst_retired.128b_packed_single", 0x8c7, SINGLE_PRECISION, 128, 4},
    {"fp_arith_inst_retired.256b_packed_single", 0x20c7, SINGLE_PRECISION, 256, 8},
    {"fp_arith_inst_retired.512b_packed_single", 0x80c7, SINGLE_PRECISION, 512, 16},
    {0},
};

static const struct flop_event intel_small_core_flops[] = {
    {"fp_flops_retired.fp64", 0x1c8, DOUBLE_PRECISION, 0, 1},
    {"fp_flops_retired.fp32", 0x2c8, SINGLE_PRECISION, 0, 1},
    {0},
};

static const struct flop_event zen1_flops[] = {
    {"fp_ret_sse_avx_ops.dp_flops", 0xf003, DOUBLE_PRECISION, 0, 1},
    {"fp_ret_sse_avx_ops.sp_flops", 0xf03, SINGLE_PRECISION, 0, 1},
    {0},
};

static const struct flop_event zen_flops[] = {
    {"fp_ret_sse_avx_ops.flops", 0xf03, ANY_PRECISION, 0, 1},
    {0},
};

/* The first row that fits wins. */
static const struct flop_row {
    struct cpu_models cpus;
    const struct flop_event *events;
    unsigned widest;
} flop_rows[] = {
    {{CPU_INTEL, 6, "97 9a b7 ba bf", .pmu = "cpu_atom"}, (const struct flop_event[]){{0}}, 0},
    {{CPU_INTEL, 6, "aa ac b5 bd c5 c6 cc d5 e5", .pmu = "cpu_atom"}, intel_small_core_flops, 0},
    {{CPU_INTEL, 6, "c5", .pmu = "cpu_lowpower"}, intel_small_core_flops, 0},
    {{CPU_INTEL, 6, .models = "af b6 dd"}, intel_small_core_flops, 0},
    {{CPU_INTEL, 6, .models = "55 6a 6c 7d 7e 8c 8d 8f 9d a7 ad ae cf"}, intel_big_core_flops, 512},
    {{CPU_INTEL, 6, .models = "3d 47 4e 4f 56 5e 8e 97 9a 9e a5 a6 aa ac b5 b7 ba bd bf c5 c6 cc d5 e5"},
     intel_big_core_flops, 256},
    {{CPU_AMD, 0x17, .models = "0-2f"}, zen1_flops, 0},
    {{CPU_AMD, .family = 0x17}, zen_flops, 0},
    {{CPU_AMD, .family = 0x19}, zen_flops, 0},
    {{CPU_AMD, .family = 0x1a}, zen_flops, 0},
};

/* Each is a sum of up to two events. sysfs scales Intel's to MiB; AMD's count cache lines. */
static const struct memory_controller {
    const char *pmu, *reads[2], *writes[2];
    unsigned bytes;
} memory_controllers[] = {
    {"uncore_imc", {"cas_count_read"}, {"cas_count_write"}, 1 << 20},
    {"uncore_imc", {"cas_count_read_sch0", "cas_count_read_sch1"},
                   {"cas_count_write_sch0", "cas_count_write_sch1"}, 1 << 20},
    {"uncore_imc", {"data_reads"}, {"data_writes"}, 1 << 20},
    {"uncore_imc_free_running", {"data_read"}, {"data_write"}, 1 << 20},
    {"amd_umc", {"event=0xa,rdwrmask=1,name=umc_cas_cmd.rd"},
                {"event=0xa,rdwrmask=2,name=umc_cas_cmd.wr"}, 64},
};

static const struct {
    enum rapl_domain domain;
    const char *pmu, *event;
} rapl_events[] = {
    {RAPL_PACKAGE, "power", "energy-pkg"},
    {RAPL_CORES, "power", "energy-cores"},
    {RAPL_CORES, "power_core", "energy-core"},
    {RAPL_DRAM, "power", "energy-ram"},
    {RAPL_GPU, "power", "energy-gpu"},
    {RAPL_PLATFORM, "power", "energy-psys"},
};

/* clang-format on */

/* Whether a PMU of this kind has the event; if that is given by its terms, whether there is one. */
static bool has_event(struct machine *machine, const char *kind, const char *event)
{
    size_t count;
    struct pmu *const *pmus = machine_pmus(machine, &count);
    for (size_t i = 0; i < count; i++)
        if (pmu_matches(pmus[i], kind) && (strchr(event, '=') || pmu_alias(pmus[i], event)))
            return true;
    return false;
}

static const char *add_arithmetic(char **sum, const struct machine_metric *metric, struct pmu *core)
{
    if (!core)
        return "this machine shows no hardware counters";
    const struct flop_row *row = flop_rows;
    while (!cpu_models_have(&row->cpus, core))
        if (++row == flop_rows + COUNT_OF(flop_rows))
            return "tacho knows no event that counts this CPU's floating-point operations";
    bool hybrid = machine_is_hybrid(core->machine);
    for (const struct flop_event *event = row->events; event->name; event++)
        if (!(event->precision & ~metric->which) && event->vector_bits <= row->widest &&
            (!metric->vector_bits || metric->vector_bits == event->vector_bits))
            text_append(sum, " + ", "%u * %s@config=%#" PRIx64 ",name=%s%s%s@ / 1e9",
                        event->operations, core->name, event->config, hybrid ? core->name : "",
                        hybrid ? "." : "", event->name);
    return !row->events->name    ? "these cores do not count floating-point operations"
           : row->widest         ? "this CPU has no vectors of that width"
           : metric->vector_bits ? "this CPU does not count operations by vector width"
                                 : "this CPU does not count operations by precision";
}

static const char *add_traffic(char **sum, unsigned directions, struct machine *machine)
{
    for (size_t i = 0; i < COUNT_OF(memory_controllers) && !**sum; i++) {
        const struct memory_controller *controller = &memory_controllers[i];
        if (!has_event(machine, controller->pmu, controller->reads[0]))
            continue;
        for (size_t j = 0; j < 2 * COUNT_OF(controller->reads); j++) {
            const char *event = (j % 2 ? controller->writes : controller->reads)[j / 2];
            if (event && directions & (j % 2 ? MEMORY_WRITES : MEMORY_READS))
                text_append(sum, " + ", "%u * %s@%s@ / 1e6", controller->bytes, controller->pmu,
                            event);
        }
    }
    return "the kernel shows no memory controller that tacho knows (uncore_imc, amd_umc)";
}

static const char *add_energy(char **sum, enum rapl_domain domain, struct machine *machine)
{
    for (size_t i = 0; i < COUNT_OF(rapl_events) && !**sum; i++)
        if (rapl_events[i].domain == domain &&
            has_event(machine, rapl_events[i].pmu, rapl_events[i].event))
            text_append(sum, "", "%s@%s@", rapl_events[i].pmu, rapl_events[i].event);
    return machine_pmu(machine, "power")
               ? "this machine's RAPL has no counter for that"
               : "the kernel shows no RAPL counters (the power PMU), as in most virtual machines";
}

char *machine_metric_formula(const struct machine_metric *metric, struct machine *machine,
                             struct pmu *core, const char **lacks)
{
    char *sum = text_copy(""), *formula = NULL;
    /* Each returns the reason that holds if it has added nothing. */
    const char *reason = metric->quantity == OF_ARITHMETIC ? add_arithmetic(&sum, metric, core)
                         : metric->quantity == OF_MEMORY ? add_traffic(&sum, metric->which, machine)
                                                         : add_energy(&sum, metric->which, machine);
    *lacks = *sum ? NULL : reason;
    if (*sum)
        formula = text_format(metric->quantity == OF_ENERGY ? "%s" : "(%s) / " DURATION_INPUT, sum);
    free(sum);
    return formula;
}
