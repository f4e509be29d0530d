#include "syscall/calls.h"

#include <linux/prctl.h>

#include "base/text.h"

enum syscall_edge { NOT_A_SYSCALL, RAW_ENTRY, RAW_EXIT, OWN_ENTRY, OWN_EXIT };

/* How to read one event of the recording. */
struct syscall_event {
    enum syscall_edge edge;
    struct trace_layout layout;
    const struct trace_field *task, *number, *value; /* the last: the arguments, or the result */
};

struct calling_thread {
    struct syscall call;
    int32_t number, raw_number; /* of the call, and of the one that its `raw` is from */
    uint32_t pid;
    bool is_in_call;
    bool is_32_bit;
    uint64_t last_ns;
};

struct syscalls {
    struct syscalls_setup setup;
    enum arch arch;
    VEC(struct syscall_event *) events;
    unsigned edges; /* a bit for each that some event has */
    struct interner names;
    VEC(struct syscall_kind) kinds;
    struct map kind_numbers; /* by ABI and number; each plus 1 */
    struct map threads;      /* by their ids outside any namespace */
    VEC(struct call_under_way) under_way;
    struct map silent; /* a set of their threads, while those have had no sample */
    struct map ending; /* a set of processes */

    uint64_t origin_ns, now_ns, lost;
    uint64_t watched_since_ns; /* no record has gone missing since then */
    bool awaits_exec;
};

enum syscall_role syscall_role_of(const char *name)
{
    static const struct {
        char name[16];
        enum syscall_role role;
    } roles[] = {
        {"clone", SYSCALL_FORKS},
        {"clone3", SYSCALL_FORKS},
        {"fork", SYSCALL_FORKS},
        {"vfork", SYSCALL_FORKS},
        {"execve", SYSCALL_EXECS},
        {"execveat", SYSCALL_EXECS},
        {"exit", SYSCALL_ENDS_THREAD},
        {"exit_group", SYSCALL_ENDS_PROCESS},
        {"rt_sigreturn", SYSCALL_SIGRETURN},
        {"sigreturn", SYSCALL_SIGRETURN},
        {"prctl", SYSCALL_PRCTL},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (text_equal(name, roles[i].name))
            return roles[i].role;
    return SYSCALL_PLAIN;
}

static struct syscall_kind kind_of(struct syscalls *s, bool is_32_bit, int32_t number)
{
    uint64_t *known = map_at(&s->kind_numbers, (uint64_t)is_32_bit << 32 | (uint32_t)number);
    if (unlikely(!*known)) {
        enum syscall_abi abi = syscall_abi_of(s->arch, is_32_bit);
        uint32_t name_number = intern(&s->names, syscall_name(abi, number).name);
        const char *name = interned_text(&s->names, name_number);
        VEC_PUSH(&s->kinds, {name, name_number, abi, syscall_role_of(name),
                             syscall_choice_has(s->setup.choice, name)});
        *known = s->kinds.len;
    }
    return s->kinds.at[*known - 1];
}

/* The tracepoints do not tell, though a number means another call there. */
static bool runs_32_bit_code(const struct syscalls *s, uint32_t pid)
{
    return space_is_32_bit(spaces_of(replay_spaces(s->setup.replay), pid));
}

/* Events. */

static const struct trace_field *number_field(const struct trace_layout *layout, const char *name)
{
    const struct trace_field *field = trace_layout_find(layout, name);
    return field && field->type == TRACE_NUMBER ? field : NULL;
}

static struct syscall_event *read_event(const struct header *header,
                                        const struct recorded_event *recorded)
{
    struct syscall_event *event = NEW(struct syscall_event);
    event->layout = trace_layout_of(header, recorded);
    bool is_raw = text_starts_with(recorded->name, "raw_syscalls:");
    event->task = number_field(&event->layout, "common_pid");
    event->number = number_field(&event->layout, is_raw ? "id" : "__syscall_nr");
    if (!event->task || !event->number)
        return event;
    event->value = number_field(&event->layout, "ret");
    if (event->value)
        event->edge = is_raw ? RAW_EXIT : OWN_EXIT;
    else if (!is_raw)
        event->edge = OWN_ENTRY;
    else if ((event->value = trace_layout_find(&event->layout, "args")))
        event->edge = RAW_ENTRY;
    return event;
}

static void read_events(struct syscalls *s)
{
    const struct header *header = replay_header(s->setup.replay);
    s->arch = header->arch ? arch_named(header->arch) : ARCH_HOST;
    while (s->events.len < header->events.len) {
        struct syscall_event *event = read_event(header, &header->events.at[s->events.len]);
        s->edges |= 1U << event->edge;
        VEC_PUSH(&s->events, event);
    }
}

static bool has_edge(const struct syscalls *s, enum syscall_edge edge)
{
    return s->edges >> edge & 1;
}

int syscalls_check_events(struct syscalls *s, struct tacho_error *error)
{
    read_events(s);
    if ((has_edge(s, RAW_ENTRY) || has_edge(s, OWN_ENTRY)) &&
        (has_edge(s, RAW_EXIT) || has_edge(s, OWN_EXIT)))
        return 0;
    error_describe(error, -ENODATA, "%s does not have the entries and the exits of system calls",
                   replay_summary(s->setup.replay).name);
    error_remedy(error, "Record them with tacho trace record.");
    return -ENODATA;
}

/* Calls. */

static void close_call(struct syscalls *s, struct calling_thread *thread, uint64_t end_ns)
{
    struct syscall *call = &thread->call;
    const struct syscall_choice *choice = s->setup.choice;
    call->end_ns = MAX(end_ns, call->start_ns);
    if (thread->raw_number != thread->number)
        call->layout = NULL;
    if (call->kind.is_chosen && call->end_ns - call->start_ns >= choice->least_ns &&
        (!choice->only_failures || syscall_error(call)))
        s->setup.take(s->setup.context, call);
    call->layout = NULL;
    thread->is_in_call = false;
}

static int earliest_first(const void *a, const void *b)
{
    const struct calling_thread *const *x = a, *const *y = b;
    return COMPARE((*x)->call.start_ns, (*y)->call.start_ns);
}

/* After a gap, the next exit of a thread may be that of a later call. */
static void give_up_open_calls(struct syscalls *s)
{
    VEC(struct calling_thread *) open = {0};
    MAP_EACH(struct calling_thread, thread, &s->threads)
        if (thread->is_in_call)
            VEC_PUSH(&open, thread);
    VEC_SORT(&open, earliest_first);
    VEC_EACH(thread, &open)
        close_call(s, *thread, s->now_ns);
    VEC_FREE(&open);
    map_clear(&s->ending);
    s->watched_since_ns = 0;
}

static void open_call(struct syscalls *s, struct calling_thread *thread,
                      const struct replayed_sample *sample, int32_t number, bool has_entry)
{
    struct syscall *call = &thread->call;
    call->kind = kind_of(s, thread->is_32_bit, number);
    call->thread = sample->thread;
    call->has_entry = has_entry;
    call->has_exit = call->is_timed = call->stack_is_truncated = false;
    call->start_ns = s->now_ns;
    call->stack.len = 0;
    thread->number = number;
    thread->is_in_call = true;
}

static void keep_stack(struct syscalls *s, struct syscall *call)
{
    const struct chain *chain = replay_frames(s->setup.replay, WALK_ALL_FRAMES);
    for (uint32_t i = 0; i < chain->depth; i++)
        if (chain->frames[i].context == CONTEXT_USER)
            VEC_PUSH(&call->stack, chain->frames[i]);
    call->stack_is_truncated = chain->truncated;
}

static void read_arguments(struct syscall *call, const struct syscall_event *event,
                           struct cursor raw)
{
    memset(call->arguments, 0, sizeof call->arguments);
    if (event->edge == RAW_ENTRY) {
        struct cursor words = trace_field_bytes(event->value, raw);
        bool are_narrow = words.left < sizeof call->arguments;
        for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
            call->arguments[i] = are_narrow ? take_u32(&words) : take_u64(&words);
        return;
    }
    const struct trace_field *end = event->layout.fields.at + event->layout.fields.len;
    for (size_t i = 0; i < SYSCALL_ARGUMENTS && event->number + 1 + i < end; i++)
        call->arguments[i] = trace_field_number(event->number + 1 + i, raw);
}

static void forget_thread(struct syscalls *s, struct calling_thread *thread, uint64_t task)
{
    map_remove(&s->threads, task);
    VEC_FREE(&thread->call.raw);
    VEC_FREE(&thread->call.stack);
    free(thread);
}

static void take_entry(struct syscalls *s, struct calling_thread *thread, uint64_t task,
                       const struct syscall_event *event, const struct replayed_sample *sample)
{
    struct syscall *call = &thread->call;
    struct cursor raw = sample->sample->raw;
    if (thread->is_in_call)
        close_call(s, thread, call->start_ns);
    open_call(s, thread, sample, (int32_t)trace_field_number(event->number, raw), true);
    read_arguments(call, event, raw);
    if (s->setup.wants_stacks && call->kind.is_chosen && attr_has_stacks(&sample->event->attr))
        keep_stack(s, call);

    enum syscall_role role = call->kind.role;
    if (role == SYSCALL_PRCTL && (int)call->arguments[0] == PR_TASK_PERF_EVENTS_DISABLE)
        give_up_open_calls(s);
    if (role == SYSCALL_ENDS_PROCESS && thread->pid)
        *map_at(&s->ending, thread->pid) = true;
    if (role == SYSCALL_ENDS_PROCESS || role == SYSCALL_ENDS_THREAD) {
        close_call(s, thread, s->now_ns);
        forget_thread(s, thread, task);
    }
}

static struct calling_thread *thread_in_exec(const struct syscalls *s, uint32_t pid)
{
    MAP_EACH(struct calling_thread, thread, &s->threads)
        if (thread->pid == pid && thread->is_in_call && thread->call.kind.role == SYSCALL_EXECS)
            return thread;
    return NULL;
}

/* A thread that calls exec ends the others, and takes over the id of the first. */
static void adopt_exec(struct syscalls *s, struct calling_thread *thread)
{
    struct calling_thread *caller = thread_in_exec(s, thread->pid), swapped = *thread;
    if (caller) {
        *thread = *caller;
        thread->is_32_bit = swapped.is_32_bit;
        *caller = swapped;
    }
}

/* An exec may go into another ABI, and then comes out as that one's execve. */
static bool ends_call(const struct calling_thread *thread, int32_t number, enum syscall_role role)
{
    return thread->is_in_call &&
           (thread->number == number ||
            (number == -1 && thread->call.kind.role == SYSCALL_SIGRETURN) ||
            (role == SYSCALL_EXECS && thread->call.kind.role == SYSCALL_EXECS));
}

/* The kernel cuts the calls of a dying thread short, but no code of its own gets the result. */
static bool is_dying(struct syscalls *s, uint32_t pid, enum syscall_role role, int64_t result)
{
    if (role == SYSCALL_FORKS && !result) /* its id may be an old one */
        map_remove(&s->ending, pid);
    return map_find(&s->ending, pid) || (role != SYSCALL_EXECS && result >= -ERRNO_MAX &&
                                         error_is_restart(-result) && thread_in_exec(s, pid));
}

static void take_exit(struct syscalls *s, struct calling_thread *thread, uint64_t task,
                      const struct syscall_event *event, const struct replayed_sample *sample)
{
    struct syscall *call = &thread->call;
    int32_t number = (int32_t)trace_field_number(event->number, sample->sample->raw);
    int64_t result = (int64_t)trace_field_number(event->value, sample->sample->raw);
    if (!thread->is_in_call || thread->number != number)
        thread->is_32_bit = runs_32_bit_code(s, thread->pid);
    enum syscall_role role = kind_of(s, thread->is_32_bit, number).role;
    if (role == SYSCALL_EXECS && !result && !ends_call(thread, number, role))
        adopt_exec(s, thread);
    bool dies = is_dying(s, thread->pid, role, result);

    if (ends_call(thread, number, role)) {
        call->is_timed = !dies;
    } else {
        if (thread->is_in_call)
            close_call(s, thread, call->start_ns);
        if (number == -1 || (role == SYSCALL_FORKS && !result)) /* the child made no call */
            return;
        open_call(s, thread, sample, number, false);
        /* A command's gate opens before its exec begins. */
        if (thread->last_ns < s->watched_since_ns && (role != SYSCALL_EXECS || s->awaits_exec))
            call->start_ns = s->watched_since_ns;
        call->is_timed = s->awaits_exec && role == SYSCALL_EXECS;
    }
    call->has_exit = !dies;
    call->result = result;
    close_call(s, thread, s->now_ns);
    if (dies)
        forget_thread(s, thread, task);
    else
        thread->last_ns = s->now_ns;
}

static void move_on(struct syscalls *s, uint64_t time_ns)
{
    uint64_t lost = replay_summary(s->setup.replay).lost;
    uint64_t closed_ns = replay_passes_gate_closing(s->setup.replay, time_ns);
    if (closed_ns || lost != s->lost) {
        if (lost == s->lost && s->watched_since_ns)
            s->now_ns = MAX(s->now_ns, closed_ns);
        give_up_open_calls(s);
        s->awaits_exec = false;
    }
    if (!s->watched_since_ns) {
        uint64_t opened_ns = replay_watched_since(s->setup.replay);
        s->watched_since_ns =
            lost == s->lost && opened_ns > s->now_ns ? MIN(opened_ns, time_ns) : time_ns;
    }
    s->lost = lost;
    s->now_ns = time_ns;
    s->origin_ns = s->origin_ns ?: MIN(s->watched_since_ns, time_ns);
}

static void take_sample(struct syscalls *s, const struct replayed_sample *sample)
{
    if (unlikely(sample->event_number >= s->events.len))
        read_events(s);
    const struct syscall_event *event = s->events.at[sample->event_number];
    const struct origin *origin = &sample->sample->origin;
    struct cursor raw = sample->sample->raw;
    if (!event->edge || (s->setup.own_pid && origin->pid == s->setup.own_pid))
        return;
    move_on(s, origin->time);
    if (unlikely(s->under_way.len))
        map_remove(&s->silent, origin->tid);

    uint64_t task = trace_field_number(event->task, raw), *known = map_at(&s->threads, task);
    if (!*known)
        *known = (uintptr_t)bytes_copy(
            &(struct calling_thread){.is_32_bit = runs_32_bit_code(s, origin->pid)},
            sizeof(struct calling_thread));
    struct calling_thread *thread = (struct calling_thread *)*known;
    thread->pid = origin->pid;
    if (event->edge == OWN_ENTRY) {
        if (!has_edge(s, RAW_ENTRY) && thread->is_in_call)
            close_call(s, thread, thread->call.start_ns);
        thread->raw_number = (int32_t)trace_field_number(event->number, raw);
        thread->call.layout = &event->layout;
        thread->call.raw.len = 0;
        put_bytes(&thread->call.raw, raw.at, raw.left);
    }
    if (event->edge == (has_edge(s, RAW_ENTRY) ? RAW_ENTRY : OWN_ENTRY))
        take_entry(s, thread, task, event, sample);
    else if (event->edge == (has_edge(s, RAW_EXIT) ? RAW_EXIT : OWN_EXIT))
        take_exit(s, thread, task, event, sample);
    s->awaits_exec = false;
}

struct syscalls *syscalls_new(const struct syscalls_setup *setup)
{
    struct syscalls *s = NEW(struct syscalls);
    s->setup = *setup;
    return s;
}

void syscalls_begin(struct syscalls *s, uint64_t time_ns, bool with_exec)
{
    s->origin_ns = s->watched_since_ns = time_ns;
    s->awaits_exec = with_exec;
}

void syscalls_add_under_way(struct syscalls *s, const struct call_under_way *call)
{
    if (!(*map_at(&s->silent, call->tid))++)
        VEC_PUSH(&s->under_way, *call);
}

static void close_call_under_way(struct syscalls *s, const struct call_under_way *seen)
{
    struct calling_thread thread = {
        .call = {.kind = kind_of(s, runs_32_bit_code(s, seen->pid), seen->number),
                 .thread = replay_thread_number(s->setup.replay, seen->pid, seen->tid),
                 .has_entry = true,
                 .start_ns = s->origin_ns}};
    memcpy(thread.call.arguments, seen->arguments, sizeof seen->arguments);
    close_call(s, &thread, s->now_ns);
}

int syscalls_follow(struct syscalls *s, struct tacho_error *error)
{
    int status;
    for (const struct replayed_sample *sample;
         (status = replay_next(s->setup.replay, &sample, error)) > 0;)
        take_sample(s, sample);
    return status;
}

void syscalls_end(struct syscalls *s, uint64_t time_ns)
{
    if (time_ns)
        move_on(s, time_ns);
    read_events(s);
    VEC_EACH(call, &s->under_way)
        if (!s->lost && map_find(&s->silent, call->tid))
            close_call_under_way(s, call);
    give_up_open_calls(s);
}

uint64_t syscalls_origin_ns(const struct syscalls *s)
{
    return s->origin_ns;
}

void syscalls_free(struct syscalls *s)
{
    if (!s)
        return;
    MAP_EACH(struct calling_thread, thread, &s->threads) {
        VEC_FREE(&thread->call.raw);
        VEC_FREE(&thread->call.stack);
        free(thread);
    }
    VEC_EACH(event, &s->events) {
        trace_layout_free(&(*event)->layout);
        free(*event);
    }
    VEC_FREE(&s->events);
    VEC_FREE(&s->kinds);
    interner_free(&s->names);
    map_free(&s->kind_numbers);
    map_free(&s->threads);
    map_free(&s->ending);
    map_free(&s->silent);
    VEC_FREE(&s->under_way);
    free(s);
}
