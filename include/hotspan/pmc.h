/* A log of this process's samples, timers and user records, on a descriptor. See pmc_log(3).
 * Each call returns 0, or -1 with errno. */
#ifndef HOTSPAN_PMC_H
#define HOTSPAN_PMC_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Optional: nothing needs preparing. */
int pmc_init(void);
/* Starts logging to a copy of `fd`. With -1, flushes and stops. */
int pmc_configure_logfile(int fd);
/* Never waits, and may be called from a signal handler. */
int pmc_writelog(uint32_t userdata);
int pmc_flush_logfile(void);
int pmc_close_logfile(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
