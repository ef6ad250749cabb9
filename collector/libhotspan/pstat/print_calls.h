/* Defines the printing calls, of C and Fortran. The includer first defines PRINT_GATHERER, and
 * PRINT_LINKAGE to say whether these give way to another definition. */
#pragma once

#include <pstat.h>

#include "libhotspan/pstat/fortran.h"
#include "libhotspan/pstat/gather.h"

PRINT_LINKAGE void pstat_print(int functions, int nacc, const int accumulators[])
{
    pstat_print_selection(&(struct pstat_selection){functions, {accumulators, nacc}},
                          PRINT_GATHERER);
}

PRINT_LINKAGE void pstat_print_(const int *functions, const int *nacc, const void *accumulators)
{
    pstat_print_selection(
        &(struct pstat_selection){*functions, {accumulators, *nacc}, .from_fortran = true},
        PRINT_GATHERER);
}

PRINT_LINKAGE void pstat_print_all(void)
{
    pstat_print_selection(&(struct pstat_selection){PSTAT_ALL_STATS, .all_registers = true},
                          PRINT_GATHERER);
}

PRINT_LINKAGE void pstat_print_all_(void)
{
    pstat_print_selection(
        &(struct pstat_selection){PSTAT_ALL_STATS, .from_fortran = true, .all_registers = true},
        PRINT_GATHERER);
}

PRINT_LINKAGE void pstat_print_handles(const int handles[], int n)
{
    pstat_print_selection(
        &(struct pstat_selection){PSTAT_ALL_STATS, .all_registers = true,
                                  .handles = &(struct pstat_integers){handles, n}},
        PRINT_GATHERER);
}

PRINT_LINKAGE void pstat_print_handles_(const void *handles, const int *n)
{
    pstat_print_selection(
        &(struct pstat_selection){PSTAT_ALL_STATS, .from_fortran = true, .all_registers = true,
                                  .handles = &(struct pstat_integers){handles, *n}},
        PRINT_GATHERER);
}
