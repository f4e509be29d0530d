#include "stack/walker.h"

#include "stack/interpreted.h"
#include "support/numbers.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum { KERNEL_DEFAULT_MAX_STACK = 127, CALLER_CACHE_BITS = 16, LEAF_CACHE_BITS = 12 };

struct cached_location {
    uint64_t address;
    uint32_t version; /* of the space, doubled, plus is_return */
    uint32_t location;
};

/* The space of a context, at the time of the sample. */
struct context_space {
    const struct space *space; /* NULL if foreign */
    uint32_t version;          /* doubled */
};

struct walker {
    /* First, so that none spans two lines. Most interrupted addresses are rare: apart, they neither
     * drive out the callers, nor wait for memory only to miss. */
    struct cached_location callers[1 << CALLER_CACHE_BITS], leaves[1 << LEAF_CACHE_BITS];
    struct spaces *spaces;
    enum arch arch;
    bool has_marks, folds_interpreters;
    struct interpreted_functions interpreted;

    /* Of the sample being walked. */
    struct context_space contexts[CONTEXT_FOREIGN + 1];
    enum frame_context sampled;
    bool has_user_frames;
    struct chain chain;

    struct interner locations;
    VEC(struct map) numbers; /* of those, plus 1, by offset; two maps for each binary */
    struct unwinder *unwinder;
    struct stack unwound;
    struct stack_ends ends;
    uint64_t unwound_count, foreign_count;
    uint64_t walked_count, capped_count; /* of the kernel's own chains */
};

struct walker *walker_new(struct spaces *spaces, enum arch arch)
{
    struct walker *walker = NEW(struct walker);
    walker->spaces = spaces;
    walker->arch = arch;
    walker->contexts[CONTEXT_FOREIGN].version = UINT32_MAX - 1;
    return walker;
}

static void free_numbers(struct walker *walker)
{
    VEC_EACH(numbers, &walker->numbers)
        map_free(numbers);
    VEC_FREE(&walker->numbers);
}

void walker_free(struct walker *walker)
{
    if (!walker)
        return;
    unwinder_free(walker->unwinder);
    interner_free(&walker->locations);
    free_numbers(walker);
    interpreted_functions_free(&walker->interpreted);
    free(walker);
}

void walker_expect_marks(struct walker *walker, bool has_marks)
{
    walker->has_marks = has_marks;
}

void walker_define(struct walker *walker, struct binaries *binaries,
                   const struct extra_interpreted *function)
{
    interpreted_define(&walker->interpreted, binaries, function);
}

void walker_fold_interpreters(struct walker *walker, bool folds)
{
    walker->folds_interpreters = folds;
}

const struct interner *walker_locations(const struct walker *walker)
{
    return &walker->locations;
}

/* Locations. */

void walker_forget_locations(struct walker *walker)
{
    memset(walker->callers, 0, sizeof walker->callers);
    memset(walker->leaves, 0, sizeof walker->leaves);
    free_numbers(walker);
    interner_clear(&walker->locations);
    walker->interpreted.roles.len = 0;
}

static struct context_space space_of(struct walker *walker, uint32_t pid)
{
    const struct space *space = spaces_of(walker->spaces, pid);
    return (struct context_space){space, (uint32_t)space_version(space) * 2};
}

static uint32_t number_of(struct walker *walker, const struct location *location)
{
    size_t map =
        location->binary ? 1 + 2 * binary_index(location->binary) + location->is_return : 0;
    while (walker->numbers.len <= map)
        VEC_PUSH(&walker->numbers, {0});
    uint64_t *number = map_at(&walker->numbers.at[map], location->offset);
    if (!*number)
        *number = 1 + (uint64_t)interner_append(&walker->locations, location, sizeof *location);
    return (uint32_t)(*number - 1);
}

static __attribute__((noinline)) uint32_t locate(struct walker *walker, const struct space *space,
                                                 uint64_t address, bool is_return)
{
    struct place place = interpreted_locate(&walker->interpreted, address);
    if (place.binary)
        is_return = false;
    else if (space)
        place = space_locate(space, address - is_return);
    struct location location = {0};
    if (place.binary)
        location = (struct location){place.binary, place.offset, is_return};
    return number_of(walker, &location);
}

static inline size_t cache_slot(uint64_t address, uint32_t version, int bits)
{
    return (address ^ (uint64_t)version << 32) * GOLDEN_RATIO >> (64 - bits);
}

static inline uint32_t location_of(struct walker *walker, struct context_space in, uint64_t address,
                                   enum frame_kind kind)
{
    bool is_return = kind == FRAME_RETURN;
    uint32_t version = in.version + is_return;
    struct cached_location *cached =
        kind == FRAME_INTERRUPTED
            ? &walker->leaves[cache_slot(address, version, LEAF_CACHE_BITS)]
            : &walker->callers[cache_slot(address, version, CALLER_CACHE_BITS)];
    if (unlikely(cached->address != address || cached->version != version))
        *cached = (struct cached_location){address, version,
                                           locate(walker, in.space, address, is_return)};
    return cached->location;
}

/* Frames. */

static inline void push(struct walker *walker, struct frame frame)
{
    frame.location =
        location_of(walker, walker->contexts[frame.context], frame.address, frame.kind);
    walker->chain.frames[walker->chain.depth++] = frame;
}

static void push_user_call(struct walker *walker, uint64_t address, bool inferred)
{
    push(walker, (struct frame){address, .kind = FRAME_CALL, CONTEXT_USER, inferred});
}

/* Nearly every frame of a report passes here. With no call in it, the loop stays in registers. */
static __attribute__((noinline)) size_t push_cached(const struct cached_location *cache,
                                                    uint32_t version, struct words words,
                                                    struct frame like, struct frame *to)
{
    size_t count = 0;
    for (; count < words.count; count++) {
        uint64_t address = word_at(words, count);
        const struct cached_location *cached =
            &cache[cache_slot(address, version, CALLER_CACHE_BITS)];
        if (cached->address != address || cached->version != version)
            break;
        memcpy(&to[count], &like, sizeof like);
        to[count].address = address;
        to[count].location = cached->location;
    }
    return count;
}

/* Pushes the words from `next` on, and returns the index of the marker that ends them. Neither a
 * marker nor 0 is ever cached as a return address. */
static uint64_t push_return_addresses(struct walker *walker, enum frame_context context,
                                      struct words words, uint64_t next, bool inferred)
{
    struct chain *chain = &walker->chain;
    struct frame frame = {.kind = FRAME_RETURN, context, inferred};
    for (;; next++) {
        struct words rest = {words.bytes + next * sizeof(uint64_t), words.count - next};
        size_t count = push_cached(walker->callers, walker->contexts[context].version + true, rest,
                                   frame, chain->frames + chain->depth);
        chain->depth += (uint32_t)count;
        next += count;
        if (next == words.count || (frame.address = word_at(words, next)) >= PERF_CONTEXT_MAX)
            return next;
        if (frame.address)
            push(walker, frame);
    }
}

/* The first address of a context is where it was interrupted. In the sampled context, that is the
 * sample's own address again, or with precise sampling a less exact one. */
static void push_first(struct walker *walker, enum frame_context context, uint64_t address)
{
    if (walker->chain.depth != 1 || context != walker->sampled)
        push(walker, (struct frame){address, .kind = FRAME_INTERRUPTED, context});
    walker->has_user_frames |= context == CONTEXT_USER;
}

static enum frame_context marked_context(uint64_t marker)
{
    return marker == PERF_CONTEXT_USER     ? CONTEXT_USER
           : marker == PERF_CONTEXT_KERNEL ? CONTEXT_KERNEL
                                           : CONTEXT_FOREIGN;
}

static struct unwinder *unwinder_of(struct walker *walker)
{
    if (!walker->unwinder)
        walker->unwinder = unwinder_new(&(struct unwinder_options){walker->arch, .complete = true});
    return walker->unwinder;
}

/* On arm64, a sample with frame pointers has the link register too, for the sake of leaves. */
static void push_skipped_caller(struct walker *walker, const struct perf_event_attr *attr,
                                const struct sample *sample, uint64_t pc)
{
    uint64_t link_bit = attr->sample_regs_user & registers_link_mask(walker->arch);
    if (!link_bit || sample->user_abi != PERF_SAMPLE_REGS_ABI_64)
        return;
    unsigned place = (unsigned)__builtin_popcountll(attr->sample_regs_user & (link_bit - 1));
    uint64_t caller =
        unwind_skipped_caller(unwinder_of(walker), walker->contexts[CONTEXT_USER].space, pc,
                              word_at(sample->user_registers, place));
    if (caller)
        push_user_call(walker, caller - 1, false);
}

static bool has_branch_calls(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
           attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static void push_callchain(struct walker *walker, const struct perf_event_attr *attr,
                           const struct sample *sample)
{
    struct words words = sample->callchain;
    struct chain_marks marks =
        walker->has_marks ? chain_marks(words) : (struct chain_marks){.inferred_from = words.count};
    enum frame_context context = walker->sampled;
    bool is_first = true;
    uint64_t markers = 0;
    for (uint64_t i = 0; i < words.count;) {
        uint64_t word = word_at(words, i);
        if (word >= PERF_CONTEXT_MAX) {
            is_first |= marked_context(word) != context;
            context = marked_context(word);
            markers++;
            i++;
            continue;
        }
        if (is_first)
            push_first(walker, context, word);
        if (context == CONTEXT_USER && has_branch_calls(attr) && sample->branches.count)
            return; /* the branch records have the callers */
        if (is_first && sample->user_abi && context == CONTEXT_USER)
            push_skipped_caller(walker, attr, sample, word);
        i = push_return_addresses(walker, context, words, i + is_first, i >= marks.inferred_from);
        is_first = false;
    }
    uint64_t most = attr->sample_max_stack ? attr->sample_max_stack : KERNEL_DEFAULT_MAX_STACK;
    bool capped = !walker->has_marks && words.count - markers == most;
    walker->capped_count += capped;
    walker->walked_count++;
    walker->chain.truncated = marks.truncated || capped;
}

/* In this mode the CPU keeps its branch records as a stack of the calls that are open. */
static void push_branch_calls(struct walker *walker, struct words branches)
{
    if (branches.count && !walker->has_user_frames)
        push_first(walker, CONTEXT_USER, word_at(branches, 1));
    for (uint64_t i = 0; i < branches.count; i += BRANCH_WORDS)
        push_user_call(walker, word_at(branches, i), false);
}

static void push_branch_ends(struct walker *walker, struct words branches)
{
    for (uint64_t i = 0; i < branches.count; i++) {
        uint64_t address = word_at(branches, i);
        enum frame_context context = walker->sampled == CONTEXT_FOREIGN ? CONTEXT_FOREIGN
                                     : address >> 63                    ? CONTEXT_KERNEL
                                                                        : CONTEXT_USER;
        if (i % BRANCH_WORDS < 2)
            push(walker, (struct frame){address, .kind = FRAME_INTERRUPTED, context});
    }
}

static void push_unwound(struct walker *walker, const struct perf_event_attr *attr,
                         const struct sample *sample)
{
    if (walker->arch == ARCH_OTHER) {
        walker->foreign_count++;
        walker->chain.truncated = true;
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
    const struct stack *stack = &walker->unwound;
    unwind(unwinder_of(walker), walker->contexts[CONTEXT_USER].space, &copy, &walker->unwound);
    if (stack->count)
        push_first(walker, CONTEXT_USER, stack->frames[0]);
    /* As in perf, these frames are given by the last byte of their call. */
    for (size_t i = 1; i < stack->count; i++)
        push_user_call(walker, stack->frames[i] - 1, i >= stack->certain);
    walker->chain.truncated = stack->end != STACK_WHOLE;
    stack_ends_add(&walker->ends, stack);
    walker->unwound_count++;
}

bool attr_has_stacks(const struct perf_event_attr *attr)
{
    return attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
           has_branch_calls(attr);
}

static enum frame_context sampled_context(const struct sample *sample)
{
    switch (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return CONTEXT_KERNEL;
    case PERF_RECORD_MISC_USER:
        return CONTEXT_USER;
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return sample->ip >> 63 ? CONTEXT_KERNEL : CONTEXT_USER;
    default:
        return CONTEXT_FOREIGN;
    }
}

const struct chain *walk_frames(struct walker *walker, const struct perf_event_attr *attr,
                                const struct sample *sample, enum walk_reach reach)
{
    struct chain *chain = &walker->chain;
    walker->contexts[CONTEXT_USER] = space_of(walker, sample->origin.pid);
    walker->contexts[CONTEXT_KERNEL] = space_of(walker, KERNEL_PID);
    walker->sampled = sampled_context(sample);
    walker->has_user_frames = chain->truncated = false;
    chain->depth = 0;
    if (reach == WALK_BRANCH_ENDS) {
        push_branch_ends(walker, sample->branches);
        return chain;
    }
    if (sample->ip)
        push(walker, (struct frame){sample->ip, .kind = FRAME_INTERRUPTED, walker->sampled});
    bool folds = walker->folds_interpreters && walker->interpreted.files.len;
    if (reach != WALK_SAMPLED_FRAME || !sample->ip || folds) {
        push_callchain(walker, attr, sample);
        if (has_branch_calls(attr))
            push_branch_calls(walker, sample->branches);
        else if (reach != WALK_RECORDED_FRAMES && sample->user_abi &&
                 attr->sample_type & PERF_SAMPLE_STACK_USER && !walker->has_user_frames)
            push_unwound(walker, attr, sample);
    }
    if (folds)
        interpreted_fold(&walker->interpreted, &walker->locations, chain);
    if (!chain->depth)
        push(walker, (struct frame){.context = CONTEXT_FOREIGN});
    if (reach == WALK_SAMPLED_FRAME) {
        chain->depth = 1;
        chain->truncated = false;
    }
    return chain;
}

uint32_t frames_below_user(const struct chain *chain)
{
    for (uint32_t i = 0; i < chain->depth; i++)
        if (chain->frames[i].context == CONTEXT_USER)
            return i;
    return 0;
}

const struct chain *walk_user_frames(struct walker *walker, const struct perf_event_attr *attr,
                                     const struct sample *sample, enum walk_reach reach)
{
    struct chain *chain = &walker->chain;
    uint32_t below = frames_below_user(
        walk_frames(walker, attr, sample, reach == WALK_SAMPLED_FRAME ? WALK_ALL_FRAMES : reach));
    chain->depth = reach == WALK_SAMPLED_FRAME ? 1 : chain->depth - below;
    chain->truncated &= reach != WALK_SAMPLED_FRAME;
    memmove(chain->frames, chain->frames + below, chain->depth * sizeof *chain->frames);
    return chain;
}

void walker_add_notes(const struct walker *walker, struct notes *notes)
{
    uint64_t cut = walker->unwound_count - walker->ends.counts[STACK_WHOLE];
    char *cause = commonest_cut_text(&walker->ends);
    if (cut * 100 > walker->unwound_count)
        notes_add(notes, NOTE_INCOMPLETE, "truncated-stacks",
                  "%s of %s truncated, mostly because %s; the totals of outer functions "
                  "are too low.",
                  format_count(cut).text,
                  format_counted(walker->unwound_count, "stack is", "stacks are").text, cause);
    free(cause);
    if (walker->capped_count * 100 > walker->walked_count)
        notes_add(notes, NOTE_INCOMPLETE, "capped-stacks",
                  "%s of %s truncated at the kernel's limit on frames, "
                  "kernel.perf_event_max_stack.",
                  format_count(walker->capped_count).text,
                  format_counted(walker->walked_count, "stack is", "stacks are").text);
    if (walker->foreign_count)
        notes_add(notes, NOTE_INCOMPLETE, "foreign-stacks",
                  "User stacks are missing: tacho unwinds only x86-64 and arm64.");
}
