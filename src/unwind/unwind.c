#include "unwind/unwind.h"

#include <linux/perf_event.h>

#include "support/memory.h"
#include "symbol/binary_state.h"
#include "unwind/callers.h"
#include "unwind/code_rule.h"
#include "unwind/go_stacks.h"
#include "unwind/idioms.h"
#include "unwind/lost_frame.h"
#include "unwind/walk.h"

enum { SMALLEST_PAGE = 4096, LIVE_STEP = 8 << 10, LIVE_MAX = 1 << 20, GUESSES_MAX = 16 };

struct second_walk {
    struct stack stack;
    uint64_t stack_pointers[STACK_FRAMES_MAX];
};

struct unwinder {
    struct unwinder_options options;
    struct callers *callers; /* from the first stack that is cut: most programs never need it */
    VEC(uint8_t) live;       /* read from the process */
    uint64_t stack_pointers[STACK_FRAMES_MAX];
    struct go_stacks go;
    struct second_walk *second_walk; /* from the first call of unwind_registers() */
    struct rule leaf_rule;
    struct rule_cache *narrow_rules; /* from the first sample of a 32-bit program */
    struct rule_cache rules;
};

struct unwinder *unwinder_new(const struct unwinder_options *options)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->options = *options;
    unwinder->rules.arch = options->arch;
    unwinder->rules.read_memory = options->read_memory;
    unwinder->rules.shared = options->shared;
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rule_cache_free(&unwinder->rules);
    if (unwinder->narrow_rules)
        rule_cache_free(unwinder->narrow_rules);
    free(unwinder->narrow_rules);
    go_stacks_free(&unwinder->go);
    VEC_FREE(&unwinder->live);
    free(unwinder->callers);
    free(unwinder->second_walk);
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
    uint64_t then, now = 0;
    size_t size = register_roles(walk->rules->arch)->word_size;
    return !walk->last_slot ||
           (stack_read(&walk->memory, walk->last_slot, size, &then) &&
            unwinder->options.read_memory(tid, walk->last_slot, &now, size) == size && now == then);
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

/* NULL for a kind of program that cannot be unwound. */
static struct rule_cache *rules_for(struct unwinder *unwinder, uint64_t abi)
{
    if (abi == PERF_SAMPLE_REGS_ABI_64)
        return &unwinder->rules;
    if (abi != PERF_SAMPLE_REGS_ABI_32 || unwinder->options.arch != ARCH_X86_64)
        return NULL;
    if (!unwinder->narrow_rules) {
        unwinder->narrow_rules = NEW(struct rule_cache);
        unwinder->narrow_rules->arch = ARCH_I386;
    }
    return unwinder->narrow_rules;
}

/* False if the sample has no registers to start from. */
static bool start_walk(struct unwinder *unwinder, const struct space *space,
                       const struct stack_sample *sample, struct walk *walk)
{
    /* One by one, since clearing the registers too would cost as much as a frame or two. */
    walk->rules = rules_for(unwinder, sample->abi);
    unwinder->rules.tid = sample->tid;
    walk->space = space;
    walk->stack_pointers = unwinder->stack_pointers;
    if (walk->rules) /* a sample may lack it */
        walk->registers.value[register_roles(walk->rules->arch)->fp] = 0;
    walk->exact = true;
    walk->by_frame_pointer = walk->switched_stacks = false;
    walk->misread_leaf = false;
    walk->leaf_rule = NULL;
    walk->last_slot = walk->first_lacking = 0;
    if (!walk->rules || !registers_from_sample(&walk->registers, walk->rules->arch,
                                               sample->register_mask, sample->registers))
        return false;
    uint64_t sp = walk->registers.value[register_roles(walk->rules->arch)->sp];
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
    struct rule rule;
    rule_clear(&rule);
    frameless_rule(&rule, walk.rules->arch, (int)words * roles->word_size);
    rule.kind = RULE_READ;
    walk.leaf_rule = &rule;
    walk.stack->count = 1;
    return walk_on(&walk) == STACK_WHOLE && walk.stack->count > 2 && !walk.misread_leaf;
}

/* Code that cannot be read may have no rules and no frame. It pushes little, though, and a wrong
 * guess at its return address seldom leads all the way to the outermost frame. */
static bool guess_first_caller(const struct walk *start, unsigned guesses)
{
    for (unsigned words = 0; words < guesses; words++) {
        if (whole_if_pushed(*start, words)) {
            start->stack->certain = 1;
            return true;
        }
    }
    start->stack->count = 1;
    return false;
}

/* How many words lie on the first that points to code, below the frame pointer; or GUESSES_MAX. If
 * the sampled function has made no frame, that may be its return address. */
static unsigned words_above_code(struct walk *walk)
{
    const struct register_roles *roles = register_roles(walk->rules->arch);
    uint64_t at = walk->memory.start, word;
    for (unsigned words = 0; words < GUESSES_MAX && at != walk->registers.value[roles->fp] &&
                             stack_read(&walk->memory, at, roles->word_size, &word);
         words++, at += roles->word_size)
        if (space_locate(walk->space, word).binary)
            return words;
    return GUESSES_MAX;
}

/* The frame pointer skips the caller of a function that has made no frame. With no file to show
 * whether it has, the process may. Returns false if there is no telling. */
static bool look_at_leaf(struct unwinder *unwinder, uint32_t tid, struct walk *walk)
{
    enum { BEFORE = 256, AFTER = 1024 };
    uint8_t bytes[BEFORE + AFTER];
    uint64_t pc = walk->registers.pc, before = MIN(BEFORE, pc % SMALLEST_PAGE);
    memory_reader *reader = unwinder->options.read_memory;
    struct code code = {walk->rules->arch, bytes,
                        reader ? reader(tid, pc - before, bytes, before + AFTER) : 0};
    if (frameless_code_rule(&unwinder->leaf_rule, &code, before))
        walk->leaf_rule = &unwinder->leaf_rule;
    return code.size;
}

static const struct rule *rule_of_leaf(const struct walk *walk)
{
    return rule_cache_get(walk->rules, walk->space, space_version(walk->space), walk->registers.pc,
                          true);
}

/* Deeper in a frame of generated code, an address of code is more likely left over than not. */
static bool may_guess(const struct unwinder *unwinder, const struct walk *walk, unsigned words)
{
    if (!unwinder->options.complete || walk->rules->arch == ARCH_ARM64)
        return false;
    struct stack_memory memory = walk->memory;
    uint64_t size = register_roles(walk->rules->arch)->word_size, word = 0;
    stack_read(&memory, memory.start + words * size, size, &word);
    return !words || rule_of_leaf(walk)->lacks_file ||
           (unwinder->options.read_memory &&
            !binary_is(space_locate(walk->space, word).binary, BINARY_GENERATED));
}

/* Walks from a sampled address that has no rule of its own. */
static enum stack_end walk_from_bare_leaf(struct unwinder *unwinder, uint32_t tid,
                                          struct walk *walk)
{
    unsigned words = walk->rules->arch == ARCH_ARM64 ? 0 : words_above_code(walk);
    if (words < GUESSES_MAX && !look_at_leaf(unwinder, tid, walk) &&
        may_guess(unwinder, walk, words) && guess_first_caller(walk, words + 1))
        return STACK_WHOLE;
    return walk_on(walk);
}

static void guess_past_leaf(struct unwinder *unwinder, const struct stack_sample *sample,
                            const struct walk *stuck)
{
    struct walk start = {.stack = stuck->stack};
    if (stuck->stack->count == 1 && unwinder->options.complete &&
        start_walk(unwinder, stuck->space, sample, &start) &&
        guess_first_caller(&start, GUESSES_MAX))
        stuck->stack->end = STACK_WHOLE;
}

/* Past code whose file is not at hand, a frame pointer is only a hope. */
static void blame_absent_file(const struct walk *walk)
{
    struct stack *stack = walk->stack;
    size_t last_sure = walk->first_lacking - 1;
    if (stack->end == STACK_WHOLE) {
        stack->certain = MIN(stack->certain, walk->first_lacking);
        return;
    }
    stack->end = STACK_NO_FILE;
    stack->absent = space_locate(walk->space, stack->frames[last_sure] - (last_sure > 0)).binary;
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
        is_between_programs(walk.rules->arch, space_locate(space, walk.registers.pc))) {
        stack->count = 0; /* the new program has no frames yet */
        stack->end = STACK_WHOLE;
        return;
    }
    stack->certain = STACK_FRAMES_MAX;
    stack->end = rule_of_leaf(&walk)->kind == RULE_FRAME_POINTER
                     ? walk_from_bare_leaf(unwinder, sample->tid, &walk)
                     : walk_on(&walk);
    if (stack->end != STACK_WHOLE &&
        !(walk.registers.known >> register_roles(walk.rules->arch)->fp & 1) &&
        sample->register_mask == registers_position_mask(unwinder->options.arch))
        stack->end = walk_past_lost_frame(&walk, stack->end);
    stack->certain = MIN(stack->certain, stack->count);
    if (stack->end != STACK_WHOLE &&
        go_stacks_join(&unwinder->go, &unwinder->options, sample, &walk)) {
        stack->end = STACK_WHOLE;
        return;
    }
    if (stack->end == STACK_COPY_TOO_SMALL)
        finish_cut(unwinder, sample, &walk);
    else if (stack->end == STACK_NO_RULE || stack->end == STACK_BAD_FRAME)
        guess_past_leaf(unwinder, sample, &walk);
    if (walk.misread_leaf && stack->end == STACK_WHOLE)
        stack->certain = 1;
    if (walk.first_lacking && walk.first_lacking <= stack->count)
        blame_absent_file(&walk);
    if (unwinder->callers)
        callers_learn(unwinder->callers, sample->tid, stack, unwinder->stack_pointers);
}

const uint64_t *unwinder_stack_pointers(const struct unwinder *unwinder)
{
    return unwinder->stack_pointers;
}

bool unwind_registers(struct unwinder *unwinder, const struct space *space,
                      const struct stack_sample *sample, size_t index, struct registers *registers)
{
    if (!unwinder->second_walk)
        unwinder->second_walk = NEW(struct second_walk);
    struct second_walk *second = unwinder->second_walk;
    struct walk walk = {.stack = &second->stack};
    start_walk(unwinder, space, sample, &walk);
    walk.stack_pointers = second->stack_pointers;
    /* Without the frame's own memory, the walk stops there. */
    uint64_t sp = unwinder->stack_pointers[index];
    walk.memory.size = MIN(walk.memory.size, sp - walk.memory.start);
    if (index)
        walk_on(&walk);
    *registers = walk.registers;
    return !index || (second->stack.count == index + 1 && second->stack_pointers[index] == sp);
}

uint64_t unwind_skipped_caller(struct unwinder *unwinder, const struct space *space, uint64_t pc,
                               uint64_t link)
{
    const struct rule *rule =
        rule_cache_get(&unwinder->rules, space, space_version(space), pc, true);
    unsigned number = register_roles(unwinder->options.arch)->return_address;
    return rule_returns_in(rule, number) ? link & ARM64_ADDRESS_MASK : 0;
}
