/* A definition outlives its maker, so two things remove what a killed tacho leaves: a process that
 * waits for nothing else, and should that be killed too, the next tacho to define a probe. */
#include "uprobe/definitions.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "support/map.h"
#include "support/memory.h"

#define SYSTEM_PREFIX "tacho_"
#define SYSTEM_DIGITS "16"

struct uprobe_definitions {
    int fd;       /* uprobe_events, with a shared lock that says that its definitions are in use */
    int lifeline; /* a pipe, whose closing wakes the sweeper */
    char system[32];
    size_t count;
    VEC(void *) pages;
};

/* False while one is in use. */
static bool remove_all(const struct uprobe_definitions *definitions, size_t count)
{
    bool done = true;
    for (size_t i = 0; i < count; i++) {
        char line[80];
        int length = snprintf(line, sizeof line, "-:%s/probe_%zu\n", definitions->system, i);
        done &= write(definitions->fd, line, (size_t)length) >= 0 || errno != EBUSY;
    }
    return done;
}

static void remove_abandoned(int fd, const char *path)
{
    FILE *list = flock(fd, LOCK_EX | LOCK_NB) == 0 ? fopen(path, "re") : NULL;
    if (!list)
        return;
    char *removals = text_copy(""), *line = NULL, digits[20];
    unsigned number;
    for (size_t room = 0; getline(&line, &room, list) > 0;)
        /* NOLINTNEXTLINE(cert-err34-c): any number will do */
        if (sscanf(line, "p:" SYSTEM_PREFIX "%" SYSTEM_DIGITS "[0-9a-f]/probe_%u", digits,
                   &number) == 2)
            text_append(&removals, " ", "-:" SYSTEM_PREFIX "%s/probe_%u", digits, number);
    fclose(list);
    for (char *rest = removals, *removal; (removal = strsep(&rest, " "));)
        write_fully(fd, removal, strlen(removal));
    free(removals);
    free(line);
}

/* It shares no session, name or output with tacho, so that what ends or awaits tacho passes it by.
 */
static _Noreturn void sweep_after(struct uprobe_definitions definitions, size_t count, int lifeline)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_NAME, "uprobe-sweeper");
    if (setsid() < 0 || chdir("/") < 0)
        _exit(EXIT_FAILURE);
    pid_t sweeper = fork();
    if (sweeper)
        _exit(sweeper < 0);
    int kept = fcntl(definitions.fd, F_DUPFD, STDERR_FILENO + 1);
    dup2(lifeline, STDIN_FILENO);
    definitions.fd = dup2(kept, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    while (read(STDIN_FILENO, &(char){0}, 1) > 0)
        continue;
    for (uint64_t pause = NS_PER_MS; !remove_all(&definitions, count);
         pause = MIN(pause + pause / 8, NS_PER_S)) {
        struct timespec wait = timespec_from_ns(pause);
        nanosleep(&wait, NULL);
    }
    _exit(EXIT_SUCCESS);
}

static int start_sweeper(struct uprobe_definitions *definitions, size_t count,
                         struct tacho_error *error)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_system(error, -errno, "cannot make a pipe");
    pid_t child = fork();
    if (child == 0)
        sweep_after(*definitions, count, ends[0]);
    close(ends[0]);
    definitions->lifeline = ends[1];
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return child < 0 || status
               ? fail_with(error, -EAGAIN, "cannot start the process that removes probes")
               : 0;
}

static int explain_refusal(int code, struct tacho_error *error)
{
    if (code == -ENOENT && geteuid() == 0)
        return fail_with(error, -EOPNOTSUPP, "this kernel has no uprobes (CONFIG_UPROBE_EVENTS)");
    error_describe(
        error, -EACCES,
        "this user may not define uprobes, which takes writing to uprobe_events in tracefs");
    error_remedy(error, "Run as root. Without privilege, tacho stat --function counts the calls of "
                        "a function.");
    return -EACCES;
}

int uprobe_definitions_open(struct uprobe_definitions **out, struct machine *machine, size_t count,
                            struct tacho_error *error)
{
    const char *tracefs = machine_tracefs(machine, &(int){0});
    if (!tracefs)
        return explain_refusal(-EACCES, error);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/uprobe_events", tracefs);
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC); /* O_TRUNC would remove everyone's */
    if (fd < 0)
        return explain_refusal(-errno, error);
    remove_abandoned(fd, path);
    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));

    struct uprobe_definitions *definitions = NEW(struct uprobe_definitions);
    *definitions = (struct uprobe_definitions){.fd = fd, .lifeline = -1};
    uint64_t unique = hash_u64(clock_now_ns()) ^ (uint64_t)getpid();
    snprintf(definitions->system, sizeof definitions->system,
             SYSTEM_PREFIX "%0" SYSTEM_DIGITS PRIx64, unique);
    int result = start_sweeper(definitions, count, error);
    if (result < 0)
        uprobe_definitions_close(definitions);
    else
        *out = definitions;
    return result;
}

/* The sites of one tracepoint must have the same fields. A constant goes with any type. NULL if
 * they cannot agree. */
static const char *common_type(const struct probe_sites *sites, size_t index)
{
    const char *type = NULL;
    VEC_EACH(site, &sites->list) {
        const struct probe_argument *argument = &site->arguments[index];
        if (argument->fetch[0] == '\\')
            continue;
        if (!argument->fetch[0] || (type && !text_equal(type, argument->type)))
            return NULL;
        type = argument->type;
    }
    return type ?: sites->list.at->arguments[index].type;
}

/* The kernel looks at an instruction only in a process that has it mapped, and says nothing if it
 * must refuse one that is mapped later. A command starts as a copy of tacho, with this page. */
static void map_site(struct uprobe_definitions *definitions, int fd, uint64_t offset)
{
    size_t page = (size_t)getpagesize();
    void *mapped = mmap(NULL, page, PROT_READ, MAP_PRIVATE, fd, (off_t)(offset / page * page));
    if (mapped != MAP_FAILED)
        VEC_PUSH(&definitions->pages, mapped);
}

/* By its descriptor, as the kernel would split a path at its blanks. */
static int define_site(struct uprobe_definitions *definitions, const struct probe_sites *sites,
                       const struct probe_site *site)
{
    int fd = file_open_regular(site->path);
    if (fd < 0)
        return fd;
    char *line = text_format("p:%s/probe_%zu /proc/self/fd/%d:0x%" PRIx64, definitions->system,
                             definitions->count - 1, fd, site->offset);
    if (site->semaphore)
        text_append(&line, "", "(0x%" PRIx64 ")", site->semaphore);
    for (size_t i = 0; i < PROBE_ARGUMENTS_MAX; i++)
        if (common_type(sites, i))
            text_append(&line, " ", "arg%zu=%s:%s", i + 1, site->arguments[i].fetch,
                        common_type(sites, i));
    int result = write_fully(definitions->fd, line, strlen(line));
    map_site(definitions, fd, site->offset);
    free(line);
    close(fd);
    return result;
}

int uprobe_definitions_add(struct uprobe_definitions *definitions, const struct probe_sites *sites,
                           char **tracepoint, struct tacho_error *error)
{
    definitions->count++;
    VEC_EACH(site, &sites->list) {
        int result = define_site(definitions, sites, site);
        if (result < 0)
            return fail_system(error, result, "the kernel refused a uprobe in %s", site->path);
    }
    *tracepoint = text_format("%s:probe_%zu", definitions->system, definitions->count - 1);
    return 0;
}

void uprobe_definitions_close(struct uprobe_definitions *definitions)
{
    if (!definitions)
        return;
    remove_all(definitions, definitions->count);
    close_fd(&definitions->fd);
    close_fd(&definitions->lifeline);
    VEC_EACH(page, &definitions->pages)
        munmap(*page, (size_t)getpagesize());
    VEC_FREE(&definitions->pages);
    free(definitions);
}
