#include "base/options.h"

#include <string.h>

#include "base/buffer.h"
#include "base/suggestion.h"

enum { HELP_COLUMN = 30, HELP_WIDTH = 80 };

static const struct option_entry standard_options[] = {
    {OPTIONS_HELP, 'h', "help", NULL, "Show this help"},
    {OPTIONS_VERSION, 0, "version", NULL, "Show the version"},
    {0},
};

/* The entry at `place` among all of the usage's tables, or NULL. */
static const struct option_entry *entry_at(const struct usage *usage, size_t place)
{
    const struct option_entry *tables[] = {usage->options, usage->more_options, standard_options};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct option_entry *entry = tables[i]; entry && entry->id; entry++)
            if (!place--)
                return entry;
    return NULL;
}

bool options_blame(const struct option_parser *parser, struct error *error)
{
    if (!parser->by_letter)
        return error_context(error, "--%s", parser->entry->name);
    return error_context(error, "-%c", parser->entry->letter);
}

static int take_value(struct option_parser *parser, const char *attached, struct error *error)
{
    if (parser->entry->value && !attached && *parser->next)
        attached = *parser->next++;
    parser->value = attached;
    if (!parser->entry->value == !attached)
        return parser->entry->id;
    if (attached)
        error_malformed(error, "this option takes no value");
    else
        error_malformed(error, "a value must follow: %s", parser->entry->value);
    options_blame(parser, error);
    return OPTIONS_FAILED;
}

static int take_long(struct option_parser *parser, const char *word, struct error *error)
{
    parser->by_letter = false;
    size_t length = strcspn(word, "=");
    char typed[64];
    snprintf(typed, sizeof typed, "%.*s", (int)MIN(length, sizeof typed - 1), word);
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; (parser->entry = entry_at(parser->usage, i)); i++) {
        if (!parser->entry->name)
            continue;
        if (strcmp(parser->entry->name, typed) == 0)
            return take_value(parser, word[length] ? word + length + 1 : NULL, error);
        suggestion_offer(&suggestion, parser->entry->name);
    }
    error_malformed(error, "unknown option --%s", typed);
    if (suggestion.best)
        error_append(error, "; did you mean --%s?", suggestion.best);
    else
        error_append(error, "; see `%s --help`", parser->usage->program);
    return OPTIONS_FAILED;
}

static int take_letter(struct option_parser *parser, const char *word, struct error *error)
{
    parser->by_letter = true;
    const char *rest = word[1] ? word + 1 : NULL;
    for (size_t i = 0; (parser->entry = entry_at(parser->usage, i)); i++) {
        if (parser->entry->letter != *word)
            continue;
        parser->bundle = parser->entry->value ? NULL : rest;
        return take_value(parser, parser->entry->value ? rest : NULL, error);
    }
    error_malformed(error, "unknown option -%c; see `%s --help`", *word, parser->usage->program);
    return OPTIONS_FAILED;
}

int options_next(struct option_parser *parser, struct error *error)
{
    if (parser->bundle)
        return take_letter(parser, parser->bundle, error);
    if (!*parser->next)
        return OPTIONS_END;
    const char *word = *parser->next++;
    parser->value = word;
    if (word[0] != '-' || !word[1])
        return OPTIONS_OPERAND;
    if (word[1] != '-')
        return take_letter(parser, word + 1, error);
    return word[2] ? take_long(parser, word + 2, error) : OPTIONS_REST;
}

int options_choice(const struct option_parser *parser, struct error *error)
{
    char *choices = memory_string(parser->entry->value);
    struct suggestion suggestion = {.typed = parser->value};
    int found = -1;
    char *rest = choices;
    for (int place = 0; rest; place++) {
        const char *choice = strsep(&rest, "|");
        if (strcmp(choice, parser->value) == 0)
            found = place;
        suggestion_offer(&suggestion, choice);
    }
    if (found < 0) {
        error_malformed(error, "\"%.80s\" is not one of %s", parser->value, parser->entry->value);
        suggestion_append(&suggestion, error);
        options_blame(parser, error);
    }
    free(choices);
    return found;
}

static void print_lines(FILE *out, const char *prefix, const char *lines)
{
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        fprintf(out, "  %s%s%.*s\n", prefix, *prefix ? " " : "", length, lines);
        lines += length + (lines[length] != '\0');
    }
}

static void print_wrapped(FILE *out, int column, int indent, const char *text)
{
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " ");
        if (first ? indent && column >= indent - 1 : column + 1 + length > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        int gap = first || !column ? indent - column : 1;
        column += fprintf(out, "%*s%.*s", gap, "", length, text);
        text += length + (text[length] != '\0');
    }
    fputc('\n', out);
}

static void print_option(FILE *out, const struct option_entry *entry)
{
    int column = entry->letter ? fprintf(out, "  -%c%s", entry->letter, entry->name ? ", " : "")
                               : fprintf(out, "      ");
    if (entry->name)
        column += fprintf(out, "--%s", entry->name);
    if (entry->value)
        column += fprintf(out, " %s", entry->value);
    print_wrapped(out, column, HELP_COLUMN, entry->help);
}

void options_print_help(const struct usage *usage, FILE *out)
{
    fputs("Usage:\n", out);
    print_lines(out, usage->program, usage->synopsis);
    fputc('\n', out);
    print_wrapped(out, 0, 0, usage->summary);
    fputs("\nOptions:\n", out);
    for (size_t i = 0; entry_at(usage, i); i++)
        print_option(out, entry_at(usage, i));
    fputs("\nExamples:\n", out);
    print_lines(out, "", usage->examples);
}

void options_print_version(const struct usage *usage, FILE *out)
{
    fprintf(out, "%.*s %s\n", (int)strcspn(usage->program, " "), usage->program, HOTSPAN_VERSION);
}
