/* Follows a recording's region edges, to know which regions are open on each thread. Edges arrive
 * ahead of the samples, so they wait here until a thread's time reaches them. All zero is empty. */
#pragma once

#include "perfdata/extras.h"
#include "region/limits.h"
#include "support/intern.h"

#define NO_REGION UINT32_MAX

struct region_call {
    uint32_t pid, tid;
    uint32_t name; /* in `names` */
    uint32_t path;
    uint64_t start, end;
};

/* A region within those around it. */
struct region_path {
    uint32_t name, parent;
};

struct replayed_thread {
    VEC(struct region_call) open; /* the outermost first */
    VEC(struct recorded_edge) waiting;
    size_t applied;
    uint32_t pid, tid;
    uint32_t too_deep; /* calls past REGION_DEPTH_MAX, which count as their parent */
};

struct regions {
    struct interner names, paths;
    struct map name_of_id, thread_of_tid;
    VEC(struct replayed_thread) threads;

    /* Unless NULL, told of each call as it ends. */
    void (*on_call)(void *context, const struct region_call *call);
    void *context;
    bool tells_unclosed; /* also of those never left, as if they ended with their thread */
};

/* Takes EXTRA_REGION and EXTRA_EDGES. No sample older than `now` is still to come. */
void regions_take(struct regions *regions, struct extra *extra, uint64_t now);

/* Brings a thread up to a time. NULL if it never had a region. */
const struct replayed_thread *regions_at(struct regions *regions, uint32_t tid, uint64_t time);

/* At an exit or an exec. */
void regions_end_thread(struct regions *regions, uint32_t tid, uint64_t time);

/* At the end of the recording. */
void regions_end_all(struct regions *regions, uint64_t time);

static inline const struct region_path *region_path(const struct regions *regions, uint32_t path)
{
    return regions->paths.items.at[path].bytes;
}

void regions_free(struct regions *regions);
