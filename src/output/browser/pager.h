/* Text to read: the keys, the notes, or a function's code. All zero is empty. */
#pragma once

#include "output/browser/scroll.h"

struct pager_line {
    char *text;
    enum style style;
    bool is_stop;  /* Tab goes from one of these to the next */
    uint64_t mark; /* by which to find it again in a new text; or 0 */
};

struct pager {
    VEC(struct pager_line) lines;
    bool has_cursor; /* on the chosen line; otherwise the keys move the text itself */
    struct scroll scroll;
    size_t margin, shift; /* the columns that stay, and how many after them are out of sight */
    size_t columns;       /* as last drawn */
};

void pager_add(struct pager *pager, enum style style, const char *format, ...) PRINTF(3, 4);
void pager_add_paragraph(struct pager *pager, enum style style, const char *text, size_t columns);

/* Empties it, but keeps the place. */
void pager_clear(struct pager *pager);

/* Takes over the lines of another, and keeps the chosen one where it is on the screen. */
void pager_replace(struct pager *pager, struct pager *newer);

bool pager_press(struct pager *pager, int key);
void pager_draw(struct pager *pager, const struct area *area);
void pager_free(struct pager *pager);
