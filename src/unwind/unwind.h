/* Turns registers and a copy of the stack into a call chain. An unwinder is for one thread at a
 * time; several may share binaries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbol/space.h"
#include "unwind/registers.h"

enum { STACK_FRAMES_MAX = 4096 };

/* A sample's PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER, and its user call chain. */
struct stack_sample {
    uint32_t tid;
    uint64_t abi; /* PERF_SAMPLE_REGS_ABI_* */
    uint64_t register_mask;
    const void *registers;
    const void *bytes; /* from the stack pointer up */
    size_t size;       /* how many are valid: dyn_size */
    size_t asked;      /* how many the kernel had room for */
    const void *chain; /* the kernel's own, by frame pointers, from the sampled address; or NULL */
    size_t chain_length;
};

enum stack_end {
    STACK_WHOLE,          /* at the outermost frame of a thread */
    STACK_COPY_TOO_SMALL, /* a larger copy would have gone further */
    STACK_UNTOUCHED_PAGE, /* the kernel's copy stopped at a page that was not resident */
    STACK_OTHER_STACK,    /* the code ran on a second stack, and only that was copied */
    STACK_TOO_DEEP,       /* STACK_FRAMES_MAX */
    STACK_NO_RULE,        /* code with neither call frame information nor a frame pointer */
    STACK_BAD_FRAME,      /* a rule led outside the stack, or to an address that is not code */
    STACK_NO_FILE,        /* the code's file, and so its call frame information, was not at hand */
    STACK_UNMAPPED,       /* no mapping record covers the sampled address */
    STACK_NO_REGISTERS,   /* a kernel thread, or one of 32-bit Arm; there are no frames */
    STACK_END_COUNT,
};

struct stack {
    enum stack_end end;
    size_t count;
    /* The first `certain` frames follow from the sample. The others, if any, are inferred. */
    size_t certain;
    struct binary *absent; /* with STACK_NO_FILE */
    /* As in the kernel's call chains: the sampled address, then return addresses. Name those by
     * the byte before; so that this always holds, an address reached by a signal has 1 added. */
    uint64_t frames[STACK_FRAMES_MAX];
};

/* Reads a running process's memory, and returns how many bytes from the start it could. */
typedef size_t memory_reader(uint32_t tid, uint64_t address, void *bytes, size_t size);

/* What unwinders of the same binaries have worked out, so that no other of them need. */
struct shared_rules *shared_rules_new(void);
void shared_rules_free(struct shared_rules *shared);

struct unwinder_options {
    enum arch arch;
    /* Complete cut stacks from what other samples have shown. */
    bool complete;
    /* While recording, process_memory_read. Reading an untouched page also makes it resident, so
     * that the kernel's later copies pass it: the sooner samples are unwound, the fewer are cut. */
    memory_reader *read_memory;
    struct shared_rules *shared; /* or NULL */
};

struct unwinder;

struct unwinder *unwinder_new(const struct unwinder_options *options);
void unwinder_free(struct unwinder *unwinder);

/* `space` is the process's at the time of the sample. One unwinder must see the spaces of one
 * `struct spaces` only. Its memory is bounded, so it need not be told of exits. */
void unwind(struct unwinder *unwinder, const struct space *space, const struct stack_sample *sample,
            struct stack *stack);

/* The stack pointers of the certain frames of the stack that was unwound last. */
const uint64_t *unwinder_stack_pointers(const struct unwinder *unwinder);

/* Walks that stack again, for the registers that one of those frames had. */
bool unwind_registers(struct unwinder *unwinder, const struct space *space,
                      const struct stack_sample *sample, size_t index, struct registers *registers);

/* A chain of frame pointers skips the caller of a function that has made no frame. Given the
 * link register at `pc`, returns that caller's return address, or 0 if none was skipped. */
uint64_t unwind_skipped_caller(struct unwinder *unwinder, const struct space *space, uint64_t pc,
                               uint64_t link);

/* A lower-case clause, such as "the stack was deeper than the copy". */
const char *stack_end_text(enum stack_end end);

/* How the stacks that an unwinder was given have ended. */
struct stack_ends {
    uint64_t counts[STACK_END_COUNT];
    struct binary *absent; /* to blame for most of STACK_NO_FILE, if any one is */
    uint64_t absent_lead;
};

void stack_ends_count(struct stack_ends *ends, enum stack_end end, struct binary *absent);

static inline void stack_ends_add(struct stack_ends *ends, const struct stack *stack)
{
    stack_ends_count(ends, stack->end, stack->absent);
}

/* The commonest reason for a stack not to be whole. */
enum stack_end commonest_cut(const struct stack_ends *ends);

/* The same as a clause, which names the binary to blame. The caller frees it. */
char *commonest_cut_text(const struct stack_ends *ends);
