#include "symbol/section_view.h"

#include "support/bytes.h"
#include "support/memory.h"

static void put_word(struct bytes *out, bool is_64, uint64_t value)
{
    if (is_64)
        put_u64(out, value);
    else
        put_u32(out, (uint32_t)value);
}

static void put_section_header(struct bytes *out, bool is_64, GElf_Shdr header)
{
    put_u32(out, header.sh_name);
    put_u32(out, header.sh_type);
    put_word(out, is_64, 0); /* flags */
    put_word(out, is_64, header.sh_addr);
    put_word(out, is_64, header.sh_offset);
    put_word(out, is_64, header.sh_size);
    put_u64(out, 0);         /* link and info */
    put_word(out, is_64, 1); /* alignment */
    put_word(out, is_64, 0); /* size of an entry */
}

enum { FIRST_VIEW = 2 }; /* after the null section, and that of the names */

/* The file header, the section headers, then the names. Each section is given one byte for now. */
static void put_outline(struct bytes *out, const GElf_Ehdr *like, const struct section_view *views,
                        size_t count)
{
    bool is_64 = like->e_ident[EI_CLASS] == ELFCLASS64;
    uint16_t header_size = is_64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    uint16_t entry_size = is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    put_bytes(out, like->e_ident, EI_NIDENT);
    put_u16(out, ET_DYN);
    put_u16(out, like->e_machine);
    put_u32(out, EV_CURRENT);
    put_word(out, is_64, 0); /* entry point */
    put_word(out, is_64, 0); /* program headers */
    put_word(out, is_64, header_size);
    put_u32(out, like->e_flags);
    const uint16_t sizes[] = {header_size, 0, 0, entry_size, (uint16_t)(FIRST_VIEW + count), 1};
    put_bytes(out, sizes, sizeof sizes);

    GElf_Shdr names = {.sh_type = SHT_STRTAB,
                       .sh_offset = header_size + (FIRST_VIEW + count) * entry_size,
                       .sh_size = 1};
    for (size_t i = 0; i < count; i++)
        names.sh_size += strlen(views[i].name) + 1;
    put_section_header(out, is_64, (GElf_Shdr){0});
    put_section_header(out, is_64, names);
    for (size_t i = 0, name = 1; i < count; name += strlen(views[i++].name) + 1)
        put_section_header(out, is_64,
                           (GElf_Shdr){.sh_name = (uint32_t)name,
                                       .sh_type = views[i].size ? SHT_PROGBITS : SHT_NOBITS,
                                       .sh_addr = views[i].address,
                                       .sh_size = 1});
    put_u8(out, 0);
    for (size_t i = 0; i < count; i++)
        put_bytes(out, views[i].name, strlen(views[i].name) + 1);
}

static void point(Elf_Data *data, const struct section_view *view)
{
    if (data && view->size) {
        data->d_buf = (void *)view->bytes;
        data->d_size = view->size;
    }
}

struct elf_file *elf_file_of_sections(const struct elf_file *like, const struct section_view *views,
                                      size_t count)
{
    struct bytes outline = {0};
    put_outline(&outline, &like->header, views, count);
    struct elf_file *file = elf_file_from_bytes(outline.at, outline.len);
    for (size_t i = 0; file && i < count; i++) {
        Elf_Scn *section = elf_getscn(file->elf, FIRST_VIEW + i);
        point(elf_getdata(section, NULL), &views[i]);
        point(elf_rawdata(section, NULL), &views[i]);
    }
    return file;
}
