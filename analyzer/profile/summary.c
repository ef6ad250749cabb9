#include "profile/summary.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "profile/stream_loader.h"

/* Takes over `text`. */
static void add_note(struct profile *profile, char *text)
{
    array_push(&profile->notes, catalog_text(&profile->loader->catalog, text));
    free(text);
}

static const char *count_text(struct quantity_text *room, uint64_t count)
{
    *room = quantity_count((int64_t)count);
    return room->text;
}

static void note_damage(struct profile *profile, const struct stream_account *sum)
{
    struct quantity_text count;
    struct buffer text = {0};
    buffer_format(&text, "The experiment is damaged in %s place%s",
                  count_text(&count, sum->damaged_places), sum->damaged_places == 1 ? "" : "s");
    buffer_format(&text, ": %s samples are missing", count_text(&count, sum->missing_samples));
    if (sum->stackless_samples)
        buffer_format(&text, ", %s more have lost their stacks and count as [truncated]",
                      count_text(&count, sum->stackless_samples));
    if (sum->nameless_events)
        buffer_format(&text, ", %s timer events have lost their names and are left out",
                      count_text(&count, sum->nameless_events));
    buffer_add_text(&text, ".");
    add_note(profile, buffer_take(&text));
}

static void add_account(struct stream_account *sum, struct stream_account one)
{
    sum->recording |= one.recording;
    sum->ended &= one.ended || one.recording;
    sum->cut_short |= one.cut_short;
    sum->samples += one.samples;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        sum->counters[i] += one.counters[i];
    sum->damaged_places += one.damaged_places;
    sum->missing_samples += one.missing_samples;
    sum->stackless_samples += one.stackless_samples;
    sum->nameless_events += one.nameless_events;
    sum->sequel_offset = MAX(sum->sequel_offset, one.sequel_offset);
}

static void describe_streams(struct profile *profile)
{
    const struct stream_header *first = NULL;
    array_each (stream, &profile->streams) {
        /* A rank that ran unrecorded says little about the others. */
        if (!first || (!first->period_ns && stream->header.period_ns))
            first = &stream->header;
        profile->traits |= stream->header.traits;
        profile->duration_ns = MAX(profile->duration_ns, stream->end_ns);
    }
    profile->command = first ? first->command : "";
    profile->host = first ? first->host : "";
    profile->sampler = first ? first->sampler : "unknown";
    profile->period_ns = first ? first->period_ns : 0;
    profile->zero_wall_ns = profile->experiment ? profile->experiment->zero.wall_ns
                            : first             ? first->zero.wall_ns
                                                : 0;
    array_each (thread, &profile->threads)
        thread->first_ns = MIN(thread->first_ns, profile->duration_ns);
}

/* Where the first stream without an end breaks off, to the millisecond. */
static int64_t whole_until_ns(const struct profile *profile)
{
    int64_t until_ns = profile->duration_ns;
    array_each (stream, &profile->streams)
        if (!stream->complete && !stream->recording)
            until_ns = MIN(until_ns, stream->end_ns);
    return until_ns - until_ns % NS_PER_MS;
}

void summary_update(struct profile *profile)
{
    struct profile_loader *loader = profile->loader;
    describe_streams(profile);
    struct stream_account sum = {.ended = loader->streams.count > 0};
    array_each (stream, &loader->streams)
        add_account(&sum, stream_loader_account(*stream));
    profile->total_samples = sum.samples;
    for (enum metric metric = METRIC_CPU; metric < METRIC_BUILTIN_COUNT; metric++)
        profile->metrics.items[metric].total_samples = sum.samples;
    memcpy(profile->counters, sum.counters, sizeof sum.counters);
    profile->recording = sum.recording;
    profile->complete = sum.ended && !sum.recording && !sum.cut_short && !sum.damaged_places;

    profile->notes.count = 0;
    if (sum.damaged_places)
        note_damage(profile, &sum);
    if (!sum.ended)
        add_note(profile, memory_format("The recording is incomplete: its collector was killed or "
                                        "its file was cut, and whatever came after %s is missing.",
                                        quantity_time(whole_until_ns(profile)).text));
    else if (sum.cut_short)
        add_note(profile, memory_string("The recording is incomplete: an error ended it early, "
                                        "or it is a copy of one that was not whole."));
    if (sum.sequel_offset)
        add_note(
            profile,
            memory_format("A log that is out of order in its file is left out; `tail -c +%" PRId64
                          " LOG >OTHER` gives it a file of its own.",
                          sum.sequel_offset + 1));
    if (loader->damaged_labels)
        add_note(profile,
                 memory_format("The label journal is damaged: %zu of its records are left out.",
                               loader->damaged_labels));
    array_each (note, &loader->recorded_notes.strings)
        array_push(&profile->notes, *note);
}
