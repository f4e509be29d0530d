/* What each key does. */
#include <wchar.h>

#include "base/text.h"
#include "output/browser/state.h"
#include "support/memory.h"

static void say(struct browser *browser, const char *text)
{
    browser->message = text_copy(text);
}

static void open_overlay(struct browser *browser, enum overlay overlay)
{
    pager_free(&browser->pager);
    browser->overlay = overlay;
    browser->has_promised_code = browser->has_current_code = false;
}

/* Of the chosen line or box; NULL if it has none. */
static const char *chosen_text(const struct browser *browser, enum sort_key key)
{
    const struct outline_line *line = outline_chosen(&browser->rows);
    if (!browser->shows_flame)
        return line ? outline_text(&browser->rows, line, key) : NULL;
    const struct profile_function *function = flame_chosen(&browser->flame);
    return !function            ? NULL
           : key == SORT_SYMBOL ? function->name
                                : browser->zoom.profile->dsos.at[function->dso].name;
}

static void annotate(struct browser *browser)
{
    struct key_value values[] = {{.text = chosen_text(browser, SORT_SYMBOL)},
                                 {.text = chosen_text(browser, SORT_DSO)}};
    if (!values[0].text) {
        say(browser, "Choose a function to annotate.");
        return;
    }
    row_pattern_free(&browser->annotated);
    browser->annotated =
        row_pattern_of(&(struct sort_keys){{SORT_SYMBOL, SORT_DSO}, .len = 2}, values);
    open_overlay(browser, OVERLAY_CODE);
}

/* Searching. */

static void type(struct browser *browser, int key)
{
    char *search = browser->search;
    size_t length = strlen(search);
    if (key == PRESS_ENTER || key == PRESS_UP || key == PRESS_DOWN) {
        browser->is_typing = false;
        return;
    }
    if (key == PRESS_ESCAPE) {
        browser->is_typing = false;
        length = 0;
    } else if (key == PRESS_BACKSPACE) {
        while (length && (search[--length] & 0xc0) == 0x80) /* within a character of UTF-8 */
            continue;
    } else if (key >= ' ' && key < PRESS_UP && length + MB_LEN_MAX < SEARCH_MAX) {
        size_t added = wcrtomb(search + length, (wchar_t)key, &(mbstate_t){0});
        length += added == SIZE_MAX ? 0 : added;
    }
    search[length] = '\0';
    outline_search_again(&browser->rows);
}

/* Zooming. */

static void zoom_in(struct browser *browser, const struct sort_keys *keys,
                    const struct key_value *values)
{
    VEC_PUSH(&browser->zoom.levels, row_pattern_of(keys, values));
    browser_outdate(browser);
}

static void zoom_out_of(struct browser *browser, struct row_pattern *level)
{
    struct row_pattern *end = browser->zoom.levels.at + --browser->zoom.levels.len;
    row_pattern_free(level);
    memmove(level, level + 1, (size_t)(end - level) * sizeof *level);
    browser_outdate(browser);
}

/* The key that zoomed in zooms out again. */
static bool zoom_out_by(struct browser *browser, const struct sort_keys *keys)
{
    VEC_EACH(level, &browser->zoom.levels) {
        if (level->keys.at[0] == keys->at[0]) {
            zoom_out_of(browser, level);
            return true;
        }
    }
    return false;
}

/* Into the value that `text` gives, or else into one that the user picks. */
static void toggle_zoom(struct browser *browser, struct sort_keys keys, const char *text)
{
    if (zoom_out_by(browser, &keys))
        return;
    if (text) {
        zoom_in(browser, &keys, &(struct key_value){text, PROFILE_NONE});
        return;
    }
    outline_outdate(&browser->choices);
    outline_search_again(&browser->choices);
    browser->choices.keys = keys;
    open_overlay(browser, OVERLAY_CHOICES);
}

static void back_out(struct browser *browser)
{
    if (*browser->search)
        type(browser, PRESS_ESCAPE);
    else if (browser->zoom.levels.len)
        zoom_out_of(browser, &browser->zoom.levels.at[browser->zoom.levels.len - 1]);
    else
        browser->shows_flame = false;
}

static bool press_zoom(struct browser *browser, int key)
{
    if (key == 't')
        toggle_zoom(browser, (struct sort_keys){{SORT_TID, SORT_COMM}, .len = 2}, NULL);
    else if (key == 'p')
        toggle_zoom(browser, (struct sort_keys){{SORT_PID}, .len = 1}, NULL);
    else if (key == 'd')
        toggle_zoom(browser, (struct sort_keys){{SORT_DSO}, .len = 1},
                    chosen_text(browser, SORT_DSO));
    else if (key == 'k')
        toggle_zoom(browser, (struct sort_keys){{SORT_DSO}, .len = 1}, "[kernel.kallsyms]");
    else if (key == 'r' && browser->zoom.profile->regions.len)
        toggle_zoom(browser, (struct sort_keys){{SORT_REGION}, .len = 1}, NULL);
    else if (key == 'r')
        say(browser, "The program has marked no regions.");
    else if (key == PRESS_ESCAPE || key == PRESS_LEFT)
        back_out(browser);
    else
        return false;
    return true;
}

/* The rows and the event. */

static bool keys_equal(const struct sort_keys *a, const struct sort_keys *b)
{
    return a->len == b->len && memcmp(a->at, b->at, a->len * sizeof *a->at) == 0;
}

/* After the usual ones come those of --sort. */
static void sort_by_next_keys(struct browser *browser)
{
    const struct sort_keys cycle[] = {
        {{SORT_SYMBOL, SORT_DSO}, .len = 2},
        {{SORT_DSO}, .len = 1},
        {{SORT_COMM}, .len = 1},
        {{SORT_COMM, SORT_PID, SORT_TID}, .len = 3},
        {{SORT_REGION}, .len = 1},
        browser->setup->keys,
    };
    size_t at = 0;
    while (at + 1 < COUNT_OF(cycle) && !keys_equal(&cycle[at], &browser->rows.keys))
        at++;
    do
        at = (at + 1) % COUNT_OF(cycle);
    while (keys_equal(&cycle[at], &browser->rows.keys) ||
           (cycle[at].at[0] == SORT_REGION && !browser->zoom.profile->regions.len) ||
           (at + 1 == COUNT_OF(cycle) && keys_equal(&cycle[at], &cycle[1])));
    browser->rows.keys = cycle[at];
}

static void reorder(struct browser *browser, int key)
{
    outline_outdate(&browser->rows);
    outline_search_again(&browser->rows);
    browser->shows_flame = false;
    if (key == 's')
        sort_by_next_keys(browser);
    else
        browser->rows.by_total = !browser->rows.by_total;
}

static void show_next_event(struct browser *browser, bool forward)
{
    const struct profile *profile = browser->zoom.profile;
    size_t count = profile->events.len;
    for (size_t step = 1; step < count; step++) {
        size_t event = (browser->zoom.event + (forward ? step : count - step)) % count;
        if (browser->setup->run || profile->events.at[event].weight.samples) {
            browser->zoom.event = (uint32_t)event;
            browser_outdate(browser);
            return;
        }
    }
    say(browser, "There is no other event.");
}

static bool press_view(struct browser *browser, int key)
{
    if (key == '/')
        browser->is_typing = true;
    else if (key == 'a')
        annotate(browser);
    else if (key == 's' || key == 'o')
        reorder(browser, key);
    else if (key == '\t' || key == PRESS_BACK_TAB)
        show_next_event(browser, key == '\t');
    else if (key == 'g')
        browser->shows_flame = !browser->shows_flame;
    else if (key == 'n' || key == 'i')
        open_overlay(browser, OVERLAY_NOTES);
    else if (key == '?' || key == 'h' || key == PRESS_HELP)
        open_overlay(browser, OVERLAY_KEYS);
    else if (key == 'q')
        browser->is_leaving = true;
    else
        return false;
    return true;
}

static void press_run(struct browser *browser, struct browser_run *run, int key)
{
    if (key == 'w')
        browser->message = run->save(run);
    if (key == 'z')
        run->forget(run);
    if (key != 'z' && key != 'f')
        return;
    browser->is_paused = key == 'f' && !browser->is_paused;
    browser_update(browser);
    if (browser->is_paused)
        run->pause(run);
}

static void press_in_overlay(struct browser *browser, int key)
{
    bool chooses = browser->overlay == OVERLAY_CHOICES;
    const struct outline_line *line = outline_chosen(&browser->choices);
    if (chooses ? outline_press(&browser->choices, key) : pager_press(&browser->pager, key))
        return;
    if (browser->overlay == OVERLAY_CODE && key == 's') {
        browser->hides_source = !browser->hides_source;
        open_overlay(browser, OVERLAY_CODE);
        return;
    }
    if (browser->overlay == OVERLAY_CODE && browser->setup->run)
        press_run(browser, browser->setup->run, key);
    if (chooses && line && (key == PRESS_ENTER || key == PRESS_RIGHT))
        zoom_in(browser, &browser->choices.keys, line->row->values);
    else if (key != 'q' && key != PRESS_ESCAPE && key != PRESS_LEFT && key != PRESS_ENTER)
        return;
    browser->overlay = OVERLAY_NONE;
}

void browser_press(struct browser *browser, int key)
{
    free(browser->message);
    browser->message = NULL;
    if (key == PRESS_LEAVE)
        browser->is_leaving = true;
    else if (browser->is_typing)
        type(browser, key);
    else if (browser->overlay)
        press_in_overlay(browser, key);
    else if (!(browser->shows_flame ? flame_press(&browser->flame, key)
                                    : outline_press(&browser->rows, key)) &&
             !press_zoom(browser, key) && !press_view(browser, key) && browser->setup->run)
        press_run(browser, browser->setup->run, key);
}
