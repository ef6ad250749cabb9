/* What the commands of the table do. */
#pragma once

#include "base/options.h"
#include "commands/command.h"

struct command_call {
    const struct command *command;
    char **operands; /* the words after the name; they end with NULL */
    size_t count;
    const char *text; /* the same as typed, or NULL if they came as words */
};

/* Fails as ERROR_MALFORMED with the command's synopsis. */
bool command_misused(const struct command_call *call, struct error *error);

typedef bool action(struct session *session, const struct command_call *call, struct error *error);

/* command_help.c */
action action_help;
/* label_actions.c */
action action_label, action_import, action_unlabel, action_relabel, action_comment, action_adjust;
extern const struct option_entry action_label_options[];

/* filter_actions.c */
action action_include, action_exclude, action_filter, action_undo, action_redo;

/* export_subcommand.c */
action action_export;

/* view_actions.c */
action action_view, action_screen, action_time, action_pathmap, action_fetch;
