#include "output/term/progress.h"

#include "base/clock.h"
#include "support/memory.h"
#include "support/printable.h"

enum { WIDEST_BAR = 40, TEXT_COLUMNS = 36 };

/* Drawing wakes the terminal, which competes with whatever is being timed. */
#define DRAW_EVERY_NS (100 * NS_PER_MS)

struct progress progress_on(FILE *stream)
{
    return (struct progress){.terminal = terminal_of(stream), .started_ns = clock_now_ns()};
}

void progress_erase(const struct progress *progress)
{
    if (progress->drawn_ns)
        fputs("\r\033[K", progress->terminal.stream);
}

void progress_show(struct progress *progress, uint64_t done, uint64_t all)
{
    const struct terminal *terminal = &progress->terminal;
    uint64_t now = clock_now_ns();
    if (terminal->columns <= TEXT_COLUMNS || now - progress->drawn_ns < DRAW_EVERY_NS)
        return;
    progress_erase(progress);
    progress->drawn_ns = now;
    uint64_t width = MIN(terminal->columns - TEXT_COLUMNS, WIDEST_BAR);
    for (uint64_t column = 0; column < width; column++)
        fputs(column < width * done / all ? "█" : "░", terminal->stream);
    fprintf(terminal->stream, " %ju/%ju", (uintmax_t)done, (uintmax_t)all);
    if (done)
        fprintf(terminal->stream, ", %ju s left",
                (uintmax_t)((now - progress->started_ns) / done * (all - done) / NS_PER_S + 1));
}

void progress_tell(struct progress *progress, const char *doing, const char *subject, double done)
{
    const struct terminal *terminal = &progress->terminal;
    uint64_t now = clock_now_ns();
    if (!terminal->columns ||
        (done >= 0 && now - MAX(progress->started_ns, progress->drawn_ns) < DRAW_EVERY_NS))
        return;
    progress_erase(progress);
    progress->drawn_ns = now;
    char *name = printable(subject, "");
    char *line = done < 0 ? text_format("%s %s…", doing, name)
                          : text_format("%s %s: %.0f%%", doing, name, 100 * done);
    fprintf(terminal->stream, "%.*s", (int)text_fit(line, terminal->columns - 1), line);
    free(line);
    free(name);
}
