#include "cli/complain.h"

#include <signal.h>
#include <string.h>

#include "cli/persona.h"
#include "output/term/terminal.h"
#include "support/exit_status.h"
#include "support/memory.h"
#include "support/printable.h"

int complain(const struct tacho_error *error, int status)
{
    struct terminal terminal = terminal_of(stderr);
    char *message = text_copy(error->message), *rest = message;
    terminal_paragraph(&terminal, STYLE_RED, "tacho: ", strsep(&rest, "\n"));
    while (rest) { /* further lines point at a place, so they are never wrapped */
        char *line = printable(strsep(&rest, "\n"), "");
        fprintf(stderr, "%s\n", line);
        free(line);
    }
    free(message);
    if (error->remedy[0])
        terminal_paragraph(&terminal, STYLE_PLAIN, "       ", error->remedy);
    return persona()->failure_status(status);
}

int complain_of_output(const struct tacho_error *error, int status)
{
    return error->code == -EPIPE ? EXIT_SIGNAL_BASE + SIGPIPE : complain(error, status);
}

int complain_usage(const char *format, ...)
{
    struct tacho_error error = {.code = -EINVAL};
    va_list args;
    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);
    return complain(&error, EXIT_USAGE);
}
