#include "replay/build_ids.h"

#include "replay/carried.h"

static void add_once(struct build_ids *ids, const char *path, struct build_id id,
                     enum binary_kind kind)
{
    char *key = text_format("%s %s", build_id_format(&id).text, path);
    size_t known = ids->seen.items.len;
    if (intern(&ids->seen, key) == known)
        VEC_PUSH(&ids->list, {interned_text(&ids->paths, intern(&ids->paths, path)), id, kind});
    free(key);
}

void build_ids_of_table(struct build_ids *ids, const struct header *header)
{
    struct cursor entries = header_feature(header, FEATURE_BUILD_ID);
    for (struct listed_build_id entry; take_listed_build_id(&entries, &entry);)
        add_once(ids, entry.path, entry.id, entry.in_kernel ? BINARY_KERNEL : BINARY_FILE);
}

void build_ids_of_binaries(struct build_ids *ids, struct binaries *binaries, const bool *chosen)
{
    for (size_t i = 0; i < binaries_count(binaries); i++) {
        struct binary *binary = binaries_at(binaries, i);
        if ((!chosen || chosen[i]) && !binary_is(binary, BINARY_INTERPRETED))
            add_once(ids, binary_key(binary)->path, binary_build_id(binary),
                     binary_key(binary)->kind);
    }
}

int build_ids_of_samples(struct build_ids *ids, struct replay *replay, enum walk_reach reach,
                         struct tacho_error *error)
{
    int status;
    for (const struct replayed_sample *sample;
         (status = replay_next(replay, &sample, error)) > 0;) {
        replay_frames(replay, reach);
        if (reach != WALK_SAMPLED_FRAME && sample->sample->branches.count)
            replay_frames(replay, WALK_BRANCH_ENDS);
    }
    if (status < 0)
        return status;
    const struct interner *locations = replay_locations(replay);
    struct binaries *binaries = replay_binaries(replay);
    bool *is_hit = allocate(binaries_count(binaries) + 1, sizeof *is_hit);
    for (uint32_t i = 0; i < locations->items.len; i++)
        if (location_at(locations, i)->binary)
            is_hit[binary_index(location_at(locations, i)->binary)] = true;
    build_ids_of_binaries(ids, binaries, is_hit);
    free(is_hit);
    return 0;
}

void build_ids_free(struct build_ids *ids)
{
    VEC_FREE(&ids->list);
    interner_free(&ids->paths);
    interner_free(&ids->seen);
}
