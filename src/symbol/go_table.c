#include "symbol/go_table.h"

#include "base/text.h"
#include "support/bytes.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The 32-bit fields of a function's record. Go 1.20 put one more ahead of the flags. */
enum {
    FIELD_NAME = 1,
    FIELD_FRAME_SIZES = 4,
    FIELD_FILES,
    FIELD_LINES,
    FIELD_VALUE_TABLE_COUNT,
    FIELD_UNIT,
    FIELD_FLAGS_1_18,
};

enum {
    FLAG_WRITES_STACK_POINTER = 1 << 9,
    DATA_COUNT_SHIFT = 24,
    INLINED_CALL_VALUES = 2, /* of the tables of values that follow the flags */
    INLINED_CALL_DATA = 3,   /* of the offsets of data that follow those */
    INLINED_CALLS_MAX = 1024,
};

static struct cursor bytes_from(struct cursor bytes, uint64_t offset)
{
    take_bytes(&bytes, offset);
    return bytes;
}

static uint32_t u32_at(struct cursor bytes, uint64_t index)
{
    take_array(&bytes, index, sizeof(uint32_t));
    return take_u32(&bytes);
}

static const char *text_at(struct cursor bytes, uint64_t offset)
{
    bytes = bytes_from(bytes, offset);
    const char *text = take_string(&bytes);
    return *text ? text : NULL;
}

bool go_table_open(struct go_table *table, struct cursor bytes)
{
    struct cursor c = bytes;
    uint32_t magic = take_u32(&c);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || take_u16(&c))
        return false;
    *table = (struct go_table){.is_before_1_20 = magic == MAGIC_1_18};
    table->instruction_size = take_u8(&c);
    table->word_size = take_u8(&c);
    if (!table->instruction_size || (table->word_size != 4 && table->word_size != 8))
        return false;
    uint64_t words[8];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = table->word_size == 8 ? take_u64(&c) : take_u32(&c);
    table->function_count = words[0];
    table->text = words[2];
    table->names = bytes_from(bytes, words[3]);
    table->units = bytes_from(bytes, words[4]);
    table->files = bytes_from(bytes, words[5]);
    table->values = bytes_from(bytes, words[6]);
    table->functions = bytes_from(bytes, words[7]);
    return !c.overrun && table->function_count &&
           table->function_count < table->functions.left / (2 * sizeof(uint32_t));
}

/* A table of values is a series of changes, each with the length of code that it holds for. */
struct value_run {
    struct cursor rest;
    uint64_t end; /* in bytes from the function's start */
    uint32_t value;
};

static struct value_run values_start(const struct go_table *table, uint32_t offset)
{
    return (struct value_run){offset ? bytes_from(table->values, offset) : (struct cursor){0},
                              .value = UINT32_MAX};
}

static bool values_next(const struct go_table *table, struct value_run *run)
{
    uint32_t change = (uint32_t)take_varint(&run->rest);
    if (!change && run->end)
        return false;
    run->value += change >> 1 ^ -(change & 1);
    run->end += (uint32_t)take_varint(&run->rest) * (uint64_t)table->instruction_size;
    return !run->rest.overrun;
}

/* Negative if there is none. */
static int32_t value_at(const struct go_table *table, uint32_t offset, uint64_t distance)
{
    for (struct value_run run = values_start(table, offset); values_next(table, &run);)
        if (distance < run.end)
            return (int32_t)run.value;
    return -1;
}

static unsigned flags_field(const struct go_table *table)
{
    return FIELD_FLAGS_1_18 + !table->is_before_1_20;
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
    return table->text + u32_at(table->functions, 2 * index);
}

static struct cursor record_of(const struct go_table *table, uint64_t index)
{
    return bytes_from(table->functions, u32_at(table->functions, 2 * index + 1));
}

/* A function is as long as its frame sizes reach. C code in the table has none. */
static bool describe(const struct go_table *table, uint64_t index, uint64_t address,
                     struct go_function *function)
{
    struct cursor record = record_of(table, index);
    *function = (struct go_function){
        .start = start_of(table, index),
        .name = text_at(table->names, u32_at(record, FIELD_NAME)),
        .writes_stack_pointer = u32_at(record, flags_field(table)) & FLAG_WRITES_STACK_POINTER,
        .record = record,
    };
    function->end = function->start;
    struct value_run run = values_start(table, u32_at(record, FIELD_FRAME_SIZES));
    while (values_next(table, &run)) {
        if (address >= function->end)
            function->frame_size = run.value;
        function->ever_has_frame |= run.value != 0;
        function->end = function->start + run.end;
    }
    return function->name && function->start <= address && address < function->end;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t low = 0, high = table->function_count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (start_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && describe(table, low - 1, address, function);
}

bool go_function_numbered(const struct go_table *table, uint64_t number,
                          struct go_function *function)
{
    return describe(table, number, start_of(table, number), function);
}

bool go_function_named(const struct go_table *table, const char *name, struct go_function *function)
{
    for (uint64_t i = 0; i < table->function_count; i++) {
        const char *known = text_at(table->names, u32_at(record_of(table, i), FIELD_NAME));
        if (known && text_equal(known, name))
            return go_function_numbered(table, i, function);
    }
    return false;
}

static void set_line(const struct go_table *table, struct cursor record, uint64_t distance,
                     struct source_frame *frame)
{
    int32_t file = value_at(table, u32_at(record, FIELD_FILES), distance);
    int32_t line = value_at(table, u32_at(record, FIELD_LINES), distance);
    if (file < 0 || line < 0)
        return;
    uint64_t number = (uint64_t)u32_at(record, FIELD_UNIT) + (uint64_t)file;
    frame->file = text_at(table->files, u32_at(table->units, number));
    frame->line = frame->file ? (unsigned)line : 0;
}

/* The innermost function inlined at that distance, or NULL. Moves the distance to its call. */
static const char *leave_inlined(const struct go_table *table, struct cursor record,
                                 uint64_t *distance)
{
    uint64_t lists = flags_field(table) + 1, count = u32_at(record, FIELD_VALUE_TABLE_COUNT);
    if (count <= INLINED_CALL_VALUES ||
        u32_at(record, flags_field(table)) >> DATA_COUNT_SHIFT <= INLINED_CALL_DATA)
        return NULL;
    int32_t index = value_at(table, u32_at(record, lists + INLINED_CALL_VALUES), *distance);
    if (index < 0)
        return NULL;
    struct cursor call =
        bytes_from(table->function_data, u32_at(record, lists + count + INLINED_CALL_DATA));
    take_array(&call, (uint64_t)index, table->is_before_1_20 ? 20 : 16);
    take_bytes(&call, table->is_before_1_20 ? 12 : 4);
    uint32_t name = take_u32(&call);
    *distance = take_u32(&call);
    return call.overrun ? NULL : text_at(table->names, name);
}

size_t go_source(const struct go_table *table, const struct go_function *function, uint64_t address,
                 bool with_lines, struct source_frame frames[INLINE_DEPTH_MAX])
{
    uint64_t distance = address - function->start;
    for (size_t depth = 0;; depth++) {
        /* Past the limit, the outermost takes the last place. */
        struct source_frame *frame = &frames[MIN(depth, INLINE_DEPTH_MAX - 1)];
        *frame = (struct source_frame){0};
        if (with_lines)
            set_line(table, function->record, distance, frame);
        if (depth < INLINED_CALLS_MAX)
            frame->function = leave_inlined(table, function->record, &distance);
        if (!frame->function) {
            frame->function = function->name;
            return (size_t)(frame - frames) + 1;
        }
    }
}
