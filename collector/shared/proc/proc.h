/* Reading what proc(5) tells of a process or thread. Failures leave the cause in errno. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "experiment/records.h"

/* Opens /proc/ID/NAME. A thread's id will do for ID. */
int proc_open(int32_t id, const char *name, int flags);
/* Opens /proc/PID/task/TID/NAME for reading. */
int proc_open_thread(struct thread_id thread, const char *name);
/* The whole of /proc/ID/NAME as a string, which the caller frees; or NULL. */
char *proc_read(int32_t id, const char *name);
/* Reads an open file afresh from its start, as a string that fits in `size` bytes. */
bool proc_reread(int fd, char *text, size_t size);
/* Likewise, once. `fd` may be -1, from an open that failed. */
bool proc_read_and_close(int fd, char *text, size_t size);

/* What follows "KEY:" in the text of a status file; "" if there is no such line. */
const char *proc_status_field(const char *status, const char *key);
/* The last number of such a line, which is the file system id or the innermost pid; or `otherwise`.
 */
unsigned long proc_status_last(const char *status, const char *key, unsigned long otherwise);
/* Field `number` of the text of a stat file, counted as in proc(5) and at least 3; "" if absent. */
const char *proc_stat_field(const char *stat, unsigned number);
/* The sum of a pair of its times, user and system, that begins at that field. */
int64_t proc_stat_cpu_ns(const char *stat, unsigned number);

struct proc_schedule {
    int64_t cpu_ns;     /* of a running thread, it lags by up to a scheduler tick */
    int64_t waiting_ns; /* for a CPU; it grows when a wait ends */
    uint64_t runs;      /* how often it has been given a CPU */
};

/* The figures in the text of a schedstat file. They are all 0 if the kernel keeps none. */
struct proc_schedule proc_schedule_parse(const char *text);
/* Those of a thread now, or all 0. */
struct proc_schedule proc_schedule_read(struct thread_id thread);

/* The number in /proc/sys/NAME, or `otherwise`. */
long proc_setting(const char *name, long otherwise);

/* The id under which the process's memory and files can be reached: its own, or another thread's
 * once the main one has ended. 0 if it is gone. */
int32_t proc_living_thread(int32_t pid);

/* The id that a living thread has in its own PID namespace, or 0. */
int32_t proc_inner_id(int32_t tid);

/* An entry of the auxiliary vector, as in getauxval(3), or 0. `word_bytes` is 4 or 8. */
uint64_t proc_auxiliary_value(int32_t id, uint64_t type, size_t word_bytes);

/* Copies memory from a process, up to the first page that cannot be read; returns how much. */
size_t proc_read_memory(int32_t id, uint64_t address, void *out, size_t length);
