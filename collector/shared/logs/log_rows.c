/* Reads each record of a log into an interval. */
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "logs/log_importer.h"
#include "logs/log_text.h"

/* Neighbouring rows of a busy log often have the same date, which is then parsed once. */
struct parsed_time {
    char text[48];
    struct log_time time;
};

struct row_reader {
    struct log_importer *importer;
    const struct log_field *fields;
    struct error *error;
    bool in_table;
    struct number_style style;
    const char *cells[ROLE_COUNT]; /* of the current record */
    struct parsed_time last_times[ROLE_COUNT];
    enum text_treatment treatment;
    struct buffer text;
    int64_t latest_start_ns;
    uint64_t start_sum_ns; /* it may wrap */
};

static bool has_value(const struct row_reader *rows, enum field_role role)
{
    static const char *const placeholders[] = {"-",   "na",   "n/a",  "#n/a",
                                               "nan", "null", "none", "\\n"};
    const char *text = rows->cells[role];
    bool is_short_word = *text && (*text < '0' || *text > '9') && strnlen(text, 5) < 5;
    for (size_t i = 0; is_short_word && i < COUNT_OF(placeholders); i++)
        if (strcasecmp(text, placeholders[i]) == 0)
            return false;
    return *text;
}

static bool blame(const struct row_reader *rows, enum field_role role)
{
    return error_context(rows->error, "%s", rows->fields[role].name);
}

static struct time_format format_of(const struct row_reader *rows, enum field_role role)
{
    return (struct time_format){&rows->importer->clock, &rows->style, rows->fields[role].unit_ns,
                                rows->fields[role].utc};
}

static bool read_time(struct row_reader *rows, enum field_role role, struct log_time *time)
{
    struct parsed_time *last = &rows->last_times[role];
    const char *text = rows->cells[role];
    if (strcmp(text, last->text) == 0) {
        *time = last->time;
        return true;
    }
    struct time_format format = format_of(rows, role);
    if (!log_time_parse(&format, text, time, rows->error))
        return blame(rows, role);
    if (!time->absolute)
        time->ns += rows->importer->settings->shift_ns;
    time->ns = log_clamp_ns(time->ns);
    size_t length = strlen(text);
    if (length < sizeof last->text) {
        memcpy(last->text, text, length + 1);
        last->time = *time;
    }
    return true;
}

static bool read_duration(const struct row_reader *rows, bool checked, int64_t *ns)
{
    struct log_importer *importer = rows->importer;
    const char *text = rows->cells[ROLE_DURATION];
    struct time_format format = format_of(rows, ROLE_DURATION);
    bool unitless = !format.unit_ns && !checked && !strpbrk(text, ":smhdSMHD");
    if (!format.unit_ns && importer->format->access_log)
        format.unit_ns = NS_PER_US;
    if (!log_time_parse_duration(&format, text, ns, rows->error))
        return blame(rows, ROLE_DURATION);
    if (unitless && *ns && !importer->unitless_line)
        importer->unitless_line = importer->reader->line;
    return true;
}

/* How far a duration may differ from the times beside it merely because they were rounded. */
static int64_t rounding_ns(const struct row_reader *rows, struct log_time start,
                           struct log_time stop)
{
    int64_t zero_ns = log_written_zero_ns(rows->importer, start.absolute);
    int64_t step_ns = start.absolute ? NS_PER_SECOND : 10 * NS_PER_MS;
    while (step_ns > NS_PER_MS && ((start.ns + zero_ns) % step_ns || (stop.ns + zero_ns) % step_ns))
        step_ns /= 10;
    return step_ns + NS_PER_MS;
}

static bool check_ends(const struct row_reader *rows, struct log_time start, struct log_time stop,
                       int64_t duration_ns)
{
    if (stop.ns < start.ns)
        return error_malformed(rows->error,
                               "the stop, %.80s, is before the start, %.80s; correct the row",
                               rows->cells[ROLE_STOP], rows->cells[ROLE_START]);
    int64_t between_ns = MIN(stop.ns - start.ns, QUANTITY_MAX_NS);
    if (duration_ns < 0 || llabs(between_ns - duration_ns) <= rounding_ns(rows, start, stop))
        return true;
    return error_set(rows->error,
                     "the duration is %s, but start and stop are %s apart; name its unit, as in "
                     "--field duration=%s:ms, or remove one of the three columns",
                     quantity_duration(duration_ns).text, quantity_duration(between_ns).text,
                     rows->fields[ROLE_DURATION].name);
}

static enum field_role start_role(const struct row_reader *rows)
{
    return rows->fields[ROLE_TIME].fit ? ROLE_TIME : ROLE_START;
}

static bool add_microseconds(const struct row_reader *rows, struct log_time *time)
{
    int64_t count;
    if (!quantity_parse_integer(rows->cells[ROLE_MICROSECONDS], 0, 999999, &count, rows->error))
        return blame(rows, ROLE_MICROSECONDS);
    time->ns = log_clamp_ns(time->ns + count * NS_PER_US);
    time->step_ns = NS_PER_US;
    return true;
}

static bool read_interval(struct row_reader *rows, bool starts, bool stops, bool lasts,
                          struct label_addition *addition)
{
    struct log_importer *importer = rows->importer;
    struct log_time start = {0}, stop = {0};
    int64_t duration_ns = -1;
    if ((starts && !read_time(rows, start_role(rows), &start)) ||
        (stops && !read_time(rows, ROLE_STOP, &stop)) ||
        (lasts && !read_duration(rows, starts && stops, &duration_ns)) ||
        (starts && stops && !check_ends(rows, start, stop, duration_ns)))
        return false;
    struct log_time *stamp = starts ? &start : &stop;
    if (rows->fields[ROLE_MICROSECONDS].fit && !add_microseconds(rows, stamp))
        return false;
    importer->step_ns = MIN(importer->step_ns, stamp->step_ns);
    importer->any_absolute |= stamp->absolute;
    importer->any_local |= start.local || stop.local;
    addition->stop.ns = stops ? stop.ns : log_clamp_ns(start.ns + duration_ns);
    addition->start.ns = log_clamp_ns(starts ? start.ns : stop.ns - duration_ns);
    addition->start.ns = MAX(addition->start.ns, addition->stop.ns - QUANTITY_MAX_NS);
    return true;
}

static bool read_task(const struct row_reader *rows, enum field_role role, int32_t *task)
{
    if (!has_value(rows, role))
        return true;
    /* 4312.0 is a whole number that went through a data frame; 4.312 and 4,312 are grouped. */
    const char *text = rows->cells[role];
    struct number_style style = {.stated = strchr(text, ',') ? DECIMAL_POINT : DECIMAL_COMMA};
    struct log_number number;
    const char *end = text;
    int64_t thousandths = log_number_read(&style, &end, &number, rows->error) && !*end
                              ? log_number_scale(&number, 1000)
                              : -1;
    if (thousandths > 0 && thousandths % 1000 == 0 && thousandths / 1000 <= INT32_MAX) {
        *task = (int32_t)(thousandths / 1000);
        return true;
    }
    if (rows->importer->log->pids_incidental)
        return true;
    error_set(
        rows->error,
        "\"%.80s\" is not the number of a %s; give the one that Linux uses, or leave it empty",
        text, role == ROLE_PID ? "process" : "thread");
    return blame(rows, role);
}

static bool read_name(const struct row_reader *rows, struct label_addition *addition)
{
    struct log_import *log = rows->importer->log;
    const char *name = rows->importer->settings->name;
    if (name && log->additions.count) {
        addition->name = log->additions.items[0].name;
        return true;
    }
    if (!name)
        name = rows->cells[ROLE_LABEL];
    if (!*name)
        return error_set(rows->error, "the label is empty; fill it in, or give -n NAME");
    if (!label_name_check(name, rows->error)) {
        rows->error->kind = ERROR_FAILED;
        return error_append(rows->error, ", or give all rows one name with -n");
    }
    addition->name = string_pool_keep(&log->texts, name);
    return true;
}

static const char *read_text(struct row_reader *rows)
{
    if (!has_value(rows, ROLE_TEXT))
        return NULL;
    const char *text = rows->cells[ROLE_TEXT];
    const char *prefix = rows->importer->format->text_prefix;
    if (has_value(rows, ROLE_METHOD))
        prefix = rows->cells[ROLE_METHOD];
    rows->text.count = 0;
    if (prefix && strncmp(text, prefix, strlen(prefix)) != 0) {
        buffer_add_text(&rows->text, prefix);
        buffer_add_byte(&rows->text, ' ');
    }
    log_text_add(&rows->text, text, rows->treatment);
    return rows->text.count
               ? string_pool_keep(&rows->importer->log->texts, buffer_text(&rows->text))
               : NULL;
}

/* A date that cannot be read says nothing, as when a command made no output, or --field has
 * given the dates another role. */
static int64_t read_date_ns(struct row_reader *rows)
{
    struct log_time date;
    return read_time(rows, ROLE_DATE, &date) && date.absolute ? date.ns : INT64_MIN;
}

static bool check_width(const struct row_reader *rows)
{
    const struct log_reader *reader = rows->importer->reader;
    if (reader->layout.headerless || reader->width <= reader->names.count)
        return true;
    return error_set(
        rows->error, "the row has %zu cells and the header names %zu; %s", reader->width,
        reader->names.count,
        reader->delimiter == ','
            ? "put quotes around a cell that holds a comma, a decimal one too"
            : "name every column, and put quotes around a cell that holds a delimiter");
}

/* A spreadsheet's row of units under the header. */
static bool check_not_units(const struct row_reader *rows)
{
    for (enum field_role role = ROLE_START; role <= ROLE_DURATION; role++) {
        const char *text = rows->cells[role];
        bool bracketed = (*text == '(' || *text == '[') && !strpbrk(text, "0123456789");
        if (!bracketed && !log_time_unit(text, strlen(text)))
            continue;
        error_set(
            rows->error,
            "a unit belongs in the header, as in duration_ms; move it there and remove this row");
        return blame(rows, role);
    }
    return true;
}

static const char *first_cell(const struct row_reader *rows)
{
    return rows->importer->reader->methods->value(rows->importer->reader, 0);
}

/* A spreadsheet's row of sums, which would pass for one more interval. */
static bool check_not_total(struct row_reader *rows, const struct label_addition *addition)
{
    const char *first = first_cell(rows);
    bool named_so = strcasecmp(first, "total") == 0 || strcasecmp(first, "sum") == 0;
    bool adds_up = rows->importer->log->additions.count > 1 &&
                   rows->start_sum_ns > (uint64_t)rows->latest_start_ns &&
                   (uint64_t)addition->start.ns - rows->start_sum_ns + NS_PER_MS <= 2 * NS_PER_MS;
    rows->start_sum_ns += (uint64_t)addition->start.ns;
    rows->latest_start_ns = MAX(rows->latest_start_ns, addition->start.ns);
    return !(named_so && adds_up) ||
           error_set(rows->error, "this row is the sum of the others; remove it");
}

/* A table's row must be whole. In other logs, a record with no times is about something else. */
static bool pass_over_gap(const struct row_reader *rows)
{
    if (!rows->in_table) {
        rows->importer->reader->skipped_count++;
        return true;
    }
    enum field_role role = ROLE_START;
    while (role != ROLE_TIME && (!rows->fields[role].fit || has_value(rows, role)))
        role = role == ROLE_DURATION ? ROLE_TIME : role + 1;
    error_set(rows->error, "there is no value; fill it in, or remove the row");
    return blame(rows, role);
}

static bool read_row(struct row_reader *rows)
{
    struct log_importer *importer = rows->importer;
    struct log_import *log = importer->log;
    struct label_addition addition = {0};
    if (rows->in_table && (!check_width(rows) || (!log->additions.count && !check_not_units(rows))))
        return false;
    bool starts = has_value(rows, start_role(rows));
    bool stops = has_value(rows, ROLE_STOP);
    bool lasts = has_value(rows, ROLE_DURATION);
    if (starts + stops + lasts < 2)
        return pass_over_gap(rows);
    if (!read_name(rows, &addition) || !read_interval(rows, starts, stops, lasts, &addition) ||
        (rows->in_table && !check_not_total(rows, &addition)) ||
        !read_task(rows, ROLE_PID, &addition.pid) || !read_task(rows, ROLE_TID, &addition.tid))
        return false;
    if (*rows->cells[ROLE_COMMENT])
        addition.comment = string_pool_keep(&log->texts, rows->cells[ROLE_COMMENT]);
    addition.text = read_text(rows);
    if (importer->format->fields[ROLE_DATE])
        array_push(&importer->dates_ns, read_date_ns(rows));
    if (!log->additions.count)
        importer->first_line = importer->reader->line;
    array_push(&log->additions, addition);
    return true;
}

static bool observe_row(struct row_reader *rows)
{
    log_number_observe(&rows->style, rows->cells[start_role(rows)]);
    log_number_observe(&rows->style, rows->cells[ROLE_STOP]);
    log_number_observe(&rows->style, rows->cells[ROLE_DURATION]);
    return true;
}

/* In a column of free text, a # may begin a real row. */
static bool is_remark(const struct row_reader *rows)
{
    const char *first = first_cell(rows);
    if (*first != '#' || strcasecmp(first, "#n/a") == 0 || (first[1] >= 'A' && strchr(first, '!')))
        return false;
    for (enum field_role role = ROLE_START; role <= ROLE_LABEL; role++)
        if (rows->cells[role] == first)
            return true;
    return rows->cells[ROLE_TIME] == first || rows->importer->reader->width == 1;
}

/* As in files that were joined. */
static bool is_header_again(const struct row_reader *rows)
{
    for (enum field_role role = 0; role < ROLE_COUNT; role++)
        if (rows->fields[role].fit && strcasecmp(rows->cells[role], rows->fields[role].name) != 0)
            return false;
    return !rows->importer->reader->layout.headerless;
}

/* Fetches the record's cells, and says whether it is one to read. */
static bool take_cells(struct row_reader *rows)
{
    struct log_reader *reader = rows->importer->reader;
    const char *kind = rows->importer->format->kind;
    for (enum field_role role = 0; role < ROLE_COUNT; role++)
        rows->cells[role] =
            rows->fields[role].fit ? reader->methods->value(reader, rows->fields[role].place) : "";
    return !(kind && strcmp(rows->cells[ROLE_KIND], kind) != 0) &&
           !(rows->in_table && (is_remark(rows) || is_header_again(rows)));
}

/* A tool that is still running may have written half a line. */
static bool is_cut_short(const struct log_importer *importer)
{
    return importer->unterminated && !*importer->reader->next && !importer->format->by_headings &&
           importer->log->additions.count;
}

static bool each_row(struct row_reader *rows, bool (*visit)(struct row_reader *), const char *task)
{
    struct log_importer *importer = rows->importer;
    struct log_reader *reader = importer->reader;
    enum log_reading reading;
    for (size_t count = 1; (reading = reader->methods->next(reader, rows->error)) != READ_END;
         count++) {
        if (reading == READ_FAILED || (take_cells(rows) && !visit(rows))) {
            if (!is_cut_short(importer))
                return error_context(rows->error, "line %zu", reader->line);
            reader->skipped_count++;
        }
        if (count % 1024 == 0 &&
            !progress_report(importer->progress, task, (uint64_t)(reader->next - reader->text),
                             (uint64_t)(reader->end - reader->text)))
            return error_set(rows->error, "interrupted");
    }
    return true;
}

/* A spreadsheet may have written a table's numbers, and all of them must be seen to know how. */
static bool observe_numbers(struct row_reader *rows)
{
    struct log_reader *reader = rows->importer->reader;
    const char *first = reader->next;
    size_t first_line = reader->next_line;
    rows->style.semicolons = reader->delimiter == ';';
    bool observed = each_row(rows, observe_row, "Checking numbers");
    for (enum decimal_mark mark = DECIMAL_POINT; mark <= DECIMAL_COMMA; mark++)
        if (rows->importer->format->whole_numbers && !rows->style.seen_as_decimal[mark])
            rows->style.seen_grouping[mark] = true;
    reader->next = first;
    reader->next_line = first_line;
    return observed;
}

bool log_rows_read(struct log_importer *importer)
{
    struct row_reader rows = {
        .importer = importer,
        .fields = importer->fields.of,
        .error = importer->error,
        .in_table = importer->reader->layout.syntax == SYNTAX_TABLE,
        .style.stated = importer->settings->decimal,
        .treatment = importer->settings->raw_text ? TEXT_RAW
                     : importer->format->sql      ? TEXT_AS_SQL
                                                  : TEXT_AS_IT_LOOKS,
    };
    if (rows.treatment == TEXT_AS_IT_LOOKS && strcasecmp(rows.fields[ROLE_TEXT].name, "query") == 0)
        rows.treatment = TEXT_AS_QUERY;
    importer->step_ns = NS_PER_SECOND;
    bool read = (!rows.in_table || observe_numbers(&rows)) &&
                each_row(&rows, read_row, "Reading intervals");
    buffer_free(&rows.text);
    return read;
}
