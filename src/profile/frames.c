#include "profile/frames.h"

#include "base/text.h"
#include "replay/waits.h"
#include "support/memory.h"
#include "support/radix_sort.h"
#include "symbol/carried_source.h"
#include "symbol/symbolize.h"

static const char *keep(struct namer *namer, const char *text)
{
    return profile_keep_text(namer->profile, text);
}

static uint32_t current_recording(const struct namer *namer)
{
    return (uint32_t)namer->profile->recordings.len - 1;
}

static uint32_t add_dso(struct namer *namer, struct profile_dso dso, struct binary *source)
{
    const char *identity[] = {dso.name, dso.path, dso.build_id};
    uint32_t number = intern_bytes(&namer->dso_keys, identity, sizeof identity);
    if (number == namer->profile->dsos.len) {
        dso.presence.first = current_recording(namer);
        VEC_PUSH(&namer->profile->dsos, dso);
        VEC_PUSH(&namer->sources, {.binary = source});
    }
    namer->profile->dsos.at[number].presence.last = current_recording(namer);
    return number;
}

/* A NULL binary stands for all that is outside the mappings. */
static uint32_t dso_of(struct namer *namer, struct binary *binary)
{
    struct build_id id = binary ? binary_build_id(binary) : (struct build_id){0};
    const struct binary_key *key = binary ? binary_key(binary) : NULL;
    struct profile_dso dso = {
        .name = keep(namer, binary ? binary_name(binary) : UNKNOWN_NAME),
        .path = keep(namer, binary ? key->path : UNKNOWN_NAME),
        .build_id = keep(namer, build_id_format(&id).text),
        .is_kernel = binary && binary_is(binary, BINARY_IN_KERNEL),
        .is_interpreted = binary && binary_is(binary, BINARY_INTERPRETED),
        .binary = namer->shares_binaries ? binary : NULL,
    };
    return add_dso(namer, dso, id.size && binary_is(binary, BINARY_ON_DISK) ? binary : NULL);
}

static uint32_t add_function(struct namer *namer, const char *name, uint32_t dso,
                             enum function_kind kind)
{
    name = keep(namer, name);
    uint64_t identity[] = {(uintptr_t)name, dso, kind};
    uint32_t number = intern_bytes(&namer->function_keys, identity, sizeof identity);
    if (number == namer->profile->functions.len)
        VEC_PUSH(&namer->profile->functions,
                 {name, dso, kind, .presence.first = current_recording(namer)});
    namer->profile->functions.at[number].presence.last = current_recording(namer);
    return number;
}

static uint32_t add_frame(struct namer *namer, struct profile_frame frame)
{
    uint64_t identity[] = {(uint64_t)frame.function << 32 | frame.line, (uintptr_t)frame.file,
                           (uint64_t)frame.inlined << 1 | frame.inferred};
    uint32_t number = intern_bytes(&namer->frame_keys, identity, sizeof identity);
    if (number == namer->profile->frames.len)
        VEC_PUSH(&namer->profile->frames, frame);
    return number;
}

uint32_t namer_inferred_frame(struct namer *namer, uint32_t frame)
{
    struct profile_frame inferred = namer->profile->frames.at[frame];
    inferred.inferred = true;
    return add_frame(namer, inferred);
}

uint32_t namer_truncated_frame(struct namer *namer)
{
    uint32_t function =
        add_function(namer, TRUNCATED_NAME, dso_of(namer, NULL), FUNCTION_TRUNCATED);
    return add_frame(namer, (struct profile_frame){.function = function});
}

/* Of what is no code. */
static uint32_t stand_in_frame(struct namer *namer, const char *name, const char *place,
                               enum function_kind kind)
{
    place = keep(namer, place);
    uint32_t dso =
        add_dso(namer, (struct profile_dso){place, place, .build_id = keep(namer, "")}, NULL);
    return add_frame(namer, (struct profile_frame){add_function(namer, name, dso, kind),
                                                   .file = namer->options.lines ? place : NULL});
}

uint32_t namer_unsampled_frame(struct namer *namer)
{
    return stand_in_frame(namer, UNSAMPLED_NAME, UNSAMPLED_NAME, FUNCTION_UNSAMPLED);
}

uint32_t namer_runnable_frame(struct namer *namer)
{
    return stand_in_frame(namer, RUNNABLE_NAME, RUNNABLE_NAME, FUNCTION_OF_WAIT);
}

uint32_t namer_waker_frame(struct namer *namer, const struct profile_timing *timing)
{
    const char *waker = timing->waker;
    char *name = timing->waker_tid != PROFILE_NONE
                     ? text_format("[woken by %s %u]", waker, timing->waker_tid)
                 : text_equal(waker, WAKER_NONE) ? text_copy(waker)
                                                 : text_format("[woken by %s", waker + 1);
    uint32_t frame = stand_in_frame(namer, name, "[waker]", FUNCTION_OF_WAIT);
    free(name);
    return frame;
}

/* A binary gives one pointer for one name, so that each is demangled once. */
struct binary_namer {
    struct namer *namer;
    uint32_t dso;
    bool has_versions; /* after its names, which nobody knows them by */
    struct map function_of_symbol;
    struct named_locations *named;
};

static bool shows_inlines(const struct namer *namer, uint32_t dso)
{
    const struct interner *flat = namer->options.flat_paths;
    const char *path = namer->profile->dsos.at[dso].path;
    return namer->options.inlines &&
           (!flat || interner_find(flat, path, strlen(path)) == NOT_INTERNED);
}

static uint32_t imported_dso(struct namer *namer, const struct imported_frame *frame)
{
    char *name = frame->path ? binary_name_at(frame->path) : NULL;
    struct profile_dso dso = {
        .name = keep(namer, name
                                ?: frame->in_kernel ? KERNEL_PATH
                                                    : UNKNOWN_NAME),
        .path = keep(namer, frame->path ?: ""),
        .build_id = keep(namer, frame->build_id ?: ""),
    };
    dso.is_kernel = frame->in_kernel || text_equal(dso.name, KERNEL_PATH);
    free(name);
    return add_dso(namer, dso, NULL);
}

uint32_t namer_imported_frame(struct namer *namer, const struct imported_frame *imported,
                              bool hides_inlines)
{
    const char *symbol = imported->function ?: UNKNOWN_NAME;
    if (text_equal(symbol, TRUNCATED_NAME))
        return namer_truncated_frame(namer);
    if (text_equal(symbol, UNSAMPLED_NAME))
        return namer_unsampled_frame(namer);
    uint32_t dso = imported_dso(namer, imported);
    if (imported->inlined && !shows_inlines(namer, dso))
        return PROFILE_NONE;
    namer->profile->dsos.at[dso].has_debug_information |= imported->inlined;
    namer->profile->dsos.at[dso].hides_inlines |= hides_inlines;
    char *name = demangle(symbol, namer->options.style);
    struct profile_frame frame = {
        add_function(namer, name, dso,
                     text_equal(name, UNKNOWN_NAME) ? FUNCTION_UNKNOWN : FUNCTION_NAMED),
        .inlined = imported->inlined, .inferred = imported->inferred};
    free(name);
    if (namer->options.lines && imported->file) {
        frame.file = keep(namer, imported->file);
        frame.line = imported->line;
    }
    return add_frame(namer, frame);
}

static uint32_t function_of(struct binary_namer *binary, const char *symbol)
{
    uint64_t *known = map_at(&binary->function_of_symbol, (uintptr_t)symbol);
    if (!*known && symbol) {
        char *name = demangle(symbol, binary->namer->options.style);
        if (binary->has_versions)
            name[unversioned_length(name)] = '\0';
        *known = 1 + add_function(binary->namer, name, binary->dso, FUNCTION_NAMED);
        free(name);
    } else if (!*known) {
        *known = 1 + add_function(binary->namer, UNKNOWN_NAME, binary->dso, FUNCTION_UNKNOWN);
    }
    return (uint32_t)*known - 1;
}

static struct frame_run name_location(struct binary_namer *binary,
                                      const struct source_frame *sources, size_t depth)
{
    struct frame_run run = {(uint32_t)binary->named->frames.len, (uint32_t)depth};
    for (size_t i = 0; i < depth; i++) {
        struct profile_frame frame = {.function = function_of(binary, sources[i].function),
                                      .inlined = i + 1 < depth};
        if (sources[i].file) {
            frame.file = keep(binary->namer, sources[i].file);
            frame.line = sources[i].line;
        }
        VEC_PUSH(&binary->named->frames, add_frame(binary->namer, frame));
    }
    return run;
}

struct numbered_location {
    uint64_t offset, binary;
    uint32_t number;
};

static bool are_same_frames(const struct source_frame *a, const struct source_frame *b,
                            size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (a[i].function != b[i].function || a[i].file != b[i].file || a[i].line != b[i].line)
            return false;
    return true;
}

/* Neighbours mostly have the same frames, and then share them. */
static void take_answers(struct namer *namer, struct symbolize_batch *batch,
                         const struct numbered_location *locations, struct named_locations *named)
{
    struct binary_namer binary = {namer, dso_of(namer, batch->binary),
                                  binary_is(batch->binary, BINARY_IS_ELF), .named = named};
    const struct source_frame *sources = batch->frames.at;
    struct frame_run run = {0};
    for (size_t i = 0; i < batch->count; sources += batch->depths[i++]) {
        if (run.count != batch->depths[i] ||
            !are_same_frames(sources - run.count, sources, run.count))
            run = name_location(&binary, sources, batch->depths[i]);
        named->runs.at[locations[i].number] = run;
    }
    map_free(&binary.function_of_symbol);

    struct profile_dso *dso = &namer->profile->dsos.at[binary.dso];
    dso->has_debug_information |= batch->has_debug_information;
    dso->absence = binary_absence(batch->debug_source);
    const char *remedy, *cause = binary_lack(batch->binary, &remedy);
    if (cause) {
        namer->sources.at[binary.dso].cause = keep(namer, cause);
        namer->sources.at[binary.dso].remedy = keep(namer, remedy);
    }
}

/* Names the unmapped location at once, and returns how many others there are. */
static size_t sort_locations(struct namer *namer, const struct interner *locations,
                             struct numbered_location *sorted, struct named_locations *named)
{
    size_t count = 0;
    for (uint32_t number = (uint32_t)named->runs.len; number < locations->items.len; number++) {
        const struct location *location = location_at(locations, number);
        if (location->binary) {
            sorted[count++] = (struct numbered_location){location->offset,
                                                         binary_index(location->binary), number};
            continue;
        }
        struct binary_namer nowhere = {namer, dso_of(namer, NULL), .named = named};
        named->runs.at[number] = name_location(&nowhere, &(struct source_frame){0}, 1);
        map_free(&nowhere.function_of_symbol);
    }
    radix_sort(sorted, count, sizeof *sorted, offsetof(struct numbered_location, offset));
    radix_sort(sorted, count, sizeof *sorted, offsetof(struct numbered_location, binary));
    return count;
}

static struct symbolize_batch start_batch(struct namer *namer, struct binary *binary, bool last)
{
    uint32_t dso = dso_of(namer, binary);
    struct symbolize_options options = {shows_inlines(namer, dso), namer->options.lines};
    if (options.inlines && namer->options.sought)
        options.inlines = binary_may_inline(binary, namer->options.sought);
    bool shares = (options.inlines || options.lines) && !binary_has_carried_source(binary);
    struct binary *twin = shares ? namer->sources.at[dso].binary : NULL;
    return (struct symbolize_batch){binary, twin ?: binary, options, .is_last = last};
}

void namer_name(struct namer *namer, struct binaries *binaries, const struct interner *locations,
                bool last, struct named_locations *named)
{
    VEC_RESERVE(&named->runs, locations->items.len);
    struct numbered_location *sorted =
        allocate(locations->items.len - named->runs.len, sizeof *sorted);
    size_t count = sort_locations(namer, locations, sorted, named);
    named->runs.len = locations->items.len;

    uint64_t *offsets = allocate(count, sizeof *offsets);
    VEC(struct symbolize_batch) batches = {0};
    for (size_t i = 0; i < count; i++) {
        if (!i || sorted[i].binary != sorted[i - 1].binary) {
            VEC_PUSH(&batches, start_batch(namer, binaries_at(binaries, sorted[i].binary), last));
            batches.at[batches.len - 1].offsets = &offsets[i];
        }
        offsets[i] = sorted[i].offset;
        batches.at[batches.len - 1].count++;
    }
    symbolize_batches(batches.at, batches.len);
    VEC_EACH(batch, &batches) {
        take_answers(namer, batch, sorted + (batch->offsets - offsets), named);
        symbolize_batch_free(batch);
    }
    VEC_FREE(&batches);
    free(offsets);
    free(sorted);
}

void namer_keep(struct namer *namer, struct binaries *binaries)
{
    if (namer->sources.len > namer->sources_kept)
        VEC_PUSH(&namer->kept, binaries);
    else
        binaries_free(binaries);
    namer->sources_kept = namer->sources.len;
}

void named_locations_free(struct named_locations *named)
{
    VEC_FREE(&named->runs);
    VEC_FREE(&named->frames);
}

void namer_free(struct namer *namer)
{
    VEC_EACH(binaries, &namer->kept) {
        if (namer->shares_binaries)
            VEC_PUSH(&namer->profile->binaries, *binaries);
        else
            binaries_free(*binaries);
    }
    VEC_FREE(&namer->kept);
    VEC_FREE(&namer->sources);
    VEC_FREE(&namer->nameless);
    map_free(&namer->periods);
    interner_free(&namer->dso_keys);
    interner_free(&namer->function_keys);
    interner_free(&namer->frame_keys);
}
