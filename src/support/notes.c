#include "support/notes.h"

#include <ctype.h>

#include "base/text.h"
#include "support/memory.h"

void notes_add_copy(struct notes *notes, const struct note *note)
{
    VEC_EACH(known, &notes->list)
        if (text_equal(known->key, note->key) && text_equal(known->subject, note->subject))
            return;
    VEC_PUSH(&notes->list,
             {note->weight, text_copy(note->key), text_copy(note->subject), text_copy(note->text)});
}

static PRINTF(3, 0) void add_formatted(struct notes *notes, struct note note, const char *format,
                                       va_list args)
{
    char *text = text_vformat(format, args);
    note.text = text;
    notes_add_copy(notes, &note);
    free(text);
}

void notes_add(struct notes *notes, enum note_weight weight, const char *key, const char *format,
               ...)
{
    va_list args;
    va_start(args, format);
    add_formatted(notes, (struct note){weight, key, "", NULL}, format, args);
    va_end(args);
}

void notes_add_on(struct notes *notes, enum note_weight weight, const char *key,
                  const char *subject, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_formatted(notes, (struct note){weight, key, subject, NULL}, format, args);
    va_end(args);
}

void notes_add_error(struct notes *notes, enum note_weight weight, const char *key,
                     const char *subject, const struct tacho_error *error)
{
    if (error->remedy[0])
        notes_add_on(notes, weight, key, subject, "%s: %s. %c%s", subject, error->message,
                     toupper((unsigned char)error->remedy[0]), error->remedy + 1);
    else
        notes_add_on(notes, weight, key, subject, "%s: %s.", subject, error->message);
}

void notes_add_all(struct notes *notes, const struct notes *more)
{
    VEC_EACH(note, &more->list)
        notes_add_copy(notes, note);
}

struct notes notes_by_weight(const struct notes *notes, enum note_weight lightest)
{
    struct notes sorted = {0};
    for (enum note_weight weight = NOTE_INCOMPLETE; weight >= lightest; weight--)
        VEC_EACH(note, &notes->list)
            if (note->weight == weight)
                notes_add_copy(&sorted, note);
    return sorted;
}

void notes_free(struct notes *notes)
{
    VEC_EACH(note, &notes->list) {
        free((char *)note->key);
        free((char *)note->subject);
        free((char *)note->text);
    }
    VEC_FREE(&notes->list);
}
