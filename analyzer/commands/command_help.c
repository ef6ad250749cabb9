/* The table of commands in words: help, and the usage that a mistake gets. */
#include <string.h>

#include "commands/actions.h"
#include "commands/view_options.h"
#include "views/text_fit.h"

enum { HELP_WIDTH = 80, HELP_COLUMN = 30 };

/* Adds each form of the command between `before` and `after`. */
static void add_forms(struct buffer *out, const struct command *command, const char *before,
                      const char *after)
{
    const char *form = command->synopsis;
    do {
        int length = (int)strcspn(form, "\n");
        buffer_format(out, "%s%s%s%.*s%s", before, command->name, length ? " " : "", length, form,
                      after);
        form += length + (form[length] != '\0');
    } while (*form);
}

bool command_misused(const struct command_call *call, struct error *error)
{
    struct buffer forms = {0};
    add_forms(&forms, call->command, "`", "` or ");
    error_malformed(error, "write %.*s", (int)(forms.count - strlen(" or ")), forms.items);
    buffer_free(&forms);
    return false;
}

static void add_help_entry(struct buffer *out, const char *term, const char *value,
                           const char *text)
{
    size_t begin = out->count;
    buffer_format(out, "  %s %.*s", term, (int)strcspn(value, "\n"), value);
    size_t taken = out->count - begin;
    if (taken >= HELP_COLUMN - 1) {
        buffer_add_byte(out, '\n');
        taken = 0;
    }
    struct buffer wrapped = {0};
    text_fit_wrap(&wrapped, text, HELP_WIDTH - HELP_COLUMN, 0);
    for (const char *line = buffer_text(&wrapped); *line; taken = 0) {
        int length = (int)strcspn(line, "\n") + 1;
        buffer_format(out, "%*s%.*s", (int)(HELP_COLUMN - taken), "", length, line);
        line += length;
    }
    buffer_free(&wrapped);
}

static void add_view_options(struct buffer *out, const struct view *view)
{
    buffer_add_text(out, "\nOptions:\n");
    for (const struct option_entry *entry = view_options + 1; entry->id; entry++) {
        char *term = memory_format("--%s", entry->name);
        if (view_options_applies(entry, view))
            add_help_entry(out, term, entry->value ? entry->value : "", entry->help);
        free(term);
    }
}

bool command_help(struct buffer *out, const char *name, struct error *error)
{
    struct command command;
    if (!name) {
        buffer_add_text(out, "Views:\n");
        for (size_t i = 0; command_at(i, &command); i++) {
            if (command.run == action_label)
                buffer_add_text(out, "\nCommands:\n");
            add_help_entry(out, command.name, command.synopsis, command.summary);
        }
        return true;
    }
    if (!command_find(name, &command, error))
        return false;
    add_forms(out, &command, "", "\n");
    char *summary = memory_format("%s.", command.summary);
    buffer_add_byte(out, '\n');
    text_fit_wrap(out, summary, HELP_WIDTH, 0);
    free(summary);
    if (command.view)
        add_view_options(out, command.view);
    if (command.example)
        buffer_format(out, "\nExample:\n  %s\n", command.example);
    return true;
}

bool action_help(struct session *session, const struct command_call *call, struct error *error)
{
    if (call->count > 1)
        return command_misused(call, error);
    struct buffer text = {0};
    bool found = command_help(&text, call->operands[0], error);
    if (found)
        session->front_end.show_text(session->front_end.context, buffer_text(&text));
    buffer_free(&text);
    return found;
}
