#include "record/stacks.h"

#include "perfdata/encode.h"
#include "symbol/process_memory.h"

struct stacks *stacks_new(const struct sampler *sampler)
{
    struct stacks *stacks = NEW(struct stacks);
    stacks->unwinder = unwinder_new(&(struct unwinder_options){
        .arch = ARCH_HOST, .complete = true, .read_memory = process_memory_read});
    stacks->pythons = pythons_new(sampler);
    return stacks;
}

void stacks_free(struct stacks *stacks)
{
    unwinder_free(stacks->unwinder);
    pythons_free(stacks->pythons);
    VEC_FREE(&stacks->extras);
    free(stacks);
}

static size_t add_frames(uint64_t *words, size_t count, const uint64_t *frames, size_t more)
{
    if (!more)
        return count;
    words[count++] = PERF_CONTEXT_USER;
    memcpy(words + count, frames, more * sizeof *frames);
    return count + more;
}

static size_t unwind_to_words(struct stacks *stacks, struct python_sample *python, size_t room)
{
    struct stack *stack = &stacks->stack;
    python->unwinder = stacks->unwinder;
    unwind(stacks->unwinder, python->space, python->copy, stack);
    pythons_add_frames(stacks->pythons, python, stack, &stacks->extras);
    if (stack->count + 3 > room) {
        stack->count = MAX(room, 3) - 3;
        stack->certain = MIN(stack->certain, stack->count);
        stack->end = STACK_TOO_DEEP;
    }
    stack_ends_add(&stacks->ends, stack);

    size_t count = add_frames(stacks->words, 0, stack->frames, stack->certain);
    count = add_frames(stacks->words, count, stack->frames + stack->certain,
                       stack->count - stack->certain);
    if (stack->end != STACK_WHOLE)
        stacks->words[count++] = PERF_CONTEXT_USER;
    return MIN(count, room);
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

void stacks_rewrite(struct stacks *stacks, struct spaces *spaces, const void *record,
                    const struct sample *sample, struct bytes *out)
{
    struct sample kept = *sample;
    struct words user_chain = take_user_part(&kept.callchain);
    struct stack_sample copy = {.tid = sample->origin.tid,
                                .abi = sample->user_abi,
                                .register_mask = registers_sample_mask(ARCH_HOST),
                                .registers = sample->user_registers.bytes,
                                .bytes = sample->stack,
                                .size = sample->stack_size,
                                .asked = sample->stack_room,
                                .chain = user_chain.bytes,
                                .chain_length = user_chain.count};
    struct python_sample python = {&sample->origin, .space = spaces_of(spaces, sample->origin.pid),
                                   .copy = &copy};
    /* Without registers it is a kernel thread, whose chain is whole as it is. */
    size_t count = sample->user_abi == PERF_SAMPLE_REGS_ABI_NONE
                       ? 0
                       : unwind_to_words(stacks, &python, sample_chain_room(record, sample));
    encode_with_longer_chain(out, record, &kept, stacks->words, count);
}

void stacks_add_to_bare(struct stacks *stacks, struct spaces *spaces, const void *record,
                        const struct sample *sample, const struct stack_sample *copy,
                        struct bytes *out)
{
    struct origin nowhere = sample->origin; /* no lookout has seen it */
    nowhere.cpu = NO_ID;
    struct python_sample python = {&nowhere, .is_prompt = true,
                                   .space = spaces_of(spaces, nowhere.pid), .copy = copy};
    size_t count = unwind_to_words(stacks, &python, sample_chain_room(record, sample));
    struct sample kept = *sample;
    kept.stack_end = kept.user_registers_at; /* its registers, which are none, stay */
    encode_with_longer_chain(out, record, &kept, stacks->words, count);
}
