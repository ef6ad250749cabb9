/* What could complete a word, at the prompt or in the user's own shell. */
#pragma once

#include "base/options.h"
#include "base/string_pool.h"
#include "commands/session.h"

/* Begin with `{.typed = "..."}`. */
struct candidates {
    const char *typed;        /* the start of the word */
    struct string_pool found; /* each is printable */
    bool files;               /* any file's name would do too */
    bool quoted;              /* the word follows an opening quote */
};

void candidates_free(struct candidates *candidates);

/* Each of these keeps what begins with the typed text. */
void candidates_offer(struct candidates *candidates, const char *word);
void candidates_offer_option(struct candidates *candidates, const struct option_entry *entry);
/* The words of `a|b|c`; nothing for any other value. */
void candidates_offer_choices(struct candidates *candidates, const char *value);
void candidates_offer_labels(struct candidates *candidates, const struct label_set *labels);

/* Whether `word` is that option, as `-f` or `--filter`. */
bool candidates_word_is_option(const char *word, const struct option_entry *entry);

/* For a word of a command; `before` is the line up to that word. */
void candidates_for_command(struct candidates *candidates, const struct session *session,
                            const char *before);
