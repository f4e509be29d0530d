#include "output/stat/perf_lines.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "support/memory.h"
#include "support/printable.h"

enum { COUNT_WIDTH = 18, UNIT_WIDTH = 4, NAME_WIDTH = 32, REMARK_WIDTH = 35 };

/* The number after the #, and the words after that. */
struct remark {
    double value; /* NAN if there is none */
    int decimals;
    const char *sign; /* which only the table shows */
    char *words;
};

static const struct {
    const char *metric, *words;
    int decimals;
    const char *sign;
} wordings[] = {
    {"CPUs utilized", "CPUs utilized", 3, ""},
    {"frequency", "GHz", 3, ""},
    {"IPC", "insn per cycle", 2, " "},
    {"frontend cycles idle", "frontend cycles idle", 2, "%"},
    {"backend cycles idle", "backend cycles idle", 2, "%"},
    {"branch miss rate", "of all branches", 2, "%"},
    {"cache miss rate", "of all cache refs", 3, " %"},
    {"L1d miss rate", "of all L1-dcache accesses", 2, "%"},
    {"LLC miss rate", "of all LL-cache accesses", 2, "%"},
    {"dTLB miss rate", "of all dTLB cache accesses", 2, "%"},
};

static struct remark rate_remark(double rate)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t unit = 0;
    for (; rate > 1000 && unit + 1 < COUNT_OF(units); unit++)
        rate /= 1000;
    return (struct remark){rate, 3, "", text_copy(units[unit])};
}

static struct remark remark_of(const struct stat_line *line)
{
    const struct result_metric *metric = line->metric;
    if (!metric)
        return (struct remark){NAN, 0, "", text_copy("")};
    if (line->event && text_equal(metric->unit, "/s"))
        return rate_remark(metric->value);
    for (size_t i = 0; line->event && i < COUNT_OF(wordings); i++)
        if (strstr(metric->name, wordings[i].metric))
            return (struct remark){metric->value, wordings[i].decimals, wordings[i].sign,
                                   text_copy(wordings[i].words)};
    /* The names of perf's metrics are single words, and -M takes them so too. */
    char *label = stat_line_metric_label(line);
    for (char *at = label + strlen(metric->unit) + !!*metric->unit; (at = strchr(at, ' '));)
        *at = '_';
    return (struct remark){metric->value, 2, " ", label};
}

/* perf tells by an event's name that the kernel's share had to be left out. */
static char *name_of(const struct stat_line *line)
{
    if (!line->event)
        return text_copy("");
    char *name = stat_line_in_region(line, line->event->name);
    text_append(&name, "", "%s", result_user_only_suffix(line->event));
    return name;
}

static char *count_text(const struct result_event *event, bool grouped, int decimals)
{
    if (!event)
        return text_copy("");
    double value = result_event_value(event);
    if (isnan(value))
        return text_copy(stat_line_absence(event));
    bool is_clock = stat_event_is_clock(event);
    if (decimals < 0)
        decimals = is_clock || event->scale != floor(event->scale) ? 2 : 0;
    /* A double has too few bits for a large count. */
    long double exact = is_clock                                ? value / NS_PER_MS
                        : event->scale == 1 && !event->fraction ? event->reading.value
                                                                : (long double)value;
    locale_t users = grouped ? newlocale(LC_NUMERIC_MASK, "", NULL) : NULL;
    locale_t before = uselocale(users);
    char *text = text_format("%'.*Lf", decimals, exact);
    uselocale(before);
    if (users)
        freelocale(users);
    return text;
}

static double percent_running(const struct result_event *event)
{
    double share = result_event_share_running(event);
    return isnan(share) ? 100 : 100 * share;
}

static double percent_spread(const struct result_event *event)
{
    return event && isfinite(event->spread) ? 100 * event->spread : 0;
}

static bool is_of_cgroup(const struct stat_line *line)
{
    return line->part && text_equal(line->part_key, "cgroup");
}

static void put_text(FILE *stream, int width, const char *text, const char *escaped,
                     const char *after)
{
    char *safe = printable(text, escaped);
    fprintf(stream, "%*s%s", width, safe, after);
    free(safe);
}

static void put_time(const struct stat_lines *lines, const char *after)
{
    if (lines->timed && lines->is_summary)
        fprintf(lines->stream, "%16s%s", "summary", after);
    else if (lines->timed)
        fprintf(lines->stream, "%6" PRIu64 ".%09" PRIu64 "%s", lines->at_ns / NS_PER_S,
                lines->at_ns % NS_PER_S, after);
}

static void put_row_part(FILE *stream, const struct stat_line *line)
{
    if (!line->part || is_of_cgroup(line))
        return;
    int width = text_equal(line->part_key, "thread") ? 24
                : text_equal(line->part_key, "core") ? -15
                : line->has_cpus                     ? -5
                                                     : -10;
    put_text(stream, width, line->part, "", " ");
    if (line->has_cpus)
        fprintf(stream, "%4" PRIu64 " ", line->cpus);
}

static void put_row_remark(FILE *stream, const struct stat_line *line)
{
    struct remark remark = remark_of(line);
    int used = 0;
    if (line->metric) {
        int width = remark.decimals == 2 ? 7 : 8;
        used = isnan(remark.value) ? fprintf(stream, " # %8s ", "unknown")
                                   : fprintf(stream, " # %*.*f%s ", width, remark.decimals,
                                             remark.value, remark.sign);
    }
    put_text(stream, -MAX(REMARK_WIDTH - used, 0), remark.words, "", "");
    free(remark.words);
}

void perf_print_row(const struct stat_lines *lines, const struct stat_line *line)
{
    FILE *stream = lines->stream;
    const struct result_event *event = line->event;
    char *count = count_text(event, !lines->no_grouping, -1), *name = name_of(line);
    put_time(lines, " ");
    put_row_part(stream, line);
    fprintf(stream, "%*s ", COUNT_WIDTH, count);
    put_text(stream, -UNIT_WIDTH, event ? stat_event_unit(event) : "", "", " ");
    put_text(stream, -NAME_WIDTH, name, "", is_of_cgroup(line) ? " " : "");
    if (is_of_cgroup(line))
        put_text(stream, 0, line->part, "", "");
    put_row_remark(stream, line);
    if (line->has_spread && percent_spread(event) > 0)
        fprintf(stream, "  ( +-%6.2f%% )", percent_spread(event));
    if (event && percent_running(event) < 100)
        fprintf(stream, "  (%.2f%%)", percent_running(event));
    fputc('\n', stream);
    free(count);
    free(name);
}

/* perf quotes nothing, so a separator in the name of a thread or a region is written as \xNN. */
void perf_print_csv(const struct stat_lines *lines, const struct stat_line *line)
{
    FILE *stream = lines->stream;
    const char *separator = lines->separator;
    const struct result_event *event = line->event;
    char *count = count_text(event, false, -1), *name = name_of(line);
    put_time(lines, separator);
    if (line->part && !is_of_cgroup(line))
        put_text(stream, 0, line->part, separator, separator);
    if (line->has_cpus)
        fprintf(stream, "%" PRIu64 "%s", line->cpus, separator);
    fprintf(stream, "%s%s", count, separator);
    put_text(stream, 0, event ? stat_event_unit(event) : "", "", separator);
    put_text(stream, 0, name, line->region ? separator : "", separator);
    if (is_of_cgroup(line))
        put_text(stream, 0, line->part, separator, separator);
    if (line->has_spread)
        fprintf(stream, "%.2f%%%s", percent_spread(event), separator);
    if (event)
        fprintf(stream, "%" PRIu64 "%s%.2f%s", event->reading.running_ns, separator,
                percent_running(event), separator);
    else
        fprintf(stream, "%s%s", separator, separator);
    struct remark remark = remark_of(line);
    if (!isnan(remark.value))
        fprintf(stream, "%.*f", remark.decimals, remark.value);
    fputs(separator, stream);
    put_text(stream, 0, remark.words, line->event ? "" : separator, "\n");
    free(remark.words);
    free(count);
    free(name);
}

static void put_member(FILE *stream, const char *key, const char *text, const char *after)
{
    json_t *string = json_text(text);
    fprintf(stream, "\"%s\" : ", key);
    json_dumpf(string, stream, JSON_ENCODE_ANY);
    fputs(after, stream);
    json_decref(string);
}

static void put_json_event(FILE *stream, const struct stat_line *line)
{
    char *count = count_text(line->event, false, 6), *name = name_of(line);
    put_member(stream, "counter-value", count, ", ");
    put_member(stream, "unit", stat_event_unit(line->event), ", ");
    put_member(stream, "event", name, ", ");
    if (is_of_cgroup(line))
        put_member(stream, "cgroup", line->part, ", ");
    if (line->has_spread)
        fprintf(stream, "\"variance\" : %.2f, ", percent_spread(line->event));
    fprintf(stream, "\"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f, ",
            line->event->reading.running_ns, percent_running(line->event));
    free(count);
    free(name);
}

/* perf's way to say that there is no metric is a 0 with no unit. */
void perf_print_json(const struct stat_lines *lines, const struct stat_line *line)
{
    FILE *stream = lines->stream;
    fputc('{', stream);
    if (lines->timed && !lines->is_summary)
        fprintf(stream, "\"interval\" : %.9f, ", (double)lines->at_ns / NS_PER_S);
    if (line->part && !is_of_cgroup(line))
        put_member(stream, line->part_key,
                   line->part + (text_equal(line->part_key, "cpu") ? strlen("CPU") : 0), ", ");
    if (line->has_cpus)
        fprintf(stream, "\"aggregate-number\" : %" PRIu64 ", ", line->cpus);
    if (line->event)
        put_json_event(stream, line);
    struct remark remark = remark_of(line);
    bool is_known = isfinite(remark.value);
    fprintf(stream, "\"metric-value\" : %f, ", is_known ? remark.value : 0);
    put_member(stream, "metric-unit", is_known ? remark.words : "", "}\n");
    free(remark.words);
}

void perf_print_start(FILE *stream)
{
    char date[32];
    fprintf(stream, "# started on %s\n", ctime_r(&(time_t){time(NULL)}, date));
}

void perf_print_heading(FILE *stream, const struct result *result, const char *subject)
{
    fputs("\n Performance counter stats for ", stream);
    put_text(stream, 0, subject, "", "");
    if (result->runs > 1)
        fprintf(stream, " (%" PRIu64 " runs)", result->runs);
    fputs(":\n\n", stream);
}

void perf_print_times(FILE *stream, const struct result *result)
{
    bool is_gated = result->gated && !isnan(result->measured_ns);
    double seconds = (is_gated ? result->measured_ns : (double)result->elapsed_ns) / NS_PER_S;
    double spread = is_gated ? result->measured_spread : result->elapsed_spread;
    if (result->runs > 1 && spread > 0) {
        int decimals = (int)fmin(fmax(ceil(-log10(seconds * spread)), 0) + 2, 9);
        fprintf(stream, "\n %17.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n", decimals,
                seconds, decimals, seconds * spread, 100 * spread);
        return;
    }
    fprintf(stream, "\n %17.9f seconds time elapsed\n\n", seconds);
    if (!isnan(result->user_ns))
        fprintf(stream, " %17.9f seconds user\n %17.9f seconds sys\n\n\n",
                result->user_ns / NS_PER_S, result->system_ns / NS_PER_S);
}

void perf_print_titles(FILE *stream, const struct result *interval)
{
    static const char *const parts[] = {
        [PART_THREAD] = "             comm-pid     ",
        [PART_CPU] = " CPU       ",
        [PART_CGROUP] = "",
        [PART_CORE] = " core            cpus",
        [PART_DIE] = " die   cpus",
        [PART_SOCKET] = " socket cpus",
        [PART_NODE] = " node   cpus",
    };
    fprintf(stream, "#           time%s             counts unit events\n",
            interval->parts.len ? parts[interval->parts.at[0].kind] : "");
}
