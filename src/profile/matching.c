#include "profile/matching.h"

#include "base/text.h"
#include "profile/diff.h"
#include "profile/facts.h"
#include "replay/filter.h"
#include "support/memory.h"

/* Sets of sides. */
enum { BOTH_SIDES = (1 << DIFF_SIDES) - 1, TWICE_ON_A_SIDE = 1 << DIFF_SIDES };

static unsigned sides_of(struct presence presence)
{
    return 1U << presence.first | 1U << presence.last;
}

/* Equal texts of a profile have equal pointers. */
static uint64_t *of_name(struct map *map, const char *name)
{
    return map_at(map, (uintptr_t)name);
}

/* Whether a binary that does not mark its inlined functions has some that are only ever inlined on
 * the other side. Gives one answer for each; the caller frees them. */
static bool *find_unmarked_inlines(const struct profile *profile)
{
    enum { INLINED = 1, CALLED = 2 };
    struct map uses = {0};
    VEC_EACH(frame, &profile->frames) {
        const struct profile_function *function = &profile->functions.at[frame->function];
        if (!profile->dsos.at[function->dso].hides_inlines)
            *of_name(&uses, function->name) |= frame->inlined ? INLINED : CALLED;
    }
    bool *found = allocate(profile->dsos.len, sizeof *found);
    VEC_EACH(function, &profile->functions)
        found[function->dso] |= profile->dsos.at[function->dso].hides_inlines &&
                                *of_name(&uses, function->name) == INLINED;
    map_free(&uses);
    return found;
}

/* Counterparts are each on one side alone, and share their name or that of a function. */
void find_uneven_binaries(const struct profile *profile, struct interner *paths)
{
    struct map bare_sides = {0}, described_sides = {0};
    bool *has_unmarked = find_unmarked_inlines(profile);
    VEC_EACH(dso, &profile->dsos)
        *of_name(&described_sides, dso->name) |=
            dso->has_debug_information ? sides_of(dso->presence) : 0;
    VEC_EACH(function, &profile->functions) {
        const struct profile_dso *dso = &profile->dsos.at[function->dso];
        if (dso->has_debug_information || has_unmarked[function->dso] || dso->is_kernel ||
            sides_of(dso->presence) == BOTH_SIDES)
            continue;
        *of_name(&bare_sides, dso->name) |= sides_of(dso->presence);
        if (function->kind == FUNCTION_NAMED)
            *of_name(&bare_sides, function->name) |= sides_of(dso->presence);
    }
    bool *has_inlines = allocate(profile->dsos.len, sizeof *has_inlines);
    VEC_EACH(frame, &profile->frames)
        has_inlines[profile->functions.at[frame->function].dso] |= frame->inlined;
    VEC_EACH(function, &profile->functions) {
        const struct profile_dso *dso = &profile->dsos.at[function->dso];
        if (!has_inlines[function->dso] || *of_name(&described_sides, dso->name) == BOTH_SIDES)
            continue;
        uint64_t bare = *of_name(&bare_sides, dso->name);
        bare |= *of_name(&bare_sides, function->name);
        if (bare & ~sides_of(dso->presence))
            intern(paths, dso->path);
    }
    free(has_inlines);
    free(has_unmarked);
    map_free(&bare_sides);
    map_free(&described_sides);
}

/* The functions that become one. */
struct match {
    uint32_t function;   /* the first, which stands for all */
    const char *also_in; /* the name of a second binary, or NULL */
    bool in_more;
};

/* Folded stacks do not say which binary a function is in, so the other side's name stands. */
static void add_binary(struct profile *profile, struct match *match, uint32_t dso)
{
    uint32_t *first = &profile->functions.at[match->function].dso;
    *first = *profile->dsos.at[*first].path ? *first : dso;
    const char *name = profile->dsos.at[dso].name;
    if (name == profile->dsos.at[*first].name || !*profile->dsos.at[dso].path)
        return;
    match->also_in = match->also_in ?: name;
    match->in_more |= name != match->also_in;
}

/* Puts the function in a made-up binary, whose name lists the real ones. */
static void label(struct profile *profile, const struct match *match, struct map *labels)
{
    struct profile_function *function = &profile->functions.at[match->function];
    struct profile_dso dso = profile->dsos.at[function->dso];
    char *name = text_format("%s, %s%s", dso.name, match->also_in, match->in_more ? ", ..." : "");
    dso.name = profile_keep_text(profile, name);
    free(name);
    uint64_t *known = of_name(labels, dso.name);
    if (!*known) {
        VEC_PUSH(&profile->dsos, dso);
        *known = profile->dsos.len;
    }
    function->dso = (uint32_t)*known - 1;
}

/* Which pieces and copies a compiler makes, and their numbers, change from build to build. */
static void take_original_names(struct profile *profile)
{
    VEC_EACH(function, &profile->functions) {
        char *name = text_copy_n(function->name, original_name_length(function->name));
        function->name = profile_keep_text(profile, name);
        free(name);
    }
}

/* By name. The copies of a function in one binary count once. */
static struct map sides_of_functions(const struct profile *profile)
{
    struct map by_name = {0}, by_binary = {0};
    struct interner keys = {0};
    VEC_EACH(function, &profile->functions) {
        uint64_t key[] = {(uintptr_t)function->name, function->dso};
        uint64_t *own = map_at(&by_binary, intern_bytes(&keys, key, sizeof key));
        uint64_t sides = sides_of(function->presence) & ~*own;
        uint64_t *seen = of_name(&by_name, function->name);
        *own |= sides;
        *seen |= *seen & sides ? sides | TWICE_ON_A_SIDE : sides;
    }
    interner_free(&keys);
    map_free(&by_binary);
    return by_name;
}

/* Gives each function the number of its match, counting up from 0. The caller frees them. */
static uint32_t *number_matches(const struct profile *profile)
{
    struct map binary_sides = {0}, function_sides = sides_of_functions(profile);
    VEC_EACH(dso, &profile->dsos)
        *of_name(&binary_sides, dso->name) |= sides_of(dso->presence);
    struct interner keys = {0};
    bool knows_binaries = profile_knows(profile, FACT_DSO);
    uint32_t *numbers = allocate(profile->functions.len, sizeof *numbers);
    for (size_t i = 0; i < profile->functions.len; i++) {
        const struct profile_function *function = &profile->functions.at[i];
        const char *binary = profile->dsos.at[function->dso].name;
        bool apart = function->kind != FUNCTION_NAMED ||
                     (*of_name(&function_sides, function->name) & TWICE_ON_A_SIDE &&
                      *of_name(&binary_sides, binary) == BOTH_SIDES);
        const char *key[] = {function->name, apart && knows_binaries ? binary : NULL};
        numbers[i] = intern_bytes(&keys, key, sizeof key);
    }
    interner_free(&keys);
    map_free(&binary_sides);
    map_free(&function_sides);
    return numbers;
}

void match_functions(struct profile *profile)
{
    take_original_names(profile);
    uint32_t *numbers = number_matches(profile), count = 0;
    struct match *matches = allocate(profile->functions.len, sizeof *matches);
    for (uint32_t i = 0; i < profile->functions.len; i++) {
        if (numbers[i] == count)
            matches[count++].function = i;
        add_binary(profile, &matches[numbers[i]], profile->functions.at[i].dso);
    }
    VEC_EACH(frame, &profile->frames)
        frame->function = matches[numbers[frame->function]].function;
    struct map labels = {0};
    for (uint32_t i = 0; i < count; i++)
        if (matches[i].also_in)
            label(profile, &matches[i], &labels);
    map_free(&labels);
    free(matches);
    free(numbers);
}

/* The wanted one if the side has it, or else its only one; or else PROFILE_NONE. */
static uint32_t event_of_side(const struct profile *profile, enum diff_side side, uint32_t wanted)
{
    uint32_t found = PROFILE_NONE;
    bool has_several = false;
    VEC_EACH(tally, &profile->tallies) {
        if (profile->threads.at[tally->thread].recording != side)
            continue;
        if (tally->event == wanted)
            return wanted;
        has_several |= found != PROFILE_NONE && found != tally->event;
        found = tally->event;
    }
    return has_several ? PROFILE_NONE : found;
}

/* pprof calls any clock of CPU time "cpu". */
static bool may_stand_for(const struct profile_event *vague, const struct profile_event *other)
{
    return vague->is_unnamed ||
           (text_equal(vague->name, "cpu") && (text_starts_with(other->name, "cpu-clock") ||
                                               text_starts_with(other->name, "task-clock")));
}

static void merge_event(struct profile *profile, uint32_t from, uint32_t to)
{
    struct profile_event *vague = &profile->events.at[from], *event = &profile->events.at[to];
    VEC_EACH(tally, &profile->tallies)
        tally->event = tally->event == from ? to : tally->event;
    weight_add(&event->weight, vague->weight);
    vague->weight = (struct weight){0};
    event->has_stacks |= vague->has_stacks;
    event->lacks_stacks |= vague->lacks_stacks;
    event->lacks_counts |= vague->lacks_counts;
    event->has_periods |= vague->has_periods;
    event->lacks_periods |= vague->is_unnamed;
}

void match_events(struct profile *profile, const char *name)
{
    uint32_t wanted = diff_common_event(profile);
    if (name && profile_find_event(profile, name, &wanted, NULL) < 0)
        return;
    uint32_t before = event_of_side(profile, DIFF_BEFORE, wanted);
    uint32_t after = event_of_side(profile, DIFF_AFTER, wanted);
    if (before == after || before == PROFILE_NONE || after == PROFILE_NONE)
        return;
    if (may_stand_for(&profile->events.at[before], &profile->events.at[after]))
        merge_event(profile, before, after);
    else if (may_stand_for(&profile->events.at[after], &profile->events.at[before]))
        merge_event(profile, after, before);
}
