/* The part of selection.h that clips threads' spans. */
#include "base/quantity.h"
#include "query/evaluate.h"
#include "query/selection_state.h"

void selection_each_span(const struct selection *selection, uint32_t id, int64_t start_ns,
                         int64_t stop_ns,
                         void (*visit)(void *context, const struct span_piece *piece),
                         void *context)
{
    const struct profile *profile = selection->profile;
    const struct profile_thread *thread = &profile->threads.items[id];
    bool kept = false;
    int64_t until_ns = INT64_MIN; /* how long `kept` holds */
    for (size_t at = profile_span_at(thread, start_ns);
         selection->state->bound && at < thread->spans.count &&
         thread->spans.items[at].start_ns < stop_ns;
         at++) {
        const struct profile_span *span = &thread->spans.items[at];
        struct span_piece piece = {
            MAX(span->start_ns, start_ns), 0, id, span->stack, span->state, span};
        int64_t end_ns = MIN(profile_span_end_ns(profile, thread, at), stop_ns);
        if (span->state == THREAD_BLOCKED && thread->mpi_role == MPI_ROLE_BACKGROUND)
            continue;
        if (selection->by_stack_or_cpu)
            until_ns = INT64_MIN;
        for (; span->state != THREAD_ABSENT && piece.start_ns < end_ns;
             piece.start_ns = piece.stop_ns) {
            if (piece.start_ns >= until_ns)
                kept = evaluate_moment(&selection->state->binding, id, span->stack, piece.start_ns,
                                       &until_ns) == VERDICT_YES;
            piece.stop_ns = MIN(end_ns, until_ns);
            if (kept)
                visit(context, &piece);
        }
    }
}

static void add_wait(void *context, const struct span_piece *piece)
{
    int64_t *wait_ns = context;
    if (piece->state != THREAD_RUNNING)
        wait_ns[piece->stack] =
            MIN(wait_ns[piece->stack] + (piece->stop_ns - piece->start_ns), QUANTITY_MAX_NS);
}

const int64_t *selection_wait_ns(const struct selection *selection)
{
    struct selection_state *state = selection->state;
    if (!state->wait_ns.count) {
        array_resize(&state->wait_ns, selection->stacks.count);
        for (uint32_t id = 0; id < selection->threads.count; id++)
            selection_each_span(selection, id, 0, INT64_MAX, add_wait, state->wait_ns.items);
    }
    return state->wait_ns.items;
}
