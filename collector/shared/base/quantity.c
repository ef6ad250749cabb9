#include "base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"

#define DIGITS "0123456789"
#define QUOTED "\"%.80s\""

struct unit_suffix {
    const char *name;
    int64_t scale;
};

static const struct unit_suffix duration_units[] = {
    {"ns", 1},
    {"us", NS_PER_US},
    {"\u00b5s", NS_PER_US},
    {"\u03bcs", NS_PER_US},
    {"ms", NS_PER_MS},
    {"s", NS_PER_SECOND},
    {"sec", NS_PER_SECOND},
    {"m", 60 * NS_PER_SECOND},
    {"min", 60 * NS_PER_SECOND},
    {"h", 3600 * NS_PER_SECOND},
    {"d", 86400 * NS_PER_SECOND},
};

/* The length of the `12`, `12.5`, `12.` or `.5` that `text` begins with, or 0. */
static size_t decimal_length(const char *text)
{
    size_t whole = strspn(text, DIGITS);
    if (text[whole] != '.')
        return whole;
    size_t decimals = strspn(text + whole + 1, DIGITS);
    return whole + decimals ? whole + 1 + decimals : 0;
}

/* The decimal number times `scale`, rounded down; -1 if that is too large. */
static int64_t scale_decimal(const char *text, size_t length, int64_t scale)
{
    size_t at = 0;
    int64_t whole = 0;
    for (; at < length && text[at] != '.'; at++) {
        if (whole > (QUANTITY_MAX_NS / scale - (text[at] - '0')) / 10)
            return -1;
        whole = whole * 10 + (text[at] - '0');
    }
    int64_t part = 0;
    for (size_t i = length; i > at + 1; i--)
        part = (part + (text[i - 1] - '0') * scale) / 10;
    return whole * scale + part <= QUANTITY_MAX_NS ? whole * scale + part : -1;
}

bool quantity_parse_time(const char *text, int64_t *ns, struct error *error)
{
    int64_t total = 0;
    const char *field = text;
    for (int place = 0; place < 3; place++) {
        size_t length = strspn(field, DIGITS);
        bool last = field[length] != ':';
        if (last)
            length = decimal_length(field);
        if (!length || (last && field[length]) || (place && *field == '.'))
            break;
        int64_t value = scale_decimal(field, length, NS_PER_SECOND);
        if (place && (value < 0 || value >= 60 * NS_PER_SECOND))
            return error_malformed(error, "time " QUOTED ": %s must be below 60", text,
                                   last ? "seconds" : "minutes");
        if (value < 0 || total > (QUANTITY_MAX_NS - value) / 60)
            return error_malformed(error, "time " QUOTED " is too large; the limit is 146 years",
                                   text);
        total = total * 60 + value;
        if (last) {
            *ns = total;
            return true;
        }
        field += length + 1;
    }
    return error_malformed(error,
                           QUOTED " is not a time; write seconds (150.25), "
                                  "minutes:seconds (75:20) or hours:minutes:seconds (02:10:05)",
                           text);
}

bool quantity_parse_duration(const char *text, int64_t *ns, struct error *error)
{
    size_t length = decimal_length(text);
    if (length && (!text[length] || text[length] == ':'))
        return quantity_parse_time(text, ns, error);
    const char *unit = text + length + strspn(text + length, " ");
    for (size_t i = 0; length && i < COUNT_OF(duration_units); i++) {
        if (strcasecmp(unit, duration_units[i].name) != 0)
            continue;
        *ns = scale_decimal(text, length, duration_units[i].scale);
        return *ns >= 0 ||
               error_malformed(error, "time " QUOTED " is too large; the limit is 146 years", text);
    }
    return error_malformed(error,
                           QUOTED " is not a time; write seconds (2.5), minutes:seconds (1:30) "
                                  "or a number with ns, us, ms, s, m, h or d",
                           text);
}

bool quantity_parse_size(const char *text, int64_t *bytes, struct error *error)
{
    static const char prefixes[] = "KMGT";
    size_t length = decimal_length(text);
    const char *unit = text + length + strspn(text + length, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    int64_t scale = prefix ? INT64_C(1024) << (10 * (prefix - prefixes)) : 1;
    unit += prefix != NULL;
    if (!length ||
        (*unit && strcasecmp(unit, "B") != 0 && !(prefix && strcasecmp(unit, "iB") == 0)))
        return error_malformed(
            error, QUOTED " is not a size; write bytes, or a number with K, M, G or T", text);
    *bytes = scale_decimal(text, length, scale);
    return *bytes >= 0 || error_malformed(error, "size " QUOTED " is too large", text);
}

bool quantity_parse_integer(const char *text, int64_t lowest, int64_t highest, int64_t *value,
                            struct error *error)
{
    char *end;
    errno = 0;
    int64_t parsed = strtoll(text, &end, 10);
    if (end == text || *end || isspace((unsigned char)*text))
        return error_malformed(error, QUOTED " is not a whole number", text);
    if (errno || parsed < lowest || parsed > highest)
        return error_malformed(error, "%.80s is out of range; give %" PRId64 " to %" PRId64, text,
                               lowest, highest);
    *value = parsed;
    return true;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

struct quantity_text quantity_time(int64_t ns)
{
    struct quantity_text result;
    uint64_t seconds = magnitude(ns) / NS_PER_SECOND;
    char hours[16] = "";
    char decimals[12] = "";
    if (seconds >= 3600)
        snprintf(hours, sizeof hours, "%02u:", (unsigned)(seconds / 3600));
    unsigned part = (unsigned)(magnitude(ns) % NS_PER_SECOND);
    if (part) {
        snprintf(decimals, sizeof decimals, ".%09u", part);
        decimals[part % NS_PER_US ? 10 : part % NS_PER_MS ? 7 : 4] = '\0';
    }
    snprintf(result.text, sizeof result.text, "%s%s%02u:%02u%s", ns < 0 ? "-" : "", hours,
             (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60), decimals);
    return result;
}

struct quantity_text quantity_time_to(int64_t ns, int64_t precision_ns)
{
    int64_t unit_ns = precision_ns >= NS_PER_MS   ? NS_PER_MS
                      : precision_ns >= NS_PER_US ? NS_PER_US
                                                  : 1;
    return quantity_time(ns - ns % unit_ns);
}

static struct quantity_text in_units(int64_t amount, double step, const char *const *units,
                                     size_t unit_count)
{
    struct quantity_text result;
    double value = (double)magnitude(amount);
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < unit_count; unit++)
        value /= step;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, amount < 0 ? -value : value,
             units[unit]);
    return result;
}

struct quantity_text quantity_duration(int64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return in_units(ns, 1000, units, COUNT_OF(units));
}

struct quantity_text quantity_size(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return in_units(bytes, 1024, units, COUNT_OF(units));
}

struct quantity_text quantity_count(int64_t count)
{
    struct quantity_text result = {""};
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, magnitude(count));
    char *next = result.text;
    if (count < 0)
        *next++ = '-';
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}
