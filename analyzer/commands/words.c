#include "commands/words.h"

#include <string.h>

void words_add(struct words *words, const char *word)
{
    array_push(words, memory_string(word));
    array_reserve(words, words->count + 1);
    words->items[words->count] = NULL;
}

void words_free(struct words *words)
{
    array_each (word, words)
        free(*word);
    array_free(words);
}

/* Returns what follows the closing quote, or NULL. */
static const char *take_quoted(struct buffer *word, const char *at)
{
    char quote = *at++;
    for (; *at != quote; at++) {
        if (!*at)
            return NULL;
        at += quote == '"' && at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
        buffer_add_byte(word, (unsigned char)*at);
    }
    return at + 1;
}

static const char *take_word(struct buffer *word, const char *start)
{
    const char *at = start;
    while (at && *at && !strchr(WORDS_SPACE, *at)) {
        const char *close = *at == '[' ? strpbrk(at + 1, "[]") : NULL;
        size_t length = close && *close == ']' ? (size_t)(close - at) + 1 : 1;
        if (strchr("\"'", *at) && (at == start || strchr("=:", at[-1]))) {
            at = take_quoted(word, at);
        } else {
            buffer_add(word, at, length);
            at += length;
        }
    }
    return at;
}

bool words_split(const char *line, struct words *words, struct error *error)
{
    struct buffer word = {0};
    array_reserve(words, words->count + 1);
    words->items[words->count] = NULL;
    while (line && *(line += strspn(line, WORDS_SPACE))) {
        word.count = 0;
        line = take_word(&word, line);
        words_add(words, buffer_text(&word));
    }
    buffer_free(&word);
    return line || error_malformed(error, "a quote is not closed");
}

char *words_join(char *const *words)
{
    struct buffer line = {0};
    for (char *const *word = words; *word; word++)
        buffer_format(&line, "%s%s", word == words ? "" : " ", *word);
    return buffer_take(&line);
}
