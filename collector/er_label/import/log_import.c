#include "er_label/import/log_import.h"

#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "decode/decompressor.h"
#include "decode/text_decoder.h"
#include "er_label/import/log_columns.h"

struct importer {
    struct log_import *log;
    const struct log_options *options;
    struct error *error;
    struct table_reader reader;
    struct log_columns columns;
    struct number_style style;
    size_t first_line; /* of data */
    int64_t earliest_ns;
    int64_t latest_ns;
    int64_t latest_start_ns;
    uint64_t start_sum_ns; /* it may wrap */
    bool any_local;
};

static const char *cell(const struct importer *importer, enum column_role role)
{
    const struct log_column *column = &importer->columns.of[role];
    return column->fit ? table_reader_cell(&importer->reader, column->place) : "";
}

static bool has_value(const struct importer *importer, enum column_role role)
{
    static const char *const placeholders[] = {"",    "-",    "na",   "n/a", "#n/a",
                                               "nan", "null", "none", "\\n"};
    const char *text = cell(importer, role);
    for (size_t i = 0; (*text < '0' || *text > '9') && i < COUNT_OF(placeholders); i++)
        if (strcasecmp(text, placeholders[i]) == 0)
            return false;
    return true;
}

static bool blame(const struct importer *importer, enum column_role role)
{
    return error_context(importer->error, "%s", importer->columns.of[role].heading);
}

static struct time_format format_of(const struct importer *importer, enum column_role role)
{
    const struct log_column *column = &importer->columns.of[role];
    return (struct time_format){&importer->options->clock, &importer->style, column->unit_ns,
                                column->utc};
}

static bool read_time(struct importer *importer, enum column_role role, struct log_time *time)
{
    struct time_format format = format_of(importer, role);
    if (has_value(importer, role) &&
        !log_time_parse(&format, cell(importer, role), time, importer->error))
        return blame(importer, role);
    importer->any_local |= time->local;
    return true;
}

static bool read_duration(const struct importer *importer, int64_t *ns)
{
    const struct log_column *column = &importer->columns.of[COLUMN_DURATION];
    const char *text = cell(importer, COLUMN_DURATION);
    struct time_format format = format_of(importer, COLUMN_DURATION);
    if (!has_value(importer, COLUMN_DURATION))
        return true;
    if (!log_time_parse_duration(&format, text, ns, importer->error))
        return blame(importer, COLUMN_DURATION);
    /* Other tools' columns count milliseconds as often as seconds. */
    if (column->fit == FIT_SYNONYM && !column->unit_ns && *ns && !strpbrk(text, ":smhSMH"))
        return error_set(importer->error, "%s: %.80s has no unit; name one in the header: %s_ms",
                         column->heading, text, column->heading);
    return true;
}

/* How far a duration may differ from the times beside it merely because they were rounded. */
static int64_t rounding_ns(const struct importer *importer, struct log_time start,
                           struct log_time stop)
{
    int64_t zero_ns = start.absolute ? importer->options->clock.zero_wall_ns : 0;
    int64_t step_ns = start.absolute ? NS_PER_SECOND : 10 * NS_PER_MS;
    while (step_ns > NS_PER_MS && ((start.ns + zero_ns) % step_ns || (stop.ns + zero_ns) % step_ns))
        step_ns /= 10;
    return step_ns + NS_PER_MS;
}

static bool check_ends(const struct importer *importer, struct log_time start, struct log_time stop,
                       int64_t duration_ns)
{
    if (stop.ns < start.ns)
        return error_malformed(importer->error,
                               "the stop, %.80s, is before the start, %.80s; correct the row",
                               cell(importer, COLUMN_STOP), cell(importer, COLUMN_START));
    int64_t between_ns = MIN(stop.ns - start.ns, QUANTITY_MAX_NS);
    if (duration_ns < 0 || llabs(between_ns - duration_ns) <= rounding_ns(importer, start, stop))
        return true;
    return error_set(importer->error,
                     "the duration is %s, but start and stop are %s apart; name its unit in the "
                     "header (duration_ms), or remove one of the three columns",
                     quantity_duration(duration_ns).text, quantity_duration(between_ns).text);
}

static bool refuse_gap(const struct importer *importer)
{
    enum column_role role = COLUMN_START;
    while (!importer->columns.of[role].fit || has_value(importer, role))
        role++;
    error_set(importer->error, "there is no value; fill it in, or remove the row");
    return blame(importer, role);
}

static bool read_interval(struct importer *importer, struct label_addition *addition)
{
    struct log_time start = {0};
    struct log_time stop = {0};
    int64_t duration_ns = -1;
    if (!read_time(importer, COLUMN_START, &start) || !read_time(importer, COLUMN_STOP, &stop) ||
        !read_duration(importer, &duration_ns))
        return false;
    bool starts = has_value(importer, COLUMN_START);
    bool stops = has_value(importer, COLUMN_STOP);
    if (starts + stops + (duration_ns >= 0) < 2)
        return refuse_gap(importer);
    if (starts && stops && !check_ends(importer, start, stop, duration_ns))
        return false;
    addition->start.ns = starts ? start.ns : stop.ns - duration_ns;
    addition->stop.ns = stops ? stop.ns : start.ns + duration_ns;
    importer->earliest_ns = MIN(importer->earliest_ns, addition->start.ns);
    importer->latest_ns = MAX(importer->latest_ns, addition->stop.ns);
    return true;
}

static bool read_task(const struct importer *importer, enum column_role role, int32_t *task)
{
    /* 4312.0 is a whole number that went through a data frame; 4.312 and 4,312 are grouped. */
    const char *text = cell(importer, role);
    struct number_style style = {.stated = strchr(text, ',') ? DECIMAL_POINT : DECIMAL_COMMA};
    struct log_number number;
    if (!has_value(importer, role))
        return true;
    const char *end = text;
    int64_t thousandths = log_number_read(&style, &end, &number, importer->error) && !*end
                              ? log_number_scale(&number, 1000)
                              : -1;
    if (thousandths > 0 && thousandths % 1000 == 0 && thousandths / 1000 <= INT32_MAX) {
        *task = (int32_t)(thousandths / 1000);
        return true;
    }
    error_set(
        importer->error,
        "\"%.80s\" is not the number of a %s; give the one that Linux uses, or leave it empty",
        text, role == COLUMN_PID ? "process" : "thread");
    return blame(importer, role);
}

static bool read_name(const struct importer *importer, struct label_addition *addition)
{
    const char *name = importer->options->name;
    if (!name)
        name = cell(importer, COLUMN_LABEL);
    if (!*name)
        return error_set(importer->error, "the label is empty; fill it in, or give -n NAME");
    if (!label_name_check(name, importer->error)) {
        importer->error->kind = ERROR_FAILED;
        return error_append(importer->error, ", or give all rows one name with -n");
    }
    addition->name = string_pool_keep(&importer->log->texts, name);
    return true;
}

static void add_given_comment(const struct importer *importer, const char *name)
{
    struct log_import *log = importer->log;
    const char *comment = importer->options->comment;
    if (!comment || !*comment ||
        (log->additions.count && array_last(&log->additions)->name == name))
        return;
    array_push(&log->additions,
               (struct label_addition){name, string_pool_keep(&log->texts, comment),
                                       .comment_only = true});
}

static bool check_width(const struct importer *importer)
{
    const struct table_reader *reader = &importer->reader;
    if (reader->cells.count <= importer->columns.count)
        return true;
    return error_set(
        importer->error, "the row has %zu cells and the header names %zu; %s", reader->cells.count,
        importer->columns.count,
        reader->delimiter == ','
            ? "put quotes around a cell that holds a comma, a decimal one too"
            : "name every column, and put quotes around a cell that holds a delimiter");
}

/* A spreadsheet's row of units under the header. */
static bool check_not_units(const struct importer *importer)
{
    for (enum column_role role = COLUMN_START; role <= COLUMN_DURATION; role++) {
        const char *text = cell(importer, role);
        bool bracketed = (*text == '(' || *text == '[') && !strpbrk(text, "0123456789");
        if (!bracketed && !log_time_unit(text, strlen(text)))
            continue;
        error_set(
            importer->error,
            "a unit belongs in the header, as in duration_ms; move it there and remove this row");
        return blame(importer, role);
    }
    return true;
}

/* A spreadsheet's row of sums, which would pass for one more interval. */
static bool check_not_total(struct importer *importer, const struct label_addition *addition)
{
    const char *first = table_reader_cell(&importer->reader, 0);
    bool named_so = strcasecmp(first, "total") == 0 || strcasecmp(first, "sum") == 0;
    bool adds_up =
        importer->log->row_count > 1 &&
        importer->start_sum_ns > (uint64_t)importer->latest_start_ns &&
        (uint64_t)addition->start.ns - importer->start_sum_ns + NS_PER_MS <= 2 * NS_PER_MS;
    importer->start_sum_ns += (uint64_t)addition->start.ns;
    importer->latest_start_ns = MAX(importer->latest_start_ns, addition->start.ns);
    return !(named_so && adds_up) ||
           error_set(importer->error, "this row is the sum of the others; remove it");
}

static bool read_row(struct importer *importer)
{
    struct label_addition addition = {0};
    if (!check_width(importer) || (!importer->log->row_count && !check_not_units(importer)) ||
        !read_name(importer, &addition) || !read_interval(importer, &addition) ||
        !check_not_total(importer, &addition) || !read_task(importer, COLUMN_PID, &addition.pid) ||
        !read_task(importer, COLUMN_TID, &addition.tid))
        return false;
    if (*cell(importer, COLUMN_COMMENT))
        addition.comment = string_pool_keep(&importer->log->texts, cell(importer, COLUMN_COMMENT));
    add_given_comment(importer, addition.name);
    array_push(&importer->log->additions, addition);
    if (!importer->log->row_count++)
        importer->first_line = importer->reader.line;
    return true;
}

static bool observe_row(struct importer *importer)
{
    for (enum column_role role = COLUMN_START; role <= COLUMN_DURATION; role++)
        log_number_observe(&importer->style, cell(importer, role));
    return true;
}

/* In a column of free text, a # may begin a real row. */
static bool is_remark(const struct importer *importer)
{
    const char *first = table_reader_cell(&importer->reader, 0);
    if (*first != '#' || strcasecmp(first, "#n/a") == 0 || (first[1] >= 'A' && strchr(first, '!')))
        return false;
    for (enum column_role role = COLUMN_START; role <= COLUMN_LABEL; role++)
        if (cell(importer, role) == first)
            return true;
    return importer->reader.cells.count == 1;
}

static bool each_row(struct importer *importer, bool (*visit)(struct importer *), const char *task)
{
    struct table_reader *reader = &importer->reader;
    const char *start = reader->next;
    size_t start_line = reader->next_line;
    size_t length = strlen(start);
    while (*reader->next) {
        if (!table_reader_next(reader, importer->error) ||
            (reader->cells.count && !is_remark(importer) &&
             !log_columns_repeat(&importer->columns, reader) && !visit(importer)))
            return error_context(importer->error, "line %zu", reader->line);
        if (reader->line % 1024 == 0)
            progress_report(importer->options->progress, task, (uint64_t)(reader->next - start),
                            length);
    }
    reader->next = start;
    reader->next_line = start_line;
    return true;
}

static const char *zone_hint(const struct importer *importer)
{
    return importer->any_local ? "its times name no zone and were read as local time, "
                                 "so set TZ to the zone that it was written in, as in TZ=UTC"
                               : "check that it is the log of this run, and its unit and clock";
}

static bool check_whole(const struct importer *importer)
{
    struct log_import *log = importer->log;
    int64_t end_ns = importer->options->clock.end_ns;
    if (!log->row_count)
        array_push(&log->warnings, memory_string("the file has a header and no rows"));
    else if (importer->latest_ns <= 0 && importer->earliest_ns < 0)
        return error_set(importer->error,
                         "line %zu and all after it end before the experiment began, "
                         "by %s or more; %s",
                         importer->first_line, quantity_time(-importer->latest_ns).text,
                         zone_hint(importer));
    else if (importer->earliest_ns > end_ns)
        array_push(&log->warnings,
                   memory_format("nothing was recorded as late as the file's first interval; %s",
                                 zone_hint(importer)));
    if (importer->options->name && importer->columns.of[COLUMN_LABEL].fit)
        array_push(&log->warnings,
                   memory_string("-n names every row, so the label column is not used"));
    return true;
}

static bool read_table(struct importer *importer, const char *text)
{
    if (!log_columns_find(&importer->columns, text, &importer->reader, importer->error))
        return false;
    if (!importer->options->name && !importer->columns.of[COLUMN_LABEL].fit)
        return error_set(importer->error,
                         "line %zu: the header names no label column; add one, or give -n NAME",
                         importer->columns.line);
    importer->style.stated = importer->options->decimal;
    importer->style.semicolons = importer->reader.delimiter == ';';
    return each_row(importer, observe_row, "Checking numbers") &&
           each_row(importer, read_row, "Reading intervals") && check_whole(importer);
}

static bool decode(struct cursor bytes, struct buffer *text, struct error *error)
{
    enum { PIECE_BYTES = 64 << 10 };
    struct cursor start = bytes;
    uint32_t magic = cursor_u32(&start);
    if (magic == 0x04034b50 || magic == 0xe011cfd0)
        return error_set(error, "it is a workbook or a zip archive; save the table as CSV");
    struct decompressor *decompressor = decompressor_create(bytes);
    struct text_decoder decoder = {0};
    struct buffer piece = {0};
    bool sound = true;
    do {
        piece.count = 0;
        if (decompressor) {
            sound = decompressor_run(decompressor, &bytes, PIECE_BYTES, &piece, error) &&
                    (piece.count || decompressor_finish(decompressor, error));
        } else {
            struct cursor part = cursor_slice(&bytes, MIN(cursor_left(&bytes), PIECE_BYTES));
            buffer_add(&piece, part.next, cursor_left(&part));
        }
        sound = sound &&
                text_decoder_add(&decoder, piece.items, piece.count, !piece.count, text, error);
        if (sound && text->count > LOG_MAX_BYTES)
            sound = error_set(error, "it holds more than %d MiB of text", LOG_MAX_BYTES >> 20);
    } while (sound && piece.count);
    decompressor_destroy(decompressor);
    text_decoder_free(&decoder);
    buffer_free(&piece);
    return sound;
}

bool log_import_parse(struct log_import *log, const char *bytes, size_t length,
                      const struct log_options *options, struct error *error)
{
    struct importer importer = {log, options, error, .earliest_ns = INT64_MAX,
                                .latest_ns = INT64_MIN};
    struct buffer text = {0};
    tzset();
    bool parsed = decode(cursor_over(bytes, length), &text, error) &&
                  read_table(&importer, buffer_text(&text));
    table_reader_free(&importer.reader);
    buffer_free(&text);
    return parsed;
}

void log_import_free(struct log_import *log)
{
    array_free(&log->additions);
    array_each (warning, &log->warnings)
        free(*warning);
    array_free(&log->warnings);
    string_pool_free(&log->texts);
}
