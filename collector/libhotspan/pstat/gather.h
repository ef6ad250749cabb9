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

/* An array of the caller's: of C's int, or of Fortran's INTEGER. */
struct pstat_integers {
    const void *items;
    int count;
};

struct pstat_selection {
    int functions;
    struct pstat_integers registers;
    bool from_fortran; /* where registers count from 1, and integers may have 8 bytes */
    bool all_registers;
    const struct pstat_integers *handles; /* NULL for all timers */
};

/* `gather` may be NULL. */
__attribute__((visibility("default"))) void
pstat_print_selection(const struct pstat_selection *selection, pstat_gatherer *gather);
