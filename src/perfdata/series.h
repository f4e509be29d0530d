/* The files of a run that writes many, one at a time. Each is a whole recording of a window of
 * time, and gets its name, PATH.TIMESTAMP, only once it is finished. For one thread at a time. */
#pragma once

#include "perfdata/heading.h"

/* A finished file. */
struct finished_window {
    const char *path;
    uint64_t start_ns, end_ns; /* since 1970 */
    uint64_t samples, bytes;
    const char *cause; /* see struct sink_cut */
    bool is_last;
};

struct series_options {
    const char *path;
    int compression_level;
    uint64_t max_files; /* the run's oldest file goes when there would be more; 0 for no limit */
    bool ends_at_path;  /* the last file has no timestamp */

    /* Each window is told to one of these, by a thread of the recorder's, which they hold up. The
     * file is there until the call returns, and then for as long as `max_files` lets it. */
    void (*on_window)(void *context, const struct finished_window *window);
    void (*on_failure)(void *context, const struct tacho_error *error, uint64_t samples_lost);
    void *context;
};

struct file_series;

/* The path and the heading must outlast it. */
struct file_series *series_new(const struct series_options *options, const struct heading *heading);

void series_free(struct file_series *series);

/* Begins a file, which is hidden. Even if that fails, the calls below may follow, and then count
 * what is lost. */
int series_open(struct file_series *series, struct tacho_error *error);

/* Lets go of the file, which is then gone if it was still hidden. */
void series_drop(struct file_series *series);

/* Calls it PATH while it grows, so that it is found if it is never finished. */
void series_show(struct file_series *series, struct notes *notes);

void series_append(struct file_series *series, const struct bytes *records);

/* Of the file so far. */
uint64_t series_size(const struct file_series *series);
bool series_has_failed(const struct file_series *series);

/* Finishes the file and names it. One that could not be written to its end keeps what it has. */
void series_close(struct file_series *series, const struct sink_cut *cut);
