/* Prints what PAPI returns for calls that are out of turn or ill made, to compare two libraries. */
#include <pthread.h>
#include <unistd.h>

#include "must.h"

#define SHOW(call) printf("%s = %d\n", #call, (int)(call))

static int set = PAPI_NULL, other = PAPI_NULL, clock_code, faults;
static long long values[4];

static int state(void)
{
    int status;
    return PAPI_state(set, &status) ?: status;
}

static void ignore(int overflowed, void *address, long long vector, void *context)
{
    (void)overflowed, (void)address, (void)vector, (void)context;
}

static void before_starting(void)
{
    SHOW(PAPI_is_initialized());
    SHOW(PAPI_event_name_to_code("PAPI_TOT_INS", &faults));
    SHOW(PAPI_thread_init(pthread_self));
    SHOW(PAPI_set_domain(PAPI_DOM_ALL));
    SHOW(PAPI_library_init(PAPI_VER_CURRENT + (1 << 16)));
    SHOW(PAPI_library_init(PAPI_VER_CURRENT));
    SHOW(PAPI_is_initialized());
    SHOW(PAPI_thread_id());
    SHOW(PAPI_thread_init(pthread_self));
    SHOW(PAPI_is_initialized());
    SHOW(PAPI_event_name_to_code("perf::TASK-CLOCK", &clock_code));
    SHOW(PAPI_event_name_to_code("PERF_COUNT_SW_PAGE_FAULTS:u=1", &faults));
    SHOW(PAPI_query_named_event("perf::CPU-CLOCK"));
    SHOW(PAPI_query_event(PAPI_FNV_INS));
    SHOW(PAPI_get_component_index("perf_event"));
    SHOW(PAPI_get_component_index("none"));
    SHOW(PAPI_disable_component(0));
    SHOW(PAPI_set_domain(0));
    SHOW(PAPI_set_granularity(0));
    SHOW(PAPI_set_debug(9));
    SHOW(PAPI_get_opt(PAPI_DEFDOM, NULL));
    SHOW(PAPI_get_opt(PAPI_DEFGRN, NULL));
    SHOW(PAPI_get_opt(999, NULL));
    SHOW(PAPI_strerror(1) == NULL);
}

static void with_no_events(void)
{
    SHOW(PAPI_start(set));
    SHOW(PAPI_read(77, values));
    SHOW(PAPI_num_events(77));
    SHOW(PAPI_create_eventset(&set));
    SHOW(PAPI_create_eventset(&set));
    SHOW(state());
    SHOW(PAPI_start(set));
    SHOW(PAPI_stop(set, values));
    SHOW(PAPI_read(set, values));
    SHOW(PAPI_reset(set));
    SHOW(PAPI_set_multiplex(set));
    SHOW(PAPI_attach(set, (unsigned long)getpid()));
    SHOW(PAPI_get_eventset_component(set));
    SHOW(PAPI_add_event(set, 5));
    SHOW(PAPI_add_event(set, PAPI_FNV_INS));
    SHOW(PAPI_add_events(set, NULL, 1));
}

static void stopped(void)
{
    int number = 0;
    SHOW(PAPI_add_events(set, (int[]){clock_code, PAPI_FNV_INS}, 2));
    SHOW(PAPI_get_eventset_component(set));
    SHOW(PAPI_assign_eventset_component(set, 0));
    SHOW(PAPI_remove_event(set, faults));
    SHOW(PAPI_overflow(set, faults, 10, 0, ignore));
    SHOW(PAPI_add_event(set, faults));
    SHOW(PAPI_add_event(set, faults));
    SHOW(PAPI_list_events(set, NULL, &number) ?: number);
    SHOW(PAPI_stop(set, values));
    SHOW(PAPI_read(set, NULL));
    SHOW(PAPI_read(set, values));
    SHOW(PAPI_reset(set));
    SHOW(PAPI_detach(set));
    SHOW(PAPI_overflow(set, faults, -1, 0, ignore));
    SHOW(PAPI_overflow(set, faults, 10, 0, NULL));
    SHOW(PAPI_overflow(set, faults, 0, 0, ignore));
    SHOW(PAPI_overflow(set, faults, 1000, 0, ignore));
    SHOW(state());
    SHOW(PAPI_overflow(set, faults, 0, 0, ignore));
    SHOW(state());
    SHOW(PAPI_destroy_eventset(&set));
}

static void running(void)
{
    other = set_of((char *[]){(char *)"perf::CPU-CLOCK", NULL});
    SHOW(PAPI_start(set));
    SHOW(state());
    SHOW(PAPI_start(set));
    SHOW(PAPI_start(other));
    SHOW(PAPI_add_event(set, faults));
    SHOW(PAPI_remove_event(set, faults));
    SHOW(PAPI_overflow(set, faults, 10, 0, ignore));
    SHOW(PAPI_set_multiplex(set));
    SHOW(PAPI_accum(set, NULL));
    SHOW(PAPI_cleanup_eventset(set));
    SHOW(PAPI_destroy_eventset(&set));
    SHOW(PAPI_stop(set, NULL));
}

static void afterwards(void)
{
    SHOW(PAPI_cleanup_eventset(set));
    SHOW(PAPI_get_eventset_component(set));
    SHOW(PAPI_assign_eventset_component(set, 0));
    SHOW(PAPI_get_multiplex(set));
    SHOW(PAPI_destroy_eventset(&set));
    SHOW(set);
    SHOW(PAPI_rate_stop());
    SHOW(PAPI_hl_stop());
    SHOW(PAPI_unregister_thread());
    SHOW(PAPI_num_events(other));
    PAPI_shutdown();
    SHOW(PAPI_is_initialized());
}

int main(void)
{
    setlinebuf(stdout);
    before_starting();
    with_no_events();
    stopped();
    running();
    afterwards();
}
