#include "inject/jit_elf.h"

#include <dwarf.h>
#include <elf.h>

#include "support/intern.h"

enum { DWARF_VERSION = 4, TEXT_SECTION = 1, SEGMENTS = 3 };

/* Whatever is loaded has its offset as its address. */
struct jit_elf {
    struct bytes *out, section_names;
    VEC(Elf64_Shdr) sections;
};

static void begin_section(struct jit_elf *elf, const char *name, Elf64_Shdr header)
{
    put_padding(elf->out, 0, header.sh_addralign ?: 1);
    header.sh_name = (uint32_t)elf->section_names.len;
    header.sh_offset = elf->out->len;
    header.sh_addr = header.sh_flags & SHF_ALLOC ? header.sh_offset : 0;
    put_string(&elf->section_names, name);
    VEC_PUSH(&elf->sections, header);
}

static Elf64_Shdr end_section(struct jit_elf *elf)
{
    Elf64_Shdr *header = &elf->sections.at[elf->sections.len - 1];
    header->sh_size = elf->out->len - header->sh_offset;
    return *header;
}

static Elf64_Shdr loaded(uint32_t type, uint64_t more_flags, uint64_t alignment)
{
    return (Elf64_Shdr){
        .sh_type = type, .sh_flags = SHF_ALLOC | more_flags, .sh_addralign = alignment};
}

/* Call frame information. */

/* The index by which unwinders search .eh_frame. Runtimes write relative addresses of 4 bytes. */
static void put_frame_index(struct bytes *out, struct cursor table, size_t table_at)
{
    size_t start = out->len;
    struct bytes rows = {0};
    for (struct cursor c = table, entry; (entry = take_cursor(&c, take_u32(&c))).left >= 8;) {
        size_t entry_at = table_at + (size_t)(entry.at - table.at) - sizeof(uint32_t);
        if (!take_u32(&entry)) /* a CIE */
            continue;
        put_u32(&rows, (uint32_t)(entry_at + 2 * sizeof(uint32_t) + take_u32(&entry) - start));
        put_u32(&rows, (uint32_t)(entry_at - start));
    }
    const uint8_t encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                 DW_EH_PE_datarel | DW_EH_PE_sdata4};
    put_bytes(out, encodings, sizeof encodings);
    put_u32(out, (uint32_t)(table_at - out->len));
    put_u32(out, (uint32_t)(rows.len / (2 * sizeof(uint32_t))));
    put_bytes(out, rows.at, rows.len);
    VEC_FREE(&rows);
}

/* Returns the section of the index. */
static Elf64_Shdr put_frames(struct jit_elf *elf, struct cursor table)
{
    begin_section(elf, ".eh_frame", loaded(SHT_PROGBITS, 0, 8));
    put_bytes(elf->out, table.at, table.left);
    size_t table_at = end_section(elf).sh_offset;
    begin_section(elf, ".eh_frame_hdr", loaded(SHT_PROGBITS, 0, 1));
    put_frame_index(elf->out, table, table_at);
    return end_section(elf);
}

/* Lines. */

static size_t length_begin(struct bytes *out)
{
    put_u32(out, 0);
    return out->len;
}

static void length_end(struct bytes *out, size_t start)
{
    uint32_t length = (uint32_t)(out->len - start);
    memcpy(out->at + start - sizeof length, &length, sizeof length);
}

static void put_signed_varint(struct bytes *out, int64_t value)
{
    for (; value < -64 || value > 63; value >>= 7)
        put_u8(out, (uint8_t)(value | 0x80));
    put_u8(out, value & 0x7f);
}

static void put_line_address(struct bytes *out, uint64_t distance)
{
    const uint8_t set_address[] = {0, 1 + sizeof distance, DW_LNE_set_address};
    put_bytes(out, set_address, sizeof set_address);
    put_u64(out, JIT_ELF_CODE_OFFSET + distance);
}

static void put_line_program(struct bytes *out, struct interner *files,
                             const struct jit_entry *entry, const struct jit_line *lines)
{
    int64_t number = 1;
    for (uint32_t i = 0; i < entry->line_count; i++) {
        if (lines[i].distance >= entry->end - entry->start)
            continue;
        put_line_address(out, lines[i].distance);
        put_u8(out, DW_LNS_set_file);
        put_varint(out, intern(files, lines[i].file && *lines[i].file ? lines[i].file : "?") + 1);
        put_u8(out, DW_LNS_advance_line);
        put_signed_varint(out, lines[i].number - number);
        put_u8(out, DW_LNS_copy);
        number = lines[i].number;
    }
    put_line_address(out, entry->end - entry->start);
    const uint8_t end[] = {0, 1, DW_LNE_end_sequence};
    put_bytes(out, end, sizeof end);
}

static void put_line_table(struct bytes *out, const struct jit_entry *entry,
                           const struct jit_line *lines)
{
    /* clang-format off */
    static const uint8_t parameters[] = {
        1, 1, 1, 0, 1,                  /* the unit of addresses, and special opcodes: not used */
        10, 0, 1, 1, 1, 1, 0, 0, 0, 1,  /* the standard opcodes, and the operands of each */
        0,                              /* no folders */
    };
    /* clang-format on */
    struct bytes program = {0};
    struct interner files = {0};
    put_line_program(&program, &files, entry, lines);
    size_t unit = length_begin(out);
    put_u16(out, DWARF_VERSION);
    size_t header = length_begin(out);
    put_bytes(out, parameters, sizeof parameters);
    for (uint32_t i = 0; i < files.items.len; i++) {
        put_string(out, interned_text(&files, i));
        memset(put_room(out, 3), 0, 3); /* its folder, time and size */
    }
    put_u8(out, 0);
    length_end(out, header);
    put_bytes(out, program.at, program.len);
    length_end(out, unit);
    interner_free(&files);
    VEC_FREE(&program);
}

static void put_name_and_range(struct bytes *out, const struct jit_entry *entry)
{
    put_string(out, entry->name);
    put_u64(out, JIT_ELF_CODE_OFFSET);
    put_u64(out, entry->end - entry->start);
}

/* One unit, with one function. */
static void put_debug_sections(struct jit_elf *elf, const struct jit_entry *entry,
                               const struct jit_line *lines)
{
    enum { UNIT = 1, FUNCTION };
    /* clang-format off */
#define NAME_AND_RANGE \
    DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data8
    static const uint8_t abbreviations[] = {
        UNIT, DW_TAG_compile_unit, DW_CHILDREN_yes,
            DW_AT_stmt_list, DW_FORM_sec_offset, NAME_AND_RANGE, 0, 0,
        FUNCTION, DW_TAG_subprogram, DW_CHILDREN_no, NAME_AND_RANGE, 0, 0,
        0,
    };
    /* clang-format on */
    struct bytes *out = elf->out;
    begin_section(elf, ".debug_abbrev", (Elf64_Shdr){.sh_type = SHT_PROGBITS});
    put_bytes(out, abbreviations, sizeof abbreviations);
    end_section(elf);

    begin_section(elf, ".debug_info", (Elf64_Shdr){.sh_type = SHT_PROGBITS});
    size_t unit = length_begin(out);
    put_u16(out, DWARF_VERSION);
    put_u32(out, 0); /* where its abbreviations are */
    put_u8(out, sizeof(uint64_t));
    put_u8(out, UNIT);
    put_u32(out, 0); /* and its lines */
    put_name_and_range(out, entry);
    put_u8(out, FUNCTION);
    put_name_and_range(out, entry);
    put_u8(out, 0);
    length_end(out, unit);
    end_section(elf);

    begin_section(elf, ".debug_line", (Elf64_Shdr){.sh_type = SHT_PROGBITS});
    put_line_table(out, entry, lines);
    end_section(elf);
}

/* The rest. */

static void put_symbol(struct jit_elf *elf, const struct jit_entry *entry)
{
    begin_section(elf, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB});
    put_u8(elf->out, 0);
    put_string(elf->out, entry->name);
    end_section(elf);

    const Elf64_Sym symbols[] = {{0},
                                 {.st_name = 1,
                                  .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                  .st_shndx = TEXT_SECTION,
                                  .st_value = JIT_ELF_CODE_OFFSET,
                                  .st_size = entry->end - entry->start}};
    begin_section(elf, ".symtab",
                  (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                               .sh_link = (uint32_t)elf->sections.len - 1,
                               .sh_info = 1, /* the first global one */
                               .sh_addralign = 8,
                               .sh_entsize = sizeof *symbols});
    put_bytes(elf->out, symbols, sizeof symbols);
    end_section(elf);
}

/* Returns its section, whose last word is left for the id. */
static Elf64_Shdr put_build_id_note(struct jit_elf *elf)
{
    begin_section(elf, ".note.gnu.build-id", loaded(SHT_NOTE, 0, 4));
    Elf64_Nhdr note = {sizeof ELF_NOTE_GNU, sizeof(uint64_t), NT_GNU_BUILD_ID};
    put_bytes(elf->out, &note, sizeof note);
    put_string(elf->out, ELF_NOTE_GNU);
    put_u64(elf->out, 0);
    return end_section(elf);
}

static Elf64_Phdr segment(uint32_t type, uint32_t flags, uint64_t start, uint64_t size)
{
    return (Elf64_Phdr){size ? type : PT_NULL, flags, start, start, start, size, size, 1};
}

static void put_headers(struct jit_elf *elf, const Elf64_Phdr *segments, uint16_t machine)
{
    begin_section(elf, ".shstrtab", (Elf64_Shdr){.sh_type = SHT_STRTAB});
    put_bytes(elf->out, elf->section_names.at, elf->section_names.len);
    end_section(elf);
    put_padding(elf->out, 0, sizeof(uint64_t));
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_shoff = elf->out->len,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof *segments,
        .e_phnum = SEGMENTS,
        .e_shentsize = sizeof *elf->sections.at,
        .e_shnum = (uint16_t)elf->sections.len,
        .e_shstrndx = (uint16_t)(elf->sections.len - 1),
    };
    put_bytes(elf->out, elf->sections.at, elf->sections.len * sizeof *elf->sections.at);
    memcpy(elf->out->at, &header, sizeof header);
    memcpy(elf->out->at + sizeof header, segments, SEGMENTS * sizeof *segments);
}

struct build_id jit_elf_make(struct bytes *out, const struct jit_entry *entry, const void *code,
                             const struct jit_line *lines, uint16_t machine)
{
    struct jit_elf elf = {.out = out};
    begin_section(&elf, "", (Elf64_Shdr){0});
    memset(put_room(out, JIT_ELF_CODE_OFFSET), 0, JIT_ELF_CODE_OFFSET);
    begin_section(&elf, ".text", loaded(SHT_PROGBITS, SHF_EXECINSTR, 16));
    put_bytes(out, code, entry->end - entry->start);
    end_section(&elf);
    Elf64_Shdr index = entry->eh_frame.left ? put_frames(&elf, entry->eh_frame) : (Elf64_Shdr){0};
    Elf64_Shdr note = put_build_id_note(&elf);
    size_t loaded_size = out->len;
    put_symbol(&elf, entry);
    if (entry->line_count)
        put_debug_sections(&elf, entry, lines);
    const Elf64_Phdr segments[SEGMENTS] = {
        segment(PT_LOAD, PF_R | PF_X, 0, loaded_size),
        segment(PT_NOTE, PF_R, note.sh_offset, note.sh_size),
        segment(PT_GNU_EH_FRAME, PF_R, index.sh_offset, index.sh_size),
    };
    put_headers(&elf, segments, machine);
    VEC_FREE(&elf.sections);
    VEC_FREE(&elf.section_names);

    uint64_t id = hash_bytes(out->at, out->len);
    memcpy(out->at + loaded_size - sizeof id, &id, sizeof id);
    return build_id_from(&id, sizeof id);
}
