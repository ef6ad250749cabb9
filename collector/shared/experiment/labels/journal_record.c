#include "experiment/labels/journal_record.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/quantity.h"
#include "experiment/labels/label_set.h"

enum { CHECKSUM_DIGITS = 16 };

enum step_field {
    HAS_ID = 1 << 0,
    HAS_START = 1 << 1,
    HAS_STOP = 1 << 2,
    HAS_TASK = 1 << 3,
    HAS_TEXT = 1 << 4,
    TEXT_IS_NAME = 1 << 5,
    MAY_BE_OPEN = 1 << 6,
    HAS_RESOLUTION = 1 << 7,
};

static const struct {
    char word[12];
    unsigned fields;
} step_forms[] = {
    [STEP_LABEL] = {"label", HAS_TEXT | TEXT_IS_NAME},
    [STEP_START] = {"start", HAS_START | HAS_TEXT},
    [STEP_STOP] = {"stop", HAS_STOP | HAS_TEXT},
    [STEP_INTERVAL] = {"interval", HAS_START | HAS_STOP | HAS_TASK},
    [STEP_COMMENT] = {"comment", HAS_TEXT},
    [STEP_RENAME] = {"rename", HAS_TEXT | TEXT_IS_NAME},
    [STEP_DELETE] = {"delete", 0},
    [STEP_REMOVE] = {"remove", HAS_ID},
    [STEP_RESTORE] = {"restore", HAS_ID},
    [STEP_ADJUST] = {"adjust", HAS_ID | HAS_START | HAS_STOP | MAY_BE_OPEN},
    [STEP_TEXT] = {"text", HAS_TEXT},
    [STEP_RESOLUTION] = {"resolution", HAS_RESOLUTION},
};

static const char hex_digits[] = "0123456789abcdef";

static void spell_checksum(const char *bytes, size_t length, char *digits)
{
    uint64_t sum = XXH64(bytes, length, 0);
    for (int i = CHECKSUM_DIGITS - 1; i >= 0; i--, sum >>= 4)
        digits[i] = hex_digits[sum & 15];
}

static void add_number(struct buffer *record, int64_t value)
{
    char digits[24];
    char *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    *--first = ' ';
    buffer_add(record, first, (size_t)(digits + sizeof digits - first));
}

static void add_text(struct buffer *record, const char *text)
{
    buffer_add_byte(record, ' ');
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        char escape[] = {'\\', 'x', hex_digits[*next >> 4], hex_digits[*next & 15]};
        if (*next < ' ' || *next > '~' || *next == '\\')
            buffer_add(record, escape, sizeof escape);
        else
            buffer_add_byte(record, *next);
    }
}

void journal_record_add(struct buffer *record, struct journal_step step)
{
    unsigned fields = step_forms[step.kind].fields;
    if (record->count)
        buffer_add_byte(record, '\t');
    buffer_add_text(record, step_forms[step.kind].word);
    if (fields & HAS_ID)
        add_number(record, step.id);
    if (fields & HAS_START)
        add_number(record, step.start_ns);
    if (fields & HAS_STOP)
        add_number(record, step.stop_ns);
    if (fields & HAS_TASK) {
        add_number(record, step.pid);
        add_number(record, step.tid);
        if (step.text_number)
            add_number(record, step.text_number);
    }
    if (fields & HAS_RESOLUTION)
        add_number(record, step.resolution_ns);
    if (fields & HAS_TEXT && step.text && *step.text)
        add_text(record, step.text);
}

void journal_record_finish(struct buffer *record)
{
    char ending[CHECKSUM_DIGITS + 2] = {'\t', [CHECKSUM_DIGITS + 1] = '\n'};
    spell_checksum(buffer_text(record), record->count, ending + 1);
    buffer_add(record, ending, sizeof ending);
}

enum record_state journal_record_open(struct record_parser *parser, char *line, size_t length)
{
    size_t seal_length = strlen(JOURNAL_SEAL) - 1;
    if (length >= seal_length &&
        memcmp(line + length - seal_length, JOURNAL_SEAL, seal_length) == 0)
        return RECORD_SEALED;
    if (length <= CHECKSUM_DIGITS)
        return RECORD_DAMAGED;
    char *end = line + length - CHECKSUM_DIGITS - 1;
    char digits[CHECKSUM_DIGITS];
    spell_checksum(line, (size_t)(end - line), digits);
    bool sound = *end == '\t' && memcmp(end + 1, digits, sizeof digits) == 0;
    *parser = (struct record_parser){.next = line, .end = end};
    return sound ? RECORD_WHOLE : RECORD_DAMAGED;
}

/* Steps over a space and a number of at most `highest`. */
static bool take_number(char **text, int64_t highest, int64_t *value)
{
    char *next = *text;
    if (*next++ != ' ' || *next < '0' || *next > '9')
        return false;
    for (*value = 0; *next >= '0' && *next <= '9'; next++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *next - '0', value))
            return false;
    *text = next;
    return *value <= highest && (!*next || *next == ' ');
}

static int hex_value(char digit)
{
    const char *found = digit ? strchr(hex_digits, digit) : NULL;
    return found ? (int)(found - hex_digits) : -1;
}

static bool unescape(char *text)
{
    char *out = strchr(text, '\\');
    if (!out)
        return true;
    for (const char *next = out; *next; next++) {
        if (*next != '\\') {
            *out++ = *next;
            continue;
        }
        int high = next[1] == 'x' ? hex_value(next[2]) : -1;
        int low = high >= 0 ? hex_value(next[3]) : -1;
        if (low < 0 || !(high | low))
            return false;
        *out++ = (char)(high << 4 | low);
        next += 3;
    }
    *out = '\0';
    return true;
}

static bool take_times(char **text, unsigned fields, struct journal_step *step)
{
    if (fields & HAS_START && !take_number(text, QUANTITY_MAX_NS, &step->start_ns))
        return false;
    if (!(fields & HAS_STOP))
        return true;
    return take_number(text, LABEL_OPEN, &step->stop_ns) && step->stop_ns >= step->start_ns &&
           (step->stop_ns <= QUANTITY_MAX_NS ||
            (fields & MAY_BE_OPEN && step->stop_ns == LABEL_OPEN));
}

static bool take_fields(char *text, struct journal_step *step)
{
    unsigned fields = step_forms[step->kind].fields;
    if (fields & HAS_ID && !take_number(&text, INT64_MAX, &step->id))
        return false;
    if (!take_times(&text, fields, step))
        return false;
    if (fields & HAS_TASK &&
        !(take_number(&text, INT32_MAX, &step->pid) && take_number(&text, INT32_MAX, &step->tid)))
        return false;
    if (fields & HAS_TASK && !take_number(&text, INT32_MAX, &step->text_number))
        step->text_number = 0;
    if (fields & HAS_RESOLUTION && !take_number(&text, QUANTITY_MAX_NS, &step->resolution_ns))
        return false;
    if (!(fields & HAS_TEXT))
        return true;
    text += *text == ' ';
    step->text = text;
    return fields & TEXT_IS_NAME ? label_name_is_valid(text) : unescape(text);
}

static bool parse_step(char *text, struct journal_step *step)
{
    size_t length = (size_t)(strchrnul(text, ' ') - text);
    if (length >= sizeof step_forms[0].word)
        return false;
    for (size_t kind = 0; kind < COUNT_OF(step_forms); kind++) {
        if (step_forms[kind].word[length] || memcmp(step_forms[kind].word, text, length) != 0)
            continue;
        *step = (struct journal_step){.kind = (enum journal_step_kind)kind, .text = ""};
        return take_fields(text + length, step);
    }
    return false;
}

bool journal_record_next(struct record_parser *parser, struct journal_step *step)
{
    while (parser->next < parser->end) {
        parser->step = parser->next;
        /* The checksum's own tab ends the last step. */
        char *tab = memchr(parser->step, '\t', (size_t)(parser->end - parser->step) + 1);
        *tab = '\0';
        parser->next = tab + 1;
        if (parse_step(parser->step, step))
            return true;
    }
    return false;
}
