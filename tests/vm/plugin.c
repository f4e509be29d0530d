/* The models, and the hooks through which QEMU shows each block and hands over four instructions.
 */
#include <stdio.h>
#include <stdlib.h>

#include "x86_pmu.h"

#define EXPORT __attribute__((visibility("default")))
#define CALLER ((uintptr_t)__builtin_return_address(0))

static const struct model {
    const char *name;
    struct core core, small; /* a hybrid's later CPUs are the small ones */
    bool drops_second_write;
} models[] = {
    {"skylake", .core = {INTEL, 4, 4, 3, 4, 0, 3, LBR_RING, 5, 0}},
    {"icelake", .core = {INTEL, 5, 8, 4, 5, 4, 4, LBR_RING, 7, 0}},
    {"sapphirerapids", .core = {INTEL, 5, 8, 4, 6, 8, 4, LBR_ARCH, 0x3f, 0}},
    {"alderlake", .core = {INTEL, 5, 8, 4, 6, 8, 4, LBR_ARCH, 0x3f, 0x40},
     .small = {INTEL, 5, 6, 3, 5, 0, 4, LBR_ARCH, 0x3f, 0x20}},
    {"zen2", .core = {AMD, 1, 6, 0, 6, 0, 0, NO_LBR, 0, 0}},
    {"zen4", .core = {AMD, 2, 6, 0, 6, 0, 0, LBR_AMD, 0, 0}},
    {"pentium4", .core = {NETBURST, 0, 18, 0, 3, 0, 0, NO_LBR, 0, 0}, .drops_second_write = true},
    {"pentium4-literal", .core = {NETBURST, 0, 18, 0, 3, 0, 0, NO_LBR, 0, 0}},
};
static const struct model *model;

struct cpu cpus[MAX_CPUS];
bool smt, drops_second_write;
static struct cpu *running;
static uint64_t started; /* instructions begun since the last call of retire() */

/* Credits the block that ran last. One that was cut short did not finish its last instruction. */
static inline void retire(void)
{
    struct cpu *c = running;
    if (!started)
        return;
    const struct block *b = c->block;
    bool whole = started == b->length;
    c->seen[b->ring][INSTRUCTIONS] += started - !whole;
    c->last_ip = whole ? b->last : b->first;
    if (whole && b->branch) {
        c->seen[b->ring][BRANCHES]++;
        c->branch = b;
    }
    started = 0;
}

static uint64_t gdb_register(struct cpu *c, int number)
{
    static struct qemu_bytes *buffer;
    uint64_t value = 0;
    if (!buffer)
        buffer = g_byte_array_new();
    buffer->length = 0;
    x86_cpu_gdb_read_register(c->qemu, buffer, number);
    memcpy(&value, buffer->data, buffer->length < sizeof value ? buffer->length : sizeof value);
    return value;
}

static bool privileged(struct cpu *c)
{
    return (gdb_register(c, GDB_CS) & 3) == 0;
}

static void set_result(struct cpu *c, uint64_t value)
{
    c->regs[RAX] = (uint32_t)value;
    c->regs[RDX] = value >> 32;
}

static enum outcome do_cpuid(struct cpu *c)
{
    const struct core *core = c->core, *common = core->hybrid_type ? &model->small : core;
    uint32_t leaf = (uint32_t)c->regs[RAX], subleaf = (uint32_t)c->regs[RCX], a, b, x, d;
    cpu_x86_cpuid(c->regs, leaf, subleaf, &a, &b, &x, &d);
    if (core->family == INTEL && leaf == 1) {
        x |= 1u << 2 | 1u << 15; /* 64-bit debug store, PERF_CAPABILITIES */
        d |= 1u << 21;           /* debug store */
    } else if (core->family == INTEL && leaf == 7 && subleaf == 0) {
        d |= (core->hybrid_type != 0) << 15 | (core->lbr == LBR_ARCH) << 19;
    } else if (core->family == INTEL && leaf == 0xa) {
        a = common->version | common->general << 8 | 48u << 16 | (common->metrics ? 8u : 7u) << 24;
        b = 0;
        x = common->version >= 5 ? (1u << common->fixed) - 1 : 0;
        d = common->fixed | 48u << 5 | (common->version >= 5) << 15;
    } else if (core->hybrid_type && leaf == 0x1a) {
        a = core->hybrid_type << 24 | 1;
    } else if (core->lbr == LBR_ARCH && leaf == 0x1c) {
        a = 1u << 3; /* 32 entries */
        b = x = 7;   /* every filter, every field */
    } else if (core->family == AMD && leaf == 0x80000001) {
        x |= 1u << 23; /* six core counters */
    } else if (core->family == AMD && leaf == 0x80000007) {
        d |= 1u << 14; /* RAPL */
    } else if (core->lbr == LBR_AMD && leaf == 0x80000022) {
        a = 7; /* PerfMonV2, LbrExtV2, freeze on interrupt */
        b = core->general | 16u << 4;
    }
    c->regs[RAX] = a;
    c->regs[RBX] = b;
    c->regs[RCX] = x;
    c->regs[RDX] = d;
    return DONE;
}

static enum outcome do_msr(struct cpu *c, bool write)
{
    if (!privileged(c))
        return NOT_OURS;
    uint32_t msr = (uint32_t)c->regs[RCX];
    uint64_t value = c->regs[RDX] << 32 | (uint32_t)c->regs[RAX];
    enum outcome outcome = move_msr(c, msr, &value, write);
    if (outcome == DONE && write) {
        for (unsigned i = 0; i < COUNTERS; i++)
            decode(c, i);
        lbr_update(c);
        settle(c);
    } else if (outcome == DONE) {
        set_result(c, value);
    }
    return outcome;
}

static enum outcome do_rdpmc(struct cpu *c)
{
    if (!privileged(c) && !(gdb_register(c, GDB_CR4) & BIT(8)))
        return FAULT;
    uint64_t value = 0;
    enum outcome outcome = read_pmc(c, (uint32_t)c->regs[RCX], &value);
    if (outcome == DONE)
        set_result(c, value);
    return outcome;
}

enum opcode { WRMSR = 0x30, RDMSR = 0x32, RDPMC = 0x33, CPUID = 0xa2 }; /* each after 0x0f */

/* Runs before one of the four instructions. QEMU's own code for it needs the registers in memory,
 * so they are there already. To replace the instruction, it steps over it and leaves the block. */
static void intercept(unsigned index, void *data)
{
    struct cpu *c = &cpus[index];
    enum opcode opcode = (enum opcode)(uintptr_t)data;
    uint64_t before = started;
    enum ring ring = c->block->ring;
    c->seen[ring][INSTRUCTIONS] += before;
    started = 0;
    if (smt && sibling(c)->qemu)
        settle(sibling(c));
    settle(c);
    enum outcome outcome = opcode == CPUID   ? do_cpuid(c)
                           : opcode == RDPMC ? do_rdpmc(c)
                                             : do_msr(c, opcode == WRMSR);
    if (outcome == FAULT)
        raise_exception_err_ra(c->regs, FAULT_GP, 0, CALLER);
    if (outcome == NOT_OURS) {
        /* What is left of the block goes on as a shorter one. */
        static struct block rest[MAX_CPUS];
        rest[index] = *c->block;
        rest[index].length -= (unsigned)before;
        c->block = &rest[index];
        return;
    }
    c->seen[ring][INSTRUCTIONS]++;
    cpu_restore_state(c->qemu, CALLER);
    c->regs[RIP] += 2;
    cpu_loop_exit(c->qemu);
}

/* The registers are the first field of QEMU's CPU state: find them by planting a value in RAX. */
static void attach(struct cpu *c, unsigned index)
{
    c->qemu = qemu_get_cpu((int)index);
    uint64_t saved = gdb_register(c, GDB_RAX), mark = 0x7ac4051d;
    x86_cpu_gdb_write_register(c->qemu, &mark, GDB_RAX);
    for (c->regs = c->qemu; *c->regs != mark;)
        c->regs++;
    *c->regs = saved;
    bool small = model->small.hybrid_type && 2 * (int)index >= qemu_plugin_n_vcpus();
    c->core = small ? &model->small : &model->core;
    c->enabled = c->core->lbr == LBR_AMD ? 0 : BIT(c->core->general) - 1;
    c->lbr_depth = c->core->lbr == LBR_AMD ? 16 : 32;
}

static void enter_block(unsigned index, void *data)
{
    struct cpu *c = &cpus[index];
    if (!c->qemu)
        attach(c, index);
    retire();
    if (c->lbr_on && c->branch)
        lbr_record(c, c->branch, data);
    c->branch = NULL;
    c->block = data;
    running = c;
    /* Left to QEMU, turns can be so long that Linux 6.1 gives up waiting for its second CPU. */
    if (++c->blocks % BLOCKS_PER_TURN == 0 && qemu_plugin_n_vcpus() > 1)
        cpu_exit(c->qemu);
    if (c->seen[USER][INSTRUCTIONS] >= c->horizon[USER] ||
        c->seen[KERNEL][INSTRUCTIONS] >= c->horizon[KERNEL])
        settle(c);
    if (c->interrupt_due || c->records_due) {
        async_run_on_cpu(c->qemu, deliver, c);
        cpu_restore_state(c->qemu, CALLER);
        cpu_loop_exit(c->qemu);
    }
}

static enum branch classify(const uint8_t *code, size_t size)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    for (; size > 1 && (memchr(prefixes, *code, sizeof prefixes) || *code >> 4 == 4); size--)
        code++;
    unsigned op = code[0], second = size > 1 ? code[1] : 0;
    if (op >> 4 == 7 || (op >= 0xe0 && op <= 0xe3) || (op == 0x0f && second >> 4 == 8))
        return CONDITIONAL;
    return op == 0xe8                             ? CALL
           : op == 0xe9 || op == 0xeb             ? JUMP
           : op == 0xc2 || op == 0xc3             ? RETURN
           : op == 0xff && (second >> 3 & 7) == 2 ? INDIRECT_CALL
           : op == 0xff && (second >> 3 & 7) == 4 ? INDIRECT_JUMP
                                                  : PLAIN;
}

static void translate(uint64_t id, void *tb)
{
    (void)id;
    struct block *b = calloc(1, sizeof *b); /* lives as long as QEMU */
    if (!b)
        abort();
    b->length = (unsigned)qemu_plugin_tb_n_insns(tb);
    for (unsigned i = 0; i < b->length; i++) {
        void *insn = qemu_plugin_tb_get_insn(tb, i);
        const uint8_t *code = qemu_plugin_insn_data(insn);
        size_t size = qemu_plugin_insn_size(insn);
        b->last = qemu_plugin_insn_vaddr(insn);
        b->first = i ? b->first : b->last;
        b->next = b->last + size;
        b->branch = size ? classify(code, size) : PLAIN;
        if (size == 2 && code[0] == 0x0f &&
            (code[1] == WRMSR || code[1] == RDMSR || code[1] == RDPMC || code[1] == CPUID))
            qemu_plugin_register_vcpu_insn_exec_cb(insn, intercept, 0, (void *)(uintptr_t)code[1]);
        qemu_plugin_register_vcpu_insn_exec_inline(insn, 0, &started, 1);
    }
    b->ring = b->first >> 63 ? KERNEL : USER;
    qemu_plugin_register_vcpu_tb_exec_cb(tb, enter_block, 0, b);
}

EXPORT int qemu_plugin_version = 1;

EXPORT int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
    (void)info;
    for (size_t i = 0; i < COUNT_OF(models) && argc == 2; i++)
        if (strncmp(argv[0], "model=", 6) == 0 && strcmp(argv[0] + 6, models[i].name) == 0)
            model = &models[i];
    if (!model || qemu_plugin_n_vcpus() > MAX_CPUS) {
        fprintf(stderr, "x86-pmu: needs model=NAME,threads=N and at most %d CPUs\n", MAX_CPUS);
        return 1;
    }
    drops_second_write = model->drops_second_write;
    smt = strcmp(argv[1], "threads=2") == 0;
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
    return 0;
}
