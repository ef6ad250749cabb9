#include "tools/synthesizer/verbs.h"

#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/suggestion.h"
#include "tools/synthesizer/bulk.h"

/* What a verb's function is given. `variant` tells apart the verbs that share a function. */
struct step {
    struct synthetic_stream *stream;
    struct line *line;
    const char *const *words; /* after the verb */
    size_t word_count;
    int variant;
    struct error *error;
};

enum { RUN_FOR_TIME, RUN_FOR_SAMPLES, RUN_AS_ONE_RECORD };

static struct synthetic_thread *thread_of(const struct step *step)
{
    return synthetic_stream_thread(step->stream);
}

static bool parse_count(const struct step *step, size_t word, int64_t *count)
{
    return quantity_parse_integer(step->words[word], 0, INT64_MAX, count, step->error);
}

static bool parse_time(const struct step *step, size_t word, int64_t *ns)
{
    return quantity_parse_duration(step->words[word], ns, step->error);
}

static bool parse_stack(const struct step *step, size_t word, uint32_t *stack)
{
    *stack = stack_table_add(&step->stream->stacks, step->words[word], step->error);
    return *stack != NO_ID;
}

static bool apply_thread(const struct step *step)
{
    char *rest;
    struct thread_id id = {.tid = (int32_t)strtol(step->words[0], &rest, 10)};
    if (*rest == '/')
        id = (struct thread_id){id.tid, (int32_t)strtol(rest + 1, &rest, 10)};
    if (*rest || id.tid <= 0)
        return error_malformed(step->error, "\"%s\" is not TID or PID/TID", step->words[0]);
    synthetic_stream_select_thread(step->stream, id, line_word(step->line, 2));
    return true;
}

static bool apply_at(const struct step *step)
{
    struct synthetic_thread *thread = thread_of(step);
    if (strcmp(step->words[0], "now") == 0)
        thread->now_ns = MAX(thread->now_ns, clock_monotonic_ns() - step->stream->zero_ns);
    else if (!parse_time(step, 0, &thread->now_ns))
        return false;
    step->stream->reached_ns = MAX(step->stream->reached_ns, thread->now_ns);
    return true;
}

static bool apply_run(const struct step *step)
{
    int64_t amount, cpu = 0, period_ns = step->stream->period_ns;
    uint32_t stack;
    if (!(step->variant == RUN_FOR_TIME ? parse_time : parse_count)(step, 0, &amount) ||
        !parse_stack(step, 1, &stack) ||
        !line_integer(step->line, "cpu", 0, RECORD_NO_CPU, &cpu, step->error))
        return false;
    if (step->variant == RUN_AS_ONE_RECORD) {
        struct sample_record sample = {
            .cpu = RECORD_NO_CPU, .samples = (uint64_t)amount, .cpu_ns = amount * period_ns};
        synthetic_stream_queue(step->stream,
                               (struct queued_record){QUEUED_SAMPLE, thread_of(step)->now_ns,
                                                      .stack = stack, .sample = sample});
    } else {
        amount *= step->variant == RUN_FOR_SAMPLES ? period_ns : 1;
        synthetic_stream_run(step->stream, amount, stack, (uint16_t)cpu);
    }
    return true;
}

static bool apply_metric(const struct step *step)
{
    struct metric_record metric = {step->words[0], line_setting(step->line, "unit", "count")};
    int64_t value, samples = 1;
    uint32_t stack;
    if (!parse_count(step, 1, &value) || !parse_stack(step, 2, &stack) ||
        !line_integer(step->line, "samples", 0, INT32_MAX, &samples, step->error))
        return false;
    struct sample_record sample = {.cpu = RECORD_NO_CPU,
                                   .samples = (uint64_t)samples,
                                   .value = value,
                                   .metric = stream_writer_metric(step->stream->writer, &metric)};
    synthetic_stream_queue(step->stream,
                           (struct queued_record){QUEUED_SAMPLE, thread_of(step)->now_ns,
                                                  .stack = stack, .sample = sample});
    return true;
}

static struct thread_id thread_setting(const struct step *step, const char *key)
{
    char *rest;
    struct thread_id id = {(int32_t)strtol(line_setting(step->line, key, "0"), &rest, 10)};
    id.tid = *rest == '/' ? (int32_t)strtol(rest + 1, NULL, 10) : 0;
    return id;
}

static bool queue_wait_details(const struct step *step, int64_t start_ns)
{
    static const char *const kinds[] = {"nothing", "file",  "pipe",   "socket",   "client",
                                        "lock",    "child", "thread", "listener", NULL};
    const char *name = line_setting(step->line, "on", NULL);
    const char *woken = line_setting(step->line, "woken", NULL);
    struct thread_id owner = thread_setting(step, "owner"), among = thread_setting(step, "among");
    int kind = line_choice(line_setting(step->line, "kind", "lock"), kinds, step->error);
    struct wait_record wait = {(enum wait_kind)kind, .object = NO_ID,
                               .holder = owner.pid ? owner : among, .holder_is_certain = owner.pid};
    int64_t latency_ns;
    if (kind < 0 || !quantity_parse_duration(woken ? woken : "0", &latency_ns, step->error) ||
        !quantity_parse_duration(line_setting(step->line, "timeout", "0"), &wait.deadline_ns,
                                 step->error))
        return false;
    if (name) {
        wait.name = string_pool_keep(&step->stream->wait_names, name);
        synthetic_stream_queue(step->stream,
                               (struct queued_record){QUEUED_WAIT_OBJECT, start_ns, .wait = wait});
    }
    if (woken)
        synthetic_stream_queue(step->stream,
                               (struct queued_record){QUEUED_LATENCY, thread_of(step)->now_ns,
                                                      .latency_ns = latency_ns});
    return true;
}

static bool apply_wait(const struct step *step)
{
    int64_t duration_ns;
    uint32_t stack = NO_ID;
    if (!parse_time(step, 0, &duration_ns) ||
        (step->word_count > 1 && !parse_stack(step, 1, &stack)))
        return false;
    synthetic_stream_spend(step->stream, step->variant, duration_ns, stack);
    return queue_wait_details(step, thread_of(step)->now_ns - duration_ns);
}

static bool apply_exit(const struct step *step)
{
    struct synthetic_thread *thread = thread_of(step);
    thread->state = THREAD_ABSENT;
    synthetic_stream_queue(step->stream, (struct queued_record){QUEUED_EXIT, thread->now_ns});
    return true;
}

static uint32_t named_timer(const struct step *step, enum timer_kind kind, enum timer_units units)
{
    return stream_writer_timer(step->stream->writer,
                               &(struct timer_record){step->words[0], kind, units});
}

static void queue_event(const struct step *step, struct event_record event)
{
    synthetic_stream_queue(step->stream,
                           (struct queued_record){QUEUED_EVENT, event.stop_ns, .event = event});
}

static bool parse_event_flags(const struct step *step, size_t word, uint32_t *flags)
{
    static const char *const names[] = {"unnested", NULL};
    *flags = step->word_count > word ? EVENT_UNNESTED : 0;
    return !*flags || line_choice(step->words[word], names, step->error) == 0;
}

/* The innermost one of that name on the thread, or NULL. */
static struct running_timer *find_running(const struct step *step)
{
    struct synthetic_thread *thread = thread_of(step);
    uint32_t timer = named_timer(step, TIMER_TIMER, UNITS_NANOSECONDS);
    for (size_t i = thread->timers.count; i-- > 0;)
        if (thread->timers.items[i].timer == timer)
            return &thread->timers.items[i];
    return NULL;
}

static bool apply_begin(const struct step *step)
{
    struct synthetic_thread *thread = thread_of(step);
    struct running_timer *paused = find_running(step);
    if (paused && paused->flags & EVENT_TOTAL) {
        paused->start_ns = thread->now_ns;
        return true;
    }
    struct running_timer started = {.timer = named_timer(step, TIMER_TIMER, UNITS_NANOSECONDS),
                                    .first_ns = thread->now_ns,
                                    .start_ns = thread->now_ns};
    if (!parse_event_flags(step, 1, &started.flags))
        return false;
    array_push(&thread->timers, started);
    return true;
}

/* The variant is the flag of the event that `end`, `pause` or `record` stores. */
static bool apply_stop(const struct step *step)
{
    struct synthetic_thread *thread = thread_of(step);
    struct running_timer *running = find_running(step);
    if (!running)
        return error_malformed(step->error, "\"%s\" has not begun", step->words[0]);

    if (step->variant != EVENT_TOTAL) {
        bool is_stretch = step->variant == EVENT_STRETCH || running->flags & EVENT_TOTAL;
        int64_t duration_ns = thread->now_ns - running->start_ns;
        queue_event(step, (struct event_record){
                              running->timer, .flags = is_stretch ? EVENT_STRETCH : running->flags,
                              running->start_ns, thread->now_ns, duration_ns});
        running->total_ns += duration_ns;
    }
    if (step->variant == EVENT_STRETCH) {
        running->flags |= EVENT_TOTAL;
        return true;
    }
    if (running->flags & EVENT_TOTAL)
        queue_event(step,
                    (struct event_record){running->timer, .flags = running->flags,
                                          running->first_ns, thread->now_ns, running->total_ns});
    memmove(running, running + 1,
            (size_t)(array_last(&thread->timers) - running) * sizeof *running);
    thread->timers.count--;
    return true;
}

static bool apply_timer(const struct step *step)
{
    struct event_record event = {.timer = named_timer(step, TIMER_TIMER, UNITS_NANOSECONDS)};
    if (!parse_time(step, 1, &event.start_ns) || !parse_time(step, 2, &event.stop_ns) ||
        !parse_event_flags(step, 3, &event.flags))
        return false;
    event.value = event.stop_ns - event.start_ns;
    queue_event(step, event);
    return true;
}

static bool apply_value(const struct step *step)
{
    static const char *const names[] = {"nanoseconds", "seconds", "bytes", "words",
                                        "count",       "real",    NULL};
    int units = line_choice(line_setting(step->line, "units", "count"), names, step->error);
    if (units < 0)
        return false;
    struct event_record event = {.timer = named_timer(step, step->variant, units)};
    event.start_ns = event.stop_ns = thread_of(step)->now_ns;

    char *rest;
    if (units == UNITS_REAL)
        memcpy(&event.value, &(double){strtod(step->words[1], &rest)}, sizeof event.value);
    else
        event.value = strtoll(step->words[1], &rest, 10);
    if (*rest)
        return error_malformed(step->error, "\"%s\" is not a number", step->words[1]);
    queue_event(step, event);
    return true;
}

static const char *keep_text(const struct step *step, const char *text)
{
    return text ? string_pool_keep(&step->stream->stacks.names, text) : NULL;
}

static bool apply_process(const struct step *step)
{
    static const char *const figures[] = {"rss", "peak", "read", "written"};
    static const char *const endings[] = {"ended", "estimated", NULL};
    struct synthetic_thread *thread = thread_of(step);
    struct process_record *process = &thread->process;
    if (!process->pid || process->flags)
        *process = (struct process_record){
            .pid = thread->id.pid, .figures = {-1, -1, -1, -1}, .start_ns = thread->now_ns};
    int64_t parent = process->parent;
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (!line_integer(step->line, figures[i], -1, INT64_MAX, &process->figures[i], step->error))
            return false;
    int ending = step->word_count ? line_choice(step->words[0], endings, step->error) : 0;
    if (ending < 0 || !line_integer(step->line, "parent", 0, INT32_MAX, &parent, step->error))
        return false;
    process->parent = (int32_t)parent;
    process->command = keep_text(step, line_setting(step->line, "command", process->command));
    process->figures[PROCESS_PEAK_RESIDENT] =
        MAX(process->figures[PROCESS_PEAK_RESIDENT], process->figures[PROCESS_RESIDENT]);
    process->flags = (step->word_count ? PROCESS_ENDED : 0) | (ending ? PROCESS_ESTIMATED : 0);
    synthetic_stream_queue(
        step->stream, (struct queued_record){QUEUED_PROCESS, thread->now_ns, .process = *process});
    return true;
}

static bool queue_label(const struct step *step, struct label_addition label)
{
    int64_t pid = 0, tid = 0;
    if (!line_integer(step->line, "pid", 1, INT32_MAX, &pid, step->error) ||
        !line_integer(step->line, "tid", 1, INT32_MAX, &tid, step->error))
        return false;
    if (!line_integer(step->line, "resolution", 0, INT64_MAX, &label.resolution_ns, step->error))
        return false;
    label.text = keep_text(step, line_setting(step->line, "text", NULL));
    label.pid = (int32_t)pid;
    label.tid = (int32_t)tid;
    label.comment = keep_text(step, line_setting(step->line, "comment", NULL));
    array_push(&step->stream->labels, label);
    return true;
}

static bool apply_label(const struct step *step)
{
    struct label_addition label = {keep_text(step, step->words[0])};
    return parse_time(step, 1, &label.start.ns) && parse_time(step, 2, &label.stop.ns) &&
           queue_label(step, label);
}

static bool apply_open(const struct step *step)
{
    struct synthetic_thread *thread = thread_of(step);
    array_push(&thread->open_labels, (struct label_addition){keep_text(step, step->words[0]),
                                                             .start.ns = thread->now_ns});
    return true;
}

static bool apply_close(const struct step *step)
{
    struct synthetic_thread *thread = thread_of(step);
    array_each (open, &thread->open_labels) {
        if (strcmp(open->name, step->words[0]) != 0)
            continue;
        struct label_addition label = *open;
        label.stop.ns = thread->now_ns;
        *open = thread->open_labels.items[--thread->open_labels.count];
        return queue_label(step, label);
    }
    return error_malformed(step->error, "\"%s\" is not open", step->words[0]);
}

static bool apply_calls(const struct step *step)
{
    int64_t count;
    uint32_t id;
    if (!parse_count(step, 0, &count) || !parse_stack(step, 1, &id))
        return false;
    const struct stack_record *stack = &step->stream->stacks.stacks.items[id];
    if (stack->depth != 2)
        return error_malformed(step->error, "an arc has two frames");
    stream_writer_calls(step->stream->writer, stack->frames, (uint64_t)count);
    return true;
}

static bool apply_note(const struct step *step)
{
    stream_writer_note(step->stream->writer, step->words[0]);
    return true;
}

static bool apply_lost(const struct step *step)
{
    static const char *const names[] = {"samples", "states", "events", "processes", NULL};
    int counter = line_choice(step->words[0], names, step->error);
    int64_t count;
    if (counter < 0 || !parse_count(step, 1, &count))
        return false;
    stream_writer_count(step->stream->writer, counter, (uint64_t)count);
    return true;
}

static bool apply_bulk(const struct step *step)
{
    struct bulk_plan plan = {.threads = 4, .seed = 1, .depth = 24, .functions = 5000};
    struct line *line = step->line;
    return line_integer(line, "samples", 1, INT32_MAX, &plan.samples, step->error) &&
           line_integer(line, "stacks", 1, INT32_MAX, &plan.stacks, step->error) &&
           line_integer(line, "threads", 1, 10000, &plan.threads, step->error) &&
           line_integer(line, "seed", 0, INT64_MAX, &plan.seed, step->error) &&
           line_integer(line, "depth", 4, RECORD_MAX_DEPTH / 2, &plan.depth, step->error) &&
           line_integer(line, "functions", 10, 10000000, &plan.functions, step->error) &&
           bulk_write(step->stream, &plan, step->error);
}

static bool apply_flush(const struct step *step)
{
    return synthetic_stream_flush(step->stream, step->error);
}

static const struct verb {
    const char *name;
    size_t fewest_words, most_words;
    bool (*apply)(const struct step *step);
    int variant;
} verbs[] = {
    {"run", 2, 2, apply_run, RUN_FOR_TIME},
    {"samples", 2, 2, apply_run, RUN_FOR_SAMPLES},
    {"count", 2, 2, apply_run, RUN_AS_ONE_RECORD},
    {"metric", 3, 3, apply_metric},
    {"block", 1, 2, apply_wait, THREAD_BLOCKED},
    {"preempt", 1, 2, apply_wait, THREAD_PREEMPTED},
    {"absent", 1, 1, apply_wait, THREAD_ABSENT},
    {"begin", 1, 2, apply_begin},
    {"end", 1, 1, apply_stop},
    {"pause", 1, 1, apply_stop, EVENT_STRETCH},
    {"record", 1, 1, apply_stop, EVENT_TOTAL},
    {"timer", 3, 4, apply_timer},
    {"delta", 2, 2, apply_value, TIMER_DELTA},
    {"probe", 2, 2, apply_value, TIMER_PROBE},
    {"label", 3, 3, apply_label},
    {"open", 1, 1, apply_open},
    {"close", 1, 1, apply_close},
    {"thread", 1, 2, apply_thread},
    {"process", 0, 1, apply_process},
    {"at", 1, 1, apply_at},
    {"exit", 0, 0, apply_exit},
    {"calls", 2, 2, apply_calls},
    {"note", 1, 1, apply_note},
    {"lost", 2, 2, apply_lost},
    {"bulk", 0, 0, apply_bulk},
    {"flush", 0, 0, apply_flush},
};

bool verbs_apply(struct synthetic_stream *stream, struct line *line, struct error *error)
{
    struct step step = {stream, line, line->words.items + 1, line->words.count - 1, .error = error};
    struct suggestion suggestion = {.typed = line->words.items[0]};
    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        if (strcmp(verb->name, suggestion.typed) != 0)
            continue;
        if (step.word_count < verb->fewest_words || step.word_count > verb->most_words)
            return error_malformed(error, "%s takes %zu to %zu words", verb->name,
                                   verb->fewest_words, verb->most_words);
        step.variant = verb->variant;
        return verb->apply(&step);
    }
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        suggestion_offer(&suggestion, verbs[i].name);
    error_malformed(error, "unknown verb \"%s\"", suggestion.typed);
    return suggestion_append(&suggestion, error);
}
