/* A filter, then on the next lines a tracepoint's format, and after a NUL a sample's raw data. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "perfdata/field_filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *format = text, *spelled;
    size_t length = strlen(text);
    strsep(&format, "\n");
    struct cursor raw = cursor_over(data + length, size - length);
    struct trace_layout layout = trace_layout_parse(cursor_over(format, strlen(format ?: "")));
    VEC_EACH(field, &layout.fields)
        free(trace_field_text(field, raw));

    struct field_filter *filter;
    struct tacho_error error;
    if (field_filter_compile(&filter, text, "a:b", &layout, &error) == 0) {
        field_filter_takes(filter, raw);
        field_filter_free(filter);
    }
    if (field_filter_for_kernel(&spelled, text, "a:b", &layout, &error) == 0)
        free(spelled);
    trace_layout_free(&layout);
    free(text);
    return 0;
}
