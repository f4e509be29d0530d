#include "inspect/explain.h"

#include <inttypes.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/netburst.h"
#include "event/parse.h"
#include "event/slots.h"
#include "inspect/inventory.h"
#include "support/memory.h"

/* edge, any, inv and cmask: what an x86 event may have added to it and still be that event. */
#define X86_FILTER_BITS UINT64_C(0xffa40000)

static void add_name(struct explained_event *e, const char *name, const char *suffix,
                     const char *description)
{
    VEC_PUSH(&e->names, text_format("%s%s", name, suffix));
    if (!e->description && description[0])
        e->description = text_copy(description);
}

static void add_matching_names(struct explained_event *e, const struct inventory *inventory,
                               uint64_t config, const char *suffix, bool with_config1)
{
    const struct encoding *encoding = &e->planned->encoding;
    VEC_EACH(known, &inventory->events)
        if (known->encoded && known->encoding.pmu == encoding->pmu &&
            known->encoding.attr.config == config &&
            known->encoding.attr.config1 == (with_config1 ? encoding->attr.config1 : 0))
            add_name(e, known->name, suffix, known->description);
}

static void find_names(struct explanation *explanation, struct explained_event *e,
                       struct inventory *inventory)
{
    const struct encoding *encoding = &e->planned->encoding;
    const struct generic_event *generic = generic_of(&encoding->attr);
    if (generic) {
        add_name(e, generic->name, "", generic->description);
        return;
    }
    if (!encoding->pmu && encoding->attr.type != PERF_TYPE_RAW)
        return;
    struct tacho_error error;
    if (inventory_add_pmu(inventory, encoding->pmu, &error) < 0)
        notes_add_error(&explanation->notes, NOTE_CAVEAT, "unknown-names", "Some names are unknown",
                        &error);

    bool x86_core = (!encoding->pmu || encoding->pmu->core) &&
                    machine_cpu(explanation->machine)->vendor != CPU_ARM;
    uint64_t config = encoding->attr.config & ~(x86_core ? X86_CONTROL_BITS : 0);
    add_matching_names(e, inventory, config, "", true);
    if (!e->names.len)
        add_matching_names(e, inventory, config & ~(x86_core ? X86_FILTER_BITS : 0),
                           " with more fields set", false);
}

static void note_netburst_rules(struct notes *notes)
{
    notes_add(notes, NOTE_CAVEAT, "netburst-active-thread",
              "active_thread says when to count, not whose events: "
              "while 0 neither hyperthread is active, 1 exactly one, 2 both, or 3 any. "
              "The kernel forces 3, \"any\", so the other modes cannot be had.");
    notes_add(notes, NOTE_CAVEAT, "netburst-threads",
              "Whose events count is chosen by the ESCR's user and OS bits for each hyperthread "
              "(config bits 32-35). The kernel alone sets them, from :u and :k, "
              "for the hyperthread that the task is on.");
}

static void explain_netburst(struct explanation *explanation, struct explained_event *e)
{
    const char *written = e->planned->encoding.name;
    uint64_t config = e->planned->encoding.attr.config;
    e->config.fields.len = 0;
    e->config.stray[0] = 0;
    for (int part = 0; part < NETBURST_PARTS; part++)
        if (netburst_get(config, part) || part <= NETBURST_MASK || part == NETBURST_ACTIVE_THREAD)
            VEC_PUSH(&e->config.fields,
                     (struct field_value){netburst_fields[part].name, netburst_get(config, part)});

    const struct netburst_event *event = netburst_event_of(config);
    char name[EVENT_NAME_MAX];
    if (event) {
        add_name(e, netburst_name(config, name, sizeof name) ? name : event->name, "",
                 event->description);
        text_append(&e->description, "; ", "through %s_ESCR%d", event->escr, event->escrs[0]);
        if (machine_has_smt(explanation->machine))
            text_append(&e->description, ", ", "or %s_ESCR%d on the second hyperthread",
                        event->escr, event->escrs[1]);
    }
    const char *fault = netburst_fault(explanation->machine, config);
    if (fault)
        notes_add_on(&explanation->notes, NOTE_CAVEAT, "refused", written,
                     "The kernel will refuse %s: %s.", written, fault);
    if (config & ~NETBURST_KEPT_BITS)
        notes_add_on(&explanation->notes, NOTE_CAVEAT, "cleared-bits", written,
                     "The kernel silently clears bits 0x%" PRIx64
                     " of %s, which are its own to set.",
                     config & ~NETBURST_KEPT_BITS, written);
    note_netburst_rules(&explanation->notes);
}

static void note_slots_sampling(struct explanation *explanation, const struct planned_group *group)
{
    bool has_metric = false, sampled = false;
    for (size_t i = 0; i < group->count; i++) {
        const struct encoding *encoding = &group->events[i].encoding;
        has_metric |= group->events[i].needs_leader;
        sampled |= slots_role_of(encoding) != ROLE_NONE && encoding->attr.sample_period;
    }
    if (has_metric && sampled)
        notes_add(&explanation->notes, NOTE_CAVEAT, "cannot-sample-slots",
                  "The kernel samples neither a top-down metric event nor the slots that lead it. "
                  "Sample another member of the group, with :S.");
}

static struct explained_event explain_event(struct explanation *explanation,
                                            const struct planned_event *planned,
                                            const struct event_list *list,
                                            struct inventory *inventory)
{
    const struct encoding *encoding = &planned->encoding;
    struct explained_event e = {
        .planned = planned,
        .event = planned->event == PLAN_ADDED ? NULL : &list->events.at[planned->event],
        .need = encoding_need(explanation->machine, encoding),
    };
    e.text = encoding_print(encoding, e.event);
    config_decode(&e.config, encoding);
    if (encoding_is_raw(encoding) && pmu_is_netburst(encoding->pmu))
        explain_netburst(explanation, &e);
    else
        find_names(explanation, &e, inventory);

    struct tacho_error why;
    if (machine_is_live(explanation->machine) &&
        (e.access = access_try(explanation->machine, encoding, &why)) != ACCESS_FULL)
        access_note(&explanation->notes, e.access, &why);
    return e;
}

void explanation_make(struct explanation *explanation, const struct plan *plan,
                      const struct event_list *list, struct machine *machine,
                      struct vendor_names *vendor)
{
    *explanation = (struct explanation){.machine = machine, .plan = plan};
    struct inventory inventory = {.machine = machine, .vendor = vendor};
    VEC_EACH(group, &plan->groups) {
        struct explained_group explained = {0};
        for (size_t i = 0; i < group->count; i++)
            VEC_PUSH(&explained.events,
                     explain_event(explanation, &group->events[i], list, &inventory));
        VEC_PUSH(&explanation->groups, explained);
        note_slots_sampling(explanation, group);
    }
    inventory_free(&inventory);

    VEC_EACH(event, &list->events)
        if (event->kind == EVENT_TOOL)
            notes_add_on(&explanation->notes, NOTE_CAVEAT, "no-counter", event->text,
                         "%s opens no counter: tacho measures it by itself.", event->text);
    if (vendor && vendor->gap)
        notes_add(&explanation->notes, NOTE_CAVEAT, "catalog-gap", "%s", vendor->gap);
}

void explanation_free(struct explanation *explanation)
{
    VEC_EACH(group, &explanation->groups) {
        VEC_EACH(e, &group->events) {
            VEC_EACH(name, &e->names)
                free(*name);
            VEC_FREE(&e->names);
            VEC_FREE(&e->config.fields);
            free(e->description);
            free(e->text);
        }
        VEC_FREE(&group->events);
    }
    VEC_FREE(&explanation->groups);
    notes_free(&explanation->notes);
}
