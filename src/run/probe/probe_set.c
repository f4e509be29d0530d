#include "run/probe/probe_set.h"

#include "base/error.h"
#include "run/target/threads.h"
#include "support/memory.h"

struct probed_thread *probe_set_thread(const struct probe_set *set, pid_t tid)
{
    const uint64_t *thread = map_find(&set->threads, (uint64_t)tid);
    return thread ? (struct probed_thread *)*thread : NULL;
}

struct trap *probed_thread_entry(const struct probed_thread *thread, const struct probe *probe)
{
    return &thread->entries[probe - thread->set->list.at];
}

static void blame_breakpoints(struct probe_set *set, const char *function, int code)
{
    if (set->settled || set->failure.code || code == -ESRCH)
        return;
    if (code != -ENOSPC) {
        error_describe_system(&set->failure, code, "cannot set a breakpoint for %s", function);
        return;
    }
    error_describe(&set->failure, code, "no hardware breakpoint is left for %s", function);
    error_remedy(&set->failure, "Name fewer functions, or run with CAP_SYS_ADMIN, which allows "
                                "uprobes in their place.");
}

static void set_entry(struct probed_thread *thread, struct probe *probe)
{
    int result = probe_arm(probe, probed_thread_entry(thread, probe), thread->calls.tid);
    if (result < 0)
        blame_breakpoints(thread->set, probe->function, result);
}

/* A uprobe waits for its library by itself. A breakpoint needs the address, so the loader is
 * watched: until the library is there, and if a breakpoint can be spared, in case it moves. */
static void watch_loader(struct probed_thread *thread)
{
    struct probe_set *set = thread->set;
    pid_t tid = thread->calls.tid;
    VEC_EACH(probe, &set->list) {
        const struct trap *entry = probed_thread_entry(thread, probe);
        if (!probe->wanted || !probe->place.loaded_late || entry->ring ||
            (entry->set && set->list.len > 1))
            continue;
        if (!set->loader.path && !probe_place_find_loader(&set->loader, tid))
            return;
        uint64_t address = probe_place_address(&set->loader, tid);
        int result = address ? trap_set_breakpoint(&thread->loader, tid, address) : 0;
        probe->threads_left += result < 0 && result != -ESRCH && !entry->set;
    }
}

void probe_set_follow_loader(struct probe_set *set, pid_t pid)
{
    MAP_EACH(struct probed_thread, thread, &set->threads) {
        pid_t tid = thread->calls.tid;
        if (!thread->loader.set || thread_process(tid) != pid)
            continue;
        if (set->list.len > 1)
            trap_clear(&thread->loader);
        VEC_EACH(probe, &set->list) {
            struct trap *entry = probed_thread_entry(thread, probe);
            if (!probe->wanted || !probe->place.loaded_late || entry->ring ||
                entry->address == probe_place_address(&probe->place, tid))
                continue;
            trap_clear(entry);
            set_entry(thread, probe);
        }
        watch_loader(thread);
    }
}

void probed_thread_set_entries(struct probed_thread *thread)
{
    struct probe_set *set = thread->set;
    bool counts_calls = set->list.len && set->list.at[0].role == COUNTS_CALLS;
    int result =
        counts_calls ? calls_reserve(&thread->calls, (uintptr_t)probed_thread_set_entries) : 0;
    if (result < 0)
        blame_breakpoints(set, set->list.at[0].function, result);
    VEC_EACH(probe, &set->list)
        if (probe->wanted)
            set_entry(thread, probe);
    watch_loader(thread);
}

void probe_set_want(struct probe_set *set, struct probe *probe, bool wanted)
{
    probe->wanted = wanted;
    MAP_EACH(struct probed_thread, thread, &set->threads) {
        if (!wanted) {
            trap_clear(probed_thread_entry(thread, probe));
        } else if (!thread->loaded.set) {
            set_entry(thread, probe);
            watch_loader(thread);
        }
    }
}

void probe_set_follow_exec(struct probe_set *set, struct probed_thread *thread)
{
    VEC_EACH(probe, &set->list)
        probe->place.last_pid = 0;
    set->loader.last_pid = 0;
    uint64_t entry = thread ? program_entry_address(thread->calls.tid) : 0;
    int result = entry ? trap_set_breakpoint(&thread->loaded, thread->calls.tid, entry) : 0;
    if (result < 0)
        blame_breakpoints(set, "the program's entry", result);
    VEC_EACH(probe, &set->list)
        probe->threads_left += result < 0 && result != -ESRCH;
}

/* Threads coming and going. */

struct probed_thread *probe_set_add_thread(struct probe_set *set, pid_t tid)
{
    struct probed_thread *thread = NEW(struct probed_thread);
    *thread = (struct probed_thread){
        .calls.tid = tid, .set = set, .entries = allocate(set->list.len, sizeof(struct trap))};
    *map_at(&set->threads, (uint64_t)tid) = (uintptr_t)thread;
    return thread;
}

void probed_thread_remove(struct probed_thread *thread)
{
    map_remove(&thread->set->threads, (uint64_t)thread->calls.tid);
    trap_clear(&thread->loaded);
    trap_clear(&thread->loader);
    for (size_t i = 0; i < thread->set->list.len; i++)
        trap_clear(&thread->entries[i]);
    free(thread->entries);
    free(thread);
}

void probe_set_collect_silent(struct probe_set *set, bool all)
{
    size_t kept = 0;
    VEC_EACH(silent, &set->silent) {
        if (!all && !thread_has_ended(silent->tid)) {
            set->silent.at[kept++] = *silent;
            continue;
        }
        silent->probe->unseen_calls += trap_silent_hits(&silent->trap);
        trap_clear(&silent->trap);
    }
    set->silent.len = kept;
}

void probed_thread_silence(struct probed_thread *thread)
{
    struct probe_set *set = thread->set;
    probe_set_collect_silent(set, false);
    VEC_EACH(probe, &set->list) {
        struct trap *entry = probed_thread_entry(thread, probe);
        if (!entry->set)
            continue;
        trap_silence(entry);
        VEC_PUSH(&set->silent, {*entry, probe, thread->calls.tid});
        *entry = (struct trap){0};
    }
}
