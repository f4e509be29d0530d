/* Runs tacho as a user would, and loads what it gives. */
#pragma once

#include <math.h>
#include <unistd.h>

#include "base/text.h"
#include "pmu.h"
#include "stat/result/json.h"
#include "support/memory.h"

/* Shell text that runs a command as root, or without privilege. */
#define AS_ROOT "sh -c"
#define AS_USER "su user -c"

/* What a command prints, on both streams. It must exit with `status`. */
static inline const char *printed_by(const char *shell, int status, const char *command)
{
    static char output[1 << 16];
    char *line = text_format("%s \"PATH=$PATH; %s\" 2>&1", shell, command);
    FILE *pipe = popen(line, "r"); /* NOLINT(cert-env33-c): the command is the test's own */
    free(line);
    assert_non_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int ended = pclose(pipe);
    if (!WIFEXITED(ended) || WEXITSTATUS(ended) != status)
        fail_msg("%s ended with 0x%x: %s", command, ended, output);
    return output;
}

/* The number on the last line, after any notes. */
static inline double last_number(const char *output)
{
    const char *line = *output ? memrchr(output, '\n', strlen(output) - 1) : NULL;
    return strtod(line ?: output, NULL);
}

#define RESULT_FILE "/tmp/counted.json"

static inline struct result result_made_by(const char *shell, const char *command)
{
    printed_by(shell, 0, command);
    struct result result;
    assert_int_equal(result_load(&result, RESULT_FILE, NULL), 0);
    unlink(RESULT_FILE);
    return result;
}

PRINTF(2, 3) static inline struct result stat_as(const char *shell, const char *format, ...)
{
    char command[1500] = "tacho stat --format json -o " RESULT_FILE " ";
    va_list args;
    va_start(args, format);
    vsnprintf(command + strlen(command), sizeof command - strlen(command), format, args);
    va_end(args);
    return result_made_by(shell, command);
}

static inline const struct result_event *event_in(const struct result_counts *counts,
                                                  const char *name)
{
    const struct result_event *event = result_find_event(counts, name);
    if (!event)
        fail_msg("there is no %s", name);
    return event;
}

static inline double count_in(const struct result_counts *counts, const char *name)
{
    return result_event_value(event_in(counts, name));
}

static inline double ratio_in(const struct result_counts *counts, const char *name)
{
    const struct result_metric *metric = result_find_metric(counts, name);
    return metric ? metric->value : NAN;
}

static inline const struct result_counts *region_in(const struct result *result, const char *name)
{
    const struct result_region *region = result_find_region(result, name);
    assert_non_null(region);
    return &region->counts;
}

/* The text of the note with this key, or "". */
static inline const char *note_in(const struct result *result, const char *key)
{
    VEC_EACH(note, &result->notes.list)
        if (text_equal(note->key, key))
            return note->text;
    return "";
}

static inline void assert_no_note_is_printed(const struct result *result)
{
    VEC_EACH(note, &result->notes.list)
        if (note->weight >= NOTE_CAVEAT)
            fail_msg("note: %s", note->text);
}
