/* Conditions on a tracepoint's fields, in the kernel's syntax:
 *
 *     count >= 4096 && !(comm ~ "kworker*" || flags & 0x40)
 */
#pragma once

#include "perfdata/fields.h"

enum { FIELD_FILTER_MAX = 3000 }; /* bytes; the kernel takes a page */

struct field_filter;

/* Mistakes come with a caret: -ENOENT for a field that the event lacks, and otherwise -EINVAL. The
 * layout must outlast the filter. */
int field_filter_compile(struct field_filter **out, const char *text, const char *event,
                         const struct trace_layout *layout, struct tacho_error *error);

bool field_filter_takes(const struct field_filter *filter, struct cursor raw);
void field_filter_free(struct field_filter *filter);

/* Checks a filter that the kernel is to apply, which knows a few more fields and tests, and gives
 * it as the kernel wants it written. The caller frees that. */
int field_filter_for_kernel(char **spelled, const char *text, const char *event,
                            const struct trace_layout *layout, struct tacho_error *error);
