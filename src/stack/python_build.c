#include "stack/python_build.h"

#include "base/cursor.h"
#include "base/text.h"
#include "symbol/binary_state.h"

/* tests/cli/test_python_layout.py checks all these figures against each version's headers. */

static const struct python_layout layout_3_11 = {
    .runtime = {.interpreters_head = 40},
    .interpreter = {.next = 0, .threads_head = 16},
    .thread = {.next = 8, .native_thread_id = 160, .current_frame = 56},
    .cframe = {.current_frame = 8, .previous = 16},
    .frame = {.previous = 48, .executable = 32, .instr_ptr = 56, .owner = 69, .is_entry = 68},
    .code = {.filename = 112,
             .qualname = 128,
             .linetable = 136,
             .firstlineno = 72,
             .co_code_adaptive = 184},
    .object = {.ob_type = 8, .ob_size = 16, .ob_sval = 32},
    .unicode = {.state = 32, .kind_bit = 2, .asciiobject_size = 48, .compactobject_size = 72},
};

static const struct python_layout layout_3_12 = {
    .runtime = {.interpreters_head = 40},
    .interpreter = {.next = 0, .threads_head = 72},
    .thread = {.next = 8, .native_thread_id = 144, .current_frame = 56},
    .cframe = {.current_frame = 0, .previous = 8},
    .frame = {.previous = 8, .executable = 0, .instr_ptr = 56, .owner = 70},
    .code = {.filename = 112,
             .qualname = 128,
             .linetable = 136,
             .firstlineno = 68,
             .co_code_adaptive = 192},
    .object = {.ob_type = 8, .ob_size = 16, .ob_sval = 32},
    .unicode = {.state = 32, .kind_bit = 2, .asciiobject_size = 40, .compactobject_size = 56},
};

#define DEBUG_OFFSETS_COOKIE "xdebugpy"

enum { FREE_THREADED_WORD = 2, DEBUG_OFFSETS_WORDS = 81, OFFSET_MAX = 1 << 20 };

#define AT(member) offsetof(struct python_layout, member)

/* Which word of _Py_DebugOffsets has each offset, in 3.13 and in 3.14. */
static const struct {
    uint8_t member, word[2];
} debug_offsets[] = {
    {AT(runtime.interpreters_head), {5, 5}},
    {AT(interpreter.next), {8, 8}},
    {AT(interpreter.threads_head), {9, 9}},
    {AT(thread.next), {21, 24}},
    {AT(thread.current_frame), {23, 26}},
    {AT(thread.native_thread_id), {25, 28}},
    {AT(frame.previous), {29, 32}},
    {AT(frame.executable), {30, 33}},
    {AT(frame.instr_ptr), {31, 34}},
    {AT(frame.owner), {33, 36}},
    {AT(frame.tlbc_index), {0, 38}},
    {AT(code.filename), {35, 40}},
    {AT(code.qualname), {37, 42}},
    {AT(code.linetable), {38, 43}},
    {AT(code.firstlineno), {39, 44}},
    {AT(code.co_code_adaptive), {43, 48}},
    {AT(code.co_tlbc), {0, 49}},
    {AT(object.ob_type), {45, 51}},
    {AT(object.ob_size), {65, 75}},
    {AT(object.ob_sval), {66, 76}},
    {AT(unicode.state), {68, 78}},
    {AT(unicode.asciiobject_size), {70, 80}},
};

static bool take_debug_offsets(struct cursor runtime, bool is_3_14, struct python_layout *layout)
{
    uint64_t words[DEBUG_OFFSETS_WORDS];
    take_into(&runtime, words, sizeof words);
    if (memcmp(words, DEBUG_OFFSETS_COOKIE, sizeof *words) != 0)
        return false;
    *layout = (struct python_layout){0};
    for (size_t i = 0; i < COUNT_OF(debug_offsets); i++) {
        unsigned word = debug_offsets[i].word[is_3_14];
        if (word && words[word] > OFFSET_MAX)
            return false;
        uint32_t offset = word ? (uint32_t)words[word] : 0;
        memcpy((char *)layout + debug_offsets[i].member, &offset, sizeof offset);
    }
    layout->unicode.kind_bit = is_3_14 && words[FREE_THREADED_WORD] ? 8 : 2;
    layout->unicode.compactobject_size = layout->unicode.asciiobject_size + 16;
    return true;
}

bool python_layout_of(uint32_t version, const void *runtime, size_t size,
                      struct python_layout *layout)
{
    switch (version & 0xffff0000) {
    case PYTHON_VERSION(11, 0):
        *layout = layout_3_11;
        return true;
    case PYTHON_VERSION(12, 0):
        *layout = layout_3_12;
        return true;
    case PYTHON_VERSION(13, 0):
    case PYTHON_VERSION(14, 0):
        return take_debug_offsets(cursor_over(runtime, size), version >= PYTHON_VERSION(14, 0),
                                  layout);
    default:
        return false;
    }
}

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
