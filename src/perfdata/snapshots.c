#include "perfdata/snapshots.h"

#include <pthread.h>

#include "count/reading.h"
#include "perfdata/recent.h"
#include "support/numbers.h"

/* One that is being written. */
struct snapshot_job {
    struct file_series *series;
    struct excerpt *excerpt;
    struct sink_cut cut; /* which points to the next three */
    char *cause;
    struct features features;
    struct bytes extras;
};

struct snapshots {
    struct record_sink sink; /* first, so that it leads back here */
    struct snapshot_options options;
    struct heading heading;
    struct recent *recent;
    struct file_series *series;
    uint64_t first_ns; /* that a snapshot may hold */
    pthread_t thread;
    bool has_thread;
};

/* A place that cannot be written to had better be found out now than after the stall. */
static int begin(struct record_sink *sink, const struct described_events *events,
                 struct features *features, const struct extra_start *start)
{
    struct snapshots *snapshots = (struct snapshots *)sink;
    heading_keep(&snapshots->heading, events, features, start);
    snapshots->heading.start.is_window = true;
    heading_give(&snapshots->heading, recent_sink(snapshots->recent));
    int result = series_open(snapshots->series, &sink->error);
    series_drop(snapshots->series);
    return result;
}

static int append(struct record_sink *sink, const struct bytes *records)
{
    struct record_sink *recent = recent_sink(((struct snapshots *)sink)->recent);
    return recent->append(recent, records);
}

static void *write_snapshot(void *context)
{
    struct snapshot_job *snapshot = context;
    series_open(snapshot->series, NULL);
    for (const struct bytes *records; (records = excerpt_next(snapshot->excerpt));)
        series_append(snapshot->series, records);
    excerpt_free(snapshot->excerpt);
    series_close(snapshot->series, &snapshot->cut);
    snapshot->cut.done(snapshot->cut.context, snapshot->cut.answers);
    free(snapshot->cause);
    features_free(&snapshot->features);
    VEC_FREE(&snapshot->extras);
    free(snapshot);
    return NULL;
}

static void wait_for_last_one(struct snapshots *snapshots)
{
    if (snapshots->has_thread)
        pthread_join(snapshots->thread, NULL);
    snapshots->has_thread = false;
}

static void note_shortness(struct snapshot_job *snapshot, size_t size)
{
    struct notes notes = {0};
    notes_add(&notes, NOTE_CAVEAT, "short-snapshot",
              "The snapshot covers only the last %s, as no more fits in %s. Raise --max-size, or "
              "sample less often.",
              format_duration((double)(snapshot->cut.span.end - snapshot->cut.span.start)).text,
              format_bytes((double)size).text);
    extra_put_note(&snapshot->extras, notes.list.at);
    notes_free(&notes);
}

static struct snapshot_job *snapshot_new(struct snapshots *snapshots, const struct sink_cut *cut)
{
    struct snapshot_job *snapshot = NEW(struct snapshot_job);
    *snapshot = (struct snapshot_job){snapshots->series, .cut = *cut};
    snapshot->cut.cause = snapshot->cause = cut->cause ? text_copy(cut->cause) : NULL;
    snapshot->cut.features = &snapshot->features;
    snapshot->cut.extras = &snapshot->extras;
    features_copy(&snapshot->features, cut->features);
    put_bytes(&snapshot->extras, cut->extras->at, cut->extras->len);

    uint64_t wanted_ns =
        MAX(snapshots->first_ns, saturating_subtract(cut->span.end, snapshots->options.span_ns));
    snapshot->excerpt = recent_excerpt(snapshots->recent, wanted_ns);
    snapshot->cut.span.start = MIN(excerpt_start_ns(snapshot->excerpt), cut->span.end);
    if (snapshot->cut.span.start > wanted_ns) {
        note_shortness(snapshot, snapshots->options.size);
        /* The last one counts. The cut's is of a longer time than is left. */
        extra_put_unsampled(&snapshot->extras, &(struct extra_unsampled){0});
    }
    return snapshot;
}

static void cut_snapshot(struct record_sink *sink, const struct sink_cut *cut)
{
    struct snapshots *snapshots = (struct snapshots *)sink;
    wait_for_last_one(snapshots);
    if (snapshots->options.is_disjoint || !snapshots->first_ns)
        snapshots->first_ns = cut->span.start;
    struct snapshot_job *snapshot = snapshot_new(snapshots, cut);
    if (snapshots->options.is_disjoint)
        recent_forget(snapshots->recent, cut->span.end);
    snapshots->has_thread =
        !cut->is_last && pthread_create(&snapshots->thread, NULL, write_snapshot, snapshot) == 0;
    if (snapshots->has_thread)
        pthread_setname_np(snapshots->thread, "tacho-snapshot");
    else
        write_snapshot(snapshot);
}

static void free_sink(struct record_sink *sink)
{
    struct snapshots *snapshots = (struct snapshots *)sink;
    wait_for_last_one(snapshots);
    recent_sink(snapshots->recent)->free(recent_sink(snapshots->recent));
    series_free(snapshots->series);
    heading_free(&snapshots->heading);
    free(snapshots);
}

struct record_sink *snapshots_new(const struct snapshot_options *options,
                                  const struct series_options *files)
{
    struct snapshots *snapshots = NEW(struct snapshots);
    snapshots->sink = (struct record_sink){
        .begin = begin,
        .append = append,
        .cut = cut_snapshot,
        .free = free_sink,
        .wants_names_first = true,
    };
    snapshots->options = *options;
    snapshots->recent = recent_new(options->span_ns, options->size);
    recent_compress(snapshots->recent);
    snapshots->series = series_new(files, &snapshots->heading);
    return &snapshots->sink;
}
