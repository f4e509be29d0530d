#include "run/probe/code.h"

#include "base/cursor.h"

#if defined(__x86_64__)

static bool jumps_to_start(const uint8_t *code, size_t size, size_t at)
{
    struct cursor c = cursor_over(code + at, size - at);
    uint8_t opcode = take_u8(&c);
    bool is_short = (opcode & 0xf0) == 0x70 || opcode == 0xeb || opcode == 0xe2;
    bool is_near = opcode == 0xe9 || (opcode == 0x0f && (take_u8(&c) & 0xf0) == 0x80);
    if (!is_short && !is_near)
        return false;
    int64_t distance = is_short ? (int8_t)take_u8(&c) : (int32_t)take_u32(&c);
    return !c.overrun && distance == -(int64_t)(size - c.left);
}

bool code_starts_plainly(const uint8_t *code, size_t size)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    static const uint8_t with_operands[] = {0x31, 0x39, 0x63, 0x81, 0x83, 0x85, 0x89, 0x8b};
    if (size >= sizeof endbr64 && memcmp(code, endbr64, sizeof endbr64) == 0)
        return true;
    struct cursor c = cursor_over(code, size);
    uint8_t opcode = take_u8(&c);
    if ((opcode & 0xf0) == 0x40) /* a REX prefix */
        opcode = take_u8(&c);
    bool push = (opcode & 0xf8) == 0x50, constant = (opcode & 0xf8) == 0xb8, lea = opcode == 0x8d;
    bool on_registers = memchr(with_operands, opcode, sizeof with_operands) && take_u8(&c) >= 0xc0;
    return push || constant || lea || on_registers;
}

#else

static bool jumps_to_start(const uint8_t *code, size_t size, size_t at)
{
    static const struct {
        uint32_t mask, opcode, distance_bits, distance_shift;
    } jumps[] = {
        {0xfc000000, 0x14000000, 26, 0}, /* b */
        {0xff000000, 0x54000000, 19, 5}, /* b.cond */
        {0x7e000000, 0x34000000, 19, 5}, /* cbz, cbnz */
        {0x7e000000, 0x36000000, 14, 5}, /* tbz, tbnz */
    };
    struct cursor c = cursor_over(code + at, size - at);
    uint32_t instruction = at % 4 ? 0 : take_u32(&c);
    for (size_t i = 0; i < COUNT_OF(jumps); i++) {
        uint32_t field = (1U << jumps[i].distance_bits) - 1;
        if ((instruction & jumps[i].mask) == jumps[i].opcode)
            return (instruction >> jumps[i].distance_shift & field) == (-(at / 4) & field);
    }
    return false;
}

bool code_starts_plainly(const uint8_t *code, size_t size)
{
    struct cursor c = cursor_over(code, size);
    uint32_t instruction = take_u32(&c);
    bool on_constants = (instruction & 0x1c000000) == 0x10000000;
    bool on_registers = (instruction & 0x0e000000) == 0x0a000000;
    bool hint = (instruction & 0xfffff01f) == 0xd503201f; /* bti, paciasp, nop */
    bool push = (instruction & 0xffc003e0) == 0xa98003e0;
    return on_constants || on_registers || hint || push;
}

#endif

bool code_loops_to_start(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at < size; at++)
        if (jumps_to_start(code, size, at))
            return true;
    return false;
}
