/* The letters after an event: cycles:upp. */
#pragma once

#include "event/event.h"
#include "event/syntax.h"

/* All zero is none. */
struct modifiers {
    unsigned letters;
    unsigned precise;
};

/* Whether the text is made of modifier letters. */
bool modifiers_recognise(const char *text);

/* Adds the letters of a token, which may be unwritten. */
int modifiers_add(struct modifiers *modifiers, const struct event_source *source,
                  struct token token);

void modifiers_apply(const struct modifiers *modifiers, struct encoding *encoding);

/* The letters that give an encoding's settings. */
struct modifier_text {
    char text[16];
};
struct modifier_text modifiers_of(const struct encoding *encoding);
