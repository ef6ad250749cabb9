#include "sampler/perf/open_calls.h"

enum { MAX_OPEN_CALLS = 1 << 16 };

static void drop_below(struct open_calls *calls, uint64_t sp, uint64_t *unmatched)
{
    for (; calls->count && array_last(calls)->entry.sp < sp; calls->count--)
        *unmatched += array_last(calls)->timed;
}

void open_calls_drop(struct open_calls *calls, uint64_t *unmatched)
{
    for (; calls->count; calls->count--)
        *unmatched += array_last(calls)->timed;
}

void open_calls_enter(struct open_calls *calls, const struct open_call *call, uint64_t *unmatched)
{
    drop_below(calls, call->entry.sp, unmatched);
    const struct call_point *last = calls->count ? &array_last(calls)->entry : NULL;
    /* One copy of the function has jumped to another. */
    if (last && last->sp == call->entry.sp && last->top == call->entry.top &&
        last->address != call->entry.address)
        return;
    drop_below(calls, call->entry.sp + 1, unmatched);
    if (calls->count < MAX_OPEN_CALLS)
        array_push(calls, *call);
    else
        *unmatched += call->timed;
}

bool open_calls_leave(struct open_calls *calls, const struct call_point *point, bool returned,
                      int64_t *start_ns, uint64_t *unmatched)
{
    uint64_t sp = point->sp - (returned ? point->word_bytes : 0);
    drop_below(calls, sp, unmatched);
    const struct open_call *call = calls->count ? array_last(calls) : NULL;
    if (!call || call->entry.sp != sp ||
        call->entry.top != (returned ? point->address : point->top))
        return false;
    calls->count--;
    *start_ns = call->entry.time_ns;
    return call->timed;
}
