#include "run/target/threads.h"

#include <dirent.h>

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

/* The value of a field near the top of a status file. The kernel escapes newlines in the name. */
static const char *status_field(char (*status)[512], pid_t tid, const char *line_start)
{
    if (file_read_value(*status, sizeof *status, "/proc/%d/status", tid) < 0)
        return NULL;
    const char *line = strstr(*status, line_start);
    return line ? line + strlen(line_start) : NULL;
}

pid_t thread_process(pid_t tid)
{
    char status[512];
    const char *process = status_field(&status, tid, "\nTgid:\t");
    return process ? (pid_t)strtol(process, NULL, 10) : -1;
}

pid_t thread_tracer(pid_t tid)
{
    char status[512];
    const char *tracer = status_field(&status, tid, "\nTracerPid:\t");
    return tracer ? (pid_t)strtol(tracer, NULL, 10) : 0;
}

bool thread_has_ended(pid_t tid)
{
    char status[512];
    const char *state = status_field(&status, tid, "\nState:\t");
    return !state || *state == 'Z' || *state == 'X';
}

char *thread_label(pid_t tid)
{
    char name[64] = "";
    file_read_value(name, sizeof name, "/proc/%d/comm", tid);
    return text_format("%s-%d", name, tid);
}
