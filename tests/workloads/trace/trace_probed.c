/* Functions and USDT probes with known arguments. Usage: trace_probed [ROUNDS [wait]] */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier,cert-dcl*): sdt.h's name */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

volatile unsigned short shop_sale_semaphore __attribute__((section(".probes")));
static long rounds = 1;

static inline __attribute__((always_inline)) void allocate(long times, size_t size)
{
    for (long i = 0; i < times * rounds; i++)
        free(malloc(size));
}

/* By calls they rank the other way round than by bytes. */
static KEPT void few_large(void)
{
    allocate(10, 100000);
}

static KEPT void *some_medium(void *unused)
{
    allocate(100, 3000);
    return unused;
}

static KEPT void many_small(void)
{
    allocate(1000, 24);
}

/* Two places of one probe: one with a constant, and one with a value in memory. */
static KEPT void sell(const volatile long *prices)
{
    for (int i = 0; i < 5 && shop_sale_semaphore; i++)
        DTRACE_PROBE2(shop, sale, -i, 100L);
#if !defined(__x86_64__) /* where the note would name a label that the linker drops */
    __asm__ volatile("" : "+r"(rounds));
#endif
    if (shop_sale_semaphore)
        DTRACE_PROBE2(shop, sale, (int)rounds, prices[1]);
}

#if defined(__x86_64__)
__asm__(".globl spin_from_start\n.type spin_from_start, @function\n"
        "spin_from_start: dec %edi\n jnz spin_from_start\n ret\n"
        ".size spin_from_start, . - spin_from_start\n"
        /* As a plain instruction, the opcode of its first would be a jump. */
        ".globl through_vector\n.type through_vector, @function\n"
        "through_vector: vpcmpeqb %xmm0, %xmm0, %xmm0\n vmovd %xmm0, %eax\n ret\n"
        ".size through_vector, . - through_vector\n");
int through_vector(long argument, double cleared);
#endif

int main(int argc, char **argv)
{
    rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    if (argc > 2 && (write(STDOUT_FILENO, "\n", 1) < 0 || read(STDIN_FILENO, &(char){0}, 1) < 0))
        return 1;
    pid_t child = fork();
    if (child == 0) {
        few_large();
        _exit(0);
    }
    pthread_t thread;
    int status;
    if (waitpid(child, &status, 0) != child || status ||
        pthread_create(&thread, NULL, some_medium, NULL) || pthread_join(thread, NULL))
        return 1;
    many_small();
    sell((long[]){0, 7000});
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx") && through_vector(42, 0) != -1)
        return 1;
#endif
    return write(STDOUT_FILENO, "done\n", 5) != 5;
}
