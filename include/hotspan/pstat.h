/* Per-process timers that print their own statistics, across ranks with hotspan-mpi. See pstat(3).
 */
#ifndef HOTSPAN_PSTAT_H
#define HOTSPAN_PSTAT_H

#include <stdbool.h>

/* Add these up for a `functions` argument. */
#define PSTAT_NO_STATS 0
#define PSTAT_QSTAT 1 /* CPU and wall time, whatever else is given */
#define PSTAT_WALL_TIME 2
#define PSTAT_CPU_TIME 4
#define PSTAT_USER_SYSTEM_TIME 8
#define PSTAT_PAGE_FAULTS 16
#define PSTAT_CONTEXT_SWITCHES 32
#define PSTAT_IO 64
#define PSTAT_MEMORY 128
#define PSTAT_ALL_STATS 32766

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Reserves `max_timers` timers, though more may be allocated, and names `nacc` registers. */
bool pstat_init(int max_timers, int nacc, const char *const names[]);
bool pstat_terminate(void);

/* `accumulators` lists the registers that the timer uses, counted from 0. */
bool pstat_allocate(const char *name, int functions, int nacc, const int accumulators[],
                    int *handle);
bool pstat_free(int handle);

/* These abort on an unassigned handle, on a timer that is already on or off, or on a wrong `n`. */
void pstat_on(int handle);
void pstat_off(int handle);
void pstat_acc(int handle, int n, const double data[]);

/* With hotspan-mpi, every rank must make the call. */
void pstat_print(int functions, int nacc, const int accumulators[]);
void pstat_print_all(void);
void pstat_print_handles(const int handles[], int n);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
