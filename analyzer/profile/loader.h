/* Inside this folder: what it takes to grow a profile, kept between refreshes. */
#pragma once

#include <errno.h>
#include <string.h>

#include "experiment/catalog.h"
#include "experiment/stream_reader.h"
#include "profile/name_match.h"
#include "profile/profile.h"

enum { CHANGES_REMEMBERED = 64 };

/* A stretch of a paused timer that waits for its total. */
struct loose_stretch {
    struct profile_stretch stretch;
    uint32_t earlier; /* of the same timer and thread, or NO_ID */
};

struct wake_latency {
    uint32_t thread;
    int64_t from_ns, until_ns, ns;
};

/* How far a thread's preemptions have been given stacks. */
struct preemption_cursor {
    size_t span;
    uint32_t stack; /* of its last sample, or STACK_EMPTY */
};

/* The earliest times that a refresh touched. */
struct profile_change {
    int64_t samples_ns;
    int64_t spans_ns;
    int64_t events_ns;
};

struct profile_loader {
    struct profile_options options;
    struct label_reader *label_reader;
    size_t damaged_labels;
    struct catalog catalog; /* also holds the profile's other strings */
    struct string_pool stream_names;
    ARRAY(struct stream_loader *) streams;
    struct string_pool recorded_notes;
    int64_t cpu_ns;       /* of all samples */
    int64_t other_values; /* of all other metrics together */

    /* tables.c */
    struct hash_index location_index, stack_index, weight_index, thread_index, function_index;
    ARRAY(uint16_t) stack_depths;
    struct string_pool file_names;
    struct string_pool metric_names; /* of those that are not built in */
    struct id_map estimated_stacks;  /* by the stack whose twin each is */

    /* processes.c */
    struct id_map latest_processes; /* by stream and pid */

    /* names.c */
    size_t named_locations, settled_stacks;
    bool has_shared_code;
    struct id_map variant_ids; /* by location and function */

    /* openmp.c */
    struct openmp *openmp; /* NULL until a runtime is met */
    size_t functions_without_openmp;

    /* mpi.c */
    ARRAY(bool) mpi_locations;
    size_t mpi_marked_stacks;

    /* waits.c */
    struct hash_index wait_object_index;
    size_t named_wait_objects;
    ARRAY(struct wake_latency) latencies;               /* of the refresh under way */
    ARRAY(struct preemption_cursor) preemption_cursors; /* by thread */

    /* time_order.c */
    ARRAY(size_t) ordered_events; /* by timer */
    ARRAY(struct loose_stretch) loose_stretches;
    struct id_map last_loose_stretch; /* by timer and thread */

    struct profile_change change;                      /* in the refresh under way */
    struct profile_change changes[CHANGES_REMEMBERED]; /* by generation */
};

static inline void loader_note_span_change(struct profile *profile, int64_t time_ns)
{
    profile->loader->change.spans_ns = MIN(profile->loader->change.spans_ns, time_ns);
}

static inline bool loader_interrupted(struct error *error)
{
    error_set(error, "interrupted");
    error->system_code = EINTR;
    return false;
}

static inline bool loader_is_libc(const char *object_name)
{
    return name_has_prefix(object_name, ANY_OF("libc.", "libc-", "libpthread", "ld-musl"));
}
