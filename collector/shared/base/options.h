/* Command lines. A command declares its options once, in a table; parsing, --help and the shell
 * completions all come from it. Long names are never abbreviated, so adding one breaks no script.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct option_entry {
    int id;            /* above 0 */
    char letter;       /* or 0 */
    const char *name;  /* without the dashes, or NULL */
    const char *value; /* `EXP`, `auto|all|none`, or NULL if it takes none */
    const char *help;
};

struct usage {
    const char *program;  /* `hotspan report` */
    const char *synopsis; /* what follows the program; one form on each line */
    const char *summary;
    const struct option_entry *options;      /* ends with a zeroed entry */
    const struct option_entry *more_options; /* a table that commands share, or NULL */
    const char *examples;                    /* one command on each line */
};

enum {
    OPTIONS_END = 0,
    OPTIONS_FAILED = -1,
    OPTIONS_HELP = -2,    /* -h or --help */
    OPTIONS_VERSION = -3, /* --version */
    OPTIONS_OPERAND = -4, /* a word that is no option; it is in `value` */
    OPTIONS_REST = -5,    /* `--`; the words from `next` on are the caller's */
};

/* Begin with `{.usage = &usage, .next = argv + 1}`; the words end with NULL. */
struct option_parser {
    const struct usage *usage;
    char **next;
    const char *value;                /* of the option just returned */
    const struct option_entry *entry; /* likewise */
    bool by_letter;                   /* it was typed in its short form */
    const char *bundle;               /* the rest of a word such as -ab */
};

/* The id of the next option, or one of the values above. */
int options_next(struct option_parser *parser, struct error *error);
/* The place of the current value among the entry's `a|b|c`, or -1 with an error. */
int options_choice(const struct option_parser *parser, struct error *error);
/* Names the current option in an error about its value. Returns false. */
bool options_blame(const struct option_parser *parser, struct error *error);

void options_print_help(const struct usage *usage, FILE *out);
void options_print_version(const struct usage *usage, FILE *out);
