#include "symbol/elf_symbols.h"

#include <string.h>

#include "support/memory.h"

enum { VERSION_HIDDEN = 0x8000 };

static Elf_Scn *section_of_type(Elf *elf, unsigned type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

static bool names_code(const GElf_Sym *entry, const char *name)
{
    unsigned type = GELF_ST_TYPE(entry->st_info), visibility = GELF_ST_VISIBILITY(entry->st_other);
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return *name;
    /* Arm's $x and $d only tell instructions from data. */
    return type == STT_NOTYPE && *name && *name != '$' && visibility != STV_HIDDEN &&
           visibility != STV_INTERNAL;
}

static enum binding binding_of(const GElf_Sym *entry)
{
    unsigned binding = GELF_ST_BIND(entry->st_info);
    return binding == STB_WEAK     ? BINDING_WEAK
           : binding == STB_GLOBAL ? BINDING_GLOBAL
                                   : BINDING_LOCAL;
}

/* For each section, the address at which it ends if it holds code, and 0 if not. */
static uint64_t *code_ends(Elf *elf, size_t *count)
{
    if (elf_getshdrnum(elf, count) < 0)
        *count = 0;
    uint64_t *ends = allocate(*count + 1, sizeof *ends);
    GElf_Shdr header;
    for (size_t i = 1; i < *count; i++)
        if (gelf_getshdr(elf_getscn(elf, i), &header) && header.sh_flags & SHF_EXECINSTR)
            ends[i] = header.sh_addr + header.sh_size;
    return ends;
}

/* .symtab spells out versions: free@@V is the current one, and cfree@V an old one. */
static bool is_outdated(const char *name, Elf_Data *versions, int index)
{
    GElf_Versym version;
    if (versions)
        return gelf_getversym(versions, index, &version) && version & VERSION_HIDDEN;
    const char *mark = strchr(name, '@');
    return mark && mark[1] != '@';
}

static void visit_table(const struct elf_file *file, Elf_Data *entries, size_t strings,
                        Elf_Data *versions, elf_symbol_visitor *visit, void *context)
{
    size_t section_count;
    uint64_t *ends = code_ends(file->elf, &section_count);
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(entries, i, &entry); i++) {
        if (entry.st_shndx >= section_count || entry.st_value >= ends[entry.st_shndx])
            continue;
        const char *name = elf_strptr(file->elf, strings, entry.st_name);
        if (!name || !names_code(&entry, name))
            continue;
        /* The lowest bit marks Thumb code. */
        uint64_t start = file->header.e_machine == EM_ARM ? entry.st_value & ~1ULL : entry.st_value;
        struct elf_symbol symbol = {
            .symbol = {.start = start,
                       .end = entry.st_size ? start + entry.st_size : ends[entry.st_shndx],
                       .name = name,
                       .binding = binding_of(&entry),
                       .outdated = is_outdated(name, versions, i),
                       .sized = entry.st_size != 0},
            .type = GELF_ST_TYPE(entry.st_info),
        };
        visit(context, &symbol);
    }
    free(ends);
}

bool elf_symbols_visit(const struct elf_file *file, elf_symbol_visitor *visit, void *context)
{
    GElf_Shdr header;
    Elf_Data *versions = NULL;
    Elf_Scn *table = section_of_type(file->elf, SHT_SYMTAB, &header);
    bool full = table != NULL;
    if (!full) {
        versions = elf_getdata(section_of_type(file->elf, SHT_GNU_versym, &header), NULL);
        table = section_of_type(file->elf, SHT_DYNSYM, &header);
    }
    if (table)
        visit_table(file, elf_getdata(table, NULL), header.sh_link, versions, visit, context);
    return full;
}
