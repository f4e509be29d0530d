/* What the parts of a page that are JSON share. */
#pragma once

#include "support/json_file.h"
#include "support/memory.h"
#include "support/printable.h"

enum { SHORT_NAME_BYTES = 40 };

static inline json_t *json_printable(const char *text)
{
    char *safe = printable(text, "");
    json_t *string = json_text(safe);
    free(safe);
    return string;
}

#define JSON_ARRAY(vec, convert)                                     \
    ({                                                               \
        json_t *array_ = must_have(json_array());                    \
        VEC_EACH(item_, vec)                                         \
            if (json_array_append_new(array_, (convert)(item_)) < 0) \
                out_of_memory();                                     \
        array_;                                                      \
    })
