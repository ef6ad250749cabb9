/* pstat as Fortran compilers call it: a trailing underscore, arguments by reference, and the length
 * of each string after all the others. A LOGICAL is an int. */
#pragma once

#include <stddef.h>

#pragma GCC visibility push(default)

int pstat_init_(const int *max_timers, const int *nacc, const char *names, size_t name_bytes);
int pstat_terminate_(void);
int pstat_allocate_(const char *name, const int *functions, const int *nacc,
                    const int accumulators[], int *handle, size_t name_bytes);
int pstat_free_(const int *handle);
void pstat_on_(const int *handle);
void pstat_off_(const int *handle);
void pstat_acc_(const int *handle, const int *n, const double data[]);
void pstat_print_(const int *functions, const int *nacc, const int accumulators[]);
void pstat_print_all_(void);

#pragma GCC visibility pop
