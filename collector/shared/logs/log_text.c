#include "logs/log_text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\n\v\f\r"

enum { MAX_BYTES = 1000 };

static bool ends_with(const struct buffer *out, const char *ending)
{
    size_t length = strlen(ending);
    return out->count >= length &&
           strncasecmp(out->items + out->count - length, ending, length) == 0;
}

static void add_space(struct buffer *out)
{
    if (out->count && !ends_with(out, " "))
        buffer_add_byte(out, ' ');
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' ||
           (unsigned char)byte >= 0x80;
}

static const char *after(const char *text, const char *closing, size_t length)
{
    for (; (text = strchr(text, *closing)); text++)
        if (strncmp(text, closing, length) == 0)
            return text + length;
    return "";
}

/* Whether \' ends a string depends on the server, unless E comes before it. Since either guess
 * could expose the next string, the rest of the statement is then given up. */
static const char *after_string(const char *text, bool escapes)
{
    for (text++; *text; text++) {
        if (*text == '\\' && text[1] == '\'' && !escapes)
            break;
        if ((*text == '\\' && text[1]) || (*text == '\'' && text[1] == '\''))
            text++;
        else if (*text == '\'')
            return text + 1;
    }
    return "";
}

/* Gives what follows the literal at `text`, or NULL if there is none. */
static const char *after_literal(const char *text)
{
    if (*text == '\'')
        return after_string(text, false);
    if (text[1] == '\'' && strchr("EeBbXxNn", *text))
        return after_string(text + 1, *text == 'E' || *text == 'e');
    if (*text == '$' && !isdigit((unsigned char)text[1])) {
        size_t length = 1;
        while (text[length] != '$' && is_name_byte(text[length]))
            length++;
        return text[length] == '$' ? after(text + length + 1, text, length + 1) : NULL;
    }
    if (!isdigit((unsigned char)text[*text == '.']))
        return NULL;
    for (text++; isalnum((unsigned char)*text) || *text == '.' ||
                 ((*text == '-' || *text == '+') && (text[-1] == 'e' || text[-1] == 'E'));)
        text++;
    return text;
}

/* A sign goes with its number, and a list after IN becomes one mark, whatever its length. */
static void add_placeholder(struct buffer *out)
{
    if (ends_with(out, "-")) {
        size_t before = out->count - 1;
        before -= before && out->items[before - 1] == ' ';
        out->count -= before && strchr("=<>(,+-*/", out->items[before - 1]);
    }
    size_t count = out->count;
    out->count -= ends_with(out, " ");
    if (ends_with(out, " in (?,") || ends_with(out, " in(?,")) {
        out->count--;
        return;
    }
    out->count = count;
    buffer_add_byte(out, '?');
}

static void add_statement(struct buffer *out, const char *text)
{
    while (*text && out->count <= MAX_BYTES) {
        const char *end = after_literal(text);
        if (end) {
            add_placeholder(out);
        } else if (isspace((unsigned char)*text) || strncmp(text, "--", 2) == 0 ||
                   strncmp(text, "/*", 2) == 0) {
            end = *text == '-'   ? after(text, "\n", 1)
                  : *text == '/' ? after(text + 2, "*/", 2)
                                 : text + 1;
            add_space(out);
        } else {
            end = text + 1;
            if (*text == '"' || *text == '`')
                end = strchrnul(end, *text), end += *end != '\0';
            while (is_name_byte(*text) && is_name_byte(*end))
                end++;
            buffer_add(out, text, (size_t)(end - text));
        }
        text = end;
    }
    while (ends_with(out, " ") || ends_with(out, ";"))
        out->count--;
}

static bool looks_like_sql(const char *text)
{
    static const char verbs[][10] = {"select",  "insert", "update",  "delete", "with",  "merge",
                                     "replace", "call",   "set",     "create", "alter", "explain",
                                     "copy",    "exec",   "execute", "values", "grant", "begin"};
    text += strspn(text, SPACES "(");
    size_t length = strcspn(text, SPACES ";");
    if (strncmp(text, "/*", 2) == 0 || strncmp(text, "-- ", 3) == 0)
        return strchr(text, ' ') != NULL;
    /* DELETE and COPY are methods of HTTP too. */
    if (!text[length] || length >= sizeof verbs[0] ||
        (text[length + 1] == '/' && text[length + 2] != '*') ||
        strncmp(text + length, " http", 5) == 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (!verbs[i][length] && strncasecmp(text, verbs[i], length) == 0)
            return true;
    return false;
}

static void add_words(struct buffer *out, const char *text)
{
    while (*text && out->count <= MAX_BYTES) {
        size_t length = strcspn(text, " ?#");
        const char *scheme_end = memchr(text, ':', length) ? memmem(text, length, "://", 3) : NULL;
        if (scheme_end && *text != '/') {
            const char *host = scheme_end + 3;
            const char *at = memrchr(host, '@', strcspn(host, " ?#/"));
            buffer_add(out, text, (size_t)(host - text));
            length -= (size_t)((at ? at + 1 : host) - text);
            text = at ? at + 1 : host;
        }
        bool has_query = text[length] && text[length] != ' ' &&
                         (scheme_end || memchr(text, '/', length) || strchr(text + length, '='));
        if (has_query) {
            buffer_add(out, text, length);
            return;
        }
        if (strncmp(text + length, " HTTP/", 6) == 0) {
            buffer_add(out, text, length);
            return;
        }
        length += text[length] != '\0';
        buffer_add(out, text, length);
        text += length;
    }
}

/* As in a=1&b=2, which a field called `query` may hold in place of a statement. */
static bool is_query_string(const char *text)
{
    while (is_name_byte(*text))
        text++;
    return *text == '=' && !strchr(text, ' ');
}

void log_text_add(struct buffer *out, const char *text, enum text_treatment treatment)
{
    if (treatment == TEXT_RAW)
        buffer_add_text(out, text);
    else if (treatment == TEXT_AS_SQL || looks_like_sql(text))
        add_statement(out, text);
    else if (treatment != TEXT_AS_QUERY || !is_query_string(text))
        add_words(out, text);
    if (out->count <= MAX_BYTES)
        return;
    out->count = MAX_BYTES;
    while (out->count && ((unsigned char)out->items[out->count] & 0xc0) == 0x80)
        out->count--;
}
