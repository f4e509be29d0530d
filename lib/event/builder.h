/* Builds an event from the encodings that its name stands for, and the terms and modifiers that
 * were written with it. */
#pragma once

#include "event/event.h"
#include "event/generic.h"
#include "event/names.h"
#include "event/syntax.h"

struct event_builder {
    struct event_source source;
    struct names names;
    struct event_list *list;

    const struct written_event *written;
    struct token name, modifiers; /* the two parts of its head; no name in PMU/TERMS/ */
    struct event event;
    VEC(struct encoding) encodings;
};

void builder_begin(struct event_builder *b);

/* Each applies the written terms, all but the one that named the event, which may be NULL. */
int builder_add(struct event_builder *b, struct encoding encoding,
                const struct event_term *naming_term);
int builder_add_defined(struct event_builder *b, struct pmu *pmu,
                        const struct definition *definition, const struct event_term *naming_term);
int builder_add_generic(struct event_builder *b, struct pmu *pmu,
                        const struct generic_event *generic, const struct event_term *naming_term);

/* Adds the event to the list. Returns 1, or a negative errno. */
int builder_finish(struct event_builder *b);
