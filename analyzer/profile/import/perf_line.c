#include "profile/import/perf_line.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quantity.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define MISC_LETTERS "KUHGgMESp"
#define MODIFIER_LETTERS "ukhpPGHISDWebRX"

/* perf pads an address to 16 digits, after a space. */
enum { MAX_HEADING_WORDS = 64, ADDRESS_WIDTH = 17 };

struct heading_word {
    char *text;
    size_t length;
};

static char *skip_blanks(char *at)
{
    return at + strspn(at, BLANKS);
}

static bool ends_word(const char *at)
{
    return !*at || strchr(BLANKS, *at);
}

static struct heading_word word_at(char *at)
{
    at = skip_blanks(at);
    return (struct heading_word){at, strcspn(at, BLANKS)};
}

static bool is_made_of(struct heading_word word, const char *letters)
{
    return word.length && strspn(word.text, letters) >= word.length;
}

static bool take_number(char **at, int64_t highest, int64_t *number)
{
    bool negative = **at == '-';
    size_t digits = strspn(*at + negative, DIGITS);
    *number = digits && digits < 19 ? strtoll(*at, at, 10) : INT64_MAX;
    return *number <= highest && *number >= -1;
}

static bool read_period(struct heading_word word, int64_t *period)
{
    return is_made_of(word, DIGITS) && take_number(&word.text, INT64_MAX - 1, period);
}

static bool read_time(struct heading_word word, int64_t *time_ns)
{
    char text[40] = "";
    size_t length = strspn(word.text, DIGITS ".");
    if (length >= sizeof text || length + 1 != word.length || word.text[length] != ':' ||
        !memchr(word.text, '.', length))
        return false;
    memcpy(text, word.text, length);
    struct error ignored;
    return quantity_parse_time(text, time_ns, &ignored);
}

static bool read_thread(struct heading_word word, struct thread_id *thread)
{
    char *at = word.text;
    int64_t pid;
    if (!take_number(&at, INT32_MAX, &pid))
        return false;
    int64_t tid = pid;
    if ((*at == '/' && (at++, !take_number(&at, INT32_MAX, &tid))) || !ends_word(at))
        return false;
    *thread = (struct thread_id){(int32_t)pid, (int32_t)tid};
    return true;
}

static bool read_cpu(struct heading_word word, uint16_t *cpu)
{
    char *at = word.text + 1;
    int64_t number;
    if (*word.text != '[' || !take_number(&at, RECORD_NO_CPU - 1, &number) || *at != ']' ||
        !ends_word(at + 1))
        return false;
    *cpu = (uint16_t)number;
    return true;
}

static bool is_event(struct heading_word word)
{
    return (word.length > 1 && word.text[word.length - 1] == ':') ||
           strncmp(word.text, "PERF_RECORD_", 12) == 0;
}

/* Reads backwards what lies between the name and the time. Returns how many words are the name's,
 * which is `count` if there is nothing. */
static size_t read_ids(const struct heading_word *words, size_t count, struct perf_heading *heading)
{
    size_t left = count;
    if (left > 2 && is_made_of(words[left - 1], DIGITS ":.") &&
        is_made_of(words[left - 2], DIGITS "-") &&
        memchr(words[left - 1].text, ':', words[left - 1].length))
        left -= 2;
    size_t before_misc = left - (left > 1 && is_made_of(words[left - 1], MISC_LETTERS));
    size_t named = before_misc;
    named -= named && read_cpu(words[named - 1], &heading->cpu);
    named -= named && read_thread(words[named - 1], &heading->thread);
    return named < before_misc ? named : left;
}

/* What follows the time. Without an event after it, a number may also be the frame's address. */
static void read_event(char *at, struct perf_heading *heading)
{
    struct heading_word word = word_at(at), next = word_at(word.text + word.length);
    char *end = word.text + word.length;
    bool before_address =
        is_made_of(next, HEX_DIGITS) && next.text + next.length - end >= ADDRESS_WIDTH;
    bool is_address = end - at >= ADDRESS_WIDTH;
    heading->rest = at;
    if ((is_event(next) || before_address || (!next.length && !is_address)) &&
        read_period(word, &heading->period)) {
        heading->rest = end;
        word = next;
    }
    if (!is_event(word))
        return;
    heading->event = word.text;
    end = word.text + word.length;
    heading->rest = end + (*end != '\0');
    *(end[-1] == ':' ? end - 1 : end) = '\0';
}

/* With the anchor at `words[count]`. */
static bool read_heading(const struct heading_word *words, size_t count, struct perf_layout layout,
                         struct perf_heading *heading)
{
    struct heading_word anchor = words[count];
    *heading =
        (struct perf_heading){.name = "", .cpu = RECORD_NO_CPU, .event = "", .rest = anchor.text};
    if (layout.anchor == ANCHOR_TIME    ? !read_time(anchor, &heading->time_ns)
        : layout.anchor == ANCHOR_EVENT ? !is_event(anchor)
                                        : anchor.length)
        return false;
    size_t fields = count;
    if (layout.anchor != ANCHOR_TIME && layout.has_periods && count > 1 &&
        read_ids(words, count - 1, heading) < count - 1 &&
        read_period(words[count - 1], &heading->period))
        fields--;
    size_t name_words = read_ids(words, fields, heading);
    if (layout.anchor == ANCHOR_EVENT && name_words == count && count > 1)
        return false;
    if (layout.anchor != ANCHOR_LINE_END)
        read_event(anchor.text + (layout.anchor == ANCHOR_TIME ? anchor.length : 0), heading);
    if (name_words) {
        heading->name = words[0].text;
        words[name_words - 1].text[words[name_words - 1].length] = '\0';
    }
    return true;
}

bool perf_line_heading(char *line, struct perf_layout layout, struct perf_heading *heading)
{
    /* Only a heading with a frame in it is indented, and never with a tab. */
    if (*line == '\t' || !*line || (*line == ' ' && layout.anchor == ANCHOR_LINE_END))
        return false;
    struct heading_word words[MAX_HEADING_WORDS];
    for (size_t count = 0; count < MAX_HEADING_WORDS; count++) {
        words[count] = word_at(line);
        line = words[count].text + words[count].length;
        if ((count || layout.anchor == ANCHOR_TIME) && read_heading(words, count, layout, heading))
            return true;
        if (!words[count].length)
            break;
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

/* Instructions, registers and branch stacks follow the frame. */
static void cut_later_fields(char *frame)
{
    frame[strcspn(frame, "\t")] = '\0';
    static const char *const labels[] = {" ilen: ", " insn: ", " ABI:"};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        char *label = strstr(frame, labels[i]);
        if (label)
            *label = '\0';
    }
    char *binary = strstr(frame, " (/");
    binary = binary ? binary : strstr(frame, " ([");
    char *end = binary ? strrchr(binary, ')') : NULL;
    if (end)
        end[1] = '\0';
}

bool perf_line_inline_frame(char *rest, struct perf_frame *frame)
{
    /* A data address, with a symbol of its own, or a tracepoint's fields may come first. */
    char *start = rest;
    for (struct heading_word word; (word = word_at(rest)).length; rest = word.text + word.length) {
        bool is_padded = word.text + word.length - rest >= ADDRESS_WIDTH;
        const char *next = skip_blanks(word.text + word.length);
        if (is_padded && is_made_of(word, HEX_DIGITS) && (*next || start == rest))
            start = word.text;
    }
    start = skip_blanks(start);
    cut_later_fields(start);
    return perf_line_frame(start, frame);
}

bool perf_line_source(char *line, const char **file, uint32_t *number)
{
    char *colon = strrchr(line, ':'), *end = colon ? colon + 1 : NULL;
    int64_t value;
    if (strncmp(line, "  ", 2) != 0 || !colon || !take_number(&end, INT32_MAX, &value) ||
        value <= 0 || !ends_word(end))
        return false;
    *colon = '\0';
    *file = skip_blanks(line);
    *number = (uint32_t)value;
    return true;
}

/* The forms are `EVENT[:MODIFIERS]`, `EVENT/TERMS/[MODIFIERS]` and `PMU/EVENT[,TERMS]/[MODIFIERS]`.
 * A tracepoint has a colon of its own, and a raw event is known only by its terms. */
struct perf_event_name perf_line_event_name(const char *event)
{
    const char *first = strchr(event, '/'), *last = strrchr(event, '/');
    const char *base = event, *modifiers = "";
    size_t length = strlen(event);
    if (first != last) {
        size_t term = strcspn(first + 1, ",/=");
        bool is_raw = strncmp(first + 1, "event=", 6) == 0 || strncmp(first + 1, "config=", 7) == 0;
        modifiers = last + 1 + (last[1] == ':');
        base = !term || first[1 + term] == '=' ? event : first + 1;
        length = base != event ? term : (size_t)((is_raw ? last + 1 : first) - event);
    }
    struct perf_event_name name = {memory_substring(base, length)};
    char *colon = strrchr(name.base, ':');
    if (colon && !colon[1 + strspn(colon + 1, MODIFIER_LETTERS)]) {
        *colon = '\0';
        modifiers = colon + 1;
    }
    name.modifiers = memory_string(modifiers);
    return name;
}
