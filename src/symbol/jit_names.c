/* The names and lines of generated code, from the files that its runtime writes. */
#include <errno.h>

#include "base/file.h"
#include "support/memory.h"
#include "symbol/jit_spelling.h"
#include "symbol/jit_state.h"
#include "symbol/name_source.h"

/* Of /tmp/perf-PID.map, or 0. */
static uint32_t jit_pid(const char *path)
{
    const char *dash = strrchr(path, '-');
    return dash ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
}

static char *jit_title(const struct binary_key *key)
{
    return text_format(JIT_TITLE "%u", jit_pid(key->path));
}

static void start_jit(struct binary *binary)
{
    struct jit *jit = binary->jit = NEW(struct jit);
    jit->pid = jit_pid(binary->key.path);
    jit->writer = jit_writer_of(binary->options->live ? jit->pid : 0);
    char *path = text_format("%s%s", binary->options->symfs, binary->key.path);
    char *own_path = text_format(JIT_MAP_PATH, jit->writer.inner_pid);
    jit->map.file = jit_file_new(&jit->writer, path, own_path);
    free(own_path);
    free(path);
}

static const struct jit_entry *find_afterwards(struct jit *jit, uint64_t address)
{
    if (!jit->afterwards_tried) {
        jit_file_reopen(&jit->map.file);
        jit_map_follow(&jit->map, &jit->afterwards, 0);
        close_fd(&jit->map.file.fd);
        jit->afterwards_tried = true;
    }
    return jit_code_find(&jit->afterwards, address, &address);
}

static enum lack lack_of(const struct binary *binary)
{
    const struct jit *jit = binary->jit;
    if (jit->map.file.failure == -EPERM || jit->dump.file.failure == -EPERM)
        return LACK_UNTRUSTED_JIT_FILE;
    if (jit->map.file.failure == -EFBIG)
        return LACK_HUGE_JIT_MAP;
    bool has_names = jit->code.entries.len || jit->afterwards.entries.len || binary->carried.added;
    return has_names ? LACK_NO_SYMBOL : LACK_JIT_MAP;
}

static struct function find_in_jit(struct binary *binary, struct name_tables *tables UNUSED,
                                   uint64_t offset)
{
    struct jit *jit = binary->jit;
    uint64_t address;
    const struct jit_entry *entry = jit_code_find(&jit->code, offset, &address);
    if (!entry && !binary->options->live)
        entry = find_afterwards(jit, address);
    if (!entry)
        return function_lacking(binary, lack_of(binary));
    uint64_t shift = offset - address;
    return (struct function){entry->start + shift, entry->end + shift, entry->name};
}

static size_t describe_in_jit(struct binary *binary, uint64_t offset, struct source_frame *frames)
{
    binary_lock(binary);
    const struct jit_code *code = &binary->jit->code;
    uint64_t address;
    const struct jit_entry *entry = jit_code_find(code, offset, &address);
    const struct jit_line *line = entry ? jit_code_line(code, entry, address) : NULL;
    if (line)
        frames[0] = (struct source_frame){entry->name, line->file, line->number};
    binary_unlock(binary);
    return line != NULL;
}

const struct name_source jit_names = {
    .traits = BINARY_GENERATED,
    .find = find_in_jit,
    .describe = describe_in_jit,
    .title = jit_title,
    .start = start_jit,
};
