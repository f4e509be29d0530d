/* doctor, list and explain on a real PMU driver, as a user at each paranoid level. */
#include <stdio.h>

#include "pmu.h"
#include "support/memory.h"

static char output[1 << 16];

static const char *run(const char *command)
{
    FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c): these are a user's command lines */
    assert_non_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    assert_int_equal(pclose(pipe), 0);
    return output;
}

static const char *as_user(const char *arguments)
{
    char command[512];
    snprintf(command, sizeof command, "su user -c '" BUILD_DIR "/tacho %s' 2>&1", arguments);
    return run(command);
}

/* Runs what doctor gives to mend a check, as root. */
static void mend(const char *check)
{
    const char *line = strstr(as_user("doctor"), check);
    assert_non_null(line);
    const char *sudo = strstr(line, "sudo ");
    assert_non_null(sudo);
    const char *piped = strstr(line, "echo "), *rest = sudo + strlen("sudo ");
    char *command = text_format("%.*s%.*s", piped && piped < sudo ? (int)(sudo - piped) : 0,
                                piped ?: "", (int)strcspn(rest, "\n"), rest);
    run(command);
    free(command);
}

TEST(each_remedy_opens_the_next_paranoid_level)
{
    need_model("arm64 skylake");
    static const char *const steps[][3] = {
        {"blocked  paranoid          3: this user can measure nothing", "perf_event_paranoid=2",
         "denied"},
        {"limited  paranoid          2: this user can measure their own programs in user mode",
         "perf_event_paranoid=1", "user-mode"},
        {"limited  paranoid          1: this user can measure their own programs, kernel included",
         "perf_event_paranoid=0", "yes"},
    };
    run("sysctl kernel.perf_event_paranoid=3");
    assert_null(strstr(as_user("doctor"), "setcap"));
    assert_contains(run("tacho doctor"),
                    "ok       paranoid          3: this user can measure any CPU");
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        assert_contains(as_user("list --format csv instructions"), steps[i][2]);
        assert_contains(as_user("doctor"), steps[i][0]);
        assert_contains(output, steps[i][1]);
        mend(" paranoid  ");
    }
    assert_contains(as_user("doctor"),
                    "ok       paranoid          0: this user can measure any CPU");
    run("sysctl kernel.perf_event_paranoid=-1");
    assert_contains(as_user("doctor"), "ok       paranoid          -1:");
}

TEST(user_space_reads_are_mended)
{
    need_model("arm64 zen4");
    run(on_model("arm64") ? "sysctl kernel.perf_user_access=0"
                          : "echo 0 >/sys/bus/event_source/devices/cpu/rdpmc");
    assert_contains(as_user("doctor"), "limited  user-space-reads");
    mend("user-space-reads");
    assert_contains(as_user("doctor"), "ok       user-space-reads  on");
}

TEST(list_tells_what_the_pmu_has)
{
    need_model("arm64");
    assert_contains(run("tacho doctor"), "ok       counters          armv8_pmuv3");
    assert_contains(run("tacho list --format csv hardware pmu"), "\ninst_retired,pmu,yes");
    assert_contains(output, "\nbranch-misses,hardware,unsupported");
    assert_contains(run("tacho explain -e branch-misses,cycles:I"), "no such generic event");
    assert_contains(output, "cannot leave out idle time");
}

TEST(a_snapshot_explains_as_the_machine_does)
{
    need_model("arm64 icelake");
    bool arm = on_model("arm64");
    run("tacho doctor --snapshot saved");
    assert_contains(run("tacho explain --machine saved -e r11,r400"),
                    arm ? "named    cpu_cycles" : "slots");
    assert_contains(output, arm ? "Saved machine: 0x" : "Saved machine: GenuineIntel-6-7E");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_remedy_opens_the_next_paranoid_level),
        cmocka_unit_test(user_space_reads_are_mended),
        cmocka_unit_test(list_tells_what_the_pmu_has),
        cmocka_unit_test(a_snapshot_explains_as_the_machine_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
