/* speedscope's JSON: a sampled profile for each thread, then an evented one for each label. */
#include <inttypes.h>

#include "analysis/fold.h"
#include "analysis/thread_time.h"
#include "output/export/export.h"
#include "output/json_text.h"

/* Neighbours with the same stack are one entry. */
struct speedscope_entry {
    uint32_t stack;
    int64_t value;
};

struct thread_profile {
    const struct profile *profile;
    enum metric metric;
    const uint32_t *next, *end; /* its samples that are yet to be entered */
    ARRAY(struct speedscope_entry) entries;
    int64_t total;
};

/* Frames are the profile's functions, then the one for unplaced waits, then the labels. */
static size_t unplaced_frame(const struct profile *profile)
{
    return profile->functions.count;
}

static void write_frames(const struct profile *profile, FILE *out)
{
    array_each (function, &profile->functions) {
        json_text_write(out, "{\"name\":", function->name);
        json_text_write(out, ",\"file\":",
                        function->file != NO_ID ? profile->files.items[function->file]
                                                : profile->objects.items[function->object].name);
        fprintf(out, function->line ? ",\"line\":%u},\n" : "},\n", function->line);
    }
    json_text_write(out, "{\"name\":", function_name(profile, FUNCTION_UNPLACED));
    array_each (label, profile->labels)
        json_text_write(out, "},\n{\"name\":", label->name);
    fputs("}", out);
}

static void enter(struct thread_profile *thread, uint32_t stack, int64_t value)
{
    if (!thread->entries.count || array_last(&thread->entries)->stack != stack)
        array_push(&thread->entries, (struct speedscope_entry){stack});
    array_last(&thread->entries)->value += value;
    thread->total += value;
}

static void enter_samples_before(struct thread_profile *thread, int64_t time_ns)
{
    const struct profile_samples *samples = profile_samples_of(thread->profile, thread->metric);
    for (; thread->next < thread->end && samples->time_ns[*thread->next] < time_ns; thread->next++)
        enter(thread, samples->stack[*thread->next],
              thread->profile->weights.items[samples->weight[*thread->next]].value);
}

static void enter_wait(void *context, const struct span_piece *piece)
{
    if (piece->state == THREAD_RUNNING)
        return;
    enter_samples_before(context, piece->start_ns);
    enter(context, piece->stack, piece->stop_ns - piece->start_ns);
}

static void write_entries(const struct thread_profile *thread, FILE *out)
{
    struct function_list path = {0};
    const struct profile_metric *metric = &thread->profile->metrics.items[thread->metric];
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRId64 ",\"samples\":[",
            metric->units == UNITS_COUNT ? "none" : metric->record.unit, thread->total);
    array_each (entry, &thread->entries) {
        fputs(entry == thread->entries.items ? "[" : ",\n[", out);
        if (entry->stack == STACK_EMPTY) {
            fprintf(out, "%zu]", unplaced_frame(thread->profile));
            continue;
        }
        fold_stack_path(thread->profile, entry->stack, &path);
        array_each (function, &path)
            fprintf(out, function == path.items ? "%u" : ",%u", *function);
        fputc(']', out);
    }
    fputs("],\"weights\":[", out);
    array_each (entry, &thread->entries)
        fprintf(out, entry == thread->entries.items ? "%" PRId64 : ",%" PRId64, entry->value);
    fputs("]}", out);
    array_free(&path);
}

/* Returns the place, among those written, of the thread whose samples weigh most. */
static size_t write_threads(const struct export_job *job, size_t *written)
{
    const struct profile *profile = job->profile;
    const struct selection *kept = selection_of_metric(job->selection, job->metric);
    struct thread_time grouped = thread_time_of(kept);
    size_t busiest = 0;
    int64_t heaviest = 0;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        struct thread_profile thread = {profile, job->metric, grouped.samples + grouped.first[id],
                                        grouped.samples + grouped.first[id + 1]};
        if (job->metric == METRIC_WALL)
            selection_each_span(job->selection, id, 0, INT64_MAX, enter_wait, &thread);
        enter_samples_before(&thread, INT64_MAX);
        if (!thread.entries.count)
            continue;
        if (kept->threads.items[id].value > heaviest) {
            heaviest = kept->threads.items[id].value;
            busiest = *written;
        }
        char *name = memory_format("%s (%d)", profile->threads.items[id].name,
                                   profile->threads.items[id].id.tid);
        fputs((*written)++ ? ",\n" : "", job->out);
        json_text_write(job->out, "{\"type\":\"sampled\",\"name\":", name);
        write_entries(&thread, job->out);
        free(name);
        array_free(&thread.entries);
    }
    thread_time_free(&grouped);
    return busiest;
}

static void write_label(const struct profile *profile, size_t place,
                        const struct interval_set *times, FILE *out)
{
    char *name = memory_format("label %s", profile->labels->items[place].name);
    json_text_write(out, "{\"type\":\"evented\",\"name\":", name);
    fprintf(out, ",\"unit\":\"nanoseconds\",\"startValue\":0,\"endValue\":%" PRId64 ",\"events\":[",
            profile->duration_ns);
    size_t frame = unplaced_frame(profile) + 1 + place;
    array_each (interval, times)
        fprintf(out,
                "%s{\"type\":\"O\",\"frame\":%zu,\"at\":%" PRId64
                "},{\"type\":\"C\",\"frame\":%zu,\"at\":%" PRId64 "}",
                interval == times->items ? "" : ",\n", frame, interval->start_ns, frame,
                interval->stop_ns);
    fputs("]}", out);
    free(name);
}

static void write_labels(const struct export_job *job, size_t *written)
{
    const struct profile *profile = job->profile;
    struct interval_set kept = {0};
    selection_times(job->selection, &kept);
    for (size_t place = 0; place < profile->labels->count; place++) {
        struct interval_set times = {0};
        array_each (interval, &profile->labels->items[place].intervals)
            interval_set_add(&times, interval->start_ns, interval->stop_ns);
        interval_set_intersect(&times, &kept);
        if (times.count) {
            fputs((*written)++ ? ",\n" : "", job->out);
            write_label(profile, place, &times, job->out);
        }
        interval_set_free(&times);
    }
    interval_set_free(&kept);
}

void export_speedscope(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    fputs("{\"$schema\":\"https://www.speedscope.app/"
          "file-format-schema.json\",\"exporter\":\"hotspan " HOTSPAN_VERSION "\"",
          job->out);
    json_text_write(job->out, ",\"name\":", *profile->command ? profile->command : profile->path);
    fputs(",\n\"shared\":{\"frames\":[\n", job->out);
    write_frames(profile, job->out);
    fputs("]},\n\"profiles\":[\n", job->out);
    size_t written = 0;
    size_t busiest = write_threads(job, &written);
    write_labels(job, &written);
    fprintf(job->out, "],\n\"activeProfileIndex\":%zu}\n", busiest);
}
