#include "profile/fading.h"

#include <math.h>

#include "base/clock.h"
#include "support/bytes.h"

#define FAINTEST_SAMPLE (1.0 / 64)

struct fading_key {
    uint32_t event, thread, cpu, region, address;
    uint32_t frames[];
};

static struct faded_weight *weight_at(struct fading *fading, const void *key, size_t size)
{
    uint32_t number = intern_bytes(&fading->keys, key, size);
    if (number == fading->weights.len)
        VEC_PUSH(&fading->weights, {0});
    return &fading->weights.at[number];
}

void fading_add(void *fading, const struct profile_tally *tally, struct profile_stack stack)
{
    struct bytes key = {0};
    put_bytes(&key,
              &(struct fading_key){tally->event, tally->thread, tally->cpu, tally->region,
                                   tally->address},
              sizeof(struct fading_key));
    put_bytes(&key, stack.frames, stack.depth * sizeof *stack.frames);
    struct faded_weight *weight = weight_at(fading, key.at, key.len);
    weight->samples += (double)tally->weight.samples;
    weight->period += (double)tally->weight.period;
    VEC_FREE(&key);
}

static void drop_forgotten(struct fading *fading)
{
    struct fading kept = {0};
    for (size_t i = 0; i < fading->weights.len; i++) {
        const struct interned *key = &fading->keys.items.at[i];
        if (fading->weights.at[i].samples > 0)
            *weight_at(&kept, key->bytes, key->size) = fading->weights.at[i];
    }
    fading_free(fading);
    *fading = kept;
}

void fading_age(struct fading *fading, uint64_t ns)
{
    double factor = exp2(-(double)ns / (double)(HALF_LIFE_S * NS_PER_S));
    size_t forgotten = 0;
    VEC_EACH(weight, &fading->weights) {
        *weight = (struct faded_weight){weight->samples * factor, weight->period * factor};
        if (weight->samples < FAINTEST_SAMPLE) {
            *weight = (struct faded_weight){0};
            forgotten++;
        }
    }
    if (forgotten > fading->weights.len / 3)
        drop_forgotten(fading);
}

/* An event's tallies pass on what rounding leaves over, so that many faint ones keep their share
 * even where a period is 1. */
void fading_show(const struct fading *fading, struct profile *profile)
{
    struct faded_weight *sums = allocate(profile->events.len, sizeof *sums);
    profile->tallies.len = profile->stacks.len = 0;
    VEC_EACH(event, &profile->events)
        event->weight = (struct weight){0};
    for (size_t i = 0; i < fading->weights.len; i++) {
        const struct fading_key *key = fading->keys.items.at[i].bytes;
        size_t depth = (fading->keys.items.at[i].size - sizeof *key) / sizeof *key->frames;
        struct faded_weight faded = fading->weights.at[i], *sum = &sums[key->event];
        struct weight *whole = &profile->events.at[key->event].weight;
        sum->samples += faded.samples;
        sum->period += faded.period;
        struct weight weight = {MAX((uint64_t)round(faded.samples), 1),
                                (uint64_t)round(sum->period) - whole->period};
        if (!weight.period)
            continue;
        *whole =
            (struct weight){MAX((uint64_t)round(sum->samples), 1), whole->period + weight.period};
        VEC_PUSH(&profile->tallies,
                 {key->event, key->thread, (uint32_t)profile->stacks.len, key->cpu, key->region,
                  .address = key->address, .weight = weight});
        VEC_PUSH(&profile->stacks, {key->frames, (uint32_t)depth});
    }
    free(sums);
}

void fading_free(struct fading *fading)
{
    interner_free(&fading->keys);
    VEC_FREE(&fading->weights);
    *fading = (struct fading){0};
}
