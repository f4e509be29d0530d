#include "errors.h"

#include <errno.h>
#include <stdarg.h>

/* Programs and scripts match these, so they are PAPI's to the letter. */
static const char *const texts[] = {
    [-PAPI_OK] = "No error",
    [-PAPI_EINVAL] = "Invalid argument",
    [-PAPI_ENOMEM] = "Insufficient memory",
    [-PAPI_ESYS] = "A System/C library call failed",
    [-PAPI_ECMP] = "Not supported by component",
    [-PAPI_ECLOST] = "Access to the counters was lost or interrupted",
    [-PAPI_EBUG] = "Internal error, please send mail to the developers",
    [-PAPI_ENOEVNT] = "Event does not exist",
    [-PAPI_ECNFLCT] = "Event exists, but cannot be counted due to hardware resource limits",
    [-PAPI_ENOTRUN] = "EventSet is currently not running",
    [-PAPI_EISRUN] = "EventSet is currently counting",
    [-PAPI_ENOEVST] = "No such EventSet available",
    [-PAPI_ENOTPRESET] = "Event in argument is not a valid preset",
    [-PAPI_ENOCNTR] = "Hardware does not support performance counters",
    [-PAPI_EMISC] = "Unknown error code",
    [-PAPI_EPERM] = "Permission level does not permit operation",
    [-PAPI_ENOINIT] = "PAPI hasn't been initialized yet",
    [-PAPI_ENOCMP] = "Component Index isn't set",
    [-PAPI_ENOSUPP] = "Not supported",
    [-PAPI_ENOIMPL] = "Not implemented",
    [-PAPI_EBUF] = "Buffer size exceeded",
    [-PAPI_EINVAL_DOM] = "EventSet domain is not supported for the operation",
    [-PAPI_EATTR] = "Invalid or missing event attributes",
    [-PAPI_ECOUNT] = "Too many events or attributes",
    [-PAPI_ECOMBO] = "Bad combination of features",
    [-PAPI_ECMP_DISABLED] = "Component containing event is disabled",
    [-PAPI_EDELAY_INIT] = "Delayed initialization component",
    [-PAPI_EMULPASS] =
        "Event exists, but cannot be counted due to multiple passes required by hardware",
#ifdef PAPI_PARTIAL
    [-PAPI_PARTIAL] = "Component in use is partially disabled, see utils/papi_component_avail "
                      "for more information.",
#endif
};

/* Not THREAD_LOCAL: a library that is loaded late has room for only a few words of that. */
static __thread struct {
    int code;
    bool cause_is_unknown_name;
    char cause[512], remedy[512];
    char brief[PAPI_MAX_STR_LEN]; /* what programs are told that PAPI_strerror() needs */
} last;

static PAPI_debug_option_t debug = {.level = PAPI_QUIET};

static void keep_tachos(const struct tacho_error *error)
{
    snprintf(last.cause, sizeof last.cause, "%.*s", (int)strcspn(error->message, "\n"),
             error->message);
    SET_TEXT(last.remedy, error->remedy);
}

static void find_cause(void)
{
    if (!last.cause_is_unknown_name)
        return;
    last.cause_is_unknown_name = false;
    struct tacho_events *events;
    struct tacho_error error;
    if (tacho_events_parse(&events, last.cause, &error) < 0)
        keep_tachos(&error);
    tacho_events_free(events);
}

void error_explain(char *text, size_t size)
{
    find_cause();
    if (*last.cause)
        snprintf(text, size, "%s.%s%s", last.cause, *last.remedy ? " " : "", last.remedy);
    else
        snprintf(text, size, "%s", texts[-last.code]);
}

static void begin(int code)
{
    last.code = code;
    last.cause_is_unknown_name = false;
    *last.cause = *last.remedy = '\0';
}

static void announce(void)
{
    if (*last.cause && secure_getenv("PAPI_VERBOSE"))
        PAPI_perror("PAPI");
}

void error_keep(int code)
{
    begin(code);
}

void error_keep_cause(int code, const char *format, ...)
{
    begin(code);
    va_list args;
    va_start(args, format);
    vsnprintf(last.cause, sizeof last.cause, format, args);
    va_end(args);
    announce();
}

void error_keep_unknown(const char *name)
{
    begin(PAPI_ENOEVNT);
    SET_TEXT(last.cause, name);
    last.cause_is_unknown_name = true;
    announce();
}

static int code_of(int negative_errno)
{
    switch (-negative_errno) {
    case ENOENT:
    case ENODEV:
    case ENXIO:
    case EOPNOTSUPP:
        return PAPI_ENOEVNT;
    case EACCES:
    case EPERM:
        return PAPI_EPERM;
    case ENOSPC:
    case EBUSY:
        return PAPI_ECNFLCT;
    case EMFILE:
    case ENFILE:
    case E2BIG:
        return PAPI_ECOUNT;
    case ENOMEM:
        return PAPI_ENOMEM;
    case EINVAL:
    case ESRCH:
        return PAPI_EINVAL;
    default:
        errno = -negative_errno;
        return PAPI_ESYS;
    }
}

int fail_as_tacho_did(const struct tacho_error *error)
{
    begin(code_of(error->code));
    keep_tachos(error);
    announce();
    return last.code;
}

int fail_with_errno(int negative_errno)
{
    errno = -negative_errno;
    return fail(PAPI_ESYS);
}

char *PAPI_strerror(int code)
{
    if (code > 0 || code <= -(int)COUNT_OF(texts))
        return NULL;
    if (code != last.code || !*last.cause)
        return (char *)texts[-code];
    find_cause();
    /* The caller knows which event it was, and room is short. */
    const char *cause = last.cause, *after_name = strstr(cause, ": ");
    if (after_name && strncmp(cause, "cannot count ", strlen("cannot count ")) == 0)
        cause = after_name + 2;
    size_t room = sizeof last.brief;
    size_t length = (size_t)snprintf(last.brief, room, "%s: %s", texts[-code], cause);
    if (length >= room)
        memcpy(last.brief + room - sizeof "...", "...", sizeof "...");
    else if (*last.remedy && length + strlen(". ") + strlen(last.remedy) < room)
        stpcpy(stpcpy(last.brief + length, ". "), last.remedy);
    return last.brief;
}

void PAPI_perror(const char *message)
{
    char cause[sizeof last.cause + sizeof last.remedy + 2] = "";
    if (*last.cause)
        error_explain(cause, sizeof cause);
    bool has_message = message && *message;
    fprintf(stderr, "%s%s%s%s%s\n", has_message ? message : "", has_message ? ": " : "",
            texts[-last.code], *cause ? ": " : "", cause);
}

int debug_level(void)
{
    return debug.level;
}

PAPI_debug_handler_t debug_handler(void)
{
    return debug.handler;
}

int debug_set(int level, PAPI_debug_handler_t handler)
{
    if (level != PAPI_QUIET && level != PAPI_VERB_ECONT && level != PAPI_VERB_ESTOP)
        return fail(PAPI_EINVAL);
    debug = (PAPI_debug_option_t){level, handler};
    return PAPI_OK;
}

int PAPI_set_debug(int level)
{
    return debug_set(level, debug.handler);
}
