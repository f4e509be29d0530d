/* Reads the fields of a protocol buffer, one by one. */
#pragma once

#include "support/bytes.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct proto_field {
    uint64_t number, value;
    enum wire_type type;
    struct cursor bytes; /* empty unless it is of that type */
};

/* False at the end of the message, or at damage, which leaves the cursor overrun. */
static inline bool take_field(struct cursor *c, struct proto_field *field)
{
    if (!c->left)
        return false;
    uint64_t tag = take_varint(c);
    *field = (struct proto_field){.number = tag >> 3, .type = (enum wire_type)(tag % 8)};
    if (field->type == WIRE_VARINT)
        field->value = take_varint(c);
    else if (field->type == WIRE_BYTES)
        field->bytes = take_cursor(c, take_varint(c));
    else if (field->type == WIRE_FIXED64)
        field->value = take_u64(c);
    else if (field->type == WIRE_FIXED32)
        field->value = take_u32(c);
    else
        c->overrun = true;
    return !c->overrun;
}
