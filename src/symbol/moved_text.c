#include "symbol/moved_text.h"

#include "base/text.h"
#include "support/memory.h"
#include "symbol/image.h"
#include "symbol/process_memory.h"

enum { SMALLEST_PAGE = 4096, HUGE_PAGE = 2 << 20, COMPARED_SIZE = 64 };

static bool is_memory(const char *path)
{
    return !*path || text_starts_with(path, "//anon") || text_starts_with(path, "[anon") ||
           text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/zero");
}

bool may_hold_moved_text(const char *path)
{
    return is_memory(path) || path[path_length_undeleted(path)]; /* as those of hugetlbfs are */
}

bool moves_text(const struct new_mapping *mapping, uint64_t start, uint64_t end, bool is_program)
{
    bool is_huge = (mapping->start | mapping->size) % HUGE_PAGE == 0;
    bool is_inside = mapping->start >= start && mapping->start + mapping->size <= end;
    return is_huge + is_inside + is_program >= 2 && !mapping->build_id.size &&
           (is_huge ? may_hold_moved_text(mapping->path) : is_memory(mapping->path));
}

/* A process that may not be read is taken at its layout's word. */
static bool holds_code(const struct elf_file *file, const struct segment *code, uint64_t bias,
                       const struct new_mapping *mapping)
{
    uint64_t start = MAX(mapping->start, code->address + bias);
    uint64_t end = MIN(mapping->start + mapping->size, code->address + bias + code->size);
    if (end < start + COMPARED_SIZE)
        return false;
    uint8_t bytes[COMPARED_SIZE];
    uint64_t address = start + (end - start - sizeof bytes) / 2;
    uint64_t offset = address - bias - code->address + code->offset;
    return offset < file->size && file->size - offset >= sizeof bytes &&
           (process_memory_read(mapping->pid, address, bytes, sizeof bytes) < sizeof bytes ||
            memcmp(bytes, file->bytes + offset, sizeof bytes) == 0);
}

static bool restore_from(const struct elf_file *file, struct new_mapping *mapping,
                         const struct new_mapping *neighbour)
{
    GElf_Phdr loaded;
    for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &loaded); i++) {
        uint64_t first_page = loaded.p_offset & -(uint64_t)SMALLEST_PAGE;
        if (loaded.p_type != PT_LOAD || neighbour->file_offset < first_page ||
            neighbour->file_offset >= loaded.p_offset + loaded.p_filesz)
            continue;
        uint64_t bias =
            neighbour->start - neighbour->file_offset + loaded.p_offset - loaded.p_vaddr;
        VEC_EACH(code, &file->code) {
            if (!holds_code(file, code, bias, mapping))
                continue;
            mapping->file_offset = mapping->start - bias - code->address + code->offset;
            mapping->path = neighbour->path;
            mapping->inode = neighbour->inode;
            return true;
        }
    }
    return false;
}

bool restore_moved_text(struct new_mapping *mapping, const struct new_mapping *neighbour)
{
    if (!neighbour->inode)
        return false;
    struct image image = {.path = neighbour->path, .root = "", .inode = neighbour->inode};
    image_used_by(&image, &(struct file_user){neighbour->pid, neighbour->start,
                                              neighbour->start + neighbour->size});
    bool restored = image.file && restore_from(image.file, mapping, neighbour);
    image_close(&image);
    return restored;
}
