#include "stack/python_join.h"

#include "base/clock.h"
#include "stack/python_history.h"

#define UNKNOWN_FILE "[python]"
#define UNKNOWN_FUNCTION "[unknown Python code]"

#define FRESH_NS (20 * NS_PER_MS)

enum { ADDRESSES_MAX = 1 << 18, CODE_REACH = 4096 };

/* Compilers move the loop's rare paths away from its symbol, and stripping leaves them no name. */
struct loop_outskirts {
    uint64_t low, high; /* from the runtime's bias */
    uint64_t frame_size;
    uint64_t anchor_depth; /* below the top of the loop's frame; 0 until one was seen */
};

struct python_joiner {
    struct interner functions; /* each a file and a name */
    struct map address_of_instruction;
    struct bytes text;

    struct python_history history;
    struct map outskirts_of_build;
    VEC(struct loop_outskirts) outskirts;

    /* Of the sample being joined. */
    const struct python_sample *sample;
    struct stack *native;
    struct bytes *extras;
    struct stack joined;
};

struct python_joiner *python_joiner_new(void)
{
    return NEW(struct python_joiner);
}

void python_joiner_free(struct python_joiner *joiner)
{
    if (!joiner)
        return;
    interner_free(&joiner->functions);
    map_free(&joiner->address_of_instruction);
    VEC_FREE(&joiner->text);
    python_history_free(&joiner->history);
    map_free(&joiner->outskirts_of_build);
    VEC_FREE(&joiner->outskirts);
    free(joiner);
}

/* The joined stack. */

static uint64_t address_of_line(struct python_joiner *joiner, const char *file, const char *name,
                                uint32_t line)
{
    joiner->text.len = 0;
    put_string(&joiner->text, file);
    put_string(&joiner->text, name);
    size_t known = joiner->functions.items.len;
    uint32_t number = intern_bytes(&joiner->functions, joiner->text.at, joiner->text.len);
    if (number == known)
        extra_put_interpreted(joiner->extras, &(struct extra_interpreted){number, file, name});
    return interpreted_address(number, line);
}

static uint64_t address_of(struct python_joiner *joiner, const struct python_code *code,
                           uint64_t offset)
{
    if (joiner->address_of_instruction.len == ADDRESSES_MAX)
        map_clear(&joiner->address_of_instruction);
    uint64_t *known = map_at(&joiner->address_of_instruction, hash_u64((uintptr_t)code) + offset);
    if (!*known)
        *known = address_of_line(joiner, python_code_file(code), python_code_name(code),
                                 python_code_line(code, (uint32_t)offset));
    return *known;
}

static void push(struct python_joiner *joiner, uint64_t address, bool is_certain)
{
    struct stack *joined = &joiner->joined;
    if (joined->count == STACK_FRAMES_MAX) {
        joined->end = STACK_TOO_DEEP;
        return;
    }
    joined->certain += is_certain && joined->certain == joined->count;
    joined->frames[joined->count++] = address;
}

static void push_frames(struct python_joiner *joiner, struct python_frames frames, bool is_certain)
{
    for (size_t i = 0; i < frames.len; i++)
        push(joiner, address_of(joiner, frames.at[i].code, frames.at[i].offset), is_certain);
    if (frames.len && frames.at[frames.len - 1].anchor == ANCHOR_NOT_REACHED)
        joiner->joined.end = STACK_TOO_DEEP;
}

/* The sample vouches for the innermost frame, which was at that offset. */
static void push_vouched(struct python_joiner *joiner, struct python_frames run, uint64_t offset)
{
    push(joiner, address_of(joiner, run.at->code, offset), true);
    push_frames(joiner, (struct python_frames){run.at + 1, run.len - 1}, false);
}

/* Runs. */

static struct python_frames first_run(struct python_frames frames)
{
    size_t count = 0;
    while (count < frames.len && !frames.at[count++].anchor)
        continue;
    return (struct python_frames){frames.at, count};
}

static uint64_t anchor_of(struct python_frames run)
{
    return run.at[run.len - 1].anchor;
}

static struct python_frames take_run(struct python_frames *frames)
{
    struct python_frames run = first_run(*frames);
    *frames = (struct python_frames){frames->at + run.len, frames->len - run.len};
    return run;
}

static uint64_t key_of_call(const struct python_joiner *joiner, size_t index)
{
    const struct python_sample *sample = joiner->sample;
    return loop_call_key(sample->copy->tid, unwinder_stack_pointers(sample->unwinder)[index]);
}

/* What a sample shows of one call of the loop. */

enum { LOOP_SLOTS_MAX = 128 };

struct loop_call {
    bool keeps_first_instruction;
    size_t register_count, count;
    uint64_t words[REGISTER_COUNT + LOOP_SLOTS_MAX]; /* its registers, then its C frame */
};

static bool look_at_call(const struct python_joiner *joiner, size_t index, struct loop_call *call)
{
    const struct python_sample *sample = joiner->sample;
    const uint64_t *sps = unwinder_stack_pointers(sample->unwinder);
    struct registers registers;
    if (index + 1 >= joiner->native->certain ||
        !unwind_registers(sample->unwinder, sample->space, sample->copy, index, &registers))
        return false;
    call->keeps_first_instruction = sample->runtime->build->version < PYTHON_VERSION(12, 0);
    call->count = 0;
    /* The others may be left over from anything. */
    uint32_t kept = registers.known & register_roles(ARCH_HOST)->preserved;
    for (; kept; kept &= kept - 1)
        call->words[call->count++] = registers.value[__builtin_ctz(kept)];
    call->register_count = call->count;
    struct cursor slots = cursor_over(sample->copy->bytes, sample->copy->size);
    take_bytes(&slots, sps[index] - sps[0]);
    slots = take_cursor(&slots, sps[index + 1] - sps[index]);
    while (slots.left && call->count < COUNT_OF(call->words))
        call->words[call->count++] = take_u64(&slots);
    return true;
}

static bool holds(const struct loop_call *call, uint64_t value)
{
    for (size_t i = 0; i < call->count; i++)
        if (call->words[i] == value)
            return true;
    return false;
}

/* Whether the loop was running the frame's code. Its pointer to the next instruction tells the one
 * that ran; 3.11 keeps one to the first besides. Any other in its C frame may be long out of date.
 */
static bool ran_code_of(const struct loop_call *call, const struct python_frame *frame,
                        uint64_t *offset)
{
    for (size_t i = 0; i < call->register_count; i++) {
        uint64_t next = call->words[i] - frame->bytecode;
        if (next && next <= frame->code->bytecode_size) {
            *offset = next - 1;
            return true;
        }
    }
    *offset = frame->offset;
    return call->keeps_first_instruction && holds(call, frame->bytecode);
}

/* The part of a run that starts with the frame that the sample was in. */
static struct python_frames confirm(const struct loop_call *call, struct python_frames run,
                                    uint64_t *offset)
{
    for (; run.len; run.at++, run.len--)
        if (holds(call, run.at->address) && ran_code_of(call, run.at, offset))
            break;
    return run;
}

static const struct remembered_run *recall(const struct python_history *history, uint64_t key,
                                           const struct loop_call *call, uint64_t *offset)
{
    const struct remembered_run *run = NULL;
    for (size_t i = 0; i < call->count; i++)
        while ((run = python_history_next(history, key, call->words[i], run)))
            if (ran_code_of(call, python_history_frames(history, run).at, offset))
                return run;
    return NULL;
}

static bool find_code(const struct python_sample *sample, const struct loop_call *call,
                      struct python_frame *frame)
{
    struct code_search searches[] = {
        {call->words, call->register_count, CODE_REACH},
        {call->words, call->keeps_first_instruction ? call->count : 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(searches); i++)
        if (python_find_code(sample->reader, sample->runtime, sample->origin->pid,
                             sample->origin->tid, &searches[i], frame))
            return true;
    return false;
}

static void push_unknown(struct python_joiner *joiner)
{
    push(joiner, address_of_line(joiner, UNKNOWN_FILE, UNKNOWN_FUNCTION, 0), true);
}

/* When the moment of a late reading comes is up to the scheduler, and so to the program's system
 * calls. An exact one of the same frame just before is as likely to be right, and has no such bias.
 */
static enum python_certainty push_late_run(struct python_joiner *joiner, size_t index,
                                           struct python_frames read)
{
    struct loop_call call;
    if (!look_at_call(joiner, index, &call)) {
        push_unknown(joiner);
        return PYTHON_LACKING;
    }
    struct python_history *history = &joiner->history;
    uint64_t key = key_of_call(joiner, index), old_offset, offset;
    const struct remembered_run *old = recall(history, key, &call, &old_offset);
    bool is_fresh = old && old->exact_at && joiner->sample->origin->time - old->exact_at < FRESH_NS;
    struct python_frames run = confirm(&call, read, &offset);
    if (run.len && !is_fresh) {
        push_vouched(joiner, run, offset);
        python_history_add(history, key, run, 0);
        return PYTHON_LATE;
    }
    if (old) {
        push_vouched(joiner, python_history_frames(history, old), old_offset);
        return is_fresh ? PYTHON_SOUND : PYTHON_LATE;
    }
    struct python_frame innermost;
    if (find_code(joiner->sample, &call, &innermost))
        push_frames(joiner, (struct python_frames){&innermost, 1}, true);
    push_unknown(joiner);
    push_frames(joiner, python_history_steady(history, key, read), false);
    return PYTHON_LACKING;
}

/* The native frames. */

static uint64_t code_address(const struct stack *stack, size_t index)
{
    return stack->frames[index] - (index > 0);
}

static bool is_in_loop_symbol(const struct python_runtime *runtime, uint64_t address)
{
    return address - runtime->bias - runtime->build->loop < runtime->build->loop_size;
}

static bool is_in_runtime(const struct python_runtime *runtime, uint64_t address)
{
    return address >= runtime->start && address < runtime->end;
}

bool python_may_run(const struct python_runtime *runtime, const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (is_in_runtime(runtime, stack->frames[i]))
            return true;
    return stack->count && stack->end != STACK_WHOLE;
}

static struct loop_outskirts *outskirts_of(struct python_joiner *joiner)
{
    uint64_t *number =
        map_at(&joiner->outskirts_of_build, (uintptr_t)joiner->sample->runtime->build);
    if (!*number) {
        VEC_PUSH(&joiner->outskirts, {.low = UINT64_MAX});
        *number = joiner->outskirts.len;
    }
    return &joiner->outskirts.at[*number - 1];
}

/* Even a prompt reading may come some microseconds late. Where that would put a library's code
 * under the wrong function, the sample gets a say. */
static bool is_belied(const struct python_joiner *joiner, size_t index, struct python_frames run)
{
    if (run.len && run.at != joiner->sample->frames.at) /* the loop has been called again since */
        return true;
    bool is_in_library = false;
    for (size_t i = 0; i < index; i++)
        is_in_library |= !is_in_runtime(joiner->sample->runtime, joiner->native->frames[i]);
    struct loop_call call;
    struct python_frame other;
    uint64_t offset;
    return is_in_library && look_at_call(joiner, index, &call) &&
           !(run.len && ran_code_of(&call, run.at, &offset)) &&
           find_code(joiner->sample, &call, &other);
}

/* Whether a frame is a call of the loop. If so, takes the run that is anchored in it, if any. */
static bool find_run(struct python_joiner *joiner, size_t index, struct python_frames *left,
                     struct python_frames *run)
{
    const struct python_runtime *runtime = joiner->sample->runtime;
    const struct stack *native = joiner->native;
    const uint64_t *sps = unwinder_stack_pointers(joiner->sample->unwinder);
    uint64_t address = code_address(native, index);
    if (!is_in_runtime(runtime, address))
        return false;
    bool is_loop = is_in_loop_symbol(runtime, address), is_bounded = index + 1 < native->certain;
    while (left->len && anchor_of(first_run(*left)) < sps[MIN(index, native->certain - 1)])
        take_run(left);
    uint64_t anchor = left->len ? anchor_of(first_run(*left)) : 0;
    bool is_here =
        anchor && (is_bounded && anchor != ANCHOR_NOT_REACHED ? anchor < sps[index + 1] : is_loop);
    if (is_bounded) {
        struct loop_outskirts *outskirts = outskirts_of(joiner);
        uint64_t size = sps[index + 1] - sps[index], at = address - runtime->bias;
        uint64_t depth = sps[index + 1] - anchor;
        bool fits = is_here && (!outskirts->anchor_depth || depth == outskirts->anchor_depth);
        if (is_loop) {
            outskirts->frame_size = MAX(outskirts->frame_size, size);
            if (is_here && anchor != ANCHOR_NOT_REACHED)
                outskirts->anchor_depth = depth;
        } else if (fits && (joiner->sample->is_prompt || size == outskirts->frame_size)) {
            outskirts->low = MIN(outskirts->low, at);
            outskirts->high = MAX(outskirts->high, at);
            is_loop = true;
        } else {
            is_loop =
                size == outskirts->frame_size && at >= outskirts->low && at <= outskirts->high;
        }
    }
    *run = is_loop && is_here ? take_run(left) : (struct python_frames){0};
    return is_loop;
}

enum python_certainty python_join(struct python_joiner *joiner, const struct python_sample *sample,
                                  struct stack *stack, struct bytes *extras)
{
    joiner->sample = sample;
    joiner->native = stack;
    joiner->extras = extras;
    struct stack *joined = &joiner->joined;
    joined->count = joined->certain = 0;
    joined->end = stack->end;

    const uint64_t *sps = unwinder_stack_pointers(sample->unwinder);
    struct python_frames left = sample->frames, run;
    bool is_prompt = sample->is_prompt && left.len && anchor_of(first_run(left)) >= sps[0];
    enum python_certainty certainty = PYTHON_SOUND;
    bool is_innermost = true;
    for (size_t i = 0; i < stack->count && joined->end == stack->end; i++) {
        push(joiner, stack->frames[i], i < stack->certain);
        if (!find_run(joiner, i, &left, &run))
            continue;
        is_prompt = is_prompt && !(is_innermost && is_belied(joiner, i, run));
        bool is_bounded = i + 1 < stack->certain;
        if (run.len && (is_prompt || (!is_bounded && !is_innermost))) {
            push_frames(joiner, run, is_prompt);
            if (is_bounded)
                python_history_add(&joiner->history, key_of_call(joiner, i), run,
                                   sample->origin->time);
        } else if (!is_prompt) { /* or else the loop is being entered or left */
            enum python_certainty own = push_late_run(joiner, i, run);
            certainty = is_innermost ? own : certainty;
        }
        is_innermost = false;
    }
    /* Native frames that are missing cost no Python ones. */
    if (is_prompt && (stack->end != STACK_WHOLE || stack->certain < stack->count))
        push_frames(joiner, left, true);
    stack->end = joined->end;
    stack->count = joined->count;
    stack->certain = joined->certain;
    memcpy(stack->frames, joined->frames, joined->count * sizeof *joined->frames);
    return certainty;
}
