/* PAPI_set_opt(), PAPI_get_opt(), and the calls that are short for them. */
#include <signal.h>
#include <sys/time.h>

#include "components.h"
#include "event_set.h"

enum { TURN_NS = 4000000 }; /* the kernel's to choose; this is the usual */

/* No timer of the process is used, so this is only kept for the asking. */
static PAPI_itimer_option_t itimer = {ITIMER_PROF, SIGPROF, TURN_NS, 0};

static int check_domain(int domain)
{
    if (domain < PAPI_DOM_MIN || domain > PAPI_DOM_MAX)
        return fail(PAPI_EINVAL);
    return domain == PAPI_DOM_OTHER ? fail_because(PAPI_ENOSUPP, "Linux has no other mode")
                                    : PAPI_OK;
}

static int check_granularity(int granularity)
{
    if (granularity < PAPI_GRN_MIN || granularity > PAPI_GRN_MAX)
        return fail(PAPI_EINVAL);
    if (granularity != PAPI_GRN_THR && granularity != PAPI_GRN_SYS)
        return fail_because(PAPI_ECMP, "a set counts a thread or a CPU");
    return PAPI_OK;
}

static int handle_in(int option, const PAPI_option_t *value)
{
    switch (option) {
    case PAPI_ATTACH:
    case PAPI_DETACH:
        return value->attach.eventset;
    case PAPI_CPU_ATTACH:
        return value->cpu.eventset;
    case PAPI_MULTIPLEX:
        return value->multiplex.eventset;
    case PAPI_DOMAIN:
        return value->domain.eventset;
    case PAPI_GRANUL:
        return value->granularity.eventset;
    default:
        return value->inherit.eventset;
    }
}

static int apply(int option, const PAPI_option_t *value, struct set_settings *settings)
{
    bool is_attached = settings->tid || settings->cpu != ANY_CPU;
    switch (option) {
    case PAPI_ATTACH:
        settings->tid = (int)value->attach.tid;
        return is_attached || value->attach.tid > INT_MAX ? fail(PAPI_EINVAL) : PAPI_OK;
    case PAPI_DETACH:
        is_attached = settings->tid;
        settings->tid = 0;
        return is_attached ? PAPI_OK : fail(PAPI_EINVAL);
    case PAPI_CPU_ATTACH:
        settings->cpu = (int)value->cpu.cpu_num;
        return settings->tid || settings->inherits ||
                       value->cpu.cpu_num >= (unsigned)PAPI_get_opt(PAPI_MAX_CPUS, NULL)
                   ? fail(PAPI_EINVAL)
                   : PAPI_OK;
    case PAPI_MULTIPLEX:
        if (settings->multiplexes)
            return fail_because(PAPI_EINVAL, "the set is multiplexed already");
        settings->multiplexes = true;
        return PAPI_OK;
    case PAPI_DOMAIN:
        return check_domain(settings->domain = value->domain.domain);
    case PAPI_GRANUL:
        return check_granularity(settings->granularity = value->granularity.granularity);
    default:
        settings->inherits = value->inherit.inherit;
        return settings->inherits && settings->cpu != ANY_CPU ? fail(PAPI_EINVAL) : PAPI_OK;
    }
}

static int change_set(int option, const PAPI_option_t *value)
{
    struct event_set *set;
    int result = set_to_change(handle_in(option, value), &set);
    if (result != PAPI_OK)
        return result;
    struct set_settings settings = set->settings;
    if (settings.component == NO_COMPONENT)
        return fail_because(PAPI_ENOCMP, "first add an event, or assign a component");
    if ((result = apply(option, value, &settings)) != PAPI_OK)
        return result;
    /* A package's events are tried when they come, as no other can stand for them. */
    if (!set->event_count && settings.component == COMPONENT_UNCORE) {
        set->settings = settings;
        return PAPI_OK;
    }
    return set_change(set, settings);
}

int PAPI_set_cmp_domain(int domain, int cidx)
{
    int result = check_domain(domain) ?: component_check(cidx);
    if (result == PAPI_OK)
        component_defaults(cidx)->domain = domain;
    return result;
}

int PAPI_set_cmp_granularity(int granularity, int cidx)
{
    int result = check_granularity(granularity) ?: component_check(cidx);
    if (result == PAPI_OK)
        component_defaults(cidx)->granularity = granularity;
    return result;
}

int PAPI_set_opt(int option, PAPI_option_t *value)
{
    if (option != PAPI_DEBUG && !library_level)
        return fail(PAPI_ENOINIT);
    if (!value)
        return fail(PAPI_EINVAL);
    switch (option) {
    case PAPI_ATTACH:
    case PAPI_DETACH:
    case PAPI_CPU_ATTACH:
    case PAPI_MULTIPLEX:
    case PAPI_DOMAIN:
    case PAPI_GRANUL:
    case PAPI_INHERIT:
        return change_set(option, value);
    case PAPI_DEBUG:
        return debug_set(value->debug.level, value->debug.handler);
    case PAPI_DEFDOM:
        return PAPI_set_cmp_domain(value->defdomain.domain, value->defdomain.def_cidx);
    case PAPI_DEFGRN:
        return PAPI_set_cmp_granularity(value->defgranularity.granularity,
                                        value->defgranularity.def_cidx);
    case PAPI_DEF_ITIMER:
        itimer = value->itimer;
        itimer.ns = TURN_NS;
        return value->itimer.ns < 0 ? fail(PAPI_EINVAL) : PAPI_OK;
    case PAPI_DEF_ITIMER_NS:
        return value->itimer.ns < 0 ? fail(PAPI_EINVAL) : PAPI_OK;
    case PAPI_DEF_MPX_NS:
        return value->multiplex.ns < 0 ? fail(PAPI_EINVAL) : PAPI_OK;
    case PAPI_DATA_ADDRESS:
    case PAPI_INSTR_ADDRESS:
        return fail_because(PAPI_ENOSUPP, "only the Itanium could count in a range of addresses");
    case PAPI_USER_EVENTS_FILE:
        return fail_because(PAPI_ENOSUPP, "files of user-defined events are not read");
    default:
        return fail(PAPI_EINVAL);
    }
}

static int get_of_set(int option, PAPI_option_t *value)
{
    const struct event_set *set = set_of(handle_in(option, value));
    if (!set)
        return fail(PAPI_ENOEVST);
    const struct set_settings *settings = &set->settings;
    switch (option) {
    case PAPI_ATTACH:
    case PAPI_DETACH:
        value->attach.tid = (unsigned long)settings->tid;
        return (settings->tid != 0) == (option == PAPI_ATTACH);
    case PAPI_CPU_ATTACH:
        value->cpu.cpu_num = settings->cpu == ANY_CPU ? 0 : (unsigned)settings->cpu;
        return settings->cpu != ANY_CPU;
    case PAPI_MULTIPLEX:
        value->multiplex.ns = TURN_NS;
        value->multiplex.flags = PAPI_MULTIPLEX_DEFAULT;
        return settings->multiplexes;
    case PAPI_DOMAIN:
        value->domain.domain = settings->domain;
        return PAPI_OK;
    case PAPI_GRANUL:
        value->granularity.granularity = settings->granularity;
        return PAPI_OK;
    default:
        value->inherit.inherit = settings->inherits;
        return PAPI_OK;
    }
}

static int get_into(int option, PAPI_option_t *value)
{
    switch (option) {
    case PAPI_ATTACH:
    case PAPI_DETACH:
    case PAPI_CPU_ATTACH:
    case PAPI_MULTIPLEX:
    case PAPI_DOMAIN:
    case PAPI_GRANUL:
    case PAPI_INHERIT:
        return get_of_set(option, value);
    case PAPI_DEBUG:
        value->debug = (PAPI_debug_option_t){debug_level(), debug_handler()};
        return PAPI_OK;
    case PAPI_PRELOAD:
        value->preload = (PAPI_preload_info_t){"LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':'};
        return PAPI_OK;
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS:
        value->itimer = itimer;
        return PAPI_OK;
    case PAPI_DEF_MPX_NS:
        value->multiplex.ns = TURN_NS;
        return PAPI_OK;
    case PAPI_HWINFO:
        value->hw_info = (PAPI_hw_info_t *)PAPI_get_hardware_info();
        return PAPI_OK;
    case PAPI_EXEINFO:
        value->exe_info = (PAPI_exe_info_t *)PAPI_get_executable_info();
        return PAPI_OK;
    default:
        return fail(PAPI_EINVAL);
    }
}

int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int cidx)
{
    if (cidx < 0 || cidx >= COMPONENTS)
        return fail(PAPI_ECMP);
    switch (option) {
    case PAPI_MAX_HWCTRS:
        return PAPI_num_cmp_hwctrs(cidx);
    case PAPI_MAX_MPX_CTRS:
        return MULTIPLEXED_MAX;
    case PAPI_DEFDOM:
        return component_defaults(cidx)->domain;
    case PAPI_DEFGRN:
        return component_defaults(cidx)->granularity;
    case PAPI_SHLIBINFO:
        if (value)
            value->shlib_info = (PAPI_shlib_info_t *)PAPI_get_shared_lib_info();
        return value ? PAPI_OK : fail(PAPI_EINVAL);
    case PAPI_COMPONENTINFO:
        if (value)
            value->cmp_info = (PAPI_component_info_t *)PAPI_get_component_info(cidx);
        return value ? PAPI_OK : fail(PAPI_EINVAL);
    default:
        return fail(PAPI_EINVAL);
    }
}

int PAPI_get_opt(int option, PAPI_option_t *value)
{
    if (option != PAPI_DEBUG && option != PAPI_LIB_VERSION && !library_level)
        return fail(PAPI_ENOINIT);
    switch (option) {
    case PAPI_LIB_VERSION:
        return PAPI_VERSION;
    case PAPI_CLOCKRATE:
        return PAPI_get_hardware_info()->cpu_max_mhz;
    case PAPI_MAX_CPUS:
        return PAPI_get_hardware_info()->totalcpus;
    case PAPI_MAX_HWCTRS:
    case PAPI_MAX_MPX_CTRS:
    case PAPI_DEFDOM:
    case PAPI_DEFGRN:
    case PAPI_SHLIBINFO:
    case PAPI_COMPONENTINFO:
        return PAPI_get_cmp_opt(option, value, COMPONENT_CORE);
    default:
        return value ? get_into(option, value) : fail(PAPI_EINVAL);
    }
}

int PAPI_set_domain(int domain)
{
    return library_level ? PAPI_set_cmp_domain(domain, COMPONENT_CORE) : fail(PAPI_ENOINIT);
}

int PAPI_set_granularity(int granularity)
{
    return library_level ? PAPI_set_cmp_granularity(granularity, COMPONENT_CORE)
                         : fail(PAPI_ENOINIT);
}

int PAPI_attach(int handle, unsigned long tid)
{
    return PAPI_set_opt(PAPI_ATTACH, &(PAPI_option_t){.attach = {handle, tid}});
}

int PAPI_detach(int handle)
{
    return PAPI_set_opt(PAPI_DETACH, &(PAPI_option_t){.attach = {handle, 0}});
}

int PAPI_multiplex_init(void)
{
    return PAPI_OK;
}

int PAPI_set_multiplex(int handle)
{
    return PAPI_set_opt(PAPI_MULTIPLEX, &(PAPI_option_t){.multiplex.eventset = handle});
}

int PAPI_get_multiplex(int handle)
{
    return PAPI_get_opt(PAPI_MULTIPLEX, &(PAPI_option_t){.multiplex.eventset = handle}) > 0;
}
