/* What a reader of a format has to offer. To add one, give it a row in import.c. */
#pragma once

#include "import/imported.h"
#include "import/lines.h"

struct import_format {
    const char *name;
    /* `head` is the start of the input. */
    bool (*fits)(struct cursor head);
    int (*read)(struct imported *imported, const struct input *input, struct cursor head,
                struct tacho_error *error);
};

extern const struct import_format pprof_format, script_format, folded_format;

static inline struct lines lines_of_head(struct cursor head)
{
    struct lines lines = {0};
    put_bytes(&lines.buffer, head.at, head.left);
    return lines;
}
