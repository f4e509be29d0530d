#include "base/macros.h"
#include "support/map.h"
#include "support/radix_sort.h"
#include "testing.h"

enum { COUNT = 3000 };

struct item {
    uint64_t place, key;
};

static int by_key_and_place(const void *a, const void *b)
{
    const struct item *x = a, *y = b;
    return COMPARE(x->key, y->key) ?: COMPARE(x->place, y->place);
}

TEST(it_equals_a_stable_sort_whichever_bits_differ)
{
    const uint64_t masks[] = {0, 1, 0x3ff0, 0xff000000000000ff, UINT64_C(1) << 63, UINT64_MAX};
    static struct item ours[COUNT], expected[COUNT];
    for (size_t mask = 0; mask < COUNT_OF(masks); mask++) {
        for (uint64_t i = 0; i < COUNT; i++)
            ours[i] = expected[i] = (struct item){i, ~(hash_u64(i % 1000) & masks[mask])};
        radix_sort(ours, COUNT, sizeof *ours, offsetof(struct item, key));
        qsort(expected, COUNT, sizeof *expected, by_key_and_place);
        assert_memory_equal(ours, expected, sizeof ours);
    }
    radix_sort(NULL, 0, sizeof *ours, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_equals_a_stable_sort_whichever_bits_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
