#include "region/leaders.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

/* In place of a record's tallies, each is a descriptor and the low half of its event's id. */
struct leader {
    uint32_t fd, id;
};

static size_t room_for_leaders(const struct region_memory *memory)
{
    return (record_size(memory) - sizeof(struct region_record)) / sizeof(struct leader);
}

static uint32_t event_id(int fd)
{
    uint64_t id = 0;
    ioctl(fd, PERF_EVENT_IOC_ID, &id);
    return (uint32_t)id;
}

void leaders_publish(struct region_record *record, const struct region_memory *memory,
                     const struct bank *bank)
{
    struct leader *leaders = (void *)record->tallies;
    size_t count = 0;
    VEC_EACH(counter, &bank->counters) {
        if (counter->role.leads && count == room_for_leaders(memory))
            return;
        if (counter->role.leads)
            leaders[count++] = (struct leader){(uint32_t)counter->fd, event_id(counter->fd)};
    }
    PUBLISH(record->calls, count + 1);
}

/* In the order of bank_switch(). The id tells whether a descriptor is still what it was. */
static bool switch_thread(const struct region_record *record, const struct region_memory *memory,
                          bool on)
{
    uint64_t count = ACQUIRE(record->calls) - 1;
    if (count > room_for_leaders(memory))
        return false;
    int process = (int)syscall(SYS_pidfd_open, LOAD(record->pid), 0);
    if (process < 0)
        return errno == ESRCH;
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        struct leader leader = ((const struct leader *)record->tallies)[on ? count - 1 - i : i];
        int fd = (int)syscall(SYS_pidfd_getfd, process, leader.fd, 0);
        done = fd >= 0 && leader.id && event_id(fd) == leader.id &&
               ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                     on ? PERF_IOC_FLAG_GROUP : 0) == 0;
        close_fd(&fd);
    }
    close_fd(&process);
    return done;
}

/* A thread's THREAD_LEADERS record comes before its others. */
static bool switch_threads(const struct region_memory *memory, bool on, pid_t mover)
{
    VEC(pid_t) inside = {0};
    bool done = true;
    for (size_t i = MIN(LOAD(memory->header->records_used), record_capacity(memory)); i-- > 0;) {
        const struct region_record *record = record_at(memory, i);
        if (!ACQUIRE(record->seal))
            continue;
        bool of_process = LOAD(record->region) == PROCESS_LEADERS;
        if (of_process)
            done &= switch_thread(record, memory, on);
        if (of_process || LOAD(record->tid) == mover || LOAD(record->whole_process))
            continue;
        bool has_leaders = LOAD(record->region) == THREAD_LEADERS;
        if (!has_leaders && !LOAD(record->open))
            continue;
        pid_t tid = LOAD(record->tid), *known = NULL;
        VEC_EACH(other, &inside)
            known = *other == tid ? other : known;
        if (has_leaders && known) {
            done &= switch_thread(record, memory, on);
            *known = inside.at[--inside.len];
        } else if (!has_leaders && !known) {
            done &= VEC_TRY_PUSH(&inside, tid);
        }
    }
    done &= !inside.len;
    VEC_FREE(&inside);
    return done;
}

void leaders_move_gate(const struct region_memory *memory, bool open, pid_t mover)
{
    memory_move_gate(memory, open);
    if (memory->mode == MODE_COUNT && !switch_threads(memory, open, mover))
        memory_count_loss(memory, LOSS_SWITCHES);
}
