#include "symbol/kernel_code.h"

#include <unistd.h>

#include "base/file.h"
#include "support/memory.h"
#include "symbol/name_source.h"

enum { KERNEL_FUNCTION_MAX = 1 << 20 };

/* Takes a binary that is locked. */
static bool is_running(struct binary *binary)
{
    struct build_id running = binary->names->running_build_id(binary);
    const struct build_id *recorded = &binary->image.build_id;
    return recorded->size && running.size ? build_id_equal(recorded, &running)
                                          : binary->options->same_kernel;
}

static bool read_exactly(int fd, void *bytes, size_t size, uint64_t position)
{
    return pread(fd, bytes, size, (off_t)position) == (ssize_t)size;
}

/* The file is a core dump, with a segment for each part of the kernel's memory. */
static bool read_core(int fd, uint64_t address, void *bytes, size_t size, unsigned *machine)
{
    Elf64_Ehdr header;
    if (!read_exactly(fd, &header, sizeof header, 0) || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    *machine = header.e_machine;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!read_exactly(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment))
            return false;
        uint64_t within = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && within < segment.p_filesz &&
            size <= segment.p_filesz - within)
            return read_exactly(fd, bytes, size, segment.p_offset + within);
    }
    return false;
}

/* How far the code lay above its present place. Returns NULL, or why it is not there now. */
static const char *find_shift(struct binary *binary, uint64_t *shift)
{
    struct binary *kernel = binaries_kernel(binary->owner);
    binary_lock(kernel);
    bool is_same = is_running(kernel);
    struct kernel_anchor anchor = kernel->anchor;
    binary_unlock(kernel);
    if (!is_same)
        return "another kernel is running now";
    if (!kallsyms_shift(&anchor, shift))
        return "it is not known where the kernel lies now";
    binary_lock(binary);
    is_same = binary == kernel || (!*shift && is_running(binary));
    binary_unlock(binary);
    return is_same ? NULL : "the module has been loaded anew";
}

const char *kernel_code(struct binary *binary, uint64_t start, uint64_t end,
                        struct machine_code *code)
{
    int fd = file_open_regular("/proc/kcore");
    if (fd < 0)
        return fd == -ENOENT ? "this machine has no /proc/kcore to read it from"
                             : "it takes root to read it from /proc/kcore";
    size_t size = MIN(end - start, KERNEL_FUNCTION_MAX);
    void *bytes = allocate(size, 1);
    uint64_t shift;
    const char *cause = find_shift(binary, &shift);
    if (!cause && !read_core(fd, start - shift, bytes, size, &code->machine))
        cause = "/proc/kcore does not have it";
    if (!cause) {
        binary_lock(binary);
        uint32_t kept = intern_bytes(&binary->texts, bytes, size);
        *code =
            (struct machine_code){binary->texts.items.at[kept].bytes, size, start, code->machine};
        binary_unlock(binary);
    }
    free(bytes);
    close(fd);
    return cause;
}
