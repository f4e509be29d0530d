/* The groups that are open at one site, and the two ways of reading them. No policy lives here:
 * counter sets and regions decide what to open, and hand over the descriptors. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <tacho/counters.h>

#include "base/vec.h"

enum { GROUP_MAX = 256 }; /* members; a read takes 8 bytes of stack for each */

#define BANK_READ_FORMAT \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

#define NOT_IN_SET UINT32_MAX

/* How a counter's count goes into its event's reading. */
enum counter_share {
    SHARE_WHOLE,      /* it is the event's only counter at this site */
    SHARE_BOX,        /* one of several, each scaled by itself */
    SHARE_CORE_TYPE,  /* one of several that take turns, and together cover the task's time */
    SHARE_SOME_TYPES, /* likewise, but some CPUs have no counter: only clocks can scale it */
    SHARE_CLOCK, /* of no event: it is pinned, so it runs whenever the task is on its core type */
    SHARE_IF_SOUND, /* whole, from a driver that can spoil it */
};

enum { CORE_TYPES_MAX = 8 };

/* What a counter stands for. Regions get these through shared memory. */
struct counter_role {
    uint32_t event;    /* its place among the readings, or NOT_IN_SET for one that nobody wrote */
    uint32_t flags;    /* of its readings */
    uint8_t share;     /* enum counter_share */
    bool leads;        /* it starts a group */
    bool in_hardware;  /* a user page can serve it */
    uint8_t core_type; /* from 1 on a hybrid CPU; otherwise 0 */
};

struct bank_counter {
    const struct perf_event_mmap_page *page; /* set for all of a group, or for none */
    struct counter_role role;
    int fd;
    uint32_t group_size; /* in a leader */
    bool repeats_time;   /* an earlier core type has brought this event's enabled time */
};

/* All zero is empty. */
struct bank {
    VEC(struct bank_counter) counters; /* each leader is followed by its members */
    struct bank_counter *end;
    size_t last_leader;
    bool merges;         /* some counter is only a part of its event */
    uint32_t core_types; /* a bit for each that has counters here */
    bool is_one_paged_group;
    uint64_t owner;  /* the thread that may use the pages */
    pid_t mapped_in; /* a forked child does not have them */
};

/* Takes the descriptor, which must have BANK_READ_FORMAT; without memory, closes it and fails.
 * Clocks must come first. */
bool bank_add(struct bank *bank, int fd, struct counter_role role);

/* For a bank that counts the calling thread: lets that thread read without a system call. */
void bank_map_pages(struct bank *bank);

int bank_switch(const struct bank *bank, bool on);

/* Sets the readings of the events that have a counter here, and may zero the rest of the `count`.
 * A group that cannot be read is not counted, and its errno is returned. */
int bank_read(const struct bank *bank, struct tacho_reading *readings, size_t count);

/* The same, but adds to the readings. */
int bank_accumulate(const struct bank *bank, struct tacho_reading *readings);

/* Whether a task that started while a group was opened has inherited only a part of it. The group
 * cannot be read for as long as that task lives. */
bool bank_has_partial_copy(const struct bank *bank);

enum tacho_read_path bank_read_path(const struct bank *bank, size_t event);

void bank_close(struct bank *bank);
