/* Something that a reader should know about some numbers. It travels with them to every format. */
#pragma once

/* Recordings hold these numbers. */
enum note_weight {
    NOTE_DETAIL = 1, /* how the numbers came about: shown only on request */
    NOTE_SCOPE,      /* what they cover, when nothing went wrong: a line of the heading */
    NOTE_CAVEAT,     /* changes how to read them */
    NOTE_INCOMPLETE, /* some are unknown, or too low: shown even to those who ask for quiet */
};

/* Notes with one key and one subject say the same thing, whatever their figures. */
struct note {
    enum note_weight weight;
    const char *key;     /* what kind of thing it says: "lost-samples" */
    const char *subject; /* of which event, region or file; or "" */
    const char *text;    /* one or two whole sentences */
};

#define BARE_NOTE_KEY "text"

/* Recordings and results may hold a note as a bare text. */
static inline struct note note_of_text(const char *text)
{
    return (struct note){NOTE_CAVEAT, BARE_NOTE_KEY, text, text};
}

static inline const char *note_weight_name(enum note_weight weight)
{
    static const char *const names[] = {
        [NOTE_DETAIL] = "detail",
        [NOTE_SCOPE] = "scope",
        [NOTE_CAVEAT] = "caveat",
        [NOTE_INCOMPLETE] = "incomplete",
    };
    return names[weight];
}
