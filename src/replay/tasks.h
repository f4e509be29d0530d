/* The names of a recording's threads as they change. All zero is empty. */
#pragma once

#include "perfdata/decode.h"
#include "support/intern.h"

/* A thread under one name, in one cgroup. */
struct named_thread {
    uint32_t pid, tid;
    const char *comm;
    uint64_t cgroup; /* or 0 */
};

struct tasks {
    struct interner comms, threads;
    struct map by_tid;
};

void tasks_rename(struct tasks *tasks, uint32_t tid, const char *comm);
void tasks_fork(struct tasks *tasks, const struct task_record *fork);

/* Numbers threads from 0 as they are first asked for. */
uint32_t tasks_number(struct tasks *tasks, uint32_t pid, uint32_t tid);

/* The number of that thread from now on, as it is in this cgroup. */
uint32_t tasks_move(struct tasks *tasks, uint32_t number, uint64_t cgroup);

static inline const struct named_thread *tasks_thread(const struct tasks *tasks, uint32_t number)
{
    return tasks->threads.items.at[number].bytes;
}

void tasks_free(struct tasks *tasks);
