/* Ranks that work for the milliseconds in their arguments, and wait. The regions' names give
 * nothing away, the wait comes first, and it takes even the last rank some time. */
#include <mpi.h>
#include <stdlib.h>
#include <tacho/tacho.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    useconds_t work_us = (useconds_t)strtoul(argv[1 + rank], NULL, 10) * 1000;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < 4; step++) {
        TACHO_REGION_BEGIN("a");
        MPI_Barrier(MPI_COMM_WORLD);
        usleep(20000);
        TACHO_REGION_END("a");

        TACHO_REGION_BEGIN("b");
        usleep(work_us);
        TACHO_REGION_END("b");
    }
    return MPI_Finalize();
}
