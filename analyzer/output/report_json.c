/* JSON, written a row at a time so that a large table is never held twice. */
#include <math.h>

#include "output/json_text.h"
#include "output/report.h"

static json_t *json_count(uint64_t count)
{
    return json_integer(cell_count(count).integer);
}

static json_t *interval_value(const struct label_interval *interval)
{
    json_t *object = json_pack("{s:I}", "start_ns", (json_int_t)interval->start_ns);
    json_object_set_new(object, "stop_ns",
                        interval->stop_ns == LABEL_OPEN ? json_null()
                                                        : json_integer(interval->stop_ns));
    if (interval->pid)
        json_object_set_new(object, "pid", json_integer(interval->pid));
    if (interval->tid)
        json_object_set_new(object, "tid", json_integer(interval->tid));
    if (interval->text)
        json_object_set_new(object, "text", json_text(interval->text));
    return object;
}

static json_t *list_value(const struct cell *cell)
{
    json_t *list = json_array();
    for (size_t i = 0; i < cell->count; i++)
        json_array_append_new(list, cell->type == CELL_COUNTS ? json_count(cell->counts[i])
                                    : cell->type == CELL_NAMES
                                        ? json_text(cell->names[i])
                                        : interval_value(&cell->intervals[i]));
    return list;
}

static json_t *cell_value(const struct cell *cell);

static json_t *record_value(const struct cell *cell)
{
    json_t *object = json_object();
    for (size_t i = 0; i < cell->count; i++)
        json_object_set_new(object, cell->members[i].column.key,
                            cell_value(&cell->members[i].cell));
    return object;
}

static json_t *cell_value(const struct cell *cell)
{
    switch (cell->type) {
    case CELL_NULL:
        return json_null();
    case CELL_INTEGER:
        return json_integer(cell->integer);
    case CELL_REAL:
        return isfinite(cell->real) ? json_real(cell->real) : json_null();
    case CELL_FLAG:
        return json_boolean(cell->integer);
    case CELL_TEXT:
        return json_text(cell->text);
    case CELL_RECORD:
        return record_value(cell);
    default:
        return list_value(cell);
    }
}

static int write_piece(const char *bytes, size_t length, void *out)
{
    fwrite_unlocked(bytes, 1, length, out);
    return 0;
}

/* Takes over the value. */
static void print_value(json_t *value, FILE *out)
{
    json_dump_callback(value, write_piece, out, JSON_TEXT_FLAGS);
    json_decref(value);
}

static void print_member(const char *key, json_t *value, FILE *out)
{
    fprintf(out, ",\n \"%s\": ", key);
    print_value(value, out);
}

static void print_rows(const char *key, const struct table *table, FILE *out)
{
    bool first = true;
    fprintf(out, ",\n \"%s\": [", key);
    array_each (row, &table->rows) {
        if (row->flags & ROW_FOR_PEOPLE || ferror(out))
            continue;
        json_t *object = json_object();
        for (size_t i = 0; i < table->columns.count; i++)
            if (column_is_for_machines(&table->columns.items[i]))
                json_object_set_new_nocheck(object, table->columns.items[i].key,
                                            cell_value(&row->cells[i]));
        if (row->flags & ROW_ESTIMATED)
            json_object_set_new_nocheck(object, "estimated", json_true());
        fputs(first ? "\n  " : ",\n  ", out);
        print_value(object, out);
        first = false;
    }
    fputs(first ? "]" : "\n ]", out);
}

static json_t *warnings_value(const struct report *report)
{
    json_t *warnings = json_array();
    array_each (caveat, report->caveats)
        json_array_append_new(warnings, json_text(caveat->text));
    array_each (note, &report->table->notes)
        json_array_append_new(warnings, json_text(*note));
    return warnings;
}

static json_t *metrics_value(const struct profile *profile)
{
    json_t *list = json_array();
    for (enum metric metric = METRIC_CPU; metric < profile->metrics.count; metric++) {
        const struct metric_record *record = &profile->metrics.items[metric].record;
        if (profile_has_metric(profile, metric))
            json_array_append_new(list, json_pack("{s:o,s:o}", "name", json_text(record->name),
                                                  "unit", json_text(record->unit)));
    }
    return list;
}

static json_t *info_value(const struct report *report)
{
    const struct selection *selection = selection_of_metric(report->selection, report->metric);
    const struct profile *profile = selection->profile;
    const struct profile_metric *metric = &profile->metrics.items[report->metric];
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"samples", json_count(selection->cpu.count)},
        {"total_samples", json_count(metric->total_samples)},
        {"lost", json_count(profile->counters[COUNTER_LOST_SAMPLES])},
        {"truncated", json_count(selection->truncated)},
        {"duration_ns", json_integer(profile->duration_ns)},
        {"period_ns", json_integer(profile->period_ns)},
        {"sampler", json_text(profile->sampler)},
        {"complete", json_boolean(profile->complete)},
        {"recording", json_boolean(profile->recording)},
        {"cpu_ns", json_integer(report->selection->cpu.value)},
        {"lost_switches", json_count(profile->counters[COUNTER_LOST_STATES])},
        {"dropped_events", json_count(profile->counters[COUNTER_DROPPED_EVENTS])},
        {"missed_processes", json_count(profile->counters[COUNTER_MISSED_PROCESSES])},
        {"experiment", json_text(profile->path)},
        {"command", json_text(profile->command)},
        {"host", json_text(profile->host)},
        {"start_epoch_ns",
         profile->zero_wall_ns ? json_integer(profile->zero_wall_ns) : json_null()},
        {"view", json_text(report->view->name)},
        {"metric", json_text(metric->record.name)},
        {"metrics", metrics_value(profile)},
        {"filter", json_text(selection->filter)},
        {"warnings", warnings_value(report)},
    };
    json_t *info = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(info, members[i].key, members[i].value);
    return info;
}

void report_print_json(const struct report *report, FILE *out)
{
    const struct table *table = report->table;
    fputs("{\"info\": ", out);
    print_value(info_value(report), out);
    if (table->headline)
        print_member("headline", json_text(table->headline), out);
    if (!table->rows.count)
        print_member("why_empty", json_text(table_why_empty(table)), out);
    array_each (fact, &table->facts)
        if (column_is_for_machines(&fact->column))
            print_member(fact->column.key, cell_value(&fact->cell), out);
    print_rows("rows", table, out);
    array_each (part, &table->parts)
        if ((*part)->key)
            print_rows((*part)->key, *part, out);
    fputs("}\n", out);
}
