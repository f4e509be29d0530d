#include "run/target/task_log.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "run/target/side_ring.h"
#include "support/bytes.h"
#include "support/map.h"

enum { RING_SIZE = 32 * 1024 };

struct cpu_log {
    struct side_ring ring;
    int fd;
};

struct task_log {
    VEC(struct cpu_log) cpus;
    VEC(struct task) tasks;
    struct map by_id; /* the index + 1 */
};

struct task_news {
    struct perf_event_header header;
    uint64_t time;
    pid_t pid, tid, parent;
    char name[16];
};

size_t task_log_find(const struct task_log *log, pid_t tid)
{
    const uint64_t *found = map_find(&log->by_id, (uint64_t)tid);
    return found ? *found - 1 : NO_TASK;
}

const struct task *task_log_at(const struct task_log *log, size_t index)
{
    return index < log->tasks.len ? &log->tasks.at[index] : NULL;
}

static struct task *give_id(struct task_log *log, size_t index, pid_t tid)
{
    log->tasks.at[index].earlier = task_log_find(log, tid);
    *map_at(&log->by_id, (uint64_t)tid) = index + 1;
    return &log->tasks.at[index];
}

static struct task *add(struct task_log *log, pid_t pid, pid_t tid)
{
    VEC_PUSH(&log->tasks, {.pid = pid, .tid = tid});
    return give_id(log, log->tasks.len - 1, tid);
}

int task_log_open(struct task_log **out, struct run *run, bool (*news)(void *context),
                  void *context)
{
    struct task_log *log = *out = NEW(struct task_log);
    add(log, run_command_pid(run), run_command_pid(run));
    struct run_sites sites = run_sites(run, true);
    int result = 0;
    VEC_EACH(site, &sites.list) {
        struct perf_event_attr attr = side_event();
        attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = true;
        attr.watermark = attr.wakeup_watermark = 1;
        attr.sample_type = PERF_SAMPLE_TIME;
        struct cpu_log cpu = {.fd = event_site_open(&site->ungated, &attr, -1)};
        result = cpu.fd < 0 ? cpu.fd : side_ring_map(&cpu.ring, cpu.fd, RING_SIZE, SIDE_RING_WAITS);
        VEC_PUSH(&log->cpus, cpu);
        if (result < 0)
            break;
        run_watch(run, cpu.fd, news, context);
    }
    VEC_FREE(&sites.list);
    return result;
}

void task_log_close(struct task_log *log)
{
    if (!log)
        return;
    VEC_EACH(cpu, &log->cpus) {
        close_fd(&cpu->fd);
        side_ring_unmap(&cpu->ring);
    }
    VEC_FREE(&log->cpus);
    VEC_FREE(&log->tasks);
    map_free(&log->by_id);
    free(log);
}

static bool take_news(struct side_ring *ring, uint64_t head, struct task_news *news)
{
    uint8_t record[64] = {0};
    if (!side_ring_take(ring, head, record, sizeof record))
        return false;
    struct cursor in = cursor_over(record, sizeof record);
    *news = (struct task_news){0};
    take_into(&in, &news->header, sizeof news->header);
    news->pid = (pid_t)take_u32(&in);
    if (news->header.type == PERF_RECORD_COMM) {
        news->tid = (pid_t)take_u32(&in);
        snprintf(news->name, sizeof news->name, "%.*s", (int)sizeof news->name - 1,
                 take_string(&in));
    } else {
        take_u32(&in); /* the parent's process */
        news->tid = (pid_t)take_u32(&in);
        news->parent = (pid_t)take_u32(&in);
    }
    memcpy(&news->time, record + MIN(news->header.size - 8U, sizeof record - 8), sizeof news->time);
    return true;
}

static int by_time(const void *left, const void *right)
{
    const struct task_news *a = left, *b = right;
    return COMPARE(a->time, b->time);
}

/* Rings are read one after another, so a thread's later news may come before that of its birth. */
static struct task *task_of(struct task_log *log, const struct task_news *news)
{
    size_t index = task_log_find(log, news->tid);
    struct task *task = index == NO_TASK ? NULL : &log->tasks.at[index];
    if (task && (!task->ended || (news->header.type == PERF_RECORD_FORK && !*task->name)))
        return task;
    /* The thread that called exec has outlived the others, and has the first one's id. */
    if (task && news->header.type == PERF_RECORD_COMM &&
        news->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        for (size_t i = log->tasks.len; i-- > 0;)
            if (log->tasks.at[i].pid == news->pid && !log->tasks.at[i].ended)
                return give_id(log, i, news->tid);
    return add(log, news->pid, news->tid);
}

void task_log_update(struct task_log *log, void (*ended)(void *context, size_t index),
                     void *context)
{
    VEC(struct task_news) all = {0};
    VEC_EACH(cpu, &log->cpus) {
        uint64_t head = side_ring_head(&cpu->ring);
        for (struct task_news news; take_news(&cpu->ring, head, &news);)
            if (news.header.type != PERF_RECORD_LOST)
                VEC_PUSH(&all, news);
    }
    VEC_SORT(&all, by_time);
    VEC_EACH(news, &all) {
        struct task *task = task_of(log, news);
        const struct task *parent = task_log_at(log, task_log_find(log, news->parent));
        if (news->header.type == PERF_RECORD_COMM) {
            memcpy(task->name, news->name, sizeof task->name);
        } else if (news->header.type == PERF_RECORD_EXIT) {
            task->ended = true;
            ended(context, (size_t)(task - log->tasks.at));
        } else if (parent && !*task->name) {
            memcpy(task->name, parent->name, sizeof task->name);
        }
    }
    VEC_FREE(&all);
}
