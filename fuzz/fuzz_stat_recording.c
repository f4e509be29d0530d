/* Recordings of stat record, as they are and grouped anew. */
#include <stdio.h>

#include "fuzz.h"
#include "stat/recording/read.h"
#include "stat/result/json.h"

static bool on_interval(void *context, const struct result *interval, uint64_t at_ns)
{
    free(result_interval_json(interval, at_ns, false));
    return --*(unsigned *)context;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum part_kind parts[] = {PART_THREAD, PART_CPU, PART_CORE, PART_NODE};
    const char *path = fuzz_file(data, size);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        unsigned intervals_left = 8;
        struct stat_reading_options options = {i > 0, parts[i], on_interval, &intervals_left};
        struct stat_recording recording;
        struct tacho_error error;
        if (stat_recording_read(&recording, path, &options, &error) == 0)
            json_decref(result_to_json(&recording.result));
        stat_recording_free(&recording);
    }
    return 0;
}
