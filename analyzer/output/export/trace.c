/* The Trace Event format, which Perfetto and chrome://tracing read. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/wait_holder.h"
#include "base/clock.h"
#include "base/id_map.h"
#include "output/export/export.h"
#include "output/json_text.h"

/* Labels belong to no process, so they get a pid that no process has. */
static const struct thread_id labels_track = {1 << 30, 1 << 30};

struct stack_frame {
    uint32_t parent; /* or NO_ID */
    uint32_t function;
};

struct trace {
    const struct selection *selection;
    const struct profile *profile;
    FILE *out;
    uint64_t events, async_ids;
    bool *shown_threads;
    uint32_t *frame_of_stack; /* its id plus one, once known */
    ARRAY(struct stack_frame) frames;
    struct id_map frame_ids;
    struct wait_sites sites;
};

static void write_microseconds(FILE *out, const char *key, int64_t ns)
{
    fprintf(out, ",\"%s\":%" PRId64 ".%03d", key, ns / NS_PER_US, (int)(ns % NS_PER_US));
}

/* Leaves the object open for more keys. */
static void begin_event(struct trace *trace, char phase, const char *category, const char *name,
                        struct thread_id thread, int64_t time_ns)
{
    fprintf(trace->out, "%s{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%d",
            trace->events++ ? ",\n" : "", phase, category, thread.pid, thread.tid);
    json_text_write(trace->out, ",\"name\":", name);
    write_microseconds(trace->out, "ts", time_ns);
}

static struct thread_id show_thread(struct trace *trace, uint32_t thread)
{
    trace->shown_threads[thread] = true;
    return trace->profile->threads.items[thread].id;
}

static void write_name(struct trace *trace, const char *kind, struct thread_id thread,
                       const char *name)
{
    begin_event(trace, 'M', "__metadata", kind, thread, 0);
    json_text_write(trace->out, ",\"args\":{\"name\":", name);
    fputs("}}", trace->out);
}

/* For what may overlap without nesting. */
static void write_async(struct trace *trace, const char *category, const char *name,
                        struct thread_id thread, struct interval time, const char *comment)
{
    uint64_t id = ++trace->async_ids;
    begin_event(trace, 'b', category, name, thread, time.start_ns);
    if (*comment)
        json_text_write(trace->out, ",\"args\":{\"comment\":", comment);
    fprintf(trace->out, "%s,\"id\":%" PRIu64 "}", *comment ? "}" : "", id);
    begin_event(trace, 'e', category, name, thread, time.stop_ns);
    fprintf(trace->out, ",\"id\":%" PRIu64 "}", id);
}

static void write_labels(struct trace *trace)
{
    struct interval_set kept = {0};
    selection_times(trace->selection, &kept);
    if (trace->profile->labels->count)
        write_name(trace, "process_name", labels_track, "labels");
    array_each (label, trace->profile->labels) {
        array_each (interval, &label->intervals) {
            size_t at = interval_set_seek(&kept, interval->start_ns);
            struct interval time = {interval->start_ns,
                                    MIN(interval->stop_ns, trace->profile->duration_ns)};
            if (at < kept.count && kept.items[at].start_ns < interval->stop_ns)
                write_async(trace, "label", label->name, labels_track, time, label->comment);
        }
    }
    interval_set_free(&kept);
}

static void write_value(struct trace *trace, const struct timer_record *timer,
                        const struct profile_event *event)
{
    double real;
    memcpy(&real, &event->value, sizeof real);
    if (timer->units == UNITS_REAL && !isfinite(real))
        return;
    begin_event(trace, 'C', timer->kind == TIMER_DELTA ? "delta" : "probe", timer->name,
                show_thread(trace, event->thread), event->start_ns);
    if (timer->units == UNITS_REAL)
        fprintf(trace->out, ",\"args\":{\"value\":%.17g}}", real);
    else
        fprintf(trace->out, ",\"args\":{\"value\":%" PRId64 "}}", event->value);
}

static void write_timing(struct trace *trace, const struct profile_timer *timer,
                         const struct profile_event *event)
{
    struct thread_id thread = show_thread(trace, event->thread);
    if (event->flags & EVENT_UNNESTED) {
        write_async(trace, "timer", timer->record.name, thread,
                    (struct interval){event->start_ns, event->stop_ns}, "");
        return;
    }
    struct profile_stretch whole = {event->start_ns, event->stop_ns};
    const struct profile_stretch *stretches =
        event->stretch_count ? timer->stretches.items + event->first_stretch : &whole;
    for (size_t i = 0; i < MAX(event->stretch_count, 1); i++) {
        begin_event(trace, 'X', "timer", timer->record.name, thread, stretches[i].start_ns);
        write_microseconds(trace->out, "dur", stretches[i].stop_ns - stretches[i].start_ns);
        fputc('}', trace->out);
    }
}

static void write_timers(struct trace *trace)
{
    array_each (timer, &trace->profile->timers) {
        for (size_t i = 0; i < timer->events.count; i++) {
            struct profile_event event = profile_event_at(timer, i);
            if (!selection_keeps_event(trace->selection, event.thread, event.start_ns))
                continue;
            if (timer->record.kind == TIMER_TIMER)
                write_timing(trace, timer, &event);
            else
                write_value(trace, &timer->record, &event);
        }
    }
}

static uint32_t frame_of(struct trace *trace, uint32_t stack)
{
    if (stack == STACK_EMPTY || trace->frame_of_stack[stack])
        return trace->frame_of_stack[stack] - 1;
    uint32_t id = frame_of(trace, trace->profile->stacks.items[stack].parent);
    const struct profile_location *location = profile_stack_location(trace->profile, stack);
    for (uint32_t i = location->frame_count; i--;) {
        struct stack_frame frame = {
            id, trace->profile->frames.items[location->first_frame + i].function};
        id = id_map_get(&trace->frame_ids, id_map_key(frame.parent, frame.function));
        if (id == NO_ID) {
            id = (uint32_t)trace->frames.count;
            id_map_put(&trace->frame_ids, id_map_key(frame.parent, frame.function), id);
            array_push(&trace->frames, frame);
        }
    }
    trace->frame_of_stack[stack] = id + 1;
    return id;
}

static void end_with_stack(struct trace *trace, uint32_t stack)
{
    fprintf(trace->out, stack == STACK_EMPTY ? "}" : ",\"sf\":\"%u\"}", frame_of(trace, stack));
}

static void write_samples(struct trace *trace, const struct selection *kept)
{
    const struct profile *profile = trace->profile;
    const struct profile_samples *samples = selection_samples(kept);
    for (size_t i = 0; i < samples->count && !ferror(trace->out); i++) {
        if (!selection_keeps(kept, i) || !profile->weights.items[samples->weight[i]].count)
            continue;
        const char *name =
            function_name(profile, profile_stack_leaf(profile, samples->stack[i])->function);
        begin_event(trace, 'i', "sample", name, show_thread(trace, samples->thread[i]),
                    samples->time_ns[i]);
        fputs(",\"s\":\"t\"", trace->out);
        if (kept->metric != METRIC_CPU) {
            json_text_write(trace->out, ",\"args\":{",
                            profile->metrics.items[kept->metric].record.name);
            fprintf(trace->out, ":%" PRId64 "}", profile->weights.items[samples->weight[i]].value);
        }
        end_with_stack(trace, samples->stack[i]);
    }
}

static void write_wait_arguments(const struct trace *trace, const struct span_piece *piece)
{
    const struct profile *profile = trace->profile;
    const struct wait_site *site = &trace->sites.items[trace->sites.of_stack[piece->stack]];
    json_text_write(trace->out, ",\"args\":{\"in\":", function_name(profile, site->call));
    if (site->under != NO_ID)
        json_text_write(trace->out, ",\"under\":", function_name(profile, site->under));
    const struct profile_wait *wait = profile_span_wait(profile, piece->span);
    if (wait && wait_object_is_telling(&profile->wait_objects.items[wait->object], site->purpose))
        json_text_write(trace->out, ",\"on\":", profile->wait_objects.items[wait->object].name);
    uint32_t holder = wait_find_holder(profile, piece->thread, piece->span);
    if (holder != NO_ID)
        fprintf(trace->out, ",\"holder_tid\":%d", profile->threads.items[holder].id.tid);
    if (profile->stack_marks.items[piece->stack] & MARK_ESTIMATED)
        fputs(",\"estimated\":true", trace->out);
    fputc('}', trace->out);
}

static void write_wait(void *context, const struct span_piece *piece)
{
    struct trace *trace = context;
    if (piece->state == THREAD_RUNNING)
        return;
    begin_event(trace, 'X', "wait", piece->state == THREAD_BLOCKED ? "blocked" : "preempted",
                show_thread(trace, piece->thread), piece->start_ns);
    write_microseconds(trace->out, "dur", piece->stop_ns - piece->start_ns);
    if (piece->state == THREAD_BLOCKED)
        write_wait_arguments(trace, piece);
    end_with_stack(trace, piece->stack);
}

static void write_thread_names(struct trace *trace)
{
    for (size_t id = 0; id < trace->profile->threads.count; id++) {
        const struct profile_thread *thread = &trace->profile->threads.items[id];
        if (trace->shown_threads[id])
            write_name(trace, "thread_name", thread->id, thread->name);
        if (trace->shown_threads[id] && thread->id.pid == thread->id.tid)
            write_name(trace, "process_name", thread->id, thread->name);
    }
}

static void write_frames(const struct trace *trace)
{
    for (size_t id = 0; id < trace->frames.count; id++) {
        struct stack_frame frame = trace->frames.items[id];
        fprintf(trace->out, "%s\"%zu\":", id ? ",\n" : "", id);
        json_text_write(trace->out, "{\"name\":", function_name(trace->profile, frame.function));
        json_text_write(trace->out,
                        ",\"category\":", function_object_name(trace->profile, frame.function));
        fprintf(trace->out, frame.parent == NO_ID ? "}" : ",\"parent\":\"%u\"}", frame.parent);
    }
}

void export_trace(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    struct trace trace = {job->selection, profile, job->out};
    trace.shown_threads = memory_zeroed(profile->threads.count, sizeof *trace.shown_threads);
    trace.frame_of_stack = memory_zeroed(profile->stacks.count, sizeof *trace.frame_of_stack);
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n", job->out);
    write_labels(&trace);
    write_timers(&trace);
    write_samples(&trace, selection_of_metric(job->selection, job->metric));
    trace.sites = wait_sites_find(profile);
    for (uint32_t id = 0; id < profile->threads.count; id++)
        selection_each_span(job->selection, id, 0, INT64_MAX, write_wait, &trace);
    write_thread_names(&trace);
    fputs("],\n\"stackFrames\":{\n", job->out);
    write_frames(&trace);
    json_text_write(job->out, "},\n\"otherData\":{\"command\":", profile->command);
    json_text_write(job->out, ",\"filter\":", job->selection->filter);
    fputs("}}\n", job->out);
    free(trace.shown_threads);
    free(trace.frame_of_stack);
    array_free(&trace.frames);
    wait_sites_free(&trace.sites);
    id_map_free(&trace.frame_ids);
}
