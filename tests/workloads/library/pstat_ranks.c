/* Four ranks, of which rank 2 has the most to do. Odd ranks allocate their timers in another order
 * and name their registers in another, and only ranks 1 and 3 have the timer "odd". */
#include <mpi.h>
#include <pstat.h>

#include "scenario.h"

int main(int argc, char **argv)
{
    static const int work_ms[] = {10, 20, 200, 30};
    int rank, solve, exchange, odd;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *names[] = {"cells", "unused", "cells"};
    int cells = rank % 2;
    CHECK(rank < 4 && pstat_init(3, 2, names + cells));
    if (rank % 2) {
        CHECK(pstat_allocate("odd", PSTAT_NO_STATS, 1, &cells, &odd));
        pstat_acc(odd, 1, (double[]){rank});
        CHECK(pstat_allocate("exchange", PSTAT_NO_STATS, 0, NULL, &exchange));
    }
    CHECK(pstat_allocate("solve", PSTAT_CPU_TIME, 1, &cells, &solve));
    if (rank % 2 == 0)
        CHECK(pstat_allocate("exchange", PSTAT_NO_STATS, 0, NULL, &exchange));

    pstat_on(solve);
    burn_ms(work_ms[rank]);
    pstat_acc(solve, 1, (double[]){work_ms[rank]});
    pstat_off(solve);
    for (int i = 0; i <= rank; i++) {
        pstat_on(exchange);
        pstat_off(exchange);
    }
    pstat_print_all();
    return !pstat_terminate() || MPI_Finalize();
}
