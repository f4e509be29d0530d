#include "profile/profile.h"

#include "base/spelling.h"
#include "base/text.h"
#include "replay/filter.h"
#include "support/memory.h"
#include "symbol/binary.h"
#include "symbol/demangle.h"
#include "symbol/jit_spelling.h"

enum { FUNCTIONS_LISTED_MAX = 5 };

#define MISPLACED_SHARE_WORTH_A_NOTE 0.1

const char *profile_keep_text(struct profile *profile, const char *text)
{
    return interned_text(&profile->texts, intern(&profile->texts, text));
}

static int earliest_first(const void *a, const void *b)
{
    const struct profile_sample *x = a, *y = b;
    return COMPARE(x->time_ns, y->time_ns);
}

/* Old recordings cannot be put in order as they are read. */
void profile_sort_samples(struct profile *profile, size_t first)
{
    size_t next = first + 1;
    while (next < profile->samples.len &&
           profile->samples.at[next - 1].time_ns <= profile->samples.at[next].time_ns)
        next++;
    if (next < profile->samples.len)
        qsort(profile->samples.at + first, profile->samples.len - first,
              sizeof *profile->samples.at, earliest_first);
}

uint32_t profile_main_event(const struct profile *profile)
{
    VEC_EACH(event, &profile->events)
        if (event->is_wall_time && event->weight.samples)
            return (uint32_t)(event - profile->events.at);
    for (uint32_t event = 0; event < profile->events.len; event++)
        if (profile->events.at[event].weight.samples)
            return event;
    return 0;
}

static size_t count_sampled_events(const struct profile *profile)
{
    size_t count = 0;
    VEC_EACH(event, &profile->events)
        count += event->weight.samples > 0;
    return count;
}

void profile_note_other_events(struct profile *profile, uint32_t event)
{
    if (count_sampled_events(profile) > 1)
        notes_add(&profile->notes, NOTE_CAVEAT, "other-events",
                  "This shows %s alone; -e chooses another event.", profile->events.at[event].name);
}

bool profile_counts_mislead(const struct profile *profile, uint32_t event)
{
    struct weight whole = profile->events.at[event].weight;
    double misplaced = 0;
    VEC_EACH(tally, &profile->tallies)
        if (tally->event == event)
            misplaced += MAX(0, weight_share(tally->weight, whole) -
                                    (double)tally->weight.samples / (double)whole.samples);
    return misplaced > MISPLACED_SHARE_WORTH_A_NOTE;
}

int profile_find_event(const struct profile *profile, const char *name, uint32_t *event,
                       struct tacho_error *error)
{
    struct spelling spelling = {.typed = name};
    size_t length = strlen(name);
    *event = PROFILE_NONE;
    for (uint32_t i = 0; i < profile->events.len; i++) {
        const char *known = profile->events.at[i].name;
        bool starts_alike = strncasecmp(known, name, length) == 0;
        if (starts_alike &&
            (!known[length] || (*event == PROFILE_NONE && strchr(":/", known[length]))))
            *event = i;
        spelling_offer(&spelling, known);
    }
    if (*event != PROFILE_NONE)
        return 0;
    error_describe(error, -ENOENT, "no sample has an event named %s", name);
    if (spelling.nearest[0])
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(error, "`tacho report --stats` lists the events.");
    return -ENOENT;
}

/* "push_back" ends "std::vector<int>::push_back". */
static bool is_last_part(const char *whole, const char *part)
{
    size_t before = strlen(whole) - strlen(part);
    return text_ends_with(whole, part) && before && strchr(":.", whole[before - 1]);
}

static bool *find_sampled_functions(const struct profile *profile)
{
    bool *sampled = allocate(profile->functions.len, sizeof *sampled);
    VEC_EACH(tally, &profile->tallies) {
        const struct profile_stack *stack = &profile->stacks.at[tally->stack];
        for (uint32_t i = 0; i < stack->depth; i++)
            sampled[profile->frames.at[stack->frames[i]].function] = true;
    }
    return sampled;
}

/* Without a compiler's mark on its copy, or what a JIT compiler puts around it. The caller frees
 * it. */
static char *bare_name(const struct profile *profile, uint32_t number)
{
    const struct profile_function *function = &profile->functions.at[number];
    bool is_generated = text_starts_with(profile->dsos.at[function->dso].name, JIT_TITLE);
    char *generated = is_generated ? jit_bare_name(function->name) : NULL;
    return generated ?: text_copy_n(function->name, original_name_length(function->name));
}

static bool goes_by(const struct profile *profile, uint32_t function, const char *name)
{
    const char *whole = profile->functions.at[function].name;
    if (!strstr(whole, name))
        return false;
    char *bare = bare_name(profile, function);
    bool same = text_equal(jit_name_without_tier(whole), name) || text_equal(whole, name) ||
                text_equal(bare, name);
    free(bare);
    return same;
}

char *profile_explain_hidden_inlines(const struct profile *profile)
{
    VEC_EACH(dso, &profile->dsos)
        if (dso->absence)
            return text_format("Functions inlined in %s cannot be seen: %s. " ABSENCE_REMEDY,
                               dso->name, dso->absence);
    return NULL;
}

static void explain_missing_function(const struct profile *profile, const struct spelling *spelling,
                                     struct tacho_error *error)
{
    if (profile->samples_taken == profile->samples_recorded)
        error_describe(error, -ENOENT, "no sample has a function named %s", spelling->typed);
    else if (profile->samples_taken)
        error_describe(error, -ENOENT, "no sample that passes the filters has a function named %s",
                       spelling->typed);
    else
        error_describe(error, -ENOENT, "no sample passes the filters");
    char *remedy =
        spelling->nearest[0] ? text_format("Did you mean %s?", spelling->nearest) : text_copy("");
    char *hidden = profile_explain_hidden_inlines(profile);
    if (hidden)
        text_append(&remedy, " ", "%s", hidden);
    bool has_python = false;
    VEC_EACH(dso, &profile->dsos)
        has_python |= dso->is_interpreted;
    if (has_python && !spelling->nearest[0])
        text_append(&remedy, " ", "The Python interpreter's own functions need --interpreter.");
    error_remedy(error, "%s", remedy);
    free(hidden);
    free(remedy);
}

/* The whole name that was meant, which the caller frees; or NULL. */
static char *complete_name(const struct profile *profile, const bool *sampled, const char *name,
                           struct tacho_error *error)
{
    for (uint32_t i = 0; i < profile->functions.len; i++)
        if (sampled[i] && goes_by(profile, i, name))
            return text_copy(name);
    struct spelling spelling = {.typed = name};
    char *whole = NULL;
    for (uint32_t i = 0; i < profile->functions.len; i++) {
        if (!sampled[i] || (whole && goes_by(profile, i, whole)))
            continue;
        char *known = bare_name(profile, i);
        if (!is_last_part(known, name) && is_last_part(profile->functions.at[i].name, name)) {
            free(known);
            known = text_copy(profile->functions.at[i].name);
        }
        if (!is_last_part(known, name)) {
            spelling_offer(&spelling, known);
        } else if (whole) {
            error_describe(error, -ENOTUNIQ, "several functions are named %s", name);
            error_remedy(error, "Give the whole name, such as %.200s or %.200s.", whole, known);
            free(known);
            free(whole);
            return NULL;
        } else {
            whole = text_copy(known);
        }
        free(known);
    }
    if (!whole)
        explain_missing_function(profile, &spelling, error);
    return whole;
}

static void note_several(struct profile *profile, const char *name, const bool *chosen)
{
    struct interner rows = {0};
    char *list = text_copy("");
    for (uint32_t i = 0; i < profile->functions.len; i++) {
        if (!chosen[i])
            continue;
        const struct profile_function *function = &profile->functions.at[i];
        const char *row[] = {profile_keep_text(profile, jit_name_without_tier(function->name)),
                             profile->dsos.at[function->dso].name};
        size_t known = rows.items.len;
        if (intern_bytes(&rows, row, sizeof row) == known && known < FUNCTIONS_LISTED_MAX)
            text_append(&list, ", ", "%s in %s", row[0], row[1]);
    }
    if (rows.items.len > 1)
        notes_add_on(&profile->notes, NOTE_CAVEAT, "several-functions", name,
                     "%s fits %zu functions, and all are shown: %s%s.", name, rows.items.len, list,
                     rows.items.len > FUNCTIONS_LISTED_MAX ? " and others" : "");
    free(list);
    interner_free(&rows);
}

int profile_find_functions(struct profile *profile, const char *name, bool *chosen,
                           struct tacho_error *error)
{
    bool *sampled = find_sampled_functions(profile);
    char *whole = complete_name(profile, sampled, name, error);
    if (!whole && name[unversioned_length(name)]) {
        char *bare = text_copy_n(name, unversioned_length(name));
        whole = complete_name(profile, sampled, bare, error);
        free(bare);
    }
    int status = whole ? 0 : -ENOENT;
    for (uint32_t i = 0; i < profile->functions.len; i++)
        chosen[i] = whole && sampled[i] && goes_by(profile, i, whole);
    note_several(profile, name, chosen);
    free(whole);
    free(sampled);
    return status;
}

void profile_free(struct profile *profile)
{
    VEC_FREE(&profile->recordings);
    VEC_FREE(&profile->events);
    VEC_FREE(&profile->threads);
    VEC_FREE(&profile->dsos);
    VEC_FREE(&profile->functions);
    VEC_FREE(&profile->frames);
    VEC_FREE(&profile->stacks);
    VEC_FREE(&profile->regions);
    VEC_FREE(&profile->tallies);
    VEC_FREE(&profile->addresses);
    VEC_FREE(&profile->branches);
    VEC_EACH(binaries, &profile->binaries)
        binaries_free(*binaries);
    VEC_FREE(&profile->binaries);
    VEC_FREE(&profile->samples);
    VEC_FREE(&profile->spans);
    notes_free(&profile->notes);
    interner_free(&profile->fields);
    interner_free(&profile->timings);
    interner_free(&profile->texts);
    interner_free(&profile->stack_frames);
}
