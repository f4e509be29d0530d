#include "output/browser/screen.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/browser/curses_library.h"
#include "support/exit_status.h"
#include "support/memory.h"
#include "support/printable.h"

enum { ESCAPE_DELAY_MS = 25, REDRAW_KEY = 'L' & 0x1f };

struct screen {
    const struct curses_library *curses;
    WINDOW *window;
    FILE *keyboard;
    sigset_t heard;
    int signals, exit_status;
    bool has_colour, is_taken;
};

static void give_back(struct screen *screen)
{
    if (screen->is_taken)
        screen->curses->endwin();
    screen->is_taken = false;
}

static void give_back_in_haste(void)
{
    curses_library()->endwin();
}

/* Signals. */

static void hear(struct screen *screen, const int *numbers, size_t count)
{
    struct sigaction action;
    for (size_t i = 0; i < count; i++)
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&screen->heard, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &screen->heard, NULL);
    screen->signals = signalfd(screen->signals, &screen->heard, SFD_CLOEXEC | SFD_NONBLOCK);
}

void screen_hear_endings(struct screen *screen)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    hear(screen, endings, COUNT_OF(endings));
}

/* Lets a signal do what it would have done. */
static void pass_on(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}

static int take_signal(struct screen *screen)
{
    struct signalfd_siginfo info;
    if (read(screen->signals, &info, sizeof info) != sizeof info)
        return PRESS_NONE;
    int number = (int)info.ssi_signo;
    if (number == SIGTERM || number == SIGHUP)
        screen->exit_status = EXIT_SIGNAL_BASE + number;
    if (number == SIGINT || screen->exit_status)
        return PRESS_LEAVE;
    if (number != SIGWINCH)
        give_back(screen); /* after SIGCONT, so that it is taken anew */
    if (number != SIGWINCH && number != SIGCONT)
        pass_on(number);
    return PRESS_NONE;
}

/* What was to happen on each signal that ends the process, for as long as that is intercepted. */
static struct sigaction fatal_actions[NSIG];

static void on_fatal_signal(int number)
{
    int cause = errno; /* of an abort */
    give_back_in_haste();
    sigaction(number, &fatal_actions[number], NULL);
    raise(number);
    errno = cause;
}

/* A fault cannot wait for a descriptor to be read. Signals that are blocked never come here. */
static void intercept_fatal_signals(bool on)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    sigset_t fatal;
    sigfillset(&fatal);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        sigdelset(&fatal, harmless[i]);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction *before = &fatal_actions[number];
        if (sigismember(&fatal, number) != 1)
            continue;
        if (!on)
            sigaction(number, before, NULL);
        else if (sigaction(number, NULL, before) == 0 && before->sa_handler != SIG_IGN)
            sigaction(number, &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    }
    before_out_of_memory = on ? give_back_in_haste : NULL;
}

/* Opening. */

/* ncurses installs handlers wherever it finds none, but here signals come through a descriptor. */
static bool start_curses(struct screen *screen)
{
    static const int taken[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    struct sigaction before[COUNT_OF(taken)];
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaction(taken[i], NULL, &before[i]);
    screen->is_taken = screen->curses->newterm(NULL, stdout, screen->keyboard);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaction(taken[i], &before[i], NULL);
    return screen->is_taken && screen->curses->tigetstr("cup");
}

static void choose_colours(struct screen *screen)
{
    static const struct {
        short look, of_256, of_8;
    } fills[] = {
        {LOOK_WARM, 209, COLOR_RED},      {LOOK_WARM + 1, 215, COLOR_YELLOW},
        {LOOK_WARM + 2, 221, COLOR_RED},  {LOOK_WARM + 3, 216, COLOR_YELLOW},
        {LOOK_COOL, 110, COLOR_CYAN},     {LOOK_COOL + 1, 152, COLOR_CYAN},
        {LOOK_FOUND, 213, COLOR_MAGENTA},
    };
    const struct curses_library *curses = screen->curses;
    int colours = curses->tigetnum("colors");
    screen->has_colour = terminal_of(stdout).colour && colours >= 8;
    if (!screen->has_colour)
        return;
    curses->start_color();
    curses->use_default_colors();
    curses->init_pair(STYLE_RED, COLOR_RED, -1);
    curses->init_pair(STYLE_GREEN, COLOR_GREEN, -1);
    curses->init_pair(STYLE_YELLOW, COLOR_YELLOW, -1);
    curses->init_pair(STYLE_BLUE, COLOR_BLUE, -1);
    for (size_t i = 0; i < COUNT_OF(fills); i++)
        curses->init_pair(fills[i].look, COLOR_BLACK,
                          (short)(colours == 256 ? fills[i].of_256 : fills[i].of_8));
}

static int start(struct screen *screen, struct tacho_error *error)
{
    static const int always[] = {SIGWINCH, SIGTSTP, SIGCONT, SIGQUIT};
    const struct curses_library *curses = screen->curses = curses_library();
    if (!curses) {
        error_describe(error, -ENOSYS, "cannot load " CURSES_SONAME);
        error_remedy(error, "Install ncurses (libncursesw6), or use --stdio.");
        return -ENOSYS;
    }
    screen->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!screen->keyboard)
        return fail_system(error, -errno, "cannot read keys from /dev/tty");
    hear(screen, always, COUNT_OF(always));
    if (screen->signals < 0)
        return fail_system(error, -errno, "cannot watch for signals");
    if (!start_curses(screen)) {
        error_describe(error, -ENOTTY, "cannot draw on a terminal of the type '%s'",
                       getenv("TERM") ?: "");
        error_remedy(error, "Set TERM, as in TERM=xterm-256color, or use --stdio.");
        return -ENOTTY;
    }
    screen->window = *curses->window;
    intercept_fatal_signals(true);
    curses->cbreak(); /* not raw: Ctrl-C and Ctrl-Z are for a command too */
    curses->noecho();
    curses->keypad(screen->window, true);
    curses->nodelay(screen->window, true);
    curses->set_escdelay(ESCAPE_DELAY_MS);
    curses->curs_set(0);
    choose_colours(screen);
    return 0;
}

int screen_open(struct screen **out, struct tacho_error *error)
{
    struct screen *screen = NEW(struct screen);
    screen->signals = -1;
    sigemptyset(&screen->heard);
    int result = start(screen, error);
    if (result < 0)
        screen_close(screen);
    else
        *out = screen;
    return result;
}

int screen_close(struct screen *screen)
{
    if (!screen)
        return 0;
    int status = screen->exit_status;
    give_back(screen);
    if (screen->window)
        intercept_fatal_signals(false);
    if (screen->keyboard && screen->keyboard != stdin)
        fclose(screen->keyboard);
    if (screen->signals >= 0)
        close(screen->signals);
    free(screen);
    return status;
}

bool screen_has_colour(const struct screen *screen)
{
    return screen->has_colour;
}

/* Drawing. */

struct area screen_clear(struct screen *screen)
{
    const struct curses_library *curses = screen->curses;
    WINDOW *window = screen->window;
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        (size.ws_row != curses->getmaxy(window) || size.ws_col != curses->getmaxx(window))) {
        curses->resize_term(size.ws_row, size.ws_col);
        curses->clearok(window, true);
    }
    curses->werase(window);
    return (struct area){screen, 0, (size_t)curses->getmaxy(window),
                         (size_t)curses->getmaxx(window)};
}

void screen_show(struct screen *screen)
{
    screen->curses->wrefresh(screen->window);
    screen->is_taken = true;
}

static int attributes_of(const struct screen *screen, unsigned look)
{
    unsigned kind = look % LOOK_MARKED;
    attr_t attributes = look & LOOK_MARKED    ? A_REVERSE
                        : kind == STYLE_BOLD  ? A_BOLD
                        : kind == STYLE_DIM   ? A_DIM
                        : kind == STYLE_PLAIN ? A_NORMAL
                        : screen->has_colour  ? NCURSES_BITS(kind, 0) /* its colour pair */
                        : kind == LOOK_FOUND  ? A_BOLD | A_UNDERLINE
                                              : A_NORMAL;
    return (int)attributes;
}

void area_put(const struct area *area, size_t row, size_t column, size_t width, unsigned look,
              const char *text)
{
    if (row >= area->rows || column >= area->columns || !width)
        return;
    width = MIN(width, area->columns - column);
    char *safe = printable(text, "");
    bool is_cut = text_columns(safe) > width;
    safe[text_fit(safe, width - is_cut)] = '\0';
    char *cells = text_format("%s%s%*s", safe, is_cut ? "…" : "",
                              (int)(width - is_cut - text_columns(safe)), "");
    const struct screen *screen = area->screen;
    screen->curses->wattrset(screen->window, attributes_of(screen, look));
    screen->curses->wmove(screen->window, (int)(area->top + row), (int)column);
    screen->curses->waddnstr(screen->window, cells, -1);
    free(cells);
    free(safe);
}

/* Keys. */

static int read_key(struct screen *screen)
{
    static const struct {
        wint_t code;
        enum press press;
    } named[] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
        {KEY_ENTER, PRESS_ENTER},   {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_BTAB, PRESS_BACK_TAB}, {KEY_F(1), PRESS_HELP},
    };
    wint_t code;
    int kind = screen->curses->wget_wch(screen->window, &code);
    for (size_t i = 0; kind == KEY_CODE_YES && i < COUNT_OF(named); i++)
        if (named[i].code == code)
            return (int)named[i].press;
    if (kind != OK)
        return kind == ERR ? ERR : PRESS_NONE;
    if (code == REDRAW_KEY)
        screen->curses->clearok(screen->window, true);
    return code == '\b' || code == 0x7f ? PRESS_BACKSPACE : (int)code;
}

int screen_wait(struct screen *screen, int wake_fd, uint64_t deadline_ns)
{
    enum { SIGNALS, WAKE, KEYBOARD };
    struct pollfd waits[] = {
        {screen->signals, POLLIN, 0}, {wake_fd, POLLIN, 0}, {fileno(screen->keyboard), POLLIN, 0}};
    int key = read_key(screen); /* ncurses may have read ahead */
    if (key != ERR)
        return key;
    uint64_t now = clock_now_ns();
    struct timespec rest = timespec_from_ns(MAX(deadline_ns, now) - now);
    ppoll(waits, COUNT_OF(waits), deadline_ns == UINT64_MAX ? NULL : &rest, NULL);
    if (waits[SIGNALS].revents)
        return take_signal(screen);
    if (waits[WAKE].revents)
        return PRESS_WOKEN;
    if (waits[KEYBOARD].revents & ~POLLIN)
        return PRESS_LEAVE;
    key = waits[KEYBOARD].revents ? read_key(screen) : ERR;
    return key == ERR ? PRESS_NONE : key;
}
