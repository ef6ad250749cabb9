/* hotspan-mpi: makes pstat's printing collective over MPI_COMM_WORLD. Rank 0 prints.
 *
 * It links to no MPI and calls the one that the program has. MPI libraries agree on their functions
 * but not on their handles, which are ints in some and pointers in others. Either kind fits a
 * register, so a handle is a uintptr_t here, and the two that we need are chosen at run time. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libhotspan/pstat/gather.h"

enum { PIECE_BYTES = 4096, VERSION_BYTES = 8192 };

/* Larger than any MPI_Status. */
struct status {
    uint64_t room[16];
};

#pragma GCC visibility push(default)
int MPI_Initialized(int *flag);
int MPI_Finalized(int *flag);
int MPI_Get_library_version(char *version, int *length);
int MPI_Comm_dup(uintptr_t comm, uintptr_t *copy);
int MPI_Comm_free(uintptr_t *comm);
int MPI_Comm_rank(uintptr_t comm, int *rank);
int MPI_Comm_size(uintptr_t comm, int *size);
int MPI_Ssend(const void *data, int count, uintptr_t type, int to, int tag, uintptr_t comm);
int MPI_Recv(void *data, int count, uintptr_t type, int from, int tag, uintptr_t comm,
             struct status *status);
__attribute__((weak)) int MPI_Abi_get_version(int *major, int *minor);
__attribute__((weak)) extern char ompi_mpi_comm_world[], ompi_mpi_byte[];
#pragma GCC visibility pop

struct handles {
    uintptr_t world, byte;
};

/* Zeros for a library of an unknown kind. */
static struct handles find_handles(void)
{
    int major = 0, minor = 0, length = 0;
    if (MPI_Abi_get_version && MPI_Abi_get_version(&major, &minor) == 0 && major > 0)
        return (struct handles){0x101, 0x247}; /* the standard ABI of MPI 5 */
    if (ompi_mpi_comm_world)
        return (struct handles){(uintptr_t)ompi_mpi_comm_world, (uintptr_t)ompi_mpi_byte};
    char version[VERSION_BYTES + 1] = "";
    MPI_Get_library_version(version, &length);
    if (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel"))
        return (struct handles){0x44000000, 0x4c00010d};
    fputs("pstat_print: this MPI is like neither Open MPI nor MPICH, so each rank prints its own "
          "timers\n",
          stderr);
    return (struct handles){0};
}

static bool mpi_is_running(void)
{
    int initialized = 0, finalized = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    return initialized && !finalized;
}

static int piece_bytes(uint64_t left)
{
    return left < PIECE_BYTES ? (int)left : PIECE_BYTES;
}

/* In pieces, which rank 0 can take even when it has no memory to keep them. */
static void send_to_first(struct handles mpi, const char *bytes, uint64_t length)
{
    MPI_Ssend(&length, sizeof length, mpi.byte, 0, 0, mpi.world);
    for (uint64_t at = 0; at < length; at += PIECE_BYTES)
        MPI_Ssend(bytes + at, piece_bytes(length - at), mpi.byte, 0, 0, mpi.world);
}

static void receive_from(struct handles mpi, int rank, pstat_receiver *receive, void *context)
{
    struct status status;
    uint64_t length = 0;
    MPI_Recv(&length, sizeof length, mpi.byte, rank, 0, mpi.world, &status);
    char *bytes = malloc(length + 1), discarded[PIECE_BYTES];
    for (uint64_t at = 0; at < length; at += PIECE_BYTES)
        MPI_Recv(bytes ? bytes + at : discarded, piece_bytes(length - at), mpi.byte, rank, 0,
                 mpi.world, &status);
    receive(context, rank, bytes ? bytes : PSTAT_LOST, bytes ? length : PSTAT_LOST_BYTES);
    free(bytes);
}

/* One rank at a time, so that rank 0 needs no memory in proportion to the size of the job. */
static int gather(const void *bytes, size_t length, pstat_receiver *receive, void *context)
{
    struct handles shared = mpi_is_running() ? find_handles() : (struct handles){0};
    /* On a communicator of our own, no message can meet a receive that the program has posted. */
    struct handles mpi = {.byte = shared.byte};
    if (!shared.world || MPI_Comm_dup(shared.world, &mpi.world) != 0)
        return -1;
    int own_rank = 0, rank_count = 0;
    MPI_Comm_rank(mpi.world, &own_rank);
    MPI_Comm_size(mpi.world, &rank_count);
    if (own_rank == 0) {
        receive(context, 0, bytes, length);
        for (int rank = 1; rank < rank_count; rank++)
            receive_from(mpi, rank, receive, context);
    } else {
        send_to_first(mpi, bytes, length);
    }
    MPI_Comm_free(&mpi.world);
    return own_rank == 0 ? rank_count : 0;
}

#define PRINT_LINKAGE
#define PRINT_GATHERER gather
#include "libhotspan/pstat/print_calls.h"
