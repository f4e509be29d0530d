/* ncursesw, loaded on first use, so that only the commands with a screen pay for it. */
#pragma once

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

#define CURSES_SONAME "libncursesw.so.6"

/* clang-format off */
#define CURSES_FUNCTIONS(X)                                                                      \
    X(cbreak) X(clearok) X(curs_set) X(endwin) X(getmaxx) X(getmaxy) X(init_pair) X(keypad)      \
    X(newterm) X(nodelay) X(noecho) X(resize_term) X(set_escdelay) X(start_color) X(tigetnum)    \
    X(tigetstr) X(use_default_colors) X(waddnstr) X(wattrset) X(werase) X(wget_wch) X(wmove)     \
    X(wrefresh)
/* clang-format on */

struct curses_library {
#define DECLARE(name) __typeof__(name) *(name);
    CURSES_FUNCTIONS(DECLARE)
#undef DECLARE
    WINDOW **window; /* stdscr */
};

/* NULL if it is not installed. */
const struct curses_library *curses_library(void);
