#include "record/outsiders.h"

#include "base/clock.h"
#include "perfdata/encode.h"
#include "record/synthesize.h"
#include "run/target/threads.h"

#define LOOK_AHEAD_NS (30 * NS_PER_MS)

/* A value of `described`. */
union described_thread {
    uint64_t packed;
    struct {
        uint32_t outside_pid;  /* 0 for one that is recorded */
        uint32_t rounds_ended; /* from 1, once it is known to have ended */
    };
};

static union described_thread *described_at(struct outsiders *outsiders, uint32_t tid)
{
    return (union described_thread *)map_at(&outsiders->described, tid);
}

static int nearest_first(const void *a, const void *b, void *to)
{
    return COMPARE(abs(*(const pid_t *)a - *(pid_t *)to), abs(*(const pid_t *)b - *(pid_t *)to));
}

void outsiders_look_ahead(struct outsiders *outsiders, const struct sampler *sampler, pid_t pid)
{
    struct id_list all = {0};
    all_processes(&all);
    if (all.ids.len)
        qsort_r(all.ids.at, all.ids.len, sizeof *all.ids.at, nearest_first, &pid);
    uint64_t deadline = clock_now_ns() + LOOK_AHEAD_NS;
    enum { NEAREST = 16 }; /* however slow the machine */
    for (size_t i = 0; i < all.ids.len && (i < NEAREST || clock_now_ns() < deadline); i++) {
        if (map_find(&outsiders->described, (uint64_t)all.ids.at[i]))
            continue;
        struct bytes *records = NEW(struct bytes);
        synthesize_process(records, sampler, all.ids.at[i]);
        *map_at(&outsiders->kept, (uint64_t)all.ids.at[i]) = (uintptr_t)records;
    }
    VEC_FREE(&all.ids);
}

void outsiders_follow(struct outsiders *outsiders, const void *record)
{
    uint32_t type = record_header(record).type;
    struct comm_record comm;
    struct task_record task;
    if (type == PERF_RECORD_COMM && decode_comm(record, &comm))
        map_at(&outsiders->described, comm.tid);
    else if (type == PERF_RECORD_FORK && decode_task(record, &task))
        *described_at(outsiders, task.tid) = (union described_thread){0};
    else if (type == PERF_RECORD_EXIT && decode_task(record, &task))
        *described_at(outsiders, task.tid) = (union described_thread){.rounds_ended = 1};
}

/* What is there now comes last, and so wins. */
void outsiders_describe(struct outsiders *outsiders, const struct sampler *sampler,
                        const struct origin *origin, struct bytes *out)
{
    if (!origin->tid || origin->tid == NO_ID || map_find(&outsiders->described, origin->tid))
        return;
    size_t at = out->len;
    const uint64_t *kept = map_find(&outsiders->kept, origin->pid);
    if (kept) {
        struct bytes *records = (struct bytes *)*kept;
        put_bytes(out, records->at, records->len);
        records->len = 0;
    }
    synthesize_process(out, sampler, (pid_t)origin->pid);
    described_at(outsiders, origin->tid)->outside_pid = origin->pid;
    for (struct comm_record comm; at < out->len; at += record_header(out->at + at).size)
        if (record_header(out->at + at).type == PERF_RECORD_COMM &&
            decode_comm(out->at + at, &comm))
            described_at(outsiders, comm.tid)->outside_pid = comm.pid;
}

/* The records lag behind /proc, so an outsider's end is put off by one round. */
void outsiders_forget_ended(struct outsiders *outsiders, const struct sampler *sampler,
                            uint64_t time, struct id_list *forgotten, struct bytes *out)
{
    struct map_slot entry;
    struct origin origin = sampler_origin(sampler, 0);
    origin.time = time;
    for (size_t at = 0; map_next(&outsiders->described, &at, &entry);) {
        origin.tid = (uint32_t)entry.key;
        union described_thread *thread = described_at(outsiders, origin.tid);
        origin.pid = thread->outside_pid;
        if (!thread->rounds_ended)
            thread->rounds_ended = origin.pid && thread_has_ended((pid_t)origin.tid);
        else if (origin.pid)
            encode_exit(out, &sampler->request.tracking.attr, &origin);
        else if (thread->rounds_ended++ > 1)
            VEC_PUSH(&forgotten->ids, (pid_t)origin.tid);
    }
    VEC_EACH(tid, &forgotten->ids)
        map_remove(&outsiders->described, (uint64_t)*tid);
}

void outsiders_free(struct outsiders *outsiders)
{
    MAP_EACH(struct bytes, records, &outsiders->kept) {
        VEC_FREE(records);
        free(records);
    }
    map_free(&outsiders->kept);
    map_free(&outsiders->described);
}
