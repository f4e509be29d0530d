#include "perfdata/rotation.h"

#include "perfdata/clip.h"
#include "perfdata/preface.h"

struct rotation {
    struct record_sink sink; /* first, so that it leads back here */
    struct heading heading;
    struct preface preface;
    struct file_series *series;
    struct clip clip;
    struct bytes clipped;
};

static int begin(struct record_sink *sink, const struct described_events *events,
                 struct features *features, const struct extra_start *start)
{
    struct rotation *rotation = (struct rotation *)sink;
    heading_keep(&rotation->heading, events, features, start);
    rotation->heading.start.is_window = true;
    rotation->preface.attr = &events->list.at[0].attr;
    clip_start(&rotation->clip, events);
    return series_open(rotation->series, &sink->error);
}

static void commit(struct record_sink *sink, struct notes *notes)
{
    series_show(((struct rotation *)sink)->series, notes);
}

static void write_records(struct rotation *rotation, const struct bytes *records)
{
    series_append(rotation->series, records);
    rotation->sink.size = series_size(rotation->series);
    rotation->sink.wants_cut = series_has_failed(rotation->series);
}

static int append(struct record_sink *sink, const struct bytes *records)
{
    struct rotation *rotation = (struct rotation *)sink;
    preface_take(&rotation->preface, records, UINT64_MAX);
    if (rotation->clip.reads_groups) {
        rotation->clipped.len = 0;
        put_bytes(&rotation->clipped, records->at, records->len);
        clip_records(&rotation->clip, &rotation->clipped, 0);
        records = &rotation->clipped;
    }
    write_records(rotation, records);
    return 0;
}

static void cut_window(struct record_sink *sink, const struct sink_cut *cut)
{
    struct rotation *rotation = (struct rotation *)sink;
    series_close(rotation->series, cut);
    if (!cut->is_last) {
        struct bytes preface = {0};
        struct notes told_with_the_first = {0};
        map_clear(&rotation->clip.counts.written);
        series_open(rotation->series, NULL);
        preface_put(&rotation->preface, &preface);
        write_records(rotation, &preface);
        series_show(rotation->series, &told_with_the_first);
        notes_free(&told_with_the_first);
        VEC_FREE(&preface);
    }
    cut->done(cut->context, cut->answers);
}

static void free_sink(struct record_sink *sink)
{
    struct rotation *rotation = (struct rotation *)sink;
    series_free(rotation->series);
    preface_free(&rotation->preface);
    clip_free(&rotation->clip);
    VEC_FREE(&rotation->clipped);
    heading_free(&rotation->heading);
    free(rotation);
}

struct record_sink *rotation_new(const struct series_options *options)
{
    struct rotation *rotation = NEW(struct rotation);
    rotation->sink = (struct record_sink){
        .begin = begin,
        .commit = commit,
        .append = append,
        .cut = cut_window,
        .free = free_sink,
        .wants_names_first = true,
    };
    rotation->series = series_new(options, &rotation->heading);
    return &rotation->sink;
}
