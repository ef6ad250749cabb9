/* pstat as Fortran compilers call it: a trailing underscore, arguments by reference, and the length
 * of each string after all the others.
 *
 * INTEGER and LOGICAL have 4 bytes or 8. On a little-endian machine an int reads a small number of
 * either width, and a result of 8 bytes serves both. Only storing a handle and reading an array
 * need the width, and pstat.fh tells it by which pstat_allocate it calls. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

int64_t pstat_init_(const int *max_timers, const int *nacc, const char *names, size_t name_bytes);
int64_t pstat_terminate_(void);
int64_t pstat_allocate_(const char *name, const int *functions, const int *nacc,
                        const int accumulators[], int *handle, size_t name_bytes);
int64_t pstat_allocate_i8_(const char *name, const int *functions, const int *nacc,
                           const int64_t accumulators[], int64_t *handle, size_t name_bytes);
int64_t pstat_free_(const int *handle);
void pstat_on_(const int *handle);
void pstat_off_(const int *handle);
void pstat_acc_(const int *handle, const int *n, const double data[]);
void pstat_print_(const int *functions, const int *nacc, const void *accumulators);
void pstat_print_handles_(const void *handles, const int *n);
void pstat_print_all_(void);

#pragma GCC visibility pop
