#include "output/browser/scroll.h"

static size_t less(size_t from, size_t amount)
{
    return from - MIN(from, amount);
}

bool scroll_press(struct scroll *scroll, int key, size_t count)
{
    if (key == PRESS_UP) {
        scroll->chosen = less(scroll->chosen, 1);
    } else if (key == PRESS_DOWN) {
        scroll->chosen++;
    } else if (key == PRESS_PAGE_UP) {
        scroll->chosen = less(scroll->chosen, scroll->rows);
        scroll->first = less(scroll->first, scroll->rows);
    } else if (key == PRESS_PAGE_DOWN || key == ' ') {
        scroll->chosen += scroll->rows;
        scroll->first += scroll->rows;
    } else if (key == PRESS_HOME || key == PRESS_END) {
        scroll->chosen = key == PRESS_HOME ? 0 : count;
    } else {
        return false;
    }
    scroll->chosen = MIN(scroll->chosen, less(count, 1));
    return true;
}

void scroll_fit(struct scroll *scroll, size_t rows, size_t count)
{
    scroll->rows = rows;
    scroll->chosen = MIN(scroll->chosen, less(count, 1));
    scroll->first = MAX(scroll->first, less(scroll->chosen + 1, rows));
    scroll->first = MIN(scroll->first, MIN(scroll->chosen, less(count, rows)));
}
