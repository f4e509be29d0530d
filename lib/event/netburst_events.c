/* The Pentium 4's events, in the order of the kernel's index. */
#include "event/netburst.h"

/* clang-format off */
#define MASKS(...) (const char *const[16]){__VA_ARGS__}

/* An ESCR is wired to one block of counters, half of which serve each hyperthread. Counter 1 is
 * faulty, and used only where there is no other. */
#define BPU_COUNTERS {1 << 0, 1 << 2}
#define MS_COUNTERS {3 << 4, 3 << 6}
#define FLAME_COUNTERS {3 << 8, 3 << 10}
#define IQ_COUNTERS {3 << 12 | 1 << 16, 3 << 14 | 1 << 17}

#define IOQ_MASKS                                                                           \
    MASKS("DEFAULT", [5] = "ALL_READ", "ALL_WRITE", "MEM_UC", "MEM_WC", "MEM_WT", "MEM_WP", \
          "MEM_WB", [13] = "OWN", "OTHER", "PREFETCH")
#define BSQ_MASKS                                                                                 \
    MASKS("REQ_TYPE0", "REQ_TYPE1", "REQ_LEN0", "REQ_LEN1", [5] = "REQ_IO_TYPE", "REQ_LOCK_TYPE", \
          "REQ_CACHE_TYPE", "REQ_SPLIT_TYPE", "REQ_DEM_TYPE", "REQ_ORD_TYPE", "MEM_TYPE0",        \
          "MEM_TYPE1", "MEM_TYPE2")
#define BRANCH_TYPE_MASKS MASKS([1] = "CONDITIONAL", "CALL", "RETURN", "INDIRECT")
#define BOGUS_MASKS MASKS("NBOGUS", "BOGUS")

#define FIRM_EVENT(name, description) \
    {name, "FIRM", true, {0, 1}, FLAME_COUNTERS, MASKS([15] = "ALL"), description}
#define BUS_EVENT(name, description) \
    {name, "FSB", false, {0, 1}, BPU_COUNTERS, MASKS(NULL), description}

const struct netburst_event netburst_events[NETBURST_EVENTS] = {
    {"tc_deliver_mode", "TC", true, {0, 1}, MS_COUNTERS,
     MASKS("DD", "DB", "DI", "BD", "BB", "BI", "ID"),
     "Cycles by what the trace cache does for each thread: deliver, build or idle"},
    {"bpu_fetch_request", "BPU", false, {0, 1}, BPU_COUNTERS, MASKS("TCMISS"),
     "Instruction fetches asked for by the branch predictor"},
    {"itlb_reference", "ITLB", false, {0, 1}, BPU_COUNTERS, MASKS("HIT", "MISS", "HIT_UK"),
     "Instruction TLB lookups"},
    {"memory_cancel", "DAC", false, {0, 1}, FLAME_COUNTERS, MASKS([2] = "ST_RB_FULL", "64K_CONF"),
     "Data cache requests that were cancelled"},
    {"memory_complete", "SAAT", false, {0, 1}, FLAME_COUNTERS, MASKS("LSC", "SSC"),
     "Split loads and stores completed"},
    {"load_port_replay", "SAAT", false, {0, 1}, FLAME_COUNTERS, MASKS([1] = "SPLIT_LD"),
     "Replays at the load port"},
    {"store_port_replay", "SAAT", false, {0, 1}, FLAME_COUNTERS, MASKS([1] = "SPLIT_ST"),
     "Replays at the store port"},
    {"mob_load_replay", "MOB", false, {0, 1}, BPU_COUNTERS,
     MASKS([1] = "NO_STA", [3] = "NO_STD", "PARTIAL_DATA", "UNALGN_ADDR"),
     "Loads replayed by the memory order buffer"},
    {"page_walk_type", "PMH", true, {0, 1}, BPU_COUNTERS, MASKS("DTMISS", "ITMISS"),
     "Page walks after TLB misses"},
    {"bsq_cache_reference", "BSU", false, {0, 1}, BPU_COUNTERS,
     MASKS("RD_2ndL_HITS", "RD_2ndL_HITE", "RD_2ndL_HITM", "RD_3rdL_HITS", "RD_3rdL_HITE",
           "RD_3rdL_HITM", [8] = "RD_2ndL_MISS", "RD_3rdL_MISS", "WR_2ndL_MISS"),
     "Level 2 and 3 cache accesses"},
    {"ioq_allocation", "FSB", false, {0, 1}, BPU_COUNTERS, IOQ_MASKS, "Bus transactions begun"},
    {"ioq_active_entries", "FSB", false, {1, 1}, {1 << 2, 1 << 3}, IOQ_MASKS,
     "Bus transactions under way, each cycle"},
    {"fsb_data_activity", "FSB", true, {0, 1}, BPU_COUNTERS,
     MASKS("DRDY_DRV", "DRDY_OWN", "DRDY_OTHER", "DBSY_DRV", "DBSY_OWN", "DBSY_OTHER"),
     "Data-ready and data-busy signals on the front side bus"},
    {"bsq_allocation", "BSU", false, {0, 0}, {1 << 0, 1 << 1}, BSQ_MASKS,
     "Entries made in the bus sequence queue"},
    {"bsq_active_entries", "BSU", false, {1, 1}, {1 << 2, 1 << 3}, BSQ_MASKS,
     "Entries in the bus sequence queue, each cycle"},
    FIRM_EVENT("sse_input_assist", "Assists for the inputs of SSE operations"),
    FIRM_EVENT("packed_sp_uop", "Packed single-precision uops"),
    FIRM_EVENT("packed_dp_uop", "Packed double-precision uops"),
    FIRM_EVENT("scalar_sp_uop", "Scalar single-precision uops"),
    FIRM_EVENT("scalar_dp_uop", "Scalar double-precision uops"),
    FIRM_EVENT("64bit_mmx_uop", "64-bit integer SIMD uops"),
    FIRM_EVENT("128bit_mmx_uop", "128-bit integer SIMD uops"),
    FIRM_EVENT("x87_fp_uop", "x87 floating-point uops"),
    {"tc_misc", "TC", false, {0, 1}, MS_COUNTERS, MASKS([4] = "FLUSH"), "Trace cache flushes"},
    {"global_power_events", "FSB", false, {0, 1}, BPU_COUNTERS, MASKS("RUNNING"),
     "Cycles while not halted"},
    {"tc_ms_xfer", "MS", false, {0, 1}, MS_COUNTERS, MASKS("CISC"),
     "Switches from the trace cache to microcode"},
    {"uop_queue_writes", "MS", false, {0, 1}, MS_COUNTERS,
     MASKS("FROM_TC_BUILD", "FROM_TC_DELIVER", "FROM_ROM"), "Uops put in the uop queue, by source"},
    {"retired_mispred_branch_type", "TBPU", false, {0, 0}, MS_COUNTERS, BRANCH_TYPE_MASKS,
     "Mispredicted branches retired, by type"},
    {"retired_branch_type", "TBPU", false, {0, 1}, MS_COUNTERS, BRANCH_TYPE_MASKS,
     "Branches retired, by type"},
    {"resource_stall", "ALF", false, {0, 1}, IQ_COUNTERS, MASKS([5] = "SBFULL"),
     "Stalls of the allocator"},
    {"wc_buffer", "DAC", true, {0, 1}, FLAME_COUNTERS, MASKS("WCB_EVICTS", "WCB_FULL_EVICTS"),
     "Evictions from write-combining buffers"},
    BUS_EVENT("b2b_cycles", "Back-to-back bus cycles"),
    BUS_EVENT("bnr", "Bus-not-ready signals"),
    BUS_EVENT("snoop", "Snoops on the bus"),
    BUS_EVENT("response", "Responses on the bus"),
    {"front_end_event", "CRU", false, {2, 3}, IQ_COUNTERS, BOGUS_MASKS,
     "Uops retired that uop_type tagged"},
    {"execution_event", "CRU", false, {2, 3}, IQ_COUNTERS,
     MASKS("NBOGUS0", "NBOGUS1", "NBOGUS2", "NBOGUS3", "BOGUS0", "BOGUS1", "BOGUS2", "BOGUS3"),
     "Uops retired that an event with TAG0 to TAG3 tagged"},
    {"replay_event", "CRU", false, {2, 3}, IQ_COUNTERS, BOGUS_MASKS,
     "Uops retired that a replay metric tagged"},
    {"instr_retired", "CRU", false, {0, 1}, IQ_COUNTERS,
     MASKS("NBOGUSNTAG", "NBOGUSTAG", "BOGUSNTAG", "BOGUSTAG"), "Instructions retired"},
    {"uops_retired", "CRU", false, {0, 1}, IQ_COUNTERS, BOGUS_MASKS, "Uops retired"},
    {"uop_type", "RAT", false, {0, 1}, IQ_COUNTERS, MASKS([1] = "TAGLOADS", "TAGSTORES"),
     "Tags loads or stores for front_end_event"},
    {"branch_retired", "CRU", false, {2, 3}, IQ_COUNTERS, MASKS("MMNP", "MMNM", "MMTP", "MMTM"),
     "Branches retired: not taken or taken, predicted or mispredicted"},
    {"mispred_branch_retired", "CRU", false, {0, 1}, IQ_COUNTERS, MASKS("NBOGUS"),
     "Mispredicted branches retired"},
    {"x87_assist", "CRU", false, {2, 3}, IQ_COUNTERS,
     MASKS("FPSU", "FPSO", "POAO", "POAU", "PREA"), "x87 instructions that needed an assist"},
    {"machine_clear", "CRU", false, {2, 3}, IQ_COUNTERS, MASKS("CLEAR", "MOCLEAR", "SMCLEAR"),
     "Clears of the whole pipeline"},
    {"instr_completed", "CRU", false, {0, 1}, IQ_COUNTERS, BOGUS_MASKS,
     "Instructions completed (models 3, 4 and 6)"},
};
/* clang-format on */

const char *const netburst_replay_metrics[NETBURST_REPLAY_METRICS + 1] = {
    NULL,     "L1_LD_MISS",    "L2_LD_MISS", "DTLB_LD_MISS", "DTLB_ST_MISS", "DTLB_ALL_MISS",
    "BR_MSP", "MOB_LD_REPLAY", "SP_LD_RET",  "SP_ST_RET",
};

#define BITS(first, last) ((UINT64_MAX >> (63 - (last))) & (UINT64_MAX << (first)))

const struct pmu_field netburst_fields[NETBURST_PARTS] = {
    [NETBURST_INDEX] = {"event", 0, BITS(57, 62)},
    [NETBURST_MASK] = {"mask", 0, BITS(41, 56)},
    [NETBURST_TAG_VALUE] = {"tag_value", 0, BITS(37, 40)},
    [NETBURST_TAG_ENABLE] = {"tag_enable", 0, BITS(36, 36)},
    [NETBURST_EDGE] = {"edge", 0, BITS(24, 24)},
    [NETBURST_THRESHOLD] = {"threshold", 0, BITS(20, 23)},
    [NETBURST_COMPLEMENT] = {"complement", 0, BITS(19, 19)},
    [NETBURST_COMPARE] = {"compare", 0, BITS(18, 18)},
    [NETBURST_ACTIVE_THREAD] = {"active_thread", 0, BITS(16, 17)},
    [NETBURST_ALIASABLE] = {"aliasable", 0, BITS(9, 9)},
    [NETBURST_PEBS] = {"pebs", 0, BITS(7, 7)},
    [NETBURST_METRIC] = {"replay_metric", 0, BITS(0, 5)},
};
