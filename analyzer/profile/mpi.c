#include "profile/mpi.h"

#include <string.h>

static const char *const libraries[] = {"libmpi.",   "libmpi_",     "libmpich",    "libmpifort",
                                        "libmpicxx", "libopen-pal", "libopen-rte", "libpmix",
                                        "mca_",      NULL};
/* A program may also call these itself, but only MPI has them start threads. */
static const char *const transports[] = {"libucs.", "libuct.", "libfabric.", "libpsm", NULL};

static bool begins_with(const char *text, const char *const prefixes[])
{
    while (*prefixes && strncmp(text, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

bool mpi_is_loaded(const struct profile *profile)
{
    array_each (object, &profile->objects)
        if (begins_with(object->name, libraries))
            return true;
    return false;
}

/* The library tells after a tail call or with no symbols, and the name in a static program. */
static bool is_mpi(const struct profile *profile, const struct profile_location *location)
{
    static const char *const calls[] = {"MPI_", "PMPI_", NULL};
    uint32_t function =
        profile->frames.items[location->first_frame + location->frame_count - 1].function;
    return begins_with(profile->objects.items[location->object].name, libraries) ||
           begins_with(profile->functions.items[function].name, calls);
}

static void mark_stacks(struct profile *profile)
{
    struct profile_loader *loader = profile->loader;
    for (size_t id = loader->mpi_locations.count; id < profile->locations.count; id++)
        array_push(&loader->mpi_locations, is_mpi(profile, &profile->locations.items[id]));
    uint8_t *marks = profile->stack_marks.items;
    for (size_t id = MAX(loader->mpi_marked_stacks, ROOT_COUNT); id < profile->stacks.count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        if (marks[stack.parent] & MARK_MPI || loader->mpi_locations.items[stack.location])
            marks[id] |= MARK_MPI;
    }
    loader->mpi_marked_stacks = profile->stacks.count;
}

/* Whether the outermost frame that is not the C library's is the MPI library's. */
static bool starts_in_library(const struct profile *profile, uint32_t stack)
{
    static const char *const libc[] = {"libc.", "libc-", "libpthread", NULL};
    const char *outermost = "";
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].parent) {
        const char *object =
            profile->objects.items[profile_stack_location(profile, stack)->object].name;
        outermost = begins_with(object, libc) ? outermost : object;
    }
    return begins_with(outermost, libraries) || begins_with(outermost, transports);
}

static void find_role(struct profile *profile, struct profile_thread *thread, uint32_t stack)
{
    uint8_t marks = profile->stack_marks.items[stack];
    if (stack < ROOT_COUNT || marks & MARK_TRUNCATED || thread->mpi_role >= MPI_ROLE_CALLER)
        return;
    if (thread->mpi_role == MPI_ROLE_UNKNOWN)
        thread->mpi_role = thread->id.tid != thread->id.pid && starts_in_library(profile, stack)
                               ? MPI_ROLE_BACKGROUND
                               : MPI_ROLE_NONE;
    if (thread->mpi_role == MPI_ROLE_NONE && marks & MARK_MPI)
        thread->mpi_role = MPI_ROLE_CALLER;
}

void mpi_settle(struct profile *profile)
{
    if (!profile_has_ranks(profile) && !mpi_is_loaded(profile))
        return;
    mark_stacks(profile);
    const struct profile_change *change = &profile->loader->change;
    int64_t from_ns = profile->has_mpi ? MIN(change->samples_ns, change->spans_ns) : 0;
    profile->has_mpi = true;
    const struct profile_samples *samples = &profile->samples;
    for (size_t i = profile_sample_at(profile, from_ns); i < samples->count; i++)
        find_role(profile, &profile->threads.items[samples->thread[i]], samples->stack[i]);
    array_each (thread, &profile->threads)
        for (size_t i = profile_span_at(thread, from_ns); i < thread->spans.count; i++)
            find_role(profile, thread, thread->spans.items[i].stack);
}
