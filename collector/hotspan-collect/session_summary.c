/* The lines that a recording ends with. */
#include <string.h>

#include "base/file.h"
#include "base/quantity.h"
#include "hotspan-collect/job_totals.h"
#include "hotspan-collect/session.h"
#include "proc/command_line.h"

/* With fewer, percentages are off by several points. */
enum { FEW_SAMPLES = 100 };
enum { NOTABLE_BYTES = 1 << 20 };

static void add_count(struct buffer *text, const char *before, uint64_t count, const char *noun)
{
    buffer_format(text, "%s%s %s%s", before, quantity_count((int64_t)count).text, noun,
                  count == 1 ? "" : "s");
}

static void add_figures(const struct recording_session *session, const struct job_totals *totals,
                        struct buffer *text)
{
    if (session->job.present)
        add_count(text, "", totals->ranks, "rank");
    add_count(text, session->job.present ? ": " : "", totals->samples, "sample");
    if (totals->events)
        add_count(text, " and ", totals->events, "timer event");
    if (session->request->repeats)
        add_count(text, " from ", (uint64_t)session->runs, "run");
    buffer_format(text, " in %s, %s lost, %s truncated",
                  quantity_duration(totals->duration_ns).text,
                  quantity_count((int64_t)totals->counters[COUNTER_LOST_SAMPLES]).text,
                  quantity_count((int64_t)totals->truncated).text);
    if (totals->counters[COUNTER_DROPPED_EVENTS])
        add_count(text, ", ", totals->counters[COUNTER_DROPPED_EVENTS], "dropped timer event");
    if (totals->counters[COUNTER_MISSED_PROCESSES])
        buffer_format(text, ", %s of the processes missed",
                      quantity_count((int64_t)totals->counters[COUNTER_MISSED_PROCESSES]).text);
    const struct destination *destination = &session->destination;
    buffer_format(text, "; %s %s%s", quantity_size(totals->bytes).text,
                  destination->experiment ? "in " : "streamed",
                  destination->experiment ? destination_name(destination) : "");
}

/* Says what took the space, where that was not the samples. */
static void add_archive(const struct destination *destination, struct buffer *text)
{
    int64_t bytes = archive_bytes(destination->archive);
    if (bytes < NOTABLE_BYTES || bytes < destination_bytes(destination) / 2)
        return;
    struct archive_summary archived = archive_summarize(destination->archive);
    buffer_format(text, "\n%s of that is ", quantity_size(bytes).text);
    if (archived.count > 1)
        buffer_format(text, "%zu archived binaries, the largest %s (%s)", archived.count,
                      file_base_name(archived.largest_path),
                      quantity_size(archived.largest_bytes).text);
    else
        buffer_format(text, "the archived %s", file_base_name(archived.largest_path));
    buffer_add_text(text, "; --archive none copies no binaries");
}

static void add_advice(const struct recording_session *session, const struct job_totals *totals,
                       struct buffer *text)
{
    const struct record_request *request = session->request;
    if (totals->counters[COUNTER_LOST_SAMPLES] > totals->samples / 100)
        buffer_add_text(text, "\nthe collector fell behind; try a lower -F");
    else if (!totals->samples && recorder_paused(session->recorder))
        buffer_format(text, "\nsampling was still waiting for %s",
                      request->delay_ns && !request->paused ? "the end of --delay"
                      : request->toggle_signal
                          ? "the --toggle-signal"
                          : "the program's hotspan_resume; see also --toggle-signal");
    else if (totals->samples < FEW_SAMPLES && !totals->events && !session->job.present)
        buffer_format(text,
                      "\nwith so few samples the percentages are rough; try a higher -F, or %s",
                      !request->command  ? "record for longer"
                      : request->repeats ? "more runs"
                                         : "--repeat");
    struct buffer next = {0};
    if (session->destination.experiment) {
        const char *name = destination_name(&session->destination);
        buffer_add_text(&next, *name == '-' ? "hotspan view --" : "hotspan view");
        command_line_add_word(&next, name);
    } else {
        buffer_add_text(&next, "hotspan import FILE -o EXP");
    }
    buffer_format(text, "\nnext: %s", buffer_text(&next));
    buffer_free(&next);
}

void session_summarize(struct recording_session *session, bool succeeded)
{
    struct destination *destination = &session->destination;
    const struct stream_totals *own = stream_writer_totals(recorder_writer(session->recorder));
    struct job_totals totals = {1,
                                own->samples,
                                own->truncated,
                                own->events,
                                .duration_ns =
                                    recorder_reached_ns(session->recorder) - session->zero_ns,
                                .bytes = destination_bytes(destination)};
    memcpy(totals.counters, own->counters, sizeof totals.counters);
    if (session->job.present) {
        owner_enter(&destination->owner);
        bool is_last = job_totals_add(destination->experiment, session->job.size, &totals);
        owner_leave(&destination->owner);
        succeeded &= is_last;
    }
    if (!succeeded)
        return;
    struct buffer text = {0};
    add_figures(session, &totals, &text);
    add_archive(destination, &text);
    add_advice(session, &totals, &text);
    session_notice(session, "%s", buffer_text(&text));
    buffer_free(&text);
}
