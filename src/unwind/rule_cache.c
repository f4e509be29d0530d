#include "unwind/rule_cache.h"

#include "support/memory.h"
#include "symbol/binary_state.h"
#include "symbol/eh_frame.h"
#include "symbol/go_file.h"
#include "unwind/cfi.h"
#include "unwind/code_rule.h"
#include "unwind/go_runtime.h"
#include "unwind/idioms.h"
#include "unwind/jit_rules.h"
#include "unwind/trampoline.h"

enum { PLACES_MAX = 1 << 18, OFFSET_BITS = 40 };

struct shared_rules {
    pthread_mutex_t lock;
    struct map by_place; /* the numbers of rules */
    struct interner rules;
};

static struct elf_file *file_for(enum arch arch, struct image *image)
{
    struct elf_file *file = image ? image_file(image) : NULL;
    return file && file->header.e_machine == elf_machine_of(arch) ? file : NULL;
}

static bool rule_in_eh_frame(struct rule *rule, enum arch arch, struct elf_file *file,
                             uint64_t address)
{
    struct elf_file *frames;
    for (unsigned i = 0; (frames = elf_file_frame_table(file, i)); i++)
        if (cfi_rule(rule, arch, elf_file_eh_frame(frames), address))
            return true;
    return false;
}

/* Go's code keeps a frame pointer, and moves between stacks in ways that only Go can tell. */
static bool rule_by_reading(struct rule *rule, enum arch arch, const struct elf_file *file,
                            uint64_t offset, bool exact)
{
    return !file->is_go &&
           code_rule(rule, &(struct code){arch, file->bytes, file->size}, offset + !exact, exact);
}

static bool follows_no_call(const struct rule *rule, enum arch arch, const struct elf_file *file,
                            uint64_t offset)
{
    struct instruction call;
    return rule->kind != RULE_SIGNAL && rule->kind != RULE_OUTERMOST && !file->is_go &&
           !code_has_before(&(struct code){arch, file->bytes, file->size}, offset + 1, CALL_FLOWS,
                            &call);
}

static bool rule_in_image(struct rule *rule, enum arch arch, struct image *image, uint64_t offset,
                          bool exact)
{
    struct elf_file *file = image_file(image);
    uint64_t address;
    if (!elf_file_address(file, offset, &address))
        return false;
    if (signal_return_rule(rule, arch, file, offset, exact) ||
        go_rule(rule, arch, file, offset, exact))
        return true;
    if (!rule_in_eh_frame(rule, arch, file, address) &&
        !cfi_rule(rule, arch, image_debug_frame(image), address))
        return idiom_rule(rule, arch, file, offset, exact) ||
               rule_by_reading(rule, arch, file, offset, exact);
    mend_rule(rule, arch, file, offset);
    return true;
}

static const struct rule *keep(struct rule_cache *cache, const struct rule *rule)
{
    uint32_t id = intern_bytes(&cache->rules, rule, rule_size(rule));
    return cache->rules.items.at[id].bytes;
}

static const struct rule *work_out(struct rule_cache *cache, struct place place, bool exact,
                                   const struct jit_frames *generated)
{
    struct rule rule;
    rule_clear(&rule);
    struct image *image = binary_lock(place.binary);
    struct elf_file *file = file_for(cache->arch, image);
    bool found = generated ? jit_rule(&rule, cache->arch, generated)
                           : file && rule_in_image(&rule, cache->arch, image, place.offset, exact);
    if (!found)
        frame_pointer_rule(&rule, cache->arch);
    rule.lacks_file = image && !file && image->failure != IMAGE_NOT_ELF;
    rule.follows_no_call =
        file && !exact && follows_no_call(&rule, cache->arch, file, place.offset);
    bool is_old_go = file && file->is_go && (cache->arch == ARCH_I386 || !elf_file_go_table(file));
    binary_unlock(place.binary);
    if (is_old_go)
        mend_go_rule(&rule, place.binary, place.offset);
    return keep(cache, &rule);
}

/* Sharing. */

struct shared_rules *shared_rules_new(void)
{
    struct shared_rules *shared = NEW(struct shared_rules);
    pthread_mutex_init(&shared->lock, NULL);
    return shared;
}

void shared_rules_free(struct shared_rules *shared)
{
    if (!shared)
        return;
    pthread_mutex_destroy(&shared->lock);
    map_free(&shared->by_place);
    interner_free(&shared->rules);
    free(shared);
}

/* Or NULL. */
static const struct rule *borrow(struct rule_cache *cache, uint64_t key)
{
    struct shared_rules *shared = cache->shared;
    if (!shared)
        return NULL;
    pthread_mutex_lock(&shared->lock);
    const uint64_t *id = map_find(&shared->by_place, key);
    const struct rule *rule = id ? keep(cache, shared->rules.items.at[*id].bytes) : NULL;
    pthread_mutex_unlock(&shared->lock);
    return rule;
}

static const struct rule *share(struct shared_rules *shared, uint64_t key, const struct rule *rule)
{
    if (!shared)
        return rule;
    pthread_mutex_lock(&shared->lock);
    if (shared->by_place.len >= PLACES_MAX) {
        map_clear(&shared->by_place);
        interner_clear(&shared->rules);
    }
    *map_at(&shared->by_place, key) = intern_bytes(&shared->rules, rule, rule_size(rule));
    pthread_mutex_unlock(&shared->lock);
    return rule;
}

/* Loading. */

/* NULL for any other generated code. */
static const struct rule *find_trampoline(struct rule_cache *cache, struct place place)
{
    uint64_t key = hash_u64(hash_u64(place.offset) ^ place.binary->serial);
    const uint64_t *known = map_find(&cache->by_place, key);
    if (known)
        return (const struct rule *)*known;
    struct rule rule;
    rule_clear(&rule);
    const struct rule *kept =
        trampoline_rule(&rule, place, cache->read_memory, cache->tid) ? keep(cache, &rule) : NULL;
    *map_at(&cache->by_place, key) = (uintptr_t)kept;
    return kept;
}

const struct rule *rule_cache_load(struct rule_cache *cache, const struct space *space,
                                   uint64_t address, bool exact)
{
    static const struct rule not_code = {.kind = RULE_NOT_CODE, .follows_no_call = true};
    struct place place = space_locate(space, address);
    if (!place.binary)
        return &not_code;
    uint64_t era = binaries_era(place.binary->owner);
    if (cache->by_place.len >= PLACES_MAX || cache->era != era) {
        cache->era = era;
        rule_cache_free(cache);
        memset(cache->slots, 0, sizeof cache->slots);
    }
    struct jit_frames frames;
    bool is_described =
        jit_frames_at(place.binary, place.offset, &frames) && !(frames.number >> OFFSET_BITS);
    const struct rule *trampoline =
        !is_described && cache->arch == ARCH_X86_64 && binary_is(place.binary, BINARY_GENERATED)
            ? find_trampoline(cache, place)
            : NULL;
    if (trampoline)
        return trampoline;
    if (is_described)
        place.offset = frames.number;
    else if (binary_is(place.binary, BINARY_GENERATED) || place.offset >> OFFSET_BITS)
        place.offset = (UINT64_C(1) << OFFSET_BITS) - 1; /* one rule does for all of it */
    uint64_t key = (place.binary->serial << OFFSET_BITS | place.offset) << 1 | exact;
    uint64_t *kept = map_at(&cache->by_place, key);
    if (!*kept)
        *kept = (uintptr_t)borrow(cache, key);
    if (!*kept)
        *kept = (uintptr_t)share(cache->shared, key,
                                 work_out(cache, place, exact, is_described ? &frames : NULL));
    return (const struct rule *)*kept;
}

void rule_cache_free(struct rule_cache *cache)
{
    map_free(&cache->by_place);
    interner_free(&cache->rules);
}
