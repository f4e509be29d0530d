#include "inspect/list.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/privilege.h"
#include "inspect/access.h"
#include "inspect/inventory.h"
#include "stat/metric/builtin.h"
#include "stat/metric/machine_metrics.h"
#include "support/memory.h"

struct lister {
    struct listing *listing;
    const struct listing_request *request;
    struct machine *machine;
    struct interner names; /* the boxes of an uncore unit repeat theirs */
    struct interner groups;
    const char *tracepoint_opens[2];
};

/* The kind that a word names, in perf's spelling or ours; or NULL. */
static const char *kind_named(const char *word)
{
    static const char *const kinds[][2] = {
        {"hardware", "hw"},    {"cache", "hwcache"},
        {"software", "sw"},    {"tool", "tool"},
        {"pmu", "pmu"},        {"tracepoint", "tracepoints"},
        {"metric", "metrics"}, {"metric", "metricgroup"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(word, kinds[i][0]) == 0 || strcasecmp(word, kinds[i][1]) == 0)
            return kinds[i][0];
    return NULL;
}

static bool matches(const char *pattern, const struct listed *item, const char *bare_name)
{
    if (kind_named(pattern))
        return text_equal(kind_named(pattern), item->kind);
    if (strpbrk(pattern, "*?["))
        return fnmatch(pattern, item->name, FNM_CASEFOLD) == 0 ||
               fnmatch(pattern, bare_name, FNM_CASEFOLD) == 0;
    return strcasestr(item->name, pattern) || strcasestr(item->also, pattern) ||
           strcasestr(item->description, pattern);
}

static void free_item(struct listed *item)
{
    free(item->name);
    free(item->also);
    free(item->description);
}

/* Takes over the item. Returns it, or NULL if it is not wanted. */
static struct listed *offer(struct lister *l, struct listed item, const char *bare_name)
{
    bool wanted = !l->request->patterns[0];
    for (char **pattern = l->request->patterns; *pattern && !wanted; pattern++)
        wanted = matches(*pattern, &item, bare_name);
    size_t known = l->names.items.len;
    if (!wanted || (!text_equal(item.kind, "metric") && intern(&l->names, item.name) != known)) {
        free_item(&item);
        return NULL;
    }
    VEC_PUSH(&l->listing->items, item);
    return &l->listing->items.at[l->listing->items.len - 1];
}

static const char *kind_of(const struct named_event *event)
{
    static const char *const by_type[] = {"hardware", "software", "tracepoint", "cache"};
    uint32_t type = event->encoding.attr.type;
    return event->kind == EVENT_TOOL ? "tool" : type < COUNT_OF(by_type) ? by_type[type] : "pmu";
}

static char *name_to_type(const struct lister *l, const struct named_event *event)
{
    const struct pmu *pmu = event->encoding.pmu;
    if (!pmu || (pmu->core && !machine_is_hybrid(l->machine)))
        return text_copy(event->name);
    return text_format("%.*s/%s/", pmu_kind_length(pmu), pmu->name, event->name);
}

static const char *try_opening(struct lister *l, const struct encoding *encoding)
{
    struct tacho_error why;
    enum access access = access_try(l->machine, encoding, &why);
    if (access != ACCESS_FULL)
        access_note(&l->listing->notes, access, &why);
    return access_name(access);
}

static const char *how_it_opens(struct lister *l, const struct named_event *event)
{
    if (!l->request->try_opening)
        return "";
    if (!machine_is_live(l->machine))
        return event->encoded && encoding_need(l->machine, &event->encoding).why ? "privileged"
                                                                                 : "";
    if (!event->encoded)
        return event->kind == EVENT_TOOL ? access_name(ACCESS_FULL) : "";
    if (event->kind != EVENT_TRACEPOINT)
        return try_opening(l, &event->encoding);

    /* Closing a tracepoint takes the kernel many milliseconds, so one speaks for all like it. */
    const char **opens = &l->tracepoint_opens[encoding_may_drop_kernel(&event->encoding)];
    if (text_starts_with(event->name, "ftrace:"))
        return "";
    return *opens ?: (*opens = try_opening(l, &event->encoding));
}

static void offer_event(struct lister *l, const struct named_event *event)
{
    struct listed item = {name_to_type(l, event), kind_of(event), text_copy(event->other_names),
                          text_copy(event->description), ""};
    if (event->kind == EVENT_HARDWARE && text_equal(item.kind, "pmu") && generic_find(item.name)) {
        free_item(&item); /* sysfs repeats some generic names */
        return;
    }
    struct listed *kept = offer(l, item, event->name);
    if (kept)
        kept->opens = how_it_opens(l, event);
}

static void add_tracepoints(struct lister *l, struct inventory *inventory)
{
    bool asked_for = false;
    for (char **pattern = l->request->patterns; *pattern; pattern++)
        asked_for |= strchr(*pattern, ':') || text_equal(kind_named(*pattern) ?: "", "tracepoint");
    bool everything = !l->request->patterns[0];

    size_t before = inventory->events.len;
    struct tacho_error error;
    if (inventory_add_tracepoints(inventory, &error) < 0) {
        if (asked_for || (everything && machine_is_live(l->machine)))
            notes_add_error(&l->listing->notes, NOTE_CAVEAT, "no-tracepoints",
                            "Tracepoints are left out", &error);
    } else if (everything && l->request->fold_tracepoints) {
        notes_add(&l->listing->notes, NOTE_CAVEAT, "more-tracepoints",
                  "There are also %zu tracepoints: see tacho list tracepoint.",
                  inventory->events.len - before);
        inventory->events.len = before;
    }
}

static int list_events(struct lister *l, struct catalog *catalog, struct tacho_error *error)
{
    struct inventory inventory = {.machine = l->machine, .vendor = catalog_names(catalog)};
    inventory_add_generic(&inventory);
    int code = inventory_add_core(&inventory, error);
    size_t count;
    struct pmu *const *pmus = machine_pmus(l->machine, &count);
    for (size_t i = 0; code == 0 && i < count; i++)
        code = inventory_add_pmu(&inventory, pmus[i], error);
    if (code == 0) {
        add_tracepoints(l, &inventory);
        VEC_EACH(event, &inventory.events)
            offer_event(l, event);
    }
    if (inventory.vendor && inventory.vendor->gap)
        notes_add(&l->listing->notes, NOTE_CAVEAT, "catalog-gap", "%s", inventory.vendor->gap);
    inventory_free(&inventory);
    return code;
}

static void offer_groups(struct lister *l, const char *groups)
{
    char *copy = text_copy(groups);
    for (char *rest, *group = strtok_r(copy, ",; ", &rest); group;
         group = strtok_r(NULL, ",; ", &rest)) {
        size_t known = l->groups.items.len;
        if (intern(&l->groups, group) == known)
            VEC_PUSH(&l->listing->items, {text_copy(group), "metric", text_copy(""),
                                          text_copy("a group of metrics"), ""});
    }
    free(copy);
}

static void offer_metric(struct lister *l, const char *name, const char *groups,
                         const char *description)
{
    for (char **pattern = l->request->patterns; *pattern; pattern++)
        if (strcasecmp(*pattern, "metricgroups") == 0)
            offer_groups(l, groups);
    offer(l,
          (struct listed){text_copy(name), "metric", text_copy(groups), text_copy(description), ""},
          name);
}

int listing_make(struct listing *listing, const struct listing_request *request,
                 struct machine *machine, struct catalog *catalog, struct tacho_error *error)
{
    *listing = (struct listing){0};
    struct lister lister = {.listing = listing, .request = request, .machine = machine};
    const struct catalog_metric *metrics = NULL;
    size_t count = 0;
    int code =
        list_events(&lister, catalog, error) ?: catalog_metrics(catalog, &metrics, &count, error);
    for (const struct builtin_metric *metric = builtin_metrics; metric->name; metric++)
        offer_metric(&lister, metric->name, metric->group, metric->description);
    for (const struct machine_metric *metric = machine_metrics; metric->name; metric++)
        offer_metric(&lister, metric->name, metric->group, metric->description);
    for (size_t i = 0; i < count; i++)
        offer_metric(&lister, metrics[i].name, metrics[i].groups, metrics[i].description);
    interner_free(&lister.names);
    interner_free(&lister.groups);
    if (code < 0)
        listing_free(listing);
    return code;
}

void listing_free(struct listing *listing)
{
    VEC_EACH(item, &listing->items)
        free_item(item);
    VEC_FREE(&listing->items);
    notes_free(&listing->notes);
}
