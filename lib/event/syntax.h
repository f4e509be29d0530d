/* The grammar of event text. It knows no names.
 *
 *   list      = (group | event) {"," (group | event)}
 *   group     = [word] "{" event {"," event} "}" [":" modifiers]
 *   event     = head ["/" [term {"," term}] "/" [[":"] modifiers]]
 *   term      = word ["=" value]
 *
 * A head keeps its colons: only the names can tell a tracepoint, a unit mask and modifiers apart.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* The text that is being read, and where to complain of it. */
struct event_source {
    const char *text;
    struct arena *arena; /* for tokens */
    struct tacho_error *error;
};

struct token {
    const char *text; /* NULL if it was not written */
    size_t at;
};

struct event_term {
    struct token name, value;
};

struct term_list {
    struct event_term *at;
    size_t count;
};

struct written_event {
    struct token whole, head;
    bool has_slashes;
    struct term_list terms;
    struct token modifiers; /* after the slashes */
    unsigned group;         /* from 1; 0 outside braces */
    struct token group_modifiers;
};

struct written_list {
    VEC(struct written_event) events;
    unsigned groups;
};

/* The caller frees list->events, whatever the outcome. */
int syntax_read_list(const struct event_source *source, struct written_list *list);

/* Reads a text of terms alone, as a name's definition is. */
int syntax_read_terms(const struct event_source *source, struct term_list *terms);

/* return fail_at(source, token.at, -EINVAL, "..."); */
#define fail_at(source, offset, code, ...)                            \
    ({                                                                \
        int code_at_ = fail_with((source)->error, code, __VA_ARGS__); \
        error_point_at((source)->error, (source)->text, offset);      \
        code_at_;                                                     \
    })
