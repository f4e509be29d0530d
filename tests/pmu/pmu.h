/* What the tests of hardware counters share. */
#pragma once

#include <sched.h>
#include <stdbool.h>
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

/* On a hybrid CPU, a count is exact only on the first type of core. */
static inline void stay_on_the_first_cpu(void)
{
    cpu_set_t first = {0};
    CPU_SET(0, &first);
    sched_setaffinity(0, sizeof first, &first);
}

/* Skips without hardware counters, unless this is the machine that is sure to have them. */
static inline void need_pmu(void)
{
    struct tacho_counters *counters;
    struct tacho_error error;
    stay_on_the_first_cpu();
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
