#include "preset_tables.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    SNB = 1 << 0, /* Sandy and Ivy Bridge */
    HSW = 1 << 1,
    BDW = 1 << 2,
    SKL = 1 << 3,
    SKX = 1 << 4,
    ICL = 1 << 5,
    GLC = 1 << 6, /* Golden Cove, less AVX-512 */
    SPR = 1 << 7,
    GRT = 1 << 8, /* Gracemont */
    ZEN1 = 1 << 9,
    ZEN2 = 1 << 10,
    ZEN3 = 1 << 11,
    ZEN4 = 1 << 12,
    ZEN5 = 1 << 13,

    ICL_ON = ICL | GLC | SPR,
    SKL_ON = SKL | SKX | ICL_ON,
    HSW_ON = HSW | BDW | SKL_ON,
    SNB_ON = SNB | HSW_ON,
    BEFORE_ICL = SNB_ON & ~ICL_ON,
    AVX512 = SKX | ICL | SPR,
    ZEN = ZEN1 | ZEN2 | ZEN3 | ZEN4 | ZEN5,
};

static const struct {
    const char *model;
    unsigned core;
} models[] = {
    {"snb", SNB},
    {"snb_ep", SNB},
    {"ivb", SNB},
    {"ivb_ep", SNB},
    {"hsw", HSW},
    {"hsw_ep", HSW},
    {"bdw", BDW},
    {"bdw_ep", BDW},
    {"skl", SKL},
    {"skx", SKX},
    {"clx", SKX},
    {"icl", ICL},
    {"icx", ICL},
    {"adl_glc", GLC},
    {"adl_grt", GRT},
    {"spr", SPR},
    {"emr", SPR},
    {"gnr", SPR},
    {"amd64_fam17h_zen1", ZEN1},
    {"amd64_fam17h_zen2", ZEN2},
    {"amd64_fam19h_zen3", ZEN3},
    {"amd64_fam19h_zen4", ZEN4},
    {"amd64_fam1ah_zen5", ZEN5},
};

/* With their codes, so that presets need no libpfm4. Names are the vendors' latest. */
static const struct {
    unsigned cores;
    const char *name;
    uint64_t config;
} x86_events[] = {
    {SNB_ON, "L1D.REPLACEMENT", 0x0151},
    {SNB, "L2_RQSTS.ALL_CODE_RD", 0x3024},
    {HSW_ON, "L2_RQSTS.ALL_CODE_RD", 0xe424},
    {SNB, "L2_RQSTS.CODE_RD_MISS", 0x2024},
    {HSW_ON, "L2_RQSTS.CODE_RD_MISS", 0x2424},
    {SKL_ON, "L2_RQSTS.CODE_RD_HIT", 0xc424},
    {SNB, "L2_RQSTS.ALL_DEMAND_DATA_RD", 0x0324},
    {HSW_ON, "L2_RQSTS.ALL_DEMAND_DATA_RD", 0xe124},
    {HSW_ON, "L2_RQSTS.DEMAND_DATA_RD_MISS", 0x2124},
    {SNB, "L2_RQSTS.ALL_RFO", 0x0c24},
    {HSW_ON, "L2_RQSTS.ALL_RFO", 0xe224},
    {SNB, "L2_RQSTS.RFO_MISS", 0x0824},
    {HSW_ON, "L2_RQSTS.RFO_MISS", 0x2224},
    {SKL | SKX, "L2_RQSTS.PF_MISS", 0x3824},
    {SNB_ON | GRT, "LONGEST_LAT_CACHE.REFERENCE", 0x4f2e},
    {SNB_ON | GRT, "LONGEST_LAT_CACHE.MISS", 0x412e},
    {HSW_ON, "MEM_LOAD_RETIRED.L3_MISS", 0x20d1},
    {GRT, "ICACHE.MISSES", 0x0280},
    {BEFORE_ICL, "DTLB_LOAD_MISSES.MISS_CAUSES_A_WALK", 0x0108},
    {BEFORE_ICL, "DTLB_STORE_MISSES.MISS_CAUSES_A_WALK", 0x0149},
    {BEFORE_ICL, "ITLB_MISSES.MISS_CAUSES_A_WALK", 0x0185},
    {ICL | GRT, "DTLB_LOAD_MISSES.WALK_COMPLETED", 0x0e08},
    {ICL | GRT, "DTLB_STORE_MISSES.WALK_COMPLETED", 0x0e49},
    {ICL | GRT, "ITLB_MISSES.WALK_COMPLETED", 0x0e85},
    {GLC | SPR, "DTLB_LOAD_MISSES.WALK_COMPLETED", 0x0e12},
    {GLC | SPR, "DTLB_STORE_MISSES.WALK_COMPLETED", 0x0e13},
    {GLC | SPR, "ITLB_MISSES.WALK_COMPLETED", 0x0e11},
    {SKL_ON, "MEM_INST_RETIRED.ALL_LOADS", 0x81d0},
    {SKL_ON, "MEM_INST_RETIRED.ALL_STORES", 0x82d0},
    {SNB | HSW | BDW | GRT, "MEM_UOPS_RETIRED.ALL_LOADS", 0x81d0},
    {SNB | HSW | BDW | GRT, "MEM_UOPS_RETIRED.ALL_STORES", 0x82d0},
    {SNB_ON | GRT, "BR_INST_RETIRED.ALL_BRANCHES", 0x00c4},
    {BEFORE_ICL, "BR_INST_RETIRED.COND", 0x01c4},
    {ICL_ON, "BR_INST_RETIRED.COND", 0x11c4},
    {GRT, "BR_INST_RETIRED.COND", 0x7ec4},
    {ICL_ON, "BR_INST_RETIRED.COND_TAKEN", 0x01c4},
    {GRT, "BR_INST_RETIRED.COND_TAKEN", 0xfec4},
    {SNB_ON, "BR_INST_RETIRED.COND_NTAKEN", 0x10c4},
    {BEFORE_ICL, "BR_MISP_RETIRED.CONDITIONAL", 0x01c5},
    {ICL_ON, "BR_MISP_RETIRED.COND", 0x11c5},
    {GRT, "BR_MISP_RETIRED.COND", 0x7ec5},
    {BEFORE_ICL, "RESOURCE_STALLS.ANY", 0x01a2},
    {SNB_ON, "RESOURCE_STALLS.SB", 0x08a2},
    {BEFORE_ICL, "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", 0x400019c},
    {ICL, "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", 0x500019c},
    {GLC | SPR, "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", 0x600019c},
    {SNB | HSW | BDW, "UOPS_RETIRED.STALL_CYCLES", 0x18001c2},
    {SKL_ON, "UOPS_RETIRED.STALL_CYCLES", 0x18002c2},
    {SKL | SKX, "HW_INTERRUPTS.RECEIVED", 0x01cb},
    {BDW | SKL_ON, "FP_ARITH_INST_RETIRED.SCALAR_DOUBLE", 0x01c7},
    {BDW | SKL_ON, "FP_ARITH_INST_RETIRED.SCALAR_SINGLE", 0x02c7},
    {BDW | SKL_ON, "FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE", 0x04c7},
    {BDW | SKL_ON, "FP_ARITH_INST_RETIRED.128B_PACKED_SINGLE", 0x08c7},
    {BDW | SKL_ON, "FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE", 0x10c7},
    {BDW | SKL_ON, "FP_ARITH_INST_RETIRED.256B_PACKED_SINGLE", 0x20c7},
    {AVX512, "FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE", 0x40c7},
    {AVX512, "FP_ARITH_INST_RETIRED.512B_PACKED_SINGLE", 0x80c7},
    /* For PAPI_FP_OPS, which would leave an earlier core no counter for anything beside it. */
    {ICL_ON, "FP_ARITH_INST_RETIRED.SCALAR", 0x03c7},
    {ICL_ON, "FP_ARITH_INST_RETIRED.4_FLOPS", 0x18c7},
    {ICL | SPR, "FP_ARITH_INST_RETIRED.8_FLOPS", 0x60c7},

    {ZEN, "LS_DISPATCH.ALL", 0x0729},
    {ZEN, "L2_REQUEST_G1.ALL_DC", 0xe860},
    {ZEN, "L2_REQUEST_G1.CACHEABLE_IC_READ", 0x1060},
    {ZEN, "L2_CACHE_REQ_STAT.IC_FILL_MISS", 0x0164},
    {ZEN, "L2_CACHE_REQ_STAT.IC_HIT_IN_L2", 0x0664},
    {ZEN, "L2_CACHE_REQ_STAT.LS_RD_BLK_C", 0x0864},
    {ZEN, "L2_CACHE_REQ_STAT.IC_DC_MISS_IN_L2", 0x0964},
    {ZEN, "L2_CACHE_REQ_STAT.DC_HIT_IN_L2", 0xf064},
    {ZEN, "L2_CACHE_REQ_STAT.IC_DC_HIT_IN_L2", 0xf664},
    {ZEN, "IC_CACHE_FILL_L2", 0x82},
    {ZEN, "IC_CACHE_FILL_SYS", 0x83},
    {ZEN, "LS_L1_D_TLB_MISS.ALL", 0xff45},
    {ZEN, "BP_L1_TLB_MISS_L2_TLB_HIT", 0x84},
    {ZEN1 | ZEN2, "BP_L1_TLB_MISS_L2_TLB_MISS.ALL", 0x0785},
    {ZEN3 | ZEN4 | ZEN5, "BP_L1_TLB_MISS_L2_TLB_MISS.ALL", 0x0f85},
    {ZEN, "EX_RET_BRN", 0xc2},
    {ZEN, "EX_RET_BRN_MISP", 0xc3},
    {ZEN, "EX_RET_BRN_TKN", 0xc4},
    {ZEN, "EX_RET_COND", 0xd1},
    {ZEN1, "FP_RET_SSE_AVX_OPS.ALL", 0xff03},
    {ZEN2 | ZEN3 | ZEN5, "FP_RET_SSE_AVX_OPS.ALL", 0x0f03},
    {ZEN4, "FP_RET_SSE_AVX_OPS.ALL", 0x1f03},
};

#define L2 "L2_RQSTS."
#define BR "BR_INST_RETIRED."
#define FP "FP_ARITH_INST_RETIRED."
#define L2_STAT "L2_CACHE_REQ_STAT."
#define WALKS(of, mask) of "_MISSES." mask
#define DATA_WALKS(mask) WALKS("DTLB_LOAD", mask) " + " WALKS("DTLB_STORE", mask)
#define SINGLES FP "SCALAR_SINGLE + 4*" FP "128B_PACKED_SINGLE + 8*" FP "256B_PACKED_SINGLE"
#define DOUBLES FP "SCALAR_DOUBLE + 2*" FP "128B_PACKED_DOUBLE + 4*" FP "256B_PACKED_DOUBLE"
#define UP_TO_4_FLOPS FP "SCALAR + 2*" FP "128B_PACKED_DOUBLE + 4*" FP "4_FLOPS"
#define SIMD(kind) FP "SCALAR_" kind " + " FP "128B_PACKED_" kind " + " FP "256B_PACKED_" kind

/* Names in lower case are Arm's common events, which a core has if sysfs lists them. */
const struct preset_row preset_rows[] = {
    {PAPI_L1_DCM, "L1D.REPLACEMENT"},
    {PAPI_L1_ICM, L2 "ALL_CODE_RD"},
    {PAPI_L1_ICM, "ICACHE.MISSES"},
    {PAPI_L1_TCM, "L1D.REPLACEMENT + " L2 "ALL_CODE_RD"},
    {PAPI_L1_LDM, L2 "ALL_DEMAND_DATA_RD"},
    {PAPI_L1_STM, L2 "ALL_RFO"},
    {PAPI_L2_DCA, L2 "ALL_DEMAND_DATA_RD + " L2 "ALL_RFO"},
    {PAPI_L2_DCR, L2 "ALL_DEMAND_DATA_RD"},
    {PAPI_L2_DCW, L2 "ALL_RFO"},
    {PAPI_L2_DCM, "LONGEST_LAT_CACHE.REFERENCE - " L2 "CODE_RD_MISS"},
    {PAPI_L2_ICA, L2 "ALL_CODE_RD"},
    {PAPI_L2_ICR, L2 "ALL_CODE_RD"},
    {PAPI_L2_ICH, L2 "CODE_RD_HIT"},
    {PAPI_L2_ICH, L2 "ALL_CODE_RD - " L2 "CODE_RD_MISS"},
    {PAPI_L2_ICM, L2 "CODE_RD_MISS"},
    {PAPI_L2_TCA, L2 "ALL_DEMAND_DATA_RD + " L2 "ALL_RFO + " L2 "ALL_CODE_RD"},
    {PAPI_L2_TCR, L2 "ALL_DEMAND_DATA_RD + " L2 "ALL_CODE_RD"},
    {PAPI_L2_TCW, L2 "ALL_RFO"},
    {PAPI_L2_TCM, "LONGEST_LAT_CACHE.REFERENCE"},
    {PAPI_L2_LDM, L2 "DEMAND_DATA_RD_MISS"},
    {PAPI_L2_STM, L2 "RFO_MISS"},
    {PAPI_L3_DCA, "LONGEST_LAT_CACHE.REFERENCE - " L2 "CODE_RD_MISS"},
    {PAPI_L3_DCR, L2 "DEMAND_DATA_RD_MISS"},
    {PAPI_L3_DCW, L2 "RFO_MISS"},
    {PAPI_L3_ICA, L2 "CODE_RD_MISS"},
    {PAPI_L3_ICR, L2 "CODE_RD_MISS"},
    {PAPI_L3_TCA, "LONGEST_LAT_CACHE.REFERENCE"},
    {PAPI_L3_TCR, "LONGEST_LAT_CACHE.REFERENCE - " L2 "RFO_MISS"},
    {PAPI_L3_TCW, L2 "RFO_MISS"},
    {PAPI_L3_TCM, "LONGEST_LAT_CACHE.MISS"},
    {PAPI_L3_LDM, "MEM_LOAD_RETIRED.L3_MISS"},
    {PAPI_PRF_DM, L2 "PF_MISS"},
    {PAPI_TLB_DM, DATA_WALKS("MISS_CAUSES_A_WALK")},
    {PAPI_TLB_DM, DATA_WALKS("WALK_COMPLETED")},
    {PAPI_TLB_IM, WALKS("ITLB", "MISS_CAUSES_A_WALK")},
    {PAPI_TLB_IM, WALKS("ITLB", "WALK_COMPLETED")},
    {PAPI_LD_INS, "MEM_INST_RETIRED.ALL_LOADS"},
    {PAPI_LD_INS, "MEM_UOPS_RETIRED.ALL_LOADS"},
    {PAPI_SR_INS, "MEM_INST_RETIRED.ALL_STORES"},
    {PAPI_SR_INS, "MEM_UOPS_RETIRED.ALL_STORES"},
    {PAPI_LST_INS, "MEM_INST_RETIRED.ALL_LOADS + MEM_INST_RETIRED.ALL_STORES"},
    {PAPI_LST_INS, "MEM_UOPS_RETIRED.ALL_LOADS + MEM_UOPS_RETIRED.ALL_STORES"},
    {PAPI_BR_CN, BR "COND"},
    {PAPI_BR_UCN, BR "ALL_BRANCHES - " BR "COND"},
    {PAPI_BR_TKN, BR "COND_TAKEN"},
    {PAPI_BR_TKN, BR "COND - " BR "COND_NTAKEN"},
    {PAPI_BR_NTK, BR "COND_NTAKEN"},
    {PAPI_BR_NTK, BR "COND - " BR "COND_TAKEN"},
    {PAPI_BR_MSP, "BR_MISP_RETIRED.COND"},
    {PAPI_BR_MSP, "BR_MISP_RETIRED.CONDITIONAL"},
    {PAPI_BR_PRC, BR "COND - BR_MISP_RETIRED.COND"},
    {PAPI_BR_PRC, BR "COND - BR_MISP_RETIRED.CONDITIONAL"},
    {PAPI_RES_STL, "RESOURCE_STALLS.ANY"},
    {PAPI_MEM_WCY, "RESOURCE_STALLS.SB"},
    {PAPI_STL_ICY, "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE"},
    {PAPI_STL_CCY, "UOPS_RETIRED.STALL_CYCLES"},
    {PAPI_HW_INT, "HW_INTERRUPTS.RECEIVED"},
    {PAPI_SP_OPS, SINGLES " + 16*" FP "512B_PACKED_SINGLE"},
    {PAPI_SP_OPS, SINGLES},
    {PAPI_DP_OPS, DOUBLES " + 8*" FP "512B_PACKED_DOUBLE"},
    {PAPI_DP_OPS, DOUBLES},
    {PAPI_FP_OPS, UP_TO_4_FLOPS " + 8*" FP "8_FLOPS + 16*" FP "512B_PACKED_SINGLE"},
    {PAPI_FP_OPS, UP_TO_4_FLOPS " + 8*" FP "256B_PACKED_SINGLE"},
    {PAPI_VEC_SP, SIMD("SINGLE") " + " FP "512B_PACKED_SINGLE"},
    {PAPI_VEC_SP, SIMD("SINGLE")},
    {PAPI_VEC_DP, SIMD("DOUBLE") " + " FP "512B_PACKED_DOUBLE"},
    {PAPI_VEC_DP, SIMD("DOUBLE")},

    {PAPI_L1_DCA, "LS_DISPATCH.ALL"},
    {PAPI_L1_DCM, "L2_REQUEST_G1.ALL_DC"},
    {PAPI_L1_ICM, "IC_CACHE_FILL_L2 + IC_CACHE_FILL_SYS"},
    {PAPI_L1_TCM, "L2_REQUEST_G1.ALL_DC + IC_CACHE_FILL_L2 + IC_CACHE_FILL_SYS"},
    {PAPI_L2_DCA, "L2_REQUEST_G1.ALL_DC"},
    {PAPI_L2_DCR, "L2_REQUEST_G1.ALL_DC"},
    {PAPI_L2_DCH, L2_STAT "DC_HIT_IN_L2"},
    {PAPI_L2_DCM, L2_STAT "LS_RD_BLK_C"},
    {PAPI_L2_ICA, "L2_REQUEST_G1.CACHEABLE_IC_READ"},
    {PAPI_L2_ICR, "L2_REQUEST_G1.CACHEABLE_IC_READ"},
    {PAPI_L2_ICH, L2_STAT "IC_HIT_IN_L2"},
    {PAPI_L2_ICM, L2_STAT "IC_FILL_MISS"},
    {PAPI_L2_TCA, "L2_REQUEST_G1.ALL_DC + L2_REQUEST_G1.CACHEABLE_IC_READ"},
    {PAPI_L2_TCH, L2_STAT "IC_DC_HIT_IN_L2"},
    {PAPI_L2_TCM, L2_STAT "IC_DC_MISS_IN_L2"},
    {PAPI_TLB_DM, "LS_L1_D_TLB_MISS.ALL"},
    {PAPI_TLB_IM, "BP_L1_TLB_MISS_L2_TLB_HIT + BP_L1_TLB_MISS_L2_TLB_MISS.ALL"},
    {PAPI_BR_CN, "EX_RET_COND"},
    {PAPI_BR_UCN, "EX_RET_BRN - EX_RET_COND"},
    {PAPI_BR_TKN, "EX_RET_BRN_TKN"},
    {PAPI_BR_NTK, "EX_RET_BRN - EX_RET_BRN_TKN"},
    {PAPI_BR_PRC, "EX_RET_COND - EX_RET_BRN_MISP"},
    {PAPI_FP_OPS, "FP_RET_SSE_AVX_OPS.ALL"},

    {PAPI_L1_DCA, "l1d_cache"},
    {PAPI_L1_DCM, "l1d_cache_refill"},
    {PAPI_L1_DCH, "l1d_cache - l1d_cache_refill"},
    {PAPI_L1_ICA, "l1i_cache"},
    {PAPI_L1_ICM, "l1i_cache_refill"},
    {PAPI_L1_ICH, "l1i_cache - l1i_cache_refill"},
    {PAPI_L1_TCA, "l1d_cache + l1i_cache"},
    {PAPI_L1_TCM, "l1d_cache_refill + l1i_cache_refill"},
    {PAPI_L2_DCA, "l2d_cache"},
    {PAPI_L2_DCM, "l2d_cache_refill"},
    {PAPI_L2_DCH, "l2d_cache - l2d_cache_refill"},
    {PAPI_L3_DCA, "l3d_cache"},
    {PAPI_L3_DCM, "l3d_cache_refill"},
    {PAPI_TLB_DM, "l1d_tlb_refill"},
    {PAPI_TLB_IM, "l1i_tlb_refill"},
    {PAPI_LD_INS, "ld_retired"},
    {PAPI_SR_INS, "st_retired"},
    {PAPI_LST_INS, "ld_retired + st_retired"},
    {PAPI_BR_INS, "br_retired"},
    {PAPI_BR_MSP, "br_mis_pred_retired"},
    {PAPI_BR_PRC, "br_retired - br_mis_pred_retired"},
    {PAPI_TOT_IIS, "inst_spec"},
    {PAPI_RES_STL, "stall_backend"},
    {0},
};

const char *preset_generic_event(int preset)
{
    switch (preset) {
    case PAPI_TOT_CYC:
        return "perf::CYCLES";
    case PAPI_TOT_INS:
        return "perf::INSTRUCTIONS";
    case PAPI_REF_CYC:
        return "perf::REF-CYCLES";
    case PAPI_BR_INS:
        return "perf::BRANCHES";
    case PAPI_BR_MSP:
        return "perf::BRANCH-MISSES";
    default:
        return NULL;
    }
}

bool core_event_text(const struct tacho_core_type *core, const char *name, char *text, size_t size)
{
    if (islower((unsigned char)*name)) {
        snprintf(text, size, "%s/%s/", core->pmu, name);
        return strncmp(core->pmu, "armv", strlen("armv")) == 0;
    }
    unsigned kind = 0;
    for (size_t i = 0; i < COUNT_OF(models); i++)
        kind |= strcmp(models[i].model, core->model) == 0 ? models[i].core : 0;
    for (size_t i = 0; i < COUNT_OF(x86_events); i++)
        if (x86_events[i].cores & kind && strcmp(x86_events[i].name, name) == 0) {
            snprintf(text, size, "%s/config=%#" PRIx64 "/", core->pmu, x86_events[i].config);
            return true;
        }
    return false;
}
