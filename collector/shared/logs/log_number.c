#include "logs/log_number.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quantity.h"

#define DIGITS "0123456789"

enum { MAX_LENGTH = 400, MAX_EXPONENT_DIGITS = 3 };

/* Runs of digits and the separators between them. */
struct shape {
    const char *end;
    const char *last_separator; /* or NULL */
    enum decimal_mark last;     /* its kind; unknown for a space or apostrophe */
    enum decimal_mark earlier;  /* the kind of those before it */
    size_t separator_count;
    bool earlier_are_groups; /* they are alike and divide the digits in threes */
    bool last_may_group;
};

static enum decimal_mark mark_of(char separator)
{
    return separator == '.' ? DECIMAL_POINT : separator == ',' ? DECIMAL_COMMA : DECIMAL_UNKNOWN;
}

static size_t separator_length(const char *text)
{
    static const char *const group_marks[] = {" ",      "'",      "_",     "\u00a0",
                                              "\u202f", "\u2009", "\u2019"};
    if (mark_of(*text))
        return 1;
    for (size_t i = 0; *text && i < COUNT_OF(group_marks); i++) {
        size_t length = strlen(group_marks[i]);
        if (strncmp(text, group_marks[i], length) == 0 && strspn(text + length, DIGITS) == 3)
            return length;
    }
    return 0;
}

static struct shape shape_of(const char *text)
{
    size_t lead = strspn(text, DIGITS);
    struct shape shape = {.end = text + lead, .last_may_group = lead && lead <= 3 && *text != '0'};
    for (size_t length; (length = separator_length(shape.end));) {
        size_t run = strspn(shape.end + length, DIGITS);
        enum decimal_mark mark = mark_of(*shape.end);
        bool first = !shape.separator_count++;
        shape.earlier = shape.last;
        shape.earlier_are_groups = first || shape.last_may_group;
        shape.last_may_group &= run == 3 && (first || mark == shape.earlier);
        shape.last = mark;
        shape.last_separator = shape.end;
        shape.end += length + run;
    }
    return shape;
}

static size_t exponent_length(const char *text)
{
    if (*text != 'e' && *text != 'E')
        return 0;
    size_t sign = text[1] == '+' || text[1] == '-';
    size_t digits = strspn(text + 1 + sign, DIGITS);
    return digits && digits <= MAX_EXPONENT_DIGITS ? 1 + sign + digits : 0;
}

static bool last_may_be_decimal(const struct shape *shape)
{
    return shape->last && shape->earlier_are_groups && shape->last != shape->earlier;
}

static bool last_may_group(const struct shape *shape)
{
    return shape->last_may_group && !exponent_length(shape->end);
}

void log_number_observe(struct number_style *style, const char *text)
{
    struct shape shape = shape_of(text);
    if (!shape.separator_count || last_may_be_decimal(&shape) == last_may_group(&shape))
        return;
    style->seen_as_decimal[shape.last] |= last_may_be_decimal(&shape);
    style->seen_grouping[shape.earlier] = true;
}

/* For a number such as 1,234: which mark is the decimal one, if that can be told. */
static enum decimal_mark settle(const struct number_style *style, enum decimal_mark mark)
{
    enum decimal_mark other = mark == DECIMAL_POINT ? DECIMAL_COMMA : DECIMAL_POINT;
    if (style->stated)
        return style->stated;
    if (style->seen_as_decimal[mark] != style->seen_grouping[mark])
        return style->seen_as_decimal[mark] ? mark : other;
    if (style->seen_grouping[mark] || style->seen_as_decimal[other])
        return DECIMAL_UNKNOWN;
    return mark == DECIMAL_POINT || style->semicolons || style->seen_grouping[other]
               ? mark
               : DECIMAL_UNKNOWN;
}

/* Gives NULL for a whole number. */
static bool find_decimal_mark(const struct number_style *style, const char *text,
                              const struct shape *shape, const char **mark, struct error *error)
{
    int length = (int)(shape->end - text);
    bool decimal = last_may_be_decimal(shape);
    if (shape->separator_count && !decimal && !last_may_group(shape))
        return error_malformed(error, "%.*s is not a number; write it as 1234.5", length, text);
    if (decimal && last_may_group(shape)) {
        enum decimal_mark settled = settle(style, shape->last);
        if (!settled)
            return error_set(error,
                             "in %.*s, \"%c\" may mark decimals or thousands; "
                             "give --decimal point or --decimal comma",
                             length, text, *shape->last_separator);
        decimal = settled == shape->last;
    }
    *mark = decimal ? shape->last_separator : NULL;
    return true;
}

static void add_digit(struct log_number *number, char digit, bool decimal)
{
    bool leading_zero = digit == '0' && !number->count;
    number->whole_count += leading_zero ? -decimal : !decimal;
    if (!leading_zero && number->count < NUMBER_MAX_DIGITS)
        number->digits[number->count++] = (char)(digit - '0');
}

bool log_number_read_plain(const struct number_style *style, const char *text,
                           struct log_number *number)
{
    *number = (struct log_number){0};
    const char *next = text;
    bool decimal = false;
    for (; next - text < NUMBER_MAX_DIGITS; next++) {
        if (*next >= '0' && *next <= '9')
            add_digit(number, *next, decimal);
        else if (*next == '.' && !decimal && next > text)
            decimal = true;
        else
            break;
    }
    return !*next && next > text && (!decimal || settle(style, DECIMAL_POINT) == DECIMAL_POINT);
}

bool log_number_read(const struct number_style *style, const char **text, struct log_number *number,
                     struct error *error)
{
    struct shape shape = shape_of(*text);
    const char *mark = NULL;
    if ((size_t)(shape.end - *text) <= shape.separator_count || shape.end - *text > MAX_LENGTH)
        return error_malformed(error, "\"%.80s\" is not a number", *text);
    if (!find_decimal_mark(style, *text, &shape, &mark, error))
        return false;
    *number = (struct log_number){.scientific = exponent_length(shape.end)};
    for (const char *next = *text; next < shape.end; next++)
        if (*next >= '0' && *next <= '9')
            add_digit(number, *next, mark && next > mark);
    if (number->scientific && number->count)
        number->whole_count += (int)strtol(shape.end + 1, NULL, 10);
    *text = shape.end + exponent_length(shape.end);
    return true;
}

static int digit_at(const struct log_number *number, int place)
{
    return place >= 0 && place < number->count ? number->digits[place] : 0;
}

int64_t log_number_scale(const struct log_number *number, int64_t scale)
{
    int64_t whole = 0, part = 0;
    for (int place = 0; place < number->whole_count; place++) {
        if (whole > QUANTITY_MAX_NS / 10)
            return -1;
        whole = whole * 10 + digit_at(number, place);
    }
    for (int place = number->count - 1; place >= number->whole_count; place--)
        part = (part + digit_at(number, place) * scale) / 10;
    return __builtin_mul_overflow(whole, scale, &whole) || whole > QUANTITY_MAX_NS - part
               ? -1
               : whole + part;
}
