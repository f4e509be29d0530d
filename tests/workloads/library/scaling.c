/* An OpenMP region that scales perfectly, on any number of CPUs: its threads share 4,000 page
 * faults and 400 ms, most of them asleep. scaling.f90 does the same. */
#include <omp.h>
#include <tacho/tacho.h>
#include <time.h>

#include "../gate/pages.h"

int main(void)
{
    char *pages = map_pages(4000);
#pragma omp parallel
    {
        int threads = omp_get_num_threads(), share = 4000 / threads;
        struct timespec end;
#pragma omp barrier
        TACHO_REGION("solve");
        clock_gettime(CLOCK_MONOTONIC, &end);
        end.tv_nsec += 400000000 / threads;
        end = (struct timespec){end.tv_sec + end.tv_nsec / 1000000000, end.tv_nsec % 1000000000};
        touch_pages(pages + (long)omp_get_thread_num() * share * getpagesize(), (size_t)share);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
    }
    return 0;
}
