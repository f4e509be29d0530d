/* Follows a recording's region edges, to know which regions are open on each thread. Edges arrive
 * ahead of the samples, so they wait here until a thread's time reaches them. All zero is empty. */
#pragma once

#include "perfdata/extras.h"
#include "perfdata/source.h"
#include "region/limits.h"
#include "support/intern.h"

#define NO_REGION UINT32_MAX

struct region_call {
    uint32_t pid, tid;
    uint32_t name; /* in `names` */
    uint32_t path;
    uint64_t start, end;
    bool is_reentered;  /* most likely its end was forgotten */
    bool is_unfinished; /* `end` is that of its thread or its window */
    bool is_resumed;    /* from an earlier window */
};

/* A region within those around it. */
struct region_path {
    uint32_t name, parent;
};

struct replayed_thread {
    VEC(struct region_call) open; /* the outermost first */
    VEC(struct recorded_edge) waiting;
    size_t applied;
    uint64_t last_edge_ns, unsampled_until_ns;
    uint32_t pid, tid;
    uint32_t too_deep; /* calls past REGION_DEPTH_MAX, which count as their parent */
};

struct regions {
    struct interner names, paths;
    struct map name_of_id, thread_of_tid;
    VEC(struct replayed_thread) threads;
    VEC(struct region_call) cut; /* open at the end of a window, and not met again */
    struct window_seam seam;

    /* Unless NULL, told of each call as it ends. */
    void (*on_call)(void *context, const struct region_call *call);
    void *context;
    bool tells_unclosed; /* also of those never left, as if they ended with their thread */
};

/* Takes EXTRA_REGION and EXTRA_EDGES. No sample older than `now` is still to come. */
void regions_take(struct regions *regions, struct extra *extra, uint64_t now);

/* Brings a thread up to a time. NULL if it never had a region. */
const struct replayed_thread *regions_at(struct regions *regions, uint32_t tid, uint64_t time);

static inline uint32_t innermost_region(const struct replayed_thread *thread)
{
    return thread && thread->open.len ? thread->open.at[thread->open.len - 1].path : NO_REGION;
}

/* A path that stands for whichever regions within `parent` had the CPU time without samples. */
uint32_t regions_unsampled_path(struct regions *regions, uint32_t parent);

/* For a thread's CPU time without samples, which is told of late: it was spent at any time since
 * the last such, or else within `span`. Gives its path, and the thread with just those calls that
 * were open all the while. */
uint32_t regions_place_unsampled(struct regions *regions, uint32_t tid, struct extra_span span,
                                 struct replayed_thread *throughout);

/* At an exit or an exec. */
void regions_end_thread(struct regions *regions, uint32_t tid, uint64_t time);

/* At the end of a window. The next one begins again the calls that are open at its start. */
void regions_end_window(struct regions *regions, struct window_seam seam);

/* At the end of the recording. */
void regions_end_all(struct regions *regions, uint64_t time);

static inline const struct region_path *region_path(const struct regions *regions, uint32_t path)
{
    return regions->paths.items.at[path].bytes;
}

void regions_free(struct regions *regions);
