/* A place in a list that is longer than the screen. All zero is its start. */
#pragma once

#include "output/browser/screen.h"

struct scroll {
    size_t chosen, first; /* line, and the first that is shown */
    size_t rows;          /* shown when last drawn */
};

/* False if the key is not one that moves. */
bool scroll_press(struct scroll *scroll, int key, size_t count);

/* Before drawing: brings the chosen line into view. */
void scroll_fit(struct scroll *scroll, size_t rows, size_t count);
