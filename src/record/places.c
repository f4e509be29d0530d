#include "record/places.h"

#include "perfdata/extras.h"
#include "record/generated.h"
#include "support/background.h"
#include "support/map.h"
#include "support/parallel.h"
#include "symbol/carried_source.h"

struct touched_binary {
    bool is_touched;
    VEC(uint64_t) new_offsets;
    struct map told; /* the starts of functions, each with its name */
    struct bytes extras;
};

struct places {
    struct binaries *binaries;
    const struct interner *locations;
    struct focus *focus;
    VEC(bool) in_focus;                 /* by location */
    VEC(struct touched_binary) touched; /* by binary */
    size_t locations_named;
    struct binary *kernel; /* once it is touched */
    struct background preloader;
};

struct places *places_new(struct binaries *binaries, const struct interner *locations,
                          struct focus *focus)
{
    struct places *places = NEW(struct places);
    *places = (struct places){binaries, locations, .focus = focus};
    return places;
}

void places_free(struct places *places)
{
    background_free(&places->preloader);
    VEC_EACH(touched, &places->touched) {
        VEC_FREE(&touched->new_offsets);
        map_free(&touched->told);
        VEC_FREE(&touched->extras);
    }
    VEC_FREE(&places->touched);
    VEC_FREE(&places->in_focus);
    free(places);
}

bool places_in_focus(struct places *places, const struct chain *chain)
{
    if (!places->focus)
        return true;
    while (places->in_focus.len < places->locations->items.len) {
        const struct location *new = location_at(places->locations, (uint32_t)places->in_focus.len);
        VEC_PUSH(&places->in_focus, new->binary &&focus_covers(
                                        places->focus, (struct place){new->binary, new->offset}));
    }
    for (uint32_t i = 0; i < chain->depth; i++)
        if (places->in_focus.at[chain->frames[i].location])
            return true;
    return false;
}

static void sort_out_new_locations(struct places *places)
{
    while (places->locations_named < places->locations->items.len) {
        const struct location *location =
            location_at(places->locations, (uint32_t)places->locations_named++);
        if (!location->binary || binary_is(location->binary, BINARY_INTERPRETED))
            continue;
        while (places->touched.len <= binary_index(location->binary))
            VEC_PUSH(&places->touched, {0});
        struct touched_binary *touched = &places->touched.at[binary_index(location->binary)];
        touched->is_touched = true;
        if (!places->kernel && binary_is(location->binary, BINARY_IN_KERNEL))
            places->kernel = location->binary;
        VEC_PUSH(&touched->new_offsets, location->offset);
    }
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct extra_functions extra_of(const struct binary_key *key)
{
    return (struct extra_functions){.kind = (uint8_t)key->kind,
                                    .build_id_size = key->build_id.size,
                                    .build_id = key->build_id.bytes,
                                    .inode = key->inode,
                                    .path = key->path};
}

static void put_source(struct touched_binary *touched, struct binary *binary)
{
    VEC(struct carried_frame) carried = {0};
    struct source_frame frames[INLINE_DEPTH_MAX];
    VEC_EACH(offset, &touched->new_offsets) {
        if (offset > touched->new_offsets.at && offset[-1] == *offset)
            continue;
        for (size_t i = 0, depth = binary_source(binary, *offset, frames); i < depth; i++)
            VEC_PUSH(&carried,
                     {*offset, frames[i].line, frames[i].function ?: "", frames[i].file ?: ""});
    }
    struct extra_functions described = extra_of(binary_key(binary));
    extra_put_source(&touched->extras, &described, carried.at, carried.len);
    VEC_FREE(&carried);
}

static void put_functions(struct touched_binary *touched, const struct binary_key *key,
                          const struct function *functions, size_t count)
{
    VEC(struct carried_function) untold = {0};
    for (const struct function *f = functions; f < functions + count; f++) {
        uint64_t *told = map_at(&touched->told, f->start), identity = (uintptr_t)f->name + f->end;
        if (f->name && *told != identity)
            VEC_PUSH(&untold, {f->start, f->end, f->name});
        *told = identity;
    }
    struct extra_functions binary = extra_of(key);
    extra_put_functions(&touched->extras, &binary, untold.at, untold.len);
    VEC_FREE(&untold);
}

struct naming_job {
    struct places *places;
    bool name_kernel, last;
    size_t in_kernel; /* how many of the binaries are */
};

static void name_binary(void *context, size_t index)
{
    const struct naming_job *job = context;
    struct touched_binary *touched = &job->places->touched.at[index];
    struct binary *binary = binaries_at(job->places->binaries, index);
    bool in_kernel = binary_is(binary, BINARY_IN_KERNEL);
    size_t count = touched->new_offsets.len;
    if (!count || binary_is(binary, BINARY_GENERATED) || (in_kernel && !job->name_kernel))
        return;
    VEC_SORT(&touched->new_offsets, by_value);
    struct function *functions = allocate(count, sizeof *functions);
    /* The kernel and its modules have one table, which is better read once. */
    bool last = job->last && !(in_kernel && job->in_kernel > 1);
    binary_functions(binary, touched->new_offsets.at, count, last, functions);
    put_functions(touched, binary_key(binary), functions, count);
    free(functions);
    if (binary_is_out_of_reach(binary))
        put_source(touched, binary);
    touched->new_offsets.len = 0;
}

void places_put_generated(struct places *places, bool last, struct bytes *extras)
{
    sort_out_new_locations(places);
    for (size_t i = 0; i < places->touched.len; i++) {
        struct touched_binary *touched = &places->touched.at[i];
        struct binary *binary = touched->is_touched ? binaries_at(places->binaries, i) : NULL;
        if (!binary || !binary_is(binary, BINARY_GENERATED))
            continue;
        put_generated_code(extras, binary, touched->new_offsets.at, touched->new_offsets.len, last);
        touched->new_offsets.len = 0;
    }
}

/* It keeps the worker's priority: starved, it could hold a lock that the drain needs. */
static void preload(void *kernel)
{
    binary_function(kernel, 0, &(struct function){0});
}

void places_preload_kernel(struct places *places)
{
    if (places->kernel && !places->preloader.job)
        background_start(&places->preloader, preload, places->kernel);
}

void places_put_functions(struct places *places, bool name_kernel, bool last, struct bytes *extras)
{
    bool has_news = places->locations_named < places->locations->items.len;
    places_put_generated(places, last, extras);
    if (!has_news && !last)
        return;
    struct naming_job job = {places, name_kernel, .last = last};
    for (size_t i = 0; i < places->touched.len; i++)
        job.in_kernel += places->touched.at[i].is_touched &&
                         binary_is(binaries_at(places->binaries, i), BINARY_IN_KERNEL);
    background_wait(&places->preloader);
    parallel_for(places->touched.len, name_binary, &job);
    VEC_EACH(touched, &places->touched) {
        put_bytes(extras, touched->extras.at, touched->extras.len);
        touched->extras.len = 0;
    }
}

/* Not the vDSO's: perf would then look for it in its own cache, and not in its memory. */
void places_put_build_ids(const struct places *places, struct features *features)
{
    for (size_t i = 0; i < places->touched.len; i++) {
        struct binary *binary = binaries_at(places->binaries, i);
        if (!places->touched.at[i].is_touched ||
            !binary_is(binary, BINARY_IN_KERNEL | BINARY_ON_DISK))
            continue;
        struct build_id id = binary_build_id(binary);
        if (id.size)
            features_add_build_id(features, binary_key(binary)->path,
                                  binary_is(binary, BINARY_IN_KERNEL), id.bytes, id.size);
    }
}
