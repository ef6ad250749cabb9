#include "profile/mpi.h"

#include <string.h>

#include "base/clock.h"
#include "base/search.h"
#include "profile/waits.h"

/* The scheduler gives a thread far longer than this, so one that leaves so soon has yielded. */
#define BRIEF_RUN_NS (150 * NS_PER_US)
/* While recording, how old a sample may be to stand for a yield. */
#define MEMORY_NS (5 * NS_PER_SECOND)

static const char *const libraries[] = {"libmpi.",   "libmpi_",     "libmpich",    "libmpifort",
                                        "libmpicxx", "libopen-pal", "libopen-rte", "libpmix",
                                        "mca_",      NULL};
/* A program may also call these itself, but only MPI has them start threads. */
static const char *const transports[] = {"libucs.", "libuct.", "libfabric.", "libpsm", NULL};

bool mpi_is_loaded(const struct profile *profile)
{
    array_each (object, &profile->objects)
        if (name_has_prefix(object->name, libraries))
            return true;
    return false;
}

/* The library tells after a tail call or with no symbols, and the name in a static program. */
static bool is_mpi(const struct profile *profile, uint32_t location)
{
    uint32_t object = profile->locations.items[location].object;
    uint32_t function = profile_physical_function(profile, location);
    return name_has_prefix(profile->objects.items[object].name, libraries) ||
           name_has_prefix(profile->functions.items[function].name, ANY_OF("MPI_", "PMPI_"));
}

static void mark_stacks(struct profile *profile)
{
    struct profile_loader *loader = profile->loader;
    for (size_t id = loader->mpi_locations.count; id < profile->locations.count; id++)
        array_push(&loader->mpi_locations, is_mpi(profile, (uint32_t)id));
    uint8_t *marks = profile->stack_marks.items;
    for (size_t id = MAX(loader->mpi_marked_stacks, ROOT_COUNT); id < profile->stacks.count; id++) {
        struct profile_stack stack = profile->stacks.items[id];
        if (marks[stack.parent] & MARK_MPI || loader->mpi_locations.items[stack.location])
            marks[id] |= MARK_MPI;
    }
    loader->mpi_marked_stacks = profile->stacks.count;
}

/* The object of the outermost frame that is not the C library's. */
static const char *outermost_object(const struct profile *profile, uint32_t stack)
{
    const char *outermost = "";
    for (; stack >= ROOT_COUNT; stack = profile->stacks.items[stack].parent) {
        const char *object =
            profile->objects.items[profile_stack_location(profile, stack)->object].name;
        outermost = loader_is_libc(object) ? outermost : object;
    }
    return outermost;
}

/* A transport's thread may never have a whole stack, so a truncated one counts until there is. */
static void find_role(struct profile *profile, struct profile_thread *thread, uint32_t stack)
{
    uint8_t marks = profile->stack_marks.items[stack];
    if (stack < ROOT_COUNT || thread->mpi_role == MPI_ROLE_CALLER)
        return;
    if (thread->mpi_role != MPI_ROLE_NONE) {
        const char *object =
            thread->id.tid == thread->id.pid ? "" : outermost_object(profile, stack);
        if (name_has_prefix(object, transports) ||
            (!(marks & MARK_TRUNCATED) && name_has_prefix(object, libraries)))
            thread->mpi_role = MPI_ROLE_BACKGROUND;
        else if (!(marks & MARK_TRUNCATED))
            thread->mpi_role = MPI_ROLE_NONE;
    }
    if (thread->mpi_role == MPI_ROLE_NONE && marks & MARK_MPI)
        thread->mpi_role = MPI_ROLE_CALLER;
}

struct sample_list {
    ARRAY_OF(size_t);
    bool yields; /* one of them is in sched_yield */
};

static uint32_t user_part(const struct profile *profile, uint32_t stack)
{
    while (profile->stack_marks.items[stack] & MARK_KERNEL)
        stack = profile->stacks.items[stack].parent;
    return stack;
}

/* Whether that span is a brief run between two spells of waiting for a CPU. */
static bool is_one_poll(const struct profile_thread *thread, size_t span)
{
    const struct profile_span *spans = thread->spans.items;
    return span && span < thread->spans.count - 1 && spans[span].state == THREAD_RUNNING &&
           spans[span - 1].state == THREAD_PREEMPTED && spans[span + 1].state == THREAD_PREEMPTED &&
           spans[span + 1].start_ns - spans[span].start_ns < BRIEF_RUN_NS;
}

/* The kernel reports a yield as a preemption, which waits.c places at the nearest sample. But a
 * rank that polls and yields uses almost no CPU, so that sample is mostly in the computing before
 * or after. Its polls give it away, and the time around each goes to the nearest sample that is in
 * MPI. */
static void place_yields(struct profile *profile, struct profile_thread *thread,
                         const struct sample_list *in_mpi, int64_t from_ns)
{
    const struct profile_samples *samples = &profile->samples;
    size_t first = profile_span_at(thread, from_ns);
    for (size_t i = first - MIN(first, 2); i < thread->spans.count; i++) {
        struct profile_span *span = &thread->spans.items[i];
        uint8_t marks = profile->stack_marks.items[span->stack];
        bool is_known =
            span->stack != STACK_EMPTY && (marks & MARK_MPI || !(marks & MARK_ESTIMATED));
        if (is_known || !(is_one_poll(thread, i - 1) || is_one_poll(thread, i + 1)))
            continue;
        size_t at = search_first(j, in_mpi->count - 1,
                                 samples->time_ns[in_mpi->items[j]] >= span->start_ns);
        if (at && span->start_ns - samples->time_ns[in_mpi->items[at - 1]] <
                      samples->time_ns[in_mpi->items[at]] - span->start_ns)
            at--;
        span->stack = waits_estimate_from_sample(profile, samples->stack[in_mpi->items[at]]);
        loader_note_span_change(profile, span->start_ns);
    }
}

static void find_yields(struct profile *profile, int64_t from_ns)
{
    const struct profile_samples *samples = &profile->samples;
    struct sample_list *lists = memory_zeroed(profile->threads.count + 1, sizeof *lists);
    for (size_t i = profile_sample_at(profile, from_ns - MEMORY_NS); i < samples->count; i++) {
        uint32_t stack = user_part(profile, samples->stack[i]);
        if (!(profile->stack_marks.items[stack] & MARK_MPI))
            continue;
        struct sample_list *list = &lists[samples->thread[i]];
        array_push(list, i);
        list->yields =
            list->yields ||
            strstr(profile->functions.items[profile_stack_leaf(profile, stack)->function].name,
                   "sched_yield");
    }
    for (size_t id = 0; id < profile->threads.count; id++) {
        if (lists[id].yields)
            place_yields(profile, &profile->threads.items[id], &lists[id], from_ns);
        array_free(&lists[id]);
    }
    free(lists);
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
    find_yields(profile, from_ns);
    mark_stacks(profile);
}
