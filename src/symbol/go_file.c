#include "symbol/go_file.h"

#include "support/memory.h"

/* The words of the runtime's `moduledata`. Go 1.20 put two more ahead of the last. */
enum {
    MODULE_TABLE,
    MODULE_NAMES,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_WORDS = 41,
};

static struct cursor contents(const struct elf_file *file, const GElf_Shdr *section)
{
    struct cursor all = cursor_over(file->bytes, file->size);
    take_bytes(&all, section->sh_offset);
    return take_cursor(&all, section->sh_size);
}

/* Up to the end of their section. */
static struct cursor bytes_at(const struct elf_file *file, uint64_t address)
{
    GElf_Shdr section;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
        if (gelf_getshdr(at, &section) && section.sh_type == SHT_PROGBITS &&
            section.sh_flags & SHF_ALLOC && address - section.sh_addr < section.sh_size) {
            struct cursor bytes = contents(file, &section);
            take_bytes(&bytes, address - section.sh_addr);
            return bytes;
        }
    }
    return (struct cursor){0};
}

/* Some linkers leave the pointers of position-independent data to the relocations alone. */
static void relocate(const struct elf_file *file, uint64_t address, uint8_t *bytes, size_t size)
{
    GElf_Shdr section;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(file->elf, at));) {
        if (!gelf_getshdr(at, &section) || section.sh_type != SHT_RELA)
            continue;
        for (struct cursor c = contents(file, &section); c.left >= sizeof(Elf64_Rela);) {
            Elf64_Rela entry;
            take_into(&c, &entry, sizeof entry);
            uint64_t place = entry.r_offset - address;
            if (!ELF64_R_SYM(entry.r_info) && place < size && size - place >= sizeof entry.r_addend)
                memcpy(bytes + place, &entry.r_addend, sizeof entry.r_addend);
        }
    }
}

static uint64_t module_word(const struct go_table *table, const uint8_t *module, size_t index)
{
    uint64_t word = 0;
    memcpy(&word, module + index * table->word_size, table->word_size);
    return word;
}

/* The module's data starts with pointers to the table and to its names. */
static bool find_module(const struct elf_file *file, struct go_table *table, uint64_t address,
                        uint64_t names, struct cursor data)
{
    for (; data.left >= (size_t)MODULE_WORDS * table->word_size;
         take_bytes(&data, table->word_size)) {
        if (module_word(table, data.at, MODULE_TABLE) != address ||
            module_word(table, data.at, MODULE_NAMES) != names)
            continue;
        size_t last = MODULE_FUNCTION_DATA_1_18 + (table->is_before_1_20 ? 0 : 2);
        table->text = module_word(table, data.at, MODULE_TEXT);
        table->function_data = bytes_at(file, module_word(table, data.at, last));
        return true;
    }
    return false;
}

static bool open_with_module(const struct elf_file *file, struct go_table *table, uint64_t address,
                             struct cursor bytes)
{
    GElf_Shdr section;
    if (!go_table_open(table, bytes) || !(elf_file_section(file, ".go.module", &section) ||
                                          elf_file_section(file, ".noptrdata", &section)))
        return false;
    struct cursor data = contents(file, &section);
    uint64_t names = address + (bytes.left - table->names.left);
    if (!data.left || find_module(file, table, address, names, data))
        return data.left;
    uint8_t *copy = bytes_copy(data.at, data.left);
    relocate(file, section.sh_addr, copy, data.left);
    bool found = find_module(file, table, address, names, cursor_over(copy, data.left));
    free(copy);
    return found;
}

/* The system's linker merges a position-independent program's table with other data. */
static bool find_table(const struct elf_file *file, struct go_table *table)
{
    GElf_Shdr section;
    if (!elf_file_section(file, ".gopclntab", &section) &&
        !elf_file_section(file, ".data.rel.ro.gopclntab", &section) &&
        !elf_file_section(file, ".data.rel.ro", &section))
        return false;
    uint64_t address = section.sh_addr;
    for (struct cursor c = contents(file, &section); c.left; take_u32(&c)) {
        if (open_with_module(file, table, address, c))
            return true;
        address += sizeof(uint32_t);
    }
    return false;
}

const struct go_table *elf_file_go_table(struct elf_file *file)
{
    struct go_table table;
    if (file->is_go && !file->go_table_tried && find_table(file, &table))
        file->go_table = bytes_copy(&table, sizeof table);
    file->go_table_tried = true;
    return file->go_table;
}

bool elf_file_go_function(struct elf_file *file, uint64_t offset, uint64_t *address,
                          struct go_function *function)
{
    return elf_file_go_table(file) && elf_file_address(file, offset, address) &&
           go_function_at(file->go_table, *address, function);
}

void go_symbols_visit(struct elf_file *file, elf_symbol_visitor *visit, void *context)
{
    const struct go_table *table = elf_file_go_table(file);
    struct go_function function;
    for (uint64_t i = 0; table && i < table->function_count; i++) {
        if (!go_function_numbered(table, i, &function))
            continue;
        struct symbol symbol = {function.start, function.end, function.name, BINDING_GLOBAL,
                                .sized = true};
        visit(context, &(struct elf_symbol){symbol, STT_FUNC});
    }
}
