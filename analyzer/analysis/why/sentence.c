/* Puts the answer into a sentence that can be pasted into a bug report. */
#include <string.h>

#include "analysis/why/steps.h"
#include "base/quantity.h"

enum { MOST_CAUSES = 3, LONGEST_TEXT_BYTES = 100 };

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
static void add_place(struct buffer *out, const struct why *why, const struct why_row *row)
{
    if (row->function == NO_ID) {
        buffer_add_text(out, stackless_place(why, row->state));
        return;
    }
    if (row->stack == STACK_KERNEL) {
        buffer_add_text(out, "in the kernel");
        return;
    }
    if (row->state == TIME_BLOCKED) {
        wait_add_sentence(out, why->profile,
                          &(struct wait_site){row->function, row->under, row->purpose}, &row->wait);
        return;
    }
    buffer_add_text(out, row->state == TIME_KERNEL ? "in the kernel for " : "in ");
    call_site_add_name(out, why->profile, row->function);
    if (row->needs_under && row->under != NO_ID) {
        buffer_add_text(out, " under ");
        call_site_add_name(out, why->profile, row->under);
    }
}

static void add_row(struct buffer *out, const struct why *why, const struct why_row *row)
{
    buffer_format(out, "%s ", quantity_duration(row->extra_ns).text);
    add_place(out, why, row);
    if (row->slow_count < why->slow_count - why->slow_count / 4)
        buffer_format(out, " (in %s of them)", quantity_count((int64_t)row->slow_count).text);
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
    const char *separator = ": ";
    for (size_t i = 0; i < why->rows.count && count < MOST_CAUSES; i++) {
        const struct why_row *row = &why->rows.items[i];
        if (row->outcome != WHY_CAUSE || (row->is_relayed && count))
            continue;
        buffer_add_text(out, separator);
        add_row(out, why, row);
        separator = row->wait.holder_count ? "; " : ", ";
        count++;
    }
    return count;
}

/* A large difference that is no cause still tells where to look next. */
static void add_lead(struct buffer *out, const struct why *why, bool has_causes)
{
    const struct why_row *lead = why->rows.items, *end = lead + why->rows.count;
    while (lead < end && lead->outcome == WHY_CAUSE)
        lead++;
    if (lead == end || lead->outcome == WHY_BACKGROUND || lead->extra_ns < why->gap_ns / 4 ||
        lead->extra_ns <= why->oversampled_ns)
        return;
    buffer_add_text(out, has_causes ? " There is also " : " The largest difference is ");
    add_row(out, why, lead);
    if (lead->outcome == WHY_ORDINARY)
        buffer_add_text(out, ", as is to be expected of the longer ones.");
    else if (lead->outcome == WHY_NOISE)
        buffer_add_text(out, ", which may be chance.");
    else
        buffer_add_text(out, ".");
}

/* Background that could fill the gap may be the cause after all, but nothing ties it to it. */
static void add_doubt(struct buffer *out, const struct why *why)
{
    const struct why_row *row = why->rows.items, *end = row + why->rows.count;
    while (row < end && row->outcome != WHY_BACKGROUND)
        row++;
    if (row < end && row->extra_ns >= why->gap_ns / 4)
        buffer_format(out,
                      " The cause cannot be known: several threads do the same at other times, and "
                      "nothing tells which of them served an interval. %s",
                      why->subject.label ? "Log each interval's tid, or filter on a thread."
                                         : "Time the work on the thread that does it.");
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
    if (!has_causes)
        add_doubt(&out, why);
    return buffer_take(&out);
}

/* A text marks the slow intervals if it has a quarter of their time, and is at least twice as
 * common among them as among the typical ones, by three standard errors or more. */
static bool marks_the_slow(const struct why *why, const struct why_text *text)
{
    double slow = (double)why->slow_count, typical = (double)why->typical_count;
    double slow_share = (double)text->slow_count / slow;
    double typical_share = (double)text->typical_count / typical;
    double share = (double)(text->slow_count + text->typical_count) / (slow + typical);
    double variance = share * (1 - share) * (1 / slow + 1 / typical);
    return text->slow_count > 1 && 4 * text->slow_ns >= slow * (double)why->slow_ns &&
           slow_share >= 2 * typical_share &&
           (slow_share - typical_share) * (slow_share - typical_share) >= 9 * variance;
}

void why_sentence_add_texts(struct why *why)
{
    struct buffer out = {0};
    size_t count = 0, typical_count = 0;
    buffer_add_text(&out, why->sentence);
    array_each (text, &why->texts) {
        if (why->gap_ns <= 0 || !why->typical_count || !marks_the_slow(why, text))
            continue;
        size_t length = strlen(text->text), shown = MIN(length, LONGEST_TEXT_BYTES);
        while (shown && (text->text[shown] & 0xc0) == 0x80)
            shown--;
        text->marks_slow = true;
        typical_count += text->typical_count;
        buffer_format(&out, "%s %s %s\"%.*s%s\"", count ? " and" : " Of the slow ones,",
                      quantity_count((int64_t)text->slow_count).text, count ? "" : "are ",
                      (int)shown, text->text, shown < length ? "..." : "");
        count++;
    }
    if (count)
        buffer_format(&out, ", against %s of the %s typical.",
                      typical_count ? quantity_count((int64_t)typical_count).text : "none",
                      quantity_count((int64_t)why->typical_count).text);
    free(why->sentence);
    why->sentence = buffer_take(&out);
}
