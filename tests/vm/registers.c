/* The model-specific registers of each family. */
#include "x86_pmu.h"

static bool within(uint32_t msr, uint32_t first, unsigned count, unsigned *index)
{
    *index = msr - first;
    return *index < count;
}

static enum outcome move(uint64_t *reg, uint64_t *value, bool write)
{
    *(write ? reg : value) = *(write ? value : reg);
    return DONE;
}

static enum outcome move_count(struct cpu *c, unsigned index, uint64_t *value, bool write)
{
    if (index < FIXED ? index >= c->core->general : index - FIXED >= c->core->fixed)
        return FAULT;
    *value %= modulus(c);
    return move(&c->counters[index].value, value, write);
}

static enum outcome constant(uint64_t fixed, uint64_t *value)
{
    *value = fixed;
    return DONE;
}

static enum outcome clear_status(struct cpu *c, uint64_t *value, bool write)
{
    c->status &= write ? ~*value : UINT64_MAX;
    return constant(0, value);
}

static enum outcome perf_metrics(struct cpu *c, uint64_t *value)
{
    static const uint8_t shares[] = {RETIRING, BAD_SPECULATION, FRONTEND,      BACKEND,
                                     HEAVY,    MISPREDICTS,     FETCH_LATENCY, MEMORY};
    *value = 0;
    if (c->counters[FIXED + 3].value)
        memcpy(value, shares, c->core->metrics);
    return c->core->metrics ? DONE : FAULT;
}

/* RAPL counts in 2^-16 J. A busy package draws 10 W, which is 20 nJ an instruction. */
enum { ENERGY_UNITS = 16 << 8 };

static enum outcome energy(unsigned watts, uint64_t *value)
{
    for (struct cpu *c = cpus; c < cpus + MAX_CPUS && c->qemu; c++)
        settle(c);
    return constant((uint32_t)(uint64_t)((double)worked * 2e-9 * watts * 65536), value);
}

static enum outcome intel_lbr_msr(struct cpu *c, uint32_t msr, uint64_t *value, bool write)
{
    unsigned i;
    if (c->core->lbr == LBR_RING)
        return within(msr, 0x680, 32, &i)   ? move(&c->lbr[i].from, value, write)
               : within(msr, 0x6c0, 32, &i) ? move(&c->lbr[i].to, value, write)
               : within(msr, 0xdc0, 32, &i) ? move(&c->lbr[i].info, value, write)
               : msr == 0x1c8               ? move(&c->lbr_select, value, write)
               : msr == 0x1c9               ? move(&c->lbr_top, value, write)
                                            : NOT_OURS;
    if (msr == 0x14cf && write) {
        if (*value != 32)
            return FAULT;
        memset(c->lbr, 0, sizeof c->lbr);
    }
    return within(msr, 0x1500, 32, &i)   ? move(&lbr_newest(c, i)->from, value, write)
           : within(msr, 0x1600, 32, &i) ? move(&lbr_newest(c, i)->to, value, write)
           : within(msr, 0x1200, 32, &i) ? move(&lbr_newest(c, i)->info, value, write)
           : msr == 0x14ce               ? move(&c->lbr_control, value, write)
           : msr == 0x14cf               ? constant(32, value)
                                         : NOT_OURS;
}

static enum outcome intel_msr(struct cpu *c, uint32_t msr, uint64_t *value, bool write)
{
    const struct core *core = c->core;
    unsigned i;
    if (within(msr, 0xc1, 8, &i)) {
        *value = (uint64_t)(int32_t)*value;
        return move_count(c, i, value, write);
    }
    if (within(msr, 0x4c1, 8, &i))
        return move_count(c, i, value, write);
    if (within(msr, 0x309, 4, &i))
        return move_count(c, FIXED + i, value, write);
    if (within(msr, 0x186, 8, &i))
        return i < core->general ? move(&c->counters[i].control, value, write) : FAULT;
    switch (msr) {
    case 0x1a0:
        return constant(BIT(0) | BIT(7) | BIT(11), value); /* a PMU with PEBS, no BTS */
    case 0x1d9:
        return move(&c->debug_control, value, write);
    case 0x329:
        return perf_metrics(c, value);
    case 0x345:
        return constant(core->lbr_format | BIT(6) | BIT(7) | core->pebs << 8 | BIT(12) | BIT(13) |
                            (core->pebs >= 4) << 14 | (core->metrics && !core->hybrid_type) << 15,
                        value);
    case 0x38d:
        return move(&c->fixed_control, value, write);
    case 0x38e:
        return write ? FAULT : constant(c->status, value);
    case 0x38f:
        return move(&c->enabled, value, write);
    case 0x390:
        return clear_status(c, value, write);
    case 0x396:
        return constant(3, value); /* the uncore has two cache boxes */
    case 0x3f1:
        return move(&c->pebs_enabled, value, write);
    case 0x3f2:
        return move(&c->pebs_config, value, write);
    case 0x600:
        return move(&c->ds_area, value, write);
    case 0x606:
        return constant(ENERGY_UNITS, value);
    case 0x611:
        return energy(10, value);
    case 0x619:
        return energy(2, value);
    case 0x639:
        return energy(6, value);
    default:
        return intel_lbr_msr(c, msr, value, write);
    }
}

static enum outcome amd_msr(struct cpu *c, uint32_t msr, uint64_t *value, bool write)
{
    unsigned i;
    if (within(msr, 0xc0010200, 12, &i))
        return i & 1 ? move_count(c, i / 2, value, write)
                     : move(&c->counters[i / 2].control, value, write);
    if (msr == 0xc0010299 || msr == 0xc001029b)
        return msr == 0xc0010299 ? constant(ENERGY_UNITS, value) : energy(10, value);
    if (c->core->version < 2)
        return NOT_OURS;
    if (within(msr, 0xc0010300, 32, &i))
        return move(i & 1 ? &lbr_newest(c, i / 2)->to : &lbr_newest(c, i / 2)->from, value, write);
    switch (msr) {
    case 0x1d9:
        return move(&c->debug_control, value, write);
    case 0xc000010e:
        return move(&c->lbr_select, value, write);
    case 0xc000010f:
        return move(&c->lbr_control, value, write);
    case 0xc0000300:
        return constant(c->status, value);
    case 0xc0000301:
        return move(&c->enabled, value, write);
    case 0xc0000302:
        return clear_status(c, value, write);
    default:
        return NOT_OURS;
    }
}

static enum outcome netburst_msr(struct cpu *c, uint32_t msr, uint64_t *value, bool write)
{
    /* Linux 6.1 and 6.12 write each counter twice, the second time with the previous period.
     * That ruins the counts, so the forgiving model keeps the first of two writes in a row. */
    unsigned i;
    bool again = write && msr == c->last_written;
    c->last_written = write && !again && *value ? msr : 0; /* it also clears them, just once */
    if (again && drops_second_write && within(msr, 0x300, 18, &i))
        return DONE;
    return within(msr, 0x300, 18, &i)                  ? move_count(c, i, value, write)
           : within(msr, 0x360, 18, &i)                ? move(&c->counters[i].control, value, write)
           : within(msr, 0x3a0, COUNT_OF(c->escr), &i) ? move(&c->escr[i], value, write)
           : msr == 0x1a0 ? constant(BIT(0) | BIT(7) | BIT(11) | BIT(12), value)
                          : NOT_OURS;
}

enum outcome move_msr(struct cpu *c, uint32_t msr, uint64_t *value, bool write)
{
    return c->core->family == INTEL ? intel_msr(c, msr, value, write)
           : c->core->family == AMD ? amd_msr(c, msr, value, write)
                                    : netburst_msr(c, msr, value, write);
}

enum outcome read_pmc(struct cpu *c, uint32_t which, uint64_t *value)
{
    unsigned i;
    return which < FIXED                    ? move_count(c, which, value, false)
           : within(which, 1u << 30, 4, &i) ? move_count(c, FIXED + i, value, false)
           : which == 1u << 29              ? perf_metrics(c, value)
                                            : FAULT;
}
