/* The vendors' published methods, as data. S is the number of issue slots. */
#include "stat/metric/cpu_models.h"
#include "stat/metric/topdown.h"

#define EVENTS(...)                          \
    .events = (const struct topdown_event[]) \
    {                                        \
        __VA_ARGS__,                         \
        {                                    \
            0                                \
        }                                    \
    }
#define FORMULAS(...)                            \
    .formulas = (const struct topdown_formula[]) \
    {                                            \
        __VA_ARGS__,                             \
        {                                        \
            0                                    \
        }                                        \
    }

/* clang-format off */

/* Most CPUs count one of each pair at level 2, and the other is what remains. */
static const struct topdown_method pairs = {
    FORMULAS(
        {"fetch_bandwidth", "max(0, frontend_bound - fetch_latency)"},
        {"machine_clears", "max(0, bad_speculation - branch_mispredicts)"},
        {"core_bound", "max(0, backend_bound - memory_bound)"},
        {"light_operations", "max(0, retiring - heavy_operations)"}),
};

static const struct topdown_method intel_big_core = {
    .bases = {&pairs},
    EVENTS(
        {"br_misp_retired.all_branches", 0xc5, 2},
        {"machine_clears.count", 0x10401c3, 2},
        {"cycle_activity.stalls_mem_any", 0x140014a3, 3},
        {"cycle_activity.stalls_total", 0x40004a3, 3},
        {"exe_activity.1_ports_util", 0x2a6, 4},
        {"exe_activity.2_ports_util", 0x4a6, 4}),
    FORMULAS(
        {"branch_mispredicts", "bad_speculation * d_ratio(br_misp_retired.all_branches,"
                               " br_misp_retired.all_branches + machine_clears.count)"},
        {"memory_bound", "backend_bound * d_ratio("
                         "cycle_activity.stalls_mem_any + exe_activity.bound_on_stores,"
                         " cycle_activity.stalls_total + exe_activity.1_ports_util"
                         " + retiring * exe_activity.2_ports_util + exe_activity.bound_on_stores)"}),
};

static const struct topdown_method skylake = {
    .bases = {&intel_big_core},
    EVENTS(
        {"cpu_clk_unhalted.thread", 0x3c, 0},
        {"cpu_clk_unhalted.thread_any", 0x20003c, 0},
        {"idq_uops_not_delivered.core", 0x19c, 0},
        {"uops_issued.any", 0x10e, 0},
        {"uops_retired.retire_slots", 0x2c2, 0},
        {"int_misc.recovery_cycles", 0x10d, 0},
        {"int_misc.recovery_cycles_any", 0x20010d, 0},
        {"cpu_clk_unhalted.one_thread_active", 0x23c, 1},
        {"cpu_clk_unhalted.ref_xclk", 0x13c, 1},
        {"idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x400019c, 2},
        {"exe_activity.bound_on_stores", 0x40a6, 3},
        {"uops_retired.macro_fused", 0x4c2, 4},
        {"inst_retired.any", 0xc0, 4}),
    FORMULAS(
        {"core_cycles", "cpu_clk_unhalted.thread if !#smt_on"
                        " else cpu_clk_unhalted.thread_any / 2 if #core_wide"
                        " else cpu_clk_unhalted.thread / 2"
                        " * (1 + cpu_clk_unhalted.one_thread_active / cpu_clk_unhalted.ref_xclk)"},
        {"recovery", "int_misc.recovery_cycles_any / 2 if #smt_on & #core_wide"
                     " else int_misc.recovery_cycles"},
        {"S", "4 * core_cycles"},
        {"frontend_bound", "idq_uops_not_delivered.core / S"},
        {"bad_speculation", "max(0, uops_issued.any - uops_retired.retire_slots + 4 * recovery) / S"},
        {"retiring", "uops_retired.retire_slots / S"},
        {"backend_bound", "max(0, 1 - frontend_bound - bad_speculation - retiring)"},
        {"fetch_latency", "4 * idq_uops_not_delivered.cycles_0_uops_deliv.core / S"},
        {"heavy_operations", "max(0, uops_retired.retire_slots + uops_retired.macro_fused"
                             " - inst_retired.any) / S"}),
};

static const struct topdown_method broadwell = {
    .bases = {&skylake},
    EVENTS(
        {"int_misc.recovery_cycles", 0x100030d, 0},
        {"int_misc.recovery_cycles_any", 0x120030d, 0},
        {"idq.ms_uops", 0x3079, 2},
        {"cycle_activity.stalls_mem_any", 0x60006a3, 3},
        {"resource_stalls.sb", 0x8a2, 3},
        {"rs_events.empty_cycles", 0x15e, 3},
        {"uops_executed.cycles_ge_1_uop_exec", 0x10001b1, 4},
        {"uops_executed.cycles_ge_2_uops_exec", 0x20001b1, 4},
        {"uops_executed.cycles_ge_3_uops_exec", 0x30001b1, 4}),
    FORMULAS(
        {"well_used", "uops_executed.cycles_ge_3_uops_exec"
                      " if inst_retired.any / cpu_clk_unhalted.thread > 1.8"
                      " else uops_executed.cycles_ge_2_uops_exec"},
        {"starved", "rs_events.empty_cycles if fetch_latency > 0.1 else 0"},
        {"memory_bound", "backend_bound * d_ratio(cycle_activity.stalls_mem_any + resource_stalls.sb,"
                         " cycle_activity.stalls_total + uops_executed.cycles_ge_1_uop_exec"
                         " - well_used - starved + resource_stalls.sb)"},
        {"heavy_operations", "retiring * d_ratio(idq.ms_uops, uops_issued.any)"}),
};

/* From Ice Lake on, the PERF_METRICS register divides the slots. The vendor's corrections to it
 * differ by model, so a model without a table gets none. */
#define UNCORRECTED "tacho has no table for this model, so top-down shows the CPU's own shares, " \
                    "without the vendor's small corrections."

static const struct topdown_method perf_metrics_level_1 = {
    .caveat = UNCORRECTED,
    EVENTS(
        {"slots", 0x400, 0},
        {"topdown-retiring", 0x8000, 0},
        {"topdown-bad-spec", 0x8100, 0},
        {"topdown-fe-bound", 0x8200, 0},
        {"topdown-be-bound", 0x8300, 0}),
    FORMULAS(
        {"T", "topdown\\-retiring + topdown\\-bad\\-spec + topdown\\-fe\\-bound + topdown\\-be\\-bound"},
        {"dropped", "0 / slots"},
        {"frontend_bound", "max(0, topdown\\-fe\\-bound / T - dropped)"},
        {"backend_bound", "topdown\\-be\\-bound / T"},
        {"retiring", "topdown\\-retiring / T"},
        {"bad_speculation", "max(0, 1 - frontend_bound - backend_bound - retiring)"}),
};

static const struct topdown_method perf_metrics_level_2 = {
    .bases = {&perf_metrics_level_1, &pairs}, .caveat = UNCORRECTED,
    EVENTS(
        {"topdown-heavy-ops", 0x8400, 0},
        {"topdown-br-mispredict", 0x8500, 0},
        {"topdown-fetch-lat", 0x8600, 0},
        {"topdown-mem-bound", 0x8700, 0}),
    FORMULAS(
        {"fetch_latency", "max(0, topdown\\-fetch\\-lat / T - dropped)"},
        {"branch_mispredicts", "topdown\\-br\\-mispredict / T"},
        {"memory_bound", "topdown\\-mem\\-bound / T"},
        {"heavy_operations", "topdown\\-heavy\\-ops / T"}),
};

static const struct topdown_method golden_cove = {
    .bases = {&perf_metrics_level_2},
    EVENTS({"int_misc.uop_dropping", 0x10ad, 0}),
    FORMULAS({"dropped", "int_misc.uop_dropping / slots"}),
};

static const struct topdown_method ice_lake = {
    .bases = {&perf_metrics_level_1, &intel_big_core},
    EVENTS(
        {"int_misc.uop_dropping", 0x100d, 0},
        {"int_misc.clears_count", 0x104010d, 0},
        {"idq_uops_not_delivered.cycles_0_uops_deliv.core", 0x500019c, 0},
        {"uops_issued.any", 0x10e, 1},
        {"idq.ms_uops", 0x3079, 1},
        {"idq.mite_uops", 0x479, 1},
        {"uops_decoded.dec0", 0x156, 1},
        {"uops_decoded.dec0_cycles", 0x1000156, 1},
        {"exe_activity.bound_on_stores", 0x20040a6, 3}),
    FORMULAS(
        {"dropped", "int_misc.uop_dropping / slots"},
        {"backend_bound", "topdown\\-be\\-bound / T + 5 * int_misc.clears_count / slots"},
        {"fetch_latency", "max(0, 5 * idq_uops_not_delivered.cycles_0_uops_deliv.core / slots"
                          " - dropped)"},
        {"heavy_operations", "retiring * (idq.ms_uops / uops_issued.any + d_ratio("
                             "uops_decoded.dec0 - uops_decoded.dec0_cycles, idq.mite_uops))"}),
};

static const struct topdown_method gracemont = {
    EVENTS(
        {"cpu_clk_unhalted.core", 0x3c, 0},
        {"topdown_fe_bound.all", 0x71, 0},
        {"topdown_be_bound.all", 0x74, 0},
        {"topdown_retiring.all", 0xc2, 0},
        {"topdown_fe_bound.frontend_latency", 0x7271, 1},
        {"topdown_fe_bound.frontend_bandwidth", 0x8d71, 1},
        {"topdown_bad_speculation.mispredict", 0x473, 1},
        {"topdown_bad_speculation.machine_clears", 0x373, 1},
        {"topdown_be_bound.alloc_restrictions", 0x174, 1}),
    FORMULAS(
        {"S", "5 * cpu_clk_unhalted.core"},
        {"frontend_bound", "topdown_fe_bound.all / S"},
        {"backend_bound", "topdown_be_bound.all / S"},
        {"retiring", "topdown_retiring.all / S"},
        {"bad_speculation", "max(0, 1 - frontend_bound - backend_bound - retiring)"},
        {"fetch_latency", "topdown_fe_bound.frontend_latency / S"},
        {"fetch_bandwidth", "topdown_fe_bound.frontend_bandwidth / S"},
        {"branch_mispredicts", "topdown_bad_speculation.mispredict / S"},
        {"machine_clears", "topdown_bad_speculation.machine_clears / S"},
        {"core_bound", "topdown_be_bound.alloc_restrictions / S"},
        {"resource_bound", "max(0, backend_bound - core_bound)"}),
};

static const struct topdown_method crestmont = {
    .bases = {&gracemont},
    EVENTS(
        {"topdown_fe_bound.all_p", 0x71, 0},
        {"topdown_bad_speculation.all_p", 0x73, 0},
        {"topdown_be_bound.all_p", 0x74, 0},
        {"topdown_retiring.all_p", 0x72, 0}),
    FORMULAS(
        {"S", "6 * cpu_clk_unhalted.core"},
        {"frontend_bound", "topdown_fe_bound.all_p / S"},
        {"bad_speculation", "topdown_bad_speculation.all_p / S"},
        {"backend_bound", "topdown_be_bound.all_p / S"},
        {"retiring", "topdown_retiring.all_p / S"}),
};

/* And Darkmont. */
static const struct topdown_method skymont = {
    .bases = {&crestmont},
    EVENTS(
        {"topdown_fe_bound.all_p", 0x19c, 0},
        {"topdown_be_bound.all_p", 0x2a4, 0},
        {"topdown_retiring.all_p", 0x2c2, 0}),
    FORMULAS({"S", "8 * cpu_clk_unhalted.core"}),
};

static const struct topdown_method zen4 = {
    .bases = {&pairs},
    EVENTS(
        {"ls_not_halted_cyc", 0x76, 0},
        {"de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0, 0},
        {"de_no_dispatch_per_slot.backend_stalls", 0x100001ea0, 0},
        {"de_no_dispatch_per_slot.smt_contention", 0x1000060a0, 0},
        {"de_src_op_disp.all", 0x7aa, 0},
        {"ex_ret_ops", 0xc1, 0},
        {"cycles_with_no_ops_from_frontend", 0x1060001a0, 1},
        {"ex_ret_brn_misp", 0xc3, 1},
        {"pipeline_restarts", 0x96, 1},
        {"ex_no_retire.load_not_complete", 0xa2d6, 2},
        {"ex_no_retire.not_complete", 0x2d6, 2},
        {"ex_ret_ucode_ops", 0x1000000c2, 2}),
    FORMULAS(
        {"width", "6"},
        {"S", "width * ls_not_halted_cyc"},
        {"frontend_bound", "de_no_dispatch_per_slot.no_ops_from_frontend / S"},
        {"bad_speculation", "max(0, de_src_op_disp.all - ex_ret_ops) / S"},
        {"backend_bound", "de_no_dispatch_per_slot.backend_stalls / S"},
        {"smt_contention", "de_no_dispatch_per_slot.smt_contention / S"},
        {"retiring", "ex_ret_ops / S"},
        {"fetch_latency", "width * cycles_with_no_ops_from_frontend / S"},
        {"branch_mispredicts", "bad_speculation"
                               " * d_ratio(ex_ret_brn_misp, ex_ret_brn_misp + pipeline_restarts)"},
        {"memory_bound", "backend_bound"
                         " * d_ratio(ex_no_retire.load_not_complete, ex_no_retire.not_complete)"},
        {"heavy_operations", "retiring * d_ratio(ex_ret_ucode_ops, ex_ret_ops)"}),
};

static const struct topdown_method zen5 = {
    .bases = {&zen4},
    EVENTS(
        {"cycles_with_no_ops_from_frontend", 0x1080001a0, 1},
        {"pipeline_restarts", 0x19f, 1}),
    FORMULAS({"width", "8"}),
};

/* Some cores count the slots lost to a misprediction as stalls, and move them back. */
static const struct topdown_method arm_slots = {
    EVENTS(
        {"cpu_cycles", 0x11, 0},
        {"op_retired", 0x3a, 0},
        {"op_spec", 0x3b, 0},
        {"stall_slot_backend", 0x3d, 0},
        {"stall_slot_frontend", 0x3e, 0},
        {"stall_slot", 0x3f, 0},
        {"br_mis_pred", 0x10, 0}),
    FORMULAS(
        {"S", "#slots * cpu_cycles"},
        {"overcount", "0"},
        {"from_frontend", "0"},
        {"from_backend", "0"},
        {"issued", "max(0, 1 - (stall_slot - overcount) / S)"},
        {"frontend_bound", "max(0, (stall_slot_frontend - overcount) / S - from_frontend)"},
        {"backend_bound", "max(0, stall_slot_backend / S - from_backend)"},
        {"retiring", "op_retired / op_spec * issued"},
        {"bad_speculation", "max(0, issued - retiring) + from_frontend + from_backend"}),
};

static const struct topdown_method neoverse_v1 = {
    .bases = {&arm_slots},
    FORMULAS(
        {"S", "8 * cpu_cycles"},
        {"from_frontend", "4 * br_mis_pred / cpu_cycles"}),
};

static const struct topdown_method neoverse_v2 = {
    .bases = {&arm_slots},
    FORMULAS(
        {"S", "8 * cpu_cycles"},
        {"from_frontend", "br_mis_pred / cpu_cycles"},
        {"from_backend", "3 * br_mis_pred / cpu_cycles"}),
};

static const struct topdown_method neoverse_n2 = {
    .bases = {&neoverse_v2},
    FORMULAS({"S", "5 * cpu_cycles"}),
};

static const struct topdown_method early_neoverse_n2 = {
    .bases = {&neoverse_n2},
    FORMULAS({"overcount", "cpu_cycles"}),
};

static const struct topdown_method arm_stalls = {
    .caveat = "This CPU does not count issue slots, so top-down shows shares of cycles, and cannot "
              "tell useful work from bad speculation.",
    EVENTS(
        {"cpu_cycles", 0x11, 0},
        {"stall_frontend", 0x23, 0},
        {"stall_backend", 0x24, 0}),
    FORMULAS(
        {"frontend_stalls", "stall_frontend / cpu_cycles"},
        {"backend_stalls", "stall_backend / cpu_cycles"},
        {"not_stalled", "max(0, 1 - frontend_stalls - backend_stalls)"}),
};

/* The first row that fits wins. KVM hides caps/slots, so the known cores have their widths here. */
static const struct model_row {
    const struct topdown_method *method;
    struct cpu_models cpus;
} rows[] = {
    {&broadwell, {CPU_INTEL, 6, .models = "3d 47 4f 56"}},
    {&skylake, {CPU_INTEL, 6, .models = "4e 55 5e 8e 9e a5 a6"}},
    {&ice_lake, {CPU_INTEL, 6, "6a 6c 7d 7e 8c 8d 9d a7", .event = "slots"}},
    {&golden_cove, {CPU_INTEL, 6, "8f 97 9a aa ac ad ae b5 b7 ba bf cf", .event = "topdown-mem-bound"}},
    {&perf_metrics_level_2, {CPU_INTEL, .event = "topdown-mem-bound"}},
    {&gracemont, {CPU_INTEL, 6, "97 9a b7 ba bf", .pmu = "cpu_atom"}},
    {&gracemont, {CPU_INTEL, 6, .models = "be"}},
    {&crestmont, {CPU_INTEL, 6, "aa ac b5", .pmu = "cpu_atom"}},
    {&crestmont, {CPU_INTEL, 6, "c5", .pmu = "cpu_lowpower"}},
    {&crestmont, {CPU_INTEL, 6, .models = "af b6"}},
    {&skymont, {CPU_INTEL, 6, "bd c5 c6 cc d5 e5", .pmu = "cpu_atom"}},
    {&skymont, {CPU_INTEL, 6, .models = "dd"}},
    {&perf_metrics_level_1, {CPU_INTEL, .event = "slots"}},
    {&zen4, {CPU_AMD, 0x19, .models = "10-1f 60-af"}},
    {&zen5, {CPU_AMD, 0x1a, .models = "0-2f 40-4f 60-7f"}},
    {&neoverse_v1, {CPU_ARM, 0x41, .models = "d40"}},
    {&early_neoverse_n2, {CPU_ARM, 0x41, "d49", .before_stepping = 3}},
    {&neoverse_n2, {CPU_ARM, 0x41, .models = "d49"}},
    {&neoverse_v2, {CPU_ARM, 0x41, .models = "d4f"}},
    {&arm_slots, {CPU_ARM, .needs_slots = true}},
    {&arm_stalls, {CPU_ARM, .event = "stall_backend"}},
};

/* clang-format on */

const struct topdown_method *topdown_method_for(struct pmu *pmu)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (cpu_models_have(&rows[i].cpus, pmu))
            return rows[i].method;
    return NULL;
}
