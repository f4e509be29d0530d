#include "region/process.h"

#include <dirent.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "region/leaders.h"
#include "region/recipes.h"
#include "region/tally.h"

enum { LISTINGS_MAX = 32 };

struct process_banks {
    VEC(struct bank) list;
    bool tried;
    bool usable; /* published once the list is whole */
};

struct thread_ids {
    VEC(pid_t) list;
};

static struct process_state {
    pthread_mutex_t opening;
    struct process_banks banks[2];
    uint64_t gate; /* as last followed */
    char *presences;
    size_t presences_size;
} process = {.opening = PTHREAD_MUTEX_INITIALIZER};

static void close_banks(struct process_banks *banks)
{
    VEC_EACH(bank, &banks->list)
        bank_close(bank);
    VEC_FREE(&banks->list);
}

static struct bank *add_bank(struct process_banks *banks)
{
    return VEC_TRY_PUSH(&banks->list, (struct bank){0}) ? &banks->list.at[banks->list.len - 1]
                                                        : NULL;
}

static int list_threads(struct thread_ids *threads)
{
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return -errno;
    bool room = true;
    uint64_t tid;
    threads->list.len = 0;
    for (const struct dirent *entry; room && (entry = readdir(folder));)
        if (text_to_u64(entry->d_name, &tid))
            room = VEC_TRY_PUSH(&threads->list, (pid_t)tid);
    closedir(folder);
    return room ? 0 : -ENOMEM;
}

static bool has_thread(const struct thread_ids *threads, pid_t tid)
{
    VEC_EACH(known, &threads->list)
        if (*known == tid)
            return true;
    return false;
}

static int open_on_threads(struct process_banks *banks, const struct region_thread *caller,
                           const struct thread_ids *threads)
{
    if (!has_thread(threads, caller->tid)) /* /proc is of another PID namespace */
        return -ESRCH;
    VEC_EACH(tid, &threads->list) {
        struct bank *bank = add_bank(banks);
        int result = bank ? recipes_open_inherited(bank, &caller->memory, *tid) : -ENOMEM;
        if (result == -ESRCH)
            bank_close(bank);
        else if (result < 0)
            return result;
    }
    return 0;
}

/* A thread that is still being started is not listed, but shows if it has inherited half a group.
 */
static int check_groups(const struct process_banks *banks)
{
    VEC_EACH(bank, &banks->list)
        if (bank_has_partial_copy(bank))
            return -EAGAIN;
    return 0;
}

/* A thread that starts meanwhile may or may not inherit counters, so then it is all done again. */
static int open_all_threads(struct process_banks *banks, const struct region_thread *caller)
{
    struct thread_ids before = {0}, after = {0};
    int result = -EAGAIN;
    for (int i = 0; result == -EAGAIN && i < LISTINGS_MAX; i++) {
        close_banks(banks);
        if (i)
            usleep((useconds_t)i * 100);
        result = list_threads(&before) ?: open_on_threads(banks, caller, &before);
        result = result ?: check_groups(banks) ?: list_threads(&after);
        VEC_EACH(tid, &after.list)
            if (result == 0 && !has_thread(&before, *tid))
                result = -EAGAIN;
    }
    VEC_FREE(&before.list);
    VEC_FREE(&after.list);
    return result;
}

static int open_package(struct process_banks *banks, const struct region_thread *caller)
{
    struct bank *bank = add_bank(banks);
    return bank ? recipes_open_package(bank, &caller->memory) : -ENOMEM;
}

static size_t presence_size(const struct region_thread *thread)
{
    return roundup(sizeof(struct region_presence) + thread->columns * sizeof(uint64_t), 128);
}

static int map_presences(const struct region_thread *thread)
{
    size_t size = REGIONS_MAX * presence_size(thread);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    madvise(bytes, size, MADV_WIPEONFORK); /* or a fork would make the parent fault on it */
    process.presences_size = size;
    PUBLISH(process.presences, bytes);
    return 0;
}

struct region_presence *process_presence(const struct region_thread *thread, uint32_t region)
{
    char *presences = ACQUIRE(process.presences);
    return presences ? (struct region_presence *)(presences + region * presence_size(thread))
                     : NULL;
}

/* Any thread may be doing the same, so each looks again afterwards. */
static void switch_banks(const struct region_memory *memory)
{
    uint64_t gate;
    do {
        gate = LOAD(memory->header->gate);
        for (size_t i = 0; i < COUNT_OF(process.banks); i++)
            if (ACQUIRE(process.banks[i].usable))
                VEC_EACH(bank, &process.banks[i].list)
                    bank_switch(bank, gate_is_open(gate));
        STORE(process.gate, gate);
    } while (gate != LOAD(memory->header->gate));
}

void process_follow_gate(const struct region_memory *memory)
{
    if (LOAD(process.gate) != LOAD(memory->header->gate))
        switch_banks(memory);
}

static void open_banks(struct region_thread *thread, enum process_counters which)
{
    const struct region_memory *memory = &thread->memory;
    struct process_banks *banks = &process.banks[which];
    int result = process.presences ? 0 : map_presences(thread);
    if (result == 0)
        result = (which == OF_PACKAGE ? open_package : open_all_threads)(banks, thread);
    if (result < 0) {
        close_banks(banks);
        memory_count_loss(memory, which == OF_PACKAGE ? LOSS_PACKAGE : LOSS_PROCESS);
        return;
    }
    VEC_EACH(bank, &banks->list) {
        uint32_t leaders = tally_new_record(thread, PROCESS_LEADERS);
        if (leaders)
            leaders_publish(record_at(memory, leaders - 1), memory, bank);
    }
    PUBLISH(banks->usable, true);
    switch_banks(memory);
}

void process_open(struct region_thread *thread, enum process_counters which)
{
    pthread_mutex_lock(&process.opening);
    if (!process.banks[which].tried)
        open_banks(thread, which);
    process.banks[which].tried = true;
    pthread_mutex_unlock(&process.opening);
}

bool process_read(const struct region_memory *memory, enum process_counters which,
                  struct tacho_reading *readings)
{
    struct process_banks *banks = &process.banks[which];
    bool whole = ACQUIRE(banks->usable);
    memset(readings, 0, memory->event_count * sizeof *readings);
    for (size_t i = 0; whole && i < banks->list.len; i++)
        whole = bank_accumulate(&banks->list.at[i], readings) == 0;
    if (likely(whole))
        return true;
    /* The numbers may be the program's by now, so they are forgotten and not closed. */
    if (__atomic_exchange_n(&banks->usable, false, __ATOMIC_RELAXED))
        memory_count_loss(memory, which == OF_PACKAGE ? LOSS_PACKAGE : LOSS_PROCESS);
    memset(readings, 0, memory->event_count * sizeof *readings);
    return false;
}

void process_forget_parent(void)
{
    for (size_t i = 0; i < COUNT_OF(process.banks); i++)
        if (process.banks[i].usable)
            close_banks(&process.banks[i]);
    if (process.presences)
        munmap(process.presences, process.presences_size);
    process = (struct process_state){.opening = PTHREAD_MUTEX_INITIALIZER};
}
