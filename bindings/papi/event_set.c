#include "event_set.h"

#include "components.h"
#include "events.h"
#include "opening.h"

struct event_set *sets[SETS_MAX];
static int handles_used;

int set_to_change(int handle, struct event_set **set)
{
    if (!(*set = set_of(handle)))
        return fail(PAPI_ENOEVST);
    return (*set)->is_running ? fail(PAPI_EISRUN) : PAPI_OK;
}

struct set_event *set_find_event(struct event_set *set, int code)
{
    for (size_t i = 0; i < set->event_count; i++)
        if (set->events[i].code == code)
            return &set->events[i];
    return NULL;
}

void set_assign(struct event_set *set, int component)
{
    set->settings.component = component;
    set->settings.domain = component_defaults(component)->domain;
    set->settings.granularity = component_defaults(component)->granularity;
}

/* Events that take turns cannot be in one another's way, so a new one is tried alone. */
static int try_newest(struct event_set *set)
{
    if (!set->settings.multiplexes)
        return set_open(set);
    set_close(set);
    struct event_set alone = {
        .event_count = 1, .events = &set->events[set->event_count - 1], .settings = set->settings};
    int result = set_open(&alone);
    set_close(&alone);
    return result;
}

int set_add(struct event_set *set, int code)
{
    struct set_event event = {.code = code};
    int result = event_formula(code, &event.formula);
    if (result != PAPI_OK)
        return result;
    struct set_settings before = set->settings;
    int component = event.formula.terms->native->component;
    if ((result = component_check(component)) != PAPI_OK)
        return result;
    if (before.component != NO_COMPONENT && before.component != component)
        return fail_because(PAPI_EINVAL, "a set cannot mix a package's events with a thread's");
    if (set_find_event(set, code))
        return fail_because(PAPI_ECNFLCT, "the set has it already");
    if (set->event_count == MULTIPLEXED_MAX)
        return fail_because(PAPI_ECOUNT, "a set may have at most %d events", MULTIPLEXED_MAX);
    struct set_event *events = reallocarray(set->events, set->event_count + 1, sizeof *events);
    if (!events)
        return fail(PAPI_ENOMEM);
    set->events = events;
    events[set->event_count++] = event;
    if (before.component == NO_COMPONENT)
        set_assign(set, component);
    if ((result = try_newest(set)) != PAPI_OK) {
        set->event_count--;
        set->settings = before;
    }
    return result;
}

void set_clear(struct event_set *set)
{
    set_close(set);
    for (size_t i = 0; i < set->event_count; i++)
        free(set->events[i].trigger.histograms);
    free(set->events);
    int handle = set->handle;
    *set = SET_EMPTY;
    set->handle = handle;
}

int set_change(struct event_set *set, struct set_settings settings)
{
    struct set_settings before = set->settings;
    set->settings = settings;
    int result = set_open(set);
    if (result != PAPI_OK)
        set->settings = before;
    return result;
}

static void destroy(int handle)
{
    struct event_set *set = sets[handle];
    sets[handle] = NULL;
    set_clear(set);
    free(set);
}

void sets_close_own(void)
{
    for (int handle = 0; handle < handles_used; handle++) {
        struct event_set *set = sets[handle];
        if (set && this_thread && set->opener == this_thread && !set->is_running)
            set_close(set);
    }
}

void sets_destroy_all(void)
{
    for (int handle = 0; handle < handles_used; handle++)
        if (sets[handle])
            destroy(handle);
    handles_used = 0;
}

void sets_after_fork(void)
{
    for (int handle = 0; handle < handles_used; handle++)
        if (sets[handle])
            sets[handle]->is_running = false;
}

int PAPI_create_eventset(int *handle)
{
    int result = PAPI_register_thread();
    if (result != PAPI_OK)
        return result;
    if (!handle || *handle != PAPI_NULL)
        return fail_because(PAPI_EINVAL, "the handle must hold PAPI_NULL");
    struct event_set *set = malloc(sizeof *set);
    if (!set)
        return fail(PAPI_ENOMEM);
    *set = SET_EMPTY;
    library_lock();
    int unused = 0;
    while (unused < SETS_MAX && sets[unused])
        unused++;
    if (unused < SETS_MAX) {
        *handle = set->handle = unused;
        sets[unused] = set;
        handles_used += unused == handles_used;
    }
    library_unlock();
    if (unused < SETS_MAX)
        return PAPI_OK;
    free(set);
    return fail_because(PAPI_ENOMEM, "there may be at most %d event sets", SETS_MAX);
}

int PAPI_cleanup_eventset(int handle)
{
    struct event_set *set;
    int result = set_to_change(handle, &set);
    if (result == PAPI_OK)
        set_clear(set);
    return result;
}

int PAPI_destroy_eventset(int *handle)
{
    struct event_set *set;
    int result = handle ? set_to_change(*handle, &set) : fail(PAPI_EINVAL);
    if (result != PAPI_OK)
        return result;
    if (set->event_count)
        return fail_because(PAPI_EINVAL, "it still has events; call PAPI_cleanup_eventset");
    library_lock();
    destroy(*handle);
    library_unlock();
    *handle = PAPI_NULL;
    return PAPI_OK;
}

int PAPI_assign_eventset_component(int handle, int cidx)
{
    struct event_set *set = set_of(handle);
    int result = set ? component_check(cidx) : fail(PAPI_ENOEVST);
    if (result != PAPI_OK)
        return result;
    if (set->settings.component != NO_COMPONENT)
        return fail_because(PAPI_EINVAL, "the set has a component already");
    set_assign(set, cidx);
    return PAPI_OK;
}

int PAPI_get_eventset_component(int handle)
{
    const struct event_set *set = set_of(handle);
    if (!set)
        return fail(PAPI_ENOEVST);
    return set->settings.component == NO_COMPONENT ? fail(PAPI_ENOCMP) : set->settings.component;
}

static int check_code(int code)
{
    return code & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK) ? PAPI_OK : fail(PAPI_EINVAL);
}

int PAPI_add_event(int handle, int code)
{
    struct event_set *set;
    return set_to_change(handle, &set) ?: check_code(code) ?: set_add(set, code);
}

int PAPI_remove_event(int handle, int code)
{
    struct event_set *set;
    int result = set_to_change(handle, &set) ?: check_code(code);
    if (result != PAPI_OK)
        return result;
    struct set_event *event = set_find_event(set, code);
    if (!event)
        return fail_because(PAPI_EINVAL, "the set does not have that event");
    set_close(set);
    free(event->trigger.histograms);
    memmove(event, event + 1, (size_t)(set->events + --set->event_count - event) * sizeof *event);
    return PAPI_OK;
}

int PAPI_add_named_event(int handle, const char *name)
{
    int code;
    return PAPI_event_name_to_code(name, &code) ?: PAPI_add_event(handle, code);
}

int PAPI_remove_named_event(int handle, const char *name)
{
    int code;
    return PAPI_event_name_to_code(name, &code) ?: PAPI_remove_event(handle, code);
}

/* A failure after the first gives the number that succeeded. */
static int for_each_code(int (*call)(int, int), int handle, const int *codes, int number)
{
    if (!codes || number <= 0)
        return fail(PAPI_EINVAL);
    for (int i = 0; i < number; i++) {
        int result = call(handle, codes[i]);
        if (result != PAPI_OK)
            return i ?: result;
    }
    return PAPI_OK;
}

int PAPI_add_events(int handle, int *codes, int number)
{
    return for_each_code(PAPI_add_event, handle, codes, number);
}

int PAPI_remove_events(int handle, int *codes, int number)
{
    return for_each_code(PAPI_remove_event, handle, codes, number);
}

int PAPI_num_events(int handle)
{
    return set_of(handle) ? (int)set_of(handle)->event_count : fail(PAPI_ENOEVST);
}

int PAPI_list_events(int handle, int *codes, int *number)
{
    if (!number || *number < 0 || (!codes && *number))
        return fail(PAPI_EINVAL);
    const struct event_set *set = set_of(handle);
    if (!set)
        return fail(PAPI_ENOEVST);
    if (!*number || *number > (int)set->event_count) {
        codes = *number ? codes : NULL;
        *number = (int)set->event_count;
    }
    for (int i = 0; codes && i < *number; i++)
        codes[i] = set->events[i].code;
    return PAPI_OK;
}

int PAPI_state(int handle, int *status)
{
    const struct event_set *set = set_of(handle);
    if (!status)
        return fail(PAPI_EINVAL);
    if (!set)
        return fail(PAPI_ENOEVST);
    *status = (set->is_running ? PAPI_RUNNING : PAPI_STOPPED) |
              (set->settings.multiplexes ? PAPI_MULTIPLEXING : 0) |
              (set->settings.tid ? PAPI_ATTACHED : 0) |
              (set->settings.cpu != ANY_CPU ? PAPI_CPU_ATTACHED : 0);
    for (size_t i = 0; i < set->event_count; i++) {
        const struct trigger *trigger = &set->events[i].trigger;
        *status |= (trigger->threshold ? PAPI_OVERFLOWING : 0) |
                   (trigger->histograms ? PAPI_PROFILING : 0);
    }
    return PAPI_OK;
}
