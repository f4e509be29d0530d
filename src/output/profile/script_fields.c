#include "output/profile/script_fields.h"

#include "base/text.h"
#include "stack/walker.h"
#include "support/memory.h"

/* In the order of their bits. */
static const char *const names[] = {
    "comm",   "pid", "tid", "cpu",    "time", "period",  "event",   "trace",      "addr",
    "weight", "ip",  "sym", "symoff", "dso",  "srcline", "brstack", "brstacksym", "tod",
};

static const char *const class_prefixes[CLASS_COUNT] = {"hw:", "sw:", "trace:"};

static int refuse(const char *word, struct tacho_error *error)
{
    char *known = text_copy("");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        text_append(&known, ", ", "%s", names[i]);
    error_describe(error, -EINVAL, "tacho has no field '%s'", word);
    error_remedy(error, "The fields are %s.", known);
    free(known);
    return -EINVAL;
}

static int parse_list(const char *text, unsigned *added, unsigned *removed,
                      struct tacho_error *error)
{
    char *copy = text_copy(text), *rest = copy;
    int status = 0;
    if (!*text || !strchr("+-", text[strspn(text, " ")])) {
        *added = 0;
        *removed = ~0U;
    }
    for (char *word; !status && *text && (word = strsep(&rest, ","));) {
        word = text_trim(word);
        bool remove = *word == '-';
        word += remove || *word == '+';
        size_t field = 0;
        while (field < COUNT_OF(names) && strcasecmp(names[field], word) != 0)
            field++;
        if (field == COUNT_OF(names))
            status = refuse(word, error);
        *added = remove ? *added & ~(1U << field) : *added | 1U << field;
        *removed |= 1U << field;
    }
    free(copy);
    return status;
}

int script_fields_parse(struct script_fields *fields, const char *text, struct tacho_error *error)
{
    for (enum event_class class = 0; class < CLASS_COUNT; class ++)
        if (text_starts_with(text, class_prefixes[class]))
            return parse_list(text + strlen(class_prefixes[class]), &fields->of[class].added,
                              &fields->of[class].removed, error);
    int status = 0;
    for (enum event_class class = 0; !status && class < CLASS_COUNT; class ++)
        status = parse_list(text, &fields->of[class].added, &fields->of[class].removed, error);
    return status;
}

unsigned script_fields_of(const struct script_fields *fields, const struct perf_event_attr *attr)
{
    enum event_class class = attr->type == PERF_TYPE_TRACEPOINT ? CLASS_TRACEPOINT
                             : attr->type == PERF_TYPE_SOFTWARE ? CLASS_SOFTWARE
                                                                : CLASS_HARDWARE;
    unsigned usual = FIELD_COMM | FIELD_TID | FIELD_EVENT;
    usual |= class == CLASS_TRACEPOINT ? FIELD_TRACE : FIELD_PERIOD;
    usual |= attr->sample_type & PERF_SAMPLE_CPU ? FIELD_CPU : 0;
    usual |= attr->sample_type & PERF_SAMPLE_TIME ? FIELD_TIME : 0;
    if (class != CLASS_TRACEPOINT || attr_has_stacks(attr))
        usual |= FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
    unsigned added = fields->of[class].added, removed = fields->of[class].removed;
    if (removed & ~added & FIELD_IP) /* as in perf, -ip takes the usual names with it */
        removed |= FIELDS_OF_CODE;
    unsigned chosen = (usual & ~removed) | added | (added & FIELD_SYMOFF ? FIELD_SYM : 0);
    return class == CLASS_TRACEPOINT ? chosen : chosen & ~(unsigned)FIELD_TRACE;
}
