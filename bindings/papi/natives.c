#include "natives.h"

#include <ctype.h>
#include <search.h>
#include <strings.h>

#include "errors.h"

static struct native **natives;
static size_t native_count;
static void *by_name;

static int compare_names(const void *one, const void *other)
{
    return strcasecmp(((const struct native *)one)->name, ((const struct native *)other)->name);
}

static struct native *find(const char *name)
{
    struct native **found = tfind(&(struct native){.name = name}, &by_name, compare_names);
    return found ? *found : NULL;
}

/* Counts are given as the kernel has them, so their scale goes in the unit. */
static void format_unit(char *unit, size_t size, const struct tacho_event *event)
{
    if (event->scale == 1)
        snprintf(unit, size, "%s", event->unit);
    else
        snprintf(unit, size, "%.10g %s", event->scale, event->unit);
}

static const char *pack(char **room, const char *text)
{
    const char *start = *room;
    *room = stpcpy(*room, text) + 1;
    return start;
}

/* NULL without memory. */
static struct native *add(const char *name, const struct tacho_event *event)
{
    char unit[PAPI_MIN_STR_LEN];
    format_unit(unit, sizeof unit, event);
    size_t size =
        strlen(name) + strlen(event->name) + strlen(event->description) + strlen(unit) + 4;
    struct native **grown = reallocarray(natives, native_count + 1, sizeof(struct native *));
    natives = grown ?: natives;
    struct native *native = grown ? malloc(sizeof *native + size) : NULL;
    if (!native)
        return NULL;
    *native = (struct native){.code = PAPI_NATIVE_MASK | (int)native_count,
                              .component = event->flags & TACHO_EVENT_SHARED ? COMPONENT_UNCORE
                                                                             : COMPONENT_CORE,
                              .cpu = ANY_CPU,
                              .kind = event->kind,
                              .flags = event->flags};
    char *room = (char *)(native + 1);
    native->name = pack(&room, name);
    native->text = pack(&room, event->name);
    native->description = pack(&room, event->description);
    native->unit = pack(&room, unit);
    if (!tsearch(native, &by_name, compare_names)) {
        free(native);
        return NULL;
    }
    return natives[native_count++] = native;
}

/* The CPU is a matter for the set, so libtacho is not told of it. */
static int take_cpu(char *text)
{
    char *qualifier = strcasestr(text, ":cpu="), *end;
    if (!qualifier || !isdigit((unsigned char)qualifier[strlen(":cpu=")]))
        return ANY_CPU;
    unsigned long cpu = strtoul(qualifier + strlen(":cpu="), &end, 10);
    if (cpu > INT_MAX || !strchr(":", *end))
        return ANY_CPU;
    memmove(qualifier, end, strlen(end) + 1);
    return (int)cpu;
}

static int parse_and_add(const char *name, const char *written, struct native **native)
{
    char text[PAPI_HUGE_STR_LEN];
    SET_TEXT(text, written);
    int cpu = take_cpu(text);
    struct tacho_events *events;
    if (tacho_events_parse(&events, text, NULL) < 0) {
        error_keep_unknown(text);
        return PAPI_ENOEVNT;
    }
    const struct tacho_event *event = tacho_events_at(events, 0);
    int result = PAPI_OK;
    if (tacho_events_size(events) != 1 || strchr(text, '{'))
        result = fail_because(PAPI_ENOEVNT, "'%s' is not one event", text);
    else if (event->kind == TACHO_EVENT_TOOL)
        result = fail_because(PAPI_ENOEVNT, "%s is not a counter", text);
    else if ((*native = add(name, event)))
        (*native)->cpu = cpu;
    else
        result = fail(PAPI_ENOMEM);
    tacho_events_free(events);
    return result;
}

int native_defined(const char *name, const char *text, const struct native **native)
{
    if (strnlen(text, PAPI_HUGE_STR_LEN) == PAPI_HUGE_STR_LEN)
        return fail_because(PAPI_ENOEVNT, "a name may have at most %d bytes",
                            PAPI_HUGE_STR_LEN - 1);
    library_lock();
    struct native *found = find(name);
    bool is_usable = found && !(found->is_listed && found->next_mask && !found->is_mask);
    int result = PAPI_OK;
    if (found && !is_usable) { /* the heading of some masks, which may have a default */
        struct tacho_events *events;
        if (tacho_events_parse(&events, text, NULL) < 0) {
            error_keep_unknown(text);
            result = PAPI_ENOEVNT;
        }
        tacho_events_free(events);
    } else if (!found) {
        result = parse_and_add(name, text, &found);
    }
    library_unlock();
    *native = found;
    return result;
}

int native_named(const char *name, const struct native **native)
{
    return native_defined(name, name, native);
}

/* cycles is perf::CYCLES, and l1d.replacement is L1D:REPLACEMENT. */
static void spell_as_papi(char *name, size_t size, const struct tacho_event *event)
{
    const char *prefix = event->flags & TACHO_EVENT_GENERIC ? "perf::" : "";
    snprintf(name, size, "%s%s", prefix, event->name);
    for (char *at = name + strlen(prefix); *at && !strchr(event->name, '/'); at++)
        *at = (char)(*at == '.' ? ':' : toupper((unsigned char)*at));
}

static struct {
    bool is_made;
    struct native *first[COMPONENTS], *last[COMPONENTS];
} listing;

static struct native *list_event(const char *name, const struct tacho_event *event)
{
    struct native *native = find(name) ?: add(name, event);
    if (!native || native->is_listed)
        return native;
    native->is_listed = true;
    struct native **last = &listing.last[native->component];
    if (*last)
        (*last)->next = native;
    else
        listing.first[native->component] = native;
    return *last = native;
}

/* PAPI lists an event, and under it each of its masks. */
static void list_mask(char *name, char *colon, const struct tacho_event *event)
{
    struct native *mask = find(name) ?: add(name, event);
    *colon = '\0';
    struct tacho_event heading = *event;
    heading.name = name;
    heading.description = "";
    struct native *end = list_event(name, &heading);
    if (!mask || !end || mask->is_listed)
        return;
    while (end->next_mask)
        end = (struct native *)end->next_mask;
    end->next_mask = mask;
    mask->is_listed = mask->is_mask = true;
}

static void make_listing(void)
{
    struct tacho_events *events;
    if (listing.is_made || tacho_events_list(&events, NULL) < 0)
        return;
    listing.is_made = true;
    const struct tacho_event *event;
    for (size_t i = 0; (event = tacho_events_at(events, i)); i++) {
        char name[PAPI_HUGE_STR_LEN];
        spell_as_papi(name, sizeof name, event);
        char *colon = event->flags & TACHO_EVENT_GENERIC ? NULL : strchr(name, ':');
        if (colon)
            list_mask(name, colon, event);
        else
            list_event(name, event);
    }
    tacho_events_free(events);
}

const struct native *natives_first(int component)
{
    library_lock();
    make_listing();
    library_unlock();
    return listing.first[component];
}

const struct native *native_of(int code)
{
    size_t index = (size_t)(code & PAPI_NATIVE_AND_MASK);
    if (!IS_NATIVE(code))
        return NULL;
    library_lock();
    if (index >= native_count)
        make_listing(); /* programs take the first code for granted */
    const struct native *native = index < native_count ? natives[index] : NULL;
    library_unlock();
    return native;
}
