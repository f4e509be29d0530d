#include "perfdata/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/spelling.h"
#include "base/text.h"
#include "perfdata/tracing.h"
#include "support/memory.h"

enum { FIELDS_MAX = 256, BYTES_SHOWN_MAX = 64 };

/* "char comm[16]", "const char * name" or "__data_loc char[] path". */
static bool take_declaration(struct trace_field *field, char *text)
{
    char *bracket = text_ends_with(text, "]") ? strrchr(text, '[') : NULL;
    if (bracket)
        *bracket = '\0';
    char *name = text + strlen(text);
    while (name > text && !strchr(" *", name[-1]))
        name--;
    if (!*name)
        return false;
    field->name = text_copy(name);
    *name = '\0';
    field->declared = text_copy(text_trim(text));
    field->storage = field->size != sizeof(uint32_t)         ? TRACE_IN_PLACE
                     : text_starts_with(text, "__data_loc ") ? TRACE_LOCATED
                     : text_starts_with(text, "__rel_loc ")  ? TRACE_RELATIVE
                                                             : TRACE_IN_PLACE;
    bool fits_a_word = field->size <= sizeof(uint64_t) && __builtin_popcount(field->size) == 1;
    if (!bracket && !field->storage && fits_a_word)
        field->type = TRACE_NUMBER;
    else if (strstr(text, "char") && !strstr(text, "unsigned") && !strchr(text, '*'))
        field->type = TRACE_TEXT;
    else
        field->type = TRACE_BYTES;
    return true;
}

static uint32_t number_after(const char *line, const char *label)
{
    const char *at = strstr(line, label);
    return at ? (uint32_t)strtoul(at + strlen(label), NULL, 10) : 0;
}

struct trace_layout trace_layout_parse(struct cursor format)
{
    struct trace_layout layout = {0};
    char *text = text_copy_n(format.left ? (const char *)format.at : "", format.left), *rest = text;
    for (char *line; layout.fields.len < FIELDS_MAX && (line = strsep(&rest, "\n"));) {
        char declaration[256];
        struct trace_field field = {.offset = number_after(line, "offset:"),
                                    .size = number_after(line, "size:"),
                                    .is_signed = number_after(line, "signed:")};
        if (sscanf(line, " field: %255[^;]", declaration) == 1 &&
            take_declaration(&field, declaration))
            VEC_PUSH(&layout.fields, field);
    }
    free(text);
    return layout;
}

struct trace_layout trace_layout_of(const struct header *header, const struct recorded_event *event)
{
    struct trace_formats formats =
        trace_formats_start(header_feature(header, FEATURE_TRACING_DATA));
    struct trace_format format;
    if (event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.sample_type & PERF_SAMPLE_RAW)
        while (trace_formats_next(&formats, &format))
            if (format.id == event->attr.config)
                return trace_layout_parse(format.text);
    return (struct trace_layout){0};
}

void trace_layout_free(struct trace_layout *layout)
{
    VEC_EACH(field, &layout->fields) {
        free(field->name);
        free(field->declared);
    }
    VEC_FREE(&layout->fields);
}

const struct trace_field *trace_layout_find(const struct trace_layout *layout, const char *name)
{
    VEC_EACH(field, &layout->fields)
        if (text_equal(field->name, name))
            return field;
    return NULL;
}

void trace_layout_advise(const struct trace_layout *layout, const char *typed,
                         struct tacho_error *error)
{
    struct spelling spelling = {.typed = typed};
    char *names = text_copy("");
    VEC_EACH(field, &layout->fields) {
        spelling_offer(&spelling, field->name);
        if (!text_starts_with(field->name, "common_") && !text_starts_with(field->name, "__"))
            text_append(&names, ", ", "%s", field->name);
    }
    if (*spelling.nearest)
        error_remedy(error, "Did you mean %s? The fields are %s.", spelling.nearest, names);
    else if (*names)
        error_remedy(error, "The fields are %s.", names);
    free(names);
}

static struct cursor part_of(struct cursor raw, uint64_t offset, uint64_t size)
{
    return offset + size <= raw.left ? cursor_over(raw.at + offset, size) : (struct cursor){0};
}

uint64_t trace_field_number(const struct trace_field *field, struct cursor raw)
{
    struct cursor c = part_of(raw, field->offset, field->size);
    uint64_t number = c.left == 8   ? take_u64(&c)
                      : c.left == 4 ? take_u32(&c)
                      : c.left == 2 ? take_u16(&c)
                                    : take_u8(&c);
    uint64_t sign = field->is_signed ? UINT64_C(1) << ((field->size * 8 - 1) & 63) : 0;
    return (number ^ sign) - sign;
}

struct cursor trace_field_bytes(const struct trace_field *field, struct cursor raw)
{
    struct cursor value = part_of(raw, field->offset, field->size);
    if (field->storage) {
        uint32_t place = take_u32(&value);
        uint64_t base = field->storage == TRACE_RELATIVE ? field->offset + sizeof place : 0;
        value = part_of(raw, base + (place & UINT16_MAX), place >> 16);
    }
    if (field->type == TRACE_TEXT && value.left)
        value.left = strnlen((const char *)value.at, value.left);
    return value;
}

char *trace_field_text(const struct trace_field *field, struct cursor raw)
{
    if (field->type == TRACE_NUMBER) {
        uint64_t number = trace_field_number(field, raw);
        bool is_address = trace_field_is_pointer(field) || (!field->is_signed && number >> 63);
        return is_address ? text_format("0x%" PRIx64, number)
                          : text_format("%" PRId64, (int64_t)number);
    }
    struct cursor value = trace_field_bytes(field, raw);
    if (field->type == TRACE_TEXT)
        return text_copy_n(value.left ? (const char *)value.at : "", value.left);
    char *text = text_copy("");
    for (size_t i = 0; i < MIN(value.left, BYTES_SHOWN_MAX); i++)
        text_append(&text, " ", "%02x", value.at[i]);
    return text;
}
