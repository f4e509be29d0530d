#include "cli/run_options.h"

#include <limits.h>

#include "base/clock.h"
#include "base/text.h"
#include "support/memory.h"

#define LONGEST_MS (UINT64_C(365) * 24 * 3600 * 1000)

static int parse_ids(const struct cli_option *option UNUSED, const char *text, void *field,
                     struct tacho_error *error)
{
    struct id_list *list = field;
    char *copy = text_copy(text);
    size_t before = list->ids.len;
    bool good = true;
    /* Spaces and newlines too, so that "$(pidof x)" and "$(pgrep x)" will do. */
    for (char *rest, *word = strtok_r(copy, ", \n", &rest); word && good;
         word = strtok_r(NULL, ", \n", &rest)) {
        uint64_t id;
        good = text_to_u64(word, &id) && id > 0 && id <= INT_MAX;
        if (good)
            VEC_PUSH(&list->ids, (pid_t)id);
    }
    free(copy);
    if (!good || list->ids.len == before)
        return fail_with(error, -EINVAL, "'%s' is not a list of ids", text);
    return 0;
}

static int parse_cpus(const struct cli_option *option UNUSED, const char *text, void *field,
                      struct tacho_error *error)
{
    if (!*text || !cpus_parse(field, text))
        return fail_with(error, -EINVAL, "'%s' is not a list of CPUs, such as 0-3,8", text);
    return 0;
}

static bool take_ms(char *text, uint64_t *ns)
{
    uint64_t ms;
    if (!text || !text_to_u64(text_trim(text), &ms) || ms > LONGEST_MS)
        return false;
    *ns = ms * NS_PER_MS;
    return true;
}

static int parse_timeout(const struct cli_option *option, const char *text, void *field,
                         struct tacho_error *error)
{
    int result = parse_count(option, text, field, error);
    if (result == 0 && *(uint64_t *)field > LONGEST_MS)
        return fail_with(error, -EINVAL, "%s milliseconds is more than a year", text);
    return result;
}

/* START-END, or a lone START for the last. */
static bool take_windows(char *text, struct gate_options *gate)
{
    for (uint64_t last_close = 0; text;) {
        char *end = strsep(&text, ","), *start = strsep(&end, "-");
        struct gate_window window = {.close_ns = UINT64_MAX};
        if (!take_ms(start, &window.open_ns) || (end && !take_ms(end, &window.close_ns)) ||
            window.open_ns < last_close || window.close_ns <= window.open_ns)
            return false;
        if (window.open_ns || end)
            VEC_PUSH(&gate->windows, window);
        last_close = window.close_ns;
    }
    return true;
}

static int parse_delay(const struct cli_option *option UNUSED, const char *text, void *field,
                       struct tacho_error *error)
{
    struct gate_options *gate = field;
    gate->windows.len = 0;
    gate->start_closed = text_equal(text, "-1");
    char *copy = text_copy(text);
    bool good = gate->start_closed || take_windows(copy, gate);
    free(copy);
    if (good)
        return 0;
    error_describe(error, -EINVAL, "'%s' is not a delay", text);
    error_remedy(error, "Give milliseconds (200), rising ranges of them (10-20,30-40), or -1 to "
                        "start with the gate closed.");
    return -EINVAL;
}

static int parse_prctl(const struct cli_option *option, const char *text, void *field,
                       struct tacho_error *error)
{
    struct gate_options *gate = field;
    gate->prctl_chosen = true;
    return parse_choice(option, text, &gate->prctl, error);
}

static int parse_control(const struct cli_option *option, const char *text, void *field,
                         struct tacho_error *error)
{
    if (!text_starts_with(text, "fifo:") && !text_starts_with(text, "fd:"))
        return fail_with(error, -EINVAL, "'%s' is neither fifo:CTL[,ACK] nor fd:CTL[,ACK]", text);
    return parse_text(option, text, field, error);
}

#define AT(member) offsetof(struct run_options, member)

/* clang-format off */
#define TARGET_OPTIONS(no_inherit_letter) \
    {'p', "pid", "PID,...", parse_ids, AT(target.pids), \
     "running processes, with their threads and descendants, now and later"}, \
    {'t', "tid", "TID,...", parse_ids, AT(target.tids), \
     "running threads, and those they start"}, \
    {'a', "all-cpus", NULL, parse_switch, AT(target.all_cpus), "whatever runs on any CPU"}, \
    {'C', "cpu", "LIST", parse_cpus, AT(target.cpus), \
     "whatever runs on these CPUs, as in 0-3,8"}, \
    {'G', "cgroup", "NAME,...", parse_text, AT(target.cgroups), "whatever runs in these cgroups"}, \
    {0, "for-each-cgroup", "NAME,...", parse_text, AT(target.cgroups), NULL}, \
    {no_inherit_letter, "no-inherit", NULL, parse_switch, AT(target.no_inherit), \
     "leave out the target's descendants, and the threads that it starts"}, \
    {0, "otherwise-all-cpus", NULL, parse_switch, AT(target.otherwise_all_cpus), NULL}, \
    {0, "timeout", "MS", parse_timeout, AT(timeout_ms), "end the run after this long"}
/* clang-format on */

const struct cli_option target_option_table[] = {TARGET_OPTIONS('i'), {0}};
const struct cli_option target_without_i_option_table[] = {TARGET_OPTIONS(0), {0}};

const struct cli_option gate_option_table[] = {
    {'D', "delay", "MS", parse_delay, AT(gate),
     "measure from MS milliseconds after exec, or in ranges such as 10-20,30-40; -1 starts with "
     "the gate closed"},
    {0, "prctl", "main|all|off", parse_prctl, AT(gate),
     "whose prctl calls switch the gate: the main thread's, those of every thread and descendant, "
     "or nobody's; by default, all if the command's code can make such calls"},
    {0, "start-at", "FUNCTION", parse_text, AT(gate.start_at),
     "measure from the first call of this function; LIBRARY:FUNCTION says where it is"},
    {0, "stop-at", "FUNCTION", parse_text, AT(gate.stop_at),
     "measure until the first call of this function after that"},
    {0, "control", "SPEC", parse_control, AT(gate.control),
     "take enable, disable, ping and stop from fifo:CTL[,ACK] or fd:CTL[,ACK]"},
    {0},
};

int run_options_finish(struct run_options *options, char **words, struct tacho_error *error)
{
    struct target_options *target = &options->target;
    const struct gate_options *gate = &options->gate;
    target->command = words && words[0] ? words : NULL;
    target->all_cpus |=
        target->otherwise_all_cpus && !target->command && !target_is_attached(target);
    bool cpu_wide = target_is_cpu_wide(target), attached = target_is_attached(target);
    if (cpu_wide && attached)
        return fail_with(error, -EINVAL, "-p and -t cannot go with -a, -C or -G");
    if (!target->command && !cpu_wide && !attached) {
        error_describe(error, -EINVAL, "there is nothing to measure");
        error_remedy(error, "Give a command, -p PID for a running process, or -a for every CPU.");
        return -EINVAL;
    }
    if (!target->command && gate->prctl_chosen && gate->prctl != PRCTL_OFF)
        return fail_with(error, -EINVAL, "--prctl needs a command that tacho starts");
    if (!target->command && gate->start_closed && !gate->control && !gate->start_at) {
        error_describe(error, -EINVAL, "with -D -1 and no command, nothing could open the gate");
        error_remedy(error, "Add --control fifo:CTL, and write `enable` to it.");
        return -EINVAL;
    }
    return 0;
}
