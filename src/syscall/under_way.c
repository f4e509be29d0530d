#include "syscall/under_way.h"

#include "base/file.h"
#include "run/target/threads.h"

/* The file has "running"; or the call's number, which is -1 for none, and then its arguments. */
static void look_at(struct syscalls *syscalls, pid_t pid, pid_t tid)
{
    char line[256], *rest;
    if (file_read_value(line, sizeof line, "/proc/%d/syscall", tid) < 0)
        return;
    struct call_under_way call = {(uint32_t)pid, (uint32_t)tid,
                                  .number = (int32_t)strtol(line, &rest, 10)};
    if (rest == line || call.number < 0)
        return;
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        call.arguments[i] = strtoull(rest, &rest, 16);
    syscalls_add_under_way(syscalls, &call);
}

void syscalls_look_under_way(struct syscalls *syscalls, const struct target_options *target)
{
    struct id_list processes = {0};
    VEC_EACH(id, &target->pids.ids)
        VEC_PUSH(&processes.ids, thread_process(*id));
    if (processes.ids.len && !target->no_inherit)
        add_descendants(&processes);
    VEC_EACH(pid, &processes.ids) {
        struct id_list threads = {0};
        threads_of(*pid, &threads);
        VEC_EACH(tid, &threads.ids)
            look_at(syscalls, *pid, *tid);
        VEC_FREE(&threads.ids);
    }
    VEC_FREE(&processes.ids);
    VEC_EACH(tid, &target->tids.ids)
        look_at(syscalls, thread_process(*tid), *tid);
}
