/* What was recorded, where and how; the binaries and their symbols; the ranks. */
#include <time.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "views/view.h"

static void add_fact(struct table *table, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    struct row *row = table_add_row(table, hash_text(name));
    row->cells[0] = cell_text(name);
    row->cells[1] = cell_text(table_keep_text(table, value));
}

static void add_count(struct table *table, const char *name, uint64_t count)
{
    add_fact(table, name, quantity_count((int64_t)count).text);
}

static void add_start(struct table *table, int64_t wall_ns)
{
    time_t seconds = wall_ns / NS_PER_SECOND;
    struct tm local;
    char text[64];
    if (wall_ns && localtime_r(&seconds, &local) && strftime(text, sizeof text, "%F %T %z", &local))
        add_fact(table, "started", text);
}

static const char *describe_waits(uint32_t traits)
{
    if (!(traits & STREAM_STATES))
        return "not recorded";
    return traits & STREAM_STATES_ESTIMATED ? "estimated" : "recorded";
}

static void add_metrics(struct table *table, const struct profile *profile)
{
    struct buffer names = {0};
    for (enum metric metric = METRIC_CPU; metric < profile->metrics.count; metric++)
        if (profile_has_metric(profile, metric))
            buffer_format(&names, "%s%s", names.count ? ", " : "",
                          profile->metrics.items[metric].record.name);
    if (profile->metrics.count > METRIC_BUILTIN_COUNT)
        add_fact(table, "metrics", buffer_text(&names));
    buffer_free(&names);
}

static void add_facts(struct table *table, const struct selection *selection)
{
    static const struct column columns[] = {
        {"name", "", COLUMN_TEXT},
        {"value", "", COLUMN_TEXT},
    };
    const struct profile *profile = selection->profile;
    table_set_columns(table, columns, COUNT_OF(columns));
    add_fact(table, "experiment", profile->path);
    add_fact(table, "command", profile->command);
    add_fact(table, "host", profile->host);
    add_start(table, profile->zero_wall_ns);
    if (!(profile->traits & STREAM_TIMELESS))
        add_fact(table, "duration", quantity_duration(profile->duration_ns).text);
    add_fact(table, "state",
             profile->recording  ? "recording"
             : profile->complete ? "complete"
                                 : "incomplete");
    add_fact(table, "sampler", profile->sampler);
    if (profile->period_ns > 0)
        add_fact(
            table, "rate",
            table_format(table, "%.0f Hz", (double)NS_PER_SECOND / (double)profile->period_ns));
    add_metrics(table, profile);
    add_count(table, "samples",
              profile->metrics.items[profile_default_metric(profile)].total_samples);
    add_count(table, "lost", profile->counters[COUNTER_LOST_SAMPLES]);
    add_count(table, "truncated", selection->truncated);
    add_fact(table, "kernel", profile->traits & STREAM_KERNEL ? "sampled" : "not sampled");
    add_fact(table, "waits", describe_waits(profile->traits));
    if (profile->traits & STREAM_ROLLING)
        add_fact(table, "kept", "the last part, and what is labelled (--keep)");
    add_count(table, "threads", profile->threads.count);
    add_count(table, "labels", profile->labels->count);
    add_count(table, "timers", profile->timers.count);
}

static void add_binaries(struct table *table, const struct profile *profile)
{
    enum { NAME, SYMBOLS, PATH, BUILD_ID, FOUND_AT, ADVICE };
    static const struct column columns[] = {
        [NAME] = {"name", "object", COLUMN_TEXT},
        [SYMBOLS] = {"symbols", "symbols", COLUMN_TEXT},
        [PATH] = {"path", "path", COLUMN_FILE},
        [BUILD_ID] = {"build_id", "build id", COLUMN_TEXT, COLUMN_OPTIONAL},
        [FOUND_AT] = {"found_at", NULL, COLUMN_FILE, COLUMN_FOR_MACHINES},
        [ADVICE] = {"advice", NULL, COLUMN_TEXT, COLUMN_FOR_MACHINES},
    };
    static const char *const levels[] = {[SYMBOLS_NONE] = "none",
                                         [SYMBOLS_EXPORTED] = "exported",
                                         [SYMBOLS_NAMES] = "names",
                                         [SYMBOLS_DWARF] = "dwarf"};
    table_set_columns(table, columns, COUNT_OF(columns));
    for (uint32_t id = OBJECT_ID_NONE + 1; id < profile->objects.count; id++) {
        const struct profile_object *object = &profile->objects.items[id];
        struct row *row = table_add_row(table, id);
        row->object = id;
        row->cells[NAME] = cell_text(object->name);
        row->cells[PATH] = cell_text(object->record.path);
        row->cells[BUILD_ID] = cell_text(object->record.build_id);
        row->cells[SYMBOLS] =
            cell_text(object->record.kind >= OBJECT_NAMED ? "recorded" : "unused");
        if (!object->binary)
            continue;
        struct binary_status status = binary_status(object->binary);
        const char *advice = binary_advice(object->binary);
        row->cells[SYMBOLS] = cell_text(levels[status.level]);
        row->cells[FOUND_AT] = cell_text(table_keep_text(table, status.found_at));
        row->cells[ADVICE] = cell_text(table_keep_text(table, advice));
        if (advice)
            table_add_note(table, "%s: %s", object->name, advice);
    }
}

static void add_collectors(struct table *table, const struct profile *profile)
{
    enum { RANK, HOST, SAMPLER, PERIOD, END, COMPLETE, COMMAND };
    static const struct column columns[] = {
        [RANK] = {"rank", "rank", COLUMN_NUMBER},
        [HOST] = {"host", "host", COLUMN_TEXT},
        [SAMPLER] = {"sampler", "sampler", COLUMN_TEXT},
        [PERIOD] = {"period_ns", "period", COLUMN_DURATION, COLUMN_BLANK_ZERO},
        [END] = {"end_ns", "ran until", COLUMN_DURATION},
        [COMPLETE] = {"complete", "complete", COLUMN_FLAG},
        [COMMAND] = {"command", "command", COLUMN_TEXT, COLUMN_OPTIONAL},
    };
    table_set_columns(table, columns, COUNT_OF(columns));
    array_each (stream, &profile->streams) {
        struct cell *cells = table_add_row(table, table->rows.count)->cells;
        if (stream->header.rank != RECORD_NO_RANK)
            cells[RANK] = cell_integer(stream->header.rank);
        cells[HOST] = cell_text(stream->header.host);
        cells[SAMPLER] = cell_text(stream->header.sampler);
        cells[PERIOD] = cell_integer(stream->header.period_ns);
        cells[END] = cell_integer(stream->end_ns);
        cells[COMPLETE] = cell_flag(stream->complete);
        cells[COMMAND] = cell_text(stream->header.command);
    }
    table_sort(table, RANK, false);
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)request;
    (void)error;
    const struct profile *profile = selection->profile;
    table->fixed_order = true;
    add_facts(table, selection);
    add_binaries(table_add_part(table, "binaries", "Binaries"), profile);
    add_collectors(
        table_add_part(table, "collectors", profile->streams.count > 1 ? "Collectors" : NULL),
        profile);
    return true;
}

const struct view info_view = {
    "info", "What was recorded and how, and whose symbols were found",
    0,      NEEDS_SYMBOLS,
    build,  VIEW_READS_AS_TEXT,
};
