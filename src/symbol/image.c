#include "symbol/image.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/text.h"
#include "support/memory.h"
#include "symbol/debug_file.h"
#include "symbol/debuginfod.h"
#include "symbol/go_file.h"
#include "symbol/process_memory.h"

size_t path_length_undeleted(const char *path)
{
    static const char mark[] = " (deleted)";
    return strlen(path) - (text_ends_with(path, mark) ? strlen(mark) : 0);
}

static bool is_recorded_build(const struct image *image, const struct elf_file *file)
{
    if (image->build_id.size)
        return build_id_equal(&image->build_id, &file->build_id);
    /* An overlay file system puts the number of its layer in the upper bits. */
    return !image->inode || (uint32_t)image->inode == (uint32_t)file->status.st_ino;
}

/* Frees the path, which may be NULL. The most telling failure is the one that is kept. */
static bool try_path(struct image *image, char *path)
{
    int result = path ? elf_file_open(&image->file, path) : -ENOENT;
    free(path);
    if (image->file && is_recorded_build(image, image->file))
        return true;
    enum image_failure failure = IMAGE_MISSING;
    if (image->file)
        failure = IMAGE_OTHER_BUILD;
    else if (result == -ENOEXEC || result == -EINVAL)
        failure = IMAGE_NOT_ELF;
    else if (result == -EACCES)
        failure = IMAGE_DENIED;
    image->failure = MAX(image->failure, failure);
    elf_file_close(image->file);
    image->file = NULL;
    return false;
}

/* Reaches a file that was deleted, replaced, or is in another mount namespace. Only root may
 * follow map_files. */
static bool try_process(struct image *image)
{
    const struct file_user *user = &image->user;
    if (!user->pid)
        return false;
    enum image_failure failure = image->failure;
    bool identifiable = image->build_id.size || image->inode;
    bool found = try_path(image, text_format("/proc/%u/root%s", user->pid, image->path)) ||
                 try_path(image, text_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, user->pid,
                                             user->start, user->end)) ||
                 (identifiable && try_path(image, text_format("/proc/%u/exe", user->pid)));
    image->failure = failure;
    return found;
}

/* perf record keeps a copy of each sampled binary under ~/.debug. */
static bool try_copies(struct image *image)
{
    if (!image->build_id.size)
        return false;
    struct build_id_text id = build_id_format(&image->build_id);
    const char *home = getenv("HOME");
    if (home && try_path(image, text_format("%s/.debug/.build-id/%.2s/%s/%s", home, id.text,
                                            id.text + 2, image->is_vdso ? "vdso" : "elf")))
        return true;
    return image->may_download &&
           try_path(image, debuginfod_fetch(&image->build_id, FETCH_EXECUTABLE));
}

/* Every 64-bit process has the same one. */
static bool try_own_vdso(struct image *image)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return false;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    image->file = elf_file_from_bytes(bytes_copy(header, size), size);
    if (image->file &&
        (image->build_id.size ? is_recorded_build(image, image->file) : image->same_kernel))
        return true;
    elf_file_close(image->file);
    image->file = NULL;
    image->failure = IMAGE_OTHER_BUILD;
    return false;
}

/* That of 32-bit programs is only in their memory. */
static bool try_users_vdso(struct image *image)
{
    enum { SIZE_MAX_OF_VDSO = 1 << 20 };
    size_t size = MIN(image->user.end - image->user.start, SIZE_MAX_OF_VDSO);
    if (!image->user.pid || !size)
        return false;
    void *bytes = allocate(size, 1);
    image->file = elf_file_from_bytes(
        bytes, process_memory_read(image->user.pid, image->user.start, bytes, size));
    return image->file;
}

static bool try_original(struct image *image)
{
    if (image->is_vdso)
        return text_equal(image->path, VDSO32_PATH) ? try_users_vdso(image) : try_own_vdso(image);
    int length = (int)path_length_undeleted(image->path);
    return try_path(image, text_format("%s%.*s", image->root, length, image->path)) ||
           try_process(image);
}

struct elf_file *image_file(struct image *image)
{
    if (!image->file_tried && !try_original(image))
        try_copies(image);
    image->file_tried = true;
    return image->failure == IMAGE_OVERWRITTEN ? NULL : image->file;
}

void image_used_by(struct image *image, const struct file_user *user)
{
    if (image->file)
        return;
    image->user = *user;
    image->file_tried = false;
    if (image_file(image) && image_is_through_process(image)) {
        image->debug_tried = false;
        image_debug_file(image);
    }
}

bool image_is_through_process(const struct image *image)
{
    const char *path = image->file ? image->file->path : NULL;
    return image->user.pid && path && text_starts_with(path, "/proc/");
}

static struct debug_search search_of(const struct image *image, char **root)
{
    /* A file that was reached through a process has its debug files on that side too. */
    *root = image_is_through_process(image) ? text_format("/proc/%u/root", image->user.pid)
                                            : text_copy(image->root);
    return (struct debug_search){.root = *root, .may_download = image->may_download};
}

struct elf_file *image_debug_file(struct image *image)
{
    if (!image_file(image))
        return NULL;
    if (!image->debug_tried) {
        char *root;
        struct debug_search search = search_of(image, &root);
        image->debug = debug_file_find(image->file, image->path, &search);
        free(root);
    }
    image->debug_tried = true;
    return image->debug;
}

struct elf_file *image_unstripped_file(struct image *image)
{
    struct elf_file *file = image_file(image);
    if (!file)
        return NULL;
    if (!image->unstripped_tried) {
        if (!elf_file_section(file, ".symtab", NULL))
            file = image_debug_file(image);
        image->unstripped = file && elf_file_section(file, ".symtab", NULL) ? file : NULL;
    }
    image->unstripped_tried = true;
    return image->unstripped;
}

bool image_visit_symbols(struct image *image, elf_symbol_visitor *visit, void *context)
{
    struct elf_file *file = image_unstripped_file(image) ?: image_file(image);
    if (!file)
        return false;
    if (elf_symbols_visit(file, visit, context))
        return true;
    go_symbols_visit(file, visit, context);
    /* Fedora and others keep the symbols that are not exported in a compressed section. */
    if (!image->mini_debug_tried)
        image->mini_debug = debug_file_unpack(file);
    image->mini_debug_tried = true;
    return image->mini_debug && elf_symbols_visit(image->mini_debug, visit, context);
}

static struct elf_file *file_with_debug(struct image *image, const char *section)
{
    struct elf_file *file = image_file(image);
    if (file && !elf_file_has_debug(file, section))
        file = image_debug_file(image);
    return file && elf_file_has_debug(file, section) ? file : NULL;
}

Dwarf *image_dwarf(struct image *image)
{
    if (!image_file(image))
        return NULL;
    if (image->dwarf_tried)
        return image->dwarf;
    image->dwarf_tried = true;
    struct elf_file *file = file_with_debug(image, "info");
    if (!file || !elf_file_dwarf(file))
        return NULL;
    if (elf_file_section(file, ".gnu_debugaltlink", NULL)) {
        char *root;
        struct debug_search search = search_of(image, &root);
        image->shared_debug = debug_file_find_shared(file, &search);
        free(root);
        /* Left to itself, libdw would open the linked path, whatever is there. */
        if (!image->shared_debug || !elf_file_dwarf(image->shared_debug))
            return NULL;
        dwarf_setalt(file->dwarf, image->shared_debug->dwarf);
    }
    return image->dwarf = file->dwarf;
}

bool image_dwarf_lacks(struct image *image, const char *identifier)
{
    /* Short names and Go's are not in the section of strings, nor those of dwz and split units. */
    enum { DIRECT_NAME_MAX = 3 };
    struct elf_file *file = file_with_debug(image, "info");
    if (!file || file->dwarf_tried || strlen(identifier) <= DIRECT_NAME_MAX ||
        elf_file_section(file, ".gnu_debugaltlink", NULL) || elf_file_go_table(image->file))
        return false;
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, ".debug_str", &header);
    if (!section || !(header.sh_flags & SHF_COMPRESSED) || elf_compress(section, 0, 0) < 0)
        return false;
    const Elf_Data *strings = elf_getdata(section, NULL);
    return strings && strings->d_buf &&
           !memmem(strings->d_buf, strings->d_size, ".dwo", sizeof ".dwo") &&
           !memmem(strings->d_buf, strings->d_size, identifier, strlen(identifier));
}

struct dwarf_package *image_package(struct image *image)
{
    if (!image->package_tried && image_dwarf(image)) {
        char *root;
        struct debug_search search = search_of(image, &root);
        const struct elf_file *skeletons = file_with_debug(image, "info");
        struct elf_file *file = debug_file_find_package(skeletons, image->path, &search);
        image->package = file ? dwarf_package_new(file, skeletons) : NULL;
        free(root);
    }
    image->package_tried = true;
    return image->package;
}

Dwarf_CFI *image_debug_frame(struct image *image)
{
    if (!image_file(image))
        return NULL;
    if (!image->debug_frame_tried) {
        struct elf_file *file = file_with_debug(image, "frame");
        image->debug_frame = file ? dwarf_getcfi(elf_file_dwarf(file)) : NULL;
    }
    image->debug_frame_tried = true;
    return image->debug_frame;
}

void image_check(struct image *image)
{
    uint64_t now = clock_now_ns();
    if (!image->file || now - image->checked_at < NS_PER_MS)
        return;
    image->checked_at = now;
    if (elf_file_overwritten(image->file))
        image->failure = IMAGE_OVERWRITTEN;
}

void image_close(struct image *image)
{
    dwarf_package_free(image->package);
    elf_file_close(image->file);
    elf_file_close(image->debug);
    elf_file_close(image->shared_debug);
    elf_file_close(image->mini_debug);
    *image = (struct image){image->path,
                            image->root,
                            image->build_id,
                            image->inode,
                            .is_vdso = image->is_vdso,
                            .same_kernel = image->same_kernel,
                            .may_download = image->may_download};
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}
