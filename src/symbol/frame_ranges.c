#include "symbol/frame_ranges.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "support/map.h"
#include "symbol/eh_frame.h"

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0x70 };

static uint64_t take_encoded(struct cursor *cursor, unsigned encoding, const struct elf_file *file)
{
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_absptr:
        return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? take_u64(cursor) : take_u32(cursor);
    case DW_EH_PE_udata4:
        return take_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)take_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return take_u64(cursor);
    default:
        cursor->overrun = true;
        return 0;
    }
}

/* How the entries that share a CIE write their addresses. */
static unsigned address_encoding(const Dwarf_CIE *cie, const struct elf_file *file)
{
    struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return take_u8(&data);
        if (*letter == 'L')
            take_u8(&data);
        else if (*letter == 'P')
            take_encoded(&data, take_u8(&data), file);
    }
    return DW_EH_PE_absptr;
}

static void add_range(const struct elf_file *file, const Dwarf_FDE *fde, uint64_t fde_address,
                      unsigned encoding, struct symbol_table *table)
{
    struct cursor cursor = cursor_over(fde->start, (size_t)(fde->end - fde->start));
    uint64_t address = take_encoded(&cursor, encoding, file);
    uint64_t size = take_encoded(&cursor, encoding, file), start;
    if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
        address += fde_address;
    if (!cursor.overrun && size && elf_file_offset(file, address, &start))
        symbol_table_add(
            table, (struct symbol){.start = start, .end = start + size, .name = "", .sized = true});
}

static void load_table(const struct elf_file *file, const struct elf_file *frames,
                       struct symbol_table *table)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(frames, ".eh_frame", &header), NULL);
    if (!data || !data->d_buf)
        return;
    struct map encodings = {0}; /* by the offset of the CIE */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next;
         dwarf_next_cfi(file->header.e_ident, data, true, at, &next, &entry) == 0 && next > at;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            *map_at(&encodings, at) = address_encoding(&entry.cie, file);
            continue;
        }
        const uint64_t *encoding = map_find(&encodings, entry.fde.CIE_pointer);
        uint64_t address = header.sh_addr + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf);
        if (encoding)
            add_range(file, &entry.fde, address, (unsigned)*encoding, table);
    }
    map_free(&encodings);
}

void frame_ranges_load(struct elf_file *file, struct symbol_table *table)
{
    const struct elf_file *frames;
    for (unsigned i = 0; (frames = elf_file_frame_table(file, i)); i++)
        load_table(file, frames, table);
}
