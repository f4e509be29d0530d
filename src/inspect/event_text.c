#include "inspect/event_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "event/breakpoint.h"
#include "event/generic.h"
#include "event/machine.h"
#include "event/modifiers.h"
#include "support/memory.h"

static const char *const WORDS[PMU_CONFIGS] = {"config", "config1", "config2", "config3"};

/* On Intel, the event says which register config1 is for. */
static bool fits_event(const struct pmu_field *field, uint64_t config)
{
    unsigned event = config & 0xff;
    bool latency = event == 0xcd || event == 0xd0 || event == 0x0b,
         front_end = event == 0xc6 || event == 0xc2 || event == 0xad;
    if (text_equal(field->name, "ldlat"))
        return latency;
    if (text_equal(field->name, "frontend"))
        return front_end;
    return true;
}

static int by_position(const void *a, const void *b)
{
    const struct pmu_field *x = a, *y = b;
    return COMPARE(x->word, y->word) ?: COMPARE(__builtin_ctzll(x->bits), __builtin_ctzll(y->bits)) ?: strcmp(x->name, y->name);
}

static bool has_own_code(const struct encoding *encoding)
{
    return encoding->pmu && encoding->attr.type != PERF_TYPE_HARDWARE &&
           encoding->attr.type != PERF_TYPE_HW_CACHE;
}

void config_decode(struct decoded_config *decoded, const struct encoding *encoding)
{
    *decoded = (struct decoded_config){0};
    attr_load_config(&encoding->attr, decoded->stray);
    if (!has_own_code(encoding))
        decoded->stray[0] = 0;
    size_t count = 0;
    const struct pmu_field *listed = encoding->pmu ? pmu_fields(encoding->pmu, &count) : NULL;
    if (!count)
        return;
    struct pmu_field *fields = bytes_copy(listed, count * sizeof *fields);
    qsort(fields, count, sizeof *fields, by_position);

    uint64_t taken[PMU_CONFIGS] = {0};
    for (const struct pmu_field *field = fields; field < fields + count; field++) {
        uint64_t value = pmu_field_get(field, decoded->stray);
        bool always_shown = text_equal(field->name, "event") && has_own_code(encoding);
        if ((!value && !always_shown) || field->bits & taken[field->word] ||
            (encoding->pmu->core && !fits_event(field, encoding->attr.config)))
            continue;
        VEC_PUSH(&decoded->fields, (struct field_value){field->name, value});
        taken[field->word] |= field->bits;
        decoded->stray[field->word] &= ~field->bits;
    }
    free(fields);
}

static void append_config(char **terms, const struct encoding *encoding)
{
    struct decoded_config decoded;
    config_decode(&decoded, encoding);
    for (size_t i = 0; i < PMU_CONFIGS; i++)
        if (decoded.stray[i])
            text_append(terms, ",", "%s=0x%" PRIx64, WORDS[i], decoded.stray[i]);
    VEC_EACH(field, &decoded.fields)
        text_append(terms, ",", "%s=0x%" PRIx64, field->name, field->value);
    VEC_FREE(&decoded.fields);
}

static void append_text(char **terms, const char *name, const char *value)
{
    const char *quote = !strpbrk(value, " \t\r\n\v\f,/{}") && !strchr("'\"", value[0]) ? ""
                        : strchr(value, '\'')                                          ? "\""
                                                                                       : "'";
    text_append(terms, ",", "%s=%s%s%s", name, quote, value, quote);
}

static void append_settings(char **terms, const struct encoding *encoding,
                            const struct event *event)
{
    const struct perf_event_attr *attr = &encoding->attr;
    if (encoding->flags & EVENT_SET_PERIOD)
        text_append(terms, ",", "%s=%llu", attr->freq ? "freq" : "period", attr->sample_period);
    if (attr->sample_max_stack)
        text_append(terms, ",", "max-stack=%u", attr->sample_max_stack);
    if (encoding->flags & EVENT_PER_CORE)
        text_append(terms, ",", "percore");
    if (encoding->flags & EVENT_NO_INHERIT)
        text_append(terms, ",", "no-inherit");
    if (encoding->flags & EVENT_NO_SAMPLE_TIME)
        text_append(terms, ",", "time=0");
    if (event && event->call_graph)
        append_text(terms, "call-graph", event->call_graph);
    if (event && event->stack_size)
        text_append(terms, ",", "stack-size=%u", event->stack_size);
    if (event && event->name != event->text)
        append_text(terms, "name", event->name);
}

/* What stands before the slashes. A generic event's name may go into `terms`. */
static char *print_head(const struct encoding *encoding, const struct event *event, char **terms)
{
    const struct perf_event_attr *attr = &encoding->attr;
    if (!encoding->pmu && attr->type == PERF_TYPE_BREAKPOINT)
        return text_format("mem:0x%llx/%llu:%s", attr->bp_addr, attr->bp_len,
                           breakpoint_access(attr));
    const struct generic_event *generic = has_own_code(encoding) ? NULL : generic_of(attr);
    char *head;
    if (generic && encoding->pmu && machine_is_hybrid(encoding->pmu->machine)) {
        text_append(terms, ",", "%s", generic->name);
        head = text_copy(encoding->pmu_name);
    } else if (generic) {
        head = text_copy(generic->name);
    } else if (event && event->tracepoint) {
        head = text_copy(event->probe ?: event->tracepoint);
    } else if (!encoding->pmu && attr->type == PERF_TYPE_RAW) {
        head = text_format("r%llx", attr->config);
    } else {
        head = text_copy(encoding->pmu_name);
    }
    append_config(terms, encoding);
    if (has_own_code(encoding) && !**terms)
        text_append(terms, ",", "config=0x0");
    return head;
}

char *encoding_print(const struct encoding *encoding, const struct event *event)
{
    char *terms = text_copy("");
    char *text = print_head(encoding, event, &terms);
    append_settings(&terms, encoding, event);
    struct modifier_text modifiers = modifiers_of(encoding);
    if (*terms)
        text_append(&text, "", "/%s/%s", terms, modifiers.text);
    else if (modifiers.text[0])
        text_append(&text, "", ":%s", modifiers.text);
    free(terms);
    return text;
}
