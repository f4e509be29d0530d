#include "unwind/registers.h"

#include <elf.h>

#include "base/macros.h"
#include "base/text.h"

enum { PC = 0xfe, NONE = 0xff };

/* For each bit of a sample's mask, the DWARF number. The kernel's order is ax, bx, cx, dx, si, di,
 * bp, sp, ip, the flags, six segment registers, then r8 to r15. */
static const uint8_t x86_64_numbers[] = {0,    3,    2,    1,    4, 5, 6,  7,  PC, NONE, NONE, NONE,
                                         NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};
static const uint8_t i386_numbers[] = {0, 3, 1, 2, 6, 7, 5, 4, PC};

static unsigned dwarf_number(enum arch arch, unsigned bit)
{
    if (arch == ARCH_X86_64 && bit < COUNT_OF(x86_64_numbers))
        return x86_64_numbers[bit];
    if (arch == ARCH_I386 && bit < COUNT_OF(i386_numbers))
        return i386_numbers[bit];
    if (arch == ARCH_ARM64 && bit <= REGISTER_COUNT)
        return bit == REGISTER_COUNT ? PC : bit;
    return NONE;
}

uint16_t elf_machine_of(enum arch arch)
{
    static const uint16_t machines[] = {
        [ARCH_X86_64] = EM_X86_64, [ARCH_ARM64] = EM_AARCH64, [ARCH_I386] = EM_386};
    return machines[arch];
}

enum arch arch_named(const char *machine)
{
    if (text_equal(machine, "x86_64") || text_equal(machine, "amd64"))
        return ARCH_X86_64;
    return text_equal(machine, "aarch64") || text_equal(machine, "arm64") ? ARCH_ARM64 : ARCH_OTHER;
}

const struct register_roles *register_roles(enum arch arch)
{
    /* clang-format off */
    static const struct register_roles roles[] = {
        [ARCH_OTHER] = {0},
        [ARCH_X86_64] = {.sp = 7, .fp = 6, .return_address = 16, .pc = 16, .count = 16,
                         .word_size = 8, .pushed_by_call = 8,
                         .preserved = 0xf048}, /* rbx, rbp and r12 to r15 */
        [ARCH_ARM64] = {.sp = 31, .fp = 29, .return_address = 30, .pc = 32, .count = 32,
                        .word_size = 8,
                        .preserved = 0x3ff80000}, /* x19 to x29 */
        [ARCH_I386] = {.sp = 4, .fp = 5, .return_address = 8, .pc = 8, .count = 8,
                       .word_size = 4, .pushed_by_call = 4,
                       .preserved = 0xe8}, /* ebx, ebp, esi and edi */
    };
    /* clang-format on */
    return &roles[arch];
}

uint64_t registers_sample_mask(enum arch arch)
{
    uint64_t mask = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        mask |= (uint64_t)(dwarf_number(arch, bit) != NONE) << bit;
    return mask;
}

uint64_t registers_position_mask(enum arch arch)
{
    uint64_t mask = 0;
    for (unsigned bit = 0; bit < 64; bit++) {
        unsigned number = dwarf_number(arch, bit);
        mask |= (uint64_t)(number == PC || number == register_roles(arch)->sp) << bit;
    }
    return mask;
}

uint64_t registers_link_mask(enum arch arch)
{
    return arch == ARCH_ARM64 ? UINT64_C(1) << register_roles(arch)->return_address : 0;
}

bool registers_from_sample(struct registers *registers, enum arch arch, uint64_t mask,
                           const void *values)
{
    bool has_pc = false;
    registers->known = 0;
    for (const char *value = values; mask; mask &= mask - 1, value += sizeof(uint64_t)) {
        unsigned number = dwarf_number(arch, (unsigned)__builtin_ctzll(mask));
        if (number == PC) {
            memcpy(&registers->pc, value, sizeof(uint64_t));
            has_pc = true;
        } else if (number != NONE) {
            memcpy(&registers->value[number], value, sizeof(uint64_t));
            registers->known |= 1U << number;
        }
    }
    return has_pc && registers->known >> register_roles(arch)->sp & 1;
}
