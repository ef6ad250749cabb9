/* pstat's timers and registers. The calls of <pstat.h> that keep them are defined with it. */
#pragma once

#include "base/buffer.h"
#include "libhotspan/pstat/gather.h"

enum { REGISTRY_MAX_TIMERS = 1 << 20, REGISTRY_MAX_REGISTERS = 1 << 16 };

/* The new timer's handle, or 0. `wide` says that Fortran's integers have 8 bytes, in this call and
 * in the printing calls that follow. */
int registry_allocate(const char *name, const struct pstat_selection *selection, bool wide);

/* Adds the selected figures of every timer to `out`, in the form of summary.h. False if memory
 * ran out. */
bool registry_describe(const struct pstat_selection *selection, struct buffer *out);
