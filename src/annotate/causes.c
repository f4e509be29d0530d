/* An interrupt waits for the oldest instruction to finish, and then gives the address of the next
 * that has not. That is the one after it, or a few later if several finish at once. */
#include "annotate/steps.h"
#include "support/memory.h"

enum {
    SKID_MAX = 4,          /* instructions */
    CAUSE_SAMPLES_MIN = 5, /* fewer are no pile */
    PILE_RATIO = 4,
};

#define SHARE_WORTH_A_CAUSE 0.1
#define SEVERAL_WAYS (PROFILE_NONE - 1)

const char *instruction_cost_name(enum instruction_cost cost)
{
    static const char *const names[] = {
        [COST_NONE] = "padding",
        [COST_SMALL] = "arithmetic",
        [COST_BRANCH] = "a branch",
        [COST_STORE] = "a store",
        [COST_DIVISION] = "a division",
        [COST_LOAD] = "a load",
        [COST_ATOMIC] = "an atomic operation",
        [COST_SYSTEM] = "a system instruction",
    };
    return names[cost];
}

static uint32_t loop_depth(const struct annotation *annotation, uint32_t instruction)
{
    uint32_t loop = annotation->instructions.at[instruction].loop;
    return loop == PROFILE_NONE ? 0 : annotation->loops.at[loop].depth + 1;
}

/* For each instruction, the one that mostly runs before it: the way from the deepest loop. It is
 * SEVERAL_WAYS or more if there is no telling. */
static uint32_t *find_predecessors(const struct annotation *annotation)
{
    uint32_t count = (uint32_t)annotation->instructions.len;
    uint32_t *before = allocate(count, sizeof *before), *ranks = allocate(count, sizeof *ranks);
    memset(before, 0xff, count * sizeof *before);
    for (uint32_t from = 0; from < count; from++) {
        const struct annotated_instruction *instruction = &annotation->instructions.at[from];
        bool is_reached = !from || ranks[from] || instruction->cost != COST_NONE;
        uint32_t ways[] = {instruction->target,
                           is_reached && falls_through(instruction) ? from + 1 : PROFILE_NONE};
        for (const uint32_t *to = ways; to < ways + COUNT_OF(ways); to++) {
            uint32_t rank = 1 + loop_depth(annotation, from);
            if (*to >= count || rank < ranks[*to])
                continue;
            before[*to] = rank > ranks[*to] ? from : SEVERAL_WAYS;
            ranks[*to] = rank;
        }
    }
    free(ranks);
    return before;
}

/* Goes back over quick instructions, unless they have samples enough to show that they are slow. */
static uint32_t find_cause(const struct annotation *annotation, const uint32_t *before,
                           uint32_t landed, uint32_t event)
{
    const struct annotated_instruction *at = annotation->instructions.at;
    uint32_t branch = PROFILE_NONE, i = before[landed];
    for (int skid = 0; skid < SKID_MAX && i < SEVERAL_WAYS && at[i].flow != FLOW_CALL; skid++) {
        if (at[i].cost > COST_BRANCH)
            return i;
        if (!skid && (at[i].flow == FLOW_BRANCH || at[i].is_indirect))
            branch = i;
        if (at[i].weights[event].samples * PILE_RATIO > at[landed].weights[event].samples)
            break;
        i = before[i];
    }
    return branch;
}

void annotate_causes(struct annotation *annotation, uint32_t event)
{
    struct annotated_instruction *at = annotation->instructions.at;
    uint32_t *before = find_predecessors(annotation);
    for (uint32_t i = 0; i < annotation->instructions.len; i++) {
        struct weight landed = at[i].weights[event];
        /* A repeated string instruction is interrupted in the middle. */
        if (landed.samples < CAUSE_SAMPLES_MIN || strncmp(at[i].text, "rep", 3) == 0 ||
            weight_share(landed, annotation->weights[event]) < SHARE_WORTH_A_CAUSE)
            continue;
        at[i].cause = find_cause(annotation, before, i, event);
        if (at[i].cause != PROFILE_NONE)
            weight_add(&at[at[i].cause].caused, landed);
    }
    free(before);
}
