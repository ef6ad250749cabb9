/* hotspan-mpi: makes pstat's printing collective over MPI_COMM_WORLD. Rank 0 prints. */
#include <mpi.h>
#include <stdlib.h>

#include "libhotspan/pstat/gather.h"

static bool mpi_is_running(void)
{
    int initialized = 0, finalized = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    return initialized && !finalized;
}

static void receive_from(MPI_Comm ranks, int rank, pstat_receiver *receive, void *context)
{
    MPI_Status status;
    int length = 0;
    MPI_Probe(rank, 0, ranks, &status);
    MPI_Get_count(&status, MPI_BYTE, &length);
    void *bytes = malloc((size_t)length + 1);
    if (!bytes) {
        /* The sender waits until its message is taken, if only in part. */
        MPI_Comm_set_errhandler(ranks, MPI_ERRORS_RETURN);
        MPI_Recv(NULL, 0, MPI_BYTE, rank, 0, ranks, MPI_STATUS_IGNORE);
        receive(context, rank, PSTAT_LOST, PSTAT_LOST_BYTES);
        return;
    }
    MPI_Recv(bytes, length, MPI_BYTE, rank, 0, ranks, MPI_STATUS_IGNORE);
    receive(context, rank, bytes, (size_t)length);
    free(bytes);
}

/* One rank at a time, so that rank 0 needs no memory in proportion to the size of the job. */
static int gather(const void *bytes, size_t length, pstat_receiver *receive, void *context)
{
    /* On a communicator of our own, no message can meet a receive that the program has posted. */
    MPI_Comm ranks;
    if (!mpi_is_running() || MPI_Comm_dup(MPI_COMM_WORLD, &ranks) != MPI_SUCCESS)
        return -1;
    int own_rank = 0, rank_count = 0;
    MPI_Comm_rank(ranks, &own_rank);
    MPI_Comm_size(ranks, &rank_count);
    if (own_rank == 0) {
        receive(context, 0, bytes, length);
        for (int rank = 1; rank < rank_count; rank++)
            receive_from(ranks, rank, receive, context);
    } else {
        MPI_Ssend(bytes, (int)length, MPI_BYTE, 0, 0, ranks);
    }
    MPI_Comm_free(&ranks);
    return own_rank == 0 ? rank_count : 0;
}

#define PRINT_LINKAGE
#define PRINT_GATHERER gather
#include "libhotspan/pstat/print_calls.h"
