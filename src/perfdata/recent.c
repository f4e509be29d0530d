#include "perfdata/recent.h"

#include <pthread.h>

#include "base/clock.h"
#include "perfdata/feed.h"
#include "perfdata/preface.h"

struct recent_batch {
    struct recent_batch *next;
    uint64_t came_ns;
    struct bytes records;
};

struct recent {
    struct record_sink sink; /* first, so that it leads back here */
    uint64_t span_ns;
    size_t size_limit;

    const struct described_events *events;
    struct features features;
    struct extra_start start;

    pthread_mutex_t lock; /* for the rest */
    struct preface preface;
    struct recent_batch *oldest, *newest;
    size_t size;
    bool has_ended;
    struct record_sink *follower; /* a feed, or NULL */
};

static void copy_features(struct features *to, const struct features *from)
{
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++)
        put_bytes(&to->section[feature], from->section[feature].at, from->section[feature].len);
}

static int begin(struct record_sink *sink, const struct described_events *events,
                 struct features *features, const struct extra_start *start)
{
    struct recent *recent = (struct recent *)sink;
    recent->events = events;
    copy_features(&recent->features, features);
    recent->start = *start;
    recent->start.host = text_copy(start->host);
    recent->start.command = text_copy(start->command);
    return 0;
}

static void drop_follower(struct recent *recent)
{
    if (recent->follower)
        recent->follower->free(recent->follower);
    recent->follower = NULL;
}

static void drop_oldest(struct recent *recent)
{
    struct recent_batch *batch = recent->oldest;
    recent->oldest = batch->next;
    recent->size -= batch->records.len;
    VEC_FREE(&batch->records);
    free(batch);
}

static int append(struct record_sink *sink, const struct bytes *records)
{
    struct recent *recent = (struct recent *)sink;
    if (!records->len)
        return 0;
    struct recent_batch *batch = NEW(struct recent_batch);
    batch->came_ns = clock_now_ns();
    batch->records =
        (struct bytes){bytes_copy(records->at, records->len), records->len, records->len};

    pthread_mutex_lock(&recent->lock);
    *(recent->newest ? &recent->newest->next : &recent->oldest) = batch;
    recent->newest = batch;
    recent->size += records->len;
    while (recent->oldest != batch &&
           (recent->size > recent->size_limit ||
            batch->came_ns - recent->oldest->came_ns > recent->span_ns)) {
        preface_take(&recent->preface, &recent->oldest->records);
        drop_oldest(recent);
    }
    if (recent->follower && feed_backlog(recent->follower) > 2 * recent->size_limit)
        drop_follower(recent);
    if (recent->follower)
        recent->follower->append(recent->follower, records);
    pthread_mutex_unlock(&recent->lock);
    return 0;
}

static void end_follower(struct recent *recent)
{
    if (recent->follower)
        recent->follower->finish(recent->follower, NULL, &(struct bytes){0});
}

static int finish(struct record_sink *sink, struct features *features UNUSED,
                  const struct bytes *extras)
{
    struct recent *recent = (struct recent *)sink;
    struct bytes kept = {0};
    struct extra extra;
    /* The time without samples is that of the whole run, and would dwarf a part of it. */
    for (size_t at = 0; at < extras->len; at += record_header(extras->at + at).size)
        if (extra_decode(extras->at + at, &extra, NULL) == 0 && extra.kind != EXTRA_UNSAMPLED)
            put_bytes(&kept, extras->at + at, record_header(extras->at + at).size);
    append(sink, &kept);
    VEC_FREE(&kept);
    pthread_mutex_lock(&recent->lock);
    recent->has_ended = true;
    end_follower(recent);
    pthread_mutex_unlock(&recent->lock);
    return 0;
}

static void free_sink(struct record_sink *sink)
{
    struct recent *recent = (struct recent *)sink;
    drop_follower(recent);
    while (recent->oldest)
        drop_oldest(recent);
    preface_free(&recent->preface);
    features_free(&recent->features);
    free((char *)recent->start.host);
    free((char *)recent->start.command);
    pthread_mutex_destroy(&recent->lock);
    free(recent);
}

struct recent *recent_new(uint64_t span_ns, size_t size)
{
    struct recent *recent = NEW(struct recent);
    recent->sink = (struct record_sink){
        .begin = begin,
        .append = append,
        .finish = finish,
        .free = free_sink,
        .wants_names_first = true,
    };
    recent->span_ns = span_ns;
    recent->size_limit = size;
    pthread_mutex_init(&recent->lock, NULL);
    return recent;
}

struct record_sink *recent_sink(struct recent *recent)
{
    return &recent->sink;
}

static void put_kept(const struct recent *recent, struct bytes *out)
{
    preface_put(&recent->preface, out);
    VEC_RESERVE(out, out->len + recent->size);
    for (const struct recent_batch *batch = recent->oldest; batch; batch = batch->next)
        put_bytes(out, batch->records.at, batch->records.len);
}

struct record_source *recent_follow(struct recent *recent)
{
    struct record_source *source;
    struct bytes preface = {0};
    pthread_mutex_lock(&recent->lock);
    drop_follower(recent);
    feed_new(&recent->follower, &source);
    struct record_sink *feed = recent->follower;
    feed->begin(feed, recent->events, &recent->features, &recent->start);
    preface_put(&recent->preface, &preface);
    feed->append(feed, &preface);
    for (const struct recent_batch *batch = recent->oldest; batch; batch = batch->next)
        feed->append(feed, &batch->records);
    if (recent->has_ended)
        end_follower(recent);
    pthread_mutex_unlock(&recent->lock);
    VEC_FREE(&preface);
    return source;
}

bool recent_was_followed_to_end(struct recent *recent)
{
    pthread_mutex_lock(&recent->lock);
    bool was = recent->has_ended && recent->follower;
    pthread_mutex_unlock(&recent->lock);
    return was;
}

uint64_t recent_tasks_forgotten(struct recent *recent)
{
    pthread_mutex_lock(&recent->lock);
    uint64_t count = recent->preface.tasks_ended;
    pthread_mutex_unlock(&recent->lock);
    return count;
}

void recent_copy(struct recent *recent, struct bytes *records)
{
    pthread_mutex_lock(&recent->lock);
    put_kept(recent, records);
    pthread_mutex_unlock(&recent->lock);
}

/* Every sample has its time in the same place. */
static void put_sample_times(const struct perf_event_attr *attr, const struct bytes *records,
                             struct bytes *feature)
{
    uint64_t first = 0, last = 0;
    struct origin origin;
    for (size_t at = 0; at < records->len; at += record_header(records->at + at).size) {
        if (record_header(records->at + at).type == PERF_RECORD_SAMPLE &&
            decode_origin(attr, records->at + at, &origin)) {
            first = first ?: origin.time;
            last = MAX(last, origin.time);
        }
    }
    if (last) {
        put_u64(feature, first);
        put_u64(feature, last);
    }
}

int recent_write(struct recent *recent, const struct bytes *records, struct record_sink *sink,
                 struct notes *notes)
{
    struct features early = {0}, late = {0};
    copy_features(&early, &recent->features);
    put_sample_times(&recent->events->list.at[0].attr, records, &late.section[FEATURE_SAMPLE_TIME]);
    int result = sink->begin(sink, recent->events, &early, &recent->start);
    if (result == 0)
        result = sink->append(sink, records);
    if (result == 0)
        result = sink->finish(sink, &late, &(struct bytes){0});
    if (result == 0 && sink->commit) /* only now, so that a failure costs no earlier recording */
        sink->commit(sink, notes);
    features_free(&early);
    features_free(&late);
    return result;
}
