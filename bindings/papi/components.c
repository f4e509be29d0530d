#include "components.h"

#include <signal.h>
#include <sys/utsname.h>

#include "errors.h"
#include "presets.h"

static const struct {
    const char *name, *short_name, *description;
    struct component_defaults defaults;
} kinds[COMPONENTS] = {
    {"perf_event", "perf", "Counters of threads and CPUs, by tacho", {PAPI_DOM_USER, PAPI_GRN_THR}},
    {"perf_event_uncore", "peu", "Counters of packages, by tacho", {PAPI_DOM_ALL, PAPI_GRN_SYS}},
    {"sysdetect", "sysdetect", "Describes the CPUs", {PAPI_DOM_USER, PAPI_GRN_THR}},
};

static struct component {
    struct component_defaults defaults; /* all zero for those of its kind */
    bool is_disabled, is_surveyed;
    PAPI_component_info_t info;
} components[COMPONENTS];

static struct core_types cores;

static void find_core_types(void)
{
    int count = tacho_core_types(cores.at, COUNT_OF(cores.at));
    cores.count = count < 0                         ? 0
                  : count > (int)COUNT_OF(cores.at) ? COUNT_OF(cores.at)
                                                    : (size_t)count;
}

const struct core_types *core_types(void)
{
    library_lock();
    static bool is_known;
    if (!is_known)
        find_core_types();
    is_known = true;
    library_unlock();
    return &cores;
}

struct component_defaults *component_defaults(int component)
{
    struct component_defaults *defaults = &components[component].defaults;
    if (!defaults->domain)
        *defaults = kinds[component].defaults;
    return defaults;
}

const char *component_name(int component)
{
    return kinds[component].name;
}

bool component_is_disabled(int component)
{
    return components[component].is_disabled;
}

static bool exists(int component)
{
    return component >= 0 && component < COMPONENTS;
}

int component_check(int component)
{
    if (!exists(component))
        return fail(PAPI_ENOCMP);
    return component_is_disabled(component) ? fail(PAPI_ECMP_DISABLED) : PAPI_OK;
}

void components_reset(void)
{
    for (int i = 0; i < COMPONENTS; i++) {
        components[i].defaults = kinds[i].defaults;
        components[i].is_disabled = false;
    }
}

/* Appends the event to the text if they can all be counted at once. */
static bool fits_beside(char *text, size_t size, const char *event)
{
    size_t length = strlen(text);
    struct tacho_counters *counters = NULL;
    struct tacho_counters_opts opts = {.size = sizeof opts,
                                       .flags = TACHO_REQUIRE_ALL | TACHO_NO_MULTIPLEXING};
    bool fits = (size_t)snprintf(text + length, size - length, "%s%s:u", length ? "," : "", event) <
                    size - length &&
                tacho_counters_open(&counters, text, &opts, NULL) == 0;
    tacho_counters_close(counters);
    if (!fits)
        text[length] = '\0';
    return fits;
}

/* By trial, which leaves out those that the watchdog or a hypervisor has taken. */
static int count_counters(void)
{
    static int count = -1;
    library_lock();
    if (count < 0) {
        char text[PAPI_HUGE_STR_LEN] = "";
        count = fits_beside(text, sizeof text, "cycles");
        count += fits_beside(text, sizeof text, "ref-cycles");
        while (count && fits_beside(text, sizeof text, "instructions"))
            count++;
    }
    library_unlock();
    return count;
}

static bool reads_without_the_kernel(void)
{
    struct tacho_counters *counters;
    struct tacho_event_info info = {0};
    if (tacho_counters_open(&counters, "instructions:u", NULL, NULL) == 0 &&
        tacho_counters_start(counters) == 0)
        tacho_counters_describe(counters, 0, &info);
    tacho_counters_close(counters);
    return info.path == TACHO_READ_USER;
}

static void survey_core(PAPI_component_info_t *info)
{
    info->num_cntrs = count_counters();
    info->available_domains = PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_SUPERVISOR;
    info->available_granularities = PAPI_GRN_THR | PAPI_GRN_SYS;
    info->hardware_intr_sig = SIGURG;
    info->hardware_intr = info->attach = info->inherit = true;
    info->attach_must_ptrace = true; /* it takes that right, and programs count on PAPI saying so */
    info->fast_counter_read = reads_without_the_kernel();
    size_t named = 0;
    info->pmu_names[named++] = (char *)"perf";
    info->pmu_names[named++] = (char *)"perf_raw";
    for (size_t i = 0; i < core_types()->count; i++)
        info->pmu_names[named++] = *cores.at[i].model ? cores.at[i].model : cores.at[i].pmu;
    struct formula formula;
    for (int code = PAPI_PRESET_MASK; cores.count && preset_of(code); code++)
        info->num_preset_events += preset_formula(code, &formula) == PAPI_OK;
}

static void survey(int index, PAPI_component_info_t *info)
{
    struct utsname system;
    if (uname(&system) == 0)
        SET_TEXT(info->kernel_version, system.release);
    SET_TEXT(info->version, tacho_version());
    SET_TEXT(info->support_version, tacho_version());
    info->initialized = true;
    info->num_mpx_cntrs = MULTIPLEXED_MAX;
    info->kernel_multiplex = info->fast_real_timer = info->cntr_umasks = info->cpu = true;
    for (const struct native *native = natives_first(index); native; native = native->next)
        info->num_native_events++;
    if (index == COMPONENT_CORE) {
        survey_core(info);
    } else {
        info->num_cntrs = info->num_native_events;
        info->available_domains = PAPI_DOM_ALL;
        info->available_granularities = PAPI_GRN_SYS;
    }
}

const PAPI_component_info_t *PAPI_get_component_info(int cidx)
{
    if (!exists(cidx))
        return NULL;
    struct component *component = &components[cidx];
    PAPI_component_info_t *info = &component->info;
    library_lock();
    if (!*info->name) {
        SET_TEXT(info->name, kinds[cidx].name);
        SET_TEXT(info->short_name, kinds[cidx].short_name);
        SET_TEXT(info->description, kinds[cidx].description);
        info->CmpIdx = cidx;
    }
    if (library_level && !component->is_disabled && !component->is_surveyed) {
        survey(cidx, info);
        component->is_surveyed = true;
    }
    const char *reason =
        component->is_disabled ? "Disabled by the program"
        : cidx == COMPONENT_UNCORE && component->is_surveyed && !info->num_native_events
            ? "This machine exposes no counters of a package"
            : "";
    info->disabled = *reason ? PAPI_ECMP_DISABLED : PAPI_OK;
    SET_TEXT(info->disabled_reason, reason);
    info->default_domain = component_defaults(cidx)->domain;
    info->default_granularity = component_defaults(cidx)->granularity;
    library_unlock();
    return info;
}

int PAPI_num_components(void)
{
    return COMPONENTS;
}

int PAPI_get_component_index(const char *name)
{
    for (int i = 0; name && i < COMPONENTS; i++)
        if (strcmp(kinds[i].name, name) == 0)
            return i;
    return fail(PAPI_ENOCMP);
}

int PAPI_disable_component(int cidx)
{
    if (library_level)
        return fail(PAPI_ENOINIT); /* as in PAPI, although the opposite is meant */
    if (!exists(cidx))
        return fail(PAPI_ENOCMP);
    components[cidx].is_disabled = true;
    return PAPI_OK;
}

int PAPI_disable_component_by_name(const char *name)
{
    return PAPI_disable_component(PAPI_get_component_index(name));
}

int PAPI_num_cmp_hwctrs(int cidx)
{
    if (!exists(cidx))
        return fail(PAPI_ECMP);
    if (component_is_disabled(cidx))
        return 0;
    return cidx == COMPONENT_CORE ? count_counters() : PAPI_get_component_info(cidx)->num_cntrs;
}

int PAPI_num_hwctrs(void)
{
    return PAPI_num_cmp_hwctrs(COMPONENT_CORE);
}
