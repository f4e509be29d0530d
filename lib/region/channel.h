/* The tool's end of its link to libtacho in the measured program, its threads and its children.
 *
 * The program finds the channel through one environment entry or its ancestry, and holds no
 * descriptor for it. The memory that they share is made when a program first asks for it, so a run
 * without regions pays for one socket. The program can overwrite that memory: nothing read from it
 * is trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "count/set.h"
#include "region/limits.h"
#include "region/snapshot.h"
#include "region/trace.h"

struct channel;

/* One for each run. Regions do nothing until channel_count() or channel_trace() is called, which
 * must be before the first channel_serve(). */
int channel_open(struct channel **out, struct tacho_error *error);
void channel_close(struct channel *channel);

/* "NAME=VALUE", to add to the command's environment. */
const char *channel_environment(const struct channel *channel);

/* Regions count the events of `set`, encoded and grouped as they are there. It must outlast the
 * last snapshot. duration_time gives a region's wall time; uncore events are unsupported.
 * If the set may yield its counters to the regions, see region_snapshot_make_up(). */
void channel_count(struct channel *channel, const struct counter_set *set, bool may_yield);

/* Regions leave timestamped edges. */
void channel_trace(struct channel *channel);

/* Call channel_serve() whenever this can be read: the program is waiting. It never blocks.
 * `switch_gate` is called for tacho_enable() and tacho_disable(), which return after it has.
 * True if the program has called tacho_snapshot(). */
int channel_fd(const struct channel *channel);
bool channel_serve(struct channel *channel, void (*switch_gate)(void *context, bool open),
                   void *context);

/* Call it whenever the gate moves, for whatever reason. A new channel takes it to be open. */
void channel_gate_moved(struct channel *channel, bool open);

/* Now, if the gate is open. Any thread may ask. */
uint64_t channel_last_open_ns(const struct channel *channel);

/* Whether a program has come to its first region. */
bool channel_is_used(const struct channel *channel);

/* At any time. After channel_trace() it holds only notes. Fails only for want of memory. */
int channel_snapshot(const struct channel *channel, struct region_snapshot *snapshot);

/* Hands over the edges made since the last call. Each thread's come in order and well nested,
 * unless the program has damaged them; an unclosed region has no end. Threads are not ordered
 * against each other. Each call of `take` has one thread's. Call it about every 100 ms and after
 * the run. One thread at a time may drain, and it need not be the one that serves. */
void channel_drain(struct channel *channel,
                   void (*take)(void *context, const struct region_edge *edges, size_t count),
                   void *context);

/* 0 if the program has overwritten the count, of which channel_snapshot() tells. */
uint64_t channel_lost_edges(const struct channel *channel);

/* For a region that an edge has named. */
void channel_region_name(const struct channel *channel, uint32_t region,
                         char name[REGION_NAME_MAX + 1]);
