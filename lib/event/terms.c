#include "event/terms.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/spelling.h"
#include "base/text.h"

enum setting {
    SET_CONFIG,
    SET_CONFIG1,
    SET_CONFIG2,
    SET_CONFIG3,
    SET_NAME,
    SET_METRIC_ID,
    SET_CALL_GRAPH,
    SET_PERIOD,
    SET_FREQ,
    SET_STACK_SIZE,
    SET_MAX_STACK,
    SET_PERCORE,
    SET_TIME,
    SET_INHERIT,
    SET_NO_INHERIT,
    SET_NO_OVERWRITE,
    SET_REFUSED,
};

static const struct setting_row {
    const char *name;
    enum setting setting;
    uint64_t least, most; /* both 0 for text */
} settings[] = {
    {"config", SET_CONFIG, 0, UINT64_MAX},
    {"config1", SET_CONFIG1, 0, UINT64_MAX},
    {"config2", SET_CONFIG2, 0, UINT64_MAX},
    {"config3", SET_CONFIG3, 0, UINT64_MAX},
    {"name", SET_NAME, 0, 0},
    {"metric-id", SET_METRIC_ID, 0, 0},
    {"call-graph", SET_CALL_GRAPH, 0, 0},
    {"period", SET_PERIOD, 0, INT64_MAX},
    {"freq", SET_FREQ, 1, INT64_MAX},
    {"stack-size", SET_STACK_SIZE, 1, 65528},
    {"max-stack", SET_MAX_STACK, 1, UINT16_MAX},
    {"percore", SET_PERCORE, 0, 1},
    {"time", SET_TIME, 0, 1},
    {"inherit", SET_INHERIT, 0, 1},
    {"no-inherit", SET_NO_INHERIT, 0, 1},
    {"no-overwrite", SET_NO_OVERWRITE, 1, 1},
    {"overwrite", SET_REFUSED, 0, 0},
    {"branch_type", SET_REFUSED, 0, 0},
    {"nr", SET_REFUSED, 0, 0},
    {"aux-output", SET_REFUSED, 0, 0},
    {"aux-action", SET_REFUSED, 0, 0},
    {"aux-sample-size", SET_REFUSED, 0, 0},
};

static const struct setting_row *find_setting(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (strcasecmp(settings[i].name, name) == 0)
            return &settings[i];
    return NULL;
}

bool raw_code_parse(const char *text, uint64_t *config)
{
    if (text[0] != 'r' && text[0] != 'R')
        return false;
    const char *digits = text + (strncasecmp(text + 1, "0x", 2) == 0 ? 3 : 1);
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return false;
    errno = 0;
    *config = strtoull(digits, NULL, 16);
    return errno == 0;
}

static bool is_raw_code(const struct event_term *term, struct pmu *pmu, uint64_t *config)
{
    /* "read" is hexadecimal after its r, and some PMUs have an event of that name. */
    return pmu && !term->value.text && raw_code_parse(term->name.text, config) &&
           !pmu_alias(pmu, term->name.text);
}

bool term_is_known(const struct event_term *term, struct pmu *pmu)
{
    uint64_t config;
    return find_setting(term->name.text) || (pmu && pmu_field(pmu, term->name.text)) ||
           is_raw_code(term, pmu, &config);
}

static void list_fields(struct pmu *pmu, char *text, size_t size)
{
    size_t count, used = 0;
    const struct pmu_field *fields = pmu_fields(pmu, &count);
    for (size_t i = 0; i < count && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s, ", fields[i].name);
}

int term_refuse(const struct event_source *source, const struct event_term *term, struct pmu *pmu,
                const char *nearest_name)
{
    struct spelling spelling = {.typed = term->name.text};
    size_t count = 0;
    const struct pmu_field *fields = pmu ? pmu_fields(pmu, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        spelling_offer(&spelling, fields[i].name);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        spelling_offer(&spelling, settings[i].name);
    if (nearest_name[0])
        spelling_offer(&spelling, nearest_name);

    int code = fail_at(source, term->name.at, -ENOENT, "%s has no %s '%.100s'",
                       pmu ? pmu->name : "this event",
                       pmu && !term->value.text ? "event or term" : "term", term->name.text);
    char own_terms[300] = "";
    if (pmu)
        list_fields(pmu, own_terms, sizeof own_terms);
    if (spelling.nearest[0])
        error_remedy(source->error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(source->error, "Its terms include %sname, period and freq.", own_terms);
    return code;
}

/* A term with no value means 1. */
static int term_number(const struct event_source *source, const struct event_term *term,
                       uint64_t *number)
{
    *number = 1;
    if (!term->value.text || text_to_u64(term->value.text, number))
        return 0;
    return fail_at(source, term->value.at, -EINVAL,
                   "%s takes a decimal or 0x number of at most 64 bits", term->name.text);
}

static int apply_field(const struct event_source *source, const struct event_term *term,
                       const struct pmu_field *field, uint64_t config[PMU_CONFIGS])
{
    uint64_t number;
    int code = term_number(source, term, &number);
    if (code < 0 || pmu_field_set(field, config, number))
        return code;
    int width = __builtin_popcountll(field->bits);
    return fail_at(source, term->value.at, -EINVAL,
                   "%.100s is too wide for %s, which has %d bit%s: the most is 0x%" PRIx64,
                   term->value.text, field->name, width, width == 1 ? "" : "s",
                   UINT64_MAX >> (64 - width));
}

static int setting_value(const struct event_source *source, const struct event_term *term,
                         const struct setting_row *row, uint64_t *number)
{
    if (row->setting == SET_REFUSED)
        return fail_at(source, term->name.at, -EINVAL, "tacho lacks perf's term '%s'", row->name);
    if (!term->value.text && row->most != 1)
        return fail_at(source, term->name.at, -EINVAL, "%s needs a value: %s=...", row->name,
                       row->name);
    if (!row->most)
        return 0;
    int code = term_number(source, term, number);
    if (code == 0 && (*number < row->least || *number > row->most))
        return fail_at(source, term->value.at, -EINVAL, "%s must be from %" PRIu64 " to %" PRIu64,
                       row->name, row->least, row->most);
    return code;
}

static void set_flag(struct encoding *encoding, unsigned flag, bool on)
{
    encoding->flags = on ? encoding->flags | flag : encoding->flags & ~flag;
}

static void apply_setting(enum setting setting, const char *text, uint64_t number,
                          struct event *event, struct encoding *encoding)
{
    switch (setting) {
    case SET_NAME:
        event->name = text;
        break;
    case SET_METRIC_ID:
        event->name = event->name ?: text;
        break;
    case SET_CALL_GRAPH:
        event->call_graph = text;
        break;
    case SET_STACK_SIZE:
        event->stack_size = (uint32_t)number;
        break;
    case SET_MAX_STACK:
        encoding->attr.sample_max_stack = (uint16_t)number;
        break;
    case SET_PERIOD:
    case SET_FREQ:
        encoding->flags |= EVENT_SET_PERIOD;
        encoding->attr.freq = setting == SET_FREQ;
        encoding->attr.sample_period = number;
        break;
    case SET_PERCORE:
        set_flag(encoding, EVENT_PER_CORE, number);
        break;
    case SET_TIME:
        set_flag(encoding, EVENT_NO_SAMPLE_TIME, !number);
        break;
    case SET_INHERIT:
    case SET_NO_INHERIT:
        set_flag(encoding, EVENT_NO_INHERIT, number == (setting == SET_NO_INHERIT));
        break;
    default:
        break;
    }
}

/* The config, as whole words and then fields over them, so that the terms' order does not matter.
 */
struct config_draft {
    uint64_t words[PMU_CONFIGS];
    uint64_t field_values[PMU_CONFIGS], field_bits[PMU_CONFIGS];
};

static int apply_term(const struct event_source *source, const struct event_term *term,
                      struct config_draft *draft, struct event *event, struct encoding *encoding)
{
    struct pmu *pmu = encoding->pmu;
    const struct setting_row *row = find_setting(term->name.text);
    if (row) {
        uint64_t number = 0;
        int code = setting_value(source, term, row, &number);
        if (code == 0 && row->setting <= SET_CONFIG3)
            draft->words[row->setting - SET_CONFIG] = number;
        else if (code == 0)
            apply_setting(row->setting, term->value.text, number, event, encoding);
        return code;
    }
    const struct pmu_field *field = pmu ? pmu_field(pmu, term->name.text) : NULL;
    if (field) {
        draft->field_bits[field->word] |= field->bits;
        return apply_field(source, term, field, draft->field_values);
    }
    return is_raw_code(term, pmu, &draft->words[0]) ? 0 : term_refuse(source, term, pmu, "");
}

int terms_apply(const struct event_source *source, struct term_list terms,
                const struct event_term *skipped, struct event *event, struct encoding *encoding)
{
    struct config_draft draft = {0};
    attr_load_config(&encoding->attr, draft.words);
    for (size_t i = 0; i < terms.count; i++) {
        int code =
            &terms.at[i] == skipped ? 0 : apply_term(source, &terms.at[i], &draft, event, encoding);
        if (code < 0)
            return code;
    }
    for (size_t i = 0; i < PMU_CONFIGS; i++)
        draft.words[i] = (draft.words[i] & ~draft.field_bits[i]) | draft.field_values[i];
    if (attr_store_config(&encoding->attr, draft.words))
        return 0;
    int code = fail_with(source->error, -EINVAL, "this build of tacho cannot set config3");
    error_remedy(source->error, "Build it with the headers of Linux 6.3 or later.");
    return code;
}

static bool has_term(struct term_list terms, const char *name)
{
    for (size_t i = 0; i < terms.count; i++)
        if (strcasecmp(terms.at[i].name.text, name) == 0)
            return true;
    return false;
}

static int drop_parameters(const struct event_source *source, struct term_list *terms,
                           struct term_list written)
{
    size_t kept = 0;
    for (size_t i = 0; i < terms->count; i++) {
        const struct event_term *term = &terms->at[i];
        if (!term->value.text || !text_equal(term->value.text, "?"))
            terms->at[kept++] = *term;
        else if (!has_term(written, term->name.text))
            return fail_at(source, term->name.at, -EINVAL, "it needs a value for %s",
                           term->name.text);
    }
    terms->count = kept;
    return 0;
}

int terms_apply_definition(const struct definition *definition, struct term_list written,
                           struct encoding *encoding, struct tacho_error *error)
{
    struct arena tokens = {0};
    struct event_source source = {definition->terms, &tokens, error};
    struct term_list terms;
    struct event ignored = {0};
    int code = syntax_read_terms(&source, &terms);
    if (code == 0)
        code = drop_parameters(&source, &terms, written);
    if (code == 0)
        code = terms_apply(&source, terms, NULL, &ignored, encoding);
    arena_free(&tokens);
    encoding->source = definition->source;
    encoding->description = definition->description;
    if (code == 0 || code == -ENOMEM)
        return code;
    return fail_with(error, -EINVAL, "%s cannot be used as %s defines it: %s", definition->name,
                     definition->source, error ? error->message : "");
}
