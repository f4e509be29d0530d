/* libtraceevent trusts both formats and data, as it expects them from the kernel. Here they come
 * from a file, so each format is first tried in a child process, and the data is given room for
 * any offset that it may hold. */
#include "output/profile/trace_fields.h"

#include <event-parse.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "perfdata/fields.h"
#include "perfdata/tracing.h"
#include "support/printable.h"

enum {
    FIELD_REACH_MAX = 1 << 16,
    DATA_ROOM = 16 * FIELD_REACH_MAX, /* a field's offset, then its data's offset and length */
    TRIAL_CPU_SECONDS = 1,
};

struct trace_printer {
    struct tep_handle *tep;
    struct tep_event *event;
    struct trace_seq text;
    struct spaces *spaces;
};

static char *name_kernel_address(void *context, unsigned long long *address, char **module)
{
    struct trace_printer *printer = context;
    struct place place = space_locate(spaces_of(printer->spaces, KERNEL_PID), *address);
    struct function function;
    if (!place.binary || !binary_function(place.binary, place.offset, &function))
        return NULL;
    *address = function.start;
    *module = NULL;
    return (char *)function.name;
}

static bool fields_are_in_reach(const struct tep_format_field *field)
{
    for (; field; field = field->next)
        if ((unsigned)field->offset > FIELD_REACH_MAX || (unsigned)field->size > FIELD_REACH_MAX ||
            field->arraylen > FIELD_REACH_MAX)
            return false;
    return true;
}

/* The kernel prints a short field with %d, but libtraceevent does not extend its sign. */
static char *with_short_conversions(struct cursor format)
{
    char *text = text_copy_n((const char *)format.at, format.left);
    struct trace_layout layout = trace_layout_parse(format);
    VEC_EACH(field, &layout.fields) {
        char *plain = text_format(" %s=%%d", field->name), *at = strstr(text, plain);
        if (at && field->is_signed && field->size <= 2) {
            const char *rest = at + strlen(plain) - 1;
            char *longer = text_format("%.*s%s%s", (int)(rest - text), text,
                                       field->size == 2 ? "h" : "hh", rest);
            free(text);
            text = longer;
        }
        free(plain);
    }
    trace_layout_free(&layout);
    return text;
}

static bool parse_format(struct trace_printer *printer, const struct trace_format *format,
                         int long_size)
{
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_long_size(printer->tep, long_size);
    char *text = with_short_conversions(format->text);
    tep_parse_event(printer->tep, text, strlen(text), format->system);
    free(text);
    printer->event = tep_get_first_event(printer->tep);
    return printer->event && fields_are_in_reach(printer->event->format.common_fields) &&
           fields_are_in_reach(printer->event->format.fields);
}

static const char *format_fields(struct trace_printer *printer, struct cursor raw)
{
    static uint8_t data[DATA_ROOM];
    struct tep_record record = {.data = data, .size = (int)raw.left};
    if (raw.left)
        memcpy(data, raw.at, raw.left);
    trace_seq_reset(&printer->text);
    if (printer->event->flags & TEP_EVENT_FL_FAILED)
        tep_print_fields(&printer->text, record.data, record.size, printer->event);
    else
        tep_print_event(printer->tep, &printer->text, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(&printer->text);
    memset(data, 0, raw.left);
    return text_trim(printer->text.buffer);
}

static bool passes_trial(struct trace_printer *printer, const struct trace_format *format,
                         int long_size, struct cursor example)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        setrlimit(RLIMIT_CPU, &(struct rlimit){TRIAL_CPU_SECONDS, TRIAL_CPU_SECONDS});
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        _exit(!(parse_format(printer, format, long_size) && format_fields(printer, example)));
    }
    int status;
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

struct trace_printer *trace_printer_new(const struct header *header,
                                        const struct recorded_event *event, struct cursor example,
                                        struct spaces *spaces, struct notes *notes)
{
    struct trace_formats formats =
        trace_formats_start(header_feature(header, FEATURE_TRACING_DATA));
    struct trace_format format;
    bool found = false;
    while (!found && trace_formats_next(&formats, &format))
        found = format.id == event->attr.config;

    struct trace_printer *printer = NEW(struct trace_printer);
    *printer = (struct trace_printer){must_have(tep_alloc()), .spaces = spaces};
    trace_seq_init(&printer->text);
    if (found && passes_trial(printer, &format, formats.long_size, example) &&
        parse_format(printer, &format, formats.long_size)) {
        tep_set_function_resolver(printer->tep, name_kernel_address, printer);
        return printer;
    }
    trace_printer_free(printer);
    notes_add_on(notes, NOTE_CAVEAT, "no-trace-format", event->name,
                 "The recording has no usable format for %s, so its fields are shown as bytes.",
                 event->name);
    return NULL;
}

void trace_printer_free(struct trace_printer *printer)
{
    if (!printer)
        return;
    trace_seq_destroy(&printer->text);
    tep_free(printer->tep);
    free(printer);
}

void put_trace_fields(struct bytes *out, struct trace_printer *printer, struct cursor raw)
{
    if (printer) {
        char *safe = printable(format_fields(printer, raw), "");
        put_bytes(out, safe, strlen(safe));
        free(safe);
        return;
    }
    for (size_t i = 0; i < raw.left; i++) {
        put_u8(out, (uint8_t) "0123456789abcdef"[raw.at[i] / 16]);
        put_u8(out, (uint8_t) "0123456789abcdef"[raw.at[i] % 16]);
    }
}
