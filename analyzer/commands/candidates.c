#include "commands/candidates.h"

#include <string.h>

#include "analysis/function_name.h"
#include "base/text.h"
#include "commands/actions.h"
#include "commands/view_options.h"
#include "commands/words.h"
#include "logs/log_settings.h"

void candidates_free(struct candidates *candidates)
{
    string_pool_free(&candidates->found);
}

static bool begins_as_typed(const struct candidates *candidates, const char *word)
{
    return strncmp(word, candidates->typed, strlen(candidates->typed)) == 0;
}

static void keep(struct candidates *candidates, const char *word)
{
    struct buffer printable = {0};
    text_add_printable(&printable, word);
    if (strcmp(buffer_text(&printable), word) == 0)
        string_pool_add(&candidates->found, word);
    buffer_free(&printable);
}

void candidates_offer(struct candidates *candidates, const char *word)
{
    if (begins_as_typed(candidates, word))
        keep(candidates, word);
}

void candidates_offer_option(struct candidates *candidates, const struct option_entry *entry)
{
    char *word = entry->name ? memory_format("--%s", entry->name) : NULL;
    if (word)
        candidates_offer(candidates, word);
    if (entry->letter)
        candidates_offer(candidates, (char[]){'-', entry->letter, '\0'});
    free(word);
}

void candidates_offer_choices(struct candidates *candidates, const char *value)
{
    char *choices = memory_substring(value, strcspn(value, "["));
    for (char *rest = strchr(choices, '|') ? choices : NULL; rest;)
        candidates_offer(candidates, strsep(&rest, "|"));
    free(choices);
}

void candidates_offer_labels(struct candidates *candidates, const struct label_set *labels)
{
    array_each (label, labels)
        if (strncasecmp(label->name, candidates->typed, strlen(candidates->typed)) == 0)
            keep(candidates, label->name);
}

/* A name that is not one word is offered in quotes, unless the user has opened them. */
static void offer_name(struct candidates *candidates, const char *name,
                       void (*quote)(struct buffer *, const char *))
{
    struct buffer word = {0};
    if (!begins_as_typed(candidates, name))
        return;
    (candidates->quoted ? buffer_add_text : quote)(&word, name);
    keep(candidates, buffer_text(&word));
    buffer_free(&word);
}

static void offer_names(struct candidates *candidates, const struct profile *profile)
{
    candidates_offer_labels(candidates, profile->labels);
    array_each (timer, &profile->timers)
        if (timer->record.kind == TIMER_TIMER)
            offer_name(candidates, timer->record.name, filter_add_name);
}

static void offer_functions(struct candidates *candidates, const struct profile *profile)
{
    struct buffer bare = {0};
    array_each (function, &profile->functions) {
        if (!profile->objects.items[function->object].name[0])
            continue;
        bare.count = 0;
        function_add_bare_name(&bare, function->name);
        const char *name = buffer_text(&bare);
        offer_name(candidates, name, command_add_word);
        const char *last_scope = strrchr(name, ':');
        if (last_scope && *candidates->typed && !begins_as_typed(candidates, name))
            offer_name(candidates, last_scope + 1, command_add_word);
    }
    buffer_free(&bare);
}

static void offer_filter_words(struct candidates *candidates, const struct profile *profile)
{
    offer_names(candidates, profile);
    for (const char *const *word = filter_keywords; *word && !candidates->quoted; word++)
        candidates_offer(candidates, *word);
    if (candidates->quoted && *candidates->typed)
        offer_functions(candidates, profile);
}

static void offer_operands(struct candidates *candidates, const struct profile *profile,
                           enum operand_kind kind)
{
    struct command command;
    if (kind == OPERAND_LABEL)
        candidates_offer_labels(candidates, profile->labels);
    else if (kind == OPERAND_NAME)
        offer_names(candidates, profile);
    else if (kind == OPERAND_FILTER)
        offer_filter_words(candidates, profile);
    else if (kind == OPERAND_FUNCTION)
        offer_functions(candidates, profile);
    for (size_t i = 0; kind == OPERAND_COMMAND && command_at(i, &command); i++)
        candidates_offer(candidates, command.name);
    candidates->files = kind == OPERAND_FILE;
}

static enum operand_kind kind_of_value(const char *value)
{
    return strcmp(value, "FUNCTION") == 0 ? OPERAND_FUNCTION
           : strcmp(value, "NAME") == 0   ? OPERAND_NAME
           : strcmp(value, "EXPR") == 0   ? OPERAND_FILTER
           : strcmp(value, "EXP") == 0    ? OPERAND_FILE
                                          : OPERAND_NONE;
}

bool candidates_word_is_option(const char *word, const struct option_entry *entry)
{
    if (word[0] != '-' || !word[1])
        return false;
    return word[1] == '-' ? entry->name && strcmp(word + 2, entry->name) == 0
                          : word[1] == entry->letter && !word[2];
}

static void offer_metrics(struct candidates *candidates, const struct profile *profile)
{
    for (size_t i = METRIC_BUILTIN_COUNT; i < profile->metrics.count; i++)
        offer_name(candidates, profile->metrics.items[i].record.name, buffer_add_text);
}

/* False if the word is neither an option nor an option's value. */
static bool offer_options(struct candidates *candidates, const struct profile *profile,
                          const struct command *command, const char *previous)
{
    const struct option_entry *entry = command->view                   ? view_options + 1
                                       : command->run == action_label  ? action_label_options
                                       : command->run == action_import ? log_settings_options
                                                                       : NULL;
    for (; entry && entry->id; entry++) {
        if (candidates_word_is_option(previous, entry) && entry->value) {
            candidates_offer_choices(candidates, entry->value);
            if (candidates_word_is_option("--metric", entry))
                offer_metrics(candidates, profile);
            offer_operands(candidates, profile, kind_of_value(entry->value));
            return true;
        }
        if (*candidates->typed == '-' &&
            (!command->view || view_options_applies(entry, command->view)))
            candidates_offer_option(candidates, entry);
    }
    return *candidates->typed == '-';
}

static void offer_for_operand(struct candidates *candidates, const struct profile *profile,
                              const struct command *command, bool first)
{
    if (command->operand == OPERAND_EXPORT && first) {
        char *formats = memory_substring(command->synopsis, strcspn(command->synopsis, " "));
        candidates_offer_choices(candidates, formats);
        free(formats);
    } else if (command->operand == OPERAND_EXPORT) {
        candidates->files = true;
    } else if (first ||
               (command->operand != OPERAND_LABEL && command->operand != OPERAND_COMMAND)) {
        offer_operands(candidates, profile, command->operand);
    }
}

void candidates_for_command(struct candidates *candidates, const struct session *session,
                            const char *before)
{
    struct words words = {0};
    struct command command;
    struct error ignored;
    candidates->quoted = !words_split(before, &words, &ignored);
    size_t count = words.count - candidates->quoted;
    if (!count)
        offer_operands(candidates, session->profile, OPERAND_COMMAND);
    else if (command_find(words.items[0], &command, &ignored) &&
             !offer_options(candidates, session->profile, &command, words.items[count - 1]))
        offer_for_operand(candidates, session->profile, &command, count == 1);
    words_free(&words);
}
