#include "symbol/debug_file.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>

#include "support/memory.h"
#include "symbol/debuginfod.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { UNPACKED_MAX = 256 << 20 };

/* What the right file has: this build id, or if there is none, this checksum. */
struct wanted_file {
    struct build_id build_id;
    GElf_Word checksum;
    const struct elf_file *other_than;
};

static bool is_wanted(const struct elf_file *file, const struct wanted_file *wanted)
{
    if (file->status.st_ino == wanted->other_than->status.st_ino &&
        file->status.st_dev == wanted->other_than->status.st_dev)
        return false;
    if (wanted->build_id.size)
        return build_id_equal(&file->build_id, &wanted->build_id);
    return crc32_z(0, file->bytes, file->size) == wanted->checksum;
}

/* Frees the path, which may be NULL. */
static struct elf_file *try_path(const struct wanted_file *wanted, char *path)
{
    struct elf_file *file = NULL;
    if (path && elf_file_open(&file, path) == 0 && !is_wanted(file, wanted)) {
        elf_file_close(file);
        file = NULL;
    }
    free(path);
    return file;
}

static struct elf_file *by_build_id(const struct wanted_file *wanted, const char *root)
{
    if (!wanted->build_id.size)
        return NULL;
    struct build_id_text id = build_id_format(&wanted->build_id);
    struct elf_file *file =
        try_path(wanted, text_format("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id.text,
                                     id.text + 2));
    return file || !*root ? file : by_build_id(wanted, "");
}

static struct elf_file *by_download(const struct wanted_file *wanted,
                                    const struct debug_search *search)
{
    if (!search->may_download || !wanted->build_id.size)
        return NULL;
    return try_path(wanted, debuginfod_fetch(&wanted->build_id, FETCH_DEBUG_FILE));
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static struct elf_file *by_link(const struct wanted_file *wanted, const char *root,
                                const char *path, const char *link)
{
    static const struct {
        const char *before, *after; /* the binary's own folder */
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    struct elf_file *file = NULL;
    for (size_t i = 0; link && !file && i < COUNT_OF(places); i++)
        file = try_path(wanted, text_format("%s%s%.*s%s%s", root, places[i].before,
                                            folder_length(path), path, places[i].after, link));
    return file;
}

struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
                                 const struct debug_search *search)
{
    struct wanted_file wanted = {.build_id = file->build_id, .other_than = file};
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &wanted.checksum);
    struct elf_file *found = by_build_id(&wanted, search->root);
    if (!found)
        found = by_link(&wanted, search->root, path, link);
    return found ? found : by_download(&wanted, search);
}

struct elf_file *debug_file_find_shared(struct elf_file *file, const struct debug_search *search)
{
    const char *link;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(elf_file_dwarf(file), &link, &id);
    if (id_size <= 0)
        return NULL;
    struct wanted_file wanted = {.build_id = build_id_from(id, (size_t)id_size),
                                 .other_than = file};
    struct elf_file *found = by_build_id(&wanted, search->root);
    if (!found && *link == '/')
        found = try_path(&wanted, text_format("%s%s", search->root, link));
    char *real_path = found || !file->path ? NULL : realpath(file->path, NULL);
    if (real_path)
        found = try_path(&wanted, text_format("%.*s%s", folder_length(real_path), real_path, link));
    free(real_path);
    return found ? found : by_download(&wanted, search);
}

struct elf_file *debug_file_find_package(const struct elf_file *skeletons, const char *path,
                                         const struct debug_search *search)
{
    char *paths[] = {text_format("%s%s.dwp", search->root, path),
                     text_format("%s.dwp", skeletons->path ?: path),
                     text_format("%s" DEBUG_FOLDER "%s.dwp", search->root, path)};
    struct elf_file *file = NULL;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!file)
            elf_file_open(&file, paths[i]);
        free(paths[i]);
    }
    return file;
}

struct elf_file *debug_file_unpack(const struct elf_file *file)
{
    Elf_Data *packed = elf_rawdata(elf_file_section(file, ".gnu_debugdata", NULL), NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || lzma_stream_decoder(&stream, UNPACKED_MAX, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    uint8_t *bytes = NULL;
    lzma_ret result = LZMA_OK;
    for (size_t room = 64 << 10; result == LZMA_OK && room <= UNPACKED_MAX; room *= 2) {
        bytes = reallocate(bytes, room, 1);
        stream.next_out = bytes + stream.total_out;
        stream.avail_out = room - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    size_t size = stream.total_out;
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return elf_file_from_bytes(bytes, size);
    free(bytes);
    return NULL;
}
