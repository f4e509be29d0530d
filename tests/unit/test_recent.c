/* Records that are thrown away leave behind just what the later ones need. */
#include <limits.h>
#include <malloc.h>
#include <stdio.h>

#include "base/clock.h"
#include "perfdata/encode.h"
#include "profile/live.h"
#include "testing.h"

enum { PARENT = 10, CODE = 0x400000, KEPT_SIZE = 64 << 10 };

static const struct perf_event_attr attr = {
    .type = PERF_TYPE_SOFTWARE,
    .size = sizeof attr,
    .sample_type =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD,
    .sample_id_all = true,
};

struct made_run {
    struct described_events events;
    struct live_profile live;
    struct bytes out;
};

static struct origin origin_of(uint32_t pid)
{
    return (struct origin){pid, pid, .time = clock_now_ns()};
}

static void put_origin(struct bytes *out, uint32_t pid)
{
    put_u32(out, pid);
    put_u32(out, pid);
    put_u64(out, clock_now_ns());
    put_u64(out, 0);
}

static void put_task(struct bytes *out, uint32_t type, uint32_t pid)
{
    size_t start = record_begin(out, type, 0);
    put_bytes(out, (uint32_t[]){pid, PARENT, pid, PARENT, 0, 0}, 6 * sizeof pid);
    put_origin(out, pid);
    record_end(out, start);
}

static void put_sample(struct bytes *out, uint32_t pid)
{
    size_t start = record_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    put_u64(out, CODE + 8);
    put_origin(out, pid);
    put_u64(out, 1000);
    record_end(out, start);
}

static void deliver(struct made_run *run)
{
    struct record_sink *sink = recent_sink(run->live.recent);
    assert_int_equal(sink->append(sink, &run->out), 0);
    run->out.len = 0;
}

/* A process named shell, in the function work. */
static void begin(struct made_run *run)
{
    *run = (struct made_run){.live.recent = recent_new(UINT64_MAX, KEPT_SIZE)};
    VEC_PUSH(&run->events.list, {attr, .name = "cpu-clock"});
    struct record_sink *sink = recent_sink(run->live.recent);
    sink->begin(sink, &run->events, &(struct features){0},
                &(struct extra_start){NO_RANK, NO_RANK, .host = "", .command = ""});
    struct origin origin = origin_of(PARENT);
    extra_put_functions(&run->out, &(struct extra_functions){.inode = 1, .path = "/nowhere/shell"},
                        &(struct carried_function){0, 64, "work"}, 1);
    encode_comm(&run->out, &attr, &origin, "shell");
    encode_mmap(
        &run->out, &attr, &origin,
        &(struct mmap_record){.start = CODE, .size = 4096, .inode = 1, .path = "/nowhere/shell"});
}

static void end(struct made_run *run)
{
    struct record_sink *sink = recent_sink(run->live.recent);
    live_profile_free(&run->live);
    sink->free(sink);
    VEC_FREE(&run->events.list);
    VEC_FREE(&run->out);
}

static void run_short_processes(struct made_run *run, uint32_t first, uint32_t count)
{
    for (uint32_t pid = first; pid < first + count; pid++) {
        put_task(&run->out, PERF_RECORD_FORK, pid);
        put_sample(&run->out, pid);
        put_task(&run->out, PERF_RECORD_EXIT, pid);
    }
    deliver(run);
}

TEST(an_orphan_keeps_its_name_its_code_and_its_open_region)
{
    enum { CHILD = 11 };
    struct made_run run;
    begin(&run);
    put_task(&run.out, PERF_RECORD_FORK, CHILD);
    put_task(&run.out, PERF_RECORD_EXIT, PARENT);
    extra_put_region(&run.out, &(struct extra_region){0, "open"});
    extra_put_region(&run.out, &(struct extra_region){1, "closed"});
    struct recorded_edge edges[] = {{1, CHILD, CHILD, 0, RECORDED_BEGIN},
                                    {2, CHILD, CHILD, 1, RECORDED_BEGIN},
                                    {3, CHILD, CHILD, 1, RECORDED_END}};
    extra_put_edges(&run.out, edges, COUNT_OF(edges));
    for (int batch = 0; batch < 10; batch++) {
        for (int i = 0; i < 1000; i++)
            put_sample(&run.out, CHILD);
        deliver(&run);
    }

    live_profile_update(&run.live);
    const struct profile *profile = &run.live.profile;
    assert_int_equal(profile->samples_taken, 1000);
    assert_int_equal(profile->tallies.len, 1);
    const struct profile_tally *tally = profile->tallies.at;
    assert_string_equal(profile->threads.at[tally->thread].comm, "shell");
    assert_string_equal(profile->regions.at[tally->region].name, "open");
    assert_string_equal(frame_function(profile, *profile->stacks.at[tally->stack].frames)->name,
                        "work");
    end(&run);
}

static size_t heap_size(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* A sanitizer's heap shows as empty, so there only the threads tell. */
TEST(memory_is_flat_as_processes_come_and_go)
{
    enum { BATCH = 250, BATCHES = 400 };
    struct made_run run;
    size_t early_peak = 0, peak = 0;
    begin(&run);
    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        run_short_processes(&run, 100 + batch * BATCH, BATCH);
        live_profile_update(&run.live);
        assert_in_range(run.live.profile.threads.len, BATCH, 11000);
        assert_int_equal(run.live.profile.functions.len, 1);
        peak = MAX(peak, heap_size());
        early_peak = batch < BATCHES / 4 ? peak : early_peak;
    }
    assert_true(peak <= early_peak + early_peak / 20);
    end(&run);
}

TEST(a_reader_that_stalls_starts_again_from_what_is_kept)
{
    struct made_run run;
    begin(&run);
    live_profile_update(&run.live);
    for (uint32_t batch = 0; batch < 20; batch++)
        run_short_processes(&run, 100 + batch * 250, 250);
    live_profile_update(&run.live);
    assert_false(run.live.has_ended);
    assert_int_equal(run.live.profile.samples_taken, 250);
    end(&run);
}

TEST(a_sample_counts_half_after_a_half_life_and_is_forgotten_at_last)
{
    struct fading fading = {0};
    struct profile profile = {0};
    struct profile_stack stack = {(uint32_t[]){0}, 1};
    VEC_PUSH(&profile.events, {0});
    for (uint32_t thread = 0; thread < 1000; thread++)
        fading_add(&fading, &(struct profile_tally){.thread = thread, .weight = {1, 1}}, stack);
    fading_age(&fading, HALF_LIFE_S * NS_PER_S);
    fading_show(&fading, &profile);
    assert_int_equal(profile.events.at[0].weight.period, 500);
    assert_int_equal(profile.tallies.len, 500);
    fading_age(&fading, 30 * NS_PER_S);
    assert_int_equal(fading.weights.len, 0);
    fading_free(&fading);
    profile_free(&profile);
}

static bool is_mapped_here(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[PATH_MAX];
    bool found = false;
    while (!found && fgets(line, sizeof line, maps))
        found = strstr(line, name);
    fclose(maps);
    return found;
}

TEST(a_binary_is_closed_some_time_after_its_last_process_and_opened_for_the_next)
{
    struct new_mapping mapping = {PARENT, CODE, 1 << 20, .path = BUILD_DIR "/tacho"};
    struct binaries *binaries = binaries_new(&(struct binaries_options){0});
    mapping.build_id =
        binary_build_id(binaries_get(binaries, &(struct binary_key){.path = mapping.path}));
    binaries_free(binaries);
    binaries = binaries_new(&(struct binaries_options){.live = true});
    struct spaces *spaces = spaces_new(binaries);
    for (int round = 0; round < 2; round++) {
        spaces_exec(spaces, PARENT);
        spaces_map(spaces, &mapping);
        for (int sweep = 0; sweep < 5; sweep++)
            spaces_sweep(spaces);
        spaces_exit(spaces, PARENT, PARENT);
        spaces_sweep(spaces);
        assert_true(is_mapped_here("/tacho\n"));
        spaces_sweep(spaces);
        assert_false(is_mapped_here("/tacho\n"));
    }
    spaces_free(spaces);
    binaries_free(binaries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_orphan_keeps_its_name_its_code_and_its_open_region),
        cmocka_unit_test(memory_is_flat_as_processes_come_and_go),
        cmocka_unit_test(a_reader_that_stalls_starts_again_from_what_is_kept),
        cmocka_unit_test(a_sample_counts_half_after_a_half_life_and_is_forgotten_at_last),
        cmocka_unit_test(
            a_binary_is_closed_some_time_after_its_last_process_and_opened_for_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
