#include "event/pfm_tables.h"

#include "base/macros.h"
#include "base/text.h"

struct model_table {
    const char *table;
    uint16_t models[8];
};

/* Family 6. */
static const struct model_table intel_tables[] = {
    {"core", {0x0f, 0x16, 0x17, 0x1d}},
    {"atom", {0x1c, 0x26, 0x27, 0x35, 0x36}},
    {"nhm", {0x1a, 0x1e, 0x1f}},
    {"nhm_ex", {0x2e}},
    {"wsm", {0x25}},
    {"wsm_dp", {0x2c, 0x2f}},
    {"snb", {0x2a}},
    {"snb_ep", {0x2d}},
    {"ivb", {0x3a}},
    {"ivb_ep", {0x3e}},
    {"hsw", {0x3c, 0x45, 0x46}},
    {"hsw_ep", {0x3f}},
    {"bdw", {0x3d, 0x47}},
    {"bdw_ep", {0x4f, 0x56}},
    {"skl", {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}},
    {"skx", {0x55}},
    {"icl", {0x7d, 0x7e, 0x8c, 0x8d, 0xa7}},
    {"icx", {0x6a, 0x6c}},
    {"spr", {0x8f}},
    {"emr", {0xcf}},
    {"gnr", {0xad, 0xae}},
    {"adl_glc", {0x97, 0x9a, 0xb7, 0xba, 0xbf}},
    {"adl_grt", {0xbe}},
    {"slm", {0x37, 0x4a, 0x4c, 0x4d, 0x5a}},
    {"glm", {0x5c, 0x5f}},
    {"tmt", {0x86, 0x96, 0x9c}},
    {"knl", {0x57}},
    {"knm", {0x85}},
};

/* Parts made by Arm itself. */
static const struct model_table arm_tables[] = {
    {"arm_ac53", {0xd03}}, {"arm_ac55", {0xd05}}, {"arm_ac57", {0xd07}},
    {"arm_ac72", {0xd08}}, {"arm_ac76", {0xd0b}}, {"arm_n1", {0xd0c}},
    {"arm_v1", {0xd40}},   {"arm_n2", {0xd49}},   {"arm_v2", {0xd4f}},
};

static const char *find_model(const struct model_table *tables, size_t count, unsigned model)
{
    for (size_t i = 0; i < count; i++)
        for (const uint16_t *known = tables[i].models; *known; known++)
            if (*known == model)
                return tables[i].table;
    return NULL;
}

static const char *intel_table(const struct cpu_identity *cpu, const char *pmu_name)
{
    const char *table =
        cpu->family == 6 ? find_model(intel_tables, COUNT_OF(intel_tables), cpu->model) : NULL;
    if (table && text_equal(table, "skx") && cpu->stepping >= 5)
        return "clx";
    if (table && text_equal(table, "adl_glc") && text_equal(pmu_name, "cpu_atom"))
        return "adl_grt";
    return table;
}

static const char *amd_table(const struct cpu_identity *cpu)
{
    unsigned model = cpu->model;
    switch (cpu->family) {
    case 0x15:
        return "amd64_fam15h_interlagos";
    case 0x16:
        return "amd64_fam16h";
    case 0x17:
        return model < 0x30 ? "amd64_fam17h_zen1" : "amd64_fam17h_zen2";
    case 0x19:
        return model < 0x10 || (model >= 0x20 && model < 0x60) ? "amd64_fam19h_zen3"
                                                               : "amd64_fam19h_zen4";
    case 0x1a:
        return model < 0x50 || (model >= 0x60 && model < 0x80) ? "amd64_fam1ah_zen5" : NULL;
    default:
        return NULL;
    }
}

const char *pfm_table_for(const struct cpu_identity *cpu, const char *pmu_name)
{
    switch (cpu->vendor) {
    case CPU_INTEL:
        return intel_table(cpu, pmu_name);
    case CPU_AMD:
        return amd_table(cpu);
    case CPU_ARM:
        return cpu->family == 0x41 ? find_model(arm_tables, COUNT_OF(arm_tables), cpu->model)
                                   : NULL;
    default:
        return NULL;
    }
}

const char *pfm_stand_in(const char *table)
{
    return text_equal(table, "adl_glc") || text_equal(table, "emr") ? "spr" : NULL;
}

/* Where libpfm4 4.13, or its later sources, differ from Intel's files. A release that has it right
 * no longer matches. */
static const struct correction {
    const char *tables, *mask;
    uint64_t wrong, right, config1;
} corrections[] = {
    {"icl icx spr emr gnr", "BACKEND_BOUND_SLOTS", 0x200, 0x2a4, 0},
    {"icl icx spr emr gnr", "BAD_SPEC_SLOTS", 0x400, 0x4a4, 0},
    {"icl icx spr emr gnr", "BR_MISPREDICT_SLOTS", 0x800, 0x8a4, 0},
    {"icl icx spr emr gnr", "MEMORY_BOUND_SLOTS", 0x1000, 0x10a4, 0},
    {"icl icx", "UC", 0x4c4, 0x4d4, 0},
    {"spr", "THREAD", 0x200, 0x3c, 0},
    {"spr", "ANY", 0x1c0, 0xc0, 0},
    {"spr emr gnr adl_glc", "UNKNOWN_BRANCH_CYCLES", 0x7ad, 0x40ad, 0x7},
    {"spr emr", "IDIV_ACTIVE", 0x8b0, 0x10008b0, 0},
    {"spr emr", "INT_DIVIDER_ACTIVE", 0x8b0, 0x10008b0, 0},
    {"spr emr", "AMX_BUSY", 0x2b7, 0x2b7, 0},
    {"spr emr gnr adl_glc", "MS", 0x8c2, 0x4c2, 0x8},
    {"spr emr gnr adl_glc", "STORE_SAMPLE", 0x3cd, 0x2cd, 0},
    {"gnr", "AMX_BUSY", 0x1b7, 0x2b7, 0},
    {"gnr", "MISP_ANT", 0x3c6, 0x2c6, 0x9},
    {"adl_glc", "PREC_DIST", 0x1c0, 0x100, 0},
    {"adl_glc", "BACKEND_BOUND_SLOTS", 0x8300, 0x2a4, 0},
    {"adl_glc", "BAD_SPEC_SLOTS", 0x8100, 0x4a4, 0},
    {"adl_glc", "BR_MISPREDICT_SLOTS", 0x8500, 0x8a4, 0},
    {"adl_glc", "MEMORY_BOUND_SLOTS", 0x8700, 0x10a4, 0},
    {"adl_glc", "LOAD_LATENCY_GT_512", 0x1cd, 0x1cd, 0x200},
    {"adl_glc", "DISTRIBUTED", 0x23c, 0x2ec, 0},
    {"adl_glc", "C01", 0x103c, 0x10ec, 0},
    {"adl_glc", "C02", 0x203c, 0x20ec, 0},
    {"adl_glc", "PAUSE", 0x403c, 0x40ec, 0},
    {"adl_glc", "C0_WAIT", 0x703c, 0x70ec, 0},
    {"adl_grt", "CORE", 0x200, 0x3c, 0},
    {"skl skx clx", "STALL_CYCLES", 0x18001c2, 0x18002c2, 0},
    {"skl skx clx", "TOTAL_CYCLES", 0xa8001c2, 0x108002c2, 0},
};

void pfm_correct(const char *table, const char *name, uint64_t *config, uint64_t *config1)
{
    for (const struct correction *fix = corrections; fix < corrections + COUNT_OF(corrections);
         fix++) {
        if ((uint16_t)*config != (uint16_t)fix->wrong || !strstr(fix->tables, table) ||
            !strcasestr(name, fix->mask))
            continue;
        /* A counter mask or a flag that the user has changed stays. */
        uint64_t cmask = 0xff000000, fields = 0xffff | ((*config ^ fix->wrong) & cmask ? 0 : cmask);
        *config = (*config & ~fields) | (fix->right & fields);
        *config1 = fix->config1;
        return;
    }
}
