#include <time.h>

#include "hardware.h"

static long long nanoseconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* A CPU that does not tell its speed has a cycle to a nanosecond. */
static long long cycles_in(long long ns)
{
    return (long long)((__int128)ns * (hardware()->cpu_max_mhz ?: 1000) / 1000);
}

long long PAPI_get_real_nsec(void)
{
    return nanoseconds_of(CLOCK_REALTIME);
}

long long PAPI_get_real_usec(void)
{
    return PAPI_get_real_nsec() / 1000;
}

long long PAPI_get_real_cyc(void)
{
#if defined(__x86_64__)
    return (long long)__builtin_ia32_rdtsc();
#else
    return cycles_in(nanoseconds_of(CLOCK_MONOTONIC));
#endif
}

long long PAPI_get_virt_nsec(void)
{
    return nanoseconds_of(CLOCK_THREAD_CPUTIME_ID);
}

long long PAPI_get_virt_usec(void)
{
    return PAPI_get_virt_nsec() / 1000;
}

long long PAPI_get_virt_cyc(void)
{
    return cycles_in(PAPI_get_virt_nsec());
}
