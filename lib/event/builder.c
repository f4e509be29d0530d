#include "event/builder.h"

#include "base/text.h"
#include "event/modifiers.h"
#include "event/parse.h"
#include "event/terms.h"

void builder_begin(struct event_builder *b)
{
    unsigned group = b->written->group;
    b->encodings.len = 0;
    b->event = (struct event){
        .text = b->written->whole.text,
        .unit = "",
        .scale = 1,
        .group = group ? b->list->groups + group : 0,
    };
}

int builder_add(struct event_builder *b, struct encoding encoding,
                const struct event_term *naming_term)
{
    int code = terms_apply(&b->source, b->written->terms, naming_term, &b->event, &encoding);
    if (code < 0)
        return code;
    return VEC_TRY_PUSH(&b->encodings, encoding) ? 0 : fail_no_memory(b->source.error);
}

static enum event_kind kind_of(const struct encoding *encoding)
{
    switch (encoding->attr.type) {
    case PERF_TYPE_SOFTWARE:
        return EVENT_SOFTWARE;
    case PERF_TYPE_TRACEPOINT:
        return EVENT_TRACEPOINT;
    case PERF_TYPE_BREAKPOINT:
        return EVENT_BREAKPOINT;
    default:
        return !encoding->pmu || encoding->pmu->core ? EVENT_HARDWARE : EVENT_OTHER_PMU;
    }
}

/* "cycles:u" becomes "cpu_core/cycles/u", and "imc/event=1/" becomes "uncore_imc_0/event=1/". */
static const char *name_on_pmu(const struct event_builder *b, const struct pmu *pmu)
{
    const struct written_event *written = b->written;
    const char *after_head = written->whole.text + strlen(written->head.text);
    struct arena *arena = &b->list->arena;
    if (!b->name.text)
        return arena_format(arena, "%s%s", pmu->name, after_head);
    const char *modifiers = b->modifiers.text ?: "";
    if (!written->terms.count)
        return arena_format(arena, "%s/%s/%s%s", pmu->name, b->name.text, modifiers,
                            written->modifiers.text ?: "");
    return arena_format(arena, "%s/%s,%s%s", pmu->name, b->name.text, after_head + 1, modifiers);
}

static bool is_expanded(const struct event_builder *b, const struct encoding *encoding)
{
    return encoding->pmu && (b->encodings.len > 1 || (b->name.text && encoding->pmu->core &&
                                                      machine_is_hybrid(b->names.machine)));
}

static int gather_modifiers(const struct event_builder *b, struct modifiers *modifiers)
{
    const struct token tokens[] = {b->modifiers, b->written->modifiers,
                                   b->written->group_modifiers};
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        int code = modifiers_add(modifiers, &b->source, tokens[i]);
        if (code < 0)
            return code;
    }
    return 0;
}

int builder_finish(struct event_builder *b)
{
    struct modifiers modifiers = {0};
    int code = gather_modifiers(b, &modifiers);
    if (code < 0)
        return code;
    if (b->list->events.len == EVENTS_MAX)
        return fail_with(b->source.error, -E2BIG, "there are more than %d events", EVENTS_MAX);

    struct event *event = &b->event;
    event->name = event->name ?: event->text;
    VEC_EACH(encoding, &b->encodings) {
        event->kind = kind_of(encoding);
        /* As in perf, a guest's work is not its hypervisor's. Other PMUs refuse the bit. */
        encoding->attr.exclude_guest = event->kind != EVENT_OTHER_PMU;
        modifiers_apply(&modifiers, encoding);
        encoding->name = is_expanded(b, encoding) ? name_on_pmu(b, encoding->pmu) : event->text;
        event->flags = encoding->flags;
    }
    event->encoding_count = b->encodings.len;
    event->encodings =
        arena_copy(&b->list->arena, b->encodings.at, b->encodings.len * sizeof *event->encodings);
    return VEC_TRY_PUSH(&b->list->events, *event) ? 1 : fail_no_memory(b->source.error);
}

int builder_add_defined(struct event_builder *b, struct pmu *pmu,
                        const struct definition *definition, const struct event_term *naming_term)
{
    if (b->encodings.len &&
        (definition->scale != b->event.scale || !text_equal(definition->unit, b->event.unit))) {
        int code = fail_at(&b->source, b->written->head.at, -EINVAL,
                           "%s has one unit on %s and another on %s, so the counts cannot be added",
                           definition->name, b->encodings.at[0].pmu_name, pmu->name);
        error_remedy(b->source.error, "Name the PMU, as in %s/%s/.", pmu->name, definition->name);
        return code;
    }
    b->event.unit = definition->unit;
    b->event.scale = definition->scale;
    struct encoding encoding = encoding_on(pmu);
    int code = terms_apply_definition(definition, b->written->terms, &encoding, b->source.error);
    return code < 0 ? code : builder_add(b, encoding, naming_term);
}

/* Arm's fields in config1, such as rdpmc, go with a generic event as they are. */
static const struct event_term *term_in_config(const struct event_builder *b, struct pmu *pmu,
                                               const struct event_term *skipped)
{
    for (size_t i = 0; pmu && i < b->written->terms.count; i++) {
        const struct event_term *term = &b->written->terms.at[i];
        const struct pmu_field *field = term == skipped ? NULL : pmu_field(pmu, term->name.text);
        if (field && field->word == 0)
            return term;
    }
    return NULL;
}

/* A generic event's config is only a number, so a field such as cmask needs the PMU's own code. */
static int add_generic_with_field(struct event_builder *b, struct pmu *pmu,
                                  const struct generic_event *generic,
                                  const struct event_term *field,
                                  const struct event_term *naming_term)
{
    struct definition definition;
    const char *spellings[] = {generic->name, generic->other_name};
    for (size_t i = 0; i < COUNT_OF(spellings) && spellings[i]; i++)
        if (names_find(&b->names, NAMES_SYSFS, pmu, spellings[i], &definition, NULL) > 0)
            return builder_add_defined(b, pmu, &definition, naming_term);
    return fail_at(&b->source, field->name.at, -EINVAL,
                   "%s cannot be set on %s: %s does not publish that event's code",
                   field->name.text, generic->name, pmu->name);
}

int builder_add_generic(struct event_builder *b, struct pmu *pmu,
                        const struct generic_event *generic, const struct event_term *naming_term)
{
    const struct event_term *field = term_in_config(b, pmu, naming_term);
    if (field)
        return add_generic_with_field(b, pmu, generic, field, naming_term);
    struct encoding encoding = encoding_on(pmu);
    encoding.attr.type = generic->type;
    encoding.attr.config = generic->config;
    if (pmu && machine_is_hybrid(b->names.machine))
        encoding.attr.config |= (uint64_t)pmu->type << 32;
    return builder_add(b, encoding, naming_term);
}
