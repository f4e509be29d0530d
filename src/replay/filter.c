#include "replay/filter.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/clock.h"
#include "base/spelling.h"
#include "base/text.h"
#include "replay/time_of_day.h"
#include "support/memory.h"
#include "symbol/demangle.h"
#include "symbol/name_query.h"

#define WHOLE_FRACTION UINT64_C(1000000000)

/* If a list begins with this name, the comma or the NUL after it; or else NULL. */
static const char *after_name(const char *list, const char *name, size_t length)
{
    const char *start = list + (*name == ' ' ? 0 : strspn(list, " "));
    if (strncmp(start, name, length) != 0)
        return NULL;
    const char *after = start + length + strspn(start + length, " ");
    return !*after || *after == ',' ? after : NULL;
}

static bool text_lists(const char *text, const char *name, size_t length)
{
    for (const char *item = text; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL)
        if (after_name(item, name, length))
            return true;
    return false;
}

static bool lists_start(const struct name_list *list, const char *name, size_t length)
{
    VEC_EACH(text, &list->texts)
        if (text_lists(*text, name, length))
            return true;
    return false;
}

bool name_list_has(const struct name_list *list, const char *name)
{
    return lists_start(list, name, strlen(name));
}

size_t original_name_length(const char *name)
{
    const char *mark = copy_mark(name);
    if (mark && text_starts_with(mark, ".cold") && !strchr(".]", mark[strlen(".cold")]))
        mark = NULL; /* Go's main.coldStart */
    if (mark)
        mark = strstr(name, " [clone .") ?: mark;
    else if (!text_ends_with(name, "@plt"))
        mark = strchr(name, '@');
    return mark && mark > name ? (size_t)(mark - name) : strlen(name);
}

int id_set_parse(struct map *set, const char *text, struct tacho_error *error)
{
    char *copy = text_copy(text), *rest = copy;
    bool valid = true;
    for (char *word; valid && (word = strsep(&rest, ","));) {
        uint64_t id;
        valid = text_to_u64(text_trim(word), &id) && id <= INT32_MAX;
        if (valid)
            map_at(set, id);
    }
    free(copy);
    return valid ? 0 : fail_with(error, -EINVAL, "'%s' is not a list of ids, such as 12,34", text);
}

/* In billionths, and exact: a double cannot hold the nanoseconds of a long uptime. */
static bool take_decimal(const char **text, uint64_t *billionths)
{
    const char *at = *text;
    uint64_t whole = 0, part = 0, unit = NS_PER_S;
    for (; isdigit((unsigned char)*at) && whole < UINT64_MAX / NS_PER_S / 10; at++)
        whole = whole * 10 + (uint64_t)(*at - '0');
    bool has_digits = at > *text;
    if (*at == '.')
        for (at++; isdigit((unsigned char)*at); at++, has_digits = true)
            part += (unit /= 10) * (uint64_t)(*at - '0');
    *billionths = whole * NS_PER_S + part;
    *text = at;
    return has_digits;
}

static const struct time_unit {
    const char *suffix;
    enum time_base base;
    uint64_t divisor;
} time_units[] = {
    {"%", TIME_FRACTION, 100},     {"s", TIME_ELAPSED, 1},         {"ms", TIME_ELAPSED, 1000},
    {"us", TIME_ELAPSED, 1000000}, {"ns", TIME_ELAPSED, NS_PER_S}, {"", TIME_CLOCK, 1},
};

static const struct time_unit *unit_after_number(const char *text)
{
    const struct time_unit *unit = time_units;
    while (!text_starts_with(text + strspn(text, "0123456789."), unit->suffix))
        unit++;
    return unit;
}

/* A bare number takes the unit of the range's other end. */
static bool take_time_point(const char **text, const char *other_end, struct time_point *point)
{
    if (take_time_of_day(text, point, &(uint64_t){0}))
        return true;
    const struct time_unit *unit = unit_after_number(*text);
    if (!take_decimal(text, &point->value) || !text_starts_with(*text, unit->suffix))
        return false;
    *text += strlen(unit->suffix);
    if (!*unit->suffix)
        unit = unit_after_number(other_end);
    point->base = unit->base;
    point->value /= unit->divisor;
    return point->base != TIME_FRACTION || point->value <= WHOLE_FRACTION;
}

/* "10%/2" is the second tenth. */
static bool take_slice(const char **text, struct time_range *range)
{
    uint64_t number;
    if (!take_decimal(text, &number) || !number || number % NS_PER_S)
        return false;
    range->to = range->from;
    range->to.value *= number / NS_PER_S;
    range->from.value = range->to.value - range->from.value;
    return range->to.value <= WHOLE_FRACTION;
}

/* A time as a log has it stands for all the moments that would be written so. */
static bool take_lone_time_of_day(const char **text, struct time_range *range)
{
    const char *at = *text;
    uint64_t step;
    struct time_point point;
    if (!take_time_of_day(&at, &point, &step) || (*at && *at != ' '))
        return false;
    *range = (struct time_range){point, {point.base, point.value + step}};
    *text = at;
    return true;
}

static bool take_time_range(const char **text, struct time_range *range)
{
    *range = (struct time_range){.to.value = UINT64_MAX};
    if (take_lone_time_of_day(text, range))
        return true;
    const char *start = *text, *end = start + strcspn(start, ",- ");
    if (**text != ',' &&
        !take_time_point(text, *end == ',' || *end == '-' ? end + 1 : "", &range->from))
        return false;
    char joint = *(*text)++;
    if (joint == '/' && range->from.base == TIME_FRACTION)
        return take_slice(text, range);
    if (joint != ',' && joint != '-')
        return false;
    if (**text && **text != ' ' && !take_time_point(text, start, &range->to))
        return false;
    const uint64_t half_a_day = 43200 * NS_PER_S;
    bool spans_midnight =
        range->from.base > TIME_DATED && range->from.value > range->to.value + half_a_day;
    return spans_midnight || range->from.base != range->to.base ||
           range->from.value <= range->to.value;
}

int time_ranges_parse(struct time_ranges *times, const char *text, struct tacho_error *error)
{
    const char *at = text + strspn(text, " ");
    do {
        struct time_range range;
        if (!take_time_range(&at, &range) || (*at && *at != ' ' && *at != ',')) {
            error_describe(error, -EINVAL, "'%s' is not a range of time", text);
            error_remedy(error, "Write 200ms,1.5s (from the first sample), 10%%-50%%, 10%%/2, "
                                "14:05:09.2,14:05:10 (by the clock), or "
                                "two times as `tacho script` shows them. Either end may be empty.");
            return -EINVAL;
        }
        VEC_PUSH(&times->ranges, range);
        at += strspn(at, " ,");
    } while (*at);
    return 0;
}

bool time_ranges_are_relative(const struct time_ranges *times)
{
    VEC_EACH(range, &times->ranges)
        if (range->from.base != TIME_CLOCK || range->to.base != TIME_CLOCK)
            return true;
    return false;
}

static uint64_t on_clock(struct time_point point, uint64_t first, uint64_t last)
{
    if (point.base == TIME_FRACTION)
        return first + (uint64_t)((__uint128_t)(last - first) * point.value / WHOLE_FRACTION);
    return point.value + (point.base == TIME_ELAPSED ? first : 0);
}

bool time_ranges_hold(const struct time_ranges *times, uint64_t time, uint64_t first, uint64_t last)
{
    VEC_EACH(range, &times->ranges) {
        /* Slices that meet must not share a sample. */
        bool open_end = range->to.base == TIME_FRACTION && range->to.value < WHOLE_FRACTION;
        uint64_t to = on_clock(range->to, first, last);
        if (time >= on_clock(range->from, first, last) && (open_end ? time < to : time <= to))
            return true;
    }
    return !times->ranges.len;
}

/* The ranges may overlap each other, and come in any order. */
uint64_t time_ranges_next_part(const struct time_ranges *times, uint64_t *from, uint64_t end,
                               uint64_t first, uint64_t last)
{
    while (times->ranges.len && *from < end) {
        uint64_t covered_to = *from, next_start = end;
        VEC_EACH(range, &times->ranges) {
            uint64_t start = on_clock(range->from, first, last);
            if (start <= *from)
                covered_to = MAX(covered_to, on_clock(range->to, first, last));
            else
                next_start = MIN(next_start, start);
        }
        if (covered_to > *from)
            return MIN(covered_to, end);
        *from = next_start;
    }
    return end;
}

/* The list from its first item that is none of the names, or NULL. */
static const char *first_unknown(const char *list, const struct interner *names)
{
    for (const char *item = list;;) {
        const char *end = NULL; /* of the longest, as a name may hold commas */
        VEC_EACH(name, &names->items) {
            const char *after = after_name(item, name->bytes, name->size);
            if (after && (!end || after > end))
                end = after;
        }
        if (!end)
            return item;
        if (!*end || !end[1])
            return NULL;
        item = end + 1;
    }
}

static int explain_unknown_region(const char *list, const struct interner *names,
                                  struct tacho_error *error)
{
    char *item = text_copy_n(list, strcspn(list, ","));
    struct spelling spelling = {.typed = text_trim(item)};
    for (uint32_t name = 0; name < names->items.len; name++)
        spelling_offer(&spelling, interned_text(names, name));
    error_describe(error, -ENOENT, "the recording has no region named %s", spelling.typed);
    if (spelling.nearest[0])
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(error, "`tacho report --sort region` lists them.");
    free(item);
    return -ENOENT;
}

int filter_check_regions(const struct filter *filter, const struct interner *names,
                         struct tacho_error *error)
{
    if ((filter->regions.texts.len || filter->slowest > 0) && !names->items.len) {
        error_describe(error, -ENOENT, "the recording has no regions");
        error_remedy(error, "Mark some with TACHO_REGION, and record with `tacho record`.");
        return -ENOENT;
    }
    VEC_EACH(text, &filter->regions.texts) {
        const char *unknown = first_unknown(*text, names);
        if (unknown)
            return explain_unknown_region(unknown, names, error);
    }
    return 0;
}

bool filter_looks_at_origin(const struct filter *filter)
{
    return filter->pids.len || filter->tids.len || filter->cpus || filter->comms.texts.len ||
           filter->regions.texts.len || filter->slowest > 0 || filter->times.ranges.len;
}

struct filter filter_take_names(struct filter *filter)
{
    struct filter names = {.comms = filter->comms,
                           .pids = filter->pids,
                           .tids = filter->tids,
                           .dsos = filter->dsos,
                           .symbols = filter->symbols,
                           .symbol_part = filter->symbol_part};
    filter->comms = filter->dsos = filter->symbols = (struct name_list){0};
    filter->pids = filter->tids = (struct map){0};
    filter->symbol_part = NULL;
    return names;
}

bool filter_takes_thread(const struct filter *filter, uint32_t pid, uint32_t tid, uint32_t cpu,
                         const char *comm)
{
    return (!filter->pids.len || map_find(&filter->pids, pid)) &&
           (!filter->tids.len || map_find(&filter->tids, tid)) &&
           (!filter->cpus || cpus_has(filter->cpus, (int)cpu)) &&
           (!filter->comms.texts.len || name_list_has(&filter->comms, comm));
}

bool filter_looks_at_symbols(const struct filter *filter)
{
    return filter->symbols.texts.len || filter->symbol_part;
}

bool filter_looks_at_code(const struct filter *filter)
{
    return filter->dsos.texts.len || filter->srclines.texts.len || filter_looks_at_symbols(filter);
}

/* A file goes by its whole path or any tail of it, with or without ":LINE". */
static bool lists_line(const struct name_list *list, const char *file, unsigned line)
{
    bool listed = false;
    for (; file && !listed; file = strchr(file, '/') ? strchr(file, '/') + 1 : NULL) {
        char *with_line = text_format("%s:%u", file, line);
        listed = name_list_has(list, file) || name_list_has(list, with_line);
        free(with_line);
    }
    return listed;
}

/* With or without a version, which tables leave out. */
static bool lists_symbol(const struct name_list *list, const char *symbol)
{
    VEC_EACH(text, &list->texts)
        if (strlen(symbol) == unversioned_length(*text) && text_starts_with(*text, symbol))
            return true;
    return name_list_has(list, symbol) || lists_start(list, symbol, original_name_length(symbol));
}

static bool lists_pattern(const char *list, const char *symbol)
{
    char *copy = text_copy(list), *rest = copy;
    bool matches = false;
    for (char *item; !matches && (item = strsep(&rest, ","));)
        matches = strchr(item, '*') && fnmatch(text_trim(item), symbol, 0) == 0;
    free(copy);
    return matches;
}

bool filter_excludes(const struct filter *filter, const char *symbol)
{
    VEC_EACH(text, &filter->excluded.texts)
        if (lists_pattern(*text, symbol))
            return true;
    return lists_symbol(&filter->excluded, symbol);
}

bool filter_takes_code(const struct filter *filter, const struct code_names *code)
{
    return (!filter->dsos.texts.len || name_list_has(&filter->dsos, code->dso) ||
            name_list_has(&filter->dsos, code->dso_path)) &&
           (!filter->symbols.texts.len || lists_symbol(&filter->symbols, code->symbol)) &&
           (!filter->symbol_part || strstr(code->symbol, filter->symbol_part)) &&
           (!filter->srclines.texts.len || lists_line(&filter->srclines, code->file, code->line));
}
