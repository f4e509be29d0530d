#include "stat/result/shortfall.h"

#include "base/text.h"

enum reach { EVERYTHING, ALL_COUNTERS, ALL_REGIONS, ONE_REGION };

#define UNCOUNTED_CALLS "some of its calls were not counted"
#define UNMEASURED_REGIONS "some calls of regions were not measured"

/* The notes that tell of one, by key. */
static const struct shortfall {
    const char *key;
    enum reach reach;
    const char *reason;
} shortfalls[] = {
    {"unmeasurable-program", ALL_COUNTERS, "the kernel stopped measuring a program"},
    {"late-threads", ALL_COUNTERS, "some threads may be left out"},
    {"forbidden-descendants", ALL_COUNTERS, "another user's processes are left out"},
    {"new-cpu", ALL_COUNTERS, "a CPU that came online is left out"},
    {"missing-ranks", EVERYTHING, "some ranks are missing"},
    {"late-gate", ALL_COUNTERS, "the gate moved late"},
    {"unheard-prctl", ALL_COUNTERS, "some prctl calls may not have been obeyed"},
    {"probes-lost", ALL_REGIONS, "the probes were lost"},
    {"unseen-prctl", ALL_REGIONS, "it did not follow the program's prctl calls"},
    {"uncounted-threads", ALL_REGIONS, "some threads had no counters"},
    {"regions-counters", ALL_REGIONS, "some threads had no counters"},
    {"process-counters", ALL_REGIONS, "a process had no counters"},
    {"package-counters", ALL_REGIONS, "a process had no counters of the package"},
    {"regions-depth", ALL_REGIONS, UNMEASURED_REGIONS},
    {"regions-records", ALL_REGIONS, UNMEASURED_REGIONS},
    {"regions-thread-memory", ALL_REGIONS, UNMEASURED_REGIONS},
    {"regions-no-room", ALL_REGIONS, UNMEASURED_REGIONS},
    {"regions-other-version", ALL_REGIONS, UNMEASURED_REGIONS},
    {"regions-overwritten", ALL_REGIONS, UNMEASURED_REGIONS},
    {"regions-out-of-reach", ALL_REGIONS, UNMEASURED_REGIONS},
    {"more-region-notes", ALL_REGIONS, UNMEASURED_REGIONS},
    {"other-processes", ALL_REGIONS, "other processes wrote results of their own"},
    {"unclosed-region", ONE_REGION, UNCOUNTED_CALLS},
    {"abandoned-region", ONE_REGION, UNCOUNTED_CALLS},
    {"straddled-gate", ONE_REGION, "it followed the gate late"},
    {"abandoned-calls", ONE_REGION, UNCOUNTED_CALLS},
    {"hidden-calls", ONE_REGION, UNCOUNTED_CALLS},
    {"missed-calls", ONE_REGION, UNCOUNTED_CALLS},
    {"calls-after-leak-check", ONE_REGION, UNCOUNTED_CALLS},
    {"inlined-calls", ONE_REGION, UNCOUNTED_CALLS},
    {"unwatched-threads", ONE_REGION, UNCOUNTED_CALLS},
    {"unmapped-function", ONE_REGION, UNCOUNTED_CALLS},
};

static bool reaches(enum reach reach, const struct note *note, const struct quantity *quantity)
{
    if (reach == EVERYTHING)
        return true;
    if (!quantity->region) /* times and memory do not come from counters, unless there is a gate */
        return reach == ALL_COUNTERS && quantity->kind != QUANTITY_USAGE;
    return reach != ONE_REGION || text_equal(note->subject, quantity->region);
}

const char *shortfall_of(const struct result *result, const struct quantity *quantity)
{
    if (result->cut_short && quantity->kind != QUANTITY_METRIC)
        return "the command was ended before it had finished";
    VEC_EACH(note, &result->notes.list)
        for (size_t i = 0; i < COUNT_OF(shortfalls); i++)
            if (text_equal(note->key, shortfalls[i].key) &&
                reaches(shortfalls[i].reach, note, quantity))
                return shortfalls[i].reason;
    return NULL;
}

bool lacks_kernel_mode(const struct result *result, const struct quantity *quantity)
{
    bool has_modes = strchr(quantity->name, ':') || text_ends_with(quantity->name, "/u");
    if (quantity->kind != QUANTITY_EVENT || has_modes || text_equal(quantity->unit, "ns"))
        return false;
    bool user_only = false;
    VEC_EACH(note, &result->notes.list) {
        if (text_equal(note->key, "from-usage") && text_equal(note->subject, quantity->name))
            return false;
        user_only |= text_equal(note->key, "user-only") ||
                     text_starts_with(note->subject, "Only user mode"); /* saved without a key */
    }
    return user_only;
}
