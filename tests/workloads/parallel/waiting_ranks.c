/* Rank 1 computes and then sleeps, while the others wait for it at a barrier. Each rank prints its
 * number and its milliseconds in MPI calls. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* For the calls around which MPI_Wtime does not work. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int rank;
    double inside = -now();
    MPI_Init(&argc, &argv);
    inside += now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = MPI_Wtime();
    while (rank == 1 && MPI_Wtime() - start < 0.7)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    if (rank == 1)
        usleep(200000);
    start = MPI_Wtime();
    MPI_Barrier(MPI_COMM_WORLD);
    inside += MPI_Wtime() - start - now();
    MPI_Finalize();
    printf("%d %f\n", rank, 1000 * (inside + now()));
}
