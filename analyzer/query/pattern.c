#include "query/pattern.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"

enum { MAX_NESTING = 100, MAX_LENGTH = 70000, MAX_CHOICES = 1000 };

/* The library copies whatever is repeated, and its work grows with the square of the choices. */
struct cost {
    size_t length;
    size_t choices;
};

static const char *skip_bracket(const char *at)
{
    at += 1 + (at[1] == '^');
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char *end = *at == '[' && at[1] && strchr(":.=", at[1])
                              ? strstr(at + 2, (char[]){at[1], ']', 0})
                              : NULL;
        at = end ? end + 1 : at;
    }
    return *at ? at : at - 1;
}

static size_t repetitions(const char **at)
{
    size_t most = **at == '+' ? 2 : 1;
    for (bool braces = **at == '{'; braces && (*at)[1] && **at != '}';) {
        size_t bound = strtoul(*at + 1, NULL, 10);
        most = MAX(most, MIN(bound, MAX_LENGTH) + 1);
        *at += 1 + strspn(*at + 1, "0123456789");
        if (!**at)
            --*at;
    }
    return most;
}

static bool is_affordable(const char *text)
{
    struct cost groups[MAX_NESTING + 1] = {{0}}; /* the total when each was opened */
    struct cost total = {0};
    struct cost last = {0};
    size_t depth = 0;
    for (const char *at = text; *at; at++) {
        if (*at == '(') {
            if (depth == MAX_NESTING)
                return false;
            groups[depth++] = total;
            total.choices++;
        } else if (*at == ')' && depth) {
            depth--;
            last = (struct cost){total.length - groups[depth].length,
                                 total.choices - groups[depth].choices};
        } else if (strchr("*+?{", *at)) {
            size_t copies = repetitions(&at);
            struct cost repeated = {last.length * copies, (last.choices + 1) * copies};
            total = (struct cost){total.length - last.length + repeated.length,
                                  total.choices - last.choices + repeated.choices};
            last = repeated;
        } else {
            bool escaped = *at == '\\' && at[1];
            /* Each anchor makes the library copy the states that can follow it. */
            bool anchor = escaped ? strchr("bB<>`'", at[1]) != NULL : *at == '^' || *at == '$';
            last = (struct cost){1, anchor ? MAX_CHOICES / 50 : *at == '|'};
            total = (struct cost){total.length + 1, total.choices + last.choices};
            at = escaped ? at + 1 : *at == '[' ? skip_bracket(at) : at;
        }
        if (total.length > MAX_LENGTH || total.choices > MAX_CHOICES)
            return false;
    }
    return true;
}

static bool has_back_reference(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at == '[')
            at = skip_bracket(at);
        else if (*at == '\\' && at[1] && isdigit((unsigned char)*++at))
            return true;
    }
    return false;
}

regex_t *pattern_compile(const char *text, struct error *error)
{
    if (has_back_reference(text)) {
        error_malformed(error, "extended regular expressions have no back-references such as \\1");
        return NULL;
    }
    if (!is_affordable(text)) {
        error_malformed(error, "the regular expression is too large or nests too deeply; use fewer "
                               "repetitions and alternatives");
        return NULL;
    }
    regex_t *pattern = memory_zeroed(1, sizeof *pattern);
    int failure = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (!failure)
        return pattern;
    char cause[128];
    regerror(failure, pattern, cause, sizeof cause);
    error_malformed(
        error,
        "malformed regular expression (%s); put \\ before a character that should match itself",
        cause);
    free(pattern);
    return NULL;
}

void pattern_destroy(regex_t *pattern)
{
    if (pattern)
        regfree(pattern);
    free(pattern);
}

bool pattern_matches(const regex_t *pattern, const char *text)
{
    return regexec(pattern, text, 0, NULL, 0) == 0;
}

const char *pattern_unquote(const char *at, bool is_pattern, struct buffer *text)
{
    for (char quote = *at++; *at != quote; at++) {
        if (!*at)
            return NULL;
        if (*at == '\\' && at[1] == '\\' && is_pattern)
            buffer_add_byte(text, (unsigned char)*at++);
        else if (*at == '\\' && (at[1] == quote || at[1] == '\\'))
            at++;
        buffer_add_byte(text, (unsigned char)*at);
    }
    return at + 1;
}
