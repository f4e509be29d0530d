/* PAPI_EVENTS and PAPI_MULTIPLEX. */
#include <strings.h>

#include "components.h"
#include "high_level.h"

#define DEFAULT_EVENTS "perf::TASK-CLOCK,PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_FP_OPS"
#define BLANKS " \t\r\n"

static void empty_sets(struct event_set sets_of_thread[COMPONENTS])
{
    const char *multiplex = getenv("PAPI_MULTIPLEX");
    for (int i = 0; i < COMPONENTS; i++) {
        sets_of_thread[i] = SET_EMPTY;
        set_assign(&sets_of_thread[i], i);
        sets_of_thread[i].settings.multiplexes = multiplex && strcmp(multiplex, "1") == 0;
    }
}

int hl_events_open(const struct hl_events *events, struct event_set sets_of_thread[COMPONENTS])
{
    empty_sets(sets_of_thread);
    int result = PAPI_OK;
    for (size_t i = 0; result == PAPI_OK && i < events->count; i++)
        result = set_add(&sets_of_thread[events->at[i].component], events->at[i].code);
    return result;
}

/* Cuts the next name off the list. Commas between slashes are an event's own. */
static char *take_name(char **list)
{
    char *name = *list + strspn(*list, BLANKS ","), *end = name;
    for (bool in_terms = false; *end && (in_terms || *end != ','); end++)
        in_terms ^= *end == '/' && strncasecmp(name, "mem:", strlen("mem:")) != 0;
    *list = end + (*end != '\0');
    while (end > name && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    return name;
}

static bool take_suffix(char *name, const char *suffix)
{
    char *last = strrchr(name, *suffix);
    bool found = last && strcasecmp(last, suffix) == 0;
    if (found)
        *last = '\0';
    return found;
}

static int choose_one(struct hl_events *events, struct event_set trials[COMPONENTS], char *name)
{
    struct hl_event event = {.is_instant = take_suffix(name, "=instant")};
    take_suffix(name, "=delta");
    int result = PAPI_event_name_to_code(name, &event.code);
    if (result != PAPI_OK)
        return result;
    event.component = PAPI_get_event_component(event.code);
    if (set_find_event(&trials[event.component], event.code))
        return PAPI_OK;
    if ((result = set_add(&trials[event.component], event.code)) != PAPI_OK)
        return result;
    size_t place = events->count++;
    for (; place && events->at[place - 1].component > event.component; place--)
        events->at[place] = events->at[place - 1];
    events->at[place] = event;
    return PAPI_OK;
}

/* Returns the last failure. An event that the user has named is not dropped without a word. */
static int choose_from(struct hl_events *events, const char *text, bool complains)
{
    struct event_set trials[COMPONENTS];
    empty_sets(trials);
    char *copy = strdup(text), *list = copy;
    int result = copy ? PAPI_OK : fail(PAPI_ENOMEM);
    for (char *name; copy && *(name = take_name(&list));) {
        int chosen = choose_one(events, trials, name);
        result = chosen ?: result;
        if (chosen != PAPI_OK && complains) {
            char cause[2 * PAPI_HUGE_STR_LEN];
            error_explain(cause, sizeof cause);
            fprintf(stderr, "PAPI-HL Warning: %.200s is left out: %s\n", name, cause);
        }
    }
    free(copy);
    for (int i = 0; i < COMPONENTS; i++)
        set_clear(&trials[i]);
    return result;
}

int hl_events_choose(struct hl_events *events)
{
    const char *asked = getenv("PAPI_EVENTS") ?: "";
    if (strcmp(asked, "NONE") == 0)
        return PAPI_OK;
    if (!(events->at = calloc((size_t)COMPONENTS * MULTIPLEXED_MAX, sizeof *events->at)))
        return fail(PAPI_ENOMEM);
    choose_from(events, asked, true);
    int result =
        events->count ? PAPI_OK : choose_from(events, DEFAULT_EVENTS, getenv("PAPI_HL_VERBOSE"));
    return events->count ? PAPI_OK : result;
}
