#include "logs/log_time.h"

#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "experiment/labels/label_command.h"
#include "logs/calendar_time.h"

#define QUOTED "\"%.80s\""
#define NS_PER_DAY (86400 * NS_PER_SECOND)
/* Three years as an offset, 1973 as an epoch value. */
#define LEAST_EPOCH_NS (100000000 * NS_PER_SECOND)

enum {
    EPOCH_SECONDS_DIGITS = 11, /* at most; each smaller unit has three more */
    SPREADSHEET_DAY_OF_1970 = 25569,
};

static const struct {
    const char *symbol;
    const char *names;
    int64_t ns;
} units[] = {
    {"s", "s sec secs second seconds", NS_PER_SECOND},
    {"ms", "ms msec msecs millis millisecond milliseconds", NS_PER_MS},
    {"us", "us \u00b5s \u03bcs usec usecs micros microsecond microseconds", NS_PER_US},
    {"ns", "ns nsec nsecs nanos nanosecond nanoseconds", 1},
    {"m", "m min mins minute minutes", 60 * NS_PER_SECOND},
    {"h", "h hr hrs hour hours", 3600 * NS_PER_SECOND},
    {"d", "d days", NS_PER_DAY},
};

const char *log_time_unit_name(int64_t unit_ns)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(units) && units[i].ns != unit_ns)
        i++;
    return units[i].symbol;
}

int64_t log_time_unit(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        for (const char *next = units[i].names; *next;) {
            size_t size = strcspn(next, " ");
            if (size == length && strncasecmp(next, name, length) == 0)
                return units[i].ns;
            next += size + (next[size] != '\0');
        }
    }
    return 0;
}

static bool begins_number(const char *text)
{
    char first = text[*text == '.' || *text == ','];
    return first >= '0' && first <= '9';
}

static bool refuse(const char *text, const char *forms, struct error *error)
{
    if (*text == '-' && begins_number(text + 1))
        return error_malformed(error, QUOTED " is negative; correct or remove the row", text);
    return error_malformed(error, QUOTED " is not %s", text, forms);
}

static bool refuse_size(const char *text, struct error *error)
{
    return error_malformed(error, QUOTED " is too large; check its unit", text);
}

/* The colon forms and `@`, where a comma can only be decimal. */
static bool parse_as_typed(const char *text, struct label_time *time, struct error *error)
{
    char *copy = memory_string(text);
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    bool parsed = label_time_parse(copy, time, error);
    free(copy);
    return parsed;
}

static const char *after_spaces(const char *text)
{
    for (;; text++) {
        if (strncmp(text, "\u00a0", 2) == 0)
            text++;
        else if (*text != ' ')
            return text;
    }
}

/* The sum of one or more numbers, each with its unit. Gives -1 if `text` is something else. */
static bool parse_with_units(const struct number_style *style, const char *text, int64_t *ns,
                             struct error *error)
{
    *ns = 0;
    for (const char *next = text; *next && *ns >= 0;) {
        struct log_number number = {0};
        bool is_number = begins_number(next);
        if (is_number && !log_number_read(style, &next, &number, error))
            return false;
        next = after_spaces(next);
        size_t length = strcspn(next, "0123456789 ");
        int64_t unit_ns = is_number ? log_time_unit(next, length) : 0;
        int64_t part_ns = unit_ns ? log_number_scale(&number, unit_ns) : 0;
        if (part_ns < 0 || *ns + part_ns > QUANTITY_MAX_NS)
            return refuse_size(text, error);
        *ns = unit_ns ? *ns + part_ns : -1;
        next = after_spaces(next + length);
    }
    return true;
}

static int64_t unit_by_size(const struct log_number *number)
{
    int64_t unit_ns = NS_PER_SECOND;
    for (int most = EPOCH_SECONDS_DIGITS; number->whole_count > most && unit_ns > 1; most += 3)
        unit_ns /= 1000;
    return unit_ns;
}

/* A number that `text` holds alone counts in `unit_ns` or, if that is 0, in the unit that suits
 * its size. `bare` stays zeroed for anything else, and `ns` is -1 if it is no amount of time. */
static bool parse_amount(const struct number_style *style, const char *text, int64_t unit_ns,
                         struct log_number *bare, int64_t *ns, struct error *error)
{
    const char *next = text;
    *ns = -1;
    if (!begins_number(text))
        return true;
    if (log_number_read_plain(style, text, bare))
        next = "";
    else if (!log_number_read(style, &next, bare, error))
        return false;
    if (*next) {
        *bare = (struct log_number){0};
        return parse_with_units(style, text, ns, error);
    }
    *ns = log_number_scale(bare, unit_ns ? unit_ns : unit_by_size(bare));
    return *ns >= 0 || refuse_size(text, error);
}

bool log_time_parse_duration(const struct time_format *format, const char *text, int64_t *ns,
                             struct error *error)
{
    struct log_number number;
    struct label_time typed;
    if (begins_number(text) && strchr(text, ':')) {
        bool parsed = parse_as_typed(text, &typed, error);
        *ns = parsed ? typed.ns : 0;
        return parsed;
    }
    size_t prefix = strncmp(text, "PT", 2) == 0 ? 2 : *text == '+';
    return parse_amount(format->style, text + prefix,
                        format->unit_ns ? format->unit_ns : NS_PER_SECOND, &number, ns, error) &&
           (*ns >= 0 ||
            refuse(text, "a duration; write seconds (0.25) or add a unit (250ms)", error));
}

static bool from_wall(const struct log_clock *clock, const char *text, int64_t wall_ns,
                      struct log_time *time, struct error *error)
{
    if (clock->zero_wall_ns <= 0 || clock->zero_wall_ns > QUANTITY_MAX_NS)
        return error_set(error,
                         QUOTED " is a date, but the experiment does not say when it began; "
                                "give offsets from its start",
                         text);
    time->absolute = true;
    time->ns = wall_ns - clock->zero_wall_ns;
    return true;
}

/* As in 1.79818E+12, which a spreadsheet makes of milliseconds. */
static bool lost_its_seconds(const struct log_number *number, int64_t wall_ns)
{
    return number->scientific && number->count < 9 && wall_ns >= LEAST_EPOCH_NS;
}

static bool from_epoch(const struct log_clock *clock, const char *text,
                       const struct log_number *number, struct log_time *time, struct error *error)
{
    if (lost_its_seconds(number, time->ns))
        return error_set(error,
                         QUOTED " has lost its last digits, as a spreadsheet rounds them; "
                                "import the original file",
                         text);
    if (!from_wall(clock, text, time->ns, time, error))
        return false;
    return llabs(time->ns) < 366 * NS_PER_DAY ||
           error_set(error,
                     QUOTED " is too large for seconds from time zero, and as a Unix time is over "
                            "a year from the experiment; name its unit in the header, "
                            "as in start_ns",
                     text);
}

/* A spreadsheet's count of days, which would pass for an offset of about thirteen hours. */
static bool is_spreadsheet_date(const struct log_clock *clock, int64_t ns)
{
    int64_t first_day = clock->zero_wall_ns / NS_PER_DAY + SPREADSHEET_DAY_OF_1970;
    return ns > clock->end_ns && llabs(ns / NS_PER_SECOND - first_day) <= 1;
}

static int64_t step_of(const struct log_number *number, int64_t unit_ns)
{
    for (int decimals = number->count - number->whole_count; decimals > 0 && unit_ns; decimals--)
        unit_ns /= 10;
    return MIN(unit_ns, NS_PER_SECOND);
}

static bool parse_numeric(const struct time_format *format, const char *text, struct log_time *time,
                          struct error *error)
{
    struct log_number number = {0};
    if (!parse_amount(format->style, text, format->unit_ns, &number, &time->ns, error))
        return false;
    if (time->ns < 0)
        return refuse(text,
                      "a time; write an offset from time zero (150.25, 2:30), a Unix time, "
                      "or a date as in 2026-12-25T06:10:00Z",
                      error);
    if (number.count || number.whole_count || !time->ns)
        time->step_ns = step_of(&number, format->unit_ns ? format->unit_ns : unit_by_size(&number));
    if (time->ns >= LEAST_EPOCH_NS)
        return from_epoch(format->clock, text, &number, time, error);
    if (number.count && !format->unit_ns && is_spreadsheet_date(format->clock, time->ns))
        return error_set(error,
                         QUOTED " looks like a spreadsheet's number for a date; save the column as "
                                "dates, or if it counts seconds, say so in the header: start_s",
                         text);
    return true;
}

bool log_time_parse(const struct time_format *format, const char *text, struct log_time *time,
                    struct error *error)
{
    *time = (struct log_time){0};
    if (calendar_time_is_likely(text)) {
        struct calendar_time date;
        if (!calendar_time_parse(text, format->clock->zero_wall_ns, format->utc, &date, error))
            return false;
        time->local = date.local;
        time->step_ns = date.step_ns;
        return from_wall(format->clock, text, date.wall_ns, time, error);
    }
    if (*text != '@' && !(begins_number(text) && strchr(text, ':')))
        return parse_numeric(format, text, time, error);
    struct label_time typed;
    if (!parse_as_typed(text, &typed, error))
        return false;
    int64_t now_ns = MAX(0, MIN(format->clock->now_ns, QUANTITY_MAX_NS));
    time->ns = MIN(typed.ns + (typed.from_now ? now_ns : 0), QUANTITY_MAX_NS);
    return true;
}
