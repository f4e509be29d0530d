/* libdw reads packages only from 0.191 on, and only through a descriptor. So each unit is shown to
 * it as a .dwo file, with its parts of the skeleton's addresses and ranges as two more sections. */
#include "symbol/dwarf_package.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "support/map.h"
#include "support/memory.h"
#include "symbol/section_view.h"

struct dwarf_package {
    struct elf_file *file;
    const struct elf_file *skeletons;
    struct map units; /* from an id to its elf_file, or to NULL */

    /* Of .debug_cu_index. */
    unsigned version;
    uint32_t column_count, row_count, slot_count;
    struct cursor ids, rows, columns, offsets, sizes;
};

static struct cursor contents_of(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, name, &header);
    if (section && header.sh_flags & SHF_COMPRESSED)
        elf_compress(section, 0, 0);
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over("", 0);
}

struct dwarf_package *dwarf_package_new(struct elf_file *file, const struct elf_file *skeletons)
{
    struct dwarf_package *package = NEW(struct dwarf_package);
    struct cursor index = contents_of(file, ".debug_cu_index");
    package->file = file;
    package->skeletons = skeletons;
    package->version = (uint16_t)take_u32(&index);
    package->column_count = take_u32(&index);
    package->row_count = take_u32(&index);
    package->slot_count = take_u32(&index);
    uint64_t cells = MIN((uint64_t)package->column_count * package->row_count, UINT32_MAX);
    package->ids = take_cursor(&index, package->slot_count * sizeof(uint64_t));
    package->rows = take_cursor(&index, package->slot_count * sizeof(uint32_t));
    package->columns = take_cursor(&index, package->column_count * sizeof(uint32_t));
    package->offsets = take_cursor(&index, cells * sizeof(uint32_t));
    package->sizes = take_cursor(&index, cells * sizeof(uint32_t));
    if (index.overrun)
        package->slot_count = 0;
    return package;
}

void dwarf_package_free(struct dwarf_package *package)
{
    if (!package)
        return;
    struct map_slot unit;
    for (size_t at = 0; map_next(&package->units, &at, &unit);)
        elf_file_close((struct elf_file *)unit.value);
    map_free(&package->units);
    elf_file_close(package->file);
    free(package);
}

static uint32_t entry_of(struct cursor table, uint64_t index)
{
    take_bytes(&table, index * sizeof(uint32_t));
    return take_u32(&table);
}

/* Counts from 1, and is 0 for an id that the package lacks. The index is a hash table. */
static uint32_t row_of(const struct dwarf_package *package, uint64_t id)
{
    uint64_t mask = package->slot_count - 1, slot = id & mask, stride = (id >> 32 & mask) | 1;
    for (uint32_t tries = 0; tries < package->slot_count; tries++, slot = (slot + stride) & mask) {
        struct cursor ids = package->ids;
        take_bytes(&ids, slot * sizeof id);
        uint32_t row = entry_of(package->rows, slot);
        if (!row || take_u64(&ids) == id)
            return row <= package->row_count ? row : 0;
    }
    return 0;
}

static struct section_view view_of(const char *name, struct cursor whole, uint64_t offset,
                                   uint64_t size)
{
    take_bytes(&whole, offset);
    return (struct section_view){name, whole.at, .size = whole.overrun ? 0 : MIN(size, whole.left)};
}

/* A unit's part of the section that the index knows by this number. */
static struct section_view part_of(const struct dwarf_package *package, uint32_t row,
                                   uint32_t section, const char *name)
{
    for (uint32_t column = 0; column < package->column_count; column++) {
        uint64_t cell = (uint64_t)(row - 1) * package->column_count + column;
        if (entry_of(package->columns, column) == section)
            return view_of(name, contents_of(package->file, name), entry_of(package->offsets, cell),
                           entry_of(package->sizes, cell));
    }
    return (struct section_view){.name = name};
}

static uint64_t base_of(Dwarf_Die *skeleton, unsigned name, unsigned older_name)
{
    Dwarf_Attribute room;
    Dwarf_Word base = 0;
    dwarf_formudata(dwarf_attr(skeleton, name, &room) ?: dwarf_attr(skeleton, older_name, &room),
                    &base);
    return base;
}

static struct elf_file *extract(const struct dwarf_package *package, uint32_t row,
                                Dwarf_Die *skeleton)
{
    enum { INFO = 1, ABBREV = 3, STR_OFFSETS = 6, RNGLISTS = 8 };
    const struct section_view views[] = {
        part_of(package, row, INFO, ".debug_info.dwo"),
        part_of(package, row, ABBREV, ".debug_abbrev.dwo"),
        part_of(package, row, STR_OFFSETS, ".debug_str_offsets.dwo"),
        view_of(".debug_str.dwo", contents_of(package->file, ".debug_str.dwo"), 0, UINT64_MAX),
        view_of(".debug_addr.dwo", contents_of(package->skeletons, ".debug_addr"),
                base_of(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base), UINT64_MAX),
        package->version >= 5
            ? part_of(package, row, RNGLISTS, ".debug_rnglists.dwo")
            : view_of(".debug_ranges.dwo", contents_of(package->skeletons, ".debug_ranges"),
                      base_of(skeleton, DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base), UINT64_MAX),
    };
    return elf_file_of_sections(package->skeletons, views, COUNT_OF(views));
}

bool dwarf_package_unit(struct dwarf_package *package, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    uint32_t row = row_of(package, id);
    if (!row)
        return false;
    uint64_t *kept = map_at(&package->units, id);
    if (!*kept)
        *kept = (uintptr_t)extract(package, row, skeleton);
    Dwarf *dwarf = *kept ? elf_file_dwarf((struct elf_file *)*kept) : NULL;
    Dwarf_CU *first;
    return dwarf && dwarf_get_units(dwarf, NULL, &first, NULL, NULL, unit, NULL) == 0 && unit->addr;
}
