#include "tools/synthesizer/line.h"

#include <ctype.h>
#include <string.h>

#include "base/quantity.h"
#include "base/suggestion.h"

static const char *read_escape(const char *next, char *out)
{
    if (next[0] == 'x' && isxdigit((unsigned char)next[1]) && isxdigit((unsigned char)next[2])) {
        *out = (char)strtol((char[]){next[1], next[2], 0}, NULL, 16);
        return next + 3;
    }
    *out = (char)(*next == 'n' ? '\n' : *next == 't' ? '\t' : *next);
    return next + 1;
}

/* Copies a word without its quotes and returns what follows it, or NULL if a quote stays open. */
static const char *read_word(const char *next, char *out)
{
    bool quoted = false;
    while (*next && (quoted || !isspace((unsigned char)*next))) {
        char letter = *next++;
        if (letter == '"')
            quoted = !quoted;
        else if (letter == '\\' && quoted && *next)
            next = read_escape(next, out++);
        else
            *out++ = letter;
    }
    *out = '\0';
    return quoted ? NULL : next;
}

bool line_split(struct line *line, const char *text, struct error *error)
{
    *line = (struct line){.storage = memory_string(text)};
    char *word = line->storage;
    for (text += strspn(text, " \t\r"); *text && *text != '#'; text += strspn(text, " \t\r\v\f")) {
        size_t key_length = strspn(text, "abcdefghijklmnopqrstuvwxyz_");
        bool is_setting = key_length > 0 && text[key_length] == '=';
        text = read_word(text, word);
        if (!text)
            return error_malformed(error, "a quote is not closed");
        size_t length = strlen(word);
        if (is_setting) {
            word[key_length] = '\0';
            array_push(&line->settings, (struct line_setting){word, word + key_length + 1});
        } else {
            array_push(&line->words, word);
        }
        word += length + 1;
    }
    return true;
}

void line_free(struct line *line)
{
    array_free(&line->words);
    array_free(&line->settings);
    free(line->storage);
}

const char *line_word(const struct line *line, size_t index)
{
    return index < line->words.count ? line->words.items[index] : NULL;
}

const char *line_setting(struct line *line, const char *key, const char *otherwise)
{
    array_each (setting, &line->settings) {
        if (strcmp(setting->key, key) == 0) {
            setting->used = true;
            return setting->value;
        }
    }
    return otherwise;
}

bool line_integer(struct line *line, const char *key, int64_t lowest, int64_t highest,
                  int64_t *value, struct error *error)
{
    const char *text = line_setting(line, key, NULL);
    return !text || quantity_parse_integer(text, lowest, highest, value, error);
}

bool line_duration(struct line *line, const char *key, int64_t *value, struct error *error)
{
    const char *text = line_setting(line, key, NULL);
    return !text || quantity_parse_duration(text, value, error);
}

bool line_check_settings(struct line *line, struct error *error)
{
    array_each (setting, &line->settings)
        if (!setting->used)
            return error_malformed(error, "no setting \"%s\" belongs here", setting->key);
    return true;
}

int line_choice(const char *word, const char *const names[], struct error *error)
{
    struct suggestion suggestion = {.typed = word};
    for (int i = 0; names[i]; i++) {
        if (strcmp(word, names[i]) == 0)
            return i;
        suggestion_offer(&suggestion, names[i]);
    }
    error_malformed(error, "unknown word \"%s\"", word);
    suggestion_append(&suggestion, error);
    return -1;
}
