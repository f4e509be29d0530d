/* Last branch records, PEBS records and the overflow interrupt. */
#include "x86_pmu.h"

struct lbr_entry *lbr_newest(struct cpu *c, unsigned age)
{
    return &c->lbr[(c->lbr_top - age) % c->lbr_depth];
}

void lbr_record(struct cpu *c, const struct block *from, const struct block *to)
{
    static const uint8_t arch_filter[] = {0, 16, 19, 20, 21, 18, 17};
    static const uint8_t arch_type[] = {0, 0, 4, 3, 5, 1, 2};
    bool arch = c->core->lbr == LBR_ARCH;
    if (from->ring != to->ring || (from->branch == CONDITIONAL && to->first == from->next))
        return;
    if (arch ? ~c->lbr_control & (BIT(from->ring == USER ? 2 : 1) | BIT(arch_filter[from->branch]))
             : c->lbr_select & (BIT(from->ring == USER) | BIT(1 + from->branch)))
        return;
    if (from->branch == RETURN && (arch ? c->lbr_control & BIT(3) : c->lbr_select & BIT(9))) {
        *lbr_newest(c, 0) = (struct lbr_entry){0};
        c->lbr_top = (c->lbr_top - 1) % c->lbr_depth;
        return;
    }
    c->lbr_top = (c->lbr_top + 1) % c->lbr_depth;
    struct lbr_entry *entry = lbr_newest(c, 0);
    *entry = (struct lbr_entry){from->last, to->first, CYCLES_EACH * from->length};
    if (arch)
        entry->info |= BIT(60) | (uint64_t)arch_type[from->branch] << 56;
    if (c->core->lbr == LBR_AMD) {
        entry->from %= BIT(63);
        entry->to = entry->to % BIT(61) | BIT(63);
    }
}

void lbr_update(struct cpu *c)
{
    c->lbr_on = !(c->status & BIT(STATUS_LBR_FROZEN)) &&
                (c->core->lbr == LBR_RING   ? c->debug_control & 1
                 : c->core->lbr == LBR_ARCH ? c->lbr_control & 1
                                            : c->lbr_control & BIT(6));
}

uint64_t ds_field(struct cpu *c, unsigned index)
{
    uint64_t value = 0;
    cpu_memory_rw_debug(c->qemu, c->ds_area + 8 * index, &value, sizeof value, false);
    return value;
}

static size_t pebs_record(struct cpu *c, unsigned index, uint64_t *words)
{
    const uint64_t *r = c->regs;
    uint64_t *at = words, tsc = cpu_get_tsc(c->regs);
    if (c->core->pebs == 3) {
        static const uint8_t order[] = {RFLAGS, RIP, RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP};
        for (size_t i = 0; i < COUNT_OF(order); i++)
            *at++ = r[order[i]];
        memcpy(at, r + R8, 8 * sizeof *r);
        words[18] = BIT(index);
        words[22] = c->last_ip;
        words[24] = tsc;
        return 25 * sizeof *words;
    }
    bool adaptive = index < FIXED ? c->counters[index].control & BIT(34)
                                  : c->fixed_control & BIT(32 + 4 * (index - FIXED));
    uint64_t groups = adaptive ? c->pebs_config & 0x1f00000f : 0;
    at += groups & 1 ? 8 : 4; /* the memory group stays zero */
    if (groups & 2) {
        *at++ = r[RFLAGS];
        *at++ = r[RIP];
        memcpy(at, r, 16 * sizeof *r);
        at += 16;
    }
    at += groups & 4 ? 32 : 0; /* and so do the vector registers */
    for (unsigned age = 0; groups & 8 && age <= groups >> 24; age++, at += 3)
        memcpy(at, lbr_newest(c, age), sizeof(struct lbr_entry));
    size_t size = (size_t)(at - words) * sizeof *words;
    words[0] = (uint64_t)size << 48 | groups;
    words[1] = c->last_ip;
    words[2] = BIT(index);
    words[3] = tsc;
    return size;
}

static void pebs_store(struct cpu *c, unsigned index)
{
    enum { NEXT = 5, END, THRESHOLD };
    uint64_t words[160] = {0}, next = ds_field(c, NEXT);
    size_t size = pebs_record(c, index, words);
    if (next + size <= ds_field(c, END)) {
        cpu_memory_rw_debug(c->qemu, next, words, size, true);
        next += size;
        cpu_memory_rw_debug(c->qemu, c->ds_area + 8 * NEXT, &next, sizeof next, true);
    }
    if (next >= ds_field(c, THRESHOLD)) {
        c->status |= BIT(STATUS_PEBS);
        c->interrupt_due = true;
    }
}

/* Runs between blocks, where QEMU lets the clock be read and an interrupt be raised. */
void deliver(void *qemu, void *data)
{
    enum { MASKED = 1 << 16 };
    const uint64_t lvt_address = 0xfee00340;
    struct cpu *c = data;
    for (unsigned i = 0; i < COUNTERS; i++)
        for (; c->counters[i].records_due; c->counters[i].records_due--)
            pebs_store(c, i);
    c->records_due = false;
    if (!c->interrupt_due)
        return;
    c->interrupt_due = false;
    if (c->core->lbr && c->debug_control & BIT(11))
        c->status |= BIT(STATUS_LBR_FROZEN);
    lbr_update(c);

    void *previous = current_cpu;
    uint32_t lvt;
    current_cpu = qemu; /* chooses whose local APIC answers */
    cpu_physical_memory_rw(lvt_address, &lvt, sizeof lvt, false);
    if (!(lvt & MASKED)) {
        lvt |= c->core->family == AMD ? 0 : MASKED;
        cpu_physical_memory_rw(lvt_address, &lvt, sizeof lvt, true);
        cpu_interrupt(qemu, INTERRUPT_NMI);
    }
    current_cpu = previous;
}
