#include "count/bank.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "count/bracket.h"
#include "count/hardware.h"
#include "count/reading.h"
#include "count/user_page.h"
#include "event/netburst_driver.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses */
#define EACH_LEADER(leader, bank)                                                                \
    for (struct bank_counter *leader = (bank)->counters.at, *end_ = (bank)->end; leader != end_; \
         leader += leader->group_size)
/* NOLINTEND(bugprone-macro-parentheses) */

/* What read() gives for a group. */
struct group_values {
    uint64_t count, enabled_ns, running_ns, raw[];
};

/* Never reused, unlike a thread's id or address. 0 until the thread maps some pages. */
static __thread uint64_t this_thread __attribute__((tls_model("initial-exec")));

static void forget_this_thread(void)
{
    this_thread = 0;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_this_thread);
}

static uint64_t identify_this_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static uint64_t threads;
    pthread_once(&once, watch_forks);
    if (!this_thread)
        this_thread = __atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED);
    return this_thread;
}

bool bank_add(struct bank *bank, int fd, struct counter_role role)
{
    role.core_type = role.core_type <= CORE_TYPES_MAX ? role.core_type : 0;
    struct bank_counter counter = {.role = role, .fd = fd};
    if (role.share == SHARE_CORE_TYPE)
        VEC_EACH(earlier, &bank->counters)
            counter.repeats_time |= earlier->role.event == role.event;
    if (!VEC_TRY_PUSH(&bank->counters, counter)) {
        close(fd);
        return false;
    }
    bank->end = bank->counters.at + bank->counters.len;
    if (role.leads)
        bank->last_leader = bank->counters.len - 1;
    bank->counters.at[bank->last_leader].group_size++;
    bank->merges |= role.share != SHARE_WHOLE;
    bank->core_types |= role.core_type ? 1U << role.core_type : 0;
    return true;
}

static void unmap_group(struct bank_counter *group)
{
    for (size_t i = 0; i < group->group_size; i++) {
        if (group[i].page)
            munmap((void *)group[i].page, (size_t)getpagesize());
        group[i].page = NULL;
    }
}

static bool map_group(struct bank_counter *group)
{
    for (size_t i = 0; i < group->group_size; i++) {
        if (!group[i].role.in_hardware)
            return false;
        void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, group[i].fd, 0);
        if (page == MAP_FAILED)
            return false;
        group[i].page = page;
        page_begin(page); /* its first touch faults: let that be now */
    }
    return true;
}

void bank_map_pages(struct bank *bank)
{
    bank->owner = identify_this_thread();
    bank->mapped_in = getpid();
    EACH_LEADER(leader, bank)
        if (!map_group(leader))
            unmap_group(leader);
    const struct bank_counter *first = bank->counters.at;
    bank->is_one_paged_group = first && first->page && !bank->last_leader && !bank->merges;
}

/* An event's enabled time is that of the clocks, or else of its first core type. So those come on
 * last, go off first and are read first: the others then cover all of its time, and no gap passes
 * for multiplexing. */
int bank_switch(const struct bank *bank, bool on)
{
    int result = 0;
    bool backwards = on && bank->merges;
    for (size_t i = 0, count = bank->counters.len; i < count; i++) {
        const struct bank_counter *counter = &bank->counters.at[backwards ? count - 1 - i : i];
        /* prctl may have switched members off, so switching on takes in the whole group. */
        if (counter->role.leads &&
            ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                  on ? PERF_IOC_FLAG_GROUP : 0) < 0)
            result = -errno;
    }
    return result;
}

static inline bool may_use_pages(const struct bank *bank, const struct bank_counter *leader)
{
    return leader->page && bank->owner == this_thread;
}

/* A group moves on and off the hardware as one, so the leader's times stand for all. */
PAGE_INLINE bool read_pages(const struct bank_counter *group, struct group_values *values)
{
    const struct bank_counter *end = group + group->group_size;
    bool changed;
    do {
        uint32_t leader_sequence = page_begin(group->page);
        /* Times first: a virtual machine often lacks them, and traps each read of a counter. */
        if (!page_times(group->page, hardware_clock, &values->enabled_ns, &values->running_ns))
            return false;
        uint64_t *raw = values->raw;
        const struct bank_counter *member = group;
        do {
            const struct perf_event_mmap_page *page = member->page;
            uint32_t sequence;
            do {
                sequence = page_begin(page);
                if (!page_count(page, hardware_counter, raw))
                    return false;
            } while (page_changed(page, sequence));
            raw++;
        } while (++member != end);
        changed = page_changed(group->page, leader_sequence);
    } while (changed);
    return true;
}

static inline bool read_kernel(const struct bank_counter *group, struct group_values *values,
                               long *got)
{
    size_t size = sizeof *values + group->group_size * sizeof *values->raw;
#ifdef __clang_analyzer__ /* which does not see what assembly writes */
    memset(values, 0, size);
#endif
    *got = hardware_read_call(group->fd, values, size);
    return *got == (long)size;
}

/* ECHILD lasts while an exiting child's copy of the group is being taken apart. No bytes at all
 * mean a pinned group that found no counter, which its status says well enough. */
static __attribute__((cold)) int recover(const struct bank_counter *group,
                                         struct group_values *values, long got)
{
    for (int tries = 0; got == -ECHILD && tries < 1000; tries++) {
        nanosleep(&(struct timespec){.tv_nsec = tries * 1000L}, NULL);
        if (read_kernel(group, values, &got))
            return 0;
    }
    memset(values, 0, sizeof *values + group->group_size * sizeof *values->raw);
    return got < 0 ? (int)got : got ? -EIO : 0;
}

PAGE_INLINE void read_group(const struct bank *bank, const struct bank_counter *group,
                            struct group_values *values, int *result)
{
    long got;
    if (may_use_pages(bank, group) && read_pages(group, values))
        return;
    if (unlikely(!read_kernel(group, values, &got))) {
        int failure = recover(group, values, got);
        *result = failure ? failure : *result;
    }
}

/* Room for any group of the bank, and no more: untouched stack would fault inside a region. */
#define STACK_VALUES(bank)                         \
    __builtin_alloca(sizeof(struct group_values) + \
                     MIN((bank)->counters.len, GROUP_MAX + BRACKET_EVENTS_MAX) * 8)

bool bank_has_partial_copy(const struct bank *bank)
{
    struct group_values *values = STACK_VALUES(bank);
    long got;
    EACH_LEADER(group, bank)
        if (!read_kernel(group, values, &got) && got == -ECHILD)
            return true;
    return false;
}

/* The time that the task has spent on each core type. */
struct core_type_times {
    uint64_t on[1 + CORE_TYPES_MAX], total;
    uint32_t known; /* a bit for each */
};

static void read_clock(struct core_type_times *times, unsigned type,
                       const struct group_values *values)
{
    times->on[type] = values->running_ns;
    times->total += values->running_ns;
    times->known |= values->enabled_ns ? 1U << type : 0;
}

/* A task's enabled time goes on while it is on other core types. The time on this one is known in
 * two ways, and the lesser is taken: counters are switched a moment apart. */
static uint64_t enabled_on(const struct core_type_times *times, unsigned type,
                           const struct tacho_reading *part)
{
    uint64_t not_elsewhere = saturating_subtract(part->enabled_ns, times->total - times->on[type]);
    uint64_t here = times->known >> type & 1 ? times->on[type] : UINT64_MAX;
    return MAX(part->running_ns, MIN(here, not_elsewhere));
}

/* One type can do without a clock, as it has the time that is left. */
static bool tell_enough(const struct core_type_times *times, const struct bank *bank)
{
    uint32_t unknown = bank->core_types & ~times->known;
    return times->known && !(unknown & (unknown - 1));
}

/* Without clocks the types are taken as one, which is exact unless someone else takes counters. */
static void add_raw(struct tacho_reading *sum, const struct bank_counter *counter,
                    const struct tacho_reading *part)
{
    sum->raw += part->raw;
    sum->enabled_ns += counter->repeats_time ? 0 : part->enabled_ns;
    sum->running_ns = MIN(sum->running_ns + part->running_ns, sum->enabled_ns);
    sum->flags = part->flags;
    reading_settle(sum);
}

/* `times` is NULL for want of clocks. */
static void merge(struct tacho_reading *sum, const struct bank_counter *counter,
                  struct tacho_reading part, const struct core_type_times *times)
{
    const struct counter_role *role = &counter->role;
    if (times && role->core_type) {
        part.enabled_ns = enabled_on(times, role->core_type, &part);
    } else if (role->share == SHARE_CORE_TYPE) {
        add_raw(sum, counter, &part);
        return;
    } else if (role->share == SHARE_SOME_TYPES) {
        part.enabled_ns = part.running_ns;
    } else if (role->share == SHARE_IF_SOUND &&
               netburst_count_is_spoiled(part.raw, part.running_ns)) {
        part.raw = part.running_ns = 0;
        part.flags |= TACHO_READING_SPOILED;
    }
    reading_settle(&part);
    if (role->core_type == 1)
        reading_mark_as_first_type(&part);
    if (part.status == TACHO_COUNTED && !(sum->status | sum->flags | sum->enabled_ns | sum->raw))
        *sum = part; /* the first, and often the only one */
    else
        reading_add(sum, &part);
}

int bank_accumulate(const struct bank *bank, struct tacho_reading *readings)
{
    struct group_values *values = STACK_VALUES(bank);
    struct core_type_times times = {0};
    int result = 0;
    EACH_LEADER(group, bank) {
        read_group(bank, group, values, &result);
        if (group->role.share == SHARE_CLOCK)
            read_clock(&times, group->role.core_type, values);
        for (size_t i = 0; i < group->group_size; i++)
            if (group[i].role.event != NOT_IN_SET)
                merge(&readings[group[i].role.event], &group[i],
                      (struct tacho_reading){.raw = values->raw[i],
                                             .enabled_ns = values->enabled_ns,
                                             .running_ns = values->running_ns,
                                             .flags = group[i].role.flags},
                      tell_enough(&times, bank) ? &times : NULL);
    }
    return result;
}

static __attribute__((noinline)) int read_groups(const struct bank *bank,
                                                 struct tacho_reading *readings, size_t count)
{
    if (unlikely(bank->merges)) {
        memset(readings, 0, count * sizeof *readings);
        return bank_accumulate(bank, readings);
    }
    struct group_values *values = STACK_VALUES(bank);
    int result = 0;
    EACH_LEADER(group, bank) {
        read_group(bank, group, values, &result);
        uint64_t enabled_ns = values->enabled_ns, running_ns = values->running_ns;
        for (size_t i = 0, size = group->group_size; i < size; i++) {
            if (group[i].role.event == NOT_IN_SET)
                continue;
            struct tacho_reading *reading = &readings[group[i].role.event];
            *reading = (struct tacho_reading){.raw = values->raw[i],
                                              .enabled_ns = enabled_ns,
                                              .running_ns = running_ns,
                                              .flags = group[i].role.flags};
            reading_settle(reading);
        }
    }
    return result;
}

/* The common case of read_pages(), straight into the readings and with no call or stack: a group
 * that has always had its counters, and whose pages hold still. */
PAGE_INLINE bool read_exact_pages(const struct bank_counter *group, struct tacho_reading *readings)
{
    const struct perf_event_mmap_page *leader = group->page;
    uint32_t leader_sequence = page_begin(leader);
    uint64_t enabled_ns, running_ns;
    if (unlikely(!page_times(leader, hardware_clock, &enabled_ns, &running_ns) ||
                 running_ns != enabled_ns))
        return false;
    const struct bank_counter *member = group, *end = group + group->group_size;
    do {
        const struct perf_event_mmap_page *page = member->page;
        uint32_t sequence = page_begin(page);
        uint64_t count;
        if (!page_count(page, hardware_counter, &count) || page_changed(page, sequence))
            return false;
        readings[member->role.event] = (struct tacho_reading){.value = count,
                                                              .raw = count,
                                                              .enabled_ns = enabled_ns,
                                                              .running_ns = running_ns,
                                                              .status = TACHO_COUNTED,
                                                              .flags = member->role.flags};
    } while (++member != end);
    return !page_changed(leader, leader_sequence);
}

int bank_read(const struct bank *bank, struct tacho_reading *readings, size_t count)
{
    if (bank->is_one_paged_group && likely(bank->owner == this_thread) &&
        likely(read_exact_pages(bank->counters.at, readings)))
        return 0;
    return read_groups(bank, readings, count);
}

enum tacho_read_path bank_read_path(const struct bank *bank, size_t event)
{
    struct group_values *values = STACK_VALUES(bank);
    enum tacho_read_path path = TACHO_READ_NONE;
    EACH_LEADER(group, bank)
        for (size_t i = 0; i < group->group_size; i++) {
            if (group[i].role.event != event)
                continue;
            if (!may_use_pages(bank, group) || !read_pages(group, values))
                return TACHO_READ_SYSCALL;
            path = TACHO_READ_USER;
        }
    return path;
}

void bank_close(struct bank *bank)
{
    if (bank->mapped_in && bank->mapped_in == getpid())
        EACH_LEADER(leader, bank)
            unmap_group(leader);
    /* Members first: closing a leader makes the kernel regroup those that are left. */
    while (bank->counters.len)
        close(bank->counters.at[--bank->counters.len].fd);
    VEC_FREE(&bank->counters);
    *bank = (struct bank){0};
}
