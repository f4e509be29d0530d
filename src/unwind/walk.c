#include "unwind/walk.h"

#include "unwind/expression.h"

/* No frame is taken to be larger: a rule that asks for memory beyond has gone astray. */
enum { FRAME_SIZE_MAX = 8 << 20 };

/* The loop over frames is compiled once for each architecture, which is then a constant. */
#define FOR_EACH_ARCH static inline __attribute__((always_inline))

/* What expressions give. They all see the registers as they were before the step. */
struct computed {
    uint64_t value[FRAME_ADDRESS + 1];
    uint64_t known;
};

static bool is_known(const struct registers *registers, unsigned number)
{
    return registers->known >> number & 1;
}

static void compute(struct walk *walk, const struct rule *rule, uint64_t *frame_address,
                    struct computed *computed)
{
    struct expression_input input = {&walk->registers, &walk->memory, *frame_address,
                                     register_roles(walk->rules->arch)};
    const struct operation *first = rule->operations;
    for (const struct operation *at = first; at < rule->operations + rule->operation_count; at++) {
        if (at->atom != OPERATION_END)
            continue;
        if (expression_evaluate(first, &input, &computed->value[at->operand]))
            computed->known |= UINT64_C(1) << at->operand;
        else if (at->operand == FRAME_ADDRESS)
            return;
        if (at->operand == FRAME_ADDRESS)
            *frame_address = input.frame_address = computed->value[FRAME_ADDRESS];
        first = at + 1;
    }
}

/* On arm64 a frame record may lie anywhere in its frame, so stepping by one leaves the caller's
 * stack pointer unknown. The caller's own record, whose place its rule gives, makes up for that. */
static void correct_by_frame_record(const struct walk *walk, const struct rule *rule,
                                    const struct register_roles *roles, uint64_t *frame_address)
{
    for (unsigned i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].number == roles->fp && rule->base == roles->sp &&
            (rule->kind == RULE_CALL || rule->kind == RULE_READ))
            *frame_address = walk->registers.value[roles->fp] - (uint64_t)rule->saved[i].offset;
}

FOR_EACH_ARCH void restore(struct walk *walk, const struct rule *rule, uint64_t frame_address,
                           uint64_t sp, size_t word_size)
{
    struct registers *registers = &walk->registers;
    struct stack_memory memory = walk->memory; /* a copy can stay in the CPU's registers */
    uint32_t known = (registers->known & rule->kept) | rule->saved_mask;
    for (unsigned i = 0, count = rule->saved_count; i < count; i++) {
        unsigned number = rule->saved[i].number;
        uint64_t slot = frame_address + (uint64_t)rule->saved[i].offset;
        if (likely(stack_read(&memory, slot, word_size, &registers->value[number])))
            continue;
        /* In an epilogue, a row still names the slots that have been popped. */
        if (slot >= sp || !is_known(registers, number))
            known &= ~(1U << number);
    }
    registers->known = known;
}

static void take_computed(struct registers *registers, const struct computed *computed)
{
    for (uint32_t left = (uint32_t)computed->known; left; left &= left - 1)
        registers->value[__builtin_ctz(left)] = computed->value[__builtin_ctz(left)];
    registers->known |= (uint32_t)computed->known;
}

/* Makes the registers those of the caller; or returns false, and leaves them. */
FOR_EACH_ARCH bool step(struct walk *walk, const struct rule *rule,
                        const struct register_roles *roles, enum arch arch)
{
    const bool is_arm64 = arch == ARCH_ARM64;
    const size_t word_size = arch == ARCH_I386 ? 4 : 8;
    struct registers *registers = &walk->registers;
    uint64_t sp = registers->value[roles->sp], frame_address = 0, pc, slot = 0;
    if (likely(rule->base != FRAME_ADDRESS)) {
        if (unlikely(!is_known(registers, rule->base)))
            return false;
        frame_address = registers->value[rule->base] + (uint64_t)rule->offset;
    }
    if (unlikely(is_arm64 && walk->by_frame_pointer))
        correct_by_frame_record(walk, rule, roles, &frame_address);
    struct computed computed;
    computed.known = 0;
    if (unlikely(rule->operation_count))
        compute(walk, rule, &frame_address, &computed);
    /* A stack only unwinds upwards, which also makes every walk end. */
    if (unlikely(frame_address < sp + !walk->exact) && rule->kind != RULE_SIGNAL)
        return false;
    if (likely(rule->return_saved)) {
        slot = frame_address + (uint64_t)rule->return_offset;
        if (unlikely(!stack_read(&walk->memory, slot, word_size, &pc)))
            return false;
    } else if (computed.known >> RETURN_ADDRESS & 1) {
        pc = computed.value[RETURN_ADDRESS];
    } else {
        return false;
    }
    registers->value[roles->sp] = frame_address;
    restore(walk, rule, frame_address, sp, word_size);
    registers->known |= 1U << roles->sp;
    if (unlikely(computed.known))
        take_computed(registers, &computed);
    registers->pc = is_arm64 ? pc & ARM64_ADDRESS_MASK : pc;
    walk->last_slot = slot;
    return true;
}

static enum stack_end why_stuck(const struct walk *walk, enum rule_kind kind, uint64_t sp)
{
    uint64_t missed = walk->memory.missed;
    if (kind == RULE_LAST_FRAME)
        return STACK_WHOLE;
    if (missed >= sp && missed - sp < FRAME_SIZE_MAX &&
        missed % register_roles(walk->rules->arch)->word_size == 0)
        return STACK_COPY_TOO_SMALL;
    return kind == RULE_FRAME_POINTER || kind == RULE_READ || walk->by_frame_pointer
               ? STACK_NO_RULE
               : STACK_BAD_FRAME;
}

static bool is_outermost(const struct walk *walk, const struct rule *rule)
{
    const struct registers *registers = &walk->registers;
    if (rule->kind == RULE_CLONE)
        return is_known(registers, 0) && registers->value[0] == 0;
    /* A chain of frame pointers ends in 0. Code that keeps none may hold 0 there by chance. */
    if (rule->kind == RULE_FRAME_POINTER)
        return walk->by_frame_pointer && registers->value[rule->base] == 0 &&
               walk->stack->count > 2;
    return rule->kind == RULE_OUTERMOST;
}

static enum rule_kind kind_at(struct walk *walk, uint64_t address, bool exact)
{
    return rule_cache_get(walk->rules, walk->space, space_version(walk->space), address, exact)
        ->kind;
}

/* A call leaves arm64's link register pointing into the function that made it. So if the sampled
 * code has no rules and the link register points to code that has, that is the caller, which the
 * frame pointer would skip unless a frame has been made. The kernel's vDSO is such code. */
static void step_by_link_register(struct walk *walk, const struct register_roles *roles)
{
    struct registers *registers = &walk->registers;
    uint64_t link = registers->value[roles->return_address] & ARM64_ADDRESS_MASK, recorded = 0;
    if (!is_known(registers, roles->return_address) || !is_known(registers, roles->fp) ||
        kind_at(walk, registers->pc, true) != RULE_FRAME_POINTER)
        return;
    enum rule_kind caller = kind_at(walk, link - 1, false);
    if (caller != RULE_CALL && caller != RULE_STACK_SWITCH)
        return;
    stack_read(&walk->memory, registers->value[roles->fp] + 8, sizeof recorded, &recorded);
    if ((recorded & ARM64_ADDRESS_MASK) == link)
        return;
    registers->known &= roles->preserved | 1U << roles->sp;
    registers->pc = link;
    walk->exact = false;
    walk->by_frame_pointer = true;
    walk->stack_pointers[walk->stack->count] = registers->value[roles->sp];
    walk->stack->frames[walk->stack->count++] = link;
}

/* Whoever starts a fiber gives its first function a return address by hand: that of a function, or
 * one that can be no address. Wrong rows find such words too. They are mostly those of a leaf in
 * assembly that leave out its pushes, and their frames are out of line. */
static bool starts_fiber(const struct walk *walk, const struct rule *caller, uint64_t callee_sp)
{
    enum { CALL_ALIGNMENT = 16, LOWEST_MAPPING = 4096, ADDRESS_BITS = 47 };
    const struct register_roles *roles = register_roles(walk->rules->arch);
    uint64_t pc = walk->registers.pc, sp = walk->registers.value[roles->sp];
    bool is_sure = walk->stack->count > 1 ||
                   (sp - callee_sp > roles->pushed_by_call && sp % CALL_ALIGNMENT == 0);
    return is_sure && (caller->kind != RULE_NOT_CODE || pc < LOWEST_MAPPING ||
                       (roles->pushed_by_call && pc >> ADDRESS_BITS));
}

static void add_frame(struct walk *walk, const struct register_roles *roles, uint64_t address)
{
    walk->stack_pointers[walk->stack->count] = walk->registers.value[roles->sp];
    walk->stack->frames[walk->stack->count++] = address;
}

#define GOES_ON STACK_END_COUNT

/* For a step by a rule of this kind that has led to where no call is. */
static enum stack_end end_at_no_call(struct walk *walk, enum rule_kind kind, bool assumed,
                                     const struct rule *caller, uint64_t callee_sp)
{
    if (kind == RULE_LAST_FRAME)
        return STACK_WHOLE;
    if (kind == RULE_CALL && !assumed && starts_fiber(walk, caller, callee_sp)) {
        if (caller->kind != RULE_NOT_CODE)
            add_frame(walk, register_roles(walk->rules->arch), walk->registers.pc + 1);
        return STACK_WHOLE;
    }
    if (caller->kind != RULE_NOT_CODE)
        return GOES_ON;
    return assumed ? STACK_NO_RULE : STACK_BAD_FRAME;
}

/* Tries the step. A want of memory is no sign of a mistake. A function that realigns the stack
 * makes its frame under a copy of its return address, so its frame pointer may lead to the
 * original. */
static bool leads_to_a_call(struct walk trial, const struct rule *rule)
{
    enum arch arch = trial.rules->arch;
    const struct register_roles *roles = register_roles(arch);
    uint64_t pc = trial.registers.pc;
    trial.memory.missed = 0;
    if (!step(&trial, rule, roles, arch))
        return why_stuck(&trial, RULE_READ, trial.registers.value[roles->sp]) ==
               STACK_COPY_TOO_SMALL;
    if (trial.by_frame_pointer && trial.registers.pc == pc)
        return false;
    return !rule_cache_get(trial.rules, trial.space, space_version(trial.space),
                           trial.registers.pc - 1, false)
                ->follows_no_call;
}

/* Code with conventions of its own, such as V8's, can be misread; but it keeps a frame pointer. */
static void check_reading(struct walk *walk, struct rule *rule)
{
    enum arch arch = walk->rules->arch;
    if (leads_to_a_call(*walk, rule))
        return;
    walk->misread_leaf |= walk->stack->count == 1 && rule->base != register_roles(arch)->fp;
    rule_clear(rule);
    frame_pointer_rule(rule, arch);
}

/* Before a step by anything but plain call frame information. It may choose `spare` instead. */
static enum stack_end prepare_step(struct walk *walk, const struct rule **rule, struct rule *spare)
{
    struct stack *stack = walk->stack;
    if ((*rule)->kind == RULE_READ) {
        *rule = memcpy(spare, *rule, rule_size(*rule));
        check_reading(walk, spare);
    }
    enum rule_kind kind = (*rule)->kind;
    if ((*rule)->lacks_file && !walk->first_lacking)
        walk->first_lacking = stack->count;
    if (is_outermost(walk, *rule))
        return STACK_WHOLE;
    if (kind == RULE_STACK_SWITCH)
        return STACK_OTHER_STACK;
    if (kind == RULE_SIGNAL && stack->count > 1) /* no call leads to a trampoline */
        stack->frames[stack->count - 1] = walk->registers.pc + 1;
    return GOES_ON;
}

/* Whether the frame pointer of this frame's caller is the next link of a chain. */
static bool goes_by_frame_pointer(const struct rule *rule, const struct register_roles *roles)
{
    return rule->kind == RULE_FRAME_POINTER || rule->kind == RULE_LAST_FRAME ||
           (rule->kind == RULE_READ && rule->base == roles->fp && roles->pushed_by_call);
}

FOR_EACH_ARCH enum stack_end walk_from(struct walk *walk, const struct rule *rule, enum arch arch)
{
    const struct register_roles *roles = register_roles(arch);
    const uint64_t version = space_version(walk->space);
    struct registers *registers = &walk->registers;
    struct rule spare;
    enum stack_end end;
    for (;;) {
        bool by_frame_pointer = false;
        if (unlikely(rule->kind != RULE_CALL)) {
            if ((end = prepare_step(walk, &rule, &spare)) != GOES_ON)
                return end;
            by_frame_pointer = goes_by_frame_pointer(rule, roles);
        }
        enum rule_kind kind = rule->kind;
        uint64_t sp = registers->value[roles->sp];
        if (unlikely(walk->stack->count == STACK_FRAMES_MAX))
            return STACK_TOO_DEEP;
        walk->memory.missed = 0;
        if (unlikely(!step(walk, rule, roles, arch)))
            return why_stuck(walk, kind, sp);

        bool assumed = walk->by_frame_pointer || by_frame_pointer;
        walk->exact = kind == RULE_SIGNAL;
        walk->by_frame_pointer = by_frame_pointer;
        if (unlikely(walk->exact))
            walk->switched_stacks =
                registers->value[roles->sp] - walk->memory.start >= walk->memory.size;
        rule = rule_cache_get(walk->rules, walk->space, version, registers->pc - !walk->exact,
                              walk->exact);
        if (unlikely(rule->follows_no_call) &&
            (end = end_at_no_call(walk, kind, assumed, rule, sp)) != GOES_ON)
            return end;
        add_frame(walk, roles, registers->pc + walk->exact);
    }
}

enum stack_end walk_on(struct walk *walk)
{
    enum arch arch = walk->rules->arch;
    const struct rule *rule = walk->stack->count == 1 ? walk->leaf_rule : NULL;
    if (!rule && arch == ARCH_ARM64 && walk->stack->count == 1)
        step_by_link_register(walk, register_roles(arch));
    if (!rule)
        rule = rule_cache_get(walk->rules, walk->space, space_version(walk->space),
                              walk->registers.pc - !walk->exact, walk->exact);
    if (rule->kind == RULE_NOT_CODE)
        return STACK_UNMAPPED;
    if (arch == ARCH_X86_64)
        return walk_from(walk, rule, ARCH_X86_64);
    return arch == ARCH_ARM64 ? walk_from(walk, rule, ARCH_ARM64)
                              : walk_from(walk, rule, ARCH_I386);
}
