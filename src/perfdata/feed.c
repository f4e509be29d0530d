#include "perfdata/feed.h"

#include <pthread.h>

#include "perfdata/decode.h"

enum { KEPT_ROOM_MAX = 2 << 20 }; /* a pile that has been taken gives its memory back */

struct feed {
    struct record_sink sink;
    struct record_source source;
    int (*take)(void *context, struct tacho_error *error); /* or NULL */
    void *context;

    pthread_mutex_t lock; /* for these three */
    struct bytes waiting;
    bool has_ended;
    int open_ends;

    struct bytes taken; /* the source's own */
    struct cursor rest; /* of those */
};

static struct feed *feed_of_sink(struct record_sink *sink)
{
    return (struct feed *)sink;
}

static struct feed *feed_of_source(struct record_source *source)
{
    return (struct feed *)((char *)source - offsetof(struct feed, source));
}

static void close_end(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->has_ended = true;
    bool is_last = --feed->open_ends == 0;
    pthread_mutex_unlock(&feed->lock);
    if (!is_last)
        return;
    header_free(&feed->source.header);
    notes_free(&feed->source.notes);
    VEC_FREE(&feed->waiting);
    VEC_FREE(&feed->taken);
    pthread_mutex_destroy(&feed->lock);
    free(feed);
}

/* The sink. */

static int send_records(struct feed *feed, const struct bytes *records, bool last)
{
    pthread_mutex_lock(&feed->lock);
    if (!feed->has_ended)
        put_bytes(&feed->waiting, records->at, records->len);
    feed->has_ended |= last;
    pthread_mutex_unlock(&feed->lock);
    return 0;
}

static int begin(struct record_sink *sink, const struct described_events *events,
                 struct features *features, const struct extra_start *start)
{
    /* The source's user looks at the header only once it has had a record. */
    struct feed *feed = feed_of_sink(sink);
    if (header_describe(&feed->source.header, events, features, &sink->error) < 0)
        return sink->error.code;
    struct bytes records = {0};
    extra_put_start(&records, start);
    send_records(feed, &records, false);
    VEC_FREE(&records);
    return 0;
}

static int deliver(struct feed *feed, const struct bytes *records, bool last)
{
    struct tacho_error error;
    if (feed->sink.error.code)
        return feed->sink.error.code;
    send_records(feed, records, last);
    if (feed->take && feed->take(feed->context, &error) < 0)
        feed->sink.error = error;
    return feed->sink.error.code;
}

static int append(struct record_sink *sink, const struct bytes *records)
{
    return deliver(feed_of_sink(sink), records, false);
}

static int finish(struct record_sink *sink, struct features *features UNUSED,
                  const struct bytes *extras)
{
    struct bytes records = {0};
    put_bytes(&records, extras->at, extras->len);
    extra_put_end(&records);
    int result = deliver(feed_of_sink(sink), &records, true);
    VEC_FREE(&records);
    return result;
}

static void free_sink(struct record_sink *sink)
{
    close_end(feed_of_sink(sink));
}

void feed_on_records(struct record_sink *sink,
                     int (*take)(void *context, struct tacho_error *error), void *context)
{
    feed_of_sink(sink)->take = take;
    feed_of_sink(sink)->context = context;
}

size_t feed_backlog(struct record_sink *sink)
{
    struct feed *feed = feed_of_sink(sink);
    pthread_mutex_lock(&feed->lock);
    size_t size = feed->waiting.len;
    pthread_mutex_unlock(&feed->lock);
    return size;
}

/* The source. */

/* Gives 1 if there are more records. */
static int take_waiting(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    struct bytes spent = {.at = feed->taken.at, .capacity = feed->taken.capacity};
    if (spent.capacity > KEPT_ROOM_MAX)
        VEC_FREE(&spent);
    feed->taken = feed->waiting;
    feed->waiting = spent;
    int status = feed->taken.len ? 1 : feed->has_ended ? 0 : -EAGAIN;
    pthread_mutex_unlock(&feed->lock);
    feed->rest = cursor_over(feed->taken.at, feed->taken.len);
    return status;
}

static int next(struct record_source *source, struct timed_record *record,
                struct tacho_error *error UNUSED)
{
    struct feed *feed = feed_of_source(source);
    int status = feed->rest.left ? 1 : take_waiting(feed);
    if (status <= 0)
        return status;
    *record = (struct timed_record){.bytes = feed->rest.at, .event = NO_EVENT};
    take_bytes(&feed->rest, record_header(record->bytes).size);
    if (record_header(record->bytes).type >= RECORD_TOOL_FIRST)
        return 1;

    struct origin origin;
    record->event = header_event_of(&source->header, record->bytes);
    if (record->event == NO_EVENT)
        record->event = 0;
    decode_origin(&source->header.events.at[record->event].attr, record->bytes, &origin);
    record->time = origin.time;
    return 1;
}

static void close_source(struct record_source *source)
{
    close_end(feed_of_source(source));
}

void feed_new(struct record_sink **sink, struct record_source **source)
{
    struct feed *feed = NEW(struct feed);
    feed->sink = (struct record_sink){
        .begin = begin,
        .append = append,
        .finish = finish,
        .free = free_sink,
        .wants_names_first = true,
    };
    feed->source = (struct record_source){.next = next, .close = close_source, .name = "the run"};
    feed->open_ends = 2;
    pthread_mutex_init(&feed->lock, NULL);
    *sink = &feed->sink;
    *source = &feed->source;
}
