#include "event/arm_generic.h"

#include "base/text.h"
#include "event/generic.h"

/* Of two for one generic event, the first that the PMU has. */
static const struct {
    const char *generic, *architected;
    uint16_t code;
} arm_events[] = {
    {"cycles", "cpu_cycles", 0x11},
    {"instructions", "inst_retired", 0x08},
    {"cache-references", "l1d_cache", 0x04},
    {"cache-misses", "l1d_cache_refill", 0x03},
    {"branches", "br_retired", 0x21},
    {"branches", "pc_write_retired", 0x0c},
    {"branch-misses", "br_mis_pred", 0x10},
    {"bus-cycles", "bus_cycles", 0x1d},
    {"stalled-cycles-frontend", "stall_frontend", 0x23},
    {"stalled-cycles-backend", "stall_backend", 0x24},
    {"L1-dcache-loads", "l1d_cache", 0x04},
    {"L1-dcache-load-misses", "l1d_cache_refill", 0x03},
    {"L1-icache-loads", "l1i_cache", 0x14},
    {"L1-icache-load-misses", "l1i_cache_refill", 0x01},
    {"LLC-loads", "ll_cache_rd", 0x36},
    {"LLC-load-misses", "ll_cache_miss_rd", 0x37},
    {"dTLB-loads", "l1d_tlb", 0x25},
    {"dTLB-load-misses", "l1d_tlb_refill", 0x05},
    {"iTLB-loads", "l1i_tlb", 0x26},
    {"iTLB-load-misses", "l1i_tlb_refill", 0x02},
    {"branch-loads", "br_pred", 0x12},
    {"branch-load-misses", "br_mis_pred", 0x10},
};

bool arm_generic_to_raw(struct encoding *encoding)
{
    bool names_its_pmu = encoding->pmu && encoding->attr.config >> 32;
    const struct generic_event *generic = names_its_pmu ? generic_of(&encoding->attr) : NULL;
    for (size_t i = 0; generic && i < COUNT_OF(arm_events); i++)
        if (text_equal(arm_events[i].generic, generic->name) &&
            pmu_alias(encoding->pmu, arm_events[i].architected)) {
            encoding->attr.type = encoding->pmu->type;
            encoding->attr.config = arm_events[i].code;
            return true;
        }
    return false;
}
