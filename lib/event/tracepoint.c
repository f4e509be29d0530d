#include "event/tracepoint.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/vec.h"

static void advise_remount(const char *tracefs, struct tacho_error *error)
{
    error_remedy(error,
                 "Run as root, or open it to your group: "
                 "sudo mount -o remount,mode=750,gid=$(id -g) %s",
                 tracefs);
}

static int find_tracefs(struct machine *machine, const char **tracefs, struct tacho_error *error)
{
    int code;
    *tracefs = machine_tracefs(machine, &code);
    if (*tracefs)
        return 0;
    if (!machine_is_live(machine))
        return fail_with(error, -ENOENT, "the saved machine lists no tracepoints");
    if (code == -EACCES) {
        error_describe(error, code,
                       "this user may not read /sys/kernel/tracing, where tracepoints are listed");
        advise_remount("/sys/kernel/tracing", error);
    } else {
        error_describe(error, -EACCES,
                       "tracefs, where tracepoints are listed, is not mounted, "
                       "and this user may not mount it");
        error_remedy(error,
                     "Run as root, or mount it for your group: "
                     "sudo mount -t tracefs -o mode=750,gid=$(id -g) nodev /sys/kernel/tracing");
    }
    return -EACCES;
}

/* These files have no size, and give a page at a time. */
static int read_to_end(int fd, char **text)
{
    enum { STEP = 4096 };
    VEC(char) bytes = {0};
    ssize_t length;
    do {
        if (!VEC_TRY_RESERVE(&bytes, bytes.len + STEP + 1))
            length = -ENOMEM;
        else if ((length = TEMP_FAILURE_RETRY(read(fd, bytes.at + bytes.len, STEP))) < 0)
            length = -errno;
        if (length < 0) {
            VEC_FREE(&bytes);
            return (int)length;
        }
        bytes.len += (size_t)length;
    } while (length > 0);
    bytes.at[bytes.len] = '\0';
    *text = bytes.at;
    return 0;
}

int tracefs_read(struct machine *machine, const char *path, char **text, struct tacho_error *error)
{
    const char *tracefs;
    int code = find_tracefs(machine, &tracefs, error);
    if (code < 0)
        return code;
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s/events/%s", tracefs, path);
    int fd = file_open_regular(whole);
    code = fd < 0 ? fd : read_to_end(fd, text);
    close_fd(&fd);
    return code < 0 ? fail_system(error, code, "cannot read events/%s in tracefs", path) : 0;
}

int tracepoint_format(struct machine *machine, const char *tracepoint, char **text,
                      struct tacho_error *error)
{
    char path[2 * NAME_MAX];
    snprintf(path, sizeof path, "%s/format", tracepoint);
    char *colon = strchr(path, ':');
    if (colon)
        *colon = '/';
    return tracefs_read(machine, path, text, error);
}

struct tracepoint_search {
    const char *tracefs, *name;
    struct arena *arena;
    VEC(struct tracepoint) found;
    bool denied;
};

static void search_system(struct tracepoint_search *search, const char *system)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/events/%s", search->tracefs, system);
    struct folder_listing names = folder_list(search->arena, folder);
    for (size_t i = 0; i < names.count; i++) {
        if (fnmatch(search->name, names.names[i], FNM_CASEFOLD) != 0)
            continue;
        int64_t id;
        int code = file_read_number(&id, "%s/%s/id", folder, names.names[i]);
        search->denied |= code == -EACCES;
        if (code < 0)
            continue; /* such as the files "enable" and "filter" */
        struct tracepoint found = {arena_format(search->arena, "%s:%s", system, names.names[i]),
                                   (uint64_t)id};
        if (!VEC_TRY_PUSH(&search->found, found))
            search->arena->exhausted = true;
    }
}

int tracepoints_match(struct machine *machine, const char *system, const char *name,
                      struct arena *arena, struct tracepoint **matches, struct tacho_error *error)
{
    struct tracepoint_search search = {.name = name, .arena = arena};
    int code = find_tracefs(machine, &search.tracefs, error);
    if (code < 0)
        return code;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/events", search.tracefs);
    struct folder_listing systems = folder_list(arena, folder);
    for (size_t i = 0; i < systems.count; i++)
        if (fnmatch(system, systems.names[i], FNM_CASEFOLD) == 0)
            search_system(&search, systems.names[i]);

    int count = (int)search.found.len;
    *matches = arena_copy(arena, search.found.at, search.found.len * sizeof **matches);
    VEC_FREE(&search.found);
    if (arena->exhausted)
        return fail_no_memory(error);
    if (count || !search.denied)
        return count;
    code = fail_with(error, -EACCES, "this user may not read the ids of tracepoints in %s",
                     search.tracefs);
    advise_remount(search.tracefs, error);
    return code;
}
