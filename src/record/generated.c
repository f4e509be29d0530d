#include "record/generated.h"

#include "perfdata/extras.h"
#include "symbol/jit.h"

struct jit_items {
    struct carried_jit_item *at;
    size_t len, capacity;
};

static void add_items(void *context, const struct jit_entry *entry, const struct jit_line *lines)
{
    struct jit_items *items = context;
    VEC_PUSH(items, {entry->is_from_dump ? CARRIED_DUMP_CODE : CARRIED_MAP_CODE, entry->time,
                     entry->start, entry->end - entry->start, entry->name});
    for (uint32_t i = 0; i < entry->line_count; i++)
        VEC_PUSH(items, {CARRIED_LINE, .start = lines[i].distance, .size = lines[i].number,
                         .text = i && lines[i].file == lines[i - 1].file ? "" : lines[i].file});
}

void put_generated_code(struct bytes *extras, struct binary *binary, const uint64_t *offsets,
                        size_t count, bool last)
{
    struct jit_items items = {0};
    jit_tell(binary, offsets, count, last, add_items, &items);
    const struct binary_key *key = binary_key(binary);
    extra_put_jit_code(extras, key->inode, key->path, items.at, items.len);
    VEC_FREE(&items);
}
