/* What stands between an event's slashes: fields of its PMU, and settings that any event takes. */
#pragma once

#include "event/event.h"
#include "event/syntax.h"
#include "event/vendor.h"

/* Whether the term is a setting, a raw code or a field of `pmu`, which may be NULL. If not, it can
 * only be an event's name. */
bool term_is_known(const struct event_term *term, struct pmu *pmu);

/* Applies the terms, all but `skipped`, which may be NULL. A field replaces what the encoding had
 * in its bits. The event is left pointing at the terms' text. */
int terms_apply(const struct event_source *source, struct term_list terms,
                const struct event_term *skipped, struct event *event, struct encoding *encoding);

/* Sets the config from a name's definition. It may leave parameters ("core=?") to `written`. */
int terms_apply_definition(const struct definition *definition, struct term_list written,
                           struct encoding *encoding, struct tacho_error *error);

/* Reads "r1a8" or "r0x1a8". */
bool raw_code_parse(const char *text, uint64_t *config);

/* Fails, at a term that is neither known nor a name; `nearest_name` may be "". */
int term_refuse(const struct event_source *source, const struct event_term *term, struct pmu *pmu,
                const char *nearest_name);
