/* Turns the instructions and branches that a CPU has run into counts and overflows. */
#include "x86_pmu.h"

uint64_t worked;

static void overflow(struct cpu *c, unsigned index)
{
    struct counter *k = &c->counters[index];
    k->value -= modulus(c);
    if (k->precise) {
        k->value += ds_field(c, index < FIXED ? 8 + index : 16 + index - FIXED) % modulus(c);
        k->records_due++;
        c->records_due = true;
        return;
    }
    if (c->core->family == NETBURST)
        k->control |= BIT(CCCR_OVERFLOW);
    c->status |= BIT(index);
    c->interrupt_due |= k->interrupts;
}

static void credit(struct counter *k, const struct cpu *worker)
{
    for (enum ring r = 0; r < RINGS; r++)
        if (k->counts[r])
            k->fraction += worker->seen[r][k->rate.signal] * k->rate.units;
    k->value += k->fraction / ONE;
    k->fraction %= ONE;
}

void settle(struct cpu *c)
{
    c->horizon[USER] = c->horizon[KERNEL] = BIT(30);
    for (unsigned i = 0; i < COUNTERS; i++) {
        struct counter *k = &c->counters[i];
        credit(k, c);
        if (smt && sibling(c)->counters[i].any_thread)
            credit(&sibling(c)->counters[i], c);
        while (k->value >= modulus(c))
            overflow(c, i);
        for (enum ring r = 0; r < RINGS; r++)
            if (k->counts[r] && k->rate.units && modulus(c) - k->value < BIT(34)) {
                uint64_t units = (modulus(c) - k->value) * ONE - k->fraction;
                uint64_t left = (units + k->rate.units - 1) / k->rate.units;
                if (left < c->horizon[r])
                    c->horizon[r] = left;
            }
    }
    worked += c->seen[USER][INSTRUCTIONS] + c->seen[KERNEL][INSTRUCTIONS];
    memset(c->seen, 0, sizeof c->seen);
}
