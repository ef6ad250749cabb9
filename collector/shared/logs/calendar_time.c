#include "logs/calendar_time.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

#define DIGITS "0123456789"
#define QUOTED "\"%.80s\""

enum {
    SECONDS_PER_DAY = 86400,
    NEAR_SECONDS =
        10 * SECONDS_PER_DAY, /* swapping day and month moves a date by 27 days or more */
    FIRST_YEAR = 1970,
    LAST_YEAR = 2115, /* within QUANTITY_MAX_NS */
};

struct calendar_fields {
    int year, month, day;
    bool order_unknown; /* of month and day */
    bool iso;
    int hour, minute, second;
    int64_t part_ns;
    int64_t step_ns;
    bool zoned;
    int zone_seconds; /* east of Greenwich */
};

/* The parsers step `*text` over what they take. */
static bool take_digits(const char **text, size_t least, size_t most, int *value)
{
    size_t count = 0;
    for (*value = 0; count < most && isdigit((unsigned char)(*text)[count]); count++)
        *value = *value * 10 + ((*text)[count] - '0');
    *text += count;
    return count >= least;
}

static bool take_any(const char **text, const char *bytes)
{
    bool found = **text && strchr(bytes, **text);
    *text += found;
    return found;
}

static bool take_word(const char **text, const char *word)
{
    const char *next = *text + strspn(*text, " ");
    if (strncmp(next, "\u202f", strlen("\u202f")) == 0)
        next += strlen("\u202f");
    if (strncasecmp(next, word, strlen(word)) != 0)
        return false;
    *text = next + strlen(word);
    return true;
}

static bool take_month_name(const char **text, int *month)
{
    static const char names[][10] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
    for (size_t i = 0; isalpha((unsigned char)**text) && i < COUNT_OF(names); i++) {
        if (strncasecmp(*text, names[i], 3) != 0)
            continue;
        size_t length = strlen(names[i]);
        *text += strncasecmp(*text, names[i], length) == 0 ? length : 3;
        *month = (int)i + 1;
        return true;
    }
    return false;
}

static bool take_date_separator(const char **text)
{
    const char *start = *text;
    take_any(text, "-/.,");
    take_any(text, " ");
    return *text > start;
}

static bool take_year_last(const char **text, struct calendar_fields *fields)
{
    size_t digits = take_date_separator(text) ? strspn(*text, DIGITS) : 0;
    if (digits != 2 && digits != 4)
        return false;
    take_digits(text, digits, digits, &fields->year);
    fields->year += digits == 2 ? 2000 : 0;
    return true;
}

static bool take_date(const char **text, struct calendar_fields *fields)
{
    size_t lead = strspn(*text, DIGITS);
    fields->iso = lead == 4 || lead == 8;
    if (fields->iso)
        return take_digits(text, 4, 4, &fields->year) && (lead == 8 || take_any(text, "-/.")) &&
               take_digits(text, 1, 2, &fields->month) && (lead == 8 || take_any(text, "-/.")) &&
               take_digits(text, 1, 2, &fields->day);
    if (take_month_name(text, &fields->month))
        return take_date_separator(text) && take_digits(text, 1, 2, &fields->day) &&
               take_year_last(text, fields);
    if (!take_digits(text, 1, 2, &fields->day) || !take_date_separator(text))
        return false;
    fields->order_unknown = !take_month_name(text, &fields->month);
    return (!fields->order_unknown || take_digits(text, 1, 2, &fields->month)) &&
           take_year_last(text, fields);
}

static void take_fraction(const char **text, struct calendar_fields *fields)
{
    if (!take_any(text, ".,"))
        return;
    while (isdigit((unsigned char)**text)) {
        fields->step_ns /= 10;
        fields->part_ns += (*(*text)++ - '0') * fields->step_ns;
    }
}

static bool take_half_day(const char **text, struct calendar_fields *fields)
{
    bool afternoon = take_word(text, "pm");
    if (!afternoon && !take_word(text, "am"))
        return true;
    bool valid = fields->hour >= 1 && fields->hour <= 12;
    fields->hour = fields->hour % 12 + (afternoon ? 12 : 0);
    return valid;
}

/* Only ISO 8601 may leave the seconds out: elsewhere it means that a spreadsheet dropped them. */
static bool take_time_of_day(const char **text, struct calendar_fields *fields)
{
    take_any(text, "Tt_:,");
    *text += strspn(*text, " ");
    bool basic = strspn(*text, DIGITS) >= 4;
    if (!take_digits(text, 1, 2, &fields->hour) || !(basic || take_any(text, ":")) ||
        !take_digits(text, 2, 2, &fields->minute))
        return false;
    if (basic ? !isdigit((unsigned char)**text) : !take_any(text, ":"))
        return fields->iso;
    if (!take_digits(text, 2, 2, &fields->second))
        return false;
    take_fraction(text, fields);
    return take_half_day(text, fields);
}

static bool take_zone(const char **text, struct calendar_fields *fields)
{
    fields->zoned = take_word(text, "z") || take_word(text, "utc") || take_word(text, "gmt");
    bool west = take_word(text, "-") || take_word(text, "\u2212");
    if (!west && !take_word(text, "+"))
        return true;
    int hours;
    int minutes = 0;
    if (!take_digits(text, 1, 2, &hours) ||
        ((take_any(text, ":") || isdigit((unsigned char)**text)) &&
         !take_digits(text, 2, 2, &minutes)))
        return false;
    fields->zoned = true;
    fields->zone_seconds = (hours * 3600 + minutes * 60) * (west ? -1 : 1);
    /* Go and Java add the zone's name, which says nothing more: +0100 CET, +01:00[Europe/Paris] */
    if (**text == '[' || (**text == ' ' && isupper((unsigned char)(*text)[1])))
        *text += strlen(*text);
    return hours < 24 && minutes < 60;
}

/* As if the fields were UTC; -1 if there is no such date or time. */
static int64_t seconds_of(const struct calendar_fields *fields, int month, int day)
{
    struct tm date = {.tm_year = fields->year - 1900, .tm_mon = month - 1, .tm_mday = day};
    int64_t midnight = timegm(&date);
    int of_day = fields->hour * 3600 + fields->minute * 60 + fields->second;
    if (fields->year < FIRST_YEAR || fields->year > LAST_YEAR || date.tm_mon != month - 1 ||
        date.tm_mday != day || fields->minute > 59 || fields->second > 60 ||
        of_day > SECONDS_PER_DAY)
        return -1;
    return midnight + of_day;
}

static struct tm local_time(int64_t seconds)
{
    time_t instant = seconds;
    struct tm local = {.tm_zone = ""};
    localtime_r(&instant, &local);
    return local;
}

/* An abbreviation such as CST stands for several zones, so only the local zone's own are known. */
static bool take_zone_name(const char **text, struct calendar_fields *fields)
{
    size_t length = **text == ' ' ? strspn(*text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;
    if (length < 3 || length > 5)
        return true;
    int64_t seconds = MAX(seconds_of(fields, fields->month, fields->day),
                          seconds_of(fields, fields->day, fields->month) * fields->order_unknown);
    for (int64_t days = -1; days <= 1 && !fields->zoned; days += 2) {
        struct tm local = local_time(seconds + days * SECONDS_PER_DAY);
        fields->zoned = strncmp(local.tm_zone, *text + 1, length) == 0 && !local.tm_zone[length];
        fields->zone_seconds = (int)local.tm_gmtoff;
    }
    *text += 1 + length;
    return fields->zoned;
}

static bool settle_date(const char *text, const struct calendar_fields *fields,
                        int64_t near_seconds, int64_t *seconds, struct error *error)
{
    int64_t as_written = seconds_of(fields, fields->month, fields->day);
    int64_t swapped = fields->order_unknown ? seconds_of(fields, fields->day, fields->month) : -1;
    if (as_written < 0 && swapped < 0)
        return error_malformed(error, QUOTED " names no real date and time between %d and %d", text,
                               FIRST_YEAR, LAST_YEAR);
    bool swap = as_written < 0 || (swapped >= 0 && llabs(swapped - near_seconds) < NEAR_SECONDS);
    *seconds = swap ? swapped : as_written;
    if (as_written < 0 || swapped < 0 || as_written == swapped ||
        llabs(*seconds - near_seconds) < NEAR_SECONDS)
        return true;
    return error_set(error, "in " QUOTED ", the day or the month may come first; write YYYY-MM-DD",
                     text);
}

/* mktime would guess silently in the hour that is skipped or repeated when the clocks change. */
static bool from_local(const char *text, int64_t *seconds, struct error *error)
{
    int64_t before = local_time(*seconds - SECONDS_PER_DAY).tm_gmtoff;
    int64_t after = local_time(*seconds + SECONDS_PER_DAY).tm_gmtoff;
    bool fits_before = before == after || local_time(*seconds - before).tm_gmtoff == before;
    bool fits_after = before != after && local_time(*seconds - after).tm_gmtoff == after;
    *seconds -= fits_before ? before : after;
    return fits_before != fits_after ||
           error_set(error,
                     QUOTED " %s when the clocks change in this time zone; add its offset, "
                            "as in +01:00, or set TZ to the zone that the file was written in",
                     text, fits_before ? "occurs twice" : "is skipped");
}

bool calendar_time_is_likely(const char *text)
{
    struct calendar_fields fields = {0};
    text += *text == '[';
    bool basic = strspn(text, DIGITS) == 8;
    return take_date(&text, &fields) &&
           (basic ? *text == 'T' || *text == 't' : !isdigit((unsigned char)*text));
}

bool calendar_time_parse(const char *text, int64_t near_ns, bool utc, struct calendar_time *time,
                         struct error *error)
{
    struct calendar_fields fields = {.step_ns = NS_PER_SECOND};
    const char *next = text + (*text == '[');
    bool parsed =
        take_date(&next, &fields) && take_time_of_day(&next, &fields) && take_zone(&next, &fields);
    if (parsed && !fields.zoned && !take_zone_name(&next, &fields))
        return error_set(error,
                         QUOTED " names a zone other than the local one; set TZ to the zone that "
                                "it was written in, as in TZ=Europe/Paris",
                         text);
    if (!parsed || strcmp(next, *text == '[' ? "]" : "") != 0)
        return error_malformed(error,
                               QUOTED
                               " is not a date with a time to the second; write it as "
                               "2026-12-25T06:10:00.250, with Z or +01:00 unless it is local",
                               text);
    int64_t seconds = 0;
    time->local = !fields.zoned && !utc;
    if (!settle_date(text, &fields, near_ns / NS_PER_SECOND, &seconds, error) ||
        (time->local && !from_local(text, &seconds, error)))
        return false;
    time->wall_ns = (seconds - fields.zone_seconds) * NS_PER_SECOND + fields.part_ns;
    time->step_ns = fields.step_ns;
    return true;
}
