#include "event/mnemonics.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "event/pfm_tables.h"

enum { INTEL = 1 << 0, ZEN = 1 << 1, ZEN_4 = 1 << 2 };

struct mnemonic {
    unsigned cpus;
    uint16_t select;
    const char *name;
    const char *description;
    const char *masks; /* "NAME=HEX NAME=HEX", or NULL */
};

#define FILL_SOURCES                                                                  \
    "local_l2=1 local_ccx=2 near_cache=4 dram_io_near=8 far_cache=10 dram_io_far=40 " \
    "alternate_memories=80 "
#define PREFETCHERS                                                                              \
    "l2_stream=1 l2_next_line=2 l2_up_down=4 l2_burst=8 l2_stride=10 l1_stream=20 l1_stride=40 " \
    "l1_region=80 all=ff"

static const struct mnemonic mnemonics[] = {
    {INTEL, 0xc0, "inst_retired", "Instructions retired", "any=0"},
    {INTEL, 0x3c, "cpu_clk_unhalted", "Core cycles while not halted", "thread=0"},
    {INTEL, 0x00, "cpu_clk_unhalted", "Cycles at the time stamp counter's rate", "ref_tsc=3"},

    {ZEN, 0x76, "ls_not_halted_cyc", "Core cycles while not halted", NULL},
    {ZEN, 0x82, "ic_cache_fill_l2", "Instruction cache fills from L2", NULL},
    {ZEN, 0x83, "ic_cache_fill_sys", "Instruction cache fills from beyond L2", NULL},
    {ZEN, 0xc0, "ex_ret_instr", "Instructions retired", NULL},
    {ZEN, 0xc2, "ex_ret_brn", "Branches retired", NULL},
    {ZEN, 0xc3, "ex_ret_brn_misp", "Branches mispredicted", NULL},
    {ZEN, 0xc4, "ex_ret_brn_tkn", "Branches taken", NULL},
    {ZEN, 0xc5, "ex_ret_brn_tkn_misp", "Taken branches mispredicted", NULL},
    {ZEN, 0xc6, "ex_ret_brn_far", "Far jumps, system calls and interrupts", NULL},
    {ZEN, 0xc8, "ex_ret_near_ret", "Returns", NULL},
    {ZEN, 0xc9, "ex_ret_near_ret_mispred", "Returns mispredicted", NULL},
    {ZEN, 0xca, "ex_ret_brn_ind_misp", "Indirect branches mispredicted", NULL},
    {ZEN, 0xd3, "ex_div_busy", "Cycles spent dividing", NULL},
    {ZEN, 0xd4, "ex_div_count", "Divisions", NULL},

    {ZEN_4, 0x02, "fp_ret_x87_fp_ops", "x87 operations",
     "add_sub_ops=1 mul_ops=2 div_sqrt_ops=4 all=7"},
    {ZEN_4, 0x03, "fp_ret_sse_avx_ops", "SSE and AVX floating-point operations",
     "add_sub_flops=1 mult_flops=2 div_flops=4 mac_flops=8 bfloat_mac_flops=10 all=1f"},
    {ZEN_4, 0x08, "fp_ops_retired_by_width", "Floating-point ops, by width",
     "x87_uops_retired=1 mmx_uops_retired=2 scalar_uops_retired=4 pack_128_uops_retired=8 "
     "pack_256_uops_retired=10 pack_512_uops_retired=20 all=3f"},
    {ZEN_4, 0x0e, "fp_disp_faults", "Floating-point dispatch faults",
     "x87_fill_fault=1 xmm_fill_fault=2 ymm_fill_fault=4 ymm_spill_fault=8 sse_avx_all=e all=f"},
    {ZEN_4, 0x24, "ls_bad_status2", "Loads blocked by an older store", "stli_other=2"},
    {ZEN_4, 0x25, "ls_locks", "Locked instructions that locked the bus", "bus_lock=1"},
    {ZEN_4, 0x26, "ls_ret_cl_flush", "CLFLUSH instructions", NULL},
    {ZEN_4, 0x27, "ls_ret_cpuid", "CPUID instructions", NULL},
    {ZEN_4, 0x29, "ls_dispatch", "Loads and stores dispatched",
     "ld_dispatch=1 store_dispatch=2 ld_st_dispatch=4"},
    {ZEN_4, 0x2b, "ls_smi_rx", "System management interrupts", NULL},
    {ZEN_4, 0x2c, "ls_int_taken", "Interrupts", NULL},
    {ZEN_4, 0x35, "ls_stlf", "Loads forwarded from a store", NULL},
    {ZEN_4, 0x37, "ls_st_commit_cancel2", "Uncached stores put off by a full buffer",
     "st_commit_cancel_wcb_full=1"},
    {ZEN_4, 0x41, "ls_mab_alloc", "L1 data cache misses begun",
     "load_store_allocations=3f hardware_prefetcher_allocations=40 all_allocations=7f"},
    {ZEN_4, 0x43, "ls_dmnd_fills_from_sys", "L1 data cache fills on demand, by source",
     FILL_SOURCES "all=ff"},
    {ZEN_4, 0x44, "ls_any_fills_from_sys", "L1 data cache fills, by source",
     FILL_SOURCES "local_all=3 remote_cache=14 dram_io_all=48 all_dram_io=48 far_all=50 all=ff"},
    {ZEN_4, 0x45, "ls_l1_d_tlb_miss", "L1 data TLB misses",
     "tlb_reload_4k_l2_hit=1 tlb_reload_coalesced_page_hit=2 tlb_reload_2m_l2_hit=4 "
     "tlb_reload_1g_l2_hit=8 tlb_reload_4k_l2_miss=10 tlb_reload_coalesced_page_miss=20 "
     "tlb_reload_2m_l2_miss=40 tlb_reload_1g_l2_miss=80 all_l2_miss=f0 all=ff"},
    {ZEN_4, 0x47, "ls_misal_loads", "Loads across a cache line or a page", "ma64=1 ma4k=2"},
    {ZEN_4, 0x4b, "ls_pref_instr_disp", "Prefetch instructions",
     "prefetch=1 prefetch_w=2 prefetch_nta=4 all=7"},
    {ZEN_4, 0x52, "ls_inef_sw_pref", "Prefetch instructions that fetched nothing",
     "data_pipe_sw_pf_dc_hit=1 mab_mch_cnt=2 all=3"},
    {ZEN_4, 0x59, "ls_sw_pf_dc_fills", "L1 data cache fills by prefetch instructions",
     FILL_SOURCES "all=df"},
    {ZEN_4, 0x5a, "ls_hw_pf_dc_fills", "L1 data cache fills by the prefetcher",
     FILL_SOURCES "all=df"},
    {ZEN_4, 0x5f, "ls_alloc_mab_count", "L1 data cache misses under way, each cycle", NULL},
    {ZEN_4, 0x60, "l2_request_g1", "L2 cache requests, by type",
     "group2=1 l2_hw_pf=2 prefetch_l2_cmd=4 change_to_x=8 cacheable_ic_read=10 ls_rd_blk_c_s=20 "
     "rd_blk_x=40 rd_blk_l=80 all_dc=e8 all_no_prefetch=f9 all=ff"},
    {ZEN_4, 0x64, "l2_cache_req_stat", "L2 cache hits and misses, without its prefetches",
     "ic_fill_miss=1 ic_fill_hit_s=2 ic_fill_hit_x=4 ic_hit_in_l2=6 ic_access_in_l2=7 "
     "ls_rd_blk_c=8 ic_dc_miss_in_l2=9 ls_rd_blk_x=10 ls_rd_blk_l_hit_s=20 ls_rd_blk_l_hit_x=40 "
     "ls_rd_blk_cs=80 dc_hit_in_l2=f0 ic_dc_hit_in_l2=f6 dc_access_in_l2=f8 all=ff"},
    {ZEN_4, 0x70, "l2_pf_hit_l2", "L2 prefetches that hit L2", PREFETCHERS},
    {ZEN_4, 0x71, "l2_pf_miss_l2_hit_l3", "L2 prefetches that hit L3", PREFETCHERS},
    {ZEN_4, 0x72, "l2_pf_miss_l2_l3", "L2 prefetches that missed L3", PREFETCHERS},
    {ZEN_4, 0x78, "ls_tlb_flush", "TLB flushes", "all=ff"},
    {ZEN_4, 0x84, "bp_l1_tlb_miss_l2_tlb_hit", "Fetches served by the L2 instruction TLB", NULL},
    {ZEN_4, 0x85, "bp_l1_tlb_miss_l2_tlb_miss", "Fetches that missed both instruction TLBs",
     "if4k=1 if2m=2 if1g=4 coalesced_4k=8 all=f"},
    {ZEN_4, 0x8b, "bp_l2_btb_correct", "Predictions that the L2 branch buffer overrode", NULL},
    {ZEN_4, 0x8e, "bp_dyn_ind_pred", "Predictions by the indirect predictor", NULL},
    {ZEN_4, 0x91, "bp_de_redirect", "Predictions that the decoder overrode", NULL},
    {ZEN_4, 0x94, "bp_l1_tlb_fetch_hit", "Fetches served by the L1 instruction TLB",
     "if4k=1 if2m=2 if1g=4 all=7"},
    {ZEN_4, 0x96, "resyncs_or_nc_redirects", "Pipeline restarts other than for branches", NULL},
    {ZEN_4, 0xa9, "de_op_queue_empty", "Cycles with nothing in the op queue", NULL},
    {ZEN_4, 0xaa, "de_src_op_disp", "Ops dispatched, by source",
     "decoder=1 op_cache=2 loop_buffer=4 all=7"},
    {ZEN_4, 0xab, "de_dis_ops_from_decoder", "Ops dispatched, by type",
     "any_fp_dispatch=4 disp_op_type.any_integer_dispatch=8"},
    {ZEN_4, 0xae, "de_dis_dispatch_token_stalls1", "Cycles that dispatch waited for a resource",
     "int_phy_reg_file_rsrc_stall=1 load_queue_rsrc_stall=2 store_queue_rsrc_stall=4 "
     "taken_brnch_buffer_rsrc=10 fp_reg_file_rsrc_stall=20 fp_sch_rsrc_stall=40 "
     "fp_flush_recovery_stall=80"},
    {ZEN_4, 0xaf, "de_dis_dispatch_token_stalls2", "Cycles that dispatch waited for a queue",
     "int_sch0_token_stall=1 int_sch1_token_stall=2 int_sch2_token_stall=4 int_sch3_token_stall=8 "
     "retire_token_stall=20"},
    {ZEN_4, 0xc1, "ex_ret_ops", "Ops retired", NULL},
    {ZEN_4, 0xcb, "ex_ret_mmx_fp_instr", "x87, MMX and SSE instructions", "x87=1 mmx=2 sse=4"},
    {ZEN_4, 0xcc, "ex_ret_ind_brch_instr", "Indirect branches", NULL},
    {ZEN_4, 0xd1, "ex_ret_cond", "Conditional branches", NULL},
    {ZEN_4, 0xd6, "ex_no_retire", "Cycles in which nothing retired, by cause",
     "empty=1 not_complete=2 other=8 thread_not_selected=10 all=1b load_not_complete=a2"},
    {ZEN_4, 0x120, "ls_not_halted_p0_cyc", "Cycles at the base frequency while not halted",
     "p0_freq_cyc=1"},
    {ZEN_4, 0x18e, "ic_tag_hit_miss", "Instruction cache accesses",
     "instruction_cache_hit=7 instruction_cache_miss=18 all_instruction_cache_accesses=1f"},
    {ZEN_4, 0x1a0, "de_no_dispatch_per_slot", "Dispatch slots left empty, by cause",
     "no_ops_from_frontend=1 backend_stalls=1e smt_contention=60"},
    {ZEN_4, 0x1c1, "ex_ret_ucode_instr", "Instructions run from microcode", NULL},
    {ZEN_4, 0x1c2, "ex_ret_ucode_ops", "Ops run from microcode", NULL},
    {ZEN_4, 0x1c7, "ex_ret_msprd_brnch_instr_dir_msmtch",
     "Branches whose direction was mispredicted", NULL},
    {ZEN_4, 0x1c8, "ex_ret_uncond_brnch_instr_mispred", "Unconditional branches mispredicted",
     NULL},
    {ZEN_4, 0x1c9, "ex_ret_uncond_brnch_instr", "Unconditional branches", NULL},
    {ZEN_4, 0x1cf, "ex_tagged_ibs_ops", "Ops that IBS tagged",
     "ibs_tagged_ops=1 ibs_tagged_ops_ret=2"},
    {ZEN_4, 0x1d0, "ex_ret_fused_instr", "Fused instructions", NULL},
    {ZEN_4, 0x28f, "op_cache_hit_miss", "Op cache accesses",
     "op_cache_hit=3 op_cache_miss=4 all_op_cache_accesses=7"},
};

static unsigned kinds_of(const struct cpu_identity *cpu)
{
    if (cpu->vendor == CPU_INTEL)
        return INTEL;
    if (cpu->vendor != CPU_AMD || cpu->family < 0x17)
        return 0;
    return text_equal(pfm_table_for(cpu, "cpu") ?: "", "amd64_fam19h_zen4") ? ZEN | ZEN_4 : ZEN;
}

/* Walks over every EVENT or EVENT.MASK of a CPU. All zero, with `cpus` set, is the start. */
struct mnemonic_walk {
    unsigned cpus;
    size_t row;
    const char *masks_left;
    char name[96];
    uint64_t config;
    const char *description;
};

static bool step(struct mnemonic_walk *walk)
{
    while (!walk->masks_left && walk->row < COUNT_OF(mnemonics) &&
           !(mnemonics[walk->row].cpus & walk->cpus))
        walk->row++;
    if (walk->row == COUNT_OF(mnemonics))
        return false;
    const struct mnemonic *event = &mnemonics[walk->row];
    const char *mask = walk->masks_left ?: event->masks ?: "";
    int length = (int)strcspn(mask, "=");
    snprintf(walk->name, sizeof walk->name, "%s%s%.*s", event->name, length ? "." : "", length,
             mask);
    walk->config = (event->select & 0xffU) | (uint64_t)(event->select >> 8) << 32 |
                   (length ? strtoull(mask + length + 1, NULL, 16) << 8 : 0);
    walk->description = event->description;

    const char *space = strchr(mask, ' ');
    walk->masks_left = space ? space + 1 : NULL;
    walk->row += !space;
    return true;
}

static struct definition define(const struct names *names, const struct mnemonic_walk *walk)
{
    return (struct definition){
        .name = arena_format(names->arena, "%s", walk->name) ?: "",
        .terms = arena_format(names->arena, "config=0x%" PRIx64, walk->config) ?: "",
        .unit = "",
        .scale = 1,
        .description = walk->description,
        .source = "tacho's tables",
    };
}

int mnemonics_find(const struct names *names, const char *name, struct definition *found)
{
    for (struct mnemonic_walk walk = {.cpus = kinds_of(machine_cpu(names->machine))}; step(&walk);)
        if (names_equal(walk.name, name)) {
            *found = define(names, &walk);
            return 1;
        }
    return 0;
}

void mnemonics_visit(const struct names *names, struct pmu *pmu, definition_visitor *visit,
                     void *context)
{
    for (struct mnemonic_walk walk = {.cpus = kinds_of(machine_cpu(names->machine))};
         step(&walk);) {
        struct definition definition = define(names, &walk);
        visit(context, pmu, &definition);
    }
}
