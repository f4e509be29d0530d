#include <string.h>

#include "base/cursor.h"
#include "base/macros.h"
#include "unwind/instruction.h"

enum { SP = 4, BP = 5, NO_BASE = 0xff }; /* as instructions number their registers */
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { MAP_0F = 1, MAP_0F38, MAP_0F3A };

/* What follows each opcode:
 *   .  nothing     b  a byte      w  two bytes   z  an operand of at most four   v  any operand
 *   m  a ModRM     B  m, then b   Z  m, then z   g  B for `test`, or else m      G  Z likewise
 *   e  w, then b   o  an address  p  the opcode, as this was a prefix            x  it is invalid
 */
static const char PLAIN_FORMS[] =
    "mmmmbz..mmmmbz.xmmmmbz..mmmmbz..mmmmbzp.mmmmbzp.mmmmbzp.mmmmbzp."
    "..................................mmppppzZbB....bbbbbbbbbbbbbbbb"
    "BZBBmmmmmmmmmmmm..........x.....oooo....bz......bbbbbbbbvvvvvvvv"
    "BBw.mmBZe.w..b..mmmmbb..mmmmmmmmbbbbbbbbzzxb....p.pp..gG......mm";
static const char FORMS_0F[] = "mmmmx.....x.xm.Bmmmmmmmmmmmmmmmmmmmmxxxxmmmmmmmm......x.xxxxxxxx"
                               "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
                               "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm...mBmmm...mBmmmmmmmmmmmmmBmmmmm"
                               "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";

struct fields {
    bool is_64, short_operand, short_address, has_segment, is_vector;
    uint8_t rex, map, opcode;
    uint8_t reg, rm;  /* `rm` is the base of an address, unless it `is_register` */
    bool is_register; /* the operand of the ModRM */
    bool has_index;
    int32_t displacement, immediate;
};

static int32_t take_signed(struct cursor *code, size_t size)
{
    switch (size) {
    case 1:
        return (int8_t)take_u8(code);
    case 2:
        return (int16_t)take_u16(code);
    case 4:
        return (int32_t)take_u32(code);
    default:
        take_bytes(code, size);
        return 0;
    }
}

/* In 32-bit code, these three are VEX and EVEX only if the next byte could not be their ModRM. */
static bool starts_vector(const struct fields *fields, const struct cursor *code)
{
    return (fields->opcode == 0xc4 || fields->opcode == 0xc5 || fields->opcode == 0x62) &&
           code->left && (fields->is_64 || *(const uint8_t *)code->at >= 0xc0);
}

static char take_opcode(struct fields *fields, struct cursor *code)
{
    for (;;) {
        uint8_t byte = fields->opcode = take_u8(code);
        bool is_rex = fields->is_64 && byte >> 4 == 4;
        if (!is_rex && PLAIN_FORMS[byte] != 'p')
            break;
        fields->rex = is_rex ? byte : 0;
        fields->short_operand |= byte == 0x66;
        fields->short_address |= byte == 0x67;
        fields->has_segment |= byte == 0x64 || byte == 0x65;
    }
    if (starts_vector(fields, code)) {
        uint8_t first = take_u8(code);
        fields->is_vector = true;
        fields->map = fields->opcode == 0xc5 ? MAP_0F : first & 7;
        take_bytes(code, fields->opcode == 0xc5 ? 0 : fields->opcode == 0xc4 ? 1 : 2);
    } else if (fields->opcode == 0x0f) {
        uint8_t next = code->left ? *(const uint8_t *)code->at : 0;
        fields->map = next == 0x38 ? MAP_0F38 : next == 0x3a ? MAP_0F3A : MAP_0F;
        take_bytes(code, fields->map != MAP_0F);
    } else {
        return PLAIN_FORMS[fields->opcode];
    }
    fields->opcode = take_u8(code);
    if (fields->map == MAP_0F)
        return FORMS_0F[fields->opcode];
    return fields->map == MAP_0F3A ? 'B' : 'm';
}

static void take_modrm(struct fields *fields, struct cursor *code)
{
    uint8_t modrm = take_u8(code), mode = modrm >> 6, base = modrm & 7;
    fields->reg = (modrm >> 3 & 7) | (fields->rex & REX_R ? 8 : 0);
    fields->is_register = mode == 3;
    if (!fields->is_register && base == SP) {
        uint8_t sib = take_u8(code);
        fields->has_index = (sib >> 3 & 7) != SP || fields->rex & REX_X;
        base = sib & 7;
    }
    bool is_absolute = mode == 0 && base == BP; /* or relative to the next instruction */
    fields->rm = is_absolute ? NO_BASE : base | (fields->rex & REX_B ? 8 : 0);
    fields->displacement = take_signed(code, mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

static size_t immediate_size(const struct fields *fields, char form)
{
    size_t operand = fields->short_operand && !(fields->rex & REX_W) ? 2 : 4;
    bool is_test = (fields->reg & 7) < 2;
    /* clang-format off */
    switch (form) {
    case 'b': case 'B': return 1;
    case 'z': case 'Z': return operand;
    case 'g':           return is_test;
    case 'G':           return is_test ? operand : 0;
    case 'w':           return 2;
    case 'e':           return 3;
    case 'v':           return fields->rex & REX_W ? 8 : operand;
    case 'o':           return (fields->is_64 ? 8U : 4U) >> fields->short_address;
    default:            return 0;
    }
    /* clang-format on */
}

static void transfer(struct instruction *instruction, const struct fields *fields,
                     enum transfer_kind kind, unsigned value, unsigned base, int32_t offset)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    instruction_add(instruction, kind, fields->is_64 ? numbers[value] : value,
                    fields->is_64 ? numbers[base] : base, offset);
}

static void clobber(struct instruction *instruction, const struct fields *fields, unsigned number)
{
    transfer(instruction, fields, TRANSFER_OTHER, number, 0, 0);
}

static void move_sp(struct instruction *instruction, const struct fields *fields, int words)
{
    transfer(instruction, fields, TRANSFER_ADDRESS, SP, SP, words * (fields->is_64 ? 8 : 4));
}

static void pop(struct instruction *instruction, const struct fields *fields, unsigned number)
{
    transfer(instruction, fields, TRANSFER_LOAD, number, SP, 0);
    if (number != SP)
        move_sp(instruction, fields, 1);
}

static bool is_word_sized(const struct fields *fields)
{
    return fields->is_64 ? fields->rex & REX_W : !fields->short_operand;
}

/* `mov` either way, and `lea`. */
static void describe_move(struct instruction *instruction, const struct fields *fields)
{
    bool from_reg = fields->opcode == 0x89;
    bool is_plain = is_word_sized(fields) && fields->rm != NO_BASE && !fields->has_index &&
                    !fields->has_segment && !fields->short_address;
    unsigned to = from_reg ? fields->rm : fields->reg, from = from_reg ? fields->reg : fields->rm;
    if (from_reg && !fields->is_register) {
        if (is_plain)
            transfer(instruction, fields, TRANSFER_STORE, from, to, fields->displacement);
    } else if (!is_plain) {
        clobber(instruction, fields, to);
    } else {
        bool loads = fields->opcode == 0x8b && !fields->is_register;
        transfer(instruction, fields, loads ? TRANSFER_LOAD : TRANSFER_ADDRESS, to, from,
                 fields->displacement);
    }
}

static void describe_arithmetic(struct instruction *instruction, const struct fields *fields)
{
    enum { ADD = 0, SUB = 5, CMP = 7 };
    bool has_immediate = fields->opcode >= 0x80;
    unsigned operation = (has_immediate ? fields->reg : fields->opcode >> 3) & 7;
    bool to_reg = !has_immediate && fields->opcode & 2;
    if (operation == CMP || (!to_reg && !fields->is_register))
        return;
    if (has_immediate && is_word_sized(fields) && (operation == ADD || operation == SUB) &&
        fields->immediate != INT32_MIN)
        transfer(instruction, fields, TRANSFER_ADDRESS, fields->rm, fields->rm,
                 operation == ADD ? fields->immediate : -fields->immediate);
    else
        clobber(instruction, fields, to_reg ? fields->reg : fields->rm);
}

static enum flow describe_ff(struct instruction *instruction, const struct fields *fields)
{
    enum { CALL = 2, JUMP = 4, PUSH = 6, BX = 3 };
    bool through_table = !fields->is_register && !fields->has_index &&
                         (fields->rm == NO_BASE || (!fields->is_64 && fields->rm == BX));
    unsigned operation = fields->reg & 7;
    if (operation == PUSH)
        move_sp(instruction, fields, -1);
    if (operation == JUMP)
        return through_table ? FLOW_LINKED_JUMP : FLOW_COMPUTED_JUMP;
    return operation == CALL ? FLOW_COMPUTED_CALL : FLOW_ON;
}

static enum flow describe_plain(struct instruction *instruction, const struct fields *fields)
{
    unsigned in_opcode = (fields->opcode & 7) | (fields->rex & REX_B ? 8 : 0);
    /* clang-format off */
    switch (fields->opcode) {
    case 0x00 ... 0x3f:
        if ((fields->opcode & 5) == 1)
            describe_arithmetic(instruction, fields);
        break;
    case 0x81: case 0x83:             describe_arithmetic(instruction, fields); break;
    case 0x89: case 0x8b: case 0x8d:  describe_move(instruction, fields); break;
    case 0x50 ... 0x57:
        move_sp(instruction, fields, -1);
        transfer(instruction, fields, TRANSFER_STORE, in_opcode, SP, 0);
        break;
    case 0x58 ... 0x5f:               pop(instruction, fields, in_opcode); break;
    case 0x68: case 0x6a: case 0x9c:  move_sp(instruction, fields, -1); break;
    case 0x8f: case 0x9d:             move_sp(instruction, fields, 1); break;
    case 0x60: case 0x61: case 0xc8:  clobber(instruction, fields, SP); break;
    case 0x91 ... 0x97:
    case 0xb8 ... 0xbf:               clobber(instruction, fields, in_opcode); break;
    case 0x87:
        clobber(instruction, fields, fields->reg);
        if (fields->is_register)
            clobber(instruction, fields, fields->rm);
        break;
    case 0xc9:
        transfer(instruction, fields, TRANSFER_ADDRESS, SP, BP, 0);
        pop(instruction, fields, BP);
        break;
    case 0xe8:
        if (fields->immediate)
            return FLOW_CALL;
        move_sp(instruction, fields, -1); /* how 32-bit code learns its own address */
        break;
    case 0x90:                        return FLOW_PADDING;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:               return FLOW_BRANCH;
    case 0xe9: case 0xeb:             return FLOW_JUMP;
    case 0xc2: case 0xc3:             return FLOW_RETURN;
    case 0xcc: case 0xf4:             return FLOW_TRAP;
    case 0xff:                        return describe_ff(instruction, fields);
    default:                          break;
    }
    /* clang-format on */
    return FLOW_ON;
}

static enum flow flow_in_map_0f(uint8_t opcode)
{
    if (opcode >> 4 == 8)
        return FLOW_BRANCH;
    return opcode == 0x1f ? FLOW_PADDING : opcode == 0x0b || opcode == 0xb9 ? FLOW_TRAP : FLOW_ON;
}

bool x86_decode(struct instruction *instruction, enum arch arch, const uint8_t *bytes, size_t size)
{
    size = MIN(size, INSTRUCTION_SIZE_MAX);
    struct cursor code = cursor_over(bytes, size);
    struct fields fields = {.is_64 = arch == ARCH_X86_64};
    char form = take_opcode(&fields, &code);
    if (strchr("mBZgG", form))
        take_modrm(&fields, &code);
    fields.immediate = take_signed(&code, immediate_size(&fields, form));
    if (code.overrun || form == 'x')
        return false;
    *instruction = (struct instruction){.size = (uint8_t)(size - code.left)};
    instruction->target = (int64_t)instruction->size + fields.immediate;
    if (!fields.is_vector && fields.map <= MAP_0F)
        instruction->flow = (uint8_t)(fields.map ? flow_in_map_0f(fields.opcode)
                                                 : describe_plain(instruction, &fields));
    return true;
}
