/* unusual CASE MILLISECONDS: code that an unwinder seldom meets. Each case works in `count_down`,
 * which is in assembly with no frame and no rules, under `middle`. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "kept.h"

enum { HUGE_PAGE = 2 << 20, FIBER_STACK = 1 << 16 };

#define FUNCTION(name, code)                                                           \
    ".globl " #name "\n.type " #name ", %function\n" #name ":\n" code "\n.size " #name \
    ", .-" #name "\n"

/* Each of the `start_` functions runs `entry` on the stack that ends at `top`. */
#ifdef __aarch64__
#define COUNT_DOWN "1: subs x0, x0, 1; b.ne 1b; ret"
#define START_BY_JUMP "mov sp, x0; mov x29, 0; mov x30, x2; br x1"
#define START_BY_CALL "mov sp, x0; mov x29, 0; blr x1; brk 0"
#else
#define COUNT_DOWN "push %rbx; mov %rdi, %rbx; 1: dec %rbx; jnz 1b; pop %rbx; ret"
#define START_BY_JUMP "mov %rdi, %rsp; push %rdx; jmp *%rsi"
#define START_BY_CALL "mov %rdi, %rsp; call *%rsi; ud2"
#endif

void count_down(long count);
void start_by_jump(char *top, void (*entry)(void), uintptr_t return_address);
void start_by_call(char *top, void (*entry)(void));
extern const char after_count_down[], movable_start[];

__asm__(".pushsection .text\n.p2align 4\n" FUNCTION(
    count_down, COUNT_DOWN) "after_count_down:\n" FUNCTION(start_by_jump, START_BY_JUMP)
            FUNCTION(start_by_call, START_BY_CALL) ".popsection");

static long milliseconds;
static void (*leaf)(long) = count_down;

static long cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

KEPT void middle(long microseconds)
{
    for (long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
        leaf(microseconds < 1000 ? 100000 : 1000000);
}

KEPT void plain(void)
{
    middle(milliseconds * 1000);
}

KEPT void generated(void)
{
    size_t size = (uintptr_t)after_count_down - (uintptr_t)count_down;
    char *page =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, (const void *)count_down, size);
    __builtin___clear_cache(page, page + size);
    leaf = (void (*)(long))page;
    plain();
}

KEPT void fiber_main(void)
{
    plain();
    _exit(0);
}

static char *fiber_stack(void)
{
    static _Alignas(16) char stack[2 * FIBER_STACK];
    return memset(stack, 0xa5, sizeof stack);
}

#ifdef __GLIBC__
KEPT void by_makecontext(void)
{
    static ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = fiber_stack(), .ss_size = FIBER_STACK};
    makecontext(&fiber, fiber_main, 0);
    setcontext(&fiber);
}
#endif

KEPT void returning_to_zero(void)
{
    start_by_jump(fiber_stack() + FIBER_STACK, fiber_main, 0);
}

KEPT void returning_to_a_function(void)
{
    start_by_jump(fiber_stack() + FIBER_STACK, fiber_main, (uintptr_t)generated);
}

KEPT void by_trampoline(void)
{
    start_by_call(fiber_stack() + FIBER_STACK, fiber_main);
}

/* A function with a huge page to itself. */
void movable(void (*work)(void));
#ifdef __aarch64__
#define MOVABLE \
    "str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 30, -16; blr x0; ldr x30, [sp], 16"
#else
#define MOVABLE "push %rax; .cfi_def_cfa_offset 16; call *%rdi; pop %rax"
#endif
__asm__(".pushsection .text.movable, \"ax\"\n.p2align 21\nmovable_start:\n" FUNCTION(
    movable, ".cfi_startproc; " MOVABLE "; ret; .cfi_endproc") ".p2align 21\n.popsection");

static void move_text(void)
{
    void *text = (void *)movable_start, *copy = memcpy(malloc(HUGE_PAGE), text, HUGE_PAGE);
    if (mmap(text, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) != text)
        exit(1);
    madvise(text, HUGE_PAGE, MADV_HUGEPAGE);
    memcpy(text, copy, HUGE_PAGE);
    __builtin___clear_cache(text, (char *)text + HUGE_PAGE);
    mprotect(text, HUGE_PAGE, PROT_READ | PROT_EXEC);
    free(copy);
}

/* Says when it has moved, and waits for a line or the end of its input. */
KEPT void on_huge_pages(void)
{
    move_text();
    puts("moved");
    fflush(stdout);
    getchar();
    movable(plain);
}

KEPT void *handle_request(void *result)
{
    middle(600);
    return result;
}

/* A fifth of the time goes to threads that are shorter than a millisecond. */
KEPT void serve(void)
{
    struct timespec used;
    do {
        pthread_t thread;
        if (pthread_create(&thread, NULL, handle_request, NULL) == 0)
            pthread_join(thread, NULL);
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    } while (used.tv_sec * 1000 + used.tv_nsec / 1000000 - cpu_microseconds() / 1000 <
             milliseconds / 5);
    middle(milliseconds * 800 - cpu_microseconds());
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"plain", plain},
    {"generated", generated},
#ifdef __GLIBC__
    {"makecontext", by_makecontext},
#endif
    {"zero", returning_to_zero},
    {"function", returning_to_a_function},
    {"trampoline", by_trampoline},
    {"huge", on_huge_pages},
    {"serve", serve},
};

int main(int count, char **words)
{
    for (size_t i = 0; count == 3 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(words[1], cases[i].name) != 0)
            continue;
        milliseconds = (long)strtoul(words[2], NULL, 10);
        cases[i].run();
        return 0;
    }
    return 2;
}
