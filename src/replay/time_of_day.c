#include "replay/time_of_day.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "count/reading.h"

#define NS_PER_DAY (86400 * NS_PER_S)

bool time_of_day_offset(const struct header *header, uint64_t *offset)
{
    struct cursor data = header_feature(header, FEATURE_CLOCK_DATA);
    bool is_known_version = take_u32(&data) == 1;
    take_u32(&data); /* which clock the samples are on */
    uint64_t wall = take_u64(&data);
    *offset = wall - take_u64(&data);
    return is_known_version && !data.overrun;
}

int time_of_day_refuse(const char *recording, struct tacho_error *error)
{
    error_describe(error, -ENODATA, "%s does not say at what time of day it was made", recording);
    error_remedy(error, "Record with tacho, or with `perf record -k monotonic`.");
    return -ENODATA;
}

static struct number_text format_time(const char *day, const struct tm *time, uint64_t ns,
                                      int decimals, const char *zone)
{
    struct number_text result;
    for (int digits = 9; digits > decimals; digits--)
        ns /= 10;
    snprintf(result.text, sizeof result.text, "%s%02d:%02d:%02d%s%.*" PRIu64 "%s", day,
             time->tm_hour, time->tm_min, time->tm_sec, decimals ? "." : "", decimals, ns, zone);
    return result;
}

struct number_text format_date(uint64_t unix_ns, int decimals)
{
    struct tm time = {0};
    char day[16];
    localtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &time);
    strftime(day, sizeof day, "%Y-%m-%d ", &time);
    return format_time(day, &time, unix_ns % NS_PER_S, decimals, "");
}

struct number_text time_of_day_text(struct time_point point)
{
    struct tm time = {0};
    char day[16] = "";
    gmtime_r(&(time_t){(time_t)(point.value / NS_PER_S)}, &time);
    if (point.base == TIME_DATED)
        strftime(day, sizeof day, "%Y-%m-%dT", &time);
    int decimals = 9;
    for (uint64_t part = point.value % NS_PER_S; decimals && part % 10 == 0; decimals--)
        part /= 10;
    return format_time(day, &time, point.value % NS_PER_S, decimals,
                       point.base == TIME_OF_LOCAL_DAY ? "" : "Z");
}

/* Parsing. */

/* One of these characters, unless there are none, and then a number of at most so many digits. */
static bool take_part(const char **text, const char *before, int digits, int most, int *value)
{
    const char *at = *text + (*before != '\0'), *start = at;
    if (*before && (!**text || !strchr(before, **text)))
        return false;
    int number = 0;
    for (; at - start < digits && isdigit((unsigned char)*at); at++)
        number = number * 10 + (*at - '0');
    if (at == start || number > most)
        return false;
    *value = number;
    *text = at;
    return true;
}

static bool take_date(const char **text, struct tm *time)
{
    const char *at = *text;
    int year, month, day;
    if (!take_part(&at, "", 4, 2500, &year) || year < 1971 || !take_part(&at, "-", 2, 12, &month) ||
        !take_part(&at, "-", 2, 31, &day) || !*at || !strchr("Tt ", *at))
        return false;
    *time = (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    timegm(time);
    *text = at + 1;
    return time->tm_mday == day && time->tm_mon == month - 1;
}

/* False if there is none. After a bare time, a minus sign leads to the range's other end. */
static bool take_zone(const char **text, bool is_dated, int *seconds_east)
{
    const char *at = *text + (**text == ' ');
    size_t length = strncasecmp(at, "UTC", 3) == 0 ? 3 : toupper((unsigned char)*at) == 'Z';
    int hours = 0, minutes = 0, sign = *at == '-' ? -1 : 1;
    if (!length && (!is_dated || !take_part(&at, "+-", 2, 14, &hours)))
        return false;
    if (!length && !take_part(&at, ":", 2, 59, &minutes))
        take_part(&at, "", 2, 59, &minutes);
    if (!length && (*at == ':' || *at == '.'))
        return false;
    *seconds_east = sign * (hours * 60 + minutes) * 60;
    *text = at + length;
    return true;
}

bool take_time_of_day(const char **text, struct time_point *point, uint64_t *step)
{
    const char *at = *text;
    struct tm time = {.tm_year = 70, .tm_mday = 1};
    bool is_dated = take_date(&at, &time);
    if ((!is_dated && at != *text) || !take_part(&at, "", 2, 23, &time.tm_hour) ||
        !take_part(&at, ":", 2, 59, &time.tm_min))
        return false;
    bool has_seconds = take_part(&at, ":", 2, 59, &time.tm_sec);
    uint64_t part = 0;
    *step = (has_seconds ? 1 : 60) * NS_PER_S;
    if (has_seconds && *at == '.')
        for (at++; isdigit((unsigned char)*at); at++)
            part += (*step /= 10) * (uint64_t)(*at - '0');
    int east = 0;
    bool is_zoned = take_zone(&at, is_dated, &east);
    time.tm_isdst = -1;
    time_t seconds = is_dated && !is_zoned ? mktime(&time) : timegm(&time) - east;
    *point = (struct time_point){is_dated   ? TIME_DATED
                                 : is_zoned ? TIME_OF_UTC_DAY
                                            : TIME_OF_LOCAL_DAY,
                                 (uint64_t)seconds * NS_PER_S + part};
    *text = at;
    return true;
}

/* In the hour that the end of summer time repeats, it may be either of two. */
static uint64_t nearest_of_day(struct time_point point, uint64_t near)
{
    bool is_local = point.base == TIME_OF_LOCAL_DAY;
    struct tm day = {0};
    (is_local ? localtime_r : gmtime_r)(&(time_t){(time_t)(near / NS_PER_S)}, &day);
    int seconds = (int)(point.value % NS_PER_DAY / NS_PER_S);
    uint64_t best = 0, least = UINT64_MAX;
    for (int choice = 0; choice < 4; choice++) {
        struct tm time = {seconds % 60,
                          seconds / 60 % 60,
                          seconds / 3600,
                          day.tm_mday,
                          day.tm_mon,
                          day.tm_year,
                          .tm_isdst = choice == 3 ? day.tm_isdst : -1};
        time.tm_mday += choice == 3 ? 0 : choice - 1;
        uint64_t ns =
            (uint64_t)(is_local ? mktime : timegm)(&time) * NS_PER_S + point.value % NS_PER_S;
        uint64_t distance = MAX(ns, near) - MIN(ns, near);
        if (distance < least && time.tm_hour == seconds / 3600) {
            best = ns;
            least = distance;
        }
    }
    return best;
}

uint64_t time_of_day_on_clock(struct time_point point, uint64_t offset, uint64_t near)
{
    uint64_t wall = point.base == TIME_DATED ? point.value : nearest_of_day(point, near + offset);
    return wall < near + offset ? saturating_subtract(near, near + offset - wall) : wall - offset;
}
