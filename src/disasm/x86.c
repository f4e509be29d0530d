#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "disasm/disassembler.h"
#include "disasm/x86_spelling.h"
#include "support/memory.h"

enum { WAIT_OPCODE = 0x9b, X87_OPCODES = 0xd8, X87_OPCODE_MASK = 0xf8, ROOM_FOR_CHANGES = 32 };

static struct {
    __typeof__(ZydisDecoderInit) *DecoderInit;
    __typeof__(ZydisDecoderDecodeFull) *DecoderDecodeFull;
    __typeof__(ZydisFormatterInit) *FormatterInit;
    __typeof__(ZydisFormatterSetProperty) *FormatterSetProperty;
    __typeof__(ZydisFormatterFormatInstruction) *FormatterFormatInstruction;
    __typeof__(ZydisCalcAbsoluteAddress) *CalcAbsoluteAddress;
    __typeof__(ZydisMnemonicGetString) *MnemonicGetString;
    bool is_loaded;
} zydis;

struct x86_disassembler {
    struct disassembler calls;
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    enum assembly_syntax syntax;
};

struct x86_instruction {
    ZydisDecodedInstruction is;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

#define FIND_IN_ZYDIS(name) (zydis.name = dlsym(handle, "Zydis" #name))

static void load_zydis(void)
{
    void *handle = dlopen(ZYDIS_SONAME, RTLD_LAZY);
    zydis.is_loaded = handle && FIND_IN_ZYDIS(DecoderInit) && FIND_IN_ZYDIS(DecoderDecodeFull) &&
                      FIND_IN_ZYDIS(FormatterInit) && FIND_IN_ZYDIS(FormatterSetProperty) &&
                      FIND_IN_ZYDIS(FormatterFormatInstruction) &&
                      FIND_IN_ZYDIS(CalcAbsoluteAddress) && FIND_IN_ZYDIS(MnemonicGetString);
}

static enum instruction_flow flow_of(const ZydisDecodedInstruction *is)
{
    switch (is->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return is->mnemonic == ZYDIS_MNEMONIC_XEND ? FLOW_NEXT : FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return is->mnemonic == ZYDIS_MNEMONIC_XABORT ? FLOW_NEXT : FLOW_JUMP;
    case ZYDIS_CATEGORY_RET:
        return FLOW_END;
    default:
        return is->mnemonic == ZYDIS_MNEMONIC_UD2 || is->mnemonic == ZYDIS_MNEMONIC_HLT ||
                       is->mnemonic == ZYDIS_MNEMONIC_INT3
                   ? FLOW_END
                   : FLOW_NEXT;
    }
}

static enum instruction_cost cost_of(const struct x86_instruction *instruction,
                                     const struct decoded_instruction *decoded)
{
    const ZydisDecodedInstruction *is = &instruction->is;
    switch (is->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return COST_NONE;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSTEM:
        return COST_SYSTEM;
    default:
        break;
    }
    if (is->mnemonic == ZYDIS_MNEMONIC_CPUID || is->mnemonic == ZYDIS_MNEMONIC_PAUSE)
        return COST_SYSTEM;
    if (is->attributes & ZYDIS_ATTRIB_HAS_LOCK || is->mnemonic == ZYDIS_MNEMONIC_MFENCE ||
        is->mnemonic == ZYDIS_MNEMONIC_LFENCE || is->mnemonic == ZYDIS_MNEMONIC_SFENCE)
        return COST_ATOMIC;
    if (decoded->flow != FLOW_NEXT)
        return COST_BRANCH;
    bool divides = strstr(decoded->text, "div") || strstr(decoded->text, "sqrt");
    enum instruction_cost cost = divides ? COST_DIVISION : COST_SMALL;
    for (size_t i = 0; i < is->operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        if (is->mnemonic == ZYDIS_MNEMONIC_XCHG)
            return COST_ATOMIC;
        /* The stack and constants are nearly always in the cache. */
        if (divides &&
            (operand->mem.base == ZYDIS_REGISTER_RSP || operand->mem.base == ZYDIS_REGISTER_RIP))
            continue;
        cost =
            MAX(cost, operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? COST_LOAD : COST_STORE);
    }
    return cost;
}

static void find_addresses(const struct x86_instruction *instruction, uint64_t address,
                           struct decoded_instruction *out)
{
    for (size_t i = 0; i < instruction->is.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        bool is_target = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
        bool is_near =
            operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP;
        ZyanU64 found;
        if ((is_target || is_near) &&
            ZYAN_SUCCESS(zydis.CalcAbsoluteAddress(&instruction->is, operand, address, &found)))
            *(is_target ? &out->target : &out->operand) = found;
    }
}

/* AT&T's syntax has a star before the operand of an indirect jump or call. */
static void mark_indirect(char *text)
{
    char *operand = strrchr(text, ' ');
    if (!operand || strchr(text, '*'))
        return;
    memmove(operand + 2, operand + 1, strlen(operand));
    operand[1] = '*';
}

static struct x86_shape shape_of(const struct x86_instruction *instruction)
{
    struct x86_shape shape = {.mnemonic = zydis.MnemonicGetString(instruction->is.mnemonic)};
    bool has_register = false;
    for (size_t i = 0; i < instruction->is.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (i < 2)
            *(i ? &shape.from_bits : &shape.to_bits) = operand->size;
        has_register |= operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
        shape.has_vector_register |= operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                                     operand->reg.value >= ZYDIS_REGISTER_XMM0 &&
                                     operand->reg.value <= ZYDIS_REGISTER_ZMM31;
    }
    shape.has_only_memory = !has_register && instruction->is.operand_count_visible &&
                            instruction->operands->type == ZYDIS_OPERAND_TYPE_MEMORY;
    return shape;
}

static void decode_x86(struct disassembler *calls, const uint8_t *bytes, size_t size,
                       uint64_t address, struct decoded_instruction *out)
{
    const struct x86_disassembler *self = (struct x86_disassembler *)calls;
    /* Assemblers take a wait and the x87 instruction after it for one, such as fstcw. */
    unsigned waits =
        size > 1 && *bytes == WAIT_OPCODE && (bytes[1] & X87_OPCODE_MASK) == X87_OPCODES;
    *out = (struct decoded_instruction){.size = 1, .cost = COST_SMALL};
    char *text = stpcpy(out->text, waits ? "fwait; " : "");
    struct x86_instruction instruction;
    if (!ZYAN_SUCCESS(zydis.DecoderDecodeFull(&self->decoder, bytes + waits, size - waits,
                                              &instruction.is, instruction.operands)) ||
        !ZYAN_SUCCESS(zydis.FormatterFormatInstruction(
            &self->formatter, &instruction.is, instruction.operands,
            instruction.is.operand_count_visible, text, sizeof out->text - ROOM_FOR_CHANGES,
            address + waits, NULL))) {
        snprintf(out->text, sizeof out->text, ".byte 0x%02x", *bytes);
        return;
    }
    out->size = waits + instruction.is.length;
    out->flow = flow_of(&instruction.is);
    out->cost = cost_of(&instruction, out);
    find_addresses(&instruction, address + waits, out);
    x86_respell(text, shape_of(&instruction), self->syntax);
    if (self->syntax == SYNTAX_ATT && !out->target &&
        (out->flow == FLOW_CALL || out->flow == FLOW_JUMP))
        mark_indirect(out->text);
}

static void close_x86(struct disassembler *self)
{
    free(self);
}

struct disassembler *x86_disassembler_open(bool is_64_bit, enum assembly_syntax syntax)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } as_objdump[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_zydis);
    if (!zydis.is_loaded)
        return NULL;
    struct x86_disassembler *self = NEW(struct x86_disassembler);
    self->calls = (struct disassembler){decode_x86, close_x86};
    self->syntax = syntax;
    zydis.DecoderInit(&self->decoder,
                      is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                      is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    zydis.FormatterInit(&self->formatter, syntax == SYNTAX_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL
                                                                 : ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(as_objdump); i++)
        zydis.FormatterSetProperty(&self->formatter, as_objdump[i].property, as_objdump[i].value);
    return &self->calls;
}
