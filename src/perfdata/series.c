#include "perfdata/series.h"

#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "perfdata/writer.h"

#define STAMP_STEP_NS (10 * NS_PER_MS)

struct window_samples {
    uint64_t count, first_ns, last_ns;
};

struct file_series {
    struct series_options options;
    const struct heading *heading;
    VEC(char *) finished; /* the oldest first; only with a limit */
    uint64_t last_stamp_ns;

    /* Of the file that is open. */
    struct destination destination;
    struct record_sink *writer;
    struct window_samples given, written;
};

struct file_series *series_new(const struct series_options *options, const struct heading *heading)
{
    struct file_series *series = NEW(struct file_series);
    *series = (struct file_series){.options = *options, .heading = heading};
    return series;
}

void series_drop(struct file_series *series)
{
    if (!series->writer)
        return;
    series->writer->free(series->writer);
    series->writer = NULL;
    destination_close(&series->destination);
}

void series_free(struct file_series *series)
{
    series_drop(series);
    VEC_EACH(path, &series->finished)
        free(*path);
    VEC_FREE(&series->finished);
    free(series);
}

int series_open(struct file_series *series, struct tacho_error *error)
{
    series->given = series->written = (struct window_samples){0};
    struct record_sink *writer = series->writer =
        writer_new(&series->destination, series->options.compression_level);
    if (destination_find_hidden(&series->destination, series->options.path, &writer->error) == 0)
        heading_give(series->heading, writer);
    if (error && writer->error.code)
        *error = writer->error;
    return writer->error.code;
}

void series_show(struct file_series *series, struct notes *notes)
{
    if (series_has_failed(series))
        return;
    destination_commit(&series->destination, notes);
    destination_settle(&series->destination, RECORDING_GOOD);
}

void series_append(struct file_series *series, const struct bytes *records)
{
    const struct perf_event_attr *attr = &series->heading->events->list.at[0].attr;
    struct window_samples *given = &series->given;
    struct origin origin;
    for (size_t at = 0; at < records->len; at += record_header(records->at + at).size) {
        if (record_header(records->at + at).type != PERF_RECORD_SAMPLE ||
            !decode_origin(attr, records->at + at, &origin))
            continue;
        given->count++;
        given->first_ns = given->first_ns ?: origin.time;
        given->last_ns = MAX(given->last_ns, origin.time);
    }
    if (series->writer->append(series->writer, records) == 0)
        series->written = *given;
}

uint64_t series_size(const struct file_series *series)
{
    return series->writer ? series->writer->size : 0;
}

bool series_has_failed(const struct file_series *series)
{
    return series->writer && series->writer->error.code;
}

static void finish_file(struct file_series *series, const struct sink_cut *cut)
{
    struct bytes extras = {0};
    extra_put_span(&extras, &cut->span);
    series->writer->append(series->writer, &extras);
    /* Among the features too, so that windows can be put in order without being read. */
    put_bytes(&extras, cut->extras->at, cut->extras->len);

    struct features late = {0};
    features_copy(&late, cut->features);
    if (series->written.count) {
        put_u64(&late.section[FEATURE_SAMPLE_TIME], series->written.first_ns);
        put_u64(&late.section[FEATURE_SAMPLE_TIME], series->written.last_ns);
    }
    series->writer->finish(series->writer, &late, &extras);
    VEC_FREE(&extras);
    features_free(&late);
}

/* perf's: the local time, to a hundredth of a second. */
static char *stamped_path(const char *path, uint64_t time_ns)
{
    char date[32] = "";
    struct tm parts;
    if (localtime_r(&(time_t){(time_t)(time_ns / NS_PER_S)}, &parts))
        strftime(date, sizeof date, "%Y%m%d%H%M%S", &parts);
    return text_format("%s.%s%02u", path, date, (unsigned)(time_ns % NS_PER_S / STAMP_STEP_NS));
}

/* The names keep the order of the windows, and never replace a file. */
static int stamp_file(struct file_series *series, uint64_t end_ns, struct tacho_error *error)
{
    int result = -EBUSY;
    while (result == -EBUSY) {
        series->last_stamp_ns = MAX(end_ns, series->last_stamp_ns + STAMP_STEP_NS);
        char *path = stamped_path(series->options.path, series->last_stamp_ns);
        result = destination_rename(&series->destination, path);
        if (result < 0 && result != -EBUSY)
            error_describe_system(error, result, "cannot create %s", path);
        free(path);
    }
    return result;
}

static void remove_oldest_files(struct file_series *series)
{
    VEC_PUSH(&series->finished, text_copy(series->destination.name));
    if (series->finished.len <= series->options.max_files)
        return;
    char **paths = series->finished.at;
    unlink(paths[0]);
    free(paths[0]);
    memmove(paths, paths + 1, --series->finished.len * sizeof *paths);
}

static int publish(struct file_series *series, const struct sink_cut *cut,
                   struct tacho_error *error)
{
    uint64_t to_date = clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
    if (cut->is_last && series->options.ends_at_path) {
        struct notes told_by_its_name = {0};
        series_show(series, &told_by_its_name);
        notes_free(&told_by_its_name);
    } else if (stamp_file(series, cut->span.end + to_date, error) < 0) {
        return error->code;
    } else if (series->options.max_files && !series_has_failed(series)) {
        remove_oldest_files(series); /* never a whole one for the sake of a part */
    }
    series->options.on_window(
        series->options.context,
        &(struct finished_window){series->destination.name, cut->span.start + to_date,
                                  cut->span.end + to_date, series->written.count,
                                  series->writer->size, cut->cause, cut->is_last});
    return 0;
}

void series_close(struct file_series *series, const struct sink_cut *cut)
{
    finish_file(series, cut);
    struct tacho_error error = series->writer->error;
    /* The start of a snapshot, which is hidden, is its least wanted part. */
    bool is_kept = !error.code || (series->written.count && !series->destination.temporary);
    if (is_kept)
        is_kept = publish(series, cut, &error) == 0;
    else
        destination_remove(&series->destination);
    if (error.code)
        series->options.on_failure(series->options.context, &error,
                                   series->given.count - (is_kept ? series->written.count : 0));
    series_drop(series);
}
