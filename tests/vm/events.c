/* What each event counts. */
#include "x86_pmu.h"

static const struct rate instructions = {INSTRUCTIONS, ONE},
                         cycles = {INSTRUCTIONS, CYCLES_EACH *ONE}, branches = {BRANCHES, ONE},
                         misses = {BRANCHES, ONE / BRANCHES_PER_MISS}, never = {INSTRUCTIONS, 0},
                         clears = {BRANCHES, ONE / BRANCHES_PER_MISS /
                                                 MISPREDICTS *(BAD_SPECULATION - MISPREDICTS)};

static struct rate share(unsigned per_cycle, unsigned parts)
{
    return (struct rate){INSTRUCTIONS, cycles.units / 255 * per_cycle * parts};
}

/* An event without a model reads its own code after a million instructions. */
static struct rate by_code(unsigned code)
{
    return (struct rate){INSTRUCTIONS, ONE / 1000000 * code};
}

static struct rate intel_rate(const struct core *core, uint64_t control)
{
    unsigned code = control & 0xffff, threshold = control >> 24 & 0xff;
    switch (code) {
    case 0x00c0: /* "under 16 instructions retired" is how Linux asks for precise cycles */
    case 0x01c0:
        return threshold == 16 ? cycles : instructions;
    case 0x003c:
    case 0x013c:
    case 0x023c:
        return cycles;
    case 0x00c4:
        return branches;
    case 0x00c5:
        return misses;
    case 0x01c3:
        return clears;
    case 0x01a4:
        return share(core->slots, 255);
    case 0x02a4:
    case 0x0074:
        return share(core->slots, BACKEND);
    case 0x02c2:
    case 0x00c2:
        return share(core->slots, RETIRING);
    case 0x019c:
        return threshold ? share(1, FETCH_LATENCY) : share(core->slots, FRONTEND);
    case 0x010e:
        return share(core->slots, RETIRING + MISPREDICTS);
    case 0x010d:
        return threshold ? never : share(1, BAD_SPECULATION - MISPREDICTS);
    case 0x14a3:
        return share(1, MEMORY);
    case 0x04a3:
        return share(1, BACKEND);
    case 0x3079:
        return share(core->slots, (RETIRING + MISPREDICTS) * HEAVY / RETIRING);
    case 0x02a6:
    case 0x04a6:
    case 0x40a6:
    case 0x04c2:
    case 0x100d:
    case 0x10ad:
        return never;
    /* The small cores count slots directly. */
    case 0x0071:
        return share(core->slots, FRONTEND);
    case 0x7271:
        return share(core->slots, FETCH_LATENCY);
    case 0x8d71:
        return share(core->slots, FRONTEND - FETCH_LATENCY);
    case 0x0073:
        return share(core->slots, BAD_SPECULATION);
    case 0x0473:
        return share(core->slots, MISPREDICTS);
    case 0x0373:
        return share(core->slots, BAD_SPECULATION - MISPREDICTS);
    case 0x0174:
        return share(core->slots, BACKEND - MEMORY);
    default:
        return by_code(code);
    }
}

static struct rate amd_rate(const struct core *core, uint64_t control)
{
    unsigned mask = control >> 8 & 0xff, threshold = control >> 24 & 0xff;
    switch ((control >> 24 & 0xf00) | (control & 0xff)) {
    case 0xc0:
        return instructions;
    case 0x76:
    case 0x120:
        return cycles;
    case 0xc2:
        return branches;
    case 0xc3:
        return misses;
    case 0x96:
        return clears;
    case 0xc1:
        return share(core->slots, RETIRING);
    case 0x1c2:
        return share(core->slots, HEAVY);
    case 0xaa:
        return share(core->slots, RETIRING + BAD_SPECULATION);
    case 0xd6:
        return share(1, mask == 0xa2 ? MEMORY : BACKEND);
    case 0x1a0:
        return mask == 0x1e ? share(core->slots, BACKEND)
               : mask != 1  ? never
               : threshold  ? share(1, FETCH_LATENCY)
                            : share(core->slots, FRONTEND);
    default:
        return by_code(control & 0xffff);
    }
}

static void decode_netburst(struct cpu *c, unsigned index)
{
    /* The first of the pair of ESCRs that each select value means, for each block of counters. */
    static const uint16_t escrs[4][8] = {
        {0x3b2, 0x3b4, 0x3aa, 0x3b6, 0x3ac, 0x3c8, 0x3a2, 0x3a0},
        {0x3c0, 0x3c4, 0x3c2},
        {0x3a6, 0x3a4, 0x3ae, 0x3b0, 0, 0x3a8},
        {0x3ba, 0x3ca, 0x3bc, 0x3be, 0x3b8, 0x3cc, 0x3e0},
    };
    struct counter *k = &c->counters[index];
    unsigned pair = escrs[index < 16 ? index / 4 : 3][k->control >> 13 & 7];
    if (!pair || !(k->control & BIT(12)))
        return;
    uint64_t escr = c->escr[pair - 0x3a0 + (index < 16 ? index >> 1 & 1 : index & 1)];
    unsigned event = escr >> 25 & 0x3f, thread = (unsigned)(c - cpus) & 1;
    k->counts[USER] = escr & BIT(thread ? 0 : 2);
    k->counts[KERNEL] = escr & BIT(thread ? 1 : 3);
    k->interrupts = k->control & BIT(26 + thread);
    if ((k->control >> 18 & 0x3f) == 0x3f) { /* "at most 15" holds in every cycle and mode */
        k->counts[USER] = k->counts[KERNEL] = true;
        k->rate = cycles;
        return;
    }
    switch (pair << 8 | event) {
    case 0x3b802:
    case 0x3b807:
        k->rate = instructions;
        break;
    case 0x3a213:
        k->rate = cycles;
        break;
    case 0x3cc06:
    case 0x3c204:
        k->rate = branches;
        break;
    case 0x3b803:
    case 0x3c205:
        k->rate = misses;
        break;
    default:
        k->rate = by_code((escr >> 9 & 0xff) << 8 | event);
    }
}

void decode(struct cpu *c, unsigned index)
{
    struct counter *k = &c->counters[index];
    k->counts[USER] = k->counts[KERNEL] = false;
    k->precise = c->pebs_enabled & BIT(index);
    if (c->core->family == NETBURST) {
        if (index < c->core->general)
            decode_netburst(c, index);
    } else if (!(c->enabled & BIT(index))) {
        return;
    } else if (index >= FIXED) {
        uint64_t control = c->fixed_control >> 4 * (index - FIXED);
        k->counts[KERNEL] = control & 1;
        k->counts[USER] = control & 2;
        k->any_thread = control & 4;
        k->interrupts = control & 8;
        k->rate = index == FIXED       ? instructions
                  : index == FIXED + 3 ? share(c->core->slots, 255)
                                       : cycles;
    } else if (k->control & BIT(22)) {
        k->counts[USER] = k->control & BIT(16);
        k->counts[KERNEL] = k->control & BIT(17);
        k->interrupts = k->control & BIT(20);
        k->any_thread = c->core->family == INTEL && k->control & BIT(21);
        k->rate = (c->core->family == INTEL ? intel_rate : amd_rate)(c->core, k->control);
    }
}
