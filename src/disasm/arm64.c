/* Capstone gives only the text. What an instruction does is read from its bits, which also works
 * for extensions that are newer than the library. */
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "disasm/disassembler.h"
#include "support/memory.h"

enum { ARM64_WORD = 4 };

static struct {
    __typeof__(cs_open) *open;
    __typeof__(cs_close) *close;
    __typeof__(cs_malloc) *malloc;
    __typeof__(cs_free) *free;
    __typeof__(cs_disasm_iter) *disasm_iter;
    bool is_loaded;
} capstone;

struct arm64_disassembler {
    struct disassembler calls;
    csh handle;
    cs_insn *instruction;
};

/* The first that fits counts. */
static const struct arm64_encoding {
    uint32_t mask, bits;
    enum instruction_flow flow;
    enum instruction_cost cost;
    uint8_t distance_at, distance_width; /* the field that leads to the target, in words */
} encodings[] = {
    {0xfc000000, 0x14000000, FLOW_JUMP, COST_BRANCH, 0, 26},   /* b */
    {0xfc000000, 0x94000000, FLOW_CALL, COST_BRANCH, 0, 26},   /* bl */
    {0xff000000, 0x54000000, FLOW_BRANCH, COST_BRANCH, 5, 19}, /* b.cond */
    {0x7e000000, 0x34000000, FLOW_BRANCH, COST_BRANCH, 5, 19}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_BRANCH, COST_BRANCH, 5, 14}, /* tbz, tbnz */
    {0xfeff0000, 0xd61f0000, FLOW_JUMP, COST_BRANCH, 0, 0},    /* br, with or without a key */
    {0xfeff0000, 0xd63f0000, FLOW_CALL, COST_BRANCH, 0, 0},    /* blr */
    {0xffff0000, 0xd65f0000, FLOW_END, COST_BRANCH, 0, 0},     /* ret */
    {0xffe0001f, 0xd4200000, FLOW_END, COST_SYSTEM, 0, 0},     /* brk */
    {0xffe0001f, 0xd4000001, FLOW_NEXT, COST_SYSTEM, 0, 0},    /* svc */
    {0xffffffff, 0xd503201f, FLOW_NEXT, COST_NONE, 0, 0},      /* nop */
    {0xfffff09f, 0xd503309f, FLOW_NEXT, COST_ATOMIC, 0, 0},    /* dsb, dmb, isb */
    {0x7fe0f800, 0x1ac00800, FLOW_NEXT, COST_DIVISION, 0, 0},  /* udiv, sdiv */
    {0xff20fc00, 0x1e201800, FLOW_NEXT, COST_DIVISION, 0, 0},  /* fdiv */
    {0xff3ffc00, 0x1e21c000, FLOW_NEXT, COST_DIVISION, 0, 0},  /* fsqrt */
    {0xbfa0fc00, 0x2e20fc00, FLOW_NEXT, COST_DIVISION, 0, 0},  /* fdiv of vectors */
    {0xbfbffc00, 0x2ea1f800, FLOW_NEXT, COST_DIVISION, 0, 0},  /* fsqrt of vectors */
    {0x3f000000, 0x08000000, FLOW_NEXT, COST_ATOMIC, 0, 0},    /* exclusive, ordered, cas */
    {0x3f200c00, 0x38200000, FLOW_NEXT, COST_ATOMIC, 0, 0},    /* ldadd, swp and the like */
    {0x3b000000, 0x18000000, FLOW_NEXT, COST_LOAD, 0, 0},      /* of a literal */
    {0x3e800000, 0x38800000, FLOW_NEXT, COST_LOAD, 0, 0},      /* with sign extension */
    {0x0a400000, 0x08400000, FLOW_NEXT, COST_LOAD, 0, 0},
    {0x0a400000, 0x08000000, FLOW_NEXT, COST_STORE, 0, 0},
    {0xfe000000, 0xe4000000, FLOW_NEXT, COST_STORE, 0, 0}, /* SVE */
    {0x9e000000, 0x84000000, FLOW_NEXT, COST_LOAD, 0, 0},
    {0, 0, FLOW_NEXT, COST_SMALL, 0, 0},
};

#define FIND_IN_CAPSTONE(name) (capstone.name = dlsym(handle, "cs_" #name))

static void load_capstone(void)
{
    void *handle = dlopen(CAPSTONE_SONAME, RTLD_LAZY);
    capstone.is_loaded = handle && FIND_IN_CAPSTONE(open) && FIND_IN_CAPSTONE(close) &&
                         FIND_IN_CAPSTONE(malloc) && FIND_IN_CAPSTONE(free) &&
                         FIND_IN_CAPSTONE(disasm_iter);
}

static uint64_t target_of(const struct arm64_encoding *encoding, uint32_t word, uint64_t address)
{
    if (!encoding->distance_width)
        return 0;
    uint64_t sign = UINT64_C(1) << (encoding->distance_width - 1);
    uint64_t field = word >> encoding->distance_at & (2 * sign - 1);
    return address + ((field ^ sign) - sign) * ARM64_WORD;
}

/* Armv8.1's atomic operations, which are hot wherever threads contend, and new to Capstone 5. */
static bool spell_atomic(uint32_t word, char *text, size_t size)
{
    static const char *const operations[] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                             "ldsmin", "ldumax", "ldumin", "swp"};
    static const char *const widths[] = {"b", "h", "", ""};
    unsigned operation = word >> 12 & 0xf, numbers[] = {word >> 16 & 31, word & 31, word >> 5 & 31};
    bool is_cas = (word & 0x3fa07c00) == 0x08a07c00;
    if (!is_cas && ((word & 0x3f200c00) != 0x38200000 || operation >= COUNT_OF(operations)))
        return false;
    char names[COUNT_OF(numbers)][sizeof "x30"];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char kind = i == 2 || word >> 30 == 3 ? 'x' : 'w';
        if (numbers[i] < 31)
            snprintf(names[i], sizeof names[i], "%c%u", kind, numbers[i]);
        else
            snprintf(names[i], sizeof names[i], "%s", i == 2 ? "sp" : kind == 'x' ? "xzr" : "wzr");
    }
    bool acquires = word >> (is_cas ? 22 : 23) & 1, releases = word >> (is_cas ? 15 : 22) & 1;
    snprintf(text, size, "%s%s%s%s %s, %s, [%s]", is_cas ? "cas" : operations[operation],
             acquires ? "a" : "", releases ? "l" : "", widths[word >> 30], names[0], names[1],
             names[2]);
    return true;
}

static void decode_arm64(struct disassembler *calls, const uint8_t *bytes, size_t size,
                         uint64_t address, struct decoded_instruction *out)
{
    const struct arm64_disassembler *self = (struct arm64_disassembler *)calls;
    if (size < ARM64_WORD) {
        *out = (struct decoded_instruction){.size = 1};
        snprintf(out->text, sizeof out->text, ".byte 0x%02x", *bytes);
        return;
    }
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    const struct arm64_encoding *encoding = encodings;
    while ((word & encoding->mask) != encoding->bits)
        encoding++;
    *out = (struct decoded_instruction){ARM64_WORD, encoding->flow, encoding->cost,
                                        .target = target_of(encoding, word, address)};
    const cs_insn *is = self->instruction;
    if (!capstone.disasm_iter(self->handle, &bytes, &size, &address, self->instruction)) {
        if (!spell_atomic(word, out->text, sizeof out->text))
            snprintf(out->text, sizeof out->text, ".inst 0x%08x", word);
        return;
    }
    snprintf(out->text, sizeof out->text, "%s%s%s", is->mnemonic, *is->op_str ? " " : "",
             is->op_str);
    char *mark = out->target ? strrchr(out->text, '#') : NULL;
    if (mark)
        memmove(mark, mark + 1, strlen(mark));
}

static void close_arm64(struct disassembler *calls)
{
    struct arm64_disassembler *self = (struct arm64_disassembler *)calls;
    capstone.free(self->instruction, 1);
    capstone.close(&self->handle);
    free(self);
}

struct disassembler *arm64_disassembler_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_capstone);
    csh handle;
    if (!capstone.is_loaded || capstone.open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle))
        return NULL;
    struct arm64_disassembler *self = NEW(struct arm64_disassembler);
    *self = (struct arm64_disassembler){
        {decode_arm64, close_arm64}, handle, must_have(capstone.malloc(handle))};
    return &self->calls;
}
