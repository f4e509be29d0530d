#include "replay/carried.h"

#include "base/text.h"
#include "perfdata/format.h"
#include "support/bytes.h"
#include "support/protobuf.h"
#include "symbol/carried_source.h"
#include "symbol/jit.h"

bool take_listed_build_id(struct cursor *entries, struct listed_build_id *listed)
{
    while (entries->left) {
        struct build_id_entry entry;
        take_into(entries, &entry, sizeof entry);
        struct cursor rest = take_cursor(entries, entry.header.size - sizeof entry);
        size_t size = entry.header.misc & MISC_BUILD_ID_SIZE ? entry.size : sizeof entry.bytes;
        unsigned mode = entry.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
        *listed = (struct listed_build_id){
            take_string(&rest), build_id_from(entry.bytes, MIN(size, sizeof entry.bytes)),
            mode == PERF_RECORD_MISC_KERNEL};
        if (!rest.overrun && mode <= PERF_RECORD_MISC_USER)
            return true;
    }
    return false;
}

void carry_build_ids(struct binaries *binaries, struct cursor entries)
{
    for (struct listed_build_id listed; take_listed_build_id(&entries, &listed);)
        binaries_expect(binaries, listed.path, &listed.id);
}

static struct binary *binary_of(struct binaries *binaries, const struct extra_functions *extra)
{
    struct binary_key key = {
        .kind = extra->kind,
        .path = extra->path,
        .build_id = build_id_from(extra->build_id, extra->build_id_size),
        .inode = extra->inode,
    };
    return binaries_get(binaries, &key);
}

void carry_source(struct binaries *binaries, struct extra_functions *source)
{
    if (source->kind != BINARY_FILE)
        return;
    struct binary *binary = binary_of(binaries, source);
    binary_carry_source(binary, 0, NULL);
    for (struct carried_frame next; extra_next_frame(source, &next);)
        binary_carry_source(binary, next.offset,
                            &(struct source_frame){next.function, next.file, (unsigned)next.line});
}

void carry_functions(struct binaries *binaries, struct extra_functions *functions)
{
    if (functions->kind >= BINARY_KINDS)
        return;
    VEC(struct function) list = {0};
    for (struct carried_function next; extra_next_function(functions, &next);)
        VEC_PUSH(&list, {next.start, next.end, next.name});
    binary_carry(binary_of(binaries, functions), list.at, list.len);
    VEC_FREE(&list);
}

void carry_jit_code(struct binaries *binaries, struct extra_functions *code)
{
    struct binary *binary =
        binaries_get(binaries, &(struct binary_key){BINARY_JIT, code->path, .inode = code->inode});
    for (struct carried_jit_item item; extra_next_jit_item(code, &item);) {
        if (item.kind == CARRIED_LINE)
            jit_carry_line(binary, (struct jit_line){(uint32_t)item.start, (uint32_t)item.size,
                                                     *item.text ? item.text : NULL});
        else if (item.kind == CARRIED_MAP_CODE || item.kind == CARRIED_DUMP_CODE)
            jit_carry(binary,
                      &(struct jit_entry){item.start, item.start + item.size, item.time, item.text,
                                          .is_from_dump = item.kind == CARRIED_DUMP_CODE});
    }
}

#define ANDROID_LINKER_PREFIX "__dl_" /* on all its symbols, which hides their mangling */

enum simpleperf_file_type { SIMPLEPERF_KERNEL, SIMPLEPERF_MODULE, SIMPLEPERF_ELF, SIMPLEPERF_DEX };

struct listed_file {
    VEC(struct function) functions;
    uint64_t type, lowest_address, its_offset;
    const struct binary *given_to[4]; /* a path is mapped with its inode and without */
};

static const char *take_counted_text(struct listed_files *files, struct cursor field)
{
    return interned_text(&files->texts, intern_bytes(&files->texts, field.at, field.left));
}

static const char *take_plain_file(struct cursor c, struct listed_file *file)
{
    const char *path = take_string(&c);
    file->type = take_u32(&c);
    file->lowest_address = take_u64(&c);
    for (uint32_t left = take_u32(&c); left && c.left; left--) {
        uint64_t start = take_u64(&c), size = take_u32(&c);
        VEC_PUSH(&file->functions, {start, start + size, take_string(&c)});
    }
    /* Older releases leave the offset out: their code was at its own offset in the file. */
    file->its_offset = c.left >= sizeof(uint64_t) ? take_u64(&c) : file->lowest_address;
    return path;
}

static struct function take_proto_function(struct listed_files *files, struct cursor c)
{
    enum { ADDRESS = 1, SIZE, NAME };
    struct function function = {.name = ""};
    for (struct proto_field field; take_field(&c, &field);) {
        if (field.number == ADDRESS)
            function.start = field.value;
        else if (field.number == SIZE)
            function.end = field.value;
        else if (field.number == NAME)
            function.name = take_counted_text(files, field.bytes);
    }
    function.end += function.start;
    return function;
}

static const char *take_proto_file(struct listed_files *files, struct cursor c,
                                   struct listed_file *file)
{
    enum { PATH = 1, TYPE, LOWEST_ADDRESS, SYMBOL, ELF_FILE = 6 };
    const char *path = "";
    for (struct proto_field field, inner; take_field(&c, &field);) {
        if (field.number == PATH)
            path = take_counted_text(files, field.bytes);
        else if (field.number == TYPE)
            file->type = field.value;
        else if (field.number == LOWEST_ADDRESS)
            file->lowest_address = field.value;
        else if (field.number == SYMBOL)
            VEC_PUSH(&file->functions, take_proto_function(files, field.bytes));
        else if (field.number == ELF_FILE && take_field(&field.bytes, &inner))
            file->its_offset = inner.value;
    }
    return path;
}

static void turn_addresses_to_offsets(struct listed_file *file)
{
    uint64_t shift = file->type == SIMPLEPERF_ELF ? file->its_offset - file->lowest_address : 0;
    VEC_EACH(function, &file->functions) {
        function->start += shift;
        function->end += shift;
        if (text_starts_with(function->name, ANDROID_LINKER_PREFIX))
            function->name += strlen(ANDROID_LINKER_PREFIX);
    }
}

void listed_files_read(struct listed_files *files, struct cursor feature, bool is_protobuf)
{
    while (feature.left) {
        struct cursor entry = take_cursor(&feature, take_u32(&feature));
        struct listed_file file = {0};
        const char *path =
            is_protobuf ? take_proto_file(files, entry, &file) : take_plain_file(entry, &file);
        if (!file.functions.len)
            continue;
        turn_addresses_to_offsets(&file);
        VEC_PUSH(&files->files, file);
        *map_at(&files->file_of_path, intern(&files->texts, path)) = files->files.len - 1;
    }
}

void listed_files_carry(struct listed_files *files, const char *path, struct binary *binary)
{
    const uint64_t *index =
        map_find(&files->file_of_path, interner_find(&files->texts, path, strlen(path)));
    struct listed_file *file = index ? &files->files.at[*index] : NULL;
    for (size_t i = 0; file && i < COUNT_OF(file->given_to) && file->given_to[i] != binary; i++) {
        if (!file->given_to[i]) {
            file->given_to[i] = binary;
            binary_carry(binary, file->functions.at, file->functions.len);
            return;
        }
    }
}

void listed_files_free(struct listed_files *files)
{
    VEC_EACH(file, &files->files)
        VEC_FREE(&file->functions);
    VEC_FREE(&files->files);
    map_free(&files->file_of_path);
    interner_free(&files->texts);
}
