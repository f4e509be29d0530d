#include "profile/load.h"

#include <malloc.h>

#include "import/import.h"
#include "perfdata/reader.h"
#include "replay/filter_text.h"
#include "replay/windows.h"

enum { PROGRESS_INTERVAL = 1 << 12 }; /* samples */
enum { LARGE_BLOCK_SIZE = 1 << 20 };

static void report_progress(const struct load_options *options, const struct replay *replay,
                            const char *doing, double done)
{
    if (options->progress)
        options->progress(options->progress_context, doing, replay_summary(replay).name, done);
}

/* Of a replay that the builder has begun. */
static int load_samples(struct profile_builder *builder, struct replay *replay, bool is_last,
                        const struct load_options *options, struct tacho_error *error)
{
    int status;
    const struct replayed_sample *sample;
    for (uint64_t count = 1; (status = replay_next(replay, &sample, error)) > 0; count++) {
        if (count == 1 && is_last && (status = profile_builder_check_early(builder, error)) < 0)
            break;
        profile_builder_add(builder, sample);
        if (count % PROGRESS_INTERVAL == 0)
            report_progress(options, replay, "Reading", replay_progress(replay));
    }
    if (status < 0)
        return status;
    report_progress(options, replay, "Finding the symbols of", -1);
    profile_builder_end(builder);
    return 0;
}

static int load_run(struct profile_builder *builder, const struct run_files *run, bool is_last,
                    const struct load_options *options, struct tacho_error *error)
{
    const char *path = run->files.at->path;
    bool is_joined = run->files.len > 1;
    struct input input;
    int status = is_joined ? 0 : input_open(&input, path, error);
    if (is_joined || (!status && input_is_recording(&input))) {
        struct replay *replay;
        status = is_joined ? replay_open_windows(&replay, run, &options->replay, error)
                           : replay_open_input(&replay, input, &options->replay, error);
        profile_builder_begin(builder, replay, path);
        return status ?: load_samples(builder, replay, is_last, options, error);
    }
    struct imported imported = {0};
    status = status ?: import_profile(&imported, &input, error)
                    ?: profile_builder_import(builder, &imported, path, &options->replay.filter, error);
    imported_free(&imported);
    input_close(&input);
    return status;
}

int profile_load(struct profile *profile, const char *const *paths, size_t count,
                 const struct load_options *asked, struct tacho_error *error)
{
    /* Or the tables that each thread has outgrown stay in its heap. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_SIZE);
    struct load_options agreed = *asked, *options = &agreed;
    options->replay.waits = options->profile.waits;
    options->replay.wakers = options->profile.only_blocked || options->profile.follows_wakers;
    options->profile.in_background = true;
    struct cut_waits cut_waits = {0};
    windows_find_cut_waits(&cut_waits, paths, count, &options->replay);
    options->replay.cut_waits = &cut_waits;
    struct profile_builder *builder = profile_builder_new(profile, &options->profile);
    struct recorded_runs runs = recorded_runs_find(paths, count, !options->profile.compares);
    int status = 0;
    for (size_t i = 0; !status && i < runs.list.len; i++)
        status = load_run(builder, &runs.list.at[i], i + 1 == runs.list.len, options, error);
    if (!status)
        status = profile_builder_finish(builder, &options->replay.filter, error);
    profile_builder_free(builder);
    recorded_runs_free(&runs);
    cut_waits_free(&cut_waits);
    char *filter = filter_text(&options->replay.filter);
    profile->filter = *filter ? profile_keep_text(profile, filter) : NULL;
    free(filter);
    return status;
}
