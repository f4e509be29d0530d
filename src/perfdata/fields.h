/* The fields of a tracepoint, and their values in a sample's raw data. Neither is trusted. */
#pragma once

#include "base/cursor.h"
#include "perfdata/header.h"

enum trace_type {
    TRACE_NUMBER,
    TRACE_TEXT,
    TRACE_BYTES, /* any other array */
};

enum trace_storage {
    TRACE_IN_PLACE,
    TRACE_LOCATED,  /* __data_loc: it holds the length and the offset of the value */
    TRACE_RELATIVE, /* __rel_loc: the same, with the offset counted from its end */
};

struct trace_field {
    char *name;
    char *declared; /* its C type: "const char *" */
    uint32_t offset, size;
    enum trace_type type;
    enum trace_storage storage;
    bool is_signed;
};

/* All zero has no fields. */
struct trace_layout {
    VEC(struct trace_field) fields;
};

/* From the text of a format file. Passes over lines that make no sense. */
struct trace_layout trace_layout_parse(struct cursor format);

/* No fields unless the event is a tracepoint, and the recording has its format and its data. */
struct trace_layout trace_layout_of(const struct header *header,
                                    const struct recorded_event *event);

void trace_layout_free(struct trace_layout *layout);

/* Or NULL. */
const struct trace_field *trace_layout_find(const struct trace_layout *layout, const char *name);

/* Lists the fields as a remedy, or the one that `typed` is nearest to. */
void trace_layout_advise(const struct trace_layout *layout, const char *typed,
                         struct tacho_error *error);

/* Of a TRACE_NUMBER, with its sign extended; 0 if the data is too short. */
uint64_t trace_field_number(const struct trace_field *field, struct cursor raw);

/* Of any field; a text comes without its NUL. Empty if the data is too short. */
struct cursor trace_field_bytes(const struct trace_field *field, struct cursor raw);

/* The value as people write it. It may not be printable yet. The caller frees it. */
char *trace_field_text(const struct trace_field *field, struct cursor raw);

static inline bool trace_field_is_pointer(const struct trace_field *field)
{
    return field->type == TRACE_NUMBER && field->declared && strchr(field->declared, '*');
}
