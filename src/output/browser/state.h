/* What the parts of the browser share. */
#pragma once

#include "output/browser/browser.h"
#include "output/browser/flame.h"
#include "output/browser/outline.h"
#include "output/browser/pager.h"

/* What lies over the table or the flame graph. */
enum overlay { OVERLAY_NONE, OVERLAY_CHOICES, OVERLAY_KEYS, OVERLAY_NOTES, OVERLAY_CODE };

enum { SEARCH_MAX = 200 };

struct browser {
    const struct browser_setup *setup;
    struct screen *screen;
    struct zoom zoom;
    struct outline rows;
    struct text_flame flame;
    bool shows_flame;

    enum overlay overlay;
    struct outline choices; /* of what to zoom into */
    struct pager pager;
    struct row_pattern annotated; /* the function and the binary of OVERLAY_CODE */
    bool hides_source, has_promised_code, has_current_code;

    char search[SEARCH_MAX];
    bool is_typing, is_leaving;
    char *message; /* until the next key; or NULL */

    bool is_paused;
    char *ending; /* how the run ended, or NULL */
};

/* After a change to the profile or the zoom. */
void browser_outdate(struct browser *browser);
void browser_update(struct browser *browser);

void browser_press(struct browser *browser, int key);

/* As far as there is time. */
void browser_draw(struct browser *browser, struct pace *pace);
