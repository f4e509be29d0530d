#include "profile/diff.h"

#include <math.h>

#include "support/memory.h"

/* Three rather than two, as a diff makes this test for hundreds of functions at once. */
#define NOISE_STANDARD_ERRORS 3.0

/* The two-proportion z-test, taking each sample as an independent draw. */
static bool is_noise(const struct weight *part, const struct weight *whole, double change)
{
    double before = (double)whole[DIFF_BEFORE].samples, after = (double)whole[DIFF_AFTER].samples;
    double pooled = (weight_share(part[DIFF_BEFORE], whole[DIFF_BEFORE]) * before +
                     weight_share(part[DIFF_AFTER], whole[DIFF_AFTER]) * after) /
                    (before + after);
    double variance = MAX(pooled * (1 - pooled), 0) * (1 / before + 1 / after);
    return fabs(change) <= NOISE_STANDARD_ERRORS * sqrt(variance);
}

static double change_of(const struct weight *part, const struct weight *whole)
{
    return weight_share(part[DIFF_AFTER], whole[DIFF_AFTER]) -
           weight_share(part[DIFF_BEFORE], whole[DIFF_BEFORE]);
}

static enum diff_side side_of(const struct profile *profile, const struct profile_tally *tally)
{
    return profile->threads.at[tally->thread].recording ? DIFF_AFTER : DIFF_BEFORE;
}

uint32_t diff_common_event(const struct profile *profile)
{
    uint8_t *sides = allocate(profile->events.len, sizeof *sides);
    uint32_t common = PROFILE_NONE;
    VEC_EACH(tally, &profile->tallies)
        sides[tally->event] |= (uint8_t)(1 << side_of(profile, tally));
    for (uint32_t event = 0; event < profile->events.len; event++)
        if (sides[event] == (1 << DIFF_SIDES) - 1 && common == PROFILE_NONE)
            common = event;
    free(sides);
    return common;
}

static void add_tallies(struct diff *diff, struct diff_row *rows)
{
    const struct profile *profile = diff->profile;
    const struct profile_tally **last_added = allocate(profile->functions.len, sizeof *last_added);
    VEC_EACH(tally, &profile->tallies) {
        if (tally->event != diff->event)
            continue;
        enum diff_side side = side_of(profile, tally);
        const struct profile_stack *stack = &profile->stacks.at[tally->stack];
        weight_add(&diff->whole[side], tally->weight);
        if (frame_function(profile, *stack->frames)->kind == FUNCTION_UNSAMPLED)
            diff->stand_ins[side] += tally->weight.samples;
        weight_add(&rows[profile->frames.at[stack->frames[0]].function].self[side], tally->weight);
        for (uint32_t i = 0; i < stack->depth; i++) {
            uint32_t function = profile->frames.at[stack->frames[i]].function;
            if (last_added[function] != tally)
                weight_add(&rows[function].total[side], tally->weight);
            last_added[function] = tally;
        }
    }
    free(last_added);
}

static int largest_change_first(const void *a, const void *b)
{
    const struct diff_row *x = a, *y = b;
    return COMPARE(fabs(y->self_change), fabs(x->self_change))
               ?: COMPARE(fabs(y->total_change), fabs(x->total_change))
               ?: COMPARE(x->function, y->function);
}

void diff_build(struct diff *diff, const struct profile *profile, uint32_t event)
{
    *diff = (struct diff){.profile = profile, .event = event};
    struct diff_row *rows = allocate(profile->functions.len, sizeof *rows);
    add_tallies(diff, rows);
    for (uint32_t function = 0; function < profile->functions.len; function++) {
        struct diff_row *row = &rows[function];
        if (!row->total[DIFF_BEFORE].samples && !row->total[DIFF_AFTER].samples)
            continue;
        row->function = function;
        row->self_change = change_of(row->self, diff->whole);
        row->total_change = change_of(row->total, diff->whole);
        if (!profile->events.at[event].lacks_counts) {
            row->self_is_noise = is_noise(row->self, diff->whole, row->self_change);
            row->total_is_noise = is_noise(row->total, diff->whole, row->total_change);
        }
        VEC_PUSH(&diff->rows, *row);
    }
    free(rows);
    VEC_SORT(&diff->rows, largest_change_first);
}

void diff_free(struct diff *diff)
{
    VEC_FREE(&diff->rows);
}
