/* Pairs the entries and the exits of system calls, from the tracepoints in a replay. */
#pragma once

#include "perfdata/fields.h"
#include "replay/replay.h"
#include "support/bytes.h"
#include "syscall/choice.h"

enum { SYSCALL_ARGUMENTS = 6, ERRNO_MAX = 4095 };

/* Those that do not simply return to their caller. */
enum syscall_role {
    SYSCALL_PLAIN,
    SYSCALL_FORKS,
    SYSCALL_EXECS,
    SYSCALL_ENDS_THREAD,
    SYSCALL_ENDS_PROCESS,
    SYSCALL_SIGRETURN, /* whose exit has no number */
    SYSCALL_PRCTL,     /* which may close the gate */
};

enum syscall_role syscall_role_of(const char *name);

struct syscall_kind {
    const char *name;
    uint32_t name_number; /* from 0, and the same in every ABI */
    enum syscall_abi abi;
    enum syscall_role role;
    bool is_chosen;
};

struct syscall {
    struct syscall_kind kind;
    uint32_t thread; /* for replay_thread() */
    bool has_entry, has_exit;
    bool is_timed; /* otherwise it took at least this long */
    uint64_t start_ns, end_ns;
    uint64_t arguments[SYSCALL_ARGUMENTS];
    int64_t result;

    /* Of its own tracepoint, syscalls:sys_enter_NAME, if that was recorded; or NULL. */
    const struct trace_layout *layout;
    struct bytes raw;

    VEC(struct frame) stack; /* in user mode */
    bool stack_is_truncated;
};

/* Its errno, or 0. */
static inline int32_t syscall_error(const struct syscall *call)
{
    return call->has_exit && call->result < 0 && call->result >= -ERRNO_MAX ? (int32_t)-call->result
                                                                            : 0;
}

struct syscalls_setup {
    struct replay *replay;
    const struct syscall_choice *choice;
    bool wants_stacks;
    uint32_t own_pid; /* to leave out, or 0 */
    /* Gets each chosen call as it ends, or as it turns out that its end will not be seen. */
    void (*take)(void *context, const struct syscall *call);
    void *context;
};

struct syscalls;

struct syscalls *syscalls_new(const struct syscalls_setup *setup);

/* Before the first sample, if it is known: when tracing began, and whether with an exec. */
void syscalls_begin(struct syscalls *syscalls, uint64_t time_ns, bool with_exec);

struct call_under_way {
    uint32_t pid, tid;
    int32_t number;
    uint64_t arguments[SYSCALL_ARGUMENTS];
};

/* If nothing is heard of its thread, it has lasted the whole trace. So the gate must stay open. */
void syscalls_add_under_way(struct syscalls *syscalls, const struct call_under_way *call);

/* Goes on as far as replay_next() does, and ends with its status. */
int syscalls_follow(struct syscalls *syscalls, struct tacho_error *error);

/* Gives up on the calls that are still open. `time_ns` is when tracing ended, or 0. */
void syscalls_end(struct syscalls *syscalls, uint64_t time_ns);

/* Fails if the recording lacks entries or exits. */
int syscalls_check_events(struct syscalls *syscalls, struct tacho_error *error);

/* The time that others count from. */
uint64_t syscalls_origin_ns(const struct syscalls *syscalls);

void syscalls_free(struct syscalls *syscalls);
