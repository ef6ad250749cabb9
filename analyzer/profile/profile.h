/* A loaded experiment, in columns. Other layers read these structures and never change them.
 * Ids index the arrays and stay valid across profile_refresh; pointers into arrays do not.
 * Strings last as long as the profile. Times are nanoseconds from the experiment's time zero. */
#pragma once

#include "base/array.h"
#include "base/hash_index.h"
#include "base/progress.h"
#include "experiment/experiment.h"
#include "experiment/labels/label_set.h"
#include "symbols/symbolizer.h"

/* One collector's part of the experiment. */
struct profile_stream {
    struct stream_header header;
    int64_t end_ns;
    bool recording;
    bool complete;
};

struct profile_object {
    struct object_record record;
    const char *name;      /* see object_record_name */
    struct binary *binary; /* NULL unless it is an ELF file whose symbols were asked for */
};

struct profile_function {
    const char *name; /* also `[unknown in libc.so.6]`, `[truncated]`, `[kernel]`, `[unsampled]` */
    const char *scope;
    uint32_t object;
    bool inlined;   /* every frame of it is */
    uint32_t file;  /* where it begins, or NO_ID */
    uint32_t line;  /* or 0 */
    uint32_t shape; /* 0 unless it has no symbol and goes by its address; see unwind_entries.h */
    const struct shared_code *shared; /* NULL unless it stands for `first or second` */
    bool is_region;                   /* of OpenMP, or a task */
};

/* The function that stands for spinning or sleeping in an OpenMP runtime. */
#define OPENMP_WAIT_NAME "[omp wait]"

/* Its names in turn: the one shown, then those of any functions that share its code; then NULL. */
static inline const char *profile_function_name_at(const struct profile_function *function,
                                                   size_t index)
{
    if (index == 0)
        return function->name;
    const struct shared_code *shared = function->shared;
    return shared && index <= shared->aliases.count ? shared->aliases.items[index - 1] : NULL;
}

struct profile_frame {
    uint32_t function;
    uint32_t file; /* in `files`, or NO_ID */
    uint32_t line; /* or 0 */
};

/* A distinct address. Its frames are innermost first, and all but the last are inlined. */
struct profile_location {
    uint64_t address;
    const char *name; /* as recorded, for named objects, or NULL */
    uint32_t object;
    uint32_t first_frame;
    uint32_t frame_count; /* at least 1, once symbols are resolved */
    uint32_t line;        /* as recorded with the name, or 0 */
    const char *file;     /* likewise, or NULL */
    /* Its own id, unless it is a variant: shared code, named for the function that was called. */
    uint32_t recorded;
    bool is_described; /* of a variant: the debug information is that function's own */
};

/* Stacks form a tree: a stack is its innermost location on top of a parent with a smaller id.
 * The first ids are the values of `enum stack_root`. STACK_EMPTY is the tree's root and has no
 * location; the others are its children, with a location named for them in OBJECT_ID_NONE. */
struct profile_stack {
    uint32_t parent;
    uint32_t location;
};

enum {
    STACK_EMPTY = ROOT_WHOLE,
    STACK_TRUNCATED = ROOT_TRUNCATED,
    STACK_KERNEL = ROOT_KERNEL,
    STACK_UNSAMPLED = ROOT_UNSAMPLED,
    OBJECT_ID_NONE = 0, /* its name is "" */
};

enum stack_mark {
    MARK_TRUNCATED = 1 << 0, /* hangs under [truncated] */
    MARK_KERNEL = 1 << 1,    /* [kernel], or its innermost frame is in the kernel */
    /* Holds the estimates made for a stack: a twin of it, with the same parent and location, and
     * no children. Root stacks have none. */
    MARK_ESTIMATED = 1 << 2,
    MARK_MPI = 1 << 3, /* inside an MPI call */
};

struct weight {
    uint64_t count;
    int64_t value;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->count += more.count;
    sum->value = (int64_t)((uint64_t)sum->value + (uint64_t)more.value);
}

/* Of one metric, in time order. An entry whose weight has no samples is CPU time that no sample
 * explains. */
struct profile_samples {
    size_t count;
    size_t capacity;
    int64_t *time_ns;
    uint32_t *thread;
    uint32_t *stack;      /* never STACK_EMPTY */
    uint32_t *weight;     /* in `weights` */
    uint16_t *cpu;        /* or RECORD_NO_CPU */
    size_t ordered_count; /* less than `count` only during a refresh */
};

struct profile_metric {
    struct metric_record record;
    enum timer_units units;         /* how its values read: as nanoseconds, bytes or a count */
    struct profile_samples samples; /* see profile_samples_of */
    uint64_t total_samples;
};

/* Lasts until the thread's next span, or else until its stream's `end_ns`. */
struct profile_span {
    int64_t start_ns;
    uint32_t stack;     /* where it waits; STACK_EMPTY if that is unknown or it runs */
    uint32_t state : 3; /* enum thread_state */
    uint32_t
        wait_is_borrowed : 1; /* it is a similar wait's, and only its object holds for this one */
    uint32_t wait_plus_one : 28; /* in `waits`; see profile_span_wait */
};

enum { PROFILE_MAX_WAITS = (1 << 28) - 1 };

/* Something that threads wait on, as in struct wait_record. Equal names have one address. */
struct profile_wait_object {
    enum wait_kind kind;
    const char *name; /* a lock's variable if it has one, or else as recorded; "" for nothing */
    const char *recorded_name;
    uint32_t object;
    uint64_t address;
};

static inline bool profile_wait_object_is_nameless(const struct profile_wait_object *object)
{
    return object->address && object->name == object->recorded_name;
}

/* What the collector saw when it looked at one wait. */
struct profile_wait {
    uint32_t object; /* in `wait_objects` */
    struct thread_id holder;
    bool holder_is_certain;
    int64_t seen_ns, deadline_ns;
    int64_t woke_from_ns, woke_until_ns; /* between which it was woken; 0 if that is unknown */
};

enum mpi_role {
    MPI_ROLE_UNKNOWN,
    MPI_ROLE_NONE,
    MPI_ROLE_CALLER,
    MPI_ROLE_BACKGROUND, /* the library started it; no selection keeps its blocked time */
};

struct profile_thread {
    struct thread_id id;
    uint32_t stream;
    uint32_t process;
    int32_t rank;
    const char *name;          /* its latest */
    int64_t first_ns, last_ns; /* its earliest and latest data */
    ARRAY(struct profile_span) spans;
    uint32_t master; /* the thread whose OpenMP regions it runs, or NO_ID */
    enum mpi_role mpi_role;
};

/* The figures of a process at one moment; see struct process_record. */
struct profile_reading {
    int64_t time_ns;
    int64_t figures[PROCESS_FIGURE_COUNT];
    uint32_t flags;
};

/* One for each life of a pid. Older experiments and imports know it only by its threads. */
struct profile_process {
    int32_t pid, parent_pid; /* the second is 0 if unknown */
    uint32_t stream;
    uint32_t thread;     /* its main one, or else its first; NO_ID if it has none */
    uint32_t program;    /* the location that stands for its program; see `has_programs` */
    const char *name;    /* of its program */
    const char *command; /* its latest command line or title, or NULL */
    int64_t start_ns;    /* if it has readings */
    ARRAY(struct profile_reading) readings; /* in time order */
};

struct profile_stretch {
    int64_t start_ns, stop_ns;
};

struct profile_event {
    int64_t start_ns, stop_ns;
    int64_t value; /* for a timer its running time; for UNITS_REAL the bits of a double */
    uint32_t thread;
    uint32_t flags; /* enum event_flag */
    /* With pauses, where it ran, in its timer's `stretches`. Otherwise the count is 0. */
    uint32_t first_stretch, stretch_count;
};

enum event_form {
    EVENT_FORM_SPAN,  /* the amount is both its length and its value */
    EVENT_FORM_POINT, /* it has no length, and the amount is its value */
    EVENT_FORM_WIDE,  /* the amount is its place in `wide_events` */
};

enum { PACKED_THREAD_BITS = 24, PACKED_FLAG_BITS = 6 };

/* How an event is kept, since there may be tens of millions. Read it with profile_event_at. */
struct packed_event {
    int64_t start_ns;
    uint32_t amount;
    uint32_t thread : PACKED_THREAD_BITS;
    uint32_t flags : PACKED_FLAG_BITS;
    uint32_t form : 2;
};

/* A timer, delta or probe: one for each name, kind and units, over all processes. */
struct profile_timer {
    struct timer_record record;
    ARRAY(struct packed_event) events; /* by start time */
    ARRAY(struct profile_event) wide_events;
    ARRAY(struct profile_stretch) stretches;
};

static inline struct profile_event profile_event_unpack(const struct profile_timer *timer,
                                                        const struct packed_event *event)
{
    if (event->form == EVENT_FORM_WIDE)
        return timer->wide_events.items[event->amount];
    int64_t length_ns = event->form == EVENT_FORM_SPAN ? event->amount : 0;
    return (struct profile_event){event->start_ns, event->start_ns + length_ns, event->amount,
                                  event->thread, event->flags};
}

static inline struct profile_event profile_event_at(const struct profile_timer *timer, size_t index)
{
    return profile_event_unpack(timer, &timer->events.items[index]);
}

/* An arc of gmon.out, between two locations. */
struct profile_calls {
    uint32_t caller, callee;
    uint64_t count;
};

struct profile {
    const char *path;
    struct experiment *experiment; /* NULL for a stream or an import that is opened directly */
    struct symbolizer *symbolizer;
    const struct label_set *labels; /* never NULL */

    ARRAY(struct profile_stream) streams;
    ARRAY(struct profile_object) objects;
    ARRAY(const char *) files;
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_location) locations;
    ARRAY(struct profile_stack) stacks;
    ARRAY(uint8_t) stack_marks; /* by stack: enum stack_mark */
    ARRAY(struct weight) weights;
    struct profile_samples samples;       /* of CPU time */
    ARRAY(struct profile_metric) metrics; /* by enum metric */
    ARRAY(struct profile_thread) threads;
    ARRAY(struct profile_process) processes;
    ARRAY(struct profile_wait) waits;
    ARRAY(struct profile_wait_object) wait_objects;
    ARRAY(struct profile_timer) timers;
    ARRAY(struct profile_calls) calls;
    ARRAY(const char *) notes; /* the collectors' own, and what was found damaged */

    /* Of the experiment as a whole; the first stream's where they can differ. */
    const char *command, *host, *sampler;
    int64_t period_ns;
    int64_t zero_wall_ns; /* 0 if unknown */
    int64_t duration_ns;
    uint32_t traits;        /* enum stream_trait, of any stream */
    uint64_t total_samples; /* of CPU time */
    bool has_estimates;     /* some stack has MARK_ESTIMATED */
    uint64_t counters[COUNTER_COUNT];
    bool has_programs;     /* its processes ran several, and each has a location named for it */
    bool has_mpi;          /* it has ranks, or an MPI library */
    uint32_t worker_count; /* of threads that have a `master` */
    bool recording;
    bool complete; /* false while recording, or if cut short or damaged */

    uint64_t generation;        /* changes when a refresh brings anything but labels */
    uint64_t symbol_generation; /* changes when known locations get other frames */
    uint64_t reloads; /* counts profile_forget_discarded, which also moves on both the above */
    struct repeats *repeats; /* see repeats_of */
    struct profile_loader *loader;
};

struct profile_options {
    bool without_symbols; /* leave locations without frames, for work that needs no names */
    bool native;          /* keep the frames of an interpreter itself around those of its scripts */
    bool fetch_in_background; /* see symbolizer_options */
    /* May be NULL. Segments that overlap no stretch wanted are not read (`total_samples` still
     * counts them). It is called once the profile's labels are loaded. */
    bool (*wanted)(void *context, const struct profile *profile, int64_t first_ns, int64_t last_ns);
    void *context;
};

/* Opens an experiment (with `path` NULL, the newest here) and reads what it holds so far.
 * `options` and `progress` may be NULL. */
struct profile *profile_open(const char *path, const struct profile_options *options,
                             struct progress *progress, struct error *error);
/* Likewise for one that is open, which the profile takes over. */
struct profile *profile_open_experiment(struct experiment *experiment,
                                        const struct profile_options *options,
                                        struct progress *progress, struct error *error);
/* Likewise for a stream in a seekable file, shown as `name`. The profile takes over `fd`. */
struct profile *profile_open_stream(int fd, const char *name, const struct profile_options *options,
                                    struct progress *progress, struct error *error);
void profile_close(struct profile *profile);

/* Whether it is an experiment's own folder, and so can be labelled. */
static inline bool profile_is_folder(const struct profile *profile)
{
    return profile->experiment && !profile->experiment->staging_name;
}

bool profile_has_ranks(const struct profile *profile);
/* The first binary that is no library, or OBJECT_ID_NONE. */
uint32_t profile_program_object(const struct profile *profile);

/* The permissions that a file made from the profile must not give; see file_withheld_mode. */
mode_t profile_withheld_mode(const struct profile *profile);

/* Reads only what is new: data, labels, fetched symbols. Compare the generations to see what came.
 * An interruption through `progress` fails with `system_code` EINTR; the profile stays usable.
 */
bool profile_refresh(struct profile *profile, struct progress *progress, struct error *error);
/* Once --keep has dropped a third of what was read, or any of it and the recording is over, this
 * empties the profile and returns true. The next refresh then reads what is left. Strings, labels
 * and the ids of objects, files, functions, timers and metrics stay valid; selections do not. */
bool profile_forget_discarded(struct profile *profile);
/* The labels alone, as after an edit while the display is frozen. */
bool profile_refresh_labels(struct profile *profile, struct error *error);
/* The earliest time at which samples or spans differ from what they were at `generation`:
 * INT64_MAX if nowhere, 0 if that is too long ago to tell. */
int64_t profile_changed_from_ns(const struct profile *profile, uint64_t generation);
/* The same for samples alone. */
int64_t profile_samples_changed_from_ns(const struct profile *profile, uint64_t generation);

/* The earliest start of an event that has been added since. */
int64_t profile_events_changed_from_ns(const struct profile *profile, uint64_t generation);

/* Whether it was recorded: every profile has the built-in metrics in its table, but not their data.
 */
bool profile_has_metric(const struct profile *profile, enum metric metric);
/* CPU time, or the first metric of a profile that has none. */
enum metric profile_default_metric(const struct profile *profile);
/* By name, or with NULL the default. An unknown name fails with the list of those that there are.
 */
bool profile_find_metric(const struct profile *profile, const char *name, enum metric *metric,
                         struct error *error);

/* For wall time, these are the samples of CPU time. */
static inline const struct profile_samples *profile_samples_of(const struct profile *profile,
                                                               enum metric metric)
{
    return metric < METRIC_BUILTIN_COUNT ? &profile->samples
                                         : &profile->metrics.items[metric].samples;
}

/* The index of the first sample at or after `time_ns`. */
size_t profile_samples_at(const struct profile_samples *samples, int64_t time_ns);

/* The same, among those of CPU time. */
static inline size_t profile_sample_at(const struct profile *profile, int64_t time_ns)
{
    return profile_samples_at(&profile->samples, time_ns);
}

/* The index of the span that holds `time_ns`, or 0 if it precedes them all. */
size_t profile_span_at(const struct profile_thread *thread, int64_t time_ns);

static inline int64_t profile_span_end_ns(const struct profile *profile,
                                          const struct profile_thread *thread, size_t span)
{
    return span + 1 < thread->spans.count ? thread->spans.items[span + 1].start_ns
                                          : profile->streams.items[thread->stream].end_ns;
}

/* By how much a figure rose from one reading to the next, as far as is known. */
static inline int64_t profile_reading_growth(const struct profile_reading *before,
                                             const struct profile_reading *reading,
                                             enum process_figure figure)
{
    return reading->flags & PROCESS_AFTER_GAP
               ? 0
               : MAX(reading->figures[figure] - MAX(before->figures[figure], 0), 0);
}

/* NULL if nothing is known of what the span waits on. */
static inline const struct profile_wait *profile_span_wait(const struct profile *profile,
                                                           const struct profile_span *span)
{
    return span->wait_plus_one ? &profile->waits.items[span->wait_plus_one - 1] : NULL;
}

/* Whether its states come from polling, and not from the scheduler. */
static inline bool profile_is_polled(const struct profile *profile,
                                     const struct profile_thread *thread)
{
    return profile->streams.items[thread->stream].header.traits & STREAM_STATES_ESTIMATED;
}

/* Whether a preempted span lasts from a wake-up until the thread ran. Polling cannot tell. */
static inline bool profile_span_follows_waking(const struct profile *profile,
                                               const struct profile_thread *thread,
                                               const struct profile_span *span)
{
    return span > thread->spans.items && span[-1].state == THREAD_BLOCKED &&
           !profile_is_polled(profile, thread);
}

/* Waits of one class, half an octave of length, stand for one another in estimates. */
enum { PROFILE_WAIT_CLASSES = 128 };
int profile_wait_class(int64_t length_ns);

/* The function whose machine code holds a location: the one that its others are inlined into. */
static inline uint32_t profile_physical_function(const struct profile *profile, uint32_t location)
{
    const struct profile_location *held = &profile->locations.items[location];
    return profile->frames.items[held->first_frame + held->frame_count - 1].function;
}

/* The innermost location of a stack other than STACK_EMPTY. */
static inline const struct profile_location *profile_stack_location(const struct profile *profile,
                                                                    uint32_t stack)
{
    return &profile->locations.items[profile->stacks.items[stack].location];
}

/* Its innermost frame. */
static inline const struct profile_frame *profile_stack_leaf(const struct profile *profile,
                                                             uint32_t stack)
{
    return &profile->frames.items[profile_stack_location(profile, stack)->first_frame];
}
