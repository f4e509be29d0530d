#include "run/target/gate.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/clock.h"
#include "count/reading.h"
#include "run/target/side_ring.h"
#include "support/memory.h"
#include "support/numbers.h"

struct gate gate_with(const struct gate_options *options)
{
    bool delayed = options->windows.len && options->windows.at[0].open_ns > 0;
    return (struct gate){.options = options,
                         .open = !options->start_closed && !options->start_at && !delayed};
}

static int open_dummy(struct fd_list *list, const struct event_site *site)
{
    struct perf_event_attr attr = side_event();
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    int fd = event_site_open(site, &attr, -1);
    if (fd >= 0) /* otherwise the real events will fail too, and say why */
        VEC_PUSH(&list->fds, fd);
    return fd;
}

static void open_gated_dummy(struct gate *gate, struct fd_list *list, const struct event_site *site)
{
    int fd = open_dummy(list, site);
    if (fd >= 0)
        VEC_PUSH(&gate->leaders.fds, fd);
}

void gate_add_witness(struct gate *gate, const struct run_site *site)
{
    open_gated_dummy(gate, &gate->witnesses, &site->gated);
    if (site->gated.opener) {
        struct event_site by_tacho = site->gated, left_off = site->gated;
        by_tacho.opener = NULL;
        open_gated_dummy(gate, &gate->controls, &by_tacho);
        left_off.enable_on_exec = false;
        open_dummy(&gate->tripwires, &left_off);
    }
}

/* Switching on goes from last to first, as in a counter set: a hybrid event's time is its first
 * core type's. */
static void set_events(struct gate *gate, bool on)
{
    uint64_t start = clock_now_ns();
    for (size_t i = 0, count = gate->leaders.fds.len; i < count; i++) {
        if (on)
            ioctl(gate->leaders.fds.at[count - 1 - i], PERF_EVENT_IOC_ENABLE, 0);
        else
            ioctl(gate->leaders.fds.at[i], PERF_EVENT_IOC_DISABLE, 0);
    }
    gate->switching_ns += clock_now_ns() - start;
}

static void move(struct gate *gate, bool open)
{
    uint64_t now = clock_now_ns();
    gate->open_ns = gate_open_ns(gate, now);
    gate->opened_at_ns = now;
    gate->open = open;
    gate->ever_open |= open;
    /* Even if it seems to stand so already: the program may have moved it. */
    set_events(gate, open);
}

void gate_begin(struct gate *gate, bool exec_enables)
{
    gate->opened_at_ns = clock_now_ns();
    gate->ever_open = gate->open;
    gate->ever_closed = !gate->open;
    gate->last_position.open = gate->open;
    if (gate->open && !exec_enables)
        set_events(gate, true);
    VEC_EACH(fd, &gate->on_cpus.fds)
        if (gate->open && exec_enables)
            ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
}

void gate_switch(struct gate *gate, enum gate_source source, bool open)
{
    gate->sources |= 1U << source;
    gate->ever_closed |= !open;
    move(gate, open);
    gate->last_position = (struct gate_position){open, clock_now_ns()};
}

void gate_end(struct gate *gate)
{
    move(gate, false);
}

uint64_t gate_open_ns(const struct gate *gate, uint64_t now_ns)
{
    return gate->open_ns + (gate->open ? saturating_subtract(now_ns, gate->opened_at_ns) : 0);
}

uint64_t gate_delay_next(const struct gate *gate)
{
    if (gate->edges_passed == 2 * gate->options->windows.len)
        return UINT64_MAX;
    const struct gate_window *window = &gate->options->windows.at[gate->edges_passed / 2];
    return gate->edges_passed % 2 ? window->close_ns : window->open_ns;
}

bool gate_delay_is_due(struct gate *gate, uint64_t since_exec_ns, bool *open)
{
    if (gate_delay_next(gate) > since_exec_ns)
        return false;
    *open = gate->edges_passed++ % 2 == 0;
    return true;
}

static uint64_t enabled_ns(const struct fd_list *list)
{
    uint64_t total = 0, words[2];
    VEC_EACH(fd, &list->fds)
        if (read(*fd, words, sizeof words) == sizeof words)
            total += words[1];
    return total;
}

uint64_t gate_cpu_ns(const struct gate *gate)
{
    return enabled_ns(&gate->witnesses);
}

/* The two kinds of event are switched, and leave each exiting task, a moment apart. */
bool gate_moved_unseen(const struct gate *gate)
{
    if (!gate->controls.fds.len)
        return false;
    if (gate->ever_closed && enabled_ns(&gate->tripwires))
        return true;
    uint64_t control_ns = enabled_ns(&gate->controls); /* first, as both may still be growing */
    uint64_t lead_ns = saturating_subtract(control_ns, enabled_ns(&gate->witnesses));
    return lead_ns && lead_ns > gate->switching_ns * (uint64_t)get_nprocs();
}

static void note_never_opened(const struct gate *gate, struct run_outcome *outcome)
{
    const struct gate_options *options = gate->options;
    if (options->windows.len)
        notes_add(&outcome->notes, NOTE_INCOMPLETE, "never-opened",
                  "Nothing was measured: the run ended after %s, before the delay of %s.",
                  format_duration((double)outcome->elapsed_ns).text,
                  format_duration((double)options->windows.at[0].open_ns).text);
    else if (options->start_at)
        notes_add(&outcome->notes, NOTE_INCOMPLETE, "never-opened",
                  "Nothing was measured: the function of --start-at was never called.");
    else
        notes_add(&outcome->notes, NOTE_INCOMPLETE, "never-opened",
                  "Nothing was measured: the gate started closed, and %s.",
                  options->control ? "no `enable` came through --control"
                                   : "no call of prctl(PR_TASK_PERF_EVENTS_ENABLE) or "
                                     "tacho_enable() opened it");
}

static void note_sources(unsigned sources, struct run_outcome *outcome)
{
    static const char *const names[] = {
        [GATE_DELAY] = "--delay",
        [GATE_CONTROL] = "--control",
        [GATE_PRCTL] = "the program's prctl calls",
        [GATE_LIBRARY] = "the program's tacho_enable() and tacho_disable()",
        [GATE_FUNCTION] = "--start-at and --stop-at",
    };
    char list[192] = "", span[128] = "part of the run";
    for (size_t source = 0, used = 0; source < COUNT_OF(names); source++)
        if (sources >> source & 1)
            used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", used ? " and " : "",
                                     names[source]);
    if (outcome->open_ns_known)
        snprintf(span, sizeof span, "%s of %s", format_duration((double)outcome->open_ns).text,
                 format_duration((double)outcome->elapsed_ns).text);
    notes_add(&outcome->notes, NOTE_SCOPE, "gated", "Measured %s, gated by %s.", span, list);
}

void gate_describe(const struct gate *gate, bool on_tasks, struct run_outcome *outcome)
{
    bool unseen = gate_moved_unseen(gate);
    outcome->gated = gate->ever_closed || unseen;
    outcome->opened = gate->ever_open || unseen;
    outcome->open_ns = outcome->gated ? gate->open_ns : outcome->elapsed_ns;
    outcome->open_ns_known = !unseen;
    outcome->last_position = gate->last_position;
    outcome->cpu_ns = gate_cpu_ns(gate);
    outcome->cpu_ns_known = on_tasks && gate->witnesses.fds.len;
    if (!outcome->opened)
        note_never_opened(gate, outcome);
    else if (outcome->gated)
        note_sources(gate->sources | (unsigned)unseen << GATE_PRCTL, outcome);
}

static void close_all(struct fd_list *list)
{
    VEC_EACH(fd, &list->fds)
        close(*fd);
    VEC_FREE(&list->fds);
}

void gate_free(struct gate *gate)
{
    close_all(&gate->witnesses);
    close_all(&gate->controls);
    close_all(&gate->tripwires);
    VEC_FREE(&gate->leaders.fds);
    VEC_FREE(&gate->on_cpus.fds);
}
