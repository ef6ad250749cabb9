#include "profile/import/perf_line.h"

#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum { MAX_NAME_BYTES = 256 };

static char *skip_blanks(char *at)
{
    return at + strspn(at, BLANKS);
}

static bool ends_word(const char *at)
{
    return !*at || strchr(BLANKS, *at);
}

static bool take_number(char **at, int64_t highest, int64_t *number)
{
    bool negative = **at == '-';
    size_t digits = strspn(*at + negative, DIGITS);
    *number = digits && digits < 19 ? strtoll(*at, at, 10) : INT64_MAX;
    return *number <= highest && *number >= -1;
}

static bool take_time(char **at, int64_t *time_ns)
{
    char text[40] = "";
    size_t length = strspn(*at, DIGITS ".");
    if (length >= sizeof text || (*at)[length] != ':' || !memchr(*at, '.', length))
        return false;
    memcpy(text, *at, length);
    *at += length + 1;
    struct error ignored;
    return ends_word(*at) && quantity_parse_time(text, time_ns, &ignored);
}

/* From the thread's id to the time. Returns where that ends, or NULL. */
static char *take_ids(char *at, struct perf_heading *heading)
{
    int64_t pid;
    int64_t cpu = -1;
    if (!take_number(&at, INT32_MAX, &pid))
        return NULL;
    int64_t tid = pid;
    if (*at == '/' && (at++, !take_number(&at, INT32_MAX, &tid)))
        return NULL;
    if (!ends_word(at))
        return NULL;
    at = skip_blanks(at);
    if (*at == '[' && (at++, !take_number(&at, RECORD_NO_CPU - 1, &cpu) || *at++ != ']'))
        return NULL;
    at = skip_blanks(at);
    heading->thread = (struct thread_id){(int32_t)pid, (int32_t)tid};
    heading->cpu = (uint16_t)cpu;
    return take_time(&at, &heading->time_ns) ? at : NULL;
}

static void take_event(char *at, struct perf_heading *heading)
{
    heading->rest = at = skip_blanks(at);
    int64_t period = 0;
    if (!take_number(&at, INT64_MAX - 1, &period) || !ends_word(at)) {
        at = heading->rest;
        period = 0;
    }
    at = skip_blanks(at);
    size_t length = strcspn(at, BLANKS);
    /* With no event after it, a number is the frame's address. */
    bool has_event = length && (at[length - 1] == ':' || strncmp(at, "PERF_RECORD_", 12) == 0);
    heading->period = has_event && period > 0 ? period : 0;
    heading->event = has_event ? at : "";
    if (has_event) {
        heading->rest = skip_blanks(at + length);
        at[length - 1] = '\0';
    }
}

bool perf_line_heading(char *line, struct perf_heading *heading)
{
    /* The name may hold spaces and digits, so each word in turn is tried as the id. */
    line = skip_blanks(line);
    for (char *gap = line; *gap && gap - line < MAX_NAME_BYTES; gap += strcspn(gap, BLANKS)) {
        char *word = skip_blanks(gap);
        char *end = take_ids(word, heading);
        if (end) {
            take_event(end, heading);
            *gap = '\0';
            heading->name = line;
            return true;
        }
        gap = word;
    }
    return false;
}

/* Cuts off the ` (...)` that ends the text, and returns what was inside. */
static const char *cut_binary(char *text)
{
    size_t length = strlen(text);
    int depth = 0;
    for (size_t at = length; length && text[length - 1] == ')' && at--;) {
        depth += (text[at] == ')') - (text[at] == '(');
        if (depth)
            continue;
        if (at && text[at - 1] != ' ')
            break;
        text[at - (at > 0)] = text[length - 1] = '\0';
        return text + at + 1;
    }
    return NULL;
}

bool perf_line_frame(char *line, struct perf_frame *frame)
{
    line = skip_blanks(line);
    size_t digits = strspn(line, HEX_DIGITS);
    if (!digits || digits > 16 || !ends_word(line + digits))
        return false;
    frame->address = strtoull(line, NULL, 16);
    char *symbol = skip_blanks(line + digits);
    frame->binary = cut_binary(symbol);
    if (frame->binary && strcmp(frame->binary, "inlined") == 0)
        frame->binary = NULL;
    char *plus = strrchr(symbol, '+');
    if (plus && strncmp(plus, "+0x", 3) == 0 && !plus[3 + strspn(plus + 3, HEX_DIGITS)])
        *plus = '\0';
    frame->symbol = *symbol && strcmp(symbol, "[unknown]") != 0 ? symbol : NULL;
    return true;
}
