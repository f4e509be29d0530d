/* regions SCENE [NUMBER [dump]]: regions whose calls and page faults are known. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <tacho/tacho.h>

#include "../gate/pages.h"
#include "instructions.h"

static long number;

/* The program's own first faults, of its code and its stack, stay out of the regions. */
static __attribute__((noinline)) void touch(size_t count)
{
    char *pages = map_pages(count);
    touch_pages(pages, count);
    munmap(pages, (count + 1) * (size_t)getpagesize());
}

static __attribute__((noinline)) void warm_up(void)
{
    volatile char stack[48 << 10];
    for (size_t i = 0; i < sizeof stack; i += 256)
        stack[i] = 0;
    touch(1);
}

static void on_threads(long count, void *(*work)(void *))
{
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, work, (void *)(i + 1)) != 0)
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* Thread k, 4 times: outer takes 10k faults of its own, and 3 inner calls take 1, 2 and 3. */
static void *nest(void *k)
{
    char name[16];
    snprintf(name, sizeof name, "worker%d", (int)(long)k);
    warm_up();
    for (int call = 0; call < 4; call++) {
        TACHO_REGION("outer");
        touch(10 * (size_t)k);
        for (size_t pages = 1; pages <= 3; pages++) {
            TACHO_REGION_BEGIN("inner");
            touch(pages);
            TACHO_REGION_END("inner");
        }
    }
    prctl(PR_SET_NAME, name);
    return NULL;
}

static void threads(void)
{
    on_threads(5, nest);
}

static __attribute__((noinline)) void descend(long depth)
{
    TACHO_REGION("descend");
    touch(2);
    if (depth > 1)
        descend(depth - 1);
}

static void recursion(void)
{
    descend(number);
}

static void names(void)
{
    static char texts[5000][16];
    for (long i = 0; i < number; i++)
        snprintf(texts[i], sizeof texts[i], "name %d", (int)i);
    TACHO_REGION("all");
    for (long i = 0; i < 2 * number; i++) {
        tacho_region_begin(texts[i % number]);
        touch(1);
        tacho_region_end(texts[i % number]);
    }
}

static void odd_names(void)
{
    char longest[257] = "";
    const char *const texts[] = {"a \"b\", \\c\n\033[31m", "caf\xc3\xa9 \xff", longest + 1,
                                 longest};
    memset(longest, 'x', 256);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        tacho_region_begin(texts[i]);
        tacho_region_end(texts[i]);
    }
}

static void mistakes(void)
{
    TACHO_REGION_END("never begun");
    TACHO_REGION_BEGIN("good");
    TACHO_REGION_BEGIN("forgotten");
    touch(5);
    TACHO_REGION_END("good");
    TACHO_REGION_BEGIN("never ended");
}

static void work(size_t pages)
{
    TACHO_REGION("work");
    touch(pages);
}

static void crash(void)
{
    work(7);
    TACHO_REGION("doomed");
    raise(SIGKILL);
}

static void child(void)
{
    work(30);
}

/* "work" takes 10 faults here, 20 in a forked child and 30 in a new program. */
static void family(void)
{
    pid_t pid;
    work(10);
    {
        TACHO_REGION("around fork");
        pid = fork();
        warm_up();
    }
    if (!pid) {
        work(20);
        if (number)
            execl("/proc/self/exe", "regions", "child", NULL);
        exit(0);
    }
    waitpid(pid, NULL, 0);
}

/* 25 at a time: one by one, each would wait for its turn on a busy machine. */
static void many_processes(void)
{
    for (long left = number; left--;) {
        if (!fork()) {
            work(0);
            _exit(0);
        }
        while (left % 25 == 0 && wait(NULL) > 0)
            continue;
    }
}

static pthread_barrier_t everyone;

/* The program must still be able to open files while all the threads hold their counters. */
static void *work_and_wait(void *k __attribute__((unused)))
{
    warm_up();
    work(1);
    if (pthread_barrier_wait(&everyone) && open("/dev/null", O_RDONLY) < 0)
        abort();
    pthread_barrier_wait(&everyone);
    return NULL;
}

static void many_threads(void)
{
    pthread_barrier_init(&everyone, NULL, (unsigned)number);
    on_threads(number, work_and_wait);
}

static void *enable(void *k __attribute__((unused)))
{
    if (tacho_enable() < 0)
        abort();
    return NULL;
}

/* Only 1,000 faults and one call of "work" lie before an open gate. */
static void gate(void)
{
    tacho_disable();
    TACHO_REGION("whole");
    work(300);
    if (number)
        on_threads(1, enable);
    else
        tacho_enable();
    work(1000);
    tacho_disable();
    work(500);
}

static void by_prctl(void)
{
    for (int i = 0; i < 10; i++) {
        prctl(PR_TASK_PERF_EVENTS_ENABLE);
        work(100);
        prctl(PR_TASK_PERF_EVENTS_DISABLE);
        touch(500);
    }
}

static void closes_descriptors(void)
{
    work(10);
    closefrom(3);
    int ends[2]; /* a read of this, mistaken for a counter, would hang */
    if (pipe(ends) < 0)
        abort();
    work(10);
}

/* Exits with 1 if a region has changed errno, or left a low descriptor open. */
static void discreet(void)
{
    int free_before = dup(0);
    close(free_before);
    errno = EDOM;
    work(0);
    tacho_enable();
    exit(errno != EDOM || dup(0) != free_before);
}

enum { SHARED_START = 4 << 20 }; /* holds the header and the first records */

static char *shared_memory(void)
{
    char *start = NULL;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; maps && fgets(line, sizeof line, maps);)
        if (strstr(line, "tacho-regions"))
            start = (char *)strtoul(line, NULL, 16);
    if (!start)
        abort();
    fclose(maps);
    return start;
}

static void scribble(void)
{
    work(1);
    memset(shared_memory() + number, 0xa5, SHARED_START - (size_t)number);
    _exit(0);
}

/* In the form that fuzz/fuzz_regions.c takes. */
static void dump_shared_memory(void)
{
    const uint64_t *words = (const uint64_t *)shared_memory();
    for (uint32_t offset = 0; offset < SHARED_START; offset += sizeof *words, words++)
        if (*words) {
            fwrite(&offset, sizeof offset, 1, stdout);
            fwrite(words, sizeof *words, 1, stdout);
        }
}

static void elsewhere(void)
{
    if (!setlocale(LC_ALL, "") || chdir("/") < 0)
        abort();
    work(3);
    exit(7);
}

static void loops(void)
{
    for (int call = 0; call < 10; call++) {
        TACHO_REGION("outer");
        run_instructions(2 * (uint64_t)number);
        TACHO_REGION("inner");
        run_instructions((uint64_t)number);
    }
}

static void plain_loop(void)
{
    run_instructions((uint64_t)number);
}

static void empty_calls(void)
{
    TACHO_REGION("all");
    for (long i = 0; i < number; i++) {
        TACHO_REGION("empty");
    }
}

#define SCENE(name) \
    {               \
#name, name \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        /* clang-format off */
        SCENE(threads), SCENE(recursion), SCENE(names), SCENE(odd_names), SCENE(mistakes),
        SCENE(crash), SCENE(child), SCENE(family), SCENE(many_processes), SCENE(many_threads),
        SCENE(gate), SCENE(closes_descriptors), SCENE(discreet), SCENE(scribble), SCENE(elsewhere),
        SCENE(loops), SCENE(plain_loop), SCENE(empty_calls), SCENE(by_prctl),
        /* clang-format on */
    };
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    warm_up();
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            if (argc > 3)
                dump_shared_memory();
            return 0;
        }
    return 2;
}
