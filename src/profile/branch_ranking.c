#include "profile/branch_ranking.h"

#include "support/memory.h"

int branch_ranking_check(const struct profile *profile, uint32_t event,
                         const struct sort_keys *keys, struct tacho_error *error)
{
    for (size_t i = 0; i < keys->len; i++) {
        if (sort_key_is_of_code(keys->at[i]))
            continue;
        error_describe(error, -EINVAL, "branches cannot be sorted by %s",
                       sort_key_name(keys, keys->at[i]));
        error_remedy(error,
                     "Sort by addr, symbol, dso, srcfile or srcline, and filter by the rest.");
        return -EINVAL;
    }
    VEC_EACH(branch, &profile->branches)
        if (branch->event == event)
            return 0;
    bool is_filtered = profile->samples_taken < profile->samples_recorded;
    error_describe(error, -ENODATA, "no sample%s has records of its last branches",
                   is_filtered ? " that passes the filters" : "");
    if (profile->branches.len) {
        error_describe(error, -ENODATA, "%s has no branch records", profile->events.at[event].name);
        error_remedy(error, "Try -e %s.", profile->events.at[profile->branches.at->event].name);
    } else {
        error_remedy(error, "`tacho record -b` takes them; those of --call-graph lbr are stacks.");
    }
    return -ENODATA;
}

static int most_taken_first(const void *a, const void *b, void *key_count)
{
    const struct branch_row *x = a, *y = b;
    return COMPARE(y->counts.taken, x->counts.taken)
               ?: key_values_compare(*x->values, *y->values, BRANCH_ENDS * *(size_t *)key_count);
}

void branch_ranking_build(struct branch_ranking *ranking, const struct profile *profile,
                          uint32_t event, const struct sort_keys *keys)
{
    *ranking = (struct branch_ranking){profile, event, .keys = *keys};
    size_t count = keys->len;
    VEC_EACH(branch, &profile->branches) {
        if (branch->event != event)
            continue;
        struct key_value values[BRANCH_ENDS * SORT_KEY_COUNT];
        for (size_t i = 0; i < count; i++) {
            values[i] = address_key_value(profile, branch->from, keys->at[i]);
            values[count + i] = address_key_value(profile, branch->to, keys->at[i]);
        }
        uint32_t row = intern_bytes(&ranking->groups, values, BRANCH_ENDS * count * sizeof *values);
        const struct key_value *kept = ranking->groups.items.at[row].bytes;
        if (row == ranking->rows.len)
            VEC_PUSH(&ranking->rows, {.values = {kept, kept + count}});
        taken_counts_add(&ranking->rows.at[row].counts, branch->counts);
        ranking->taken += branch->counts.taken;
    }
    if (ranking->rows.len)
        qsort_r(ranking->rows.at, ranking->rows.len, sizeof *ranking->rows.at, most_taken_first,
                &count);
}

void branch_ranking_free(struct branch_ranking *ranking)
{
    VEC_FREE(&ranking->rows);
    interner_free(&ranking->groups);
}
