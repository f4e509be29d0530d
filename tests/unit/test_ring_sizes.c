/* Rings on machines that are not at hand, against the kernel's rule for locked memory. */

#include "base/macros.h"
#include "base/rank.h"
#include "record/ring_sizes.h"
#include "testing.h"

#define KB UINT64_C(1024)
#define MB (KB * KB)

struct host {
    uint64_t page;
    int cpus;
    struct ring_memory memory;
    uint64_t charged; /* to the user */
};

static struct host host_of(int cpus, uint64_t page, uint64_t ulimit)
{
    return (struct host){page, cpus,
                         .memory = {256 * KB * MB, (512 * KB + page) * (uint64_t)cpus, ulimit}};
}

/* As rings_open() goes about it. All zero if the recorder cannot start. */
static struct ring_sizes start_recorder(struct host *host, int home_cpus, uint64_t ranks)
{
    struct ring_sizes sizes =
        ring_sizes_wished(4 * MB, host->page, home_cpus, host->cpus - home_cpus);
    uint64_t share = ranks > 1 ? ring_memory_share(&host->memory, ranks) : UINT64_MAX;
    uint64_t left = host->memory.for_user - host->charged;
    while (ring_sizes_total(&sizes) > share && ring_sizes_shrink(&sizes))
        continue;
    while (ring_sizes_total(&sizes) - MIN(left, ring_sizes_total(&sizes)) >
           host->memory.for_process)
        if (!ring_sizes_shrink(&sizes))
            return (struct ring_sizes){0};
    host->charged += MIN(left, ring_sizes_total(&sizes));
    return sizes;
}

static void assert_each_rank_gets(struct host host, uint64_t ranks, int home_cpus, uint64_t size)
{
    for (uint64_t rank = 0; rank < ranks; rank++)
        assert_int_equal(start_recorder(&host, home_cpus, ranks).home.size[RING_SAMPLES], size);
}

TEST(the_last_rank_gets_as_much_as_the_first)
{
    assert_each_rank_gets(host_of(128, 4 * KB, 8 * MB), 4, 128, 64 * KB);
    assert_each_rank_gets(host_of(512, 4 * KB, 8 * MB), 4, 512, 64 * KB);
    assert_each_rank_gets(host_of(128, 4 * KB, 64 * KB), 4, 128, 64 * KB);
}

TEST(a_bound_rank_has_large_rings_where_it_runs)
{
    assert_each_rank_gets(host_of(128, 4 * KB, 8 * MB), 128, 1, 4 * MB);
    assert_each_rank_gets(host_of(128, 4 * KB, 8 * MB), 4, 32, 256 * KB);
}

TEST(ranks_with_no_limit_leave_the_memory_to_the_job)
{
    struct host host = host_of(256, 4 * KB, UINT64_MAX);
    struct ring_sizes sizes = start_recorder(&host, 1, 256);
    assert_int_equal(sizes.home.size[RING_SAMPLES], 4 * MB);
    assert_true(256 * ring_sizes_total(&sizes) <= host.memory.physical / 16);
}

TEST(recorders_that_know_nothing_of_each_other_all_start)
{
    struct host host = host_of(128, 4 * KB, 8 * MB), larger = host_of(512, 4 * KB, 8 * MB);
    for (int i = 0; i < 20; i++) {
        assert_true(start_recorder(&host, 128, 1).home.size[RING_SAMPLES] >= 32 * KB);
        assert_true(start_recorder(&larger, 512, 1).home.size[RING_SAMPLES] >= 4 * KB);
    }
}

TEST(pages_of_64_kb)
{
    struct host host = host_of(128, 64 * KB, 8 * MB);
    struct ring_sizes sizes = start_recorder(&host, 128, 1);
    assert_int_equal(sizes.home.size[RING_SAMPLES], 256 * KB);
    assert_int_equal(sizes.home.size[RING_TRACKING], 64 * KB);
    assert_each_rank_gets(host_of(128, 64 * KB, 8 * MB), 2, 128, 128 * KB);
}

TEST(launchers_tell_of_the_ranks_on_a_host)
{
    clearenv();
    assert_int_equal(rank_count_on_host(), 1);
    setenv("SLURM_STEP_TASKS_PER_NODE", "3(x20),16,2(x2)", true);
    assert_int_equal(rank_count_on_host(), 16);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "6", true);
    assert_int_equal(rank_count_on_host(), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_rank_gets_as_much_as_the_first),
        cmocka_unit_test(a_bound_rank_has_large_rings_where_it_runs),
        cmocka_unit_test(ranks_with_no_limit_leave_the_memory_to_the_job),
        cmocka_unit_test(recorders_that_know_nothing_of_each_other_all_start),
        cmocka_unit_test(pages_of_64_kb),
        cmocka_unit_test(launchers_tell_of_the_ranks_on_a_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
