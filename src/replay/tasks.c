#include "replay/tasks.h"

#include <stdio.h>

/* A value of by_tid. Both count from 1, so that 0 is "not yet". */
union packed_task {
    uint64_t packed;
    struct {
        uint32_t comm, thread;
    };
};

static union packed_task task_of(const struct tasks *tasks, uint32_t tid)
{
    const uint64_t *packed = map_find(&tasks->by_tid, tid);
    return (union packed_task){.packed = packed ? *packed : 0};
}

void tasks_rename(struct tasks *tasks, uint32_t tid, const char *comm)
{
    *map_at(&tasks->by_tid, tid) =
        (union packed_task){.comm = intern(&tasks->comms, comm) + 1}.packed;
}

void tasks_fork(struct tasks *tasks, const struct task_record *fork)
{
    /* A task that was there already is named by a COMM, which may have come first. */
    if (fork->was_running && task_of(tasks, fork->tid).comm)
        return;
    union packed_task child = {.comm = task_of(tasks, fork->parent_tid).comm};
    *map_at(&tasks->by_tid, fork->tid) = child.packed;
}

/* perf's names for threads that were never given one. */
static uint32_t default_comm(struct tasks *tasks, uint32_t tid)
{
    char name[16];
    snprintf(name, sizeof name, ":%d", (int)tid);
    return intern(&tasks->comms, tid ? name : "swapper");
}

uint32_t tasks_number(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    union packed_task task = task_of(tasks, tid);
    if (task.thread && tasks_thread(tasks, task.thread - 1)->pid == pid)
        return task.thread - 1;
    uint32_t comm = task.comm ? task.comm - 1 : default_comm(tasks, tid);
    struct named_thread thread = {pid, tid, .comm = interned_text(&tasks->comms, comm)};
    task.thread = intern_bytes(&tasks->threads, &thread, sizeof thread) + 1;
    *map_at(&tasks->by_tid, tid) = task.packed;
    return task.thread - 1;
}

uint32_t tasks_move(struct tasks *tasks, uint32_t number, uint64_t cgroup)
{
    struct named_thread thread = *tasks_thread(tasks, number);
    if (thread.cgroup == cgroup)
        return number;
    thread.cgroup = cgroup;
    union packed_task task = task_of(tasks, thread.tid);
    task.thread = intern_bytes(&tasks->threads, &thread, sizeof thread) + 1;
    *map_at(&tasks->by_tid, thread.tid) = task.packed;
    return task.thread - 1;
}

void tasks_free(struct tasks *tasks)
{
    interner_free(&tasks->comms);
    interner_free(&tasks->threads);
    map_free(&tasks->by_tid);
}
