#include "record/places.h"

#include "perfdata/extras.h"
#include "support/map.h"
#include "support/parallel.h"

enum { CACHE_SIZE = 8192, BRANCH_WORDS = 3 };

struct cached_place {
    uint64_t address;
    uint64_t version : 63;
    bool in_focus : 1;
};

struct places {
    struct binaries *binaries;
    struct focus *focus;
    VEC(struct map) offsets; /* by binary; the value is an enum focus_verdict */
    struct cached_place cache[CACHE_SIZE];
};

enum focus_verdict { UNSEEN, OUT_OF_FOCUS, IN_FOCUS };

struct places *places_new(struct binaries *binaries, struct focus *focus)
{
    struct places *places = NEW(struct places);
    places->binaries = binaries;
    places->focus = focus;
    return places;
}

void places_free(struct places *places)
{
    VEC_EACH(offsets, &places->offsets)
        map_free(offsets);
    VEC_FREE(&places->offsets);
    free(places);
}

static bool add_place(struct places *places, struct place place)
{
    if (!place.binary)
        return false;
    while (places->offsets.len <= binary_index(place.binary))
        VEC_PUSH(&places->offsets, {0});
    uint64_t *verdict = map_at(&places->offsets.at[binary_index(place.binary)], place.offset);
    if (*verdict == UNSEEN)
        *verdict = places->focus && focus_covers(places->focus, place) ? IN_FOCUS : OUT_OF_FOCUS;
    return *verdict == IN_FOCUS;
}

struct places_walk {
    struct places *places;
    const struct space *space;
    uint64_t version;
    bool in_focus;
};

static void enter(struct places_walk *walk, struct spaces *spaces, uint32_t pid)
{
    walk->space = spaces_of(spaces, pid);
    walk->version = space_version(walk->space);
}

static inline void visit(struct places_walk *walk, uint64_t address)
{
    struct cached_place *cached = &walk->places->cache[hash_u64(address) % CACHE_SIZE];
    if (unlikely(cached->address != address || cached->version != walk->version))
        *cached = (struct cached_place){
            address, walk->version, add_place(walk->places, space_locate(walk->space, address))};
    walk->in_focus |= cached->in_focus;
}

bool places_add_sample(struct places *places, struct spaces *spaces, const struct sample *sample)
{
    struct places_walk walk = {.places = places};
    uint32_t pid = sample->origin.pid;
    bool in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    enter(&walk, spaces, in_kernel ? KERNEL_PID : pid);
    visit(&walk, sample->ip);

    /* All but the first frame of each context are return addresses. */
    bool is_return = false;
    for (uint64_t i = 0, context = 0; i < sample->callchain.count; i++) {
        uint64_t word = word_at(sample->callchain, i);
        if (likely(word < PERF_CONTEXT_MAX)) {
            visit(&walk, word - is_return);
            is_return = true;
        } else if (word != context) {
            context = word;
            enter(&walk, spaces, context == PERF_CONTEXT_KERNEL ? KERNEL_PID : pid);
            is_return = false;
        }
    }
    if (sample->branches.count)
        enter(&walk, spaces, pid);
    for (uint64_t i = 0; i < sample->branches.count; i += BRANCH_WORDS) {
        visit(&walk, word_at(sample->branches, i));
        visit(&walk, word_at(sample->branches, i + 1));
    }
    return walk.in_focus || !places->focus;
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void put_functions(struct bytes *extras, const struct binary_key *key,
                          const struct function *functions, size_t count)
{
    VEC(struct carried_function) distinct = {0};
    for (const struct function *f = functions, *last = NULL; f < functions + count; f++) {
        if (f->name && !(last && last->start == f->start && last->end == f->end)) {
            VEC_PUSH(&distinct, {f->start, f->end, f->name});
            last = f;
        }
    }
    struct extra_functions binary = {.kind = (uint8_t)key->kind,
                                     .build_id_size = key->build_id.size,
                                     .build_id = key->build_id.bytes,
                                     .inode = key->inode,
                                     .path = key->path};
    extra_put_functions(extras, &binary, distinct.at, distinct.len);
    VEC_FREE(&distinct);
}

static void describe_functions(struct binary *binary, const struct map *seen, struct bytes *extras)
{
    VEC(uint64_t) offsets = {0};
    struct map_slot entry;
    for (size_t at = 0; map_next(seen, &at, &entry);)
        VEC_PUSH(&offsets, entry.key);
    VEC_SORT(&offsets, by_value);
    struct function *functions = allocate(offsets.len, sizeof *functions);
    binary_functions(binary, offsets.at, offsets.len, functions);
    put_functions(extras, binary_key(binary), functions, offsets.len);
    free(functions);
    VEC_FREE(&offsets);
}

static bool is_in_kernel(const struct binary *binary)
{
    return binary_key(binary)->kind == BINARY_KERNEL || binary_key(binary)->kind == BINARY_MODULE;
}

/* Not the vDSO's: perf would then look for it in its own cache, and not in its memory. */
static void describe_build_id(struct binary *binary, struct features *features)
{
    const struct binary_key *key = binary_key(binary);
    bool in_kernel = is_in_kernel(binary);
    struct build_id id =
        in_kernel || key->kind == BINARY_FILE ? binary_build_id(binary) : (struct build_id){0};
    if (id.size)
        features_add_build_id(features, key->path, in_kernel, id.bytes, id.size);
}

struct description {
    const struct places *places;
    bool name_kernel;
    struct bytes *extras; /* by binary */
};

static bool has_sampled_module(const struct places *places)
{
    for (size_t i = 0; i < places->offsets.len; i++)
        if (places->offsets.at[i].len &&
            binary_key(binaries_at(places->binaries, i))->kind == BINARY_MODULE)
            return true;
    return false;
}

static void describe_binary(void *context, size_t index)
{
    const struct description *description = context;
    const struct places *places = description->places;
    struct binary *binary = binaries_at(places->binaries, index);
    if (!places->offsets.at[index].len || (is_in_kernel(binary) && !description->name_kernel))
        return;
    /* A module needs the kernel's whole table. Any question loads it, and spares a second read. */
    if (binary_key(binary)->kind == BINARY_KERNEL && has_sampled_module(places))
        binary_function(binary, 0, &(struct function){0});
    describe_functions(binary, &places->offsets.at[index], &description->extras[index]);
}

/* The user is waiting, and the kernel alone can take a tenth of a second to list its symbols. */
void places_describe(const struct places *places, bool name_kernel, struct features *features,
                     struct bytes *extras)
{
    size_t count = places->offsets.len;
    struct description description = {places, name_kernel,
                                      allocate(count + 1, sizeof *description.extras)};
    parallel_for(count, describe_binary, &description);
    for (size_t i = 0; i < count; i++) {
        if (places->offsets.at[i].len)
            describe_build_id(binaries_at(places->binaries, i), features);
        put_bytes(extras, description.extras[i].at, description.extras[i].len);
        VEC_FREE(&description.extras[i]);
    }
    free(description.extras);
}
