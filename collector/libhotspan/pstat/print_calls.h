/* Defines the four printing calls, of C and Fortran. The includer first defines PRINT_GATHERER, and
 * PRINT_LINKAGE to say whether these give way to another definition. */
#pragma once

#include <pstat.h>

#include "libhotspan/pstat/fortran.h"
#include "libhotspan/pstat/gather.h"

PRINT_LINKAGE void pstat_print(int functions, int nacc, const int accumulators[])
{
    pstat_print_gathered(&(struct pstat_selection){functions, false, nacc, accumulators, 0},
                         PRINT_GATHERER);
}

PRINT_LINKAGE void pstat_print_(const int *functions, const int *nacc, const int accumulators[])
{
    pstat_print_gathered(&(struct pstat_selection){*functions, false, *nacc, accumulators, 1},
                         PRINT_GATHERER);
}

PRINT_LINKAGE void pstat_print_all(void)
{
    pstat_print_gathered(&(struct pstat_selection){PSTAT_ALL_STATS, true, 0, NULL, 0},
                         PRINT_GATHERER);
}

PRINT_LINKAGE void pstat_print_all_(void)
{
    pstat_print_gathered(&(struct pstat_selection){PSTAT_ALL_STATS, true, 0, NULL, 1},
                         PRINT_GATHERER);
}
