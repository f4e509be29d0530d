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

void namer_count(struct namer *namer, uint32_t frame, uint64_t samples)
{
    namer->samples += samples;
    if (frame == PROFILE_NONE)
        return;
    while (namer->samples_by_frame.len <= frame)
        VEC_PUSH(&namer->samples_by_frame, 0);
    namer->samples_by_frame.at[frame] += samples;
}

/* The samples of one binary in code that has no name. */
struct nameless {
    uint32_t dso;
    uint64_t samples;
    uint64_t unknown; /* those of them in no known function at all */
};

static int most_samples_first(const void *a, const void *b)
{
    const struct nameless *x = a, *y = b;
    return COMPARE(y->samples, x->samples) ?: COMPARE(x->dso, y->dso);
}

static double share_of(const struct namer *namer, uint64_t samples)
{
    return (double)samples / (double)namer->samples;
}

static void note_nameless(const struct namer *namer, const struct nameless *code,
                          enum note_weight weight)
{
    const struct profile_dso *dso = &namer->profile->dsos.at[code->dso];
    const struct dso_source *source = &namer->sources.at[code->dso];
    struct notes *notes = &namer->profile->notes;
    double percent = 100 * share_of(namer, code->samples);
    if (text_equal(dso->path, UNKNOWN_NAME))
        notes_add(notes, weight, "unmapped-samples",
                  "%.1f%% of the samples are at no address that the recording maps.", percent);
    else if (source->cause)
        notes_add_on(notes, weight, "no-symbols", dso->name,
                     "%s lacks symbols for %.1f%% of the samples: %s.%s%s", dso->name, percent,
                     source->cause, *source->remedy ? " " : "", source->remedy);
    else
        notes_add_on(notes, weight, "no-symbols", dso->name,
                     "%s lacks symbols for %.1f%% of the samples.", dso->name, percent);
}

/* Functions that go by their address still have their true shares, so the heading tells of those.
 */
static void note_most_nameless(const struct namer *namer, const struct nameless *sorted,
                               size_t count)
{
    char *by_address = text_copy("");
    const char *remedy = NULL;
    for (const struct nameless *code = sorted; code < sorted + count; code++) {
        if (share_of(namer, code->samples) < NAMELESS_SHARE_WORTH_A_NOTE)
            break;
        bool blurs = share_of(namer, code->unknown) >= NAMELESS_SHARE_WORTH_A_NOTE;
        note_nameless(namer, code, blurs ? NOTE_CAVEAT : NOTE_DETAIL);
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

void namer_add_notes(const struct namer *namer)
{
    const struct profile *profile = namer->profile;
    if (!namer->samples)
        return;
    struct nameless *by_dso = allocate(profile->dsos.len, sizeof *by_dso);
    for (uint32_t frame = 0; frame < namer->samples_by_frame.len; frame++) {
        const struct profile_function *function = frame_function(profile, frame);
        uint64_t samples = is_nameless(profile, function) ? namer->samples_by_frame.at[frame] : 0;
        struct nameless *code = &by_dso[function->dso];
        code->dso = function->dso;
        code->samples += samples;
        code->unknown += function->kind == FUNCTION_UNKNOWN ? samples : 0;
    }
    qsort(by_dso, profile->dsos.len, sizeof *by_dso, most_samples_first);
    note_most_nameless(namer, by_dso, MIN(profile->dsos.len, NAMELESS_NOTES_MAX));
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
