/* probe_calls HOW: calls a function that touches 40 pages 25 times, and touches 7 between calls.
 * It knows nothing of tacho. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "../gate/pages.h"
#include "probe_plugin.h"

enum { CALLS = 25, PAGES = 40, THREADS = 5, ROUNDS_OF_A_CROWD = 16 };

#define WHOLE __attribute__((noinline, used))

/* Runs `turns` times 2 instructions and a return, in a loop that starts at its first. */
void count_down(long turns);
__asm__(".text\n.globl count_down\n.type count_down, %function\ncount_down:\n"
#if defined(__x86_64__)
        "1: dec %rdi\n jnz 1b\n ret\n"
#else
        "1: subs x0, x0, 1\n b.ne 1b\n ret\n"
#endif
        ".size count_down, . - count_down\n");

void touch_forty(char *pages);
void touch_recursively(char *pages, int count);
void touch_twice(char *pages);
void touch_or_jump(char *pages, int jump);

static jmp_buf way_out;
static volatile int sink;

WHOLE void touch_forty(char *pages)
{
    touch_pages(pages, PAGES);
}

WHOLE void touch_recursively(char *pages, int count)
{
    touch_pages(pages, 1);
    if (count > 1)
        touch_recursively(pages + getpagesize(), count - 1);
    sink++;
}

WHOLE void touch_twice(char *pages)
{
    touch_pages(pages, PAGES);
    touch_forty(pages + PAGES * getpagesize());
}

WHOLE void touch_or_jump(char *pages, int jump)
{
    touch_pages(pages, PAGES);
    if (jump)
        longjmp(way_out, 1);
}

static inline __attribute__((always_inline)) void touch_between_calls(void)
{
    touch_pages(map_pages(7), 7);
}

__attribute__((noinline)) static void call_once(const char *how, int turn)
{
    char *pages = map_pages(2 * PAGES);
    if (strcmp(how, "recursive") == 0)
        touch_recursively(pages, PAGES);
    else if (strcmp(how, "nested") == 0)
        touch_twice(pages);
    else if (strcmp(how, "library") == 0)
        touch_in_library(pages, PAGES);
    else if (strcmp(how, "loop") == 0)
        count_down(100000);
    else if (strcmp(how, "long-loop") == 0)
        count_down(1000000);
    else if (strcmp(how, "longjmp") != 0)
        touch_forty(pages);
    else if (setjmp(way_out))
        touch_forty(map_pages(PAGES));
    else
        touch_or_jump(pages, turn % 5 == 0);
    touch_between_calls();
}

static void *call_a_share(void *how)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); /* as the threads of a pool often do */
    for (int i = 0; i < CALLS / THREADS; i++)
        call_once(how, i);
    return NULL;
}

static void call_in_threads(char *how)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, call_a_share, how);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* So that the functions take no fault for their own code or stack. */
__attribute__((noinline)) static void warm_up(void)
{
    volatile char stack[16384];
    for (size_t i = 0; i < sizeof stack; i += 512)
        stack[i] = 0;
    sink++;
    touch_between_calls();
}

int main(int argc, char **argv)
{
    char *how = argv[argc - 1];
    warm_up();
    if (strcmp(how, "threads") == 0 || strcmp(how, "crowd") == 0) {
        for (int round = strcmp(how, "crowd") == 0 ? ROUNDS_OF_A_CROWD : 1; round; round--)
            call_in_threads(how);
    } else if (strcmp(how, "forked") == 0 && fork() != 0) {
        return wait(NULL) < 0;
    } else if (strcmp(how, "on-request") == 0) {
        while (puts("ready"), fflush(stdout), getchar() != EOF)
            call_once(how, 0);
    } else {
        for (int i = 0; i < CALLS; i++)
            call_once(how, i);
    }
    puts("finished");
    return 0;
}
