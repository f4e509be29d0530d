/* A recorder's records go straight into a profile, with no file between them. */
#include "base/clock.h"
#include "base/text.h"
#include "event/parse.h"
#include "perfdata/feed.h"
#include "profile/builder.h"
#include "record/recorder.h"
#include "testing.h"

/* Of the stacks that end in these functions. */
static uint64_t samples_under(const struct profile *profile, const char *caller, const char *callee)
{
    uint64_t samples = 0;
    VEC_EACH(tally, &profile->tallies) {
        struct profile_stack stack = profile->stacks.at[tally->stack];
        for (uint32_t i = 0; i + 1 < stack.depth; i++)
            if (text_equal(frame_function(profile, stack.frames[i])->name, callee) &&
                text_equal(frame_function(profile, stack.frames[i + 1])->name, caller))
                samples += tally->weight.samples;
    }
    return samples;
}

static int add_what_has_come(struct profile_builder *builder, struct replay *replay)
{
    struct tacho_error error;
    const struct replayed_sample *sample;
    int status;
    while ((status = replay_next(replay, &sample, &error)) > 0)
        profile_builder_add(builder, sample);
    return status;
}

TEST(names_can_be_read_before_the_run_ends)
{
    char program[] = BUILD_DIR "/tests/workloads/record_work", mode[] = "split", length[] = "60000";
    char *command[] = {program, mode, length, NULL};
    struct tacho_error error;
    struct machine *machine;
    struct event_list events = {0};
    struct run_options running = {.target.command = command};
    struct run *run;
    assert_int_equal(machine_open(&machine, NULL, &error), 0);
    assert_int_equal(events_parse(&events, "cpu-clock", machine, NULL, &error), 0);
    assert_int_equal(run_prepare(&run, &running, &error), 0);

    struct record_source *source;
    struct rank rank = rank_from_environment();
    struct recorder_setup setup = {.options = &(struct sample_options){0},
                                   .events = &events,
                                   .machine = machine,
                                   .run = run,
                                   .target = &running.target,
                                   .rank = &rank,
                                   .command_line = command};
    feed_new(&setup.sink, &source);
    struct recorder *recorder;
    assert_int_equal(recorder_open(&recorder, &setup, &error), 0);
    assert_int_equal(run_start(run, &error), 0);
    recorder_begin(recorder);

    /* With no file to open, the names can only be those that the recorder sent. */
    struct replay_options replaying = {.symfs = "/nonexistent", .kallsyms = "/dev/null"};
    struct profile_options building = {0};
    struct replay *replay;
    struct profile profile;
    struct profile_builder *builder = profile_builder_new(&profile, &building);
    assert_int_equal(replay_open_source(&replay, source, &replaying, &error), 0);
    profile_builder_begin(builder, replay, "live");
    for (uint64_t wanted = 10; wanted <= 300; wanted += 290) {
        while (samples_under(&profile, "alpha", "burn") < wanted) {
            assert_false(run_wait(run, clock_now_ns() + 20 * NS_PER_MS));
            assert_int_equal(add_what_has_come(builder, replay), -EAGAIN);
            profile_builder_flush(builder);
        }
        assert_int_equal(profile.samples_taken, profile.samples_recorded);
    }

    run_stop(run);
    assert_true(run_wait(run, RUN_NO_DEADLINE));
    struct recording_summary summary = {0};
    assert_int_equal(recorder_finish(recorder, &summary, &error), 0);
    assert_int_equal(add_what_has_come(builder, replay), 0);
    profile_builder_end(builder);
    assert_int_equal(profile_builder_finish(builder, &replaying.filter, &error), 0);
    assert_int_equal(profile.samples_taken, summary.samples);
    VEC_EACH(note, &profile.notes.list)
        assert_string_not_equal(note->key, "unfinished");

    profile_builder_free(builder);
    profile_free(&profile);
    notes_free(&summary.notes);
    recorder_free(recorder);
    setup.sink->free(setup.sink);
    run_free(run);
    event_list_free(&events);
    machine_close(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_can_be_read_before_the_run_ends)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
