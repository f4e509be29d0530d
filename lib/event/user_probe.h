/* The spelling of probes in programs: call:[FILE:]FUNCTION and sdt:[FILE:]PROVIDER:NAME. Only the
 * tool can make tracepoints of them, as only it knows which programs will run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CALL_PREFIX "call:"
#define SDT_PREFIX "sdt:"

bool user_probe_is_written(const char *text);

/* Up to the event's terms or its end. A path has slashes, and a C++ name may have commas and
 * blanks. */
size_t user_probe_head_length(const char *text);

/* The colon before a head's modifiers, or its end. */
const char *user_probe_name_end(const char *head);
