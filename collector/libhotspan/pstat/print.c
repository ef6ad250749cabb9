/* Printing pstat's timers, alone or through an add-on. */
#include <stdio.h>

#include "libhotspan/pstat/registry.h"
#include "libhotspan/pstat/summary.h"

#define PRINT_LINKAGE __attribute__((weak))
#define PRINT_GATHERER NULL
#include "libhotspan/pstat/print_calls.h"

/* GNU Fortran's FLUSH; with NULL, of every unit. */
__attribute__((weak, visibility("default"))) void _gfortran_flush_i4(const int *unit);

static void receive(void *summary, int rank, const void *bytes, size_t length)
{
    summary_add(summary, rank, bytes, length);
}

static void print(const struct summary *summary, int rank_count, bool from_fortran)
{
    /* Fortran buffers its own output, which must come out first. */
    if (from_fortran && _gfortran_flush_i4)
        _gfortran_flush_i4(NULL);
    struct buffer table = {0};
    summary_format(summary, rank_count, &table);
    fputs(buffer_text(&table), stdout);
    fflush(stdout);
    buffer_free(&table);
}

void pstat_print_gathered(const struct pstat_selection *selection, pstat_gatherer *gather)
{
    struct buffer own = {0};
    registry_describe(selection, &own);
    struct summary summary = {0};
    int rank_count = gather ? gather(own.items, own.count, receive, &summary) : -1;
    if (rank_count < 0) {
        summary_add(&summary, 0, own.items, own.count);
        rank_count = 1;
    }
    if (rank_count)
        print(&summary, rank_count, selection->first_register == 1);
    summary_free(&summary);
    buffer_free(&own);
}
