#include "perfdata/recent.h"

#include <pthread.h>

#include "base/clock.h"
#include "count/reading.h"
#include "perfdata/clip.h"
#include "perfdata/feed.h"
#include "perfdata/format.h"
#include "perfdata/heading.h"
#include "perfdata/parcel.h"
#include "perfdata/preface.h"

#define EDGES_LEAD_NS NS_PER_S /* the most by which edges are ahead of the samples */

struct recent {
    struct record_sink sink; /* first, so that it leads back here */
    uint64_t span_ns;
    size_t size_limit;
    struct heading heading;
    ZSTD_CCtx *packer; /* or NULL */
    uint64_t now_ns;   /* how far the records have come */

    pthread_mutex_t lock; /* for the rest */
    struct preface preface;
    struct clip passed; /* has seen the records that are dropped */
    struct parcel *oldest, *newest;
    size_t size;
    ZSTD_DCtx *unpacker;
    struct bytes unpacked;
    bool has_ended;
    struct record_sink *follower; /* a feed, or NULL */
};

struct excerpt {
    uint64_t start_ns;
    struct bytes records; /* at first, the preface */
    VEC(struct parcel *) parcels;
    size_t given;
    struct clip clip;
    ZSTD_DCtx *unpacker;
};

static int begin(struct record_sink *sink, const struct described_events *events,
                 struct features *features, const struct extra_start *start)
{
    struct recent *recent = (struct recent *)sink;
    heading_keep(&recent->heading, events, features, start);
    recent->preface.attr = &events->list.at[0].attr;
    clip_start(&recent->passed, events);
    return 0;
}

static void drop_follower(struct recent *recent)
{
    if (recent->follower)
        recent->follower->free(recent->follower);
    recent->follower = NULL;
}

static size_t memory_of(const struct parcel *parcel)
{
    return sizeof *parcel + parcel->stored_size;
}

static void drop_oldest(struct recent *recent)
{
    struct parcel *parcel = recent->oldest;
    if (!(recent->oldest = parcel->next))
        recent->newest = NULL;
    recent->size -= memory_of(parcel);
    parcel_release(parcel);
}

static void pass_oldest(struct recent *recent)
{
    parcel_unpack(recent->oldest, &recent->unpacker, &recent->unpacked);
    preface_take(&recent->preface, &recent->unpacked, recent->oldest->until_ns);
    if (recent->passed.reads_groups)
        clip_records(&recent->passed, &recent->unpacked, UINT64_MAX);
    drop_oldest(recent);
}

/* Edges tell the time too, as there may be few samples or none. */
static void follow_time(struct recent *recent, const struct bytes *records)
{
    const void *last = NULL;
    struct extra extra;
    struct origin origin;
    for (size_t at = 0; at < records->len; at += record_header(records->at + at).size) {
        const void *record = records->at + at;
        if (record_header(record).type < RECORD_TOOL_FIRST)
            last = record;
        else if (extra_decode(record, &extra, NULL) == 0 && extra.kind == EXTRA_EDGES)
            recent->now_ns =
                MAX(recent->now_ns,
                    saturating_subtract(MIN(extra.edges.time, clock_now_ns()), EDGES_LEAD_NS));
    }
    if (last && decode_origin(&recent->heading.events->list.at[0].attr, last, &origin))
        recent->now_ns = MAX(recent->now_ns, origin.time);
}

static int append(struct record_sink *sink, const struct bytes *records)
{
    struct recent *recent = (struct recent *)sink;
    if (!records->len)
        return 0;
    follow_time(recent, records);
    struct parcel *parcel = parcel_new(records, recent->packer);
    parcel->until_ns = recent->now_ns;

    pthread_mutex_lock(&recent->lock);
    *(recent->newest ? &recent->newest->next : &recent->oldest) = parcel;
    recent->newest = parcel;
    recent->size += memory_of(parcel);
    while (recent->oldest != parcel &&
           (recent->size > recent->size_limit ||
            recent->now_ns - recent->oldest->until_ns > recent->span_ns))
        pass_oldest(recent);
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
    clip_free(&recent->passed);
    heading_free(&recent->heading);
    ZSTD_freeCCtx(recent->packer);
    ZSTD_freeDCtx(recent->unpacker);
    VEC_FREE(&recent->unpacked);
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

void recent_compress(struct recent *recent)
{
    recent->packer = must_have(ZSTD_createCCtx());
}

struct record_source *recent_follow(struct recent *recent)
{
    struct record_source *source;
    struct bytes preface = {0};
    pthread_mutex_lock(&recent->lock);
    drop_follower(recent);
    feed_new(&recent->follower, &source);
    struct record_sink *feed = recent->follower;
    heading_give(&recent->heading, feed);
    preface_put(&recent->preface, &preface);
    feed->append(feed, &preface);
    for (const struct parcel *parcel = recent->oldest; parcel; parcel = parcel->next) {
        parcel_unpack(parcel, &recent->unpacker, &recent->unpacked);
        feed->append(feed, &recent->unpacked);
    }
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

void recent_forget(struct recent *recent, uint64_t until_ns)
{
    pthread_mutex_lock(&recent->lock);
    while (recent->oldest)
        pass_oldest(recent);
    recent->preface.now_ns = recent->now_ns = until_ns;
    pthread_mutex_unlock(&recent->lock);
}

struct excerpt *recent_excerpt(struct recent *recent, uint64_t after_ns)
{
    struct excerpt *excerpt = NEW(struct excerpt);
    pthread_mutex_lock(&recent->lock);
    while (recent->oldest && recent->oldest->until_ns < after_ns)
        pass_oldest(recent);
    excerpt->start_ns = MAX(after_ns, recent->preface.now_ns);
    preface_put(&recent->preface, &excerpt->records);
    clip_start_after(&excerpt->clip, &recent->passed);
    for (struct parcel *parcel = recent->oldest; parcel; parcel = parcel->next)
        VEC_PUSH(&excerpt->parcels, parcel_share(parcel));
    pthread_mutex_unlock(&recent->lock);
    return excerpt;
}

uint64_t excerpt_start_ns(const struct excerpt *excerpt)
{
    return excerpt->start_ns;
}

const struct bytes *excerpt_next(struct excerpt *excerpt)
{
    size_t number = excerpt->given++;
    if (number > excerpt->parcels.len)
        return NULL;
    if (number) {
        parcel_unpack(excerpt->parcels.at[number - 1], &excerpt->unpacker, &excerpt->records);
        clip_records(&excerpt->clip, &excerpt->records, excerpt->start_ns);
    }
    return &excerpt->records;
}

void excerpt_free(struct excerpt *excerpt)
{
    VEC_EACH(parcel, &excerpt->parcels)
        parcel_release(*parcel);
    VEC_FREE(&excerpt->parcels);
    VEC_FREE(&excerpt->records);
    clip_free(&excerpt->clip);
    ZSTD_freeDCtx(excerpt->unpacker);
    free(excerpt);
}

void recent_copy(struct recent *recent, struct bytes *records)
{
    struct excerpt *excerpt = recent_excerpt(recent, 0);
    for (const struct bytes *part; (part = excerpt_next(excerpt));)
        put_bytes(records, part->at, part->len);
    excerpt_free(excerpt);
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
    struct features late = {0};
    put_sample_times(&recent->heading.events->list.at[0].attr, records,
                     &late.section[FEATURE_SAMPLE_TIME]);
    int result = heading_give(&recent->heading, sink);
    if (result == 0)
        result = sink->append(sink, records);
    if (result == 0)
        result = sink->finish(sink, &late, &(struct bytes){0});
    if (result == 0 && sink->commit) /* only now, so that a failure costs no earlier recording */
        sink->commit(sink, notes);
    features_free(&late);
    return result;
}
