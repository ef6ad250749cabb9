/* The one table of commands, which feeds the keys, the prompt, the shell, help and completion.
 * Each view of the catalog is a command too. */
#pragma once

#include "commands/session.h"

/* What a command's operands are, for completion. */
enum operand_kind {
    OPERAND_NONE,
    OPERAND_LABEL,
    OPERAND_NAME, /* a label or a timer */
    OPERAND_FILTER,
    OPERAND_FUNCTION,
    OPERAND_FILE,
    OPERAND_COMMAND,
    OPERAND_EXPORT, /* a format, then a file */
};

struct command_call;

struct command {
    const char *name;
    const char *synopsis; /* what follows the name; one form on each line */
    const char *summary;  /* one line, with no full stop */
    const char *example;  /* or NULL */
    enum operand_kind operand;
    bool (*run)(struct session *session, const struct command_call *call, struct error *error);
    const struct view *view; /* if it shows one */
};

/* Gives the command at `index`, in the order of help; false past the end. */
bool command_at(size_t index, struct command *command);
/* Suggests a name on failure. */
bool command_find(const char *name, struct command *command, struct error *error);

/* Runs a line as typed. Blank lines and those that begin with # do nothing. */
bool command_run(struct session *session, const char *line, struct error *error);
/* Runs words that are already split and need no quoting; they end with NULL. */
bool command_run_words(struct session *session, const char *const *words, struct error *error);
/* Adds `word` to a line, quoted if it must be. */
void command_add_word(struct buffer *line, const char *word);

/* Adds the help on one command or, with `name` NULL, the list of all. */
bool command_help(struct buffer *out, const char *name, struct error *error);
