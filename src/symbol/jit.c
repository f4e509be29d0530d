#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbol/binary_state.h"
#include "symbol/jit_state.h"

/* Looks come quickly after a change, and then ever more slowly. */
#define SHORTEST_PAUSE_NS (2 * NS_PER_MS)
#define BUSY_PAUSE_NS (10 * NS_PER_MS) /* the longest, if it has a map and samples */
#define IDLE_PAUSE_NS (200 * NS_PER_MS)

static struct jit *lock(struct binary *binary)
{
    pthread_mutex_lock(&binary->lock);
    return binary->jit;
}

enum jit_runtime jit_runtime_of(const char *path)
{
    const char *name = path_last_part(path);
    if (text_equal(name, "libjvm.so"))
        return RUNTIME_JVM;
    bool is_node = text_equal(name, "node") || text_equal(name, "nodejs") ||
                   text_starts_with(name, "libnode.so");
    return is_node ? RUNTIME_NODE : RUNTIME_UNKNOWN;
}

static void look(struct binary *binary)
{
    struct jit *jit = binary->jit;
    if (!binary->options->live || jit->has_ended)
        return;
    uint32_t revision = jit->code.revision;
    if (jit->dump.file.path)
        jit_dump_follow(&jit->dump, &jit->code, clock_now_ns());
    jit_file_reopen(&jit->map.file);
    jit_map_follow(&jit->map, &jit->code, clock_now_ns());
    if (jit->code.revision != revision || !jit->changed_at)
        jit->changed_at = jit->map.looked_at;
}

static uint64_t next_look(const struct jit *jit)
{
    uint64_t last = jit->map.looked_at;
    bool is_busy = jit->map.file.fd >= 0 && jit->code.placed_until + NS_PER_S > last;
    uint64_t pause = SHORTEST_PAUSE_NS + (last - jit->changed_at) / 8;
    return last + MIN(pause, is_busy ? BUSY_PAUSE_NS : IDLE_PAUSE_NS);
}

uint64_t jit_look(struct binary *binary, bool at_once)
{
    struct jit *jit = lock(binary);
    if (at_once || clock_now_ns() >= next_look(jit))
        look(binary);
    uint64_t due = jit->has_ended ? 0 : next_look(jit);
    binary_unlock(binary);
    return due;
}

void jit_started(struct binary *binary, uint64_t time)
{
    lock(binary)->map.program_started_at = time;
    look(binary);
    binary_unlock(binary);
}

void jit_runs_on(struct binary *binary, enum jit_runtime runtime)
{
    lock(binary)->runtime = runtime;
    binary_unlock(binary);
}

void jit_dump_mapped(struct binary *binary, const char *path)
{
    struct jit *jit = lock(binary);
    if (!jit->dump.file.path) {
        char *own = text_copy_n(path, path_length_undeleted(path));
        char *here = text_format("%s%s", binary->options->symfs, own);
        jit->dump.file = jit_file_new(&jit->writer, here, own);
        jit_file_reopen(&jit->dump.file);
        jit_dump_follow(&jit->dump, &jit->code, 0);
        if (!binary->options->live)
            close_fd(&jit->dump.file.fd);
        free(here);
        free(own);
    }
    binary_unlock(binary);
}

void jit_ended(struct binary *binary, uint64_t time)
{
    struct jit *jit = lock(binary);
    look(binary);
    close_fd(&jit->map.file.fd);
    if (jit->dump.file.path)
        close_fd(&jit->dump.file.fd);
    if (!jit->has_ended)
        jit->ended_at = time;
    jit->has_ended = true;
    binary_unlock(binary);
}

/* The files may have been read since the next program began to write them. */
void jit_pid_reused(struct binary *binary)
{
    struct jit *jit = lock(binary);
    jit_map_hand_over(&jit->map, &jit->code, jit->ended_at);
    VEC_EACH(entry, &jit->code.entries)
        if (entry->time > jit->ended_at)
            jit_code_withdraw(&jit->code, entry);
    jit->afterwards_tried = true;
    binary_unlock(binary);
}

uint64_t jit_state(struct binary *binary, uint64_t time)
{
    struct jit *jit = lock(binary);
    if (time > jit->map.looked_at)
        look(binary);
    jit->code.placed_until = MAX(jit->code.placed_until, time);
    uint64_t state = jit_code_state(&jit->code, time);
    binary_unlock(binary);
    return state;
}

uint64_t jit_offset(struct binary *binary, uint64_t address, uint64_t time)
{
    uint64_t offset = jit_code_offset(&lock(binary)->code, address, time);
    binary_unlock(binary);
    return offset;
}

uint64_t offset_as_shown(struct binary *binary, uint64_t offset)
{
    if (!binary->jit || offset < JIT_OWN_OFFSETS)
        return offset;
    jit_code_find(&lock(binary)->code, offset, &offset);
    binary_unlock(binary);
    return offset;
}

void jit_tell(struct binary *binary, const uint64_t *offsets, size_t count, bool last,
              jit_entry_visitor *visit, void *context)
{
    jit_code_tell(&lock(binary)->code, offsets, count, last, visit, context);
    binary_unlock(binary);
}

void jit_carry(struct binary *binary, const struct jit_entry *entry)
{
    jit_code_add(&lock(binary)->code, *entry);
    binary_unlock(binary);
}

void jit_carry_line(struct binary *binary, struct jit_line line)
{
    jit_code_add_line(&lock(binary)->code, line);
    binary_unlock(binary);
}

bool jit_frames_at(struct binary *binary, uint64_t offset, struct jit_frames *frames)
{
    if (!binary->jit)
        return false;
    struct jit *jit = lock(binary);
    uint64_t address;
    const struct jit_entry *entry =
        jit->dump.position ? jit_code_find(&jit->code, offset, &address) : NULL;
    bool found = entry && entry->eh_frame.left;
    if (found)
        *frames = (struct jit_frames){
            .eh_frame = entry->eh_frame,
            .eh_frame_address = entry->start + roundup(entry->end - entry->start, 8),
            .address = address,
            .number = entry->offset - JIT_OWN_OFFSETS + (address - entry->start),
        };
    binary_unlock(binary);
    return found;
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    jit_code_free(&jit->code);
    jit_code_free(&jit->afterwards);
    jit_map_free(&jit->map);
    jit_dump_free(&jit->dump);
    free(jit);
}
