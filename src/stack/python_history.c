#include "stack/python_history.h"

enum { FRAMES_MAX = 1 << 18, CALLS_MAX = 4096, RUNS_AT_ONE_PLACE = 64, STEADY_AGE = 32 };

static uint64_t place_key(uint64_t call, uint64_t address)
{
    return hash_u64(call ^ address);
}

static struct remembered_run *run_like(struct python_history *history, uint64_t call,
                                       const struct python_frame *innermost)
{
    uint64_t *first = map_at(&history->runs_by_place, place_key(call, innermost->address));
    uint64_t number = *first;
    for (unsigned seen = 1; number; seen++) {
        struct remembered_run *run = &history->runs.at[number - 1];
        if (history->frames.at[run->first].bytecode == innermost->bytecode ||
            seen == RUNS_AT_ONE_PLACE)
            return run;
        number = run->next;
    }
    VEC_PUSH(&history->runs, {.next = (uint32_t)*first});
    *first = history->runs.len;
    return &history->runs.at[*first - 1];
}

static void add_run(struct python_history *history, uint64_t call, struct python_frames run,
                    uint64_t exact_at)
{
    if (history->frames.len + run.len > FRAMES_MAX) {
        map_clear(&history->runs_by_place);
        history->runs.len = history->frames.len = 0;
    }
    struct remembered_run *kept = run_like(history, call, run.at);
    if (run.len > kept->count) {
        kept->first = (uint32_t)history->frames.len;
        VEC_RESERVE(&history->frames, history->frames.len + run.len);
        history->frames.len += run.len;
    }
    kept->exact_at = exact_at;
    kept->count = (uint32_t)run.len;
    memcpy(history->frames.at + kept->first, run.at, run.len * sizeof *run.at);
}

/* How many frames the run shares with them, from the outermost on. */
static size_t shared_with(const struct outer_frames *outer, struct python_frames run)
{
    size_t count = 0;
    for (; count < MIN(run.len, STEADY_FRAMES_MAX); count++) {
        const struct python_frame *old = &outer->frames[STEADY_FRAMES_MAX - 1 - count];
        const struct python_frame *new = &run.at[run.len - 1 - count];
        if (old->code != new->code || old->address != new->address)
            break;
    }
    return count;
}

static void add_outer_frames(struct python_history *history, uint64_t call,
                             struct python_frames run)
{
    if (history->outer.len == CALLS_MAX) {
        map_clear(&history->outer_by_call);
        history->outer.len = 0;
    }
    uint64_t *number = map_at(&history->outer_by_call, call);
    if (!*number) {
        VEC_PUSH(&history->outer, {.ages = {0}});
        *number = history->outer.len;
    }
    struct outer_frames *outer = &history->outer.at[*number - 1];
    size_t shared = shared_with(outer, run), kept = MIN(run.len, STEADY_FRAMES_MAX);
    for (size_t i = 0; i < STEADY_FRAMES_MAX; i++)
        outer->ages[i] = i < shared ? (uint8_t)MIN(outer->ages[i] + 1, STEADY_AGE) : 0;
    memcpy(outer->frames + STEADY_FRAMES_MAX - kept, run.at + run.len - kept,
           kept * sizeof *run.at);
}

void python_history_add(struct python_history *history, uint64_t call, struct python_frames run,
                        uint64_t exact_at)
{
    add_run(history, call, run, exact_at);
    add_outer_frames(history, call, run);
}

const struct remembered_run *python_history_next(const struct python_history *history,
                                                 uint64_t call, uint64_t address,
                                                 const struct remembered_run *run)
{
    const uint64_t *first =
        run ? NULL : map_find(&history->runs_by_place, place_key(call, address));
    uint64_t number = run ? run->next : first ? *first : 0;
    return number ? &history->runs.at[number - 1] : NULL;
}

struct python_frames python_history_steady(const struct python_history *history, uint64_t call,
                                           struct python_frames later)
{
    const uint64_t *number = map_find(&history->outer_by_call, call);
    if (!number)
        return (struct python_frames){0};
    const struct outer_frames *outer = &history->outer.at[*number - 1];
    size_t most = later.len ? shared_with(outer, later) : STEADY_FRAMES_MAX, count = 0;
    while (count < most && outer->ages[count] == STEADY_AGE)
        count++;
    return (struct python_frames){outer->frames + STEADY_FRAMES_MAX - count, count};
}

void python_history_free(struct python_history *history)
{
    map_free(&history->runs_by_place);
    map_free(&history->outer_by_call);
    VEC_FREE(&history->runs);
    VEC_FREE(&history->frames);
    VEC_FREE(&history->outer);
}
