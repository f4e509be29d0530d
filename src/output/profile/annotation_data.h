/* Annotated functions as JSON. docs/annotate.md lists the fields. */
#pragma once

#include "output/profile/annotation_table.h"

void annotations_write_json(FILE *stream, const struct profile *profile,
                            const struct annotations *all, const struct annotation_view *view);
