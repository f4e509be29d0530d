#include "symbol/eh_frame.h"

#include <errno.h>

#include "base/cursor.h"
#include "support/memory.h"
#include "symbol/section_view.h"

/* Makes the zeros that end a table part of its last entry, where they are instructions to do
 * nothing. Entries hold distances to one another and to the code, so none may move. */
static void join_tables(uint8_t *bytes, size_t size)
{
    struct cursor rest = cursor_over(bytes, size);
    uint8_t *last = NULL;
    for (uint32_t length = 0; rest.left >= sizeof length;) {
        uint8_t *entry = bytes + size - rest.left;
        length = take_u32(&rest);
        if (length) {
            last = take_bytes(&rest, length) ? entry : NULL;
        } else if (last) {
            length = (uint32_t)(entry - last);
            memcpy(last, &length, sizeof length);
        }
    }
}

static struct elf_file *joined_copy(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(file, name, &header), NULL);
    if (!data || !data->d_buf)
        return NULL;
    uint8_t *bytes = bytes_copy(data->d_buf, data->d_size);
    join_tables(bytes, data->d_size);
    struct elf_file *copy = elf_file_of_sections(
        file, &(struct section_view){".eh_frame", bytes, data->d_size, header.sh_addr}, 1);
    if (copy)
        copy->owned_section = bytes;
    else
        free(bytes);
    return copy;
}

static bool was_rewritten(const struct elf_file *file)
{
    return elf_file_section(file, ".bolt.org.eh_frame", NULL) ||
           elf_file_section(file, ".note.bolt_info", NULL);
}

struct elf_file *elf_file_frame_table(struct elf_file *file, unsigned index)
{
    if (!file->frame_tables_tried && was_rewritten(file)) {
        file->frame_tables[0] = joined_copy(file, ".eh_frame");
        file->frame_tables[1] = joined_copy(file, ".bolt.org.eh_frame");
    }
    file->frame_tables_tried = true;
    if (!file->frame_tables[0])
        return index ? NULL : file;
    return index < COUNT_OF(file->frame_tables) ? file->frame_tables[index] : NULL;
}

Dwarf_CFI *elf_file_eh_frame(struct elf_file *file)
{
    if (!file->eh_frame_tried) {
        errno = 0;
        file->eh_frame = unless_out_of_memory(dwarf_getcfi_elf(file->elf));
    }
    file->eh_frame_tried = true;
    return file->eh_frame;
}
