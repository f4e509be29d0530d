/* Notes on code that has no names or no lines: the part of frames.h that explains. */
#include "base/text.h"
#include "profile/frames.h"
#include "support/memory.h"

enum { NAMELESS_NOTES_MAX = 5 };

#define NAMELESS_SHARE_WORTH_A_NOTE 0.005

/* Code that only its call frame information marks out is named after its binary. */
static bool is_nameless(const struct profile *profile, const struct profile_function *function)
{
    const char *dso = profile->dsos.at[function->dso].name;
    return function->kind == FUNCTION_UNKNOWN ||
           (text_starts_with(function->name, dso) &&
            text_starts_with(function->name + strlen(dso), "+0x"));
}

/* As in weight_share(), samples stand in for periods that a recording lacks. */
static uint64_t amount_of(struct weight weight)
{
    return weight.period ?: weight.samples;
}

void namer_count(struct namer *namer, uint32_t event, uint32_t frame, struct weight weight)
{
    const struct profile *profile = namer->profile;
    while (namer->nameless.len < profile->frames.len)
        VEC_PUSH(&namer->nameless,
                 is_nameless(profile, frame_function(profile, (uint32_t)namer->nameless.len)));
    if (frame != PROFILE_NONE && namer->nameless.at[frame])
        *map_at(&namer->periods, (uint64_t)event << 32 | frame) += amount_of(weight);
}

/* The share of an event that one binary has in code with no name. */
struct nameless {
    uint32_t dso;
    double share;
    double unknown; /* the part of that in no known function at all */
};

static int largest_first(const void *a, const void *b)
{
    const struct nameless *x = a, *y = b;
    return COMPARE(y->share, x->share) ?: COMPARE(x->dso, y->dso);
}

static void note_nameless(const struct namer *namer, const struct nameless *code,
                          const char *samples, enum note_weight weight)
{
    const struct profile_dso *dso = &namer->profile->dsos.at[code->dso];
    const struct dso_source *source = &namer->sources.at[code->dso];
    struct notes *notes = &namer->profile->notes;
    double percent = 100 * code->share;
    if (text_equal(dso->path, UNKNOWN_NAME))
        notes_add(notes, weight, "unmapped-samples",
                  "%.1f%% of %s are at no address that the recording maps.", percent, samples);
    else if (source->cause)
        notes_add_on(notes, weight, "no-symbols", dso->name,
                     "%s lacks symbols for %.1f%% of %s: %s.%s%s", dso->name, percent, samples,
                     source->cause, *source->remedy ? " " : "", source->remedy);
    else
        notes_add_on(notes, weight, "no-symbols", dso->name, "%s lacks symbols for %.1f%% of %s.",
                     dso->name, percent, samples);
}

/* Functions that go by their address still have their true shares, so the heading tells of those.
 */
static void note_most_nameless(const struct namer *namer, const struct nameless *sorted,
                               size_t count, const char *samples)
{
    char *by_address = text_copy("");
    const char *remedy = NULL;
    for (const struct nameless *code = sorted; code < sorted + count; code++) {
        if (code->share < NAMELESS_SHARE_WORTH_A_NOTE)
            break;
        bool blurs = code->unknown >= NAMELESS_SHARE_WORTH_A_NOTE;
        note_nameless(namer, code, samples, blurs ? NOTE_CAVEAT : NOTE_DETAIL);
        if (blurs)
            continue;
        text_append(&by_address, ", ", "%s", namer->profile->dsos.at[code->dso].name);
        remedy = remedy && *remedy ? remedy : namer->sources.at[code->dso].remedy;
    }
    if (*by_address)
        notes_add(&namer->profile->notes, NOTE_SCOPE, "named-by-address",
                  "Stripped functions of %s go by their address.%s%s", by_address,
                  remedy && *remedy ? " " : "", remedy ?: "");
    free(by_address);
}

void namer_add_notes(const struct namer *namer, uint32_t event)
{
    const struct profile *profile = namer->profile;
    if (!namer->periods.len)
        return;
    const struct profile_event *shown = &profile->events.at[event];
    struct nameless *by_dso = allocate(profile->dsos.len, sizeof *by_dso);
    struct map_slot entry;
    for (size_t at = 0; map_next(&namer->periods, &at, &entry);) {
        if (entry.key >> 32 != event)
            continue;
        const struct profile_function *function = frame_function(profile, (uint32_t)entry.key);
        double share = (double)entry.value / (double)amount_of(shown->weight);
        struct nameless *code = &by_dso[function->dso];
        code->dso = function->dso;
        code->share += share;
        code->unknown += function->kind == FUNCTION_UNKNOWN ? share : 0;
    }
    qsort(by_dso, profile->dsos.len, sizeof *by_dso, largest_first);
    bool is_alone = true;
    VEC_EACH(other, &profile->events)
        is_alone &= other == shown || !other->weight.samples;
    char *samples =
        text_format("the samples%s%s", is_alone ? "" : " of ", is_alone ? "" : shown->name);
    note_most_nameless(namer, by_dso, MIN(profile->dsos.len, NAMELESS_NOTES_MAX), samples);
    free(samples);
    free(by_dso);
}

void note_absent_binaries(struct binaries *binaries, struct notes *notes)
{
    for (size_t i = 0, told = 0; i < binaries_count(binaries) && told < NAMELESS_NOTES_MAX; i++) {
        struct binary *binary = binaries_at(binaries, i);
        const char *cause = binary_absence(binary);
        if (cause)
            notes_add_on(notes, NOTE_CAVEAT, "no-lines", binary_name(binary),
                         "%s has no line numbers: %s. " ABSENCE_REMEDY, binary_name(binary), cause);
        told += cause != NULL;
    }
}
