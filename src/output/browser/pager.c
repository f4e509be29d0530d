#include "output/browser/pager.h"

#include <string.h>

#include "support/memory.h"
#include "support/printable.h"

enum { SHIFT_STEP = 20 };

void pager_add(struct pager *pager, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = text_vformat(format, args);
    va_end(args);
    VEC_PUSH(&pager->lines, {printable(text, ""), .style = style});
    free(text);
}

void pager_add_paragraph(struct pager *pager, enum style style, const char *text, size_t columns)
{
    char *safe = printable(text, "");
    for (const char *rest = safe; *rest; rest += strspn(rest, " ")) {
        size_t length = text_line_length(rest, columns);
        pager_add(pager, style, "%.*s", (int)length, rest);
        rest += length;
    }
    free(safe);
}

void pager_clear(struct pager *pager)
{
    VEC_EACH(line, &pager->lines)
        free(line->text);
    pager->lines.len = 0;
}

void pager_replace(struct pager *pager, struct pager *newer)
{
    struct scroll scroll = pager->scroll;
    size_t marked = SIZE_MAX; /* the last up to the chosen one, or else the first */
    for (size_t i = 0; i < pager->lines.len; i++)
        if (pager->lines.at[i].mark && (i <= scroll.chosen || marked == SIZE_MAX))
            marked = i;
    for (size_t i = 0; marked != SIZE_MAX && i < newer->lines.len; i++) {
        if (newer->lines.at[i].mark != pager->lines.at[marked].mark)
            continue;
        newer->scroll = (struct scroll){.chosen = MAX(scroll.chosen + i, marked) - marked,
                                        .first = MAX(scroll.first + i, marked) - marked,
                                        .rows = scroll.rows};
        newer->shift = pager->shift;
        break;
    }
    pager_free(pager);
    *pager = *newer;
}

static bool has_cut_line(const struct pager *pager)
{
    const struct scroll *scroll = &pager->scroll;
    for (size_t i = scroll->first; i < MIN(pager->lines.len, scroll->first + scroll->rows); i++)
        if (text_columns(pager->lines.at[i].text) > pager->shift + pager->columns)
            return true;
    return false;
}

static void go_to_stop(struct pager *pager, bool forward)
{
    size_t count = pager->lines.len;
    for (size_t step = 1; step <= count; step++) {
        size_t line = (pager->scroll.chosen + (forward ? step : count - step)) % count;
        if (pager->lines.at[line].is_stop) {
            pager->scroll.chosen = line;
            return;
        }
    }
}

bool pager_press(struct pager *pager, int key)
{
    struct scroll *scroll = &pager->scroll;
    if (key == '\t' || key == PRESS_BACK_TAB) {
        go_to_stop(pager, key == '\t');
        return true;
    }
    if (key == PRESS_RIGHT) {
        pager->shift += has_cut_line(pager) ? SHIFT_STEP : 0;
        return true;
    }
    if (key == PRESS_LEFT && pager->shift) {
        pager->shift -= SHIFT_STEP;
        return true;
    }
    if (!pager->has_cursor)
        scroll->chosen = scroll->first + (key == PRESS_DOWN && scroll->rows ? scroll->rows - 1 : 0);
    return scroll_press(scroll, key, pager->lines.len);
}

void pager_draw(struct pager *pager, const struct area *area)
{
    struct scroll *scroll = &pager->scroll;
    if (!pager->lines.len)
        return;
    if (!scroll->rows) /* it opens around the chosen line */
        scroll->first = scroll->chosen - MIN(scroll->chosen, area->rows / 2);
    scroll_fit(scroll, area->rows, pager->lines.len);
    pager->columns = area->columns;
    for (size_t i = scroll->first; i < MIN(pager->lines.len, scroll->first + area->rows); i++) {
        char *text = text_copy(pager->lines.at[i].text);
        char *gap = text + text_fit(text, pager->margin), *rest = gap + text_fit(gap, pager->shift);
        memmove(gap, rest, strlen(rest) + 1);
        area_put(area, i - scroll->first, 0, area->columns,
                 pager->has_cursor && i == scroll->chosen ? LOOK_MARKED : pager->lines.at[i].style,
                 text);
        free(text);
    }
}

void pager_free(struct pager *pager)
{
    pager_clear(pager);
    VEC_FREE(&pager->lines);
    *pager = (struct pager){0};
}
