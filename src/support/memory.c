#include "support/memory.h"

#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "support/exit_status.h"

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

void (*before_out_of_memory)(void);

void out_of_memory(void)
{
    static const char message[] = "tacho: out of memory\n";
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&said))
        for (;;) /* another thread is ending the process */
            pause();
    if (before_out_of_memory)
        before_out_of_memory();
    write_fully(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_TACHO_FAILED);
}

/* libdw and libelf assert that some allocations succeed. */
static void on_abort(int number)
{
    if (errno == ENOMEM)
        out_of_memory();
    raise(number);
}

void memory_expect_shortage(void)
{
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1); /* or each thread sets 64 MB aside */
    struct sigaction inherited;
    if (sigaction(SIGABRT, NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
        sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESETHAND},
                  NULL);
}

void *allocate(size_t count, size_t size)
{
    return must_have(calloc(MAX(count, 1), MAX(size, 1)));
}

/* Large tables are probed at random, and with small pages most of their cost is faults and misses
 * of the TLB. */
static void *with_huge_pages(char *block, size_t size)
{
    size_t before = -(uintptr_t)block % HUGE_PAGE_SIZE;
    if (size >= 2 * HUGE_PAGE_SIZE)
        madvise(block + before, (size - before) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    return block;
}

void *reallocate(void *block, size_t count, size_t size)
{
    return with_huge_pages(must_have(reallocarray(block, MAX(count, 1), MAX(size, 1))),
                           count * size);
}

void *bytes_copy(const void *bytes, size_t size)
{
    void *copy = must_have(malloc(MAX(size, 1)));
    return size ? memcpy(copy, bytes, size) : copy;
}

char *text_copy(const char *text)
{
    return must_have(strdup(text));
}

char *text_copy_n(const char *text, size_t length)
{
    return must_have(strndup(text, length));
}

char *text_vformat(const char *format, va_list args)
{
    char *text;
    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *text_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = text_vformat(format, args);
    va_end(args);
    return text;
}

void text_append(char **text, const char *separator, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *old = *text, *more = text_vformat(format, args);
    va_end(args);
    *text = text_format("%s%s%s", old, *old ? separator : "", more);
    free(old);
    free(more);
}
