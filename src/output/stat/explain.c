#include "output/stat/explain.h"

#include <inttypes.h>

#include "base/text.h"
#include "event/slots.h"
#include "stat/result/json.h"
#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

static const char *const WORDS[PMU_CONFIGS] = {"config", "config1", "config2", "config3"};

static char *describe_attr(const struct explained_event *e)
{
    static const char *const types[] = {"hardware", "software", "tracepoint",
                                        "cache",    "raw",      "breakpoint"};
    const struct encoding *encoding = &e->planned->encoding;
    uint32_t type = encoding->attr.type;
    uint64_t config[PMU_CONFIGS];
    attr_load_config(&encoding->attr, config);
    char *text = text_format("type %u (%s)", type,
                             type < COUNT_OF(types) ? types[type] : encoding->pmu_name);
    for (size_t i = 0; i < PMU_CONFIGS; i++)
        if (i == 0 && encoding->lookup_failure)
            text_append(&text, ", ", "config is unknown");
        else if (config[i] || i == 0)
            text_append(&text, ", ", "%s 0x%" PRIx64, WORDS[i], config[i]);
    return text;
}

static char *describe_fields(const struct explained_event *e)
{
    const struct perf_event_attr *attr = &e->planned->encoding.attr;
    char *text = text_copy("");
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return text;
    if (attr->type == PERF_TYPE_HW_CACHE)
        text_append(&text, " ", "cache=%llu operation=%llu result=%llu", attr->config & 0xff,
                    attr->config >> 8 & 0xff, attr->config >> 16 & 0xff);
    if ((attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
        attr->config >> 32)
        text_append(&text, " ", "pmu_type=%llu (in the upper half)", attr->config >> 32);
    VEC_EACH(field, &e->config.fields)
        text_append(&text, " ", "%s=0x%" PRIx64, field->name, field->value);
    for (size_t i = 0; i < PMU_CONFIGS; i++)
        if (e->config.stray[i])
            text_append(&text, "; ", "bits 0x%" PRIx64 " of %s are in no field", e->config.stray[i],
                        WORDS[i]);
    return text;
}

static char *describe_names(const struct explained_event *e)
{
    enum { SHOWN = 4 };
    char *text = text_copy("");
    for (size_t i = 0; i < MIN(e->names.len, SHOWN); i++)
        text_append(&text, ", ", "%s", e->names.at[i]);
    if (e->names.len > SHOWN)
        text_append(&text, " ", "and %zu more", e->names.len - SHOWN);
    return text;
}

static char *describe_meaning(const struct explained_event *e)
{
    return text_copy(e->description ?: "");
}

static char *describe_role(const struct explained_event *e)
{
    enum slots_role role = slots_role_of(&e->planned->encoding);
    return text_copy(role == ROLE_SLOTS    ? "the slots counter"
                     : role == ROLE_METRIC ? "a top-down metric event, read through slots"
                                           : "");
}

static char *describe_scope(const struct explained_event *e)
{
    const struct encoding *encoding = &e->planned->encoding;
    const struct perf_event_attr *attr = &encoding->attr;
    char *text = text_copy(encoding_is_cpu_wide(encoding)                 ? "everything"
                           : !attr->exclude_user && !attr->exclude_kernel ? "user and kernel mode"
                           : !attr->exclude_user                          ? "user mode"
                           : !attr->exclude_kernel                        ? "kernel mode"
                                                                          : "the hypervisor");
    if (encoding_is_clock(encoding) && (attr->exclude_user || attr->exclude_kernel))
        text_append(&text, " ", "when it samples, but all CPU time when it counts");
    if (attr->exclude_host)
        text_append(&text, " ", "of guests");
    if (encoding_cpus(encoding)) {
        char cpus[256];
        cpus_format(encoding_cpus(encoding), cpus, sizeof cpus);
        text_append(&text, ", ", "on CPUs %s", cpus);
    }
    if (attr->pinned)
        text_append(&text, ", ", "pinned");
    if (e->event && e->event->scale != 1)
        text_append(&text, ", ", "times %g", e->event->scale);
    if (e->event && e->event->unit[0])
        text_append(&text, ", ", "in %s", e->event->unit);
    return text;
}

static char *describe_source(const struct explained_event *e)
{
    return text_copy(e->planned->encoding.source ?: "");
}

static char *describe_text(const struct explained_event *e)
{
    return text_copy(text_equal(e->text, e->planned->encoding.name) ? "" : e->text);
}

static char *describe_need(const struct explained_event *e)
{
    if (!e->need.why)
        return text_copy("");
    return text_format("privilege (root, CAP_PERFMON, or perf_event_paranoid at most %d): %s",
                       e->need.paranoid, e->need.why);
}

static void print_event(const struct explanation *explanation, const struct explained_event *e,
                        const struct terminal *terminal)
{
    static const struct {
        const char *label;
        char *(*describe)(const struct explained_event *);
    } lines[] = {
        {"    attr     ", describe_attr},   {"    fields   ", describe_fields},
        {"    named    ", describe_names},  {"    means    ", describe_meaning},
        {"    is       ", describe_role},   {"    counts   ", describe_scope},
        {"    from     ", describe_source}, {"    same as  ", describe_text},
        {"    needs    ", describe_need},
    };
    char *name = printable(e->planned->encoding.name, "");
    terminal_print(terminal, STYLE_BOLD, "  %s", name);
    terminal_print(terminal, STYLE_YELLOW, "%s", e->event ? "" : "  (added)");
    fputc('\n', terminal->stream);
    free(name);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char *text = lines[i].describe(e);
        if (text[0])
            terminal_paragraph(terminal, STYLE_DIM, lines[i].label, text);
        free(text);
    }
    if (machine_is_live(explanation->machine))
        terminal_paragraph(terminal, STYLE_DIM, "    opens    ", access_name(e->access));
}

static const char *pmu_of(const struct explained_group *group)
{
    VEC_EACH(e, &group->events)
        if (e->event && e->event->kind == EVENT_HARDWARE)
            return e->planned->encoding.pmu_name;
    return group->events.at[0].planned->encoding.pmu_name;
}

void explanation_print(const struct explanation *explanation, const struct terminal *terminal)
{
    struct machine *machine = explanation->machine;
    char *heading = text_format("%s, SMT %s", machine_cpu(machine)->id,
                                machine_has_smt(machine) ? "on" : "off");
    terminal_paragraph(terminal, STYLE_BOLD,
                       machine_is_live(machine) ? "This machine: " : "Saved machine: ", heading);
    free(heading);

    VEC_EACH(group, &explanation->groups) {
        char *pmu = printable(pmu_of(group), "");
        terminal_print(terminal, STYLE_BLUE, "\nGroup %td, on %s\n",
                       group - explanation->groups.at + 1, pmu);
        free(pmu);
        VEC_EACH(e, &group->events)
            print_event(explanation, e, terminal);
    }
    if (explanation->plan->reasons.len)
        terminal_print(terminal, STYLE_BLUE, "\nChanges\n");
    VEC_EACH(reason, &explanation->plan->reasons)
        terminal_paragraph(terminal, STYLE_PLAIN, "  - ", *reason);
    terminal_notes(terminal, "\n", &explanation->notes, VERBOSITY_VERBOSE);
}

static json_t *json_hex(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

static void put_text(json_t *object, const char *key, const char *text)
{
    if (text && text[0])
        json_put(object, key, json_text(text));
}

static void put_meaning(json_t *object, const struct explained_event *e)
{
    json_t *fields = json_object(), *names = json_array();
    VEC_EACH(field, &e->config.fields) {
        char *key = printable(field->name, "");
        json_put(fields, key, json_hex(field->value));
        free(key);
    }
    VEC_EACH(name, &e->names)
        json_push(names, json_text(*name));
    json_put(object, "fields", fields);
    json_put(object, "names", names);
    put_text(object, "description", e->description);
    put_text(object, "source", e->planned->encoding.source);
    put_text(object, "text", e->text);
}

static json_t *event_to_json(const struct explanation *explanation, const struct explained_event *e)
{
    const struct encoding *encoding = &e->planned->encoding;
    uint64_t config[PMU_CONFIGS];
    attr_load_config(&encoding->attr, config);
    json_t *object = json_object();
    json_put(object, "name", json_text(encoding->name));
    json_put(object, "pmu", json_text(encoding->pmu_name));
    json_put(object, "type", json_integer(encoding->attr.type));
    for (size_t i = 0; i < PMU_CONFIGS; i++)
        if (config[i] || i < 3)
            json_put(object, WORDS[i], json_hex(config[i]));
    if (encoding->lookup_failure)
        json_put(object, "config", json_null());
    json_put(object, "privileged", json_boolean(e->need.why));
    put_text(object, "privileged_because", e->need.why);
    json_put(object, "added", json_boolean(!e->event));
    json_put(object, "user", json_boolean(!encoding->attr.exclude_user));
    json_put(object, "kernel", json_boolean(!encoding->attr.exclude_kernel));
    put_meaning(object, e);
    if (e->event) {
        put_text(object, "label", e->event->name == e->event->text ? NULL : e->event->name);
        put_text(object, "unit", e->event->unit);
        json_put(object, "scale", json_quantity(e->event->scale));
    }
    if (encoding_cpus(encoding)) {
        char cpus[4096];
        cpus_format(encoding_cpus(encoding), cpus, sizeof cpus);
        put_text(object, "cpus", cpus);
    }
    if (machine_is_live(explanation->machine))
        put_text(object, "opens", access_name(e->access));
    return object;
}

json_t *explanation_to_json(const struct explanation *explanation)
{
    json_t *groups = json_array(), *changes = json_array();
    VEC_EACH(group, &explanation->groups) {
        json_t *events = json_array();
        VEC_EACH(e, &group->events)
            json_push(events, event_to_json(explanation, e));
        json_push(groups, json_pack("{so}", "events", events));
    }
    VEC_EACH(reason, &explanation->plan->reasons)
        json_push(changes, json_text(*reason));
    return must_have(json_pack("{si so so so so}", "schema", 1, "cpu",
                               json_text(machine_cpu(explanation->machine)->id), "groups", groups,
                               "changes", changes, "notes", notes_to_json(&explanation->notes)));
}
