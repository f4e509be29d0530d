/* The whole terminal, as cells to draw on and keys to wait for. It is given back before any signal
 * that can be caught stops or ends tacho. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "output/term/terminal.h"

/* A key is its character, or one of these. */
enum press {
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 27,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
    PRESS_BACK_TAB,
    PRESS_HELP,
    PRESS_NONE,  /* the time is up, or the screen must be drawn again */
    PRESS_WOKEN, /* the descriptor can be read */
    PRESS_LEAVE, /* a signal asks to, or the terminal has gone */
};

/* A look is an enum style or a fill, and maybe LOOK_MARKED. */
enum look {
    LOOK_WARM = 8, /* the first of WARM_FILLS */
    LOOK_COOL = 12,
    LOOK_FOUND = 14,
    LOOK_MARKED = 16,
};

enum { WARM_FILLS = 4, COOL_FILLS = 2 };

/* Some whole rows. */
struct area {
    struct screen *screen;
    size_t top, rows, columns;
};

/* On the standard output. Call it while there is no other thread, as it blocks signals. After
 * that, any one thread may use it. */
int screen_open(struct screen **out, struct tacho_error *error);

/* From now on it also answers the signals that end tacho, which are a run's while there is one. */
void screen_hear_endings(struct screen *screen);

/* Returns 0, or the exit status for the SIGTERM or SIGHUP that it heard. */
int screen_close(struct screen *screen);

bool screen_has_colour(const struct screen *screen);

/* Starts a picture. */
struct area screen_clear(struct screen *screen);
void screen_show(struct screen *screen);

/* Any text, made harmless, and cut or padded to `width` columns. */
void area_put(const struct area *area, size_t row, size_t column, size_t width, unsigned look,
              const char *text);

/* `wake_fd` may be -1, and the deadline UINT64_MAX. */
int screen_wait(struct screen *screen, int wake_fd, uint64_t deadline_ns);
