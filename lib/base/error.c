#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats aside first, so that a new message may quote the one that it replaces. */
PRINTF(3, 0)
static void describe(struct tacho_error *error, int code, const char *format, va_list args)
{
    struct tacho_error fresh = {.code = code};
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    *error = fresh;
}

PRINTF(2, 3) static void append(struct tacho_error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list args;
    va_start(args, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, args);
    va_end(args);
}

void error_describe(struct tacho_error *error, int code, const char *format, ...)
{
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    describe(error, code, format, args);
    va_end(args);
}

void error_describe_system(struct tacho_error *error, int code, const char *format, ...)
{
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    describe(error, code, format, args);
    va_end(args);
    char text[128];
    append(error, ": %s", strerror_r(-code, text, sizeof text));
}

void error_point_at(struct tacho_error *error, const char *text, size_t offset)
{
    enum { CONTEXT = 48 };
    if (!error)
        return;
    size_t skipped = offset > CONTEXT ? offset - CONTEXT : 0;
    const char *lead = skipped ? "..." : "";
    int column = (int)strlen(lead);
    for (size_t i = skipped; i < offset; i++)
        column += (text[i] & 0xc0) != 0x80; /* a UTF-8 continuation byte takes no column */
    append(error, "\n    %s%.*s\n    %*s^", lead, 2 * CONTEXT, text + skipped, column, "");
}

void error_remedy(struct tacho_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(error->remedy, sizeof error->remedy, format, args);
    va_end(args);
}
