#include "run/target/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"

static bool numbered_entries(const char *path, struct id_list *list)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    uint64_t id;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (text_to_u64(entry->d_name, &id))
            VEC_PUSH(&list->ids, (pid_t)id);
    closedir(folder);
    return true;
}

bool threads_of(pid_t pid, struct id_list *threads)
{
    char *path = text_format("/proc/%d/task", pid);
    bool found = numbered_entries(path, threads);
    free(path);
    return found;
}

void all_processes(struct id_list *processes)
{
    numbered_entries("/proc", processes);
}

/* The value of a field of a status file, or "". The kernel escapes newlines in the name. */
struct status_value {
    char text[32];
};

static struct status_value status_field(pid_t tid, const char *name)
{
    struct status_value value = {""};
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", tid);
    FILE *file = fopen(line, "re");
    if (!file)
        return value;
    while (!*value.text && fgets(line, sizeof line, file))
        if (text_starts_with(line, name))
            snprintf(value.text, sizeof value.text, "%.31s", line + strlen(name) + 1);
    fclose(file);
    return value;
}

static pid_t status_id(pid_t tid, const char *name)
{
    return (pid_t)strtol(status_field(tid, name).text, NULL, 10);
}

pid_t thread_process(pid_t tid)
{
    return status_id(tid, "Tgid:") ?: -1;
}

pid_t thread_tracer(pid_t tid)
{
    return status_id(tid, "TracerPid:");
}

bool thread_has_ended(pid_t tid)
{
    return strchr("ZX", status_field(tid, "State:").text[0]);
}

bool thread_is_stopped(pid_t tid)
{
    char state = status_field(tid, "State:").text[0];
    return state == 'T' || state == 't';
}

static bool is_in_set(pid_t tid, const char *name, int signal)
{
    return strtoull(status_field(tid, name).text, NULL, 16) >> (signal - 1) & 1;
}

bool thread_catches(pid_t tid, int signal)
{
    return is_in_set(tid, "SigCgt:", signal);
}

bool thread_has_pending(pid_t tid, int signal)
{
    return is_in_set(tid, "SigPnd:", signal);
}

bool process_has_pending(pid_t pid, int signal)
{
    return is_in_set(pid, "ShdPnd:", signal);
}

void children_of(pid_t pid, struct id_list *children)
{
    struct id_list threads = {0};
    threads_of(pid, &threads);
    VEC_EACH(tid, &threads.ids) {
        char text[64];
        snprintf(text, sizeof text, "/proc/%d/task/%d/children", pid, *tid);
        FILE *file = fopen(text, "re");
        if (!file)
            continue;
        while (fscanf(file, "%15s", text) == 1)
            VEC_PUSH(&children->ids, (pid_t)strtol(text, NULL, 10));
        fclose(file);
    }
    VEC_FREE(&threads.ids);
}

bool kernel_lists_children(void)
{
    static int lists = -1;
    char path[64];
    if (lists < 0) {
        snprintf(path, sizeof path, "/proc/%d/task/%d/children", getpid(), getpid());
        lists = access(path, R_OK) == 0;
    }
    return lists;
}

void add_descendants(struct id_list *processes)
{
    struct id_list all = {0}, parents = {0};
    all_processes(&all);
    for (size_t i = 0; i < all.ids.len; i++)
        VEC_PUSH(&parents.ids, all.ids.at[i] == getpid() ? 0 : status_id(all.ids.at[i], "PPid:"));
    for (size_t known = 0; known < processes->ids.len; known++)
        for (size_t i = 0; i < parents.ids.len; i++)
            if (parents.ids.at[i] == processes->ids.at[known]) {
                VEC_PUSH(&processes->ids, all.ids.at[i]);
                parents.ids.at[i] = 0;
            }
    VEC_FREE(&all.ids);
    VEC_FREE(&parents.ids);
}

char *thread_label(pid_t tid)
{
    char name[64] = "";
    file_read_value(name, sizeof name, "/proc/%d/comm", tid);
    return text_format("%s-%d", name, tid);
}
