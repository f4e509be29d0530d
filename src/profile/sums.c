#include "profile/sums.h"

enum { BYTES_BESIDE_KEY = 80 }; /* its sum, and its places in the interner */

void sums_settle(struct sums *sums)
{
    uint32_t numbers[INTERN_BATCH];
    size_t count = intern_batch_run(&sums->batch, &sums->keys, numbers);
    while (sums->totals.len < sums->keys.items.len) {
        sums->size += sums->keys.items.at[sums->totals.len].size + BYTES_BESIDE_KEY;
        VEC_PUSH(&sums->totals, {0});
    }
    for (size_t i = 0; i < count; i++) {
        const struct summand *summand = &sums->waiting[i];
        struct sum *sum = &sums->totals.at[numbers[i]];
        weight_add(&sum->weight, (struct weight){1, summand->period});
        sum->records += summand->starts_record;
        if (sums->keeps_samples)
            VEC_PUSH(&sums->samples, {summand->time, summand->period, numbers[i]});
    }
}

void sums_add(struct sums *sums, const struct sum_key *key, const struct frame *frames,
              size_t depth, struct summand summand)
{
    sums->waiting[sums->batch.count] = summand;
    put_bytes(&sums->batch.bytes, key, sizeof *key);
    uint32_t *locations = put_room(&sums->batch.bytes, depth * sizeof *locations);
#pragma GCC unroll 4
    for (size_t i = 0; i < depth; i++)
        locations[i] = frames[i].location | frames[i].inferred * LOCATION_INFERRED;
    if (intern_batch_end_item(&sums->batch))
        sums_settle(sums);
}

void sums_clear(struct sums *sums)
{
    interner_clear(&sums->keys);
    sums->totals.len = sums->samples.len = sums->size = 0;
}

void sums_free(struct sums *sums)
{
    interner_free(&sums->keys);
    VEC_FREE(&sums->totals);
    VEC_FREE(&sums->samples);
    VEC_FREE(&sums->batch.bytes);
}
