#include "symbol/plt.h"

#include "base/cursor.h"
#include "base/text.h"

/* Linkers differ in the order and size of stubs, so each stub's own instructions are decoded. */

static bool decode_x86_64(const uint8_t *code, const GElf_Shdr *section, uint64_t at,
                          struct plt_stub *stub)
{
    static const uint8_t jump[] = {0xff, 0x25}, push[] = {0xff, 0x35}, pad[] = {0x66, 0x90};
    /* A stub that is only a jump and two bytes of padding is half the usual size. */
    bool halves =
        section->sh_size >= 8 && memcmp(code, jump, 2) == 0 && memcmp(code + 6, pad, 2) == 0;
    uint64_t size = halves ? 8 : 16;
    stub->start = at / size * size;
    stub->end = MIN(stub->start + size, section->sh_size);
    if (stub->end - stub->start < 8)
        return false;
    stub->is_header = memcmp(code + stub->start, push, 2) == 0;
    const uint8_t *found = memmem(code + stub->start, stub->end - stub->start - 4, jump, 2);
    if (found && !stub->is_header) {
        int32_t distance;
        memcpy(&distance, found + 2, sizeof distance);
        stub->got_slot = section->sh_addr + (uint64_t)(found + 6 - code + distance);
    }
    return true;
}

/* The same, but the jump is through an address, or in a shared object a distance from the GOT. */
static bool decode_i386(const struct elf_file *file, const uint8_t *code, const GElf_Shdr *section,
                        uint64_t at, struct plt_stub *stub)
{
    enum { JUMP = 0x25, JUMP_BY_GOT = 0xa3, PUSH = 0x35, PUSH_BY_GOT = 0xb3, ENDBR = 0xf3 };
    uint64_t size = section->sh_size >= 8 && code[6] == 0x66 && code[7] == 0x90 ? 8 : 16;
    stub->start = at / size * size;
    stub->end = MIN(stub->start + size, section->sh_size);
    struct cursor first = cursor_over(code + stub->start, stub->end - stub->start);
    take_bytes(&first, code[stub->start] == ENDBR ? 5 : 1);
    uint8_t operand = take_u8(&first);
    uint32_t slot = take_u32(&first);
    GElf_Shdr got;
    stub->is_header = operand == PUSH || operand == PUSH_BY_GOT;
    if (operand == JUMP)
        stub->got_slot = slot;
    else if (operand == JUMP_BY_GOT &&
             (elf_file_section(file, ".got.plt", &got) || elf_file_section(file, ".got", &got)))
        stub->got_slot = (uint32_t)(got.sh_addr + slot);
    return !first.overrun;
}

static uint32_t instruction_at(const uint8_t *code, const GElf_Shdr *section, uint64_t at)
{
    struct cursor cursor = cursor_over(code, section->sh_size);
    take_bytes(&cursor, at);
    return take_u32(&cursor);
}

static bool decode_arm64(const uint8_t *code, const GElf_Shdr *section, uint64_t at,
                         struct plt_stub *stub)
{
    const uint32_t adrp_x16 = 0x90000010, adrp_mask = 0x9f00001f, bti_c = 0xd503245f,
                   push_x16_x30 = 0xa9bf7bf0, header_size = 32, longest = 24;
    bool has_header = instruction_at(code, section, 0) == push_x16_x30 ||
                      instruction_at(code, section, 4) == push_x16_x30;
    if (has_header && at < header_size) {
        stub->is_header = true;
        stub->end = header_size;
        return true;
    }
    uint64_t load = at / 4 * 4 + (instruction_at(code, section, at / 4 * 4) == bti_c ? 4 : 0);
    while ((instruction_at(code, section, load) & adrp_mask) != adrp_x16) {
        if (!load || load + longest <= at)
            return false;
        load -= 4;
    }
    stub->start = load - (instruction_at(code, section, load - 4) == bti_c ? 4 : 0);
    stub->end = load + 16;
    while (stub->end < MIN(stub->start + longest, section->sh_size) &&
           instruction_at(code, section, stub->end) != bti_c &&
           (instruction_at(code, section, stub->end) & adrp_mask) != adrp_x16)
        stub->end += 4;
    uint32_t adrp = instruction_at(code, section, load),
             ldr = instruction_at(code, section, load + 4);
    int64_t pages = (int32_t)((adrp >> 5 << 13) | (adrp >> 29 & 3) << 11) >> 11;
    stub->got_slot = ((section->sh_addr + load) & ~0xfffULL) + (uint64_t)pages * 4096 +
                     (uint64_t)(ldr >> 10 & 0xfff) * 8;
    return at < stub->end;
}

static bool section_at(const struct elf_file *file, uint64_t offset, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == SHT_PROGBITS &&
            offset - header->sh_offset < header->sh_size)
            return header->sh_offset < file->size &&
                   header->sh_size <= file->size - header->sh_offset;
    return false;
}

bool plt_stub_at(const struct elf_file *file, uint64_t offset, struct plt_stub *stub)
{
    GElf_Shdr section;
    if (!section_at(file, offset, &section))
        return false;
    *stub = (struct plt_stub){.section = elf_section_name(file, &section)};
    if (!text_starts_with(stub->section, ".plt") && !text_equal(stub->section, ".iplt"))
        return false;
    const uint8_t *code = file->bytes + section.sh_offset;
    uint64_t at = offset - section.sh_offset;
    bool found =
        (file->header.e_machine == EM_X86_64 && decode_x86_64(code, &section, at, stub)) ||
        (file->header.e_machine == EM_386 && decode_i386(file, code, &section, at, stub)) ||
        (file->header.e_machine == EM_AARCH64 && decode_arm64(code, &section, at, stub));
    stub->start += section.sh_offset;
    stub->end += section.sh_offset;
    return found;
}

static const char *symbol_name(Elf *elf, size_t table_index, size_t index)
{
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

/* Without an addend, if the section has none. */
static bool relocation_at(Elf_Data *relocations, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (!relocations || relocations->d_type != ELF_T_REL)
        return gelf_getrela(relocations, index, relocation);
    if (!gelf_getrel(relocations, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

const char *plt_target(const struct elf_file *file, const struct plt_stub *stub, uint64_t *resolver)
{
    *resolver = 0;
    size_t count = 0;
    elf_getshdrnum(file->elf, &count);
    /* Backwards, since the few relocations for stubs follow the many for data. */
    while (stub->got_slot && count--) {
        Elf_Scn *section = elf_getscn(file->elf, count);
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
            continue;
        Elf_Data *relocations = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; relocation_at(relocations, i, &relocation); i++) {
            if (relocation.r_offset != stub->got_slot)
                continue;
            if (GELF_R_SYM(relocation.r_info))
                return symbol_name(file->elf, header.sh_link, GELF_R_SYM(relocation.r_info));
            *resolver = (uint64_t)relocation.r_addend;
            return NULL;
        }
    }
    return NULL;
}
