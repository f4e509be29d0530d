#include "output/browser/state.h"

#define SLICE_NS (10 * NS_PER_MS)
#define FIRST_INTERVAL_NS (25 * NS_PER_MS)

void browser_outdate(struct browser *browser)
{
    outline_outdate(&browser->rows);
    outline_outdate(&browser->choices);
    flame_outdate(&browser->flame);
    zoom_update(&browser->zoom);
    browser->has_current_code = false;
}

void browser_update(struct browser *browser)
{
    browser->setup->run->update(browser->setup->run);
    browser_outdate(browser);
}

/* Draws, and says whether there is more to work out. */
static bool show(struct browser *browser, uint64_t deadline_ns)
{
    struct pace pace = {.deadline_ns = deadline_ns};
    browser_draw(browser, &pace);
    return pace.is_over;
}

static void take_ending(struct browser *browser)
{
    browser->ending = browser->setup->run->end(browser->setup->run);
    browser->is_leaving = !browser->ending;
    if (browser->is_leaving)
        return;
    screen_hear_endings(browser->screen);
    if (!browser->is_paused)
        browser_update(browser);
}

static bool follows_a_run(const struct browser *browser)
{
    return browser->setup->run && !browser->is_paused && !browser->ending;
}

/* A run is looked at often until it has samples, and then ever more rarely. */
static void serve(struct browser *browser)
{
    struct browser_run *run = browser->setup->run;
    uint64_t due_ns = 0, interval_ns = FIRST_INTERVAL_NS;
    while (!browser->is_leaving) {
        bool updates = follows_a_run(browser) && clock_now_ns() >= due_ns;
        if (updates) {
            browser_update(browser);
            if (browser->setup->profile->samples_taken)
                interval_ns = MIN(interval_ns * 4, run->interval_ns);
            due_ns = clock_now_ns() + interval_ns;
        }
        /* Only a key is worth a picture that is half done. */
        bool is_busy = show(browser, updates ? UINT64_MAX : clock_now_ns() + SLICE_NS);
        int key = screen_wait(browser->screen, run && !browser->ending ? run->ended_fd : -1,
                              is_busy                  ? 0
                              : follows_a_run(browser) ? due_ns
                                                       : UINT64_MAX);
        if (key == PRESS_WOKEN)
            take_ending(browser);
        else if (key != PRESS_NONE)
            browser_press(browser, key);
    }
}

void browse(struct screen *screen, const struct browser_setup *setup)
{
    struct browser browser = {.setup = setup, .screen = screen};
    browser.zoom = (struct zoom){.profile = setup->profile, .event = setup->event};
    browser.rows = (struct outline){&browser.zoom, &setup->options, browser.search, setup->keys,
                                    .by_total = setup->by_total};
    browser.choices = (struct outline){&browser.zoom, &(struct view_options){0}, "",
                                       .by_total = true, .is_flat = true};
    browser.flame = (struct text_flame){.tree.zoom = &browser.zoom, .search = browser.search};
    if (!setup->run)
        screen_hear_endings(screen);
    zoom_update(&browser.zoom);
    serve(&browser);

    outline_free(&browser.rows);
    outline_free(&browser.choices);
    flame_free(&browser.flame);
    row_pattern_free(&browser.annotated);
    pager_free(&browser.pager);
    zoom_free(&browser.zoom);
    free(browser.message);
    free(browser.ending);
}
