#include "record/sleepers.h"

#include <stdio.h>

#include "base/file.h"
#include "perfdata/encode.h"
#include "symbol/process_memory.h"

enum { STACK_READ_SIZE = 128 << 10, KERNEL_THREAD_FLAG = 0x200000 };

bool thread_look(pid_t tid, bool *is_asleep, uint32_t *cpu)
{
    enum { STATE = 3, FLAGS = 9, PROCESSOR = 39 }; /* as proc(5) numbers them */
    char path[64], line[2048], *fields[PROCESSOR + 1];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", tid, tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    char *rest = strrchr(line, ')'); /* the name may hold anything */
    for (size_t i = STATE - 1; i <= PROCESSOR; i++)
        fields[i] = strsep(&rest, " ");
    if (!fields[PROCESSOR])
        return false;
    *is_asleep = *fields[STATE] != 'R';
    *cpu = (uint32_t)strtoul(fields[PROCESSOR], NULL, 10);
    return !strchr("ZX", *fields[STATE]) &&
           !(strtoul(fields[FLAGS], NULL, 10) & KERNEL_THREAD_FLAG);
}

bool thread_run_delays(uint32_t tid, struct run_delays *delays)
{
    char line[96], *rest;
    if (file_read_value(line, sizeof line, "/proc/%u/schedstat", tid) < 0)
        return false;
    strtoull(line, &rest, 10); /* its time on a CPU */
    delays->total_ns = strtoull(rest, &rest, 10);
    delays->turns = strtoull(rest, NULL, 10);
    return delays->turns;
}

/* The file has "running"; or the call and its arguments, the stack pointer and the next address. */
static int read_position(uint32_t tid, uint64_t *sp, uint64_t *pc)
{
    char line[256];
    int status = file_read_value(line, sizeof line, "/proc/%u/syscall", tid);
    if (status < 0)
        return status == -EACCES || status == -EPERM ? -EACCES : -EAGAIN;
    *sp = *pc = 0;
    for (char *word = strchr(line, ' '); word && *word == ' ';) {
        *sp = *pc;
        *pc = strtoull(word + 1, &word, 16);
    }
    return *sp && *pc ? 0 : -EAGAIN;
}

int sleeper_sample(struct stacks *stacks, struct spaces *spaces, const struct perf_event_attr *attr,
                   const struct origin *origin, struct bytes *out)
{
    uint64_t position[2], *sp = &position[0], *pc = &position[1];
    int status = read_position(origin->tid, sp, pc);
    if (status < 0)
        return status;
    if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
        encode_bare_sample(out, attr, origin, *pc);
        return 0;
    }
    struct bytes bare = {0};
    struct sample sample;
    encode_bare_sample(&bare, attr, origin, *pc);
    decode_sample(attr, bare.at, &sample);
    void *stack = reallocate(NULL, STACK_READ_SIZE, 1);
    struct stack_sample copy = {
        .tid = origin->tid,
        .abi = (*sp | *pc) >> 32 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32,
        .register_mask = registers_position_mask(ARCH_HOST),
        .registers = position,
        .bytes = stack,
        .size = process_memory_read(origin->tid, *sp, stack, STACK_READ_SIZE),
        .asked = STACK_READ_SIZE,
    };
    stacks_add_to_bare(stacks, spaces, bare.at, &sample, &copy, out);
    free(stack);
    VEC_FREE(&bare);
    return 0;
}
