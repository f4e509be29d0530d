#include "run/probe/probe.h"

#include <errno.h>
#include <string.h>

#include "support/numbers.h"

static void try_uprobe(struct trap *trap, pid_t tid, struct probe *probe)
{
    if (probe->uprobe_refused)
        return;
    int result = trap_set_uprobe(trap, tid, probe->place.path, probe->place.entry.file_offset);
    probe->uprobe_refused = result == -ESRCH || result == -EMFILE ? 0 : result;
    probe->starts_late |= result == 0 && !probe->place.starts_plainly;
}

/* Uprobes spare the few breakpoints. But one lets the first instruction run uncounted, still traps
 * when it is paused, and takes milliseconds to remove. */
static bool suits_uprobe(const struct probe *probe)
{
    enum { MOST_THREADS = 64 };
    /* Stepping from a breakpoint into another thread's uprobe would crash the program. */
    bool may_mix = !BREAKPOINTS_NEED_A_STEP;
    return probe->role != HEARS_PRCTL && probe->place.starts_plainly &&
           !probe->place.loops_to_start && (probe->threads_set < MOST_THREADS || !may_mix);
}

int probe_arm(struct probe *probe, struct trap *trap, pid_t tid)
{
    uint64_t address = probe_place_address(&probe->place, tid);
    if (address ? suits_uprobe(probe) : probe->place.loaded_late)
        try_uprobe(trap, tid, probe);
    int result = trap->set || !address ? 0 : trap_set_breakpoint(trap, tid, address);
    if (result == -ENOSPC)
        try_uprobe(trap, tid, probe);
    probe->threads_set += trap->set;
    if (trap->set || result == -ESRCH)
        return 0;
    probe->threads_left += result < 0;
    return result;
}

bool probe_went_unwatched(const struct probe *probe)
{
    return probe->threads_left || probe->unseen_calls;
}

void probe_explain(const struct probe *probe, struct notes *notes)
{
    const char *name = probe->function;
    if (probe->uprobe_refused == -EACCES || probe->uprobe_refused == -EPERM)
        notes_add(notes, NOTE_DETAIL, "no-uprobes",
                  "Uprobes need CAP_SYS_ADMIN, so execute breakpoints stood in for them.");
    else if (probe->uprobe_refused)
        notes_add_on(notes, NOTE_DETAIL, "uprobe-refused", name,
                     "The kernel refused a uprobe on %s (%s), so an execute breakpoint stood in.",
                     name, strerror(-probe->uprobe_refused));
    if (probe->threads_left)
        notes_add_on(notes, NOTE_INCOMPLETE, "unwatched-threads", name,
                     "%s went unwatched on %s, which had no breakpoint or descriptor to spare. "
                     "Raise the hard limit of ulimit -n, or name fewer functions.",
                     name, format_counted(probe->threads_left, "thread", "threads").text);
    else if (probe->wanted && !probe->threads_set && probe->place.mapped_as)
        notes_add_on(notes, NOTE_INCOMPLETE, "unmapped-function", name,
                     "%s went unwatched: no thread had %s mapped.", name, probe->place.mapped_as);
    if (probe->unseen_calls)
        notes_add_on(notes, NOTE_INCOMPLETE, "calls-after-leak-check", name,
                     "%s of the calls of %s came after a sanitizer's leak check, for which the "
                     "probes had to go. "
                     "Set ASAN_OPTIONS=detect_leaks=0.",
                     format_count(probe->unseen_calls).text, name);
    if (probe->starts_late && probe->role == COUNTS_CALLS)
        notes_add_on(
            notes, NOTE_DETAIL, "first-instruction", name,
            "What the first instruction of %s does is not counted, as a uprobe had to be used.",
            name);
    if (probe->place.entry.also_inlined)
        notes_add_on(notes, NOTE_INCOMPLETE, "inlined-calls", name,
                     "%s is also inlined into some of its callers, and those calls are not seen.",
                     name);
}
