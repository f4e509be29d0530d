/* A server for a flight recorder to watch. It obeys orders from standard input, one a line, and
 * answers "done" to each:
 *
 *     alpha N, beta N  touches N pages in the function of that name
 *     request MS       serves a request that sleeps in slow_lookup() for so long
 *     begin, end       are the edges of one request
 *     snapshot         calls tacho_snapshot()
 *     jobs N           runs N processes, 25 at a time, each with a new file and generated code
 *     crash
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tacho/regions.h>

#include "pages.h"

#define FRAME __attribute__((noinline)) static

static size_t jobs_run;

FRAME void alpha(char *pages, size_t count)
{
    for (size_t i = 0, size = (size_t)getpagesize(); i < count; i++)
        ((volatile char *)pages)[i * size] = 'a';
}

FRAME void beta(char *pages, size_t count)
{
    for (size_t i = 0, size = (size_t)getpagesize(); i < count; i++)
        ((volatile char *)pages)[i * size] = 'b';
}

FRAME void slow_lookup(size_t ms)
{
    if (ms)
        usleep((useconds_t)ms * 1000);
}

FRAME void serve(size_t ms)
{
    TACHO_REGION("request");
    slow_lookup(ms);
}

FRAME void job(void)
{
    char path[32];
    snprintf(path, sizeof path, "plugin-%zu", jobs_run);
    int fd = open(path, O_RDWR | O_CREAT, 0700);
    if (write(fd, path, sizeof path) < 0 ||
        mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED ||
        mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        abort();
    unlink(path);
    alpha(map_pages(1), 1);
    _exit(0);
}

FRAME void run_jobs(size_t count)
{
    for (int status; count--; jobs_run++) {
        if (fork() == 0)
            job();
        while (count % 25 == 0 && wait(&status) > 0)
            if (status)
                abort();
    }
}

FRAME void obey(const char *order, size_t count)
{
    if (strcmp(order, "alpha") == 0)
        alpha(map_pages(count), count);
    else if (strcmp(order, "beta") == 0)
        beta(map_pages(count), count);
    else if (strcmp(order, "request") == 0)
        serve(count);
    else if (strcmp(order, "begin") == 0)
        tacho_region_begin("request");
    else if (strcmp(order, "end") == 0)
        tacho_region_end("request");
    else if (strcmp(order, "jobs") == 0)
        run_jobs(count);
    else if (strcmp(order, "snapshot") != 0 || tacho_snapshot() < 0)
        abort();
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *rest = line;
        const char *order = strsep(&rest, " \n");
        obey(order, rest ? strtoul(rest, NULL, 10) : 0);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
