/* The keys fall in two sets: those of a frame, and those of a whole tally, its "context". Each
 * set's values are numbered, and a row is a pair of the two numbers. Equal texts of a profile have
 * equal pointers, so values can be interned as they are. */
#include "profile/ranking.h"

#include "support/memory.h"
#include "symbol/jit.h"

#define NO_REGION_NAME "[no region]"

struct tally_context {
    uint32_t event, thread, cpu, region, fields, timing, address;
};

struct row_state {
    struct shares shares;
    uint64_t last_tally; /* that went into its total */
    uint32_t last_timed; /* the same for its state_times */
    bool out_of_line;
};

/* A frame's values, and the row that they had in the context in which it was last seen. */
struct frame_state {
    uint32_t part; /* a number in frame_values */
    uint32_t context, row;
    bool is_skipped;
};

struct ranker {
    const struct profile *profile;
    const struct sort_keys *keys;
    bool by_frame, by_region, by_address;
    struct interner frame_values, context_values;
    VEC(struct frame_state) frames;
    struct map row_of_pair;
    VEC(uint64_t) pairs;
    VEC(struct row_state) states;
    uint64_t tallies_seen;
    struct tally_context last_context;
    uint32_t last_context_number;
};

static bool is_frame_key(enum sort_key key)
{
    return sort_key_is_of_code(key) && key != SORT_ADDR;
}

static struct key_value frame_value(const struct profile *profile, uint32_t number,
                                    enum sort_key key)
{
    const struct profile_frame *frame = &profile->frames.at[number];
    const struct profile_function *function = frame_function(profile, number);
    switch (key) {
    case SORT_DSO:
        return (struct key_value){profile->dsos.at[function->dso].name, PROFILE_NONE};
    case SORT_SYMBOL:
        return (struct key_value){function->name, PROFILE_NONE};
    case SORT_SRCFILE:
        return (struct key_value){frame->file, PROFILE_NONE};
    default:
        return (struct key_value){frame->file, frame->line ?: PROFILE_NONE};
    }
}

struct key_value address_key_value(const struct profile *profile, uint32_t address,
                                   enum sort_key key)
{
    const struct profile_address *at =
        address == PROFILE_NONE ? NULL : &profile->addresses.at[address];
    if (at && key != SORT_ADDR)
        return frame_value(profile, at->frame, key);
    const struct profile_dso *dso =
        at ? &profile->dsos.at[profile->functions.at[at->function].dso] : NULL;
    bool has_address = dso && dso->binary && !dso->is_interpreted;
    return (struct key_value){NULL, has_address ? offset_as_shown(dso->binary, at->linked)
                                                : PROFILE_NONE};
}

int key_values_compare(const struct key_value *a, const struct key_value *b, size_t count)
{
    int result = 0;
    for (size_t i = 0; !result && i < count; i++)
        result = strcmp(a[i].text ?: "", b[i].text ?: "") ?: COMPARE(a[i].number, b[i].number);
    return result;
}

static struct key_value field_value(const struct profile *profile, uint32_t number, size_t field)
{
    const struct profile_fields *fields = profile->fields.items.at[number].bytes;
    return (struct key_value){fields->texts[field],
                              fields->decimals >> field & 1 ? FIELD_IS_DECIMAL : PROFILE_NONE};
}

static struct key_value context_value(const struct profile *profile, struct tally_context context,
                                      enum sort_key key)
{
    const struct profile_thread *thread = &profile->threads.at[context.thread];
    const struct profile_timing *timing = timing_of(profile, context.timing);
    if (sort_key_is_field(key))
        return field_value(profile, context.fields, key - SORT_FIELD);
    switch (key) {
    case SORT_COMM:
        return (struct key_value){thread->comm, PROFILE_NONE};
    case SORT_PID:
        return (struct key_value){NULL, thread->pid};
    case SORT_TID:
        return (struct key_value){NULL, thread->tid};
    case SORT_WAKER:
        return (struct key_value){timing->waker, timing->waker_tid};
    case SORT_TIME:
        return (struct key_value){timing->slice,
                                  timing->slice ? timing->slice_start : PROFILE_NONE};
    case SORT_CPU:
        return (struct key_value){NULL, context.cpu};
    case SORT_ADDR:
        return address_key_value(profile, context.address, key);
    case SORT_RANK:
        return (struct key_value){NULL, profile->recordings.at[thread->recording].rank};
    default:
        return (struct key_value){context.region == PROFILE_NONE
                                      ? NO_REGION_NAME
                                      : profile->regions.at[context.region].name,
                                  PROFILE_NONE};
    }
}

/* [truncated] is a name of sorts, but it is in no binary and on no line. */
static void number_new_frames(struct ranker *ranker)
{
    const struct profile *profile = ranker->profile;
    for (uint32_t frame = (uint32_t)ranker->frames.len; frame < profile->frames.len; frame++) {
        struct key_value values[SORT_KEY_COUNT] = {0};
        for (size_t i = 0; i < ranker->keys->len; i++)
            if (is_frame_key(ranker->keys->at[i]))
                values[i] = frame_value(profile, frame, ranker->keys->at[i]);
        VEC_PUSH(&ranker->frames,
                 {
                     .part = intern_bytes(&ranker->frame_values, values,
                                          ranker->keys->len * sizeof *values),
                     .context = PROFILE_NONE,
                     .is_skipped = frame_function(profile, frame)->kind == FUNCTION_TRUNCATED &&
                                   !sort_keys_have(ranker->keys, SORT_SYMBOL),
                 });
    }
}

/* The event follows the values. */
static uint32_t number_context(struct ranker *ranker, struct tally_context context)
{
    struct key_value values[SORT_KEY_COUNT + 1];
    size_t count = ranker->keys->len;
    for (size_t i = 0; i < count; i++)
        values[i] = is_frame_key(ranker->keys->at[i])
                        ? (struct key_value){0}
                        : context_value(ranker->profile, context, ranker->keys->at[i]);
    values[count] = (struct key_value){.number = context.event};
    return intern_bytes(&ranker->context_values, values, (count + 1) * sizeof *values);
}

static void find_row(struct ranker *ranker, uint32_t context, uint32_t number)
{
    struct frame_state *frame = &ranker->frames.at[number];
    uint64_t pair = (uint64_t)context << 32 | frame->part;
    uint64_t *known = map_at(&ranker->row_of_pair, pair);
    if (!*known) {
        VEC_PUSH(&ranker->pairs, pair);
        VEC_PUSH(&ranker->states, {0});
        *known = ranker->pairs.len;
    }
    frame->context = context;
    frame->row = (uint32_t)*known - 1;
    ranker->states.at[frame->row].out_of_line |= !ranker->profile->frames.at[number].inlined;
}

static inline struct row_state *row_of(struct ranker *ranker, uint32_t context, uint32_t frame)
{
    if (unlikely(ranker->frames.at[frame].context != context))
        find_row(ranker, context, frame);
    return &ranker->states.at[ranker->frames.at[frame].row];
}

/* Nearly every frame of a table passes here. Stops at one that has no row in this context yet, so
 * that the loop has no call in it and stays in registers. */
static const uint32_t *add_to_known_rows(const struct ranker *ranker, uint32_t context,
                                         const uint32_t *at, const uint32_t *end,
                                         struct weight weight)
{
    const struct frame_state *frames = ranker->frames.at;
    struct row_state *states = ranker->states.at;
    uint64_t tally = ranker->tallies_seen;
    for (; at < end && frames[*at].context == context; at++) {
        struct row_state *row = &states[frames[*at].row];
        if (row->last_tally != tally)
            weight_add(&row->shares.total, weight);
        row->last_tally = tally;
    }
    return at;
}

static void add_to_totals(struct ranker *ranker, uint32_t context, struct profile_stack stack,
                          struct weight weight)
{
    const uint32_t *at = stack.frames, *end = at + stack.depth;
    while ((at = add_to_known_rows(ranker, context, at, end, weight)) < end)
        find_row(ranker, context, *at);
}

static void add_state_times(struct ranking *ranking, uint32_t context, struct profile_stack stack,
                            const struct profile_tally *tally, bool is_own)
{
    struct ranker *ranker = ranking->ranker;
    uint8_t state = timing_of(ranker->profile, tally->timing)->state;
    uint64_t ns = tally->weight.period;
    /* The layers of the library that makes the system call say less than its callers do. */
    enum { LIBRARY_DISTANCE = 6 };
    uint32_t library = frame_function(ranker->profile, stack.frames[0])->dso, callers = 0;
    for (uint32_t i = 0; i < stack.depth; i++) {
        bool is_caller = frame_function(ranker->profile, stack.frames[i])->dso != library;
        uint32_t distance = is_caller ? ++callers : i * LIBRARY_DISTANCE;
        struct row_state *row = row_of(ranker, context, stack.frames[i]);
        if (row->last_timed == (uint32_t)ranker->tallies_seen)
            continue;
        row->last_timed = (uint32_t)ranker->tallies_seen;
        while (ranking->times.len < ranker->states.len)
            VEC_PUSH(&ranking->times, {0});
        struct state_times *times = &ranking->times.at[row - ranker->states.at];
        times->total_ns[state] += ns;
        times->self_ns[state] += is_own && !i ? ns : 0;
        times->prominence +=
            is_own && (!i || state == THREAD_BLOCKED) ? (double)ns / (distance + 1) : 0;
    }
}

static void add_in_context(struct ranking *ranking, uint32_t context, struct profile_stack stack,
                           const struct profile_tally *tally, bool is_own)
{
    if (unlikely(tally->timing) && ranking->profile->events.at[tally->event].is_wall_time)
        add_state_times(ranking, context, stack, tally, is_own);
    add_to_totals(ranking->ranker, context, stack, tally->weight);
}

/* A sample is the innermost region's own, and in the total of those around it too. */
void ranking_add(void *ranking, const struct profile_tally *tally, struct profile_stack stack)
{
    struct ranker *ranker = ((struct ranking *)ranking)->ranker;
    ranker->tallies_seen++;
    number_new_frames(ranker);
    stack.depth = ranker->by_frame && !ranker->by_address
                      ? stack.depth - ranker->frames.at[stack.frames[stack.depth - 1]].is_skipped
                      : 1;

    struct tally_context context = {tally->event,  tally->thread, tally->cpu,    tally->region,
                                    tally->fields, tally->timing, tally->address};
    if (memcmp(&context, &ranker->last_context, sizeof context) != 0) {
        ranker->last_context = context;
        ranker->last_context_number = number_context(ranker, context);
    }
    weight_add(&row_of(ranker, ranker->last_context_number, stack.frames[0])->shares.self,
               tally->weight);
    add_in_context(ranking, ranker->last_context_number, stack, tally, true);
    while (ranker->by_region && context.region != PROFILE_NONE &&
           (context.region = ranker->profile->regions.at[context.region].parent) != PROFILE_NONE)
        add_in_context(ranking, number_context(ranker, context), stack, tally, false);
}

static struct ranking_row make_row(struct ranking *ranking, const struct ranker *ranker,
                                   size_t number)
{
    uint64_t pair = ranker->pairs.at[number];
    const struct key_value *of_context = ranker->context_values.items.at[pair >> 32].bytes;
    const struct key_value *of_frame = ranker->frame_values.items.at[(uint32_t)pair].bytes;
    size_t count = ranking->keys.len;
    struct key_value values[SORT_KEY_COUNT];
    for (size_t i = 0; i < count; i++)
        values[i] = is_frame_key(ranking->keys.at[i]) ? of_frame[i] : of_context[i];
    uint32_t group = intern_bytes(&ranking->groups, values, count * sizeof *values);
    const struct row_state *state = &ranker->states.at[number];
    bool is_wall_time = number < ranking->times.len &&
                        ranking->profile->events.at[of_context[count].number].is_wall_time;
    return (struct ranking_row){
        .times = is_wall_time ? &ranking->times.at[number] : NULL,
        .values = ranking->groups.items.at[group].bytes,
        .event = (uint32_t)of_context[count].number,
        .group = group,
        .inlined = !state->out_of_line && sort_keys_have(&ranking->keys, SORT_SYMBOL),
        .shares = state->shares,
    };
}

struct row_order {
    const struct ranking *ranking;
    bool by_total;
};

static int compare_events(const struct ranking *ranking, uint32_t a, uint32_t b)
{
    const struct profile_event *events = ranking->profile->events.at;
    if (ranking->mixes_times && (events[a].in_ns || events[b].in_ns))
        return COMPARE(events[b].in_ns, events[a].in_ns);
    return COMPARE(a, b);
}

/* With time as the first key, the slices come in their order. */
static int compare_rows(const void *a, const void *b, void *context)
{
    const struct ranking_row *x = a, *y = b;
    const struct row_order *order = context;
    const struct ranking *ranking = order->ranking;
    int self = weight_compare(x->shares.self, y->shares.self);
    int total = weight_compare(x->shares.total, y->shares.total);
    if (x->times && y->times && !ranking->by_self_alone)
        self = COMPARE(y->times->prominence, x->times->prominence);
    int result = compare_events(ranking, x->event, y->event);
    if (!result && ranking->keys.len && ranking->keys.at[0] == SORT_TIME)
        result = COMPARE(x->values->number, y->values->number);
    result = result ?: order->by_total ? total ?: self : self ?: total;
    return result ?: key_values_compare(x->values, y->values, ranking->keys.len) ?: COMPARE(x->event, y->event);
}

void ranking_start(struct ranking *ranking, const struct profile *profile,
                   const struct sort_keys *keys)
{
    *ranking = (struct ranking){.profile = profile, .keys = *keys, .ranker = NEW(struct ranker)};
    *ranking->ranker = (struct ranker){
        profile, &ranking->keys, .by_region = sort_keys_have(keys, SORT_REGION),
        .by_address = sort_keys_have(keys, SORT_ADDR), .last_context.event = PROFILE_NONE};
    for (size_t i = 0; i < keys->len; i++)
        ranking->ranker->by_frame |= is_frame_key(keys->at[i]);
}

static void free_ranker(struct ranking *ranking)
{
    struct ranker *ranker = ranking->ranker;
    if (!ranker)
        return;
    interner_free(&ranker->frame_values);
    interner_free(&ranker->context_values);
    map_free(&ranker->row_of_pair);
    VEC_FREE(&ranker->frames);
    VEC_FREE(&ranker->pairs);
    VEC_FREE(&ranker->states);
    free(ranker);
    ranking->ranker = NULL;
}

void ranking_finish(struct ranking *ranking, bool by_total)
{
    VEC_RESERVE(&ranking->rows, ranking->ranker->pairs.len);
    for (size_t row = 0; row < ranking->ranker->pairs.len; row++)
        VEC_PUSH(&ranking->rows, make_row(ranking, ranking->ranker, row));
    free_ranker(ranking);
    qsort_r(ranking->rows.at, ranking->rows.len, sizeof *ranking->rows.at, compare_rows,
            &(struct row_order){ranking, by_total});
}

bool ranking_goes_by_frame(enum sort_key key)
{
    return is_frame_key(key);
}

struct key_value ranking_frame_value(const struct profile *profile, uint32_t frame,
                                     enum sort_key key)
{
    return frame_value(profile, frame, key);
}

struct key_value ranking_tally_value(const struct profile *profile,
                                     const struct profile_tally *tally, enum sort_key key)
{
    return context_value(profile,
                         (struct tally_context){tally->event, tally->thread, tally->cpu,
                                                tally->region, tally->fields, tally->timing,
                                                tally->address},
                         key);
}

void ranking_free(struct ranking *ranking)
{
    free_ranker(ranking);
    VEC_FREE(&ranking->rows);
    VEC_FREE(&ranking->times);
    interner_free(&ranking->groups);
}
