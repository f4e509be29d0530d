/* jit_phases HOW MILLISECONDS NAME...: runs generated code under each name in turn, always at one
 * address, and prints its pid. HOW it announces the code:
 *
 *     map        a line for each name
 *     exec       the same, but it execs in between and writes the map anew
 *     fork       a line for each name, whose code a child runs
 *     dump       a jitdump file with lines and call frame information, and no frame pointer
 *     late-dump  that file, all written at the end
 *     move       the first name in that file, and a move for each of the others */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PUT(type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, out)

/* Each calls its argument. The second kind says what it has pushed only in its `rules`. */
#ifdef __aarch64__
static const uint32_t framed[] = {0xa9be7bfd, 0x910003fd, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0};
static const uint32_t frameless[] = {0xf81e0ffe, 0xd63f0000, 0xf84207fe, 0xd65f03c0};
static const uint8_t common_rules[] = {1, 0x78, 30, 1, 0x1b, 0x0c, 31, 0, 0, 0, 0, 0};
static const uint8_t rules[] = {0, 0x44, 0x0e, 32, 0x9e, 4, 0x48, 0x0e, 0, 0xde, 0, 0};
enum { MACHINE = 183, CALL_AT = 4 };
#else
static const uint8_t framed[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static const uint8_t frameless[] = {0x48, 0x83, 0xec, 24, 0xff, 0xd7, 0x48, 0x83, 0xc4, 24, 0xc3};
static const uint8_t common_rules[] = {1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0};
static const uint8_t rules[] = {0, 0x44, 0x0e, 32, 0x46, 0x0e, 8, 0, 0, 0, 0, 0};
enum { MACHINE = 62, CALL_AT = 4 };
#endif

enum { LOAD, MOVE, DEBUG_INFO, UNWINDING_INFO = 4 };

static FILE *out;
static uint64_t phase_ns;

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static __attribute__((noinline)) void spin(void)
{
    for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + phase_ns;
         now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void put_prefix(uint32_t kind, size_t size)
{
    PUT(uint32_t, kind, (uint32_t)(16 + size));
    PUT(uint64_t, now(CLOCK_MONOTONIC));
}

static void put_lines(uint64_t address, uint32_t line)
{
    put_prefix(DEBUG_INFO, 16 + 2 * (16 + sizeof "source.toy"));
    PUT(uint64_t, address, 2);
    for (uint32_t i = 0; i < 2; i++) {
        PUT(uint64_t, address + (uint64_t)i * CALL_AT);
        PUT(uint32_t, line + i, 0);
        fwrite("source.toy", sizeof "source.toy", 1, out);
    }
}

/* A CIE, an FDE and their end, as if they lay after the code. */
static void put_rules(void)
{
    enum { CIE_SIZE = 12 + sizeof common_rules, FDE_SIZE = 16 + sizeof rules };
    enum { SIZE = CIE_SIZE + FDE_SIZE + 4, PADDED_CODE = (sizeof frameless + 7) / 8 * 8 };
    put_prefix(UNWINDING_INFO, 24 + SIZE);
    PUT(uint64_t, SIZE, 0, 0);
    PUT(uint32_t, CIE_SIZE - 4, 0);
    PUT(uint8_t, 1, 'z', 'R', 0);
    fwrite(common_rules, sizeof common_rules, 1, out);
    PUT(int32_t, FDE_SIZE - 4, CIE_SIZE + 4, -(PADDED_CODE + CIE_SIZE + 8), sizeof frameless);
    fwrite(rules, sizeof rules, 1, out);
    PUT(uint32_t, 0);
}

static void put_load(uint64_t address, const char *name, uint32_t index)
{
    put_lines(address, 10 * (index + 1));
    put_rules();
    put_prefix(LOAD, 40 + strlen(name) + 1 + sizeof frameless);
    PUT(uint32_t, (uint32_t)getpid(), (uint32_t)getpid());
    PUT(uint64_t, address, address, sizeof frameless, index);
    fwrite(name, strlen(name) + 1, 1, out);
    fwrite(frameless, sizeof frameless, 1, out);
}

static void put_move(uint64_t from, uint64_t to)
{
    put_prefix(MOVE, 48);
    PUT(uint32_t, (uint32_t)getpid(), (uint32_t)getpid());
    PUT(uint64_t, to, from, to, sizeof frameless, 0);
}

static void open_file(bool is_dump)
{
    char path[64];
    snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    out = fopen(path, "w+e");
    if (!is_dump)
        return;
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED)
        exit(1);
    PUT(uint32_t, 0x4a695444, 1, 40, MACHINE, 0, (uint32_t)getpid());
    PUT(uint64_t, now(CLOCK_MONOTONIC), 0);
}

int main(int count, char **words)
{
    const char *how = words[1];
    bool moves = strcmp(how, "move") == 0, is_dump = moves || strstr(how, "dump");
    phase_ns = strtoull(words[2], NULL, 10) * 1000000;
    char *code = mmap((void *)0x200000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    open_file(is_dump);
    for (int i = 3; i < count; i++) {
        code += moves ? 64 : 0;
        memcpy(code, is_dump ? frameless : framed, is_dump ? sizeof frameless : sizeof framed);
        __builtin___clear_cache(code, code + 64);
        if (!is_dump)
            fprintf(out, "%lx %zx %s\n", (unsigned long)code, sizeof framed, words[i]);
        else if (moves && i > 3)
            put_move((uintptr_t)code - 64, (uintptr_t)code);
        else
            put_load((uintptr_t)code, words[i], (uint32_t)i - 3);
        if (strcmp(how, "late-dump") != 0)
            fflush(out);
        bool forks = strcmp(how, "fork") == 0;
        if (forks && fork() && wait(NULL))
            continue;
        ((void (*)(void (*)(void)))code)(spin);
        if (forks)
            _exit(0);
        if (strcmp(how, "exec") == 0 && i + 1 < count) {
            memmove(words + 3, words + 4, (size_t)(count - 3) * sizeof *words);
            execv(words[0], words);
        }
    }
    printf("%d\n", getpid());
    return 0;
}
