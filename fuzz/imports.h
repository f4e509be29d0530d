/* What the fuzzers of the imported formats share. */
#pragma once

#include "fuzz.h"
#include "import/formats.h"
#include "output/profile/folded.h"
#include "output/profile/html.h"
#include "output/profile/pprof.h"
#include "output/profile/svg.h"
#include "profile/builder.h"

static inline void fuzz_exports(const struct imported *imported, size_t choice)
{
    static FILE *sink;
    sink = sink ?: fopen("/dev/null", "w");
    struct profile_options options = {.naming = {.inlines = choice % 2, .lines = true},
                                      .timeline = true,
                                      .slice_ns = imported->facts & FACT_TIME ? 1000000 : 0};
    struct profile profile;
    struct profile_builder *builder = profile_builder_new(&profile, &options);
    if (profile_builder_import(builder, imported, "input", &(struct filter){0}, NULL) == 0) {
        uint32_t event = profile_main_event(&profile);
        folded_write(sink, &profile, event, &(struct view_options){0});
        if (choice % 5 == 0) {
            svg_write(sink, &profile, event);
            pprof_write(sink, &profile, event);
            html_write(sink, &profile, event);
        }
    }
    profile_builder_free(builder);
    profile_free(&profile);
}

/* Reads the input as this format, even if it looks like another. */
static inline void fuzz_import(const struct import_format *format, const uint8_t *data, size_t size)
{
    struct input input;
    struct imported imported = {0};
    struct tacho_error error;
    format->fits(cursor_over(data, size));
    if (input_open(&input, fuzz_file(data, size), &error) == 0 &&
        format->read(&imported, &input, cursor_over(data, size), &error) == 0 &&
        imported.events.len)
        fuzz_exports(&imported, size);
    imported_free(&imported);
    input_close(&input);
}
