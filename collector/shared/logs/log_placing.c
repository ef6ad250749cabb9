/* Settles what no single row can tell: the unit of bare durations, the end that a timestamp marks,
 * the zero of a tool's own clock, and how coarse the times are. Each is taken from evidence in the
 * rows, or else refused with the option that settles it. */
#include "base/clock.h"
#include "base/times.h"
#include "logs/log_importer.h"

#define HALF_HOUR_NS (1800 * NS_PER_SECOND)

static int64_t length_ns(const struct label_addition *row)
{
    return row->stop.ns - row->start.ns;
}

static void move(struct label_addition *row, int64_t by_ns)
{
    row->start.ns = log_clamp_ns(row->start.ns + log_clamp_ns(by_ns));
    row->stop.ns = log_clamp_ns(row->stop.ns + log_clamp_ns(by_ns));
}

/* The time that the log itself gave. */
static int64_t stamp_ns(const struct log_importer *importer, const struct label_addition *row)
{
    const struct log_field *fields = importer->fields.of;
    return fields[ROLE_START].fit || fields[ROLE_TIME].fit ? row->start.ns : row->stop.ns;
}

struct log_extent {
    int64_t first_ns, last_ns;
    int64_t shortest_ns, longest_ns;
    double sum_ns;
};

static struct log_extent extent_of(const struct log_import *log)
{
    struct log_extent extent = {INT64_MAX, INT64_MIN, INT64_MAX};
    array_each (row, &log->additions) {
        extent.first_ns = MIN(extent.first_ns, row->start.ns);
        extent.last_ns = MAX(extent.last_ns, row->stop.ns);
        extent.shortest_ns = MIN(extent.shortest_ns, length_ns(row));
        extent.longest_ns = MAX(extent.longest_ns, length_ns(row));
        extent.sum_ns += (double)length_ns(row);
    }
    return extent;
}

/* Apache and gunicorn can log milliseconds in the same place as microseconds. No request is served
 * in under 10 us; and in milliseconds, one would have to outlast the usual timeout of 30 s, or
 * dozens be in progress throughout. */
static bool must_be_microseconds(const struct log_importer *importer)
{
    struct log_extent extent = extent_of(importer->log);
    double span_ns = (double)extent.last_ns - (double)extent.first_ns + NS_PER_SECOND;
    return extent.shortest_ns >= 10 * NS_PER_US &&
           (extent.longest_ns > 30 * NS_PER_MS || 1000 * extent.sum_ns > 32 * span_ns);
}

/* A column called `duration` counts seconds, unless the rows speak against it: measured durations
 * are not all whole seconds where their times are finer, and few reach far beyond the recording. */
static bool may_be_seconds(const struct log_importer *importer)
{
    int64_t end_ns = MAX(importer->clock.end_ns, 0);
    int64_t slack_ns = MAX(end_ns / 10, NS_PER_SECOND);
    bool whole = true, fine_times = false, far_beyond = false;
    size_t inside = 0, beyond = 0;
    array_each (row, &importer->log->additions) {
        int64_t ns = stamp_ns(importer, row);
        int64_t zero_ns = log_written_zero_ns(importer, importer->any_absolute);
        int64_t excess_ns = MAX(row->stop.ns - end_ns, -row->start.ns);
        whole &= length_ns(row) % NS_PER_SECOND == 0;
        fine_times |= (ns + zero_ns) % (10 * NS_PER_MS) != 0;
        if (ns < 0 || ns > end_ns || (!importer->clock.ended && !importer->any_absolute))
            continue;
        inside++;
        beyond += excess_ns > slack_ns;
        far_beyond |= excess_ns / 10 > slack_ns;
    }
    struct log_extent extent = extent_of(importer->log);
    bool measured =
        (importer->log->additions.count >= 5 && extent.shortest_ns < extent.longest_ns) ||
        (importer->any_absolute && extent.longest_ns >= 100 * NS_PER_SECOND);
    return !(whole && measured && (fine_times || extent.longest_ns >= 1000 * NS_PER_SECOND) &&
             importer->step_ns < NS_PER_SECOND) &&
           !(beyond * 20 >= inside && (beyond >= 3 || far_beyond));
}

static bool settle_unit(struct log_importer *importer)
{
    struct log_field *field = &importer->fields.of[ROLE_DURATION];
    if (!importer->unitless_line)
        return true;
    /* Other programs' JSON counts milliseconds as often as seconds. */
    bool ours = field->fit == FIT_EXACT || field->fit == FIT_QUALIFIED;
    ours &= importer->reader->layout.syntax != SYNTAX_JSON || !importer->any_absolute;
    ours &= !importer->fields.of[ROLE_TIME].fit;
    bool access_log = importer->format->access_log;
    if (access_log ? must_be_microseconds(importer) : ours && may_be_seconds(importer)) {
        field->unit_ns = access_log ? NS_PER_US : NS_PER_SECOND;
        return true;
    }
    const struct label_addition *row = importer->log->additions.items;
    while (!length_ns(row) && row < array_last(&importer->log->additions))
        row++;
    return error_set(importer->error,
                     "line %zu: %s: %.12g has no unit%s; give --field duration=%s:us, or the same "
                     "with ns, ms or s",
                     importer->unitless_line, field->name,
                     (double)length_ns(row) / (access_log ? 1e3 : 1e9),
                     ours ? ", and the rows do not look like seconds" : "", field->name);
}

/* The rows that stop before an earlier row does by more than rounding and buffering explain. */
static size_t count_disorder(const struct log_importer *importer, bool stamp_is_start)
{
    int64_t slack_ns = importer->step_ns + (stamp_is_start ? 2 : 0) * NS_PER_MS;
    int64_t latest_ns = -QUANTITY_MAX_NS;
    size_t count = 0;
    array_each (row, &importer->log->additions) {
        int64_t stop_ns = stamp_is_start ? row->stop.ns : row->start.ns;
        bool early = latest_ns - stop_ns >= slack_ns;
        /* Two writers may swap their lines at the turn of a tick; that of a long request is late
         * because it was stamped long before. */
        count +=
            early && (stamp_is_start || length_ns(row) >= MAX(importer->step_ns / 10, NS_PER_MS));
        latest_ns = early ? stop_ns : MAX(latest_ns, stop_ns);
    }
    return count;
}

/* A line is written when its request is over. So if the stamps go backwards, and do not once the
 * durations are added, they are starts. The converse holds only for a server, since another log may
 * have been sorted by start. Where every request is shorter than a tick, it makes no difference. */
static bool settle_end(struct log_importer *importer)
{
    struct log_field *fields = importer->fields.of;
    if (!fields[ROLE_TIME].fit)
        return true;
    size_t as_start = count_disorder(importer, true), as_stop = count_disorder(importer, false);
    bool is_start = as_stop > 4 * as_start;
    bool is_stop = as_start > 4 * as_stop && importer->format->access_log;
    bool matters = extent_of(importer->log).longest_ns > importer->step_ns;
    if (!is_start && !is_stop && matters)
        return error_set(importer->error,
                         "line %zu: %s may be when a request started%s or when it stopped%s; give "
                         "--field start=%s or --field stop=%s",
                         importer->first_line, fields[ROLE_TIME].name,
                         importer->format->access_log ? " (Apache)" : "",
                         importer->format->access_log ? " (gunicorn, nginx)" : "",
                         fields[ROLE_TIME].name, fields[ROLE_TIME].name);
    if (!is_start && !is_stop)
        return true;
    array_each (row, &importer->log->additions)
        move(row, is_stop ? -length_ns(row) : 0);
    fields[is_stop ? ROLE_STOP : ROLE_START] = fields[ROLE_TIME];
    fields[ROLE_TIME] = (struct log_field){0};
    return true;
}

/* Times written with decimals may still come from a clock of whole seconds, which shows in how they
 * repeat. Offsets are taken as exact, since people write them too, unless they repeat. */
static int64_t find_resolution_ns(const struct log_importer *importer)
{
    const struct log_import *log = importer->log;
    int64_t zero_ns = log_written_zero_ns(importer, importer->any_absolute);
    size_t count = 0, repeats = 0, whole_repeats = 0;
    for (const struct label_addition *row = log->additions.items + 1;
         row < log->additions.items + log->additions.count; row++) {
        int64_t ns = stamp_ns(importer, row);
        count += row->stop.ns >= 0;
        if (row->stop.ns < 0 || ns != stamp_ns(importer, row - 1) ||
            length_ns(row) >= NS_PER_SECOND)
            continue;
        repeats++;
        whole_repeats += (ns + zero_ns) % NS_PER_SECOND == 0;
    }
    if (whole_repeats >= 5 && whole_repeats * 2 > count)
        return NS_PER_SECOND;
    return importer->any_absolute || (repeats >= 5 && repeats * 2 > count) ? importer->step_ns : 0;
}

/* Finds the rows of the build that begins at `first`, and the zero that most of them suggest. The
 * next build shows in stops that fall back, or in a date too late for this one. Gives the end. */
static size_t find_build(const struct log_importer *importer, size_t first, int64_t *zero_ns)
{
    const struct label_addition *rows = importer->log->additions.items;
    ARRAY(int64_t) zeros = {0};
    int64_t latest_zero_ns = INT64_MIN;
    size_t i = first;
    for (; i < importer->log->additions.count; i++) {
        int64_t date_ns = importer->dates_ns.items[i];
        if (i > first && rows[i].stop.ns < rows[i - 1].stop.ns)
            break;
        if (date_ns == INT64_MIN || importer->settings->shifted)
            continue;
        /* Dates may be whole seconds, and an output may be older than its step's end. Less is
         * allowed for a step that could open a build, since one build may follow another at once.
         */
        bool may_open = rows[i].start.ns < 100 * NS_PER_MS &&
                        (date_ns + importer->clock.zero_wall_ns) % NS_PER_SECOND;
        int64_t slack_ns = may_open ? 100 * NS_PER_MS : NS_PER_SECOND;
        if (zeros.count && log_clamp_ns(date_ns - rows[i].stop.ns) - slack_ns > latest_zero_ns)
            break;
        bool at_start = importer->format->zero == ZERO_BY_START_DATE;
        int64_t suggested_ns =
            log_clamp_ns(date_ns - (at_start ? rows[i].start.ns : rows[i].stop.ns));
        latest_zero_ns = MAX(latest_zero_ns, suggested_ns);
        array_push(&zeros, suggested_ns);
    }
    *zero_ns = zeros.count ? times_median(zeros.items, zeros.count) : INT64_MIN;
    array_free(&zeros);
    return i;
}

/* With --shift, only the last build is taken, as it stands. */
static void place_builds(struct log_importer *importer)
{
    struct log_import *log = importer->log;
    size_t kept = 0;
    for (size_t first = 0, end; first < log->additions.count; first = end) {
        int64_t zero_ns;
        end = find_build(importer, first, &zero_ns);
        if (importer->settings->shifted && end == log->additions.count)
            zero_ns = 0;
        for (size_t i = first; zero_ns != INT64_MIN && i < end; i++) {
            move(&log->additions.items[i], zero_ns);
            log->additions.items[kept++] = log->additions.items[i];
        }
    }
    log->additions.count = kept;
}

/* A file's date stands for the end of the run only if the run then lies within the recording. */
static bool place_by_file(struct log_importer *importer)
{
    struct log_extent extent = extent_of(importer->log);
    int64_t written_ns = log_clamp_ns(importer->file_wall_ns - importer->clock.zero_wall_ns);
    int64_t zero_ns = log_clamp_ns(written_ns - extent.last_ns);
    if (!importer->file_wall_ns || written_ns <= 0 || zero_ns > importer->clock.end_ns ||
        (zero_ns > 0 && written_ns - NS_PER_SECOND > importer->clock.end_ns))
        return false;
    array_each (row, &importer->log->additions)
        move(row, zero_ns);
    return true;
}

static bool settle_zero(struct log_importer *importer, int64_t *resolution_ns)
{
    struct log_import *log = importer->log;
    enum log_zero zero = importer->format->zero;
    if (zero != ZERO_OURS && zero != ZERO_BY_FILE)
        place_builds(importer);
    if (zero == ZERO_OURS || importer->settings->shifted)
        return true;
    /* Files are dated by the kernel's tick, and a long log takes a while to write. */
    *resolution_ns =
        4 * NS_PER_MS + (zero == ZERO_BY_FILE ? (int64_t)log->additions.count * 10 * NS_PER_US : 0);
    return (zero == ZERO_BY_FILE ? place_by_file(importer) : log->additions.count > 0) ||
           error_set(importer->error,
                     "line %zu: the times of %s count from the tool's own start, which %s; give "
                     "--shift with the seconds from the experiment's start to that moment",
                     importer->first_line, importer->format->name,
                     zero == ZERO_BY_FILE ? "the file's date does not put in the recording"
                                          : "the log does not date");
}

static void advise_on_miss(const struct log_importer *importer, struct log_extent extent,
                           struct error *miss)
{
    if (importer->any_local)
        error_append(miss, "its times name no zone and were read as local time, so set TZ to the "
                           "zone that it was written in, as in TZ=UTC, or ");
    else
        error_append(miss, "check that it is the log of this run; if its clock differs, ");
    /* Zones differ by half hours. */
    int64_t end_ns = MAX(importer->clock.end_ns, 0);
    int64_t halves = extent.first_ns > end_ns ? -((extent.first_ns - end_ns) / HALF_HOUR_NS + 1)
                                              : -extent.last_ns / HALF_HOUR_NS + 1;
    int64_t shift_ns = llabs(halves) <= 52 ? halves * HALF_HOUR_NS : 0;
    if (!shift_ns || extent.first_ns + shift_ns > end_ns || extent.last_ns + shift_ns < 0)
        shift_ns = -extent.first_ns;
    shift_ns += importer->settings->shift_ns;
    error_append(miss, "give the difference, such as --shift %s%s", shift_ns < 0 ? "-" : "",
                 quantity_time(llabs(shift_ns)).text);
}

static bool check_overlap(const struct log_importer *importer)
{
    int64_t end_ns = importer->clock.end_ns;
    array_each (row, &importer->log->additions)
        if ((row->stop.ns > 0 || row->start.ns >= 0) && row->start.ns <= end_ns)
            return true;
    struct log_extent extent = extent_of(importer->log);
    struct error miss;
    bool early = extent.last_ns <= 0 && extent.first_ns < 0;
    if (early)
        error_set(&miss,
                  "line %zu and all after it end before the experiment began, by %s or more; ",
                  importer->first_line, quantity_time(-extent.last_ns).text);
    else if (extent.first_ns > end_ns)
        error_set(&miss,
                  "line %zu and all after it start after the recording's end, by %s or more; ",
                  importer->first_line, quantity_time(extent.first_ns - MAX(end_ns, 0)).text);
    else
        error_set(&miss, "it has intervals before and after the recording, and none within; ");
    advise_on_miss(importer, extent, &miss);
    /* Our own table may name phases that are yet to come. */
    if (importer->format->native && !early) {
        log_import_warn(importer->log, "%s", miss.message);
        return true;
    }
    *importer->error = miss;
    return false;
}

/* A server's log goes on after the recording, and those requests would only blur the others. */
static void drop_later_rows(const struct log_importer *importer)
{
    struct log_import *log = importer->log;
    size_t kept = 0;
    array_each (row, &log->additions)
        if (row->start.ns <= importer->clock.end_ns)
            log->additions.items[kept++] = *row;
    size_t count = log->additions.count - kept;
    if (count)
        log_import_warn(log, "%s interval%s after the recording ended and %s left out",
                        quantity_count((int64_t)count).text, count == 1 ? " starts" : "s start",
                        count == 1 ? "is" : "are");
    log->additions.count = kept;
}

bool log_placing_settle(struct log_importer *importer)
{
    if (!settle_unit(importer) || !settle_end(importer))
        return false;
    int64_t resolution_ns = find_resolution_ns(importer);
    if (!settle_zero(importer, &resolution_ns))
        return false;
    array_each (row, &importer->log->additions) {
        row->resolution_ns = resolution_ns;
        /* A time that was rounded down to before time zero may truly lie after it. */
        if (row->start.ns < 0 && row->start.ns + resolution_ns > 0)
            move(row, -row->start.ns);
    }
    if (resolution_ns >= NS_PER_SECOND && importer->format->finer)
        log_import_warn(importer->log,
                        "the log has whole seconds, so `why` can tell which requests are slow, but "
                        "not what short ones did; for that, %s",
                        importer->format->finer);
    if (!check_overlap(importer))
        return false;
    if (importer->clock.ended && !importer->format->native)
        drop_later_rows(importer);
    return true;
}
