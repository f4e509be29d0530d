#include "stack/chain.h"

#include "perfdata/extras.h"
#include "support/numbers.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum { KERNEL_DEFAULT_MAX_STACK = 127, BRANCH_WORDS = 3 };

/* Whose addresses these are. Those of guests and hypervisors have no space. */
struct address_context {
    const struct space *space;
    uint64_t version;
};

struct chain_walk {
    struct chain_maker *maker;
    struct address_context user, kernel, none;
    struct address_context leaf;
    bool has_user_frames;
};

static struct address_context context_of(struct chain_maker *maker, uint32_t pid)
{
    const struct space *space = spaces_of(maker->spaces, pid);
    return (struct address_context){space, space_version(space) * 2};
}

static uint32_t locate(struct chain_maker *maker, const struct space *space, uint64_t address,
                       bool is_return)
{
    struct place place = space ? space_locate(space, address - is_return) : (struct place){0};
    struct location location = {0};
    if (place.binary)
        location = (struct location){place.binary, place.offset, is_return};
    return intern_bytes(&maker->locations, &location, sizeof location);
}

static inline uint32_t location_of(struct chain_maker *maker, struct address_context context,
                                   uint64_t address, bool is_return)
{
    uint64_t version = context.version + is_return;
    struct cached_location *cached =
        &maker->cache[(address ^ version << 32) * GOLDEN_RATIO >> (64 - LOCATION_CACHE_BITS)];
    if (unlikely(cached->address != address || cached->version != version))
        *cached = (struct cached_location){address, version,
                                           locate(maker, context.space, address, is_return)};
    return cached->location;
}

static void push(struct chain_maker *maker, struct address_context context, uint64_t address,
                 uint32_t mark)
{
    struct chain *chain = &maker->chain;
    chain->addresses[chain->depth] = address;
    chain->locations[chain->depth++] = location_of(maker, context, address, false) | mark;
}

/* Pushes the words from `next` on, and returns the index of the marker that ends them. */
static uint64_t push_return_addresses(struct chain_maker *maker, struct address_context context,
                                      struct words words, uint64_t next, uint32_t mark)
{
    size_t depth = maker->chain.depth;
    for (uint64_t word; next < words.count && (word = word_at(words, next)) < PERF_CONTEXT_MAX;
         next++) {
        maker->chain.addresses[depth] = word;
        maker->chain.locations[depth] = location_of(maker, context, word, true) | mark;
        depth += word != 0;
    }
    maker->chain.depth = (uint32_t)depth;
    return next;
}

/* The first address of a context is where it was interrupted. In the sampled context, that is the
 * sample's own address again, or with precise sampling a less exact one. */
static void push_first(struct chain_walk *walk, struct address_context context, uint64_t address)
{
    if (walk->maker->chain.depth != 1 || context.version != walk->leaf.version)
        push(walk->maker, context, address, 0);
    walk->has_user_frames |= context.version == walk->user.version;
}

static struct address_context marked_context(const struct chain_walk *walk, uint64_t marker)
{
    return marker == PERF_CONTEXT_USER     ? walk->user
           : marker == PERF_CONTEXT_KERNEL ? walk->kernel
                                           : walk->none;
}

static struct unwinder *unwinder_of(struct chain_maker *maker)
{
    if (!maker->unwinder)
        maker->unwinder = unwinder_new(&(struct unwinder_options){maker->arch, .complete = true});
    return maker->unwinder;
}

/* On arm64, a sample with frame pointers has the link register too, for the sake of leaves. */
static void push_skipped_caller(struct chain_walk *walk, const struct perf_event_attr *attr,
                                const struct sample *sample, uint64_t pc)
{
    uint64_t link_bit = attr->sample_regs_user & registers_link_mask(walk->maker->arch);
    if (!link_bit || sample->user_abi != PERF_SAMPLE_REGS_ABI_64)
        return;
    unsigned place = (unsigned)__builtin_popcountll(attr->sample_regs_user & (link_bit - 1));
    uint64_t caller = unwind_skipped_caller(unwinder_of(walk->maker), walk->user.space, pc,
                                            word_at(sample->user_registers, place));
    if (caller)
        push(walk->maker, walk->user, caller - 1, 0);
}

static void push_callchain(struct chain_walk *walk, const struct perf_event_attr *attr,
                           const struct sample *sample)
{
    struct chain_maker *maker = walk->maker;
    struct words words = sample->callchain;
    struct chain_marks marks =
        maker->has_marks ? chain_marks(words) : (struct chain_marks){.inferred_from = words.count};
    struct address_context context = walk->leaf;
    bool is_first = true;
    uint64_t markers = 0;
    for (uint64_t i = 0; i < words.count;) {
        uint64_t word = word_at(words, i);
        if (word >= PERF_CONTEXT_MAX) {
            struct address_context next = marked_context(walk, word);
            is_first |= next.version != context.version;
            context = next;
            markers++;
            i++;
            continue;
        }
        if (is_first)
            push_first(walk, context, word);
        if (is_first && sample->user_abi && context.version == walk->user.version)
            push_skipped_caller(walk, attr, sample, word);
        i = push_return_addresses(maker, context, words, i + is_first,
                                  i >= marks.inferred_from ? LOCATION_INFERRED : 0);
        is_first = false;
    }
    uint64_t most = attr->sample_max_stack ? attr->sample_max_stack : KERNEL_DEFAULT_MAX_STACK;
    bool capped = !maker->has_marks && words.count - markers == most;
    maker->capped_count += capped;
    maker->walked_count++;
    maker->chain.truncated = marks.truncated || capped;
}

/* In this mode the CPU keeps its branch records as a stack of the calls that are open. */
static void push_branch_calls(struct chain_walk *walk, struct words branches)
{
    if (branches.count && !walk->has_user_frames)
        push_first(walk, walk->user, word_at(branches, 1));
    for (uint64_t i = 0; i < branches.count; i += BRANCH_WORDS)
        push(walk->maker, walk->user, word_at(branches, i), 0);
}

static void push_unwound(struct chain_walk *walk, const struct perf_event_attr *attr,
                         const struct sample *sample)
{
    struct chain_maker *maker = walk->maker;
    if (maker->arch == ARCH_OTHER) {
        maker->foreign_count++;
        maker->chain.truncated = true;
        return;
    }
    struct stack_sample copy = {
        .tid = sample->origin.tid,
        .abi = sample->user_abi,
        .register_mask = attr->sample_regs_user,
        .registers = sample->user_registers.bytes,
        .bytes = sample->stack,
        .size = sample->stack_size,
        .asked = sample->stack_room,
    };
    const struct stack *stack = &maker->unwound;
    unwind(unwinder_of(maker), walk->user.space, &copy, &maker->unwound);
    if (stack->count)
        push_first(walk, walk->user, stack->frames[0]);
    /* As in perf, these frames are given by the last byte of their call. */
    for (size_t i = 1; i < stack->count; i++)
        push(maker, walk->user, stack->frames[i] - 1, i >= stack->certain ? LOCATION_INFERRED : 0);
    maker->chain.truncated = stack->end != STACK_WHOLE;
    maker->ends[stack->end]++;
    maker->unwound_count++;
}

static bool has_branch_calls(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
           attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

bool attr_has_stacks(const struct perf_event_attr *attr)
{
    return attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
           has_branch_calls(attr);
}

static struct address_context sampled_context(const struct chain_walk *walk,
                                              const struct sample *sample)
{
    switch (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return walk->kernel;
    case PERF_RECORD_MISC_USER:
        return walk->user;
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return sample->ip >> 63 ? walk->kernel : walk->user;
    default:
        return walk->none;
    }
}

const struct chain *chain_make(struct chain_maker *maker, const struct perf_event_attr *attr,
                               const struct sample *sample, bool callers)
{
    struct chain_walk walk = {
        .maker = maker,
        .user = context_of(maker, sample->origin.pid),
        .kernel = context_of(maker, KERNEL_PID),
        .none.version = UINT64_MAX - 1,
    };
    struct chain *chain = &maker->chain;
    chain->depth = 0;
    chain->truncated = false;
    walk.leaf = sampled_context(&walk, sample);
    if (sample->ip)
        push(maker, walk.leaf, sample->ip, 0);
    if (callers || !sample->ip) {
        push_callchain(&walk, attr, sample);
        if (has_branch_calls(attr))
            push_branch_calls(&walk, sample->branches);
        else if (sample->user_abi && attr->sample_type & PERF_SAMPLE_STACK_USER &&
                 !walk.has_user_frames)
            push_unwound(&walk, attr, sample);
    }
    if (!chain->depth)
        push(maker, walk.none, 0, 0);
    if (!callers) {
        chain->depth = 1;
        chain->truncated = false;
    }
    return chain;
}

void chain_maker_add_notes(const struct chain_maker *maker, struct notes *notes)
{
    enum stack_end commonest = STACK_WHOLE + 1;
    for (enum stack_end end = commonest; end < STACK_END_COUNT; end++)
        commonest = maker->ends[end] > maker->ends[commonest] ? end : commonest;
    uint64_t cut = maker->unwound_count - maker->ends[STACK_WHOLE];
    if (cut * 100 > maker->unwound_count)
        notes_add(notes, NOTE_INCOMPLETE, "truncated-stacks",
                  "%s of %s truncated, mostly because %s; the totals of outer functions "
                  "are too low.",
                  format_count(cut).text,
                  format_counted(maker->unwound_count, "stack is", "stacks are").text,
                  stack_end_text(commonest));
    if (maker->capped_count * 100 > maker->walked_count)
        notes_add(notes, NOTE_INCOMPLETE, "capped-stacks",
                  "%s of %s truncated at the kernel's limit on frames, "
                  "kernel.perf_event_max_stack.",
                  format_count(maker->capped_count).text,
                  format_counted(maker->walked_count, "stack is", "stacks are").text);
    if (maker->foreign_count)
        notes_add(notes, NOTE_INCOMPLETE, "foreign-stacks",
                  "User stacks are missing: tacho unwinds only x86-64 and arm64.");
}

void chain_maker_free(struct chain_maker *maker)
{
    if (maker->unwinder)
        unwinder_free(maker->unwinder);
    interner_free(&maker->locations);
}
