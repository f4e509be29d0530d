/* The notes of many runs, ranks or recordings, with one kept for each key and subject. */
#pragma once

#include "support/intern.h"
#include "support/notes.h"

struct merged_note {
    enum note_weight weight;
    char *text; /* of the first source that had it */
    uint64_t first_source, last_source, sources;
    bool varies;
};

/* All zero is empty. */
struct note_merger {
    struct interner identities;   /* a key, a NUL and a subject */
    VEC(struct merged_note) list; /* by identity */
    uint64_t sources;
};

/* Call it once for each source, with its number, even if it has no notes. */
void note_merger_add(struct note_merger *merger, const struct notes *notes, uint64_t source);

/* Adds them to `notes`, up to a limit. Unless every source had the same words, a note says where
 * they are from: "In NOUN 2 of OWNER: ...". `owner` may be NULL. */
void note_merger_tell(const struct note_merger *merger, const char *noun, const char *owner,
                      struct notes *notes);

void note_merger_free(struct note_merger *merger);
