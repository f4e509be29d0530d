#include "stack/python_layout.h"

#include "base/cursor.h"

/* tests/cli/test_python.py checks all these figures against each version's headers. */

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
