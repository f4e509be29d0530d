#include "record/quality.h"

#include <sys/sysinfo.h>

#include "base/clock.h"
#include "event/open.h"
#include "support/numbers.h"

/* Less than this missing is noise: the start and the end of a process, and a late tick or two. */
#define MISSING_NS_MIN (10 * NS_PER_MS)
enum { MISSING_INTERVALS_MIN = 4, MISSING_PERCENT_MIN = 2 };

/* Less than this is told by its row alone, unless the user asks for more. */
#define NOTED_NS_MIN (20 * NS_PER_MS)
enum { NOTED_PERCENT_MIN = 25 };

uint64_t quality_lost(const struct quality *quality, enum ring_kind kind)
{
    const struct drain_losses *losses = &quality->losses;
    return losses->in_kernel[kind] + losses->in_queue[kind] +
           (kind == RING_SAMPLES ? losses->in_hardware : 0);
}

static void note_losses(const struct quality *quality, struct notes *notes)
{
    const struct drain_losses *losses = &quality->losses;
    if (losses->in_kernel[RING_SAMPLES] && losses->rings_had_room)
        notes_add(
            notes, NOTE_INCOMPLETE, "lost-samples",
            "%s lost in the kernel, although the rings had room. Some kernels do that at "
            "high rates to programs that often sleep. Sample less often.",
            format_counted(losses->in_kernel[RING_SAMPLES], "sample was", "samples were").text);
    else if (losses->in_kernel[RING_SAMPLES])
        notes_add(
            notes, NOTE_INCOMPLETE, "lost-samples",
            "%s lost, as the rings of %s filled before tacho could empty them. "
            "Sample less often, copy less stack (--call-graph unwind,8192), or %s.",
            format_counted(losses->in_kernel[RING_SAMPLES], "sample was", "samples were").text,
            format_bytes((double)quality->sampler->rings.sample_size).text,
            quality->sampler->rings_shrank ? "raise `ulimit -l`" : "enlarge them with -m");
    if (losses->in_hardware)
        notes_add(notes, NOTE_INCOMPLETE, "lost-in-hardware",
                  "%s lost in the CPU's precise sampling, as when several events overflow at once. "
                  "Sample fewer precise events, or less often.",
                  format_counted(losses->in_hardware, "sample was", "samples were").text);
    if (losses->cut_stacks)
        notes_add(notes, NOTE_INCOMPLETE, "cut-stack-copies",
                  "%s cut short, as unwinding or writing fell behind.",
                  format_counted(losses->cut_stacks, "stack copy was", "stack copies were").text);
    if (losses->in_queue[RING_SAMPLES])
        notes_add(
            notes, NOTE_INCOMPLETE, "lost-in-queue",
            "%s lost, as unwinding or writing fell behind. "
            "Sample less often, or write to a faster place.",
            format_counted(losses->in_queue[RING_SAMPLES], "sample was", "samples were").text);
    if (quality_lost(quality, RING_TRACKING))
        notes_add(
            notes, NOTE_INCOMPLETE, "lost-tracking",
            "Of the records of mappings and tasks, %s lost, so some names may be missing or wrong. "
            "Enlarge the rings with -m.",
            format_counted(quality_lost(quality, RING_TRACKING), "was", "were").text);
    if (quality->refiner->totals.throttles)
        notes_add(notes, NOTE_INCOMPLETE, "throttled",
                  "The kernel throttled sampling %s, and took no samples meanwhile. "
                  "Sample less often, or raise kernel.perf_event_max_sample_rate.",
                  format_counted(quality->refiner->totals.throttles, "time", "times").text);
}

static void note_moved_counts(const struct quality *quality, struct notes *notes)
{
    if (!quality_lost(quality, RING_SAMPLES) && !quality->refiner->totals.throttles)
        return;
    VEC_EACH(event, &quality->sampler->request.events)
        if (event->encoding.attr.sample_type & PERF_SAMPLE_READ)
            notes_add(notes, NOTE_CAVEAT, "moved-counts",
                      "With :S, what a group counted while samples were lost or throttled "
                      "is charged to its next sample, wherever that fell.");
}

static void note_truncation(const struct quality *quality, struct notes *notes)
{
    const struct sample_totals *totals = &quality->refiner->totals;
    if (totals->truncated * 100 <= totals->unwound)
        return;
    const struct stack_ends *ends = &quality->refiner->stacks->ends;
    enum stack_end end = commonest_cut(ends);
    char *cause = quality->losses.cut_stacks * 2 > totals->truncated
                      ? text_copy("tacho fell behind, and kept less of them")
                      : commonest_cut_text(ends);
    uint32_t copy = quality->sampler->request.events.at[0].encoding.attr.sample_stack_user;
    bool could_copy_more =
        end == STACK_COPY_TOO_SMALL && copy < STACK_COPY_MAX && quality->sampler->rings_shrank;
    notes_add(notes, NOTE_INCOMPLETE, "truncated-stacks",
              "%s of %s marked [truncated], mostly because %s.%s",
              format_count(totals->truncated).text,
              format_counted(totals->unwound, "stack is", "stacks are").text, cause,
              could_copy_more ? " With a higher `ulimit -l`, tacho copies more." : "");
    free(cause);
}

/* The events' clock also runs while a hypervisor holds the CPU back. The command's usage leaves
 * that out, but also any children that nobody waited for, which the samples then show. */
static uint64_t used_time_ns(const struct quality *quality)
{
    const struct run_outcome *outcome = quality->outcome;
    uint64_t charged_ns = outcome->usage.user_ns + outcome->usage.system_ns;
    uint64_t sampled_ns = quality->refiner->totals.of_first_event *
                          sampled_event_interval_ns(&quality->sampler->request.events.at[0]);
    return outcome->usage_is_of_span && charged_ns >= sampled_ns / 10 * 9
               ? MIN(charged_ns, outcome->cpu_ns)
               : outcome->cpu_ns;
}

/* The kernel shortens a counter's period until it gets the rate that was asked for. So samples of
 * user mode alone keep that rate, however little of the time is spent there. What the counter has
 * counted beyond their periods is a better measure than their number. */
static uint64_t covered_time_ns(const struct quality *quality, uint64_t interval_ns)
{
    const struct run_outcome *outcome = quality->outcome;
    const struct sample_totals *totals = &quality->refiner->totals;
    if (encoding_is_clock(&quality->sampler->request.events.at[0].encoding))
        return totals->of_first_event * interval_ns;
    uint64_t counted = sampler_first_count(quality->sampler), seen_ns = used_time_ns(quality);
    if (quality->sampler->user_only && outcome->usage_is_of_span)
        seen_ns -= MIN(outcome->usage.system_ns, seen_ns);
    if (!counted)
        return MIN(totals->of_first_event * interval_ns, seen_ns);
    double share = (double)totals->period_of_first_event / (double)counted;
    return (uint64_t)((double)seen_ns * MIN(share, 1));
}

bool quality_expects_all_time(const struct sampled_event *event)
{
    const struct perf_event_attr *attr = &event->encoding.attr;
    bool narrowed =
        event->encoding.flags & EVENT_SET_MODES && (attr->exclude_user || attr->exclude_kernel);
    return sampled_event_interval_ns(event) && !narrowed;
}

uint64_t quality_shortfall_ns(uint64_t used_ns, uint64_t covered_ns, uint64_t interval_ns)
{
    uint64_t missing_ns = used_ns - MIN(covered_ns, used_ns);
    bool is_noise = missing_ns < MAX(MISSING_NS_MIN, MISSING_INTERVALS_MIN * interval_ns) ||
                    missing_ns < used_ns / 100 * MISSING_PERCENT_MIN;
    return is_noise ? 0 : missing_ns;
}

/* The CPU time that the first event should have sampled and has not. */
static uint64_t missing_time_ns(const struct quality *quality)
{
    const struct sampled_event *event = &quality->sampler->request.events.at[0];
    if (!quality_expects_all_time(event) || !quality->outcome->cpu_ns_known)
        return 0;
    uint64_t interval_ns = sampled_event_interval_ns(event);
    return quality_shortfall_ns(used_time_ns(quality), covered_time_ns(quality, interval_ns),
                                interval_ns);
}

bool quality_unsampled(const struct quality *quality, struct extra_unsampled *unsampled)
{
    const struct sampled_event *event = &quality->sampler->request.events.at[0];
    const struct sample_totals *totals = &quality->refiner->totals;
    uint64_t missing_ns = quality->refiner->focus ? 0 : missing_time_ns(quality);
    if (!missing_ns)
        return false;
    *unsampled = (struct extra_unsampled){.samples = missing_ns / sampled_event_interval_ns(event),
                                          .period = missing_ns};
    if (encoding_is_clock(&event->encoding))
        return true;
    uint64_t covered_ns = used_time_ns(quality) - missing_ns;
    double ratio = covered_ns ? (double)missing_ns / (double)covered_ns : 0;
    unsampled->period = (uint64_t)(ratio * (double)totals->period_of_first_event);
    return unsampled->period;
}

/* rusage divides a task's time by its ticks, and calls it all the user's if it met none. */
static void add_kernel_cause(const struct quality *quality, uint64_t missing_ns, char **text)
{
    const uint64_t longest_tick_ns = 10 * NS_PER_MS;
    const struct run_outcome *outcome = quality->outcome;
    bool is_known = outcome->usage_is_of_span &&
                    quality->refiner->totals.tasks_started * longest_tick_ns < missing_ns;
    if (!quality->sampler->user_only || (is_known && outcome->usage.system_ns < missing_ns / 4))
        return;
    struct tacho_error why;
    event_explain_user_only(quality->machine, &why);
    if (is_known)
        text_append(text, " ", "%s was spent in the kernel, which",
                    format_duration((double)MIN(outcome->usage.system_ns, missing_ns)).text);
    else
        text_append(text, " ", "Time in the kernel");
    text_append(text, " ", "was not sampled: %s. %s", why.message, why.remedy);
}

/* A task's clock starts afresh, so each leaves up to one interval unsampled. */
static void add_short_task_cause(const struct quality *quality, uint64_t missing_ns, char **text)
{
    const struct short_tasks *finer = &quality->sampler->short_tasks;
    uint64_t interval_ns = sampled_event_interval_ns(&quality->sampler->request.events.at[0]) /
                           (finer->twins.fds.len ? finer->ratio : 1);
    uint64_t tasks = quality->refiner->totals.tasks_started;
    if (tasks * interval_ns < missing_ns / 4)
        return;
    text_append(text, " ",
                "%s started, and each has no sample for up to the last %s of its time. "
                "Raise -F, or sample the CPUs themselves with -a.",
                format_counted(tasks, "process or thread was", "processes and threads were").text,
                format_duration((double)interval_ns).text);
}

static void note_coverage(const struct quality *quality, struct notes *notes)
{
    uint64_t missing_ns = missing_time_ns(quality), used_ns = used_time_ns(quality);
    if (!missing_ns)
        return;
    char *causes = text_copy("");
    add_short_task_cause(quality, missing_ns, &causes);
    if (quality_lost(quality, RING_SAMPLES) || quality->refiner->totals.throttles)
        text_append(&causes, " ", "Lost and throttled samples are part of it.");
    add_kernel_cause(quality, missing_ns, &causes);
    bool is_much = missing_ns >= NOTED_NS_MIN && missing_ns > used_ns / 100 * NOTED_PERCENT_MIN;
    notes_add(
        notes, is_much ? NOTE_INCOMPLETE : NOTE_DETAIL, "unsampled-time",
        "The samples cover only %s of the %s of CPU time that was used; %.0f%% is missing. %s",
        format_duration((double)(used_ns - missing_ns)).text, format_duration((double)used_ns).text,
        100.0 * (double)missing_ns / (double)used_ns,
        causes[0] ? causes
                  : "The kernel took fewer samples than asked for, as it does when counters "
                    "are shared or a virtual machine is held up. Try a lower -F.");
    free(causes);
}

static void note_focus(const struct sample_totals *totals, struct notes *notes)
{
    if (totals->out_of_focus)
        notes_add(notes, NOTE_SCOPE, "focus", "--function kept %s of %s.",
                  format_count(totals->kept).text,
                  format_counted(totals->kept + totals->out_of_focus, "sample", "samples").text);
    if (totals->maybe_in_focus * 100 > totals->kept + totals->out_of_focus)
        notes_add(notes, NOTE_INCOMPLETE, "maybe-in-focus",
                  "%s of the others had truncated stacks, and may have been under it too.",
                  format_count(totals->maybe_in_focus).text);
}

static void note_new_cpus(const struct quality *quality, struct notes *notes)
{
    if (quality->sampler->task_cpus && get_nprocs() > quality->sampler->task_cpus)
        notes_add(notes, NOTE_INCOMPLETE, "new-cpu",
                  "A CPU came online during the run, and what ran there was not recorded.");
}

void quality_add_notes(const struct quality *quality, struct notes *notes)
{
    note_losses(quality, notes);
    note_moved_counts(quality, notes);
    note_truncation(quality, notes);
    note_coverage(quality, notes);
    note_new_cpus(quality, notes);
    note_focus(&quality->refiner->totals, notes);
}
