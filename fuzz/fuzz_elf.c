/* An ELF file, as a binary and as its own package of split DWARF: whatever tacho reads of it
 * itself, and all that it asks of libelf and libdw. */
#include <stdlib.h>

#include "fuzz.h"
#include "symbol/binary_state.h"
#include "symbol/debug_file.h"
#include "symbol/entry_point.h"
#include "symbol/symbolize.h"
#include "unwind/rule_cache.h"

enum { PID = 1, PLACES = 24, PLACES_WITH_RULES = 3, BASE = 1 << 20 };

/* Few rules, as reading code is slow and has a fuzzer of its own. */
static void ask_about(struct rule_cache *rules, const struct space *space, uint64_t offset,
                      uint64_t turn)
{
    static struct symbolized names;
    struct place place = space_locate(space, BASE + offset);
    symbolize(place.binary, place.offset, (struct symbolize_options){true, true}, &names);
    if (turn % (PLACES / PLACES_WITH_RULES) == 0 &&
        rule_cache_load(rules, space, BASE + offset, offset & 1)->saved_count > REGISTER_COUNT)
        abort();
}

static void read_as_binary(const char *path, const struct elf_file *file)
{
    static struct rule_cache rules;
    struct binaries *binaries = binaries_new(&(struct binaries_options){.live = true});
    struct spaces *spaces = spaces_new(binaries);
    spaces_map(spaces, &(struct new_mapping){PID, BASE, file->size, .path = path});
    const struct space *space = spaces_of(spaces, PID);
    struct binary *binary = space_locate(space, BASE).binary;
    struct elf_file *package;
    struct image *image = binary_lock(binary);
    if (image && image_file(image) && elf_file_open(&package, path) == 0) {
        image->package = dwarf_package_new(package, image->file);
        image->package_tried = true;
    }
    binary_unlock(binary);

    rules.arch = file->header.e_machine == EM_386       ? ARCH_I386
                 : file->header.e_machine == EM_AARCH64 ? ARCH_ARM64
                                                        : ARCH_X86_64;
    const struct segment *code = file->code.at;
    for (uint64_t i = 0; code && i < PLACES; i++)
        ask_about(&rules, space, code->offset + code->size - MIN(code->size / PLACES, 16) * i - 1,
                  i + file->size);
    rule_cache_free(&rules);
    spaces_free(spaces);
    binaries_free(binaries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct elf_file *file;
    if (elf_file_open(&file, path) < 0)
        return 0;
    read_as_binary(path, file);
    elf_file_close(debug_file_unpack(file));
    elf_file_close(file);
    entry_point_find(path, "outer", &(struct entry_point){0}, &(struct tacho_error){0});
    return 0;
}
