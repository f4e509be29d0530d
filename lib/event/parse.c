/* Finds what each written name stands for. The try_ functions return 1 once they have added the
 * event to the list, 0 if the name is not theirs, or a negative errno. */
#include "event/parse.h"

#include <string.h>
#include <strings.h>

#include "event/breakpoint.h"
#include "event/builder.h"
#include "event/modifiers.h"
#include "event/papi_spelling.h"
#include "event/terms.h"
#include "event/tracepoint.h"
#include "event/unknown.h"
#include "event/user_probe.h"

/* With no core PMU there is one, NULL, so that the event parses and its open says what is wrong. */
static struct pmu *const *core_pmus(const struct event_builder *b, size_t *count)
{
    static struct pmu *const none[] = {NULL};
    struct pmu *const *pmus = machine_core_pmus(b->names.machine, count);
    if (*count)
        return pmus;
    *count = 1;
    return none;
}

static int try_generic(struct event_builder *b)
{
    const struct generic_event *generic = generic_find(b->name.text);
    if (!generic)
        return 0;
    b->event.unit = generic_unit(generic);
    int code = 0;
    if (generic->kind == EVENT_HARDWARE) {
        size_t count;
        struct pmu *const *pmus = core_pmus(b, &count);
        for (size_t i = 0; code == 0 && i < count; i++)
            code = builder_add_generic(b, pmus[i], generic, NULL);
    } else {
        struct encoding encoding = {.pmu_name = "software",
                                    .attr = {.type = generic->type, .config = generic->config}};
        code = builder_add(b, encoding, NULL);
    }
    if (generic->kind == EVENT_TOOL) {
        b->event.kind = EVENT_TOOL;
        b->event.tool = (enum event_tool)generic->config;
        b->encodings.len = 0;
    }
    return code < 0 ? code : builder_finish(b);
}

static int try_raw(struct event_builder *b)
{
    uint64_t config;
    if (!raw_code_parse(b->name.text, &config))
        return 0;
    size_t count;
    struct pmu *const *pmus = core_pmus(b, &count);
    for (size_t i = 0; i < count; i++) {
        struct encoding encoding = encoding_on(pmus[i]);
        encoding.attr.config = config;
        if (count == 1)
            encoding.attr.type = PERF_TYPE_RAW;
        int code = builder_add(b, encoding, NULL);
        if (code < 0)
            return code;
    }
    return builder_finish(b);
}

/* Returns as names_find() does, with a place in the message if the name is at fault. */
static int find_name(const struct event_builder *b, enum name_sources sources, struct pmu *pmu,
                     struct token name, struct definition *found)
{
    int code = names_find(&b->names, sources, pmu, name.text, found, b->source.error);
    if (code == -EINVAL)
        error_point_at(b->source.error, b->source.text, name.at);
    return code;
}

enum pmu_choice { CORE_PMUS, OTHER_PMUS };

static int try_name_on(struct event_builder *b, enum name_sources sources, enum pmu_choice choice)
{
    bool core = choice == CORE_PMUS;
    size_t count;
    struct pmu *const *pmus = core ? core_pmus(b, &count) : machine_pmus(b->names.machine, &count);
    for (size_t i = 0; i < count; i++) {
        if (!core && pmus[i]->core)
            continue;
        struct definition definition;
        int code = find_name(b, sources, pmus[i], b->name, &definition);
        if (code > 0)
            code = builder_add_defined(b, pmus[i], &definition, NULL);
        if (code < 0)
            return code;
    }
    return b->encodings.len ? builder_finish(b) : 0;
}

static int try_kernel_name(struct event_builder *b)
{
    int code = try_generic(b);
    code = code ?: try_raw(b);
    code = code ?: try_name_on(b, NAMES_SYSFS, CORE_PMUS);
    return code ?: try_name_on(b, NAMES_SYSFS, OTHER_PMUS);
}

/* The cheap sources first: most names need neither a catalog nor libpfm4. */
static int try_name(struct event_builder *b)
{
    int code = try_kernel_name(b);
    code = code ?: try_name_on(b, NAMES_CATALOG | NAMES_BUILT_IN, CORE_PMUS);
    return code ?: try_name_on(b, NAMES_CATALOG, OTHER_PMUS);
}

/* Cuts the head at `colon`, which may be its end, into a name and modifiers. */
static int split_head(struct event_builder *b, const char *colon)
{
    struct token head = b->written->head;
    size_t length = (size_t)(colon - head.text);
    b->name = (struct token){arena_text(&b->list->arena, head.text, length), head.at};
    b->modifiers = (struct token){*colon ? colon + 1 : NULL, head.at + length + 1};
    return b->name.text ? 0 : fail_no_memory(b->source.error);
}

static int add_tracepoint(struct event_builder *b, const struct tracepoint *tracepoint,
                          bool from_pattern, const struct tacho_error *lookup_failure)
{
    builder_begin(b);
    b->event.tracepoint = arena_format(&b->list->arena, "%s", tracepoint->name);
    b->event.is_from_pattern = from_pattern;
    if (from_pattern)
        b->event.text = arena_format(&b->list->arena, "%s%s", tracepoint->name,
                                     b->written->whole.text + strlen(b->name.text));
    struct encoding encoding = {
        .pmu_name = "tracepoint",
        .source = "tracefs",
        .attr = {.type = PERF_TYPE_TRACEPOINT, .config = tracepoint->id},
        .lookup_failure = lookup_failure,
    };
    int code = builder_add(b, encoding, NULL);
    return code < 0 ? code : builder_finish(b);
}

static int try_tracepoints(struct event_builder *b, const char *first_colon,
                           struct tacho_error *why_not)
{
    const char *head = b->written->head.text;
    int code = split_head(b, strchrnul(first_colon + 1, ':'));
    struct arena scratch = {0};
    const char *system = arena_text(&scratch, head, (size_t)(first_colon - head));
    struct tracepoint *matches = NULL;
    int count = 0;
    if (code == 0 && system)
        count = tracepoints_match(b->names.machine, system, b->name.text + strlen(system) + 1,
                                  &scratch, &matches, why_not);
    for (int i = 0; code >= 0 && i < count; i++)
        code = add_tracepoint(b, &matches[i], strpbrk(b->name.text, "*?["), NULL);
    if (scratch.exhausted)
        code = fail_no_memory(b->source.error);
    arena_free(&scratch);
    return code;
}

/* libpfm4's spelling: EVENT:MASK:c=1:u. Its masks and options may look like modifiers, so the
 * longest name that is known wins. */
static int try_colon_name(struct event_builder *b)
{
    const char *head = b->written->head.text, *end = head + strlen(head);
    int failure = 0;
    for (; end; end = memrchr(head, ':', (size_t)(end - head))) {
        if (*end && !modifiers_recognise(end + 1))
            break;
        /* After a mask, :e is edge detection, even if that was refused. */
        if (failure && strchr(head, ':') < end && strchr("eE", end[1]) && strchr(":", end[2]))
            break;
        builder_begin(b);
        int code = split_head(b, end) ?: try_name_on(b, NAMES_CATALOG | NAMES_BUILT_IN, CORE_PMUS);
        if (code != 0 && code != -EINVAL)
            return code;
        failure = code ?: failure;
    }
    return failure;
}

/* Like any other event that this user may not count, it should not cost them the rest. */
static int add_denied_tracepoint(struct event_builder *b, const struct tacho_error *why)
{
    const struct tacho_error *kept = arena_copy(&b->list->arena, why, sizeof *why);
    return add_tracepoint(b, &(struct tracepoint){b->name.text, UINT64_MAX}, false, kept);
}

static int add_unknown_colon_name(struct event_builder *b, const char *colon,
                                  const struct tacho_error *no_tracefs)
{
    int code = split_head(b, colon);
    if (code < 0)
        return code;
    if (modifiers_recognise(colon + 1))
        return unknown_event(&b->source, &b->names, b->name);
    code = split_head(b, strchrnul(colon + 1, ':'));
    if (code < 0)
        return code;
    if (!no_tracefs->code)
        return unknown_tracepoint(&b->source, &b->names, b->name);
    if (no_tracefs->code == -EACCES && machine_is_live(b->names.machine))
        return add_denied_tracepoint(b, no_tracefs);
    code = fail_at(&b->source, b->name.at, no_tracefs->code, "cannot look up '%.100s': %s",
                   b->written->head.text, no_tracefs->message);
    error_remedy(b->source.error, "%s", no_tracefs->remedy);
    return code;
}

/* Tries the names that take no unit mask, so that all after their colon is modifiers. */
static int try_name_with_modifiers(struct event_builder *b, const char *colon)
{
    int code = split_head(b, colon);
    if (code < 0)
        return code;
    bool tracepoint_like = strchr(colon, '_'), has_options = strchr(colon, '=');
    if ((generic_find(b->name.text) && !tracepoint_like) ||
        (strchr(b->name.text, '.') && !has_options))
        return try_name(b);
    return modifiers_recognise(colon + 1) ? try_kernel_name(b) : 0;
}

static int add_colon_name(struct event_builder *b, const char *colon)
{
    struct tacho_error no_tracefs = {0};
    int code = try_name_with_modifiers(b, colon);
    code = code ?: try_tracepoints(b, colon, &no_tracefs);
    code = code ?: try_colon_name(b);
    /* If the name is good, this fails at the bad modifier. */
    code = code ?: split_head(b, colon);
    code = code ?: try_name(b);
    return code ?: add_unknown_colon_name(b, colon, &no_tracefs);
}

static int add_breakpoint(struct event_builder *b)
{
    struct encoding encoding = {.pmu_name = "breakpoint"};
    int code = breakpoint_parse(&b->source, b->written->head, &encoding.attr, &b->modifiers);
    code = code ?: builder_add(b, encoding, NULL);
    return code ?: builder_finish(b);
}

static int add_user_probe(struct event_builder *b)
{
    static const struct tacho_error undefined = {
        .code = -EOPNOTSUPP, .message = "only the tacho command can place such a probe"};
    struct encoding encoding = {.pmu_name = "tracepoint",
                                .attr = {.type = PERF_TYPE_TRACEPOINT, .config = UINT64_MAX},
                                .lookup_failure = &undefined};
    int code = split_head(b, user_probe_name_end(b->written->head.text));
    b->event.probe = b->name.text;
    code = code ?: builder_add(b, encoding, NULL);
    return code ?: builder_finish(b);
}

/* In cpu/mem-loads,ldlat=30/ and cpu/event=mem-loads/, the term that is a name. */
static const struct event_term *find_naming_term(const struct event_builder *b, struct pmu *pmu,
                                                 struct token *name)
{
    for (size_t i = 0; i < b->written->terms.count; i++) {
        const struct event_term *term = &b->written->terms.at[i];
        bool by_value = term->value.text && strcasecmp(term->name.text, "event") == 0 &&
                        !strchr("0123456789-", term->value.text[0]);
        if (by_value || !term_is_known(term, pmu)) {
            *name = by_value ? term->value : term->name;
            return term;
        }
    }
    return NULL;
}

static int refuse_second_name(const struct event_builder *b, struct pmu *pmu,
                              const struct event_term *first)
{
    struct term_list terms = b->written->terms;
    for (const struct event_term *term = first + 1; term < terms.at + terms.count; term++)
        if (!term_is_known(term, pmu) && pmu_alias(pmu, term->name.text))
            return fail_at(&b->source, term->name.at, -EINVAL,
                           "this names a second event, which needs slashes of its own");
    return 0;
}

/* Returns 0, and the term, if this PMU does not know one. */
static int try_terms_on(struct event_builder *b, struct pmu *pmu, struct event_term *unknown)
{
    struct token name;
    const struct event_term *term = find_naming_term(b, pmu, &name);
    if (!term)
        return builder_add(b, encoding_on(pmu), NULL) ?: 1;
    *unknown = name.at == term->name.at ? *term : (struct event_term){.name = name};
    if (unknown->value.text)
        return 0;

    int code = refuse_second_name(b, pmu, term);
    if (code < 0)
        return code;
    const struct generic_event *generic = pmu->core ? generic_find(name.text) : NULL;
    if (generic && generic->kind == EVENT_HARDWARE && !pmu_alias(pmu, name.text))
        return builder_add_generic(b, pmu, generic, term) ?: 1;
    struct definition definition;
    code = find_name(b, NAMES_ALL, pmu, name, &definition);
    return code <= 0 ? code : builder_add_defined(b, pmu, &definition, term) ?: 1;
}

/* PMU/TERMS/. A pattern stands for those of its PMUs that know the terms. */
static int try_pmus(struct event_builder *b)
{
    struct token head = b->written->head;
    struct pmu *exact = machine_pmu(b->names.machine, head.text), *refusing = NULL;
    if (!exact && generic_find(head.text))
        return 0;
    size_t count = 1;
    struct pmu *const *pmus = exact ? &exact : machine_pmus(b->names.machine, &count);
    struct event_term unknown = {0};
    for (size_t i = 0; i < count; i++) {
        if (!exact && !pmu_matches(pmus[i], head.text))
            continue;
        int code = try_terms_on(b, pmus[i], &unknown);
        if (code < 0)
            return code;
        if (code == 0)
            refusing = pmus[i];
    }
    if (b->encodings.len)
        return builder_finish(b);
    return refusing ? unknown_term(&b->source, &b->names, refusing, &unknown) : 0;
}

static int add_written(struct event_builder *b, const struct written_event *written)
{
    b->written = written;
    b->name = b->modifiers = (struct token){0};
    builder_begin(b);
    if (breakpoint_is_written(written->head.text))
        return add_breakpoint(b);
    if (user_probe_is_written(written->head.text))
        return add_user_probe(b);
    const char *colon = strchr(written->head.text, ':');
    if (colon)
        return add_colon_name(b, colon);

    int code = written->has_slashes ? try_pmus(b) : 0;
    if (code != 0)
        return code;
    b->name = written->head;
    code = try_name(b);
    return code
               ?: (written->has_slashes ? unknown_pmu : unknown_event)(&b->source, &b->names,
                                                                       b->name);
}

/* The event keeps the text that the user wrote, while complaints point at what that stands for. */
static int add_respelled(struct event_builder *b, const struct written_event *written,
                         struct respelled respelled)
{
    const char *all = b->source.text;
    const char *group_modifiers = written->group_modifiers.text ?: "";
    const char *letters =
        arena_format(&b->list->arena, "%s%s", respelled.modifiers, group_modifiers) ?: "";
    struct written_list again = {0};
    size_t first = b->list->events.len;
    b->source.text = respelled.text;
    int code = syntax_read_list(&b->source, &again);
    if (code == 0) {
        again.events.at->group = written->group;
        again.events.at->group_modifiers = (struct token){*letters ? letters : NULL, 0};
        b->source.text =
            arena_format(&b->list->arena, "%s%s%s", respelled.text, *letters ? ":" : "", letters)
                ?: respelled.text;
        again.events.at->group_modifiers.at = strlen(b->source.text) - strlen(letters);
        code = add_written(b, again.events.at);
    }
    if (code >= 0 && b->list->events.len == first + 1) {
        struct event *event = &b->list->events.at[first];
        event->name = event->name == event->text ? written->whole.text : event->name;
        event->text = written->whole.text;
    }
    b->source.text = all;
    VEC_FREE(&again.events);
    return code;
}

static int add_in_any_spelling(struct event_builder *b, const struct written_event *written)
{
    struct respelled respelled;
    int code = papi_respell(&b->source, written, &respelled);
    return code > 0 ? add_respelled(b, written, respelled) : code ?: add_written(b, written);
}

int events_parse(struct event_list *list, const char *text, struct machine *machine,
                 struct vendor_names *vendor, struct tacho_error *error)
{
    struct event_builder builder = {
        .source = {text, &list->arena, error},
        .names = {machine, vendor, &list->arena},
        .list = list,
    };
    struct written_list written = {0};
    size_t before = list->events.len;
    int code = syntax_read_list(&builder.source, &written);
    for (size_t i = 0; code >= 0 && i < written.events.len; i++)
        code = add_in_any_spelling(&builder, &written.events.at[i]);
    VEC_FREE(&written.events);
    VEC_FREE(&builder.encodings);

    if (list->arena.exhausted || machine_arena(machine)->exhausted)
        code = fail_no_memory(error);
    if (code < 0) {
        list->events.len = before;
        return code;
    }
    list->groups += written.groups;
    return 0;
}
