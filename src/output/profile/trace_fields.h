/* A tracepoint's raw bytes as text, by the format that the recording holds for it. */
#pragma once

#include "perfdata/header.h"
#include "support/bytes.h"
#include "support/notes.h"
#include "symbol/space.h"

struct trace_printer;

/* NULL, with a note, if the event has no format, or one that fails on `example`. The spaces give
 * kernel addresses their names. */
struct trace_printer *trace_printer_new(const struct header *header,
                                        const struct recorded_event *event, struct cursor example,
                                        struct spaces *spaces, struct notes *notes);
void trace_printer_free(struct trace_printer *printer);

/* Adds printable text. With a NULL printer, that is the bytes in hexadecimal. */
void put_trace_fields(struct bytes *out, struct trace_printer *printer, struct cursor raw);
