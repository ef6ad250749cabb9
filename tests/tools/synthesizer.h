/* Writes real experiments from short descriptions, so that a test knows every number beforehand.
 *
 *     stream command="./server -p 80" traits=states
 *     thread 100 server
 *     repeat 20
 *         begin request
 *         run 3ms main;parse;libc.so.6!memcpy
 *         block 2ms main;save;libc.so.6!fsync
 *         end request
 *     done
 *
 * A line is a verb, its words, and settings as KEY=VALUE. `#` begins a comment. Double quotes keep
 * spaces, and \n, \t, \xHH, \" and \\ work inside them. TIME is `1.5`, `2:00` or `20ms`.
 * Each thread has a clock of its own, which begins at 0 and which `run` and the waits advance.
 *
 * stream [KEY=VALUE]...    Begins a stream and finishes the one before; implied if left out.
 *                          command=./app host=testhost sampler=perf period=1ms rank=N segment=TIME
 *                          traits=states,estimated,kernel,timeless,flat,rolling,attached,
 *                          sampled_waits,no_cpu
 *                          offset=TIME (its zero, after the experiment's)
 * thread [PID/]TID [NAME]  Makes it the current thread, and names or renames it. PID defaults to
 *                          the current one. Before any such line the thread is 100/100.
 * process [ended|estimated] [parent=PID] [command=TEXT] [rss=N] [peak=N] [read=N] [written=N]
 *                          A record of the thread's process, which begins at its first. What is
 *                          left out stays as it was. Either word ends the process.
 * at TIME|now              Sets the thread's clock, leaving its state as it is.
 * run TIME STACK [cpu=N]   Runs, with a sample at each whole period of the thread's CPU time, the
 *                          first at 0. States are stored only with the trait `states`.
 * samples N STACK [cpu=N]  Runs for N periods.
 * count N STACK            One record that stands for N samples, as in an import.
 * metric NAME VALUE STACK [unit=count] [samples=1]
 *                          One record of another metric, by the thread's clock.
 * block TIME [STACK] [on=NAME] [kind=lock|file|pipe|socket|client|listener|child|thread]
 *                          [woken=TIME]
 *                          [owner=PID/TID | among=PID[/TID]] [timeout=TIME]
 *                          Is blocked, with the last `woken` of it spent waiting for a CPU. The
 *                          owner is its holder for certain; `among` is the process that wakes it.
 * preempt TIME [STACK]     Waits for a CPU.
 * absent TIME              Is not watched.
 * exit                     Ends. Otherwise a thread is absent from its last state's end.
 * begin NAME [unnested]    Starts a timer, or takes it up after a pause.
 * end NAME                 Stops it.
 * pause NAME               Pauses it.
 * record NAME              Stores the total of a paused timer.
 * timer NAME START STOP [unnested]
 * delta NAME VALUE [units=count|bytes|words|seconds|nanoseconds|real]
 * probe NAME VALUE [units=...]
 * label NAME START STOP [pid=N] [tid=N] [comment=TEXT] [text=TEXT] [resolution=NS]
 * open NAME                Starts an interval of a label, by the thread's clock.
 * close NAME [pid=N] [tid=N] [comment=TEXT] [text=TEXT] [resolution=NS]
 * calls N CALLER;CALLEE    An arc, as in gmon.out.
 * note TEXT
 * lost samples|states|events|processes N
 * repeat N ... done        May be nested.
 * bulk samples=N stacks=M [threads=4] [seed=1] [depth=24] [functions=5000]
 *                          N samples over exactly M distinct stacks, a few of them hot, on threads
 *                          named worker-0... after the current one, from its clock onwards.
 * flush                    Makes all so far readable. Nothing later should be timed before it.
 * finish [TIME] [cut_short|unfinished]
 *                          Ends the stream; implied, at the latest time that any thread reached.
 *
 * A STACK is frames from the root, between semicolons. It may begin with `[truncated]`, or be just
 * `[kernel]` or `[unsampled]`: CPU time with no samples. A `~` before it makes the record an
 * estimate.
 *
 *     parse                  a named frame in an object named after the command
 *     libc.so.6!memcpy       ... in that object; `[kernel]!schedule` is in the kernel
 *     parse@app.py:12        ... with a file and a line
 *     libc.so.6!0x4f10       an address there with no name
 *     ./app!0x1139           with a slash, a real ELF file: an address in it,
 *     ./app!main+4           or a symbol and an optional offset
 *
 * Time zero is 2026-01-01 00:00:00 UTC, unless the experiment is live. */
#pragma once

#include "base/error.h"

/* Replaces any experiment at `path`. A live one has this machine's clock, and begins now. */
struct synthesizer *synthesizer_create(const char *path, bool live, struct error *error);
/* Writes bare streams, as `hotspan record -o -` does. The descriptor stays the caller's. */
struct synthesizer *synthesizer_create_on_descriptor(int fd);
void synthesizer_destroy(struct synthesizer *synthesizer);

/* Takes whole lines. The first error is kept, and makes later calls do nothing. */
void synthesizer_add(struct synthesizer *synthesizer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Whether all has gone well so far. */
bool synthesizer_check(const struct synthesizer *synthesizer, struct error *error);
bool synthesizer_finish(struct synthesizer *synthesizer, struct error *error);

/* All of the above, for a description that is known whole. */
bool synthesize_experiment(const char *path, const char *description, struct error *error);
