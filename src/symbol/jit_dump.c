#include "symbol/jit_dump.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define MAGIC 0x4a695444
#define V8_PADDING 0xdeadbeef

enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO, CODE_CLOSE, CODE_UNWINDING_INFO };

enum {
    FLAG_ARCH_TIMESTAMP = 1,
    PREFIX_SIZE = 16,
    READ_SIZE = 4 << 20, /* of a longer record, only so much is looked at */
    /* V8 gives the addresses of lines as they will be in the ELF file that `perf inject` makes. */
    V8_LINE_SHIFT = 64,
};

bool is_jit_dump_path(const char *path)
{
    const char *name = strrchr(path, '/');
    if (!name || !text_starts_with(name, "/jit-"))
        return false;
    name += strlen("/jit-");
    size_t digits = strspn(name, "0123456789");
    return digits &&
           (text_equal(name + digits, ".dump") || text_equal(name + digits, ".dump (deleted)"));
}

static void add_lines(const struct jit_dump *dump, struct jit_code *code,
                      const struct jit_entry *entry)
{
    struct cursor c = cursor_over(dump->lines.at, dump->lines.len);
    if (take_u64(&c) != entry->start)
        return;
    for (uint64_t left = take_u64(&c); left; left--) {
        uint64_t distance = take_u64(&c) - entry->start - (dump->is_v8 ? V8_LINE_SHIFT : 0);
        uint32_t number = take_u32(&c);
        take_u32(&c); /* the column */
        const char *file = take_string(&c);
        if (c.overrun)
            return;
        if (distance <= UINT32_MAX && *file)
            jit_code_add_line(code, (struct jit_line){(uint32_t)distance, number,
                                                      text_equal(file, "\xff") ? NULL : file});
    }
}

/* The record has .eh_frame, then .eh_frame_hdr. */
static void take_waiting_frames(const struct jit_dump *dump, struct jit_entry *entry)
{
    struct cursor c = cursor_over(dump->eh_frame.at, dump->eh_frame.len);
    uint64_t size = take_u64(&c), header_size = take_u64(&c);
    uint64_t mapped = take_u64(&c);
    entry->frames_in_memory = (uint32_t)MIN(mapped, size);
    entry->eh_frame = take_cursor(&c, size - MIN(header_size, size));
}

static void take_load(struct jit_dump *dump, struct jit_code *code, struct cursor c,
                      uint64_t position, uint64_t time)
{
    const uint8_t *body = c.at;
    struct jit_entry entry = {.time = time, .is_from_dump = true};
    take_waiting_frames(dump, &entry);
    take_bytes(&c, 16); /* the process, the thread, and the address again */
    entry.start = take_u64(&c);
    entry.end = entry.start + take_u64(&c);
    uint64_t index = take_u64(&c);
    entry.name = take_string(&c);
    if (entry.end - entry.start <= c.left)
        entry.code_at = position + (size_t)(c.at - body);
    if (!c.overrun && jit_code_add(code, entry)) {
        add_lines(dump, code, &entry);
        *map_at(&dump->entry_by_index, index) = code->entries.len - 1;
    }
    dump->lines.len = dump->eh_frame.len = 0;
}

static void take_move(struct jit_dump *dump, struct jit_code *code, struct cursor c, uint64_t time)
{
    take_bytes(&c, 24); /* the process, the thread, the new address, and the old one */
    uint64_t start = take_u64(&c), size = take_u64(&c);
    const uint64_t *number = map_find(&dump->entry_by_index, take_u64(&c));
    if (c.overrun || !number)
        return;
    struct jit_entry entry = code->entries.at[*number];
    entry.start = start;
    entry.end = start + size;
    entry.time = time;
    jit_code_add_moved(code, entry);
}

static void keep(struct bytes *kept, struct cursor body)
{
    kept->len = 0;
    put_bytes(kept, body.at, body.left);
}

/* Takes the records that are whole among these bytes, and says whether there was one. */
static bool take_records(struct jit_dump *dump, struct jit_code *code, struct cursor block,
                         uint64_t file_size)
{
    uint64_t block_start = dump->position;
    while (block.left >= PREFIX_SIZE) {
        uint32_t kind = take_u32(&block), size = take_u32(&block);
        uint64_t time = take_u64(&block);
        dump->has_ended = size < PREFIX_SIZE;
        if (dump->has_ended || size > file_size - dump->position ||
            (size - PREFIX_SIZE > block.left && dump->position != block_start))
            break;
        struct cursor body = take_cursor(&block, MIN(size - PREFIX_SIZE, block.left));
        dump->position += size;
        time = dump->has_own_clock ? dump->looked_at : time;
        if (kind == CODE_LOAD)
            take_load(dump, code, body, dump->position - size + PREFIX_SIZE, time);
        else if (kind == CODE_MOVE)
            take_move(dump, code, body, time);
        else if (kind == CODE_DEBUG_INFO)
            keep(&dump->lines, body);
        else if (kind == CODE_UNWINDING_INFO)
            keep(&dump->eh_frame, body);
    }
    return dump->position != block_start && !dump->has_ended;
}

/* False until it has been written. */
static bool read_header(struct jit_dump *dump)
{
    uint8_t header[JIT_DUMP_HEADER_SIZE];
    if (pread(dump->file.fd, header, sizeof header, 0) != sizeof header)
        return false;
    if (dump->position) {
        dump->has_ended = memcmp(header, dump->header, sizeof header) != 0;
        return !dump->has_ended;
    }
    memcpy(dump->header, header, sizeof header);
    struct cursor c = cursor_over(header, sizeof header);
    uint32_t magic = take_u32(&c);
    take_u32(&c); /* the version */
    dump->position = take_u32(&c);
    dump->machine = (uint16_t)take_u32(&c);
    dump->is_v8 = take_u32(&c) == V8_PADDING;
    take_bytes(&c, 12); /* the process and the time */
    dump->has_own_clock = take_u64(&c) & FLAG_ARCH_TIMESTAMP;
    dump->has_ended = magic != MAGIC || dump->position < sizeof header;
    return !dump->has_ended;
}

void jit_dump_follow(struct jit_dump *dump, struct jit_code *code, uint64_t now)
{
    struct stat status;
    bool goes_on = dump->file.fd >= 0 && !dump->has_ended && fstat(dump->file.fd, &status) == 0 &&
                   read_header(dump);
    while (goes_on && dump->position + PREFIX_SIZE <= (uint64_t)status.st_size) {
        size_t size = MIN((uint64_t)status.st_size - dump->position, READ_SIZE);
        void *block = reallocate(NULL, size, 1);
        ssize_t count = pread(dump->file.fd, block, size, (off_t)dump->position);
        goes_on = count == (ssize_t)size &&
                  take_records(dump, code, cursor_over(block, size), (uint64_t)status.st_size);
        free(block);
    }
    dump->looked_at = now;
}

void jit_dump_free(struct jit_dump *dump)
{
    jit_file_free(&dump->file);
    VEC_FREE(&dump->lines);
    VEC_FREE(&dump->eh_frame);
    map_free(&dump->entry_by_index);
}
