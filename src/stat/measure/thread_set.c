#include "stat/measure/thread_set.h"

#include "run/target/process_state.h"

struct thread_opener {
    struct event_opener opener; /* first, so that it leads back here */
    bool pinned;
};

static int open_event(struct event_opener *opener, struct perf_event_attr *attr,
                      const struct event_site *site, int group_fd)
{
    attr->pinned |= ((struct thread_opener *)opener)->pinned && group_fd < 0;
    return descriptor_or_reserve(event_site_syscall(site, attr, group_fd));
}

static struct counter_set *open_set(struct thread_sets *sets, pid_t tid, bool enable_on_exec)
{
    struct thread_opener opener = {{open_event}, sets->pinned};
    struct event_site site = {.tid = tid,
                              .cpu = -1,
                              .cgroup_fd = -1,
                              .enable_on_exec = enable_on_exec,
                              .opener = &opener.opener};
    struct counter_set_options where = {.sites = &site, .site_count = 1, .pass = sets->pass};
    struct counter_set *set;
    struct tacho_error failure;
    int result =
        counter_set_open(&set, sets->options->events, sets->options->machine, &where, &failure);
    if (result < 0 && result != -ESRCH && !sets->failure.code)
        sets->failure = failure;
    for (size_t i = 0; set && i < counter_set_size(set); i++) {
        const struct tacho_error *cause = counter_set_info(set, i)->failure;
        sets->out_of_breakpoints |= cause && cause->code == -ENOSPC;
    }
    return set;
}

bool events_use_hardware(const struct event_list *events)
{
    VEC_EACH(event, &events->events)
        if (event->kind == EVENT_HARDWARE ||
            (event->encoding_count && event->encodings->attr.type == PERF_TYPE_BREAKPOINT))
            return true;
    return false;
}

/* A pinned group that finds no counters never runs, so the first set shows whether they all fit. */
struct counter_set *thread_set_open(struct thread_sets *sets, pid_t tid, bool enable_on_exec)
{
    struct counter_set *set = open_set(sets, tid, enable_on_exec);
    if (!set || sets->tried)
        return set;
    sets->tried = true;
    sets->pinned = events_use_hardware(sets->options->events) && counter_set_fits_at_once(set);
    if (!sets->pinned)
        return set;
    counter_set_close(set);
    return open_set(sets, tid, enable_on_exec);
}

void thread_sets_explain(const struct thread_sets *sets, struct notes *notes)
{
    if (sets->out_of_breakpoints)
        notes_add(notes, NOTE_INCOMPLETE, "no-second-breakpoint",
                  "Some mem: events have no count by thread or function, which takes "
                  "a second breakpoint for each. Ask for fewer.");
    if (sets->failure.code)
        notes_add_error(notes, NOTE_INCOMPLETE, "uncounted-threads",
                        "Some threads had no counters of their own", &sets->failure);
}
