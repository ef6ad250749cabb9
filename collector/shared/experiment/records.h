/* What a stream holds, as the writer takes it and the reader gives it back.
 * hotspan-experiment(5) specifies the bytes. The numbers in these enums are stored: add, never
 * change. Strings are borrowed, and NULL is written as "". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/file.h"

#define EXPERIMENT_VERSION 1

enum {
    RECORD_MAX_DEPTH = 4096, /* frames in a stack; a deeper one keeps its innermost, truncated */
    RECORD_MAX_TEXT = 65535, /* bytes in a string; a longer one is cut */
    RECORD_NO_CPU = 0xffff,
    /* A goroutine that waits for a lock is a thread with a tid from here up, which Linux never
     * gives. Its states come from polling, about so often. */
    RECORD_FIRST_GOROUTINE_TID = 5000000,
    RECORD_GOROUTINE_POLL_NS = 10000000,
    RECORD_NO_RANK = -1,
    RECORD_MAX_METRICS = 1024, /* in an experiment, beside the built-in ones */
};

/* Ties a host's monotonic clock to the wall clock at time zero. */
struct clock_anchor {
    int64_t monotonic_ns;
    int64_t wall_ns;
    char boot_id[40]; /* "" when the monotonic reading means nothing here, as in an import */
};

enum stream_trait {
    STREAM_TIMELESS = 1 << 0,         /* samples have no times (folded stacks, gmon.out) */
    STREAM_FLAT = 1 << 1,             /* samples have no callers */
    STREAM_STATES = 1 << 2,           /* thread states are recorded */
    STREAM_STATES_ESTIMATED = 1 << 3, /* ... by polling */
    STREAM_KERNEL = 1 << 4,           /* time in the kernel is sampled */
    STREAM_ROLLING = 1 << 5,          /* old segments are dropped on purpose (--keep) */
    STREAM_ATTACHED = 1 << 6,
    STREAM_NO_CPU_TIME = 1 << 7,   /* it has only other metrics, and the first is the default */
    STREAM_WAITS_SAMPLED = 1 << 8, /* the waits that have stacks are a fair sample of the rest */
};

struct stream_header {
    struct clock_anchor zero;
    int64_t period_ns;
    int32_t rank;
    uint32_t traits;
    const char *sampler; /* `perf`, `ptrace`, `none`, or the format imported */
    const char *host;
    const char *command;
};

enum object_kind {
    OBJECT_ELF = 0,         /* addresses are the file's own virtual addresses */
    OBJECT_ELF_OFFSETS = 1, /* the collector could not read it: addresses are file offsets */
    OBJECT_NAMED = 2,       /* frames carry their names, if any: vDSO, JIT code, imports */
    OBJECT_KERNEL = 3,      /* named likewise, and its time is kernel time */
};

struct object_record {
    enum object_kind kind;
    const char *path;     /* as the target sees it, or `[vdso]`, `[jit]`, `[kernel]`, `[anon]` */
    const char *build_id; /* lower-case hex, or "" */
    /* With no build id, these tell the file from a rebuilt one. 0 when unknown. */
    int64_t size_bytes;
    int64_t modified_ns;
    const char *name; /* of a program that was run through a link; otherwise NULL or "" */
};

/* The name of a frame in an ELF object that merely runs the script frames of its stack. */
#define RUNTIME_FRAME_NAME "[runtime]"

/* What people call it: the name that was run, or else the last part of the path. */
static inline const char *object_record_name(const struct object_record *object)
{
    return object->name && object->name[0] ? object->name
                                           : file_base_name(object->path ? object->path : "");
}

struct frame_record {
    uint32_t object;  /* from stream_writer_object */
    uint64_t address; /* the one to look up: for a caller, the return address minus one */
    const char *name; /* for named objects, or NULL */
    const char *file; /* or NULL; with it, `address` is the line where the function begins, or 0 */
    uint32_t line;    /* in that file, or 0 */
};

/* What a stack's outermost frame hangs under. */
enum stack_root {
    ROOT_WHOLE = 0,     /* followed to the thread's entry; with no frames, an unplaced wait */
    ROOT_TRUNCATED = 1, /* [truncated] */
    ROOT_KERNEL = 2,    /* [kernel]: time known to be the kernel's, with no frames */
    ROOT_UNSAMPLED = 3, /* [unsampled]: CPU time that nothing explains, with no frames */
    ROOT_COUNT,
};

struct stack_record {
    const struct frame_record *frames; /* innermost first */
    uint32_t depth;
    enum stack_root root;
    /* The sample or wait was not seen here: its place was inferred, or its weight was scaled up
     * from a subset. Views mark the rows that rest on it. */
    bool estimated;
};

struct thread_id {
    int32_t pid;
    int32_t tid;
};

/* What a sample weighs. Every table of metrics begins with these two, and goes on with rows of
 * its own. Wall time has no samples: it is CPU time plus the threads' waits. */
enum metric { METRIC_CPU, METRIC_WALL, METRIC_BUILTIN_COUNT };

/* In an imported comparison, the metric that is the base of its CPU time. */
#define METRIC_NAME_BEFORE "before"

struct metric_record {
    const char *name; /* `page-faults`, `inuse_space` */
    const char *unit; /* `nanoseconds`, `bytes`, `count`, or another word for what is counted */
};

/* Usually one sample that stands for one period. CPU time that no sample explains is a record
 * with `samples` 0; an imported count may be above 1. */
struct sample_record {
    int64_t time_ns;
    struct thread_id thread;
    uint16_t cpu;
    uint64_t samples;
    int64_t cpu_ns;
    struct stack_record stack;
    /* The time was read in an interrupt that held the thread up for longer than half a microsecond
     * afterwards. It may then be rounded up by that much, which stores fewer bits of noise. */
    bool interrupted;
    enum metric metric; /* METRIC_CPU, or from stream_writer_metric */
    int64_t value;      /* what a sample of another metric has in place of `cpu_ns` */
};

/* A thread is in a state from one change to the next. */
enum thread_state {
    THREAD_ABSENT = 0, /* not yet started, ended, or not watched (a pause, a gap) */
    THREAD_RUNNING = 1,
    THREAD_PREEMPTED = 2,
    THREAD_BLOCKED = 3,
};

/* What is read of a process, in bytes. All but the first only grow while it runs one program. */
enum process_figure {
    PROCESS_RESIDENT = 0,
    PROCESS_PEAK_RESIDENT = 1,
    PROCESS_READ = 2,
    PROCESS_WRITTEN = 3,
    PROCESS_FIGURE_COUNT,
};

enum process_flag {
    PROCESS_ENDED = 1 << 0,
    PROCESS_ESTIMATED = 1 << 1, /* with that: the figures were read a little before the end */
    PROCESS_AFTER_GAP = 1 << 2, /* what changed since the record before did not happen just now */
    PROCESS_DESCRIBED = 1 << 3, /* the record has a parent, a start and a command */
};

/* A process at one moment. Its figures change evenly from one record to the next. */
struct process_record {
    int64_t time_ns;
    int32_t pid;
    uint32_t flags;
    int64_t figures[PROCESS_FIGURE_COUNT]; /* -1 where unknown */
    int32_t parent;                        /* 0 if unknown */
    int64_t start_ns;                      /* tells it from others that had its pid */
    const char *command;                   /* its command line or title; "" if unknown */
};

enum wait_kind {
    WAIT_ON_NOTHING = 0, /* no one thing, as in a poll of many descriptors */
    WAIT_ON_FILE = 1,
    WAIT_ON_PIPE = 2,
    WAIT_ON_SOCKET = 3,
    WAIT_ON_CLIENT = 4, /* a socket that was accepted */
    WAIT_ON_LOCK = 5,   /* any futex */
    WAIT_ON_CHILD = 6,
    WAIT_ON_THREAD = 7,
    WAIT_ON_LISTENER = 8, /* a socket that listens */
    WAIT_KIND_COUNT,
};

/* What a blocked thread waits on. */
struct wait_record {
    enum wait_kind kind;
    const char *name; /* a path, `10.0.0.7:5432`, `pipe:[4026]`, `lock at 0x7f3c8` */
    /* Where a lock may be a binary's variable: the binary, or NO_ID, and its own address for it. */
    uint32_t object;
    uint64_t address;
    /* The thread that must act for the wait to end. Unless that is certain, the pid is of the
     * process that must, or 0, and the tid is the likeliest of its threads, or 0. */
    struct thread_id holder;
    bool holder_is_certain;
    int64_t deadline_ns; /* when it would time out, or 0 */
};

enum timer_kind { TIMER_TIMER = 0, TIMER_DELTA = 1, TIMER_PROBE = 2 };

enum timer_units {
    UNITS_NANOSECONDS = 0,
    UNITS_SECONDS = 1,
    UNITS_BYTES = 2,
    UNITS_WORDS = 3,
    UNITS_COUNT = 4,
    UNITS_REAL = 5, /* values are the bits of a double (pstat's registers) */
};

struct timer_record {
    const char *name;
    enum timer_kind kind;
    enum timer_units units;
};

enum event_flag {
    /* A stretch ended by a pause. It is no measurement itself: it belongs to the next
     * EVENT_TOTAL of the same timer and thread. */
    EVENT_STRETCH = 1 << 0,
    /* A measurement made of the stretches before it; `start_ns` is the first one's start. */
    EVENT_TOTAL = 1 << 1,
    /* From the stateless pair: it may overlap others on its thread without nesting. */
    EVENT_UNNESTED = 1 << 2,
    /* With EVENT_UNNESTED: another thread stopped it. */
    EVENT_HANDED_OVER = 1 << 3,
};

struct event_record {
    uint32_t timer;          /* from stream_writer_timer */
    struct thread_id thread; /* the one that started it */
    uint32_t flags;
    int64_t start_ns;
    int64_t stop_ns; /* equal to start_ns for a probe */
    int64_t value;   /* for a timer, its running time */
};

/* Running totals of what went missing. */
enum counter {
    COUNTER_LOST_SAMPLES = 0,
    COUNTER_LOST_STATES = 1,
    COUNTER_DROPPED_EVENTS = 2,
    COUNTER_MISSED_PROCESSES = 3,
    COUNTER_COUNT,
};

enum ending {
    ENDING_COMPLETE = 0,
    ENDING_CUT_SHORT = 1, /* stopped in good order, but before it was meant to */
};
