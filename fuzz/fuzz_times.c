/* The ranges of --time. */
#include <stdlib.h>

#include "fuzz.h"
#include "replay/filter_text.h"
#include "replay/time_of_day.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t boot = UINT64_C(1772409599500000000), first = 1000000000, last = 3 * first;
    char *text = fuzz_text(data, size);
    struct filter filter = {0};
    if (time_ranges_parse(&filter.times, text, &(struct tacho_error){0}) == 0) {
        free(filter_text(&filter));
        VEC_EACH(range, &filter.times.ranges)
            if (time_point_is_of_day(range->from))
                time_of_day_on_clock(range->from, boot, first);
        for (uint64_t from = first, to; from < last; from = to)
            if ((to = time_ranges_next_part(&filter.times, &from, last, first, last)) < from)
                abort();
    }
    VEC_FREE(&filter.times.ranges);
    free(text);
    return 0;
}
