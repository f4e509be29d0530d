#include "unwind/go_stacks.h"

#include <stdlib.h>

#include "perfdata/decode.h"
#include "unwind/callers.h"
#include "unwind/go_calls.h"

enum { LIVE_READ_SIZE = 2048, SKIPPED_CALLERS_MAX = 1 << 16, GOROUTINE_STACK_TOP = 8 };

/* What a frame pointer points to. */
struct frame_record {
    uint64_t next, return_address;
};

struct join {
    struct go_stacks *go;
    const struct unwinder_options *options;
    const struct stack_sample *sample;
    const struct register_roles *roles;
    struct walk walk;
    uint64_t fp;         /* of the next record; 0 if unknown */
    size_t in_chain;     /* the place of its return address in the kernel's chain, or any beyond */
    size_t certain;      /* how many frames at most */
    size_t crossed_at;   /* the frame that the walk could not leave */
    bool changed_stacks; /* so nothing else will complete it */
    struct stack_memory live;
    uint8_t live_bytes[LIVE_READ_SIZE];
};

static bool is_arm64(const struct join *join)
{
    return join->options->arch == ARCH_ARM64;
}

static uint64_t last_code(const struct join *join)
{
    return join->walk.registers.pc - !join->walk.exact;
}

static const struct rule *last_rule(const struct join *join)
{
    const struct walk *walk = &join->walk;
    return rule_cache_get(walk->rules, walk->space, space_version(walk->space), last_code(join),
                          walk->exact);
}

static bool has_record(const struct join *join, const struct rule *rule)
{
    return rule->saved_mask >> join->roles->fp & 1;
}

static bool read_record(struct stack_memory memory, uint64_t fp, struct frame_record *record)
{
    return stack_read(&memory, fp, sizeof fp, &record->next) &&
           stack_read(&memory, fp + sizeof fp, sizeof fp, &record->return_address);
}

static bool read_live_record(struct join *join, uint64_t fp, struct frame_record *record)
{
    if (read_record(join->live, fp, record))
        return true;
    if (!fp || !join->options->read_memory || !join->options->complete)
        return false;
    size_t size =
        join->options->read_memory(join->sample->tid, fp, join->live_bytes, LIVE_READ_SIZE);
    join->live = (struct stack_memory){.start = fp, .bytes = join->live_bytes, .size = size};
    return read_record(join->live, fp, record);
}

static uint64_t chain_word(const struct join *join, size_t index)
{
    struct words chain = {join->sample->chain, join->sample->chain_length};
    return word_at(chain, index) & (is_arm64(join) ? ARM64_ADDRESS_MASK : UINT64_MAX);
}

/* Retraces the kernel's steps through the copy, up to the walk's frame pointer. Where the copy
 * lacks a step, the last return address shows the place. */
static size_t find_in_chain(const struct join *join)
{
    const struct stack_sample *sample = join->sample;
    struct registers first;
    registers_from_sample(&first, join->options->arch, sample->register_mask, sample->registers);
    struct frame_record record = {.next = first.value[join->roles->fp]};
    size_t index = 1;
    while (index < sample->chain_length && record.next != join->fp &&
           read_record(join->walk.memory, record.next, &record))
        index++;
    /* On arm64 the sampled function's record is below the copy, so the walk has kept its pointer.
     */
    bool lags = is_arm64(join) && index < sample->chain_length && !join->walk.exact &&
                chain_word(join, index) == join->walk.registers.pc;
    if (record.next == join->fp)
        return index + lags;
    for (; index < sample->chain_length && !join->walk.exact; index++)
        if (chain_word(join, index) == join->walk.registers.pc)
            return index + 1;
    return sample->chain_length;
}

static void doubt_the_rest(struct join *join)
{
    join->certain = MIN(join->certain, join->walk.stack->count);
}

static bool push(struct join *join, uint64_t return_address)
{
    struct walk *walk = &join->walk;
    if (walk->stack->count == STACK_FRAMES_MAX)
        return false;
    walk->registers.pc = return_address;
    walk->exact = false;
    walk->stack_pointers[walk->stack->count] = join->fp;
    walk->stack->frames[walk->stack->count++] = return_address;
    return true;
}

static uint64_t skipped_caller(struct join *join, uint64_t return_address)
{
    const struct stack *stack = join->walk.stack;
    uint64_t question[] = {space_version(join->walk.space),
                           stack->count > 1 ? stack->frames[stack->count - 2] - (stack->count > 2)
                                            : 0,
                           last_code(join), return_address};
    if (join->go->skipped_callers.len == SKIPPED_CALLERS_MAX)
        map_clear(&join->go->skipped_callers);
    uint64_t *answer = map_at(&join->go->skipped_callers, hash_bytes(question, sizeof question));
    if (!*answer)
        *answer = 1 + go_skipped_caller(join->walk.space, question[1], question[2], question[3]);
    return *answer - 1;
}

/* Adds the frame that a record returns to. If the last function has no record, the one at hand is
 * its caller's, which comes first. */
static bool push_callers(struct join *join, uint64_t return_address)
{
    if (!has_record(join, last_rule(join))) {
        uint64_t skipped = is_arm64(join) ? 0 : skipped_caller(join, return_address);
        if (skipped)
            push(join, skipped);
        else
            doubt_the_rest(join);
    }
    return push(join, return_address);
}

/* The stack pointer of the frame that the next record returns to. */
static uint64_t sp_above_record(const struct join *join, const struct rule *owner)
{
    return join->fp + (is_arm64(join) ? 8 + (uint64_t)owner->offset : sizeof(struct frame_record));
}

/* A record in the copy lets the walk go on by rules, which miss nothing. */
static bool walks_to_the_end(struct join *join)
{
    struct walk *walk = &join->walk;
    struct registers *registers = &walk->registers;
    for (struct frame_record record;;) {
        const struct rule *rule = last_rule(join);
        join->changed_stacks |= rule->kind == RULE_STACK_SWITCH || walk->switched_stacks;
        join->fp = registers->known >> join->roles->fp & 1 ? registers->value[join->roles->fp] : 0;
        uint64_t sp = sp_above_record(join, rule);
        if (rule->kind != RULE_STACK_SWITCH || !read_record(walk->memory, join->fp, &record) ||
            record.next == join->fp || !push_callers(join, record.return_address))
            return false;
        registers->value[join->roles->sp] = walk->stack_pointers[walk->stack->count - 1] = sp;
        registers->value[join->roles->fp] = record.next;
        walk->by_frame_pointer = false;
        if (walk_on(walk) == STACK_WHOLE)
            return true;
    }
}

/* On arm64, a call of C clears the frame pointer, but leaves the goroutine and its depth on the
 * thread's stack. */
static uint64_t frame_under_c_call(struct join *join)
{
    struct frame_record saved, bounds;
    uint64_t sp = join->walk.registers.value[join->roles->sp];
    if (!read_record(join->walk.memory, sp, &saved) ||
        !read_live_record(join, saved.next + GOROUTINE_STACK_TOP, &bounds))
        return 0;
    return bounds.next - saved.return_address - sizeof sp;
}

/* An address in the frame that the first to be crossed has called, or 0. */
static uint64_t code_within(const struct join *join)
{
    size_t inner = join->crossed_at - 1;
    return join->crossed_at ? join->walk.stack->frames[inner] - (inner > 0) : 0;
}

/* The goroutine may have gone on to another C function, at the same depth. `sp` is its caller's. */
static bool is_in_same_c_call(struct join *join, uint64_t sp)
{
    struct frame_record arguments;
    return read_live_record(join, sp, &arguments) &&
           c_entry_leads_to(join->walk.space, join->options->arch,
                            is_arm64(join) ? arguments.return_address : arguments.next,
                            code_within(join));
}

/* Whether the process still holds the call that leads to the first frame to be crossed. */
static bool is_still_in_call(struct join *join, const struct frame_record *record)
{
    const struct walk *walk = &join->walk;
    const struct rule *rule = last_rule(join);
    if (rule->kind != RULE_STACK_SWITCH)
        return true;
    uint64_t callers_sp = sp_above_record(join, rule), code = last_code(join);
    if (has_record(join, rule)) {
        if (!go_call_leads_to(walk->space, join->options->arch, record->return_address, code))
            return false;
    } else {
        uint64_t skipped = skipped_caller(join, record->return_address);
        if (!skipped)
            return false;
        callers_sp -= (uint64_t)rule_cache_get(walk->rules, walk->space, space_version(walk->space),
                                               skipped - 1, false)
                          ->offset;
    }
    return !join->crossed_at || !is_go_call_of_c(walk->space, code) ||
           is_in_same_c_call(join, callers_sp);
}

static bool chain_goes_on(const struct join *join)
{
    return join->in_chain < join->sample->chain_length &&
           space_locate(join->walk.space, chain_word(join, join->in_chain) - 1).binary;
}

/* Takes the next return address from the kernel's chain, or else from the process, which has run
 * on. There, the record must still be that of the last function. */
static bool step_by_record(struct join *join)
{
    const struct rule *callee = last_rule(join);
    bool is_first = join->walk.stack->count - 1 == join->crossed_at;
    bool is_live = !chain_goes_on(join);
    int32_t callee_size = callee->offset;
    if (callee->kind != RULE_STACK_SWITCH && callee->kind != RULE_CALL && !is_first)
        doubt_the_rest(join); /* C's frames may follow, which need have no records */

    struct frame_record record = {0};
    if (is_live) {
        if (!join->changed_stacks || !read_live_record(join, join->fp, &record))
            return false;
        if (is_first && !is_still_in_call(join, &record))
            return false;
        doubt_the_rest(join);
    } else {
        record.return_address = chain_word(join, join->in_chain++);
    }
    if (!push_callers(join, record.return_address))
        return false;

    const struct rule *caller = last_rule(join);
    bool follows_on = join->fp && caller->kind == RULE_CALL && caller->base == join->roles->sp;
    join->fp = follows_on ? join->fp + (uint64_t)(is_arm64(join) ? callee_size : caller->offset)
                          : record.next;
    /* On arm64, Go before 1.21 leaves the records' links behind when it moves a stack. */
    return caller->kind != RULE_NOT_CODE &&
           (!is_live || join->fp == record.next || (is_arm64(join) && follows_on));
}

static bool follows_records(struct join *join)
{
    while (last_rule(join)->kind != RULE_OUTERMOST)
        if (!step_by_record(join))
            return false;
    return true;
}

/* Goroutines move between threads, so frames are remembered by the address space, and by the
 * function that they led to on the other stack. */
static uint32_t memory_key(const struct join *join)
{
    struct place place = space_locate(join->walk.space, code_within(join));
    struct function function = {0};
    if (place.binary)
        binary_function(place.binary, place.offset, &function);
    return (uint32_t)hash_u64(space_version(join->walk.space) << 32 ^ function.start);
}

static void remember(struct join *join)
{
    struct stack *stack = join->walk.stack;
    if (!join->go->callers)
        join->go->callers = callers_new();
    stack->end = STACK_WHOLE;
    stack->certain = stack->count;
    callers_learn(join->go->callers, memory_key(join), stack, join->walk.stack_pointers);
}

/* Or in whatever a signal to Go's handler has interrupted. */
static bool is_in_go(const struct walk *walk)
{
    const struct stack *stack = walk->stack;
    return is_go_code(walk->space, walk->registers.pc - !walk->exact) ||
           (walk->switched_stacks && walk->exact && stack->count > 2 &&
            is_go_code(walk->space, stack->frames[stack->count - 3] - 1));
}

/* Leaves the join as it was if that fails. */
static bool crosses_from(struct join *join, size_t in_chain)
{
    struct walk walk = join->walk;
    uint64_t fp = join->fp;
    size_t certain = join->certain;
    join->in_chain = in_chain;
    if (follows_records(join))
        return true;
    join->walk = walk;
    join->fp = fp;
    join->certain = certain;
    walk.stack->count = join->crossed_at + 1;
    return false;
}

/* By the kernel's chain; else by the process alone; else by earlier samples. */
static bool crosses(struct join *join)
{
    struct stack *stack = join->walk.stack;
    if (!is_in_go(&join->walk))
        return false;
    join->crossed_at = stack->count - 1;
    size_t in_chain = find_in_chain(join), no_chain = join->sample->chain_length;
    if (is_arm64(join) && join->crossed_at && is_go_call_of_c(join->walk.space, last_code(join))) {
        join->fp = frame_under_c_call(join);
        in_chain = no_chain;
    }
    if (!join->changed_stacks)
        return crosses_from(join, in_chain);
    join->walk.stack_pointers[join->crossed_at] = join->fp;
    if (crosses_from(join, in_chain) || (in_chain < no_chain && crosses_from(join, no_chain))) {
        remember(join);
        return true;
    }
    doubt_the_rest(join);
    return join->options->complete && join->go->callers &&
           callers_complete(join->go->callers, memory_key(join), stack, join->fp);
}

bool go_stacks_join(struct go_stacks *go, const struct unwinder_options *options,
                    const struct stack_sample *sample, const struct walk *walk)
{
    if (walk->rules->arch != options->arch || !is_in_go(walk))
        return false;
    struct stack *stack = walk->stack;
    size_t count = stack->count, certain = stack->certain;
    uint64_t last_sp = walk->stack_pointers[count - 1];
    struct join join = {go,     options,
                        sample, register_roles(options->arch),
                        *walk,  .certain = certain < count ? certain : STACK_FRAMES_MAX};
    if (walks_to_the_end(&join) || crosses(&join)) {
        stack->certain = MIN(join.certain, stack->count);
        return true;
    }
    stack->count = count;
    walk->stack_pointers[count - 1] = last_sp;
    return false;
}

void go_stacks_free(struct go_stacks *go)
{
    map_free(&go->skipped_callers);
    free(go->callers);
}
