#include "replay/filter_text.h"

#include <inttypes.h>

#include "base/clock.h"
#include "replay/time_of_day.h"
#include "support/memory.h"
#include "support/shell_words.h"

/* Frees the value. An empty one adds nothing. */
static void add_option(char **text, const char *option, char *value)
{
    char *quoted = shell_quote(value);
    if (*value)
        text_append(text, " ", "%s %s", option, quoted);
    free(quoted);
    free(value);
}

static char *names_text(const struct name_list *list)
{
    char *text = text_copy("");
    VEC_EACH(names, &list->texts)
        text_append(&text, ",", "%s", *names);
    return text;
}

static int lowest_first(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static char *ids_text(const struct map *set)
{
    VEC(uint64_t) ids = {0};
    struct map_slot entry;
    for (size_t at = 0; map_next(set, &at, &entry);)
        VEC_PUSH(&ids, entry.key);
    VEC_SORT(&ids, lowest_first);
    char *text = text_copy("");
    VEC_EACH(id, &ids)
        text_append(&text, ",", "%" PRIu64, *id);
    VEC_FREE(&ids);
    return text;
}

static char *cpus_text(const struct cpus *cpus)
{
    size_t size = CPUS_MAX * sizeof "8191";
    char *text = allocate(size, 1);
    if (cpus)
        cpus_format(cpus, text, size);
    return text;
}

static void add_time_point(char **text, struct time_point point)
{
    static const char *const units[] = {
        [TIME_CLOCK] = "", [TIME_ELAPSED] = "s", [TIME_FRACTION] = "%"};
    if (time_point_is_of_day(point)) {
        text_append(text, "", "%s", time_of_day_text(point).text);
        return;
    }
    if (point.base == TIME_CLOCK && (point.value == 0 || point.value == UINT64_MAX))
        return; /* an open end */
    uint64_t billionths = point.value * (point.base == TIME_FRACTION ? 100 : 1);
    uint64_t part = billionths % NS_PER_S;
    int digits = 9;
    for (; digits && part % 10 == 0; digits--)
        part /= 10;
    text_append(text, "", "%" PRIu64 "%s%.*" PRIu64 "%s", (uint64_t)(billionths / NS_PER_S),
                digits ? "." : "", digits, part, units[point.base]);
}

static char *times_text(const struct time_ranges *times)
{
    char *text = text_copy("");
    VEC_EACH(range, &times->ranges) {
        text_append(&text, " ", "%s", "");
        add_time_point(&text, range->from);
        text_append(&text, "", ",");
        add_time_point(&text, range->to);
    }
    return text;
}

char *filter_text(const struct filter *filter)
{
    char *text = text_copy("");
    add_option(&text, "--comms", names_text(&filter->comms));
    add_option(&text, "--pid", ids_text(&filter->pids));
    add_option(&text, "--tid", ids_text(&filter->tids));
    add_option(&text, "--cpu", cpus_text(filter->cpus));
    add_option(&text, "--dsos", names_text(&filter->dsos));
    add_option(&text, "--symbols", names_text(&filter->symbols));
    add_option(&text, "--symbol-filter", text_copy(filter->symbol_part ?: ""));
    add_option(&text, "--srcline", names_text(&filter->srclines));
    add_option(&text, "--exclude", names_text(&filter->excluded));
    if (filter->min_wait_ns)
        add_option(&text, "--min-wait", text_format("%gms", (double)filter->min_wait_ns / 1e6));
    add_option(&text, "--time", times_text(&filter->times));
    add_option(&text, "--region", names_text(&filter->regions));
    add_option(&text, "--filter", text_copy(filter->fields ?: ""));
    add_option(&text, "--weight", text_copy(filter->weight ?: ""));
    if (filter->slowest > 0)
        add_option(&text, "--slowest", text_format("%g%%", filter->slowest));
    return text;
}
