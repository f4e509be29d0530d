#include "record/stacks.h"

#include "perfdata/encode.h"
#include "symbol/process_memory.h"

struct lane {
    struct unwinder *unwinder;
    uint64_t register_mask;
    struct stack stack;
    uint64_t words[STACK_FRAMES_MAX + 3];
};

struct stacks *stacks_new(const struct sampler *sampler)
{
    struct stacks *stacks = NEW(struct stacks);
    stacks->pythons = pythons_new(sampler);
    stacks->lane_count = sampler->threads;
    stacks->lanes = allocate(stacks->lane_count, sizeof(struct lane *));
    stacks->rules = stacks->lane_count > 1 ? shared_rules_new() : NULL;
    return stacks;
}

void stacks_free(struct stacks *stacks)
{
    for (size_t i = 0; i < stacks->lane_count; i++) {
        if (stacks->lanes[i])
            unwinder_free(stacks->lanes[i]->unwinder);
        free(stacks->lanes[i]);
    }
    free(stacks->lanes);
    shared_rules_free(stacks->rules);
    pythons_free(stacks->pythons);
    VEC_FREE(&stacks->extras);
    free(stacks);
}

static struct lane *lane_of(struct stacks *stacks, uint32_t tid)
{
    struct lane **lane = &stacks->lanes[stacks_lane_of(stacks, tid)];
    if (*lane)
        return *lane;
    *lane = NEW(struct lane);
    (*lane)->register_mask = registers_sample_mask(ARCH_HOST);
    (*lane)->unwinder = unwinder_new(&(struct unwinder_options){.arch = ARCH_HOST,
                                                                .complete = true,
                                                                .read_memory = process_memory_read,
                                                                .shared = stacks->rules});
    return *lane;
}

static size_t add_frames(uint64_t *words, size_t count, const uint64_t *frames, size_t more)
{
    if (!more)
        return count;
    words[count++] = PERF_CONTEXT_USER;
    memcpy(words + count, frames, more * sizeof *frames);
    return count + more;
}

/* Gives how many of the lane's words its stack has become. */
static size_t put_in_words(struct lane *lane, size_t room)
{
    struct stack *stack = &lane->stack;
    if (stack->count + 3 > room) {
        stack->count = MAX(room, 3) - 3;
        stack->certain = MIN(stack->certain, stack->count);
        stack->end = STACK_TOO_DEEP;
    }
    size_t count = add_frames(lane->words, 0, stack->frames, stack->certain);
    count = add_frames(lane->words, count, stack->frames + stack->certain,
                       stack->count - stack->certain);
    if (stack->end != STACK_WHOLE)
        lane->words[count++] = PERF_CONTEXT_USER;
    return MIN(count, room);
}

static size_t unwind_to_words(struct stacks *stacks, struct lane *lane,
                              struct python_sample *python, size_t room)
{
    python->unwinder = lane->unwinder;
    unwind(lane->unwinder, python->space, python->copy, &lane->stack);
    pythons_add_frames(stacks->pythons, python, &lane->stack, &stacks->extras);
    size_t count = put_in_words(lane, room);
    stack_ends_add(&stacks->ends, &lane->stack);
    return count;
}

/* Leaves the kernel's frames in the chain, and gives those that it found by the user's frame
 * pointers. */
static struct words take_user_part(struct words *chain)
{
    struct words all = *chain;
    for (chain->count = 0; chain->count < all.count; chain->count++)
        if (word_at(all, chain->count) == PERF_CONTEXT_USER)
            return (struct words){all.bytes + (chain->count + 1) * sizeof(uint64_t),
                                  all.count - chain->count - 1};
    return (struct words){0};
}

static struct stack_sample take_copy(const struct lane *lane, struct sample *sample)
{
    struct words user_chain = take_user_part(&sample->callchain);
    return (struct stack_sample){.tid = sample->origin.tid,
                                 .abi = sample->user_abi,
                                 .register_mask = lane->register_mask,
                                 .registers = sample->user_registers.bytes,
                                 .bytes = sample->stack,
                                 .size = sample->stack_size,
                                 .asked = sample->stack_room,
                                 .chain = user_chain.bytes,
                                 .chain_length = user_chain.count};
}

/* Without registers it is a kernel thread, whose chain is whole as it is. */
static bool has_user_stack(const struct sample *sample)
{
    return sample->user_abi != PERF_SAMPLE_REGS_ABI_NONE;
}

void stacks_rewrite(struct stacks *stacks, struct spaces *spaces, const void *record,
                    const struct sample *sample, struct bytes *out)
{
    struct lane *lane = lane_of(stacks, sample->origin.tid);
    struct sample kept = *sample;
    struct stack_sample copy = take_copy(lane, &kept);
    struct python_sample python = {&sample->origin, .space = spaces_of(spaces, sample->origin.pid),
                                   .copy = &copy};
    size_t count = has_user_stack(sample)
                       ? unwind_to_words(stacks, lane, &python, sample_chain_room(record, sample))
                       : 0;
    encode_with_longer_chain(out, record, &kept, lane->words, count);
}

struct stack_ending stacks_rewrite_apart(struct stacks *stacks, const struct space *space,
                                         const void *record, const struct sample *sample,
                                         struct bytes *out)
{
    struct lane *lane = lane_of(stacks, sample->origin.tid);
    struct sample kept = *sample;
    struct stack_sample copy = take_copy(lane, &kept);
    struct stack_ending ending = {.end = STACK_END_COUNT};
    size_t count = 0;
    if (has_user_stack(sample)) {
        unwind(lane->unwinder, space, &copy, &lane->stack);
        count = put_in_words(lane, sample_chain_room(record, sample));
        ending = (struct stack_ending){lane->stack.end, lane->stack.absent};
    }
    encode_with_longer_chain(out, record, &kept, lane->words, count);
    return ending;
}

void stacks_count(struct stacks *stacks, struct stack_ending ending)
{
    if (ending.end == STACK_END_COUNT)
        return;
    stack_ends_count(&stacks->ends, ending.end, ending.absent);
    pythons_count_other(stacks->pythons);
}

void stacks_add_to_bare(struct stacks *stacks, struct spaces *spaces, const void *record,
                        const struct sample *sample, const struct stack_sample *copy,
                        struct bytes *out)
{
    struct origin nowhere = sample->origin; /* no lookout has seen it */
    nowhere.cpu = NO_ID;
    struct python_sample python = {&nowhere, .is_prompt = true,
                                   .space = spaces_of(spaces, nowhere.pid), .copy = copy};
    struct lane *lane = lane_of(stacks, nowhere.tid);
    size_t count = unwind_to_words(stacks, lane, &python, sample_chain_room(record, sample));
    struct sample kept = *sample;
    kept.stack_end = kept.user_registers_at; /* its registers, which are none, stay */
    encode_with_longer_chain(out, record, &kept, lane->words, count);
}
