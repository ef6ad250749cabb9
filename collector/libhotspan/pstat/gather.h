/* The one link between libhotspan and the add-ons that print across processes. An add-on defines
 * the printing calls anew, ahead of libhotspan's own, and passes its way of gathering. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Stands for a contribution that was lost for want of memory. No other is this short. */
#define PSTAT_LOST "?"
enum { PSTAT_LOST_BYTES = 1 };

/* Takes the bytes that one process contributed. */
typedef void pstat_receiver(void *context, int rank, const void *bytes, size_t length);

/* Collective. In one process it calls `receive` for every rank in turn and returns their number;
 * in the others it returns 0. It returns -1 where there are no ranks, as before MPI_Init. */
typedef int pstat_gatherer(const void *bytes, size_t length, pstat_receiver *receive,
                           void *context);

struct pstat_selection {
    int functions;
    bool all_registers;
    int register_count;
    const int *registers;
    int first_register; /* 0 in C, 1 in Fortran */
};

/* `gather` may be NULL. */
__attribute__((visibility("default"))) void
pstat_print_gathered(const struct pstat_selection *selection, pstat_gatherer *gather);
