/* What the tests of hardware counters share. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <tacho/tacho.h>

#include "testing.h"
#include "workloads/library/instructions.h"

/* In `./dev test-pmu`, user-mode counts are exact and a test may change the machine's settings. */
static inline bool in_pmu_vm(void)
{
    return getenv("TACHO_PMU_VM") != NULL;
}

/* Is this one of these models of scripts/pmu-vm? Spaces divide their names. */
static inline bool on_model(const char *models)
{
    const char *model = getenv("TACHO_PMU_VM");
    for (size_t length; model && *models; models += length + (models[length] == ' ')) {
        length = strcspn(models, " ");
        if (length == strlen(model) && strncmp(models, model, length) == 0)
            return true;
    }
    return false;
}

/* `./dev test-pmu NAME:PATTERN` runs only the tests that match. */
static __attribute__((constructor)) void choose_tests(void)
{
    cmocka_set_test_filter(getenv("TACHO_TEST_FILTER"));
}

/* Outside that machine, interrupts, a hypervisor and sanitizers all add to a count. */
static inline uint64_t leeway(uint64_t in_vm, uint64_t elsewhere)
{
    return in_pmu_vm() ? in_vm : elsewhere;
}

static inline void move_to_cpu(int cpu)
{
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

/* Skips without hardware counters, unless this is the machine that is sure to have them. */
static inline void need_pmu(void)
{
    struct tacho_counters *counters;
    struct tacho_error error;
    move_to_cpu(0); /* so that a hybrid CPU acts as one type of core */
    if (tacho_counters_open(&counters, "instructions:u", NULL, &error) == 0)
        tacho_counters_close(counters);
    else if (in_pmu_vm())
        fail_msg("%s", error.message);
    else
        skip_because(error.message);
}

static inline void need_pmu_vm(void)
{
    if (!in_pmu_vm())
        skip_because("it runs only in ./dev test-pmu");
}

#define PENTIUM4 "pentium4 pentium4-literal"

static inline void need_model(const char *models)
{
    need_pmu_vm();
    if (!on_model(models))
        skip_because("it is for other models");
}

/* How many events of instructions the first CPU counts at once, beside the NMI watchdog. */
static inline int instruction_counters(void)
{
    return on_model(PENTIUM4)                             ? 1
           : on_model("skylake zen2 zen4")                ? 5
           : on_model("icelake sapphirerapids alderlake") ? 9
                                                          : 6;
}

/* Only in the virtual machine. arm64's has none. */
static inline void set_watchdog(bool on)
{
    FILE *setting = on_model("arm64") ? NULL : fopen("/proc/sys/kernel/nmi_watchdog", "we");
    if (setting) {
        fprintf(setting, "%d\n", on);
        assert_int_equal(fclose(setting), 0);
    }
}

/* The Pentium 4's watchdog has the one counter that tells user-mode cycles apart. */
static inline void need_user_cycles(void)
{
    need_pmu();
    if (on_model(PENTIUM4))
        set_watchdog(false);
}

static inline void need_sampling_on_cycles(void)
{
    need_user_cycles();
    if (on_model("pentium4-literal"))
        skip_because("this driver cannot sample");
}

/* "a,a,a" */
static inline const char *loose(const char *event, int count)
{
    static char list[1000];
    for (int i = 0, used = 0; i < count; i++)
        used += snprintf(list + used, sizeof list - (size_t)used, "%s%s", i ? "," : "", event);
    return list;
}

#define assert_within(value, truth, percent)                                      \
    do {                                                                          \
        double value_ = (double)(value), truth_ = (double)(truth);                \
        if (!(value_ >= truth_ * (1 - (percent) / 100.0) &&                       \
              value_ <= truth_ * (1 + (percent) / 100.0)))                        \
            fail_msg("%s is %.10g, and not within %g%% of %.10g", #value, value_, \
                     (double)(percent), truth_);                                  \
    } while (0)
