#include "record/outsiders.h"

#include "base/clock.h"
#include "record/synthesize.h"
#include "run/target/threads.h"

#define LOOK_AHEAD_NS (30 * NS_PER_MS)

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
        map_at(&outsiders->described, task.tid);
}

/* What is there now comes last, and so wins. */
void outsiders_describe(struct outsiders *outsiders, const struct sampler *sampler,
                        const struct origin *origin, struct bytes *out)
{
    if (!origin->tid || origin->tid == NO_ID || map_find(&outsiders->described, origin->tid))
        return;
    const uint64_t *kept = map_find(&outsiders->kept, origin->pid);
    if (kept) {
        struct bytes *records = (struct bytes *)*kept;
        put_bytes(out, records->at, records->len);
        records->len = 0;
    }
    synthesize_process(out, sampler, (pid_t)origin->pid);
    map_at(&outsiders->described, origin->tid);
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
