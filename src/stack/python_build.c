#include "stack/python_build.h"

#include "base/cursor.h"
#include "base/text.h"
#include "symbol/binary_state.h"

/* What the file holds from a symbol to the end of its section. */
static struct cursor contents_of(const struct elf_file *file, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    struct cursor c = cursor_over(file->bytes, file->size);
    if (!gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section))
        return (struct cursor){0};
    take_bytes(&c, section.sh_offset);
    c = take_cursor(&c, section.sh_size);
    take_bytes(&c, symbol->st_value - section.sh_addr);
    return c;
}

enum wanted_symbol { RUNTIME, CODE_TYPE, VERSION_WORD, LOOP, WANTED_SYMBOLS };

/* Extension modules link against these, so stripping leaves them. */
static void find_symbols(const struct elf_file *file, const char *table,
                         GElf_Sym found[WANTED_SYMBOLS])
{
    static const char *const names[WANTED_SYMBOLS] = {"_PyRuntime", "PyCode_Type", "Py_Version",
                                                      "_PyEval_EvalFrameDefault"};
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, table, &header);
    Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym entry;
    for (int i = 1; entries && gelf_getsym(entries, i, &entry); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
        for (size_t j = 0; name && entry.st_shndx != SHN_UNDEF && j < WANTED_SYMBOLS; j++)
            if (text_equal(name, names[j]))
                found[j] = entry;
    }
}

static bool find_in_file(const struct elf_file *file, struct python_build *build)
{
    if (!elf_file_section(file, ".PyRuntime", NULL))
        return false;
    GElf_Sym symbols[WANTED_SYMBOLS] = {0};
    find_symbols(file, ".dynsym", symbols);
    if (!symbols[LOOP].st_value)
        find_symbols(file, ".symtab", symbols);
    struct cursor version = contents_of(file, &symbols[VERSION_WORD]);
    struct cursor runtime = contents_of(file, &symbols[RUNTIME]);
    *build = (struct python_build){.version = take_u32(&version),
                                   .runtime = symbols[RUNTIME].st_value,
                                   .code_type = symbols[CODE_TYPE].st_value,
                                   .version_word = symbols[VERSION_WORD].st_value,
                                   .loop = symbols[LOOP].st_value,
                                   .loop_size = symbols[LOOP].st_size};
    build->is_readable = file->header.e_ident[EI_CLASS] == ELFCLASS64 && build->runtime &&
                         build->code_type &&
                         python_layout_of(build->version, runtime.at, runtime.left, &build->layout);
    return build->loop && elf_file_offset(file, build->loop, &build->loop_offset);
}

bool python_build_find(struct binary *binary, struct python_build *build)
{
    struct image *image = binary_lock(binary);
    const struct elf_file *file = image ? image_file(image) : NULL;
    bool found = file && find_in_file(file, build);
    binary_unlock(binary);
    return found;
}
