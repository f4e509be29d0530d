#include "run/probe/probing.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "count/reading.h"
#include "run/probe/calls.h"
#include "run/probe/probe.h"
#include "run/probe/tracer.h"
#include "run/target/threads.h"
#include "support/memory.h"

struct probed_thread {
    struct calls calls; /* first, so that a pointer to it is one to the thread */
    struct probing *probing;
    struct trap loaded; /* at the program's entry, where its libraries are all mapped */
    struct trap loader; /* where it has mapped one more */
    struct trap *entries;
    struct counted_thread *counted; /* or NULL */
};

/* On a thread that is no longer traced. */
struct silent_trap {
    struct trap trap;
    struct probe *probe;
    pid_t tid;
};

struct probing {
    const struct probing_task *task;
    const struct target_options *target;
    struct probe_observer *observer;
    struct deputy *tacho;
    VEC(struct probe) list; /* those that count calls first, in the observer's order */
    struct probe_place loader;
    struct tracer tracer;
    struct map threads; /* of struct probed_thread, by id */
    VEC(struct silent_trap) silent;
    bool located, settled;
    struct tacho_error failure; /* until they have settled */
};

#define EACH_THREAD(thread, probing) MAP_EACH(struct probed_thread, thread, &(probing)->threads)

static struct probed_thread *thread_of(const struct probing *probing, pid_t tid)
{
    const uint64_t *thread = map_find(&probing->threads, (uint64_t)tid);
    return thread ? (struct probed_thread *)*thread : NULL;
}

static struct trap *entry_trap(const struct probed_thread *thread, const struct probe *probe)
{
    return &thread->entries[probe - thread->probing->list.at];
}

/* Setting. */

static void blame_breakpoints(struct probing *probing, const char *function, int code)
{
    if (probing->settled || probing->failure.code || code == -ESRCH)
        return;
    if (code != -ENOSPC) {
        error_describe_system(&probing->failure, code, "cannot set a breakpoint for %s", function);
        return;
    }
    error_describe(&probing->failure, code, "no hardware breakpoint is left for %s", function);
    error_remedy(&probing->failure, "Name fewer functions, or run with CAP_SYS_ADMIN, which allows "
                                    "uprobes in their place.");
}

static void set_entry(struct probed_thread *thread, struct probe *probe)
{
    int result = probe_set(probe, entry_trap(thread, probe), thread->calls.tid);
    if (result < 0)
        blame_breakpoints(thread->probing, probe->function, result);
}

/* A uprobe waits for its library by itself. A breakpoint needs the address, so the loader is
 * watched: until the library is there, and if a breakpoint can be spared, in case it moves. */
static void watch_loader(struct probed_thread *thread)
{
    struct probing *probing = thread->probing;
    pid_t tid = thread->calls.tid;
    VEC_EACH(probe, &probing->list) {
        const struct trap *entry = entry_trap(thread, probe);
        if (!probe->wanted || !probe->place.loaded_late || entry->ring ||
            (entry->set && probing->list.len > 1))
            continue;
        if (!probing->loader.path && !probe_place_find_loader(&probing->loader, tid))
            return;
        uint64_t address = probe_place_address(&probing->loader, tid);
        int result = address ? trap_set_breakpoint(&thread->loader, tid, address) : 0;
        probe->threads_left += result < 0 && result != -ESRCH && !entry->set;
    }
}

static void follow_loader(struct probing *probing, pid_t pid)
{
    EACH_THREAD(thread, probing)
    {
        pid_t tid = thread->calls.tid;
        if (!thread->loader.set || thread_process(tid) != pid)
            continue;
        if (probing->list.len > 1)
            trap_clear(&thread->loader);
        VEC_EACH(probe, &probing->list) {
            struct trap *entry = entry_trap(thread, probe);
            if (!probe->wanted || !probe->place.loaded_late || entry->ring ||
                entry->address == probe_place_address(&probe->place, tid))
                continue;
            trap_clear(entry);
            set_entry(thread, probe);
        }
        watch_loader(thread);
    }
}

static void set_entries(struct probed_thread *thread)
{
    struct probing *probing = thread->probing;
    bool counts_calls = probing->list.len && probing->list.at[0].role == COUNTS_CALLS;
    int result = counts_calls ? calls_reserve(&thread->calls, (uintptr_t)set_entries) : 0;
    if (result < 0)
        blame_breakpoints(probing, probing->list.at[0].function, result);
    VEC_EACH(probe, &probing->list)
        if (probe->wanted)
            set_entry(thread, probe);
    watch_loader(thread);
}

static void set_wanted(struct probing *probing, struct probe *probe, bool wanted)
{
    probe->wanted = wanted;
    EACH_THREAD(thread, probing)
    {
        if (!wanted) {
            trap_clear(entry_trap(thread, probe));
        } else if (!thread->loaded.set) {
            set_entry(thread, probe);
            watch_loader(thread);
        }
    }
}

static int locate(struct probing *probing, pid_t pid, struct tacho_error *error)
{
    char **command = target_is_attached(probing->target) ? NULL : probing->target->command;
    VEC_EACH(probe, &probing->list) {
        int result = probe_place_find(&probe->place, probe->function, pid, command, error);
        VEC_EACH(other,
                 &probing->task->processes->ids) /* a server's workers may be another program */
            if (result == -ESRCH && *other != pid &&
                probe_place_find(&probe->place, probe->function, *other, NULL,
                                 &(struct tacho_error){0}) == 0)
                result = 0;
        if (result < 0)
            return result;
        if (probe->place.entry.is_go && probe->role == COUNTS_CALLS) {
            error_describe(error, -ENOTSUP,
                           "calls of %s cannot be followed: "
                           "Go moves them between stacks and threads",
                           probe->function);
            error_remedy(error, "Use tacho record --function, or --start-at and --stop-at.");
            return -ENOTSUP;
        }
    }
    *error = (struct tacho_error){0};
    probing->located = true;
    return 0;
}

/* What the tracer tells. */

static void on_call(struct calls *calls, size_t function, enum call_event event)
{
    struct probed_thread *thread = (struct probed_thread *)calls;
    struct probing *probing = thread->probing;
    probing->observer->call(thread->counted, function, event,
                            thread->entries[function].ring != NULL);
    if (probing->list.at[function].place.loops_to_start && event != CALL_RECURSED)
        trap_pause(&thread->entries[function], event == CALL_ENTERED);
}

static struct probed_thread *add_thread(struct probing *probing, pid_t tid)
{
    if (probing->target->no_inherit && probing->settled && tid != probing->task->command)
        return NULL;
    struct probed_thread *thread = NEW(struct probed_thread);
    *thread = (struct probed_thread){.calls = {.tid = tid, .tell = on_call},
                                     .probing = probing,
                                     .entries = allocate(probing->list.len, sizeof(struct trap))};
    if (probing->observer)
        thread->counted = probing->observer->thread_begins(probing->observer, tid);
    *map_at(&probing->threads, (uint64_t)tid) = (uintptr_t)thread;
    return thread;
}

static void on_begin(void *context, pid_t tid)
{
    struct probing *probing = context;
    struct probed_thread *thread = probing->located ? add_thread(probing, tid) : NULL;
    if (thread)
        set_entries(thread);
}

static void on_exec(void *context, pid_t tid)
{
    struct probing *probing = context;
    struct probed_thread *thread = add_thread(probing, tid);
    VEC_EACH(probe, &probing->list)
        probe->place.last_pid = 0;
    probing->loader.last_pid = 0;
    uint64_t entry = thread ? program_entry_address(tid) : 0;
    int result = entry ? trap_set_breakpoint(&thread->loaded, tid, entry) : 0;
    if (result < 0)
        blame_breakpoints(probing, "the program's entry", result);
    VEC_EACH(probe, &probing->list)
        probe->threads_left += result < 0 && result != -ESRCH;
}

static void remove_thread(struct probing *probing, pid_t tid, enum call_event open_calls)
{
    struct probed_thread *thread = thread_of(probing, tid);
    if (!thread)
        return;
    map_remove(&probing->threads, (uint64_t)tid);
    calls_end(&thread->calls, open_calls);
    if (thread->counted)
        probing->observer->thread_ends(thread->counted);
    trap_clear(&thread->loaded);
    trap_clear(&thread->loader);
    for (size_t i = 0; i < probing->list.len; i++)
        trap_clear(&thread->entries[i]);
    free(thread->entries);
    free(thread);
}

static void on_end(void *context, pid_t tid)
{
    remove_thread(context, tid, CALL_ABANDONED);
}

/* Of threads that have ended, or of all. */
static void collect_silent_traps(struct probing *probing, bool all)
{
    size_t kept = 0;
    VEC_EACH(silent, &probing->silent) {
        if (!all && !thread_has_ended(silent->tid)) {
            probing->silent.at[kept++] = *silent;
            continue;
        }
        silent->probe->unseen_calls += trap_silent_hits(&silent->trap);
        trap_clear(&silent->trap);
    }
    probing->silent.len = kept;
}

static void on_leave(void *context, pid_t tid)
{
    struct probing *probing = context;
    struct probed_thread *thread = thread_of(probing, tid);
    if (!thread)
        return;
    collect_silent_traps(probing, false);
    VEC_EACH(probe, &probing->list) {
        struct trap *entry = entry_trap(thread, probe);
        if (!entry->set)
            continue;
        trap_silence(entry);
        VEC_PUSH(&probing->silent, {*entry, probe, tid});
        *entry = (struct trap){0};
    }
    remove_thread(probing, tid, CALL_UNFINISHED);
}

/* Setting and clearing traps is slow, so it is done while the gate is closed. */
static void move_gate(struct probing *probing, struct probe *probe)
{
    if (probe->role == CLOSES_GATE)
        deputy_tell(probing->tacho, DEPUTY_CLOSE);
    set_wanted(probing, probe, false);
    if (probe->role == CLOSES_GATE)
        return;
    if (probe + 1 < probing->list.at + probing->list.len)
        set_wanted(probing, probe + 1, true);
    deputy_tell(probing->tacho, DEPUTY_OPEN);
}

static void hear_prctl(struct probing *probing, int option)
{
    if (option == PR_TASK_PERF_EVENTS_ENABLE || option == PR_TASK_PERF_EVENTS_DISABLE)
        deputy_tell(probing->tacho,
                    option == PR_TASK_PERF_EVENTS_ENABLE ? DEPUTY_ENABLE : DEPUTY_DISABLE);
}

static void settle(struct probing *probing)
{
    probing->settled = true;
    deputy_tell(probing->tacho, DEPUTY_READY);
}

static bool on_trap(void *context, pid_t tid)
{
    struct probing *probing = context;
    struct probed_thread *thread = thread_of(probing, tid);
    struct position now, then;
    if (!thread || !position_of(tid, &now))
        return false;
    if (trap_was_hit(&thread->loaded, &now, &then)) {
        trap_clear(&thread->loaded);
        if (probing->located || locate(probing, tid, &probing->failure) == 0)
            set_entries(thread);
        if (!probing->settled && !probing->failure.code)
            settle(probing);
        else if (!probing->settled)
            kill(probing->task->command, SIGKILL);
        return true;
    }
    if (thread->counted)
        probing->observer->thread_stopped(thread->counted);
    bool at_breakpoint = calls_check_return(&thread->calls, &now);
    if (trap_was_hit(&thread->loader, &now, &then)) {
        follow_loader(probing, thread_process(tid));
        return true;
    }
    VEC_EACH(probe, &probing->list) {
        struct trap *trap = entry_trap(thread, probe);
        if (!trap_was_hit(trap, &now, &then))
            continue;
        at_breakpoint |= !trap->ring;
        if (probe->role == COUNTS_CALLS) {
            calls_enter(&thread->calls, (size_t)(probe - probing->list.at), probe->place.entry.size,
                        &then);
        } else if (probe->role == HEARS_PRCTL) {
            hear_prctl(probing, (int)now.argument);
        } else {
            move_gate(probing, probe);
            break; /* one call does not both open and close the gate */
        }
    }
    return at_breakpoint;
}

/* Beginning and ending. */

static int follow_target(struct probing *probing, struct tacho_error *error)
{
    const struct target_options *target = probing->target;
    const struct id_list *processes = probing->task->processes;
    if (!target_is_attached(target))
        return tracer_follow_thread(&probing->tracer, probing->task->command, error);
    int result =
        locate(probing, (processes->ids.len ? processes : &target->tids)->ids.at[0], error);
    for (size_t i = 0; result == 0 && i < processes->ids.len; i++)
        result = tracer_follow_process(&probing->tracer, processes->ids.at[i], error);
    for (size_t i = 0; result == 0 && i < target->tids.ids.len; i++)
        result = tracer_follow_thread(&probing->tracer, target->tids.ids.at[i], error);
    return result;
}

static void obey(void *context, enum deputy_word word)
{
    struct probing *probing = context;
    if (word != DEPUTY_BEGIN) {
        probing->observer->gate_moved(probing->observer, word == DEPUTY_OPEN);
    } else if (follow_target(probing, &probing->failure) == 0 && !probing->failure.code) {
        probing->settled = target_is_attached(probing->target);
        deputy_tell(probing->tacho, DEPUTY_READY);
    }
}

static void list_probes(struct probing *probing, const struct gate_options *gate)
{
    const struct probe_observer *observer = probing->observer;
    for (size_t i = 0; observer && i < observer->function_count; i++)
        VEC_PUSH(&probing->list,
                 {.function = observer->functions[i], .role = COUNTS_CALLS, .wanted = true});
    if (probing->task->hears_prctl)
        VEC_PUSH(&probing->list,
                 {.function = "libc.so:prctl", .role = HEARS_PRCTL, .wanted = true});
    if (gate->start_at)
        VEC_PUSH(&probing->list, {.function = gate->start_at, .role = OPENS_GATE, .wanted = true});
    if (gate->stop_at)
        VEC_PUSH(&probing->list,
                 {.function = gate->stop_at, .role = CLOSES_GATE, .wanted = !gate->start_at});
}

static bool is_needed(const struct probing *probing)
{
    bool needed = false;
    VEC_EACH(probe, &probing->list)
        needed |= probe->wanted;
    return needed && !probing->failure.code;
}

static void serve(struct probing *probing)
{
    struct pollfd waits[] = {{probing->tacho->socket, POLLIN, 0}, {probing->tracer.fd, POLLIN, 0}};
    for (uint64_t next = UINT64_MAX; is_needed(probing); next = tracer_serve(&probing->tracer)) {
        struct timespec timeout = timespec_from_ns(saturating_subtract(next, clock_now_ns()));
        ppoll(waits, COUNT_OF(waits), &timeout, NULL);
        if (waits[0].revents && !deputy_serve(probing->tacho))
            return;
    }
}

static void remove_traps(struct probing *probing)
{
    struct id_list tids = {0};
    EACH_THREAD(thread, probing)
    VEC_PUSH(&tids.ids, thread->calls.tid);
    VEC_EACH(tid, &tids.ids)
        remove_thread(probing, *tid, thread_has_ended(*tid) ? CALL_ABANDONED : CALL_UNFINISHED);
    VEC_FREE(&tids.ids);
    collect_silent_traps(probing, true);
}

/* The report: a failure or zeros, the notes, the observer's part, and its own size. */

static void write_report(struct probing *probing, int fd)
{
    struct notes notes = {0};
    VEC_EACH(probe, &probing->list) {
        probe_explain(probe, &notes);
        if (probe->role == COUNTS_CALLS && probe_went_unwatched(probe))
            probing->observer->went_unwatched(probing->observer,
                                              (size_t)(probe - probing->list.at));
    }
    struct bytes out = {0};
    put_bytes(&out, &probing->failure, sizeof probing->failure);
    put_u64(&out, notes.list.len);
    VEC_EACH(note, &notes.list) {
        put_u8(&out, (uint8_t)note->weight);
        put_string(&out, note->key);
        put_string(&out, note->subject);
        put_string(&out, note->text);
    }
    if (probing->observer)
        probing->observer->pack(probing->observer, &out);
    put_u64(&out, out.len);
    write_fully(fd, out.at, out.len);
    notes_free(&notes);
    VEC_FREE(&out);
}

bool probing_read_report(const struct probing_task *task, int report, struct tacho_error *failure,
                         struct notes *notes)
{
    off_t size = lseek(report, 0, SEEK_END) - (off_t)sizeof(uint64_t), written = 0;
    if (size < 0 || pread(report, &written, sizeof written, size) < 0 || written != size)
        return false;
    void *bytes = allocate((size_t)size, 1);
    struct cursor in =
        cursor_over(bytes, pread(report, bytes, (size_t)size, 0) < 0 ? 0 : (size_t)size);
    take_into(&in, failure, sizeof *failure);
    for (uint64_t left = take_u64(&in); left; left--) {
        struct note note = {.weight = take_u8(&in)};
        note.key = take_string(&in);
        note.subject = take_string(&in);
        note.text = take_string(&in);
        notes_add_copy(notes, &note);
    }
    if (task->observer)
        task->observer->unpack(task->observer, &in);
    free(bytes);
    return true;
}

void probing_serve(const struct probing_task *task, struct deputy *tacho, int report)
{
    static struct probing probing; /* what it holds ends with the process */
    probing = (struct probing){
        .task = task, .target = &task->options->target, .observer = task->observer, .tacho = tacho};
    tacho->obey = obey;
    tacho->context = &probing;
    list_probes(&probing, &task->options->gate);
    struct tracer_hooks hooks = {on_begin, on_exec, on_trap, on_leave, on_end, &probing};
    if (tracer_open(&probing.tracer, hooks, &probing.failure) == 0)
        serve(&probing);
    remove_traps(&probing);
    write_report(&probing, report);
    close_fd(&tacho->socket);
    tracer_close(&probing.tracer);
}
