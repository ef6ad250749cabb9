/* Reads a sampled thread's memory beyond the kernel's copy of its stack, as it was at the sample.
 *
 * A reader thread is pinned to each CPU in use, and the kernel signals it at every sample there.
 * With its short time slice it preempts the sampled thread, which so stands still while the reader
 * copies the pages that page_plans.h expects the walk to need. The reading is used only with proof:
 * the scheduler shows that the thread left the CPU at once and did not run again until the
 * reading was over, and the top of the stack is still what the kernel copied. A sample in the
 * kernel needs only one of the first and the last. Where switches are not recorded, the reader must
 * have got the CPU at once and kept it.
 *
 * This triples the pause for each sample, so the readers run only while walks need them. Everything
 * here is called on the sampler's thread. */
#pragma once

#include "sampler/perf/perf_watches.h"

struct pinned_readers;

/* Starts no thread yet. `watches` must outlive it. Destroying accepts NULL. */
struct pinned_readers *pinned_readers_create(const struct perf_watches *watches);
void pinned_readers_destroy(struct pinned_readers *readers);

/* The memory of the thread at this sample, from the CPU at `place`. It holds no page unless a
 * reading is proven, which may take a few milliseconds to come. It lasts until
 * `pinned_readers_learn`, which must follow. `call_is_watched` says that the sample is of a system
 * call's return, and that a further call there would leave a record. */
struct thread_memory *pinned_readers_take(struct pinned_readers *readers, size_t place,
                                          const struct perf_record *sample, bool call_is_watched);
/* Notes what the walk wanted of that memory, and whether it reached the root. */
void pinned_readers_learn(struct pinned_readers *readers, int32_t tid, bool whole);
/* Has the reader at `place`, if it runs, read at the samples of one more event. */
void pinned_readers_follow(const struct pinned_readers *readers, size_t place, int fd);
/* After each pass over the records: starts or stops the readers. */
void pinned_readers_review(struct pinned_readers *readers);
