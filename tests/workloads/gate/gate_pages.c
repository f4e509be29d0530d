/* gate_pages main|thread|child N: touches N pages between prctl ENABLE and DISABLE, from the given
 * place, and 3,000 outside them. */
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pages.h"

static size_t count;

static void *work(void *unused)
{
    char *inside = map_pages(count);
    touch_pages(map_pages(1000), 1000);
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    touch_pages(inside, count);
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    touch_pages(map_pages(2000), 2000);
    return unused;
}

/* The gate is the parent's too, so the child waits until that has taken its own faults. */
static int work_in_a_child(void)
{
    int go[2];
    char byte;
    if (pipe(go) < 0)
        return 1;
    if (fork() == 0)
        return read(go[0], &byte, 1) != 1 || work(NULL);
    waitpid(-1, NULL, WNOHANG);
    return write(go[1], "", 1) != 1 || waitpid(-1, NULL, 0) < 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    count = strtoul(argv[2], NULL, 10);
    if (strcmp(argv[1], "thread") == 0) {
        pthread_t thread;
        return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
    }
    if (strcmp(argv[1], "child") == 0)
        return work_in_a_child();
    work(NULL);
    return 0;
}
