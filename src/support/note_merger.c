#include "support/note_merger.h"

#include <ctype.h>

#include "base/text.h"
#include "support/bytes.h"

enum { MOST_TOLD = 50 };

/* A bare text is its own subject, less its figures and their units: "980 us", "2 times". Digits
 * within a word or in quotes belong to a name. */
static void put_without_figures(struct bytes *out, const char *text)
{
    bool quoted = false;
    for (const char *at = text; *at;) {
        quoted ^= *at == '"';
        if (quoted || !isdigit((unsigned char)*at) || (at > text && !strchr(" (", at[-1]))) {
            put_u8(out, (uint8_t)*at++);
            continue;
        }
        at += strspn(at, "0123456789.,%");
        if (*at == ' ')
            for (at++; isalpha((unsigned char)*at);)
                at++;
    }
    put_u8(out, 0);
}

static uint32_t identity_of(struct note_merger *merger, const struct note *note)
{
    struct bytes identity = {0};
    put_string(&identity, note->key);
    (text_equal(note->key, BARE_NOTE_KEY) ? put_without_figures : put_string)(&identity,
                                                                              note->subject);
    uint32_t number = intern_bytes(&merger->identities, identity.at, identity.len);
    VEC_FREE(&identity);
    return number;
}

void note_merger_add(struct note_merger *merger, const struct notes *notes, uint64_t source)
{
    merger->sources++;
    VEC_EACH(note, &notes->list) {
        uint32_t number = identity_of(merger, note);
        if (number == merger->list.len)
            VEC_PUSH(&merger->list,
                     {note->weight, text_copy(note->text), source, source, .sources = 1});
        struct merged_note *merged = &merger->list.at[number];
        merged->sources += merged->last_source != source;
        merged->last_source = source;
        merged->varies |= !text_equal(merged->text, note->text);
    }
}

static void tell(const struct note_merger *merger, uint32_t number, const char *noun,
                 const char *owner, struct notes *notes)
{
    const struct merged_note *merged = &merger->list.at[number];
    const char *key = interned_text(&merger->identities, number), *subject = key + strlen(key) + 1;
    char *text = text_copy("");
    if (merged->sources < merger->sources || merged->varies) {
        text_append(&text, "", "In %s %ju", noun, (uintmax_t)merged->first_source);
        if (owner)
            text_append(&text, " ", "of %s", owner);
        if (merged->sources > 1)
            text_append(&text, ", ", "and likewise in %ju more", (uintmax_t)merged->sources - 1);
    }
    text_append(&text, ": ", "%s", merged->text);
    /* Owners share a note only if they have the same words for it. */
    notes_add_copy(notes, &(struct note){merged->weight, key, owner ? text : subject, text});
    free(text);
}

void note_merger_tell(const struct note_merger *merger, const char *noun, const char *owner,
                      struct notes *notes)
{
    size_t told = 0;
    for (enum note_weight weight = NOTE_INCOMPLETE; weight >= NOTE_DETAIL; weight--)
        for (uint32_t i = 0; i < merger->list.len; i++)
            if (merger->list.at[i].weight == weight && told++ < MOST_TOLD)
                tell(merger, i, noun, owner, notes);
    if (told > MOST_TOLD)
        notes_add_on(notes, NOTE_CAVEAT, "more-notes", owner ?: "",
                     "Kinds of note that are left out: %zu. The result of one %s has all its own.",
                     told - MOST_TOLD, noun);
}

void note_merger_free(struct note_merger *merger)
{
    VEC_EACH(merged, &merger->list)
        free(merged->text);
    VEC_FREE(&merger->list);
    interner_free(&merger->identities);
}
