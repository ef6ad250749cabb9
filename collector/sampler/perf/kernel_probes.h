/* Finds out, without privilege, which function a thread's time in the kernel belongs to.
 *
 * Threads that are often in the kernel are probed (site_probe.h) at random instants, as often as a
 * budget allows. A thread's probes rotate over the sites that it is known to use (probed_sites.h),
 * and try others (syscall_sites.h) while its kernel time is not explained. kernel_callers.h turns
 * the catches into records. */
#pragma once

#include "sampler/perf/breakpoints.h"
#include "sampler/perf/perf_tasks.h"
#include "sampler/perf/pinned_readers.h"

struct kernel_probes *kernel_probes_create(struct perf_tasks *tasks,
                                           struct breakpoints *breakpoints,
                                           const struct pinned_readers *readers);
/* Writes the ticks that it holds. Accepts NULL. */
void kernel_probes_destroy(struct kernel_probes *probes);

/* These take the records in time order, each after the ledger has had it. */
void kernel_probes_on_sample(struct kernel_probes *probes, struct ledger_thread *thread,
                             const struct registers *registers, const struct sample_record *sample);
void kernel_probes_on_switch(struct kernel_probes *probes, struct ledger_thread *thread,
                             int64_t time_ns);
/* `stack` is empty for an entry. */
void kernel_probes_on_hit(struct kernel_probes *probes, struct ledger_thread *thread,
                          const struct perf_record *record, const struct registers *registers,
                          const struct stack_record *stack);

/* Whether much of the busy threads' time is the kernel's, with callers that are yet to be found. */
bool kernel_probes_are_searching(const struct kernel_probes *probes, int64_t now_ns);
/* When `kernel_probes_step` is next needed, or SAMPLER_NEVER. */
int64_t kernel_probes_due_ns(const struct kernel_probes *probes);
/* Call it with the rings just drained, up to `woken_ns`, when the collector woke. */
void kernel_probes_step(struct kernel_probes *probes, int64_t woken_ns);
/* Gives back every slot. */
void kernel_probes_withdraw(struct kernel_probes *probes);
