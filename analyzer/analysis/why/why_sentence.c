#include "analysis/why/why_sentence.h"

#include "analysis/call_site.h"
#include "base/quantity.h"

enum { MOST_CAUSES = 3 };

static const char *stackless_place(const struct why *why, enum time_state state)
{
    if (state == TIME_PREEMPTED)
        return "waiting for a CPU";
    if (state == TIME_BLOCKED)
        return "blocked where no stack was caught";
    if (state == TIME_UNSAMPLED)
        return "running unsampled";
    if (why->by_stack_or_cpu)
        return "outside what the filter keeps";
    if (!(why->profile->traits & STREAM_STATES))
        return "off the CPU";
    return why->many_threads ? "with no recorded thread at work on it"
                             : "outside what was recorded";
}

/* Adds `blocked in fsync under save_page`, `in rehash` and the like. */
static void add_place(struct buffer *out, const struct why *why, const struct why_cause *cause)
{
    if (cause->function == NO_ID) {
        buffer_add_text(out, stackless_place(why, cause->state));
        return;
    }
    if (cause->stack == STACK_KERNEL) {
        buffer_add_text(out, "in the kernel");
        return;
    }
    buffer_add_text(out, cause->state == TIME_BLOCKED  ? "blocked in "
                         : cause->state == TIME_KERNEL ? "in the kernel for "
                                                       : "in ");
    call_site_add_name(out, why->profile, cause->function);
    if (cause->needs_under && cause->under != NO_ID) {
        buffer_add_text(out, " under ");
        call_site_add_name(out, why->profile, cause->under);
    }
}

static void add_cause(struct buffer *out, const struct why *why, const struct why_cause *cause)
{
    buffer_format(out, "%s ", quantity_duration(cause->extra_ns).text);
    add_place(out, why, cause);
    if (cause->slow_count < why->slow_count - why->slow_count / 4)
        buffer_format(out, " (in %s of them)", quantity_count((int64_t)cause->slow_count).text);
}

static void add_subject(struct buffer *out, const struct why *why, bool slow_are_slowest)
{
    if (why->slow_count > 1)
        buffer_format(out, "The %s %s", slow_are_slowest ? "slowest" : "chosen",
                      quantity_count((int64_t)why->slow_count).text);
    else
        buffer_format(out, "Number %zu", (size_t)why->slowest + 1);
    buffer_format(out, " of %s \"%s\" intervals took ", quantity_count((int64_t)why->count).text,
                  instances_name(&why->subject));
}

static size_t add_causes(struct buffer *out, const struct why *why)
{
    size_t count = 0;
    for (size_t i = 0; i < why->causes.count && count < MOST_CAUSES; i++) {
        if (why->causes.items[i].verdict != VERDICT_CAUSE)
            continue;
        buffer_add_text(out, count++ ? ", " : ": ");
        add_cause(out, why, &why->causes.items[i]);
    }
    return count;
}

/* A large difference that is no cause still tells where to look next. */
static void add_lead(struct buffer *out, const struct why *why, bool has_causes)
{
    const struct why_cause *lead = why->causes.items, *end = lead + why->causes.count;
    while (lead < end && lead->verdict == VERDICT_CAUSE)
        lead++;
    if (lead == end || lead->verdict == VERDICT_BACKGROUND || lead->extra_ns < why->gap_ns / 4 ||
        lead->extra_ns <= why->oversampled_ns)
        return;
    buffer_add_text(out, has_causes ? " There is also " : " The largest difference is ");
    add_cause(out, why, lead);
    if (lead->verdict == VERDICT_ORDINARY)
        buffer_add_text(out, ", as is to be expected of the longer ones.");
    else if (lead->verdict == VERDICT_NOISE)
        buffer_add_text(out, ", which may be chance.");
    else
        buffer_add_text(out, ".");
}

char *why_sentence_write(const struct why *why, bool slow_are_slowest)
{
    struct buffer out = {0};
    add_subject(&out, why, slow_are_slowest);
    if (why->gap_ns <= 0) {
        buffer_format(&out, "no longer than the typical %s.",
                      quantity_duration(why->typical_ns).text);
        return buffer_take(&out);
    }
    buffer_format(&out, "%s longer than the typical %s", quantity_duration(why->gap_ns).text,
                  quantity_duration(why->typical_ns).text);
    bool has_causes = add_causes(&out, why) > 0;
    buffer_add_text(&out, has_causes ? "." : ", and no cause stands out.");
    add_lead(&out, why, has_causes);
    return buffer_take(&out);
}
