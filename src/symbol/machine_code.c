#include "symbol/machine_code.h"

#include "symbol/binary_state.h"
#include "symbol/kernel_code.h"
#include "symbol/plt.h"

/* Locks the binary. */
static struct elf_file *lock_file(struct binary *binary)
{
    struct image *image = binary_lock(binary);
    return image ? image_file(image) : NULL;
}

static const char *why_no_file(struct binary *binary)
{
    if (binary_is(binary, BINARY_INTERPRETED))
        return "it is interpreted";
    if (binary_is(binary, BINARY_GENERATED))
        return "it was generated at run time";
    return binary_absence(binary) ?: "its code is in no file at hand";
}

const char *binary_code(struct binary *binary, uint64_t start, uint64_t end,
                        struct machine_code *code)
{
    *code = (struct machine_code){0};
    if (binary_is(binary, BINARY_IN_KERNEL))
        return kernel_code(binary, start, end, code);
    const struct elf_file *file = lock_file(binary);
    if (file) {
        VEC_EACH(segment, &file->code) {
            if (start - segment->offset >= segment->size || start >= MIN(end, file->size))
                continue;
            uint64_t within = start - segment->offset;
            *code = (struct machine_code){file->bytes + start,
                                          MIN(MIN(end, file->size) - start, segment->size - within),
                                          segment->address + within, file->header.e_machine};
        }
    }
    binary_unlock(binary);
    return code->size ? NULL : file ? "its file has no code there" : why_no_file(binary);
}

bool binary_linked_address(struct binary *binary, uint64_t offset, uint64_t *address)
{
    const struct elf_file *file = lock_file(binary);
    *address = offset;
    bool known =
        file ? elf_file_address(file, offset, address) : !binary_is(binary, BINARY_ON_DISK);
    binary_unlock(binary);
    return known;
}

bool binary_linked_offset(struct binary *binary, uint64_t address, uint64_t *offset)
{
    const struct elf_file *file = lock_file(binary);
    *offset = address;
    bool known = file ? elf_file_offset(file, address, offset) : !binary_is(binary, BINARY_ON_DISK);
    binary_unlock(binary);
    return known;
}

const char *binary_slot_symbol(struct binary *binary, uint64_t slot)
{
    const struct elf_file *file = lock_file(binary);
    uint64_t resolver = 0;
    const char *name =
        file ? plt_target(file, &(struct plt_stub){.got_slot = slot}, &resolver) : NULL;
    name = name ? binary_keep_text(binary, name) : NULL;
    uint64_t offset;
    bool is_own = resolver && elf_file_offset(file, resolver, &offset);
    binary_unlock(binary);
    struct function function;
    return is_own && binary_function(binary, offset, &function) ? function.name : name;
}
