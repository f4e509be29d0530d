#include "unwind/rule_cache.h"

#include "symbol/binary_state.h"
#include "unwind/cfi.h"
#include "unwind/go_runtime.h"
#include "unwind/idioms.h"

enum { PLACES_MAX = 1 << 18, OFFSET_BITS = 40 };

static bool rule_in_image(struct rule *rule, enum arch arch, struct image *image, uint64_t offset,
                          bool exact)
{
    struct elf_file *file = image_file(image);
    uint64_t address;
    if (!file || file->header.e_machine != (arch == ARCH_ARM64 ? EM_AARCH64 : EM_X86_64) ||
        !elf_file_address(file, offset, &address))
        return false;
    if (signal_return_rule(rule, arch, file, offset, exact))
        return true;
    if (!cfi_rule(rule, arch, elf_file_eh_frame(file), address) &&
        !cfi_rule(rule, arch, image_debug_frame(image), address))
        return idiom_rule(rule, arch, file, offset, exact);
    mend_rule(rule, arch, file, offset);
    return true;
}

static const struct rule *work_out(struct rule_cache *cache, struct place place, bool exact)
{
    struct rule rule;
    rule_clear(&rule);
    struct image *image = binary_lock(place.binary);
    if (!image || !rule_in_image(&rule, cache->arch, image, place.offset, exact))
        frame_pointer_rule(&rule, cache->arch);
    bool is_go = image && image_file(image) && image_file(image)->is_go;
    binary_unlock(place.binary);
    if (is_go)
        mend_go_rule(&rule, place.binary, place.offset);
    uint32_t id = intern_bytes(&cache->rules, &rule, rule_size(&rule));
    return cache->rules.items.at[id].bytes;
}

const struct rule *rule_cache_load(struct rule_cache *cache, const struct space *space,
                                   uint64_t address, bool exact)
{
    static const struct rule not_code = {.kind = RULE_NOT_CODE};
    struct place place = space_locate(space, address);
    if (!place.binary)
        return &not_code;
    if (cache->by_place.len >= PLACES_MAX) {
        rule_cache_free(cache);
        memset(cache->slots, 0, sizeof cache->slots);
    }
    if (binary_is(place.binary, BINARY_GENERATED) || place.offset >> OFFSET_BITS)
        place.offset = (UINT64_C(1) << OFFSET_BITS) - 1; /* one rule does for all of it */
    uint64_t *kept = map_at(
        &cache->by_place, (binary_index(place.binary) << OFFSET_BITS | place.offset) << 1 | exact);
    if (!*kept)
        *kept = (uintptr_t)work_out(cache, place, exact);
    return (const struct rule *)*kept;
}

void rule_cache_free(struct rule_cache *cache)
{
    map_free(&cache->by_place);
    interner_free(&cache->rules);
}
