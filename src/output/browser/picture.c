/* The whole screen: two lines of heading, a view, and a line of keys. */
#include "output/browser/code.h"
#include "output/browser/outline_table.h"
#include "output/browser/state.h"
#include "support/memory.h"
#include "support/numbers.h"

enum { HEADING_ROWS = 2 };

static void write_keys(struct pager *pager, bool has_run)
{
    static const struct {
        const char *keys, *meaning;
        bool needs_run;
    } table[] = {
        {"f", "pause, and go on", true},
        {"w", "save the recent samples as a recording", true},
        {"z", "forget the samples so far", true},
        {"↑ ↓", "move; also PgUp, PgDn, Space, Home and End", false},
        {"Enter + → ←", "unfold and fold: ← marks a caller, and → a callee", false},
        {"e c C", "unfold the heaviest path; fold; fold everything", false},
        {"a", "annotate: Tab finds what is hot, s hides source, → shows long lines", false},
        {"/", "search", false},
        {"s", "sort by function, binary, command, thread or region", false},
        {"o", "order by self or by total", false},
        {"t p r", "zoom into a thread, a process or a region, and out again", false},
        {"d k", "zoom into the chosen line's binary, or into the kernel", false},
        {"Esc", "leave the search, or the last zoom", false},
        {"Tab", "the next event; with Shift, the one before", false},
        {"g", "flame graph: arrows move, Enter widens a box, and I inverts", false},
        {"n i", "the notes, and what was recorded", false},
        {"? h F1", "these keys", false},
        {"q", "go back, or quit", false},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (has_run || !table[i].needs_run)
            pager_add(pager, STYLE_PLAIN, " %s%*s%s", table[i].keys,
                      (int)(12 - text_columns(table[i].keys)), "", table[i].meaning);
}

static void write_notes(struct pager *pager, const struct profile *profile, size_t columns)
{
    struct notes notes = notes_by_weight(&profile->notes, NOTE_DETAIL);
    VEC_EACH(note, &notes.list) {
        pager_add_paragraph(pager, note->weight >= NOTE_CAVEAT ? STYLE_YELLOW : STYLE_PLAIN,
                            note->text, columns);
        pager_add(pager, STYLE_PLAIN, "%s", "");
    }
    notes_free(&notes);
    VEC_EACH(recording, &profile->recordings) {
        char *copy = text_copy(recording->header ?: ""), *rest = copy;
        for (char *line; (line = strsep(&rest, "\n"));)
            pager_add_paragraph(pager, STYLE_DIM, line, columns);
        free(copy);
    }
}

static void put_line(const struct area *area, size_t row, unsigned look, char *text)
{
    area_put(area, row, 0, area->columns, look, text);
    free(text);
}

/* The flag is never cut for the text's sake. */
static void put_flagged_line(const struct area *area, size_t row, unsigned look, char *text,
                             const char *flag)
{
    size_t width = MIN(text_columns(flag), area->columns);
    area_put(area, row, 0, area->columns - MIN(area->columns, width + (width > 0)), look, text);
    area_put(area, row, area->columns - width, width, STYLE_YELLOW, flag);
    free(text);
}

static char *subject_of(const struct browser_setup *setup)
{
    const struct profile *profile = setup->profile;
    if (setup->subject)
        return text_copy(setup->subject);
    char *text = describe_subject(profile), *when = describe_when(profile);
    if (*when)
        text_append(&text, "  ", "%s", when);
    free(when);
    return text;
}

static char *describe_zoom(const struct browser *browser)
{
    const struct zoom *zoom = &browser->zoom;
    const struct profile *profile = zoom->profile;
    if (zoom->event >= profile->events.len)
        return text_copy("");
    char *text = describe_weight(&profile->events.at[zoom->event], zoom->whole);
    if (profile->filter)
        text_append(&text, "; ", "%s", profile->filter);
    if (browser->overlay == OVERLAY_CODE)
        text_append(&text, "; ", "%s", browser->annotated.values[0].text);
    VEC_EACH(level, &zoom->levels) {
        text_append(&text, "; ", "%s", sort_key_name(&level->keys, level->keys.at[0]));
        for (size_t i = 0; i < level->keys.len; i++) {
            char *value = key_cell_text(level->keys.at[i], level->values[i]);
            text_append(&text, " ", "%s", value);
            free(value);
        }
    }
    return text;
}

static void draw_heading(const struct browser *browser, const struct area *area)
{
    const struct browser_setup *setup = browser->setup;
    size_t notes = 0;
    VEC_EACH(note, &setup->profile->notes.list)
        notes += note->weight >= (setup->run ? NOTE_CAVEAT : NOTE_SCOPE);
    put_flagged_line(area, 0, STYLE_BOLD, subject_of(setup),
                     browser->is_paused ? "paused" : browser->ending ?: setup->run ? "live" : "");
    put_flagged_line(area, 1, STYLE_PLAIN, describe_zoom(browser),
                     notes ? format_counted(notes, "note (n)", "notes (n)").text : "");
}

static const char *useful_keys(const struct browser *browser)
{
    if (browser->overlay == OVERLAY_CHOICES)
        return "Enter zoom in  Esc back";
    if (browser->overlay == OVERLAY_CODE)
        return browser->setup->run ? "Tab next hot instruction  s source  f pause  q back"
                                   : "Tab next hot instruction  s source  q back";
    if (browser->overlay)
        return "q back";
    if (browser->shows_flame)
        return "? keys  arrows move  Enter widen  Esc back  I invert  / search  g table  q quit";
    return browser->setup->run
               ? "? keys  Enter unfold  a annotate  / search  g flame  f pause  w save  q quit"
               : "? keys  Enter unfold  a annotate  / search  s sort  t thread  g flame  q quit";
}

static void draw_footing(const struct browser *browser, const struct area *area, bool is_busy)
{
    const char *flag = is_busy ? "counting…" : "";
    size_t row = area->rows - 1;
    if (browser->message)
        put_line(area, row, STYLE_YELLOW, text_copy(browser->message));
    else if (browser->is_typing)
        put_flagged_line(area, row, STYLE_BOLD, text_format("/%s▏", browser->search), flag);
    else if (*browser->search && !browser->overlay)
        put_flagged_line(area, row, STYLE_PLAIN,
                         text_format("/%s  (Esc ends the search)", browser->search), flag);
    else
        put_flagged_line(area, row, STYLE_DIM, text_copy(useful_keys(browser)), flag);
}

static void draw_outline(struct outline *outline, const struct area *area, struct pace *pace)
{
    outline_work(outline, pace);
    outline_draw(outline, area);
    if (outline->has_lines && !outline->lines.len)
        put_line(area, 1, STYLE_PLAIN, text_copy(" No row fits."));
}

/* Reading debug information cannot be sliced, so the key gets its answer first. */
static void write_code(struct browser *browser, size_t columns, struct pace *pace)
{
    const struct browser_setup *setup = browser->setup;
    struct annotate_request request = {.symfs = setup->symfs,
                                       .style = setup->options.whole_names ? NAME_FULL : NAME_PLAIN,
                                       .hides_source = browser->hides_source};
    if (browser->has_promised_code) {
        struct pager code = {0};
        code_write(&code, &browser->zoom, browser->annotated.values[0].text,
                   browser->annotated.values[1].text, request, columns);
        pager_replace(&browser->pager, &code);
        browser->has_current_code = true;
    }
    pace->is_over = !browser->has_promised_code;
    browser->has_promised_code = true;
}

static void draw_view(struct browser *browser, const struct area *area, struct pace *pace)
{
    if (browser->overlay == OVERLAY_KEYS || browser->overlay == OVERLAY_NOTES)
        pager_clear(&browser->pager);
    if (browser->overlay == OVERLAY_KEYS)
        write_keys(&browser->pager, browser->setup->run);
    if (browser->overlay == OVERLAY_NOTES)
        write_notes(&browser->pager, browser->zoom.profile, area->columns);
    if (browser->overlay == OVERLAY_CODE && !browser->has_current_code)
        write_code(browser, area->columns, pace);

    if (browser->overlay > OVERLAY_CHOICES)
        pager_draw(&browser->pager, area);
    else if (!browser->zoom.tallies.len)
        put_line(area, 1, STYLE_PLAIN, text_copy(" No samples."));
    else if (browser->overlay == OVERLAY_CHOICES)
        draw_outline(&browser->choices, area, pace);
    else if (browser->shows_flame)
        flame_draw(&browser->flame, area, pace);
    else
        draw_outline(&browser->rows, area, pace);
}

void browser_draw(struct browser *browser, struct pace *pace)
{
    struct area whole = screen_clear(browser->screen), view = whole;
    view.top = HEADING_ROWS;
    view.rows -= MIN(view.rows, HEADING_ROWS + 1);
    draw_heading(browser, &whole);
    draw_view(browser, &view, pace);
    draw_footing(browser, &whole, pace->is_over);
    screen_show(browser->screen);
}
