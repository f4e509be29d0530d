#include "stack/python_code.h"

enum {
    CHARACTERS_MAX = 1024, /* longer names are cut */
    TABLE_MAX = 1 << 20,
    INSTRUCTION_SIZE = 2,
    BYTECODE_MAX = 1 << 28,
    COPIED_MAX = 256 << 20,
    IDENTITIES_MAX = 1 << 16,
};

/* Lines. An entry of the table covers 1 to 8 instructions, and only its first byte has bit 7. */

enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14 };

/* Six bits a byte, with the sign in the lowest of all. */
static uint32_t take_line_step(struct cursor *c)
{
    uint32_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
        byte = take_u8(c);
        value |= (uint32_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

uint32_t python_code_line(const struct python_code *code, uint32_t offset)
{
    struct cursor c = cursor_over(code->data, code->table_size);
    uint32_t line = code->first_line;
    for (uint32_t covered = 0; c.left && covered <= offset;) {
        uint8_t byte = take_u8(&c), form = byte >> 3 & 0xf;
        if (!(byte & 0x80))
            continue;
        covered += ((byte & 7U) + 1) * INSTRUCTION_SIZE;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += take_line_step(&c);
        else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_ONE_LINE;
    }
    return line ?: code->first_line;
}

/* Strings. */

static void put_character(struct bytes *out, uint32_t point)
{
    /* Python keeps a file name's bytes that are not UTF-8 as these surrogates. */
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        put_u8(out, point ? (uint8_t)point : '?');
        return;
    }
    unsigned more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    put_u8(out, (uint8_t)(0xff80 >> more | (point >> 6 * more & 0x3f >> more)));
    while (more--)
        put_u8(out, 0x80 | (point >> 6 * more & 0x3f));
}

static bool copy_string(struct python_codes *codes, struct remote_memory *memory,
                        const struct python_layout *layout, uint64_t address)
{
    uint64_t state = remote_word(memory, address + layout->unicode.state);
    state >>= layout->unicode.kind_bit;
    unsigned width = state & 7;
    bool is_compact = state >> 3 & 1, is_ascii = state >> 4 & 1;
    if (width != 1 && width != 2 && width != 4)
        return false;
    uint64_t length = remote_word(memory, address + layout->object.ob_size);
    uint64_t text = address + (is_compact && is_ascii ? layout->unicode.asciiobject_size
                                                      : layout->unicode.compactobject_size);
    size_t size = MIN(length, CHARACTERS_MAX) * width;
    codes->characters.len = 0;
    remote_read(memory, is_compact ? text : remote_word(memory, text),
                put_room(&codes->characters, size), size);
    for (struct cursor c = cursor_over(codes->characters.at, size); c.left;)
        put_character(&codes->copy, width == 1   ? take_u8(&c)
                                    : width == 2 ? take_u16(&c)
                                                 : take_u32(&c));
    put_u8(&codes->copy, 0);
    return true;
}

/* Code objects. */

/* An address does not say which one it is: the next that is made gets that of the last freed. */
struct code_identity {
    uint64_t serial, pid, address;
    uint64_t instructions, filename, qualname, linetable;
    uint32_t numbers[7]; /* from co_firstlineno to co_version, which counts all code objects */
    char name[36];       /* for want of co_version, in 3.11 */
};

static const struct python_code *copy_code(struct python_codes *codes, struct remote_memory *memory,
                                           const struct python_layout *layout,
                                           const struct code_identity *identity)
{
    uint64_t table_size = remote_word(memory, identity->linetable + layout->object.ob_size);
    if (memory->failure || identity->instructions > BYTECODE_MAX)
        return NULL;
    struct python_code code = {.first_line = identity->numbers[0],
                               .bytecode_size = (uint32_t)identity->instructions * INSTRUCTION_SIZE,
                               .table_size = (uint32_t)MIN(table_size, TABLE_MAX)};
    codes->copy.len = 0;
    put_room(&codes->copy, sizeof code);
    remote_read(memory, identity->linetable + layout->object.ob_sval,
                put_room(&codes->copy, code.table_size), code.table_size);
    if (!copy_string(codes, memory, layout, identity->qualname))
        return NULL;
    code.name_size = (uint32_t)(codes->copy.len - sizeof code - code.table_size);
    if (!copy_string(codes, memory, layout, identity->filename) || memory->failure)
        return NULL;
    memcpy(codes->copy.at, &code, sizeof code);
    uint32_t number = interner_find(&codes->copies, codes->copy.at, codes->copy.len);
    if (number == NOT_INTERNED && codes->copied < COPIED_MAX) {
        codes->copied += codes->copy.len;
        number = intern_bytes(&codes->copies, codes->copy.at, codes->copy.len);
    }
    return number == NOT_INTERNED ? NULL : codes->copies.items.at[number].bytes;
}

const struct python_code *python_code_at(struct python_codes *codes, struct remote_memory *memory,
                                         const struct python_runtime *runtime, uint32_t pid,
                                         uint64_t address)
{
    const struct python_build *build = runtime->build;
    const struct python_layout *layout = &build->layout;
    if (remote_word(memory, address + layout->object.ob_type) != runtime->bias + build->code_type)
        return NULL;
    struct code_identity identity = {
        runtime->serial,
        pid,
        address,
        .instructions = remote_word(memory, address + layout->object.ob_size),
        .filename = remote_word(memory, address + layout->code.filename),
        .qualname = remote_word(memory, address + layout->code.qualname),
        .linetable = remote_word(memory, address + layout->code.linetable),
    };
    remote_read(memory, address + layout->code.firstlineno, identity.numbers,
                sizeof identity.numbers);
    if (build->version < PYTHON_VERSION(12, 0)) {
        uint64_t length = remote_word(memory, identity.qualname + layout->object.ob_size);
        size_t kept = MIN(length, sizeof identity.name);
        remote_read(memory, identity.qualname + layout->unicode.asciiobject_size + length - kept,
                    identity.name, kept);
    }
    if (memory->failure)
        return NULL;
    if (codes->by_identity.len == IDENTITIES_MAX)
        map_clear(&codes->by_identity);
    uint64_t *known = map_at(&codes->by_identity, hash_bytes(&identity, sizeof identity));
    if (!*known)
        *known = (uintptr_t)copy_code(codes, memory, layout, &identity);
    return (const struct python_code *)*known;
}

void python_codes_free(struct python_codes *codes)
{
    interner_free(&codes->copies);
    map_free(&codes->by_identity);
    VEC_FREE(&codes->copy);
    VEC_FREE(&codes->characters);
}
