#include "unwind/unwind.h"

#include <linux/perf_event.h>

#include "support/memory.h"
#include "symbol/binary_state.h"
#include "unwind/callers.h"
#include "unwind/idioms.h"
#include "unwind/walk.h"

enum { SMALLEST_PAGE = 4096, LIVE_STEP = 8 << 10, LIVE_MAX = 1 << 20, GUESSES_MAX = 16 };

struct unwinder {
    struct unwinder_options options;
    struct callers *callers; /* from the first stack that is cut: most programs never need it */
    VEC(uint8_t) live;       /* read from the process */
    uint64_t stack_pointers[STACK_FRAMES_MAX];
    struct rule_cache rules;
};

struct unwinder *unwinder_new(const struct unwinder_options *options)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->options = *options;
    unwinder->rules.arch = options->arch;
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rule_cache_free(&unwinder->rules);
    VEC_FREE(&unwinder->live);
    free(unwinder->callers);
    free(unwinder);
}

/* Extends the walk's memory, which is the unwinder's copy of the process's, to what it missed. */
static bool read_further(struct unwinder *unwinder, uint32_t tid, struct stack_memory *memory)
{
    uint64_t needed = memory->missed - memory->start + sizeof(uint64_t);
    if (needed > LIVE_MAX || needed <= memory->size)
        return false;
    size_t size = MIN(MAX(needed + LIVE_STEP, 2 * memory->size), LIVE_MAX);
    VEC_RESERVE(&unwinder->live, size);
    memory->bytes = unwinder->live.at;
    memory->size += unwinder->options.read_memory(
        tid, memory->start + memory->size, unwinder->live.at + memory->size, size - memory->size);
    return memory->size >= needed;
}

/* Whether the process still holds the return address that the walk read last. */
static bool still_in_call(const struct unwinder *unwinder, uint32_t tid, struct walk *walk)
{
    uint64_t then, now;
    return !walk->last_slot ||
           (stack_read(&walk->memory, walk->last_slot, &then) &&
            unwinder->options.read_memory(tid, walk->last_slot, &now, sizeof now) == sizeof now &&
            now == then);
}

/* Reads from the last frame's stack pointer on, which makes its untouched pages resident. If the
 * stack has not grown down to there yet, starts with the page that is wanted. */
static bool read_last_frame(struct unwinder *unwinder, uint32_t tid, const struct walk *walk,
                            struct stack_memory *live)
{
    uint64_t sp = unwinder->stack_pointers[walk->stack->count - 1], missed = walk->memory.missed;
    *live = (struct stack_memory){.start = sp, .missed = missed};
    if (read_further(unwinder, tid, live))
        return true;
    *live = (struct stack_memory){.start = missed & -(uint64_t)SMALLEST_PAGE, .missed = missed};
    return live->start > sp && read_further(unwinder, tid, live);
}

/* Goes on through the stack as it is now. The outer frames change slowly, but they may have. */
static bool complete_from_process(struct unwinder *unwinder, uint32_t tid, struct walk *walk)
{
    struct stack_memory live;
    if (!read_last_frame(unwinder, tid, walk, &live) || !unwinder->options.complete ||
        !still_in_call(unwinder, tid, walk))
        return false;
    walk->memory = live;
    enum stack_end end;
    while ((end = walk_on(walk)) == STACK_COPY_TOO_SMALL &&
           read_further(unwinder, tid, &walk->memory))
        continue;
    if (end != STACK_WHOLE)
        walk->stack->count = walk->stack->certain;
    return end == STACK_WHOLE;
}

static void finish_cut(struct unwinder *unwinder, const struct stack_sample *sample,
                       struct walk *walk)
{
    struct stack *stack = walk->stack;
    if (walk->switched_stacks)
        stack->end = STACK_OTHER_STACK;
    else
        stack->end = sample->size < sample->asked ? STACK_UNTOUCHED_PAGE : STACK_COPY_TOO_SMALL;
    if (unwinder->options.complete && !unwinder->callers)
        unwinder->callers = callers_new();
    uint64_t last_sp = unwinder->stack_pointers[stack->count - 1];
    if ((unwinder->options.read_memory && complete_from_process(unwinder, sample->tid, walk)) ||
        (unwinder->callers && callers_complete(unwinder->callers, sample->tid, stack, last_sp)))
        stack->end = STACK_WHOLE;
}

/* False if the sample has no registers to start from. */
static bool start_walk(struct unwinder *unwinder, const struct space *space,
                       const struct stack_sample *sample, struct walk *walk)
{
    enum arch arch = unwinder->options.arch;
    /* One by one, since clearing the registers too would cost as much as a frame or two. */
    walk->rules = &unwinder->rules;
    walk->space = space;
    walk->stack_pointers = unwinder->stack_pointers;
    walk->exact = true;
    walk->by_frame_pointer = walk->switched_stacks = false;
    walk->last_slot = 0;
    if (sample->abi != PERF_SAMPLE_REGS_ABI_64 ||
        !registers_from_sample(&walk->registers, arch, sample->register_mask, sample->registers))
        return false;
    uint64_t sp = walk->registers.value[register_roles(arch)->sp];
    walk->memory = (struct stack_memory){.start = sp, .bytes = sample->bytes, .size = sample->size};
    walk->stack_pointers[0] = sp;
    walk->stack->frames[0] = walk->registers.pc;
    walk->stack->count = 1;
    return true;
}

/* Supposes that the sampled function has pushed so many words since it was called. */
static bool whole_if_pushed(struct walk walk, unsigned words)
{
    const struct register_roles *roles = register_roles(walk.rules->arch);
    struct registers *registers = &walk.registers;
    uint64_t *sp = &registers->value[roles->sp];
    *sp += words * sizeof(uint64_t);
    if (walk.rules->arch == ARCH_ARM64) {
        registers->pc = registers->value[roles->return_address] & ARM64_ADDRESS_MASK;
    } else {
        if (!stack_read(&walk.memory, *sp, &registers->pc))
            return false;
        *sp += sizeof(uint64_t);
    }
    registers->known &= roles->preserved | 1U << roles->sp;
    walk.exact = false;
    walk.stack_pointers[1] = *sp;
    walk.stack->frames[1] = registers->pc;
    walk.stack->count = 2;
    return walk_on(&walk) == STACK_WHOLE && walk.stack->count > 2;
}

/* Hand-written assembly often has no rules and no frame. It pushes little, though, and a wrong
 * guess at its return address seldom leads all the way to the outermost frame. */
static void guess_first_caller(struct unwinder *unwinder, const struct space *space,
                               const struct stack_sample *sample, struct stack *stack)
{
    struct walk walk = {.stack = stack};
    start_walk(unwinder, space, sample, &walk);
    for (unsigned words = 0; words < GUESSES_MAX; words++) {
        if (whole_if_pushed(walk, words)) {
            stack->end = STACK_WHOLE;
            return;
        }
    }
    stack->count = 1;
}

/* During an exec the registers are still the old program's, but its memory is gone. The record
 * that ends its mappings comes only later. */
static bool is_between_programs(enum arch arch, struct place place)
{
    if (!place.binary)
        return true;
    struct image *image = binary_lock(place.binary);
    const struct elf_file *file = image ? image_file(image) : NULL;
    bool in_exec = file && follows_execve(arch, file, place.offset);
    binary_unlock(place.binary);
    return in_exec;
}

void unwind(struct unwinder *unwinder, const struct space *space, const struct stack_sample *sample,
            struct stack *stack)
{
    struct walk walk;
    walk.stack = stack;
    stack->count = stack->certain = 0;
    if (!start_walk(unwinder, space, sample, &walk)) {
        stack->end = STACK_NO_REGISTERS;
        return;
    }
    if (!sample->size && sample->asked &&
        is_between_programs(unwinder->options.arch, space_locate(space, walk.registers.pc))) {
        stack->count = 0; /* the new program has no frames yet */
        stack->end = STACK_WHOLE;
        return;
    }
    stack->end = walk_on(&walk);
    stack->certain = stack->count;
    if (stack->end == STACK_COPY_TOO_SMALL)
        finish_cut(unwinder, sample, &walk);
    else if (stack->end == STACK_NO_RULE && stack->count == 1 && unwinder->options.complete)
        guess_first_caller(unwinder, space, sample, stack);
    if (unwinder->callers)
        callers_learn(unwinder->callers, sample->tid, stack, unwinder->stack_pointers);
}

const uint64_t *unwinder_stack_pointers(const struct unwinder *unwinder)
{
    return unwinder->stack_pointers;
}

bool unwind_registers(struct unwinder *unwinder, const struct space *space,
                      const struct stack_sample *sample, struct stack *stack, size_t index,
                      struct registers *registers)
{
    size_t count = stack->count;
    struct walk walk = {.stack = stack};
    start_walk(unwinder, space, sample, &walk);
    /* Without the frame's own memory, the walk stops there. */
    walk.memory.size = MIN(walk.memory.size, unwinder->stack_pointers[index] - walk.memory.start);
    if (index)
        walk_on(&walk);
    *registers = walk.registers;
    bool reached = stack->count == index + 1;
    stack->count = count;
    return reached;
}

uint64_t unwind_skipped_caller(struct unwinder *unwinder, const struct space *space, uint64_t pc,
                               uint64_t link)
{
    const struct rule *rule =
        rule_cache_get(&unwinder->rules, space, space_version(space), pc, true);
    unsigned number = register_roles(unwinder->options.arch)->return_address;
    return rule_returns_in(rule, number) ? link & ARM64_ADDRESS_MASK : 0;
}

enum stack_end commonest_cut(const uint64_t ends[STACK_END_COUNT])
{
    enum stack_end commonest = STACK_WHOLE + 1;
    for (enum stack_end end = commonest; end < STACK_END_COUNT; end++)
        commonest = ends[end] > ends[commonest] ? end : commonest;
    return commonest;
}

const char *stack_end_text(enum stack_end end)
{
    static const char *const texts[STACK_END_COUNT] = {
        [STACK_WHOLE] = "the stack was whole",
        [STACK_COPY_TOO_SMALL] = "the stack was deeper than the copy",
        [STACK_UNTOUCHED_PAGE] = "the kernel's copy stopped at an untouched page",
        [STACK_OTHER_STACK] = "a signal handler or Go's runtime ran on a stack of its own",
        [STACK_TOO_DEEP] = "the stack had more than 4096 frames",
        [STACK_NO_RULE] = "the code had neither call frame information nor a frame pointer",
        [STACK_BAD_FRAME] = "a frame led outside the stack or the code",
        [STACK_NO_REGISTERS] = "the thread had no 64-bit user stack",
    };
    return texts[end];
}
