#include "run/target/exec_watch.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "run/target/mappings.h"
#include "run/target/prctl_scan.h"
#include "run/target/programs.h"
#include "run/target/side_ring.h"
#include "run/target/threads.h"
#include "support/intern.h"
#include "support/memory.h"

/* The kernel tells of each mapping, but only through an event for each CPU, which every fork of the
 * command has to copy. Where that would show in its counts, tacho looks in /proc now and then. */
enum { MOST_CPUS = 8, RING_SIZE = 32 * 1024 };

#define LOOK_EVERY_NS (20 * NS_PER_MS)

struct exec_watch {
    pid_t command;
    int fds[MOST_CPUS], timer;
    struct side_ring rings[MOST_CPUS];
    size_t cpus;
    struct interner paths;
    size_t paths_kept; /* by the last weeding */
};

/* A run may go on for good, and a file that is gone cannot be examined anyway. */
static void weed_paths(struct exec_watch *watch)
{
    struct interner kept = {0};
    for (uint32_t i = 0; i < watch->paths.items.len; i++)
        if (access(interned_text(&watch->paths, i), F_OK) == 0)
            intern(&kept, interned_text(&watch->paths, i));
    interner_free(&watch->paths);
    watch->paths = kept;
    watch->paths_kept = kept.items.len;
}

static void add_path(struct exec_watch *watch, const char *path)
{
    enum { FEW_PATHS = 1024 };
    if (watch->paths.items.len > 2 * watch->paths_kept + FEW_PATHS)
        weed_paths(watch);
    intern(&watch->paths, path);
}

static bool read_rings(void *context)
{
    struct exec_watch *watch = context;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint64_t start, size, offset;
        char path[PATH_MAX + 1];
    } record = {0};
    for (struct side_ring *ring = watch->rings; ring < watch->rings + watch->cpus; ring++)
        for (uint64_t head = side_ring_head(ring);
             side_ring_take(ring, head, &record, sizeof record - 8);)
            if (record.header.type == PERF_RECORD_MMAP && record.path[0] == '/')
                add_path(watch, record.path);
    return true;
}

static bool add_mapped(void *watch, const struct process_mapping *mapping)
{
    if (mapping->protection & PROT_EXEC && mapping->path[0] == '/')
        add_path(watch, mapping->path);
    return true;
}

static void look_again_in(const struct exec_watch *watch, uint64_t ns)
{
    timerfd_settime(watch->timer, 0, &(struct itimerspec){.it_value = timespec_from_ns(ns)}, NULL);
}

static bool look_in_proc(void *context)
{
    enum { IDLE_TO_BUSY = 200 };
    struct exec_watch *watch = context;
    uint64_t start = clock_now_ns();
    struct id_list family = {0};
    VEC_PUSH(&family.ids, watch->command);
    for (size_t i = 0; i < family.ids.len; i++) {
        children_of(family.ids.at[i], &family);
        if (i) /* the command's own have been examined, and looking holds up its mmap calls */
            mappings_visit(family.ids.at[i], add_mapped, watch);
    }
    VEC_FREE(&family.ids);
    look_again_in(watch, MAX(LOOK_EVERY_NS, IDLE_TO_BUSY * (clock_now_ns() - start)));
    return true;
}

struct exec_watch *exec_watch_open(struct run *run)
{
    struct exec_watch *watch = NEW(struct exec_watch);
    watch->command = run_command_pid(run);
    watch->timer = -1;
    struct run_sites sites = run_sites(run, true);
    for (size_t i = 0; sites.list.len <= MOST_CPUS && i < sites.list.len; i++) {
        struct perf_event_attr attr = side_event();
        attr.mmap = true;
        int fd = watch->fds[watch->cpus++] = event_site_open(&sites.list.at[i].ungated, &attr, -1);
        if (fd >= 0 && side_ring_map(&watch->rings[i], fd, RING_SIZE, SIDE_RING_WAITS) == 0)
            run_watch(run, fd, read_rings, watch);
    }
    VEC_FREE(&sites.list);
    if (!watch->cpus && (watch->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) >= 0) {
        look_again_in(watch, LOOK_EVERY_NS);
        run_watch(run, watch->timer, look_in_proc, watch);
    }
    return watch;
}

void exec_watch_close(struct exec_watch *watch)
{
    if (!watch)
        return;
    for (size_t i = 0; i < watch->cpus; i++) {
        side_ring_unmap(&watch->rings[i]);
        close_fd(&watch->fds[i]);
    }
    close_fd(&watch->timer);
    interner_free(&watch->paths);
    free(watch);
}

bool exec_watch_explain(struct exec_watch *watch, struct notes *notes)
{
    if (!watch)
        return false;
    read_rings(watch);
    bool met_none = true;
    for (uint32_t i = 0; i < watch->paths.items.len; i++) {
        const char *path = interned_text(&watch->paths, i);
        if (library_is_libc(basename(path)) || !file_may_switch(path))
            continue;
        met_none = false;
        notes_add(notes, NOTE_INCOMPLETE, "unheard-prctl",
                  "%s can switch measuring with prctl, but tacho met it only as the command ran. "
                  "Calls from any but the command's first thread were not obeyed: run again "
                  "with --prctl=all.",
                  path);
    }
    return met_none;
}
