/* A QEMU plugin that gives the emulated x86-64 CPU a performance monitoring unit, after the
 * register descriptions in Intel's and AMD's manuals. It counts the instructions and branches that
 * the guest executes, derives every other event from them at a fixed rate, and carries out CPUID,
 * RDMSR, WRMSR and RDPMC in QEMU's place wherever they concern the PMU. See README.md.
 *
 * All virtual CPUs must share one thread, as they do under -icount. */
#pragma once

#include <string.h>

#include "base/macros.h"
#include "qemu.h"

#define BIT(n) (UINT64_C(1) << (n))
#define ONE UINT64_C(51000000) /* a multiple of 255 and of a million */

enum family { INTEL, AMD, NETBURST };
enum lbr_style { NO_LBR, LBR_RING, LBR_ARCH, LBR_AMD };

struct core {
    enum family family;
    unsigned version, general, fixed;
    unsigned slots;   /* issue width */
    unsigned metrics; /* bytes of PERF_METRICS */
    unsigned pebs;    /* record format */
    enum lbr_style lbr;
    unsigned lbr_format;
    unsigned hybrid_type;
};

enum ring { USER, KERNEL, RINGS };
enum signal { INSTRUCTIONS, BRANCHES, SIGNALS };
enum branch { PLAIN, CONDITIONAL, CALL, INDIRECT_CALL, RETURN, INDIRECT_JUMP, JUMP };
enum { MAX_CPUS = 8, BLOCKS_PER_TURN = 4096, FIXED = 32, COUNTERS = FIXED + 4 };
enum { STATUS_LBR_FROZEN = 58, STATUS_PEBS = 62, CCCR_OVERFLOW = 31 };

struct block {
    uint64_t first, last, next; /* addresses: first and last instruction, and what follows */
    unsigned length;
    enum ring ring;
    enum branch branch;
};

struct rate {
    enum signal signal;
    uint64_t units; /* ONE is an event for each signal */
};

struct counter {
    uint64_t value, control, fraction;
    struct rate rate;
    bool counts[RINGS], any_thread, interrupts, precise;
    unsigned records_due;
};

struct lbr_entry {
    uint64_t from, to, info;
};

struct cpu {
    const struct block *block, *branch;
    uint64_t seen[RINGS][SIGNALS]; /* not yet added to the counters */
    uint64_t horizon[RINGS];       /* no counter overflows in fewer instructions */
    uint64_t last_ip, blocks;
    bool interrupt_due, records_due, lbr_on;
    uint32_t last_written;

    const struct core *core;
    void *qemu;
    uint64_t *regs; /* also the address of QEMU's CPUX86State */
    struct counter counters[COUNTERS];
    uint64_t enabled, status, fixed_control, debug_control, escr[0x42];
    uint64_t pebs_enabled, pebs_config, ds_area;
    uint64_t lbr_control, lbr_select, lbr_top, lbr_depth;
    struct lbr_entry lbr[32];
};

enum { CYCLES_EACH = 2, BRANCHES_PER_MISS = 50 };
/* Shares of all slots, in 255ths, in the order of PERF_METRICS. */
enum { RETIRING = 102, BAD_SPECULATION = 17, FRONTEND = 51, BACKEND = 85 };
enum { HEAVY = 34, MISPREDICTS = 12, FETCH_LATENCY = 30, MEMORY = 60 };

enum outcome { NOT_OURS, DONE, FAULT };

extern struct cpu cpus[MAX_CPUS];
extern bool smt;                /* CPUs 2n and 2n + 1 share a core */
extern bool drops_second_write; /* see netburst_msr() */
extern uint64_t worked;         /* instructions of all CPUs, as of each one's last settle() */

static inline uint64_t modulus(const struct cpu *c)
{
    return BIT(c->core->family == NETBURST ? 40 : 48);
}

static inline struct cpu *sibling(struct cpu *c)
{
    return &cpus[(c - cpus) ^ 1];
}

/* events.c: works out from a counter's registers what it counts. */
void decode(struct cpu *c, unsigned index);

/* counting.c: brings the counters up to date, and works out when they next need it. */
void settle(struct cpu *c);

/* records.c: branch records, PEBS and the overflow interrupt. */
struct lbr_entry *lbr_newest(struct cpu *c, unsigned age);
void lbr_record(struct cpu *c, const struct block *from, const struct block *to);
void lbr_update(struct cpu *c);
uint64_t ds_field(struct cpu *c, unsigned index);
void deliver(void *qemu, void *data);

/* registers.c */
enum outcome move_msr(struct cpu *c, uint32_t msr, uint64_t *value, bool write);
enum outcome read_pmc(struct cpu *c, uint32_t which, uint64_t *value);
