/* label, import, unlabel, relabel, comment and adjust. */
#include <readline/tilde.h>
#include <string.h>

#include "base/quantity.h"
#include "commands/actions.h"
#include "commands/session_edit.h"
#include "commands/words.h"
#include "logs/log_import.h"

enum { MARKER = 1, COMMENT, KEY };

const struct option_entry action_label_options[] = {
    {MARKER, 't', NULL, "start|stop[=TIME]", "Add a marker"},
    {COMMENT, 'C', NULL, "COMMENT", "Add a comment"},
    {KEY, 'k', NULL, "KEY", "Pair only with markers of this key"},
    {0},
};

static const struct usage label_usage = {.program = "label", .options = action_label_options};

/* What was typed: a name, then two times, or markers, or comments alone, or nothing. */
struct labelling {
    struct label_command command;
    struct label_time times[2];
    size_t time_count;
};

static bool take_label_option(struct labelling *labelling, int option, const char *value,
                              const struct command_call *call, struct error *error)
{
    struct label_command *command = &labelling->command;
    if (option == MARKER)
        return label_command_add_marker(command, value, error);
    if (option == COMMENT)
        array_push(&command->comments, value);
    else if (option == KEY)
        command->key = value;
    else if (option == OPTIONS_OPERAND && !command->name)
        command->name = value;
    else if (option == OPTIONS_OPERAND && labelling->time_count < 2)
        return label_time_parse(value, &labelling->times[labelling->time_count++], error);
    else
        return option != OPTIONS_FAILED && command_misused(call, error);
    return true;
}

static bool parse_labelling(struct labelling *labelling, const struct command_call *call,
                            struct error *error)
{
    struct option_parser parser = {.usage = &label_usage, .next = call->operands};
    for (int option; (option = options_next(&parser, error)) != OPTIONS_END;)
        if (!take_label_option(labelling, option, parser.value, call, error))
            return false;
    const struct label_command *command = &labelling->command;
    if (!command->name || labelling->time_count == 1 ||
        (labelling->time_count && (command->markers.count || command->key)))
        return command_misused(call, error);
    return label_name_check(command->name, error);
}

static bool add_interval(struct session *session, struct label_editor *editor,
                         struct labelling *labelling, struct error *error)
{
    struct buffer comment = {0};
    array_each (text, &labelling->command.comments)
        buffer_format(&comment, "%s%s", comment.count ? " " : "", *text);
    struct label_addition addition = {labelling->command.name,
                                      comment.count ? buffer_text(&comment) : NULL,
                                      labelling->times[0], labelling->times[1]};
    bool added = label_editor_add(editor, &addition, 1, error);
    buffer_free(&comment);
    if (added && !addition.start.from_now && !addition.stop.from_now)
        session_notice(
            session, NOTICE_DONE, "labelled %s to %s as %.200s",
            quantity_time_to(addition.start.ns, addition.stop.ns - addition.start.ns).text,
            quantity_time_to(addition.stop.ns, addition.stop.ns - addition.start.ns).text,
            addition.name);
    else if (added)
        session_notice(session, NOTICE_DONE, "added an interval to %.200s", addition.name);
    return added;
}

static bool toggle(struct session *session, struct label_editor *editor, const char *name,
                   struct error *error)
{
    bool started;
    if (!session->profile->recording)
        return error_set(error,
                         "the recording has ended, so %.200s cannot start now; give times, as in "
                         "`label %.200s 1.5 4`, or select a range on the timeline",
                         name, name);
    if (!label_editor_toggle(editor, name, &started, error))
        return false;
    session_notice(session, NOTICE_DONE, "%s %.200s", started ? "started" : "stopped", name);
    return true;
}

static bool store_labelling(struct session *session, struct labelling *labelling,
                            struct error *error)
{
    const struct label_command *command = &labelling->command;
    struct label_editor *editor = session_editor(session, error);
    if (!editor)
        return false;
    if (labelling->time_count)
        return add_interval(session, editor, labelling, error);
    if (command->markers.count || command->comments.count || command->key) {
        if (!label_editor_mark(editor, command, error))
            return false;
        session_notice(session, NOTICE_DONE, "stored %.200s", command->name);
        return true;
    }
    if (session->range.start_ns >= session->range.stop_ns)
        return toggle(session, editor, command->name, error);
    labelling->times[0].ns = session->range.start_ns;
    labelling->times[1].ns = session->range.stop_ns;
    return add_interval(session, editor, labelling, error);
}

bool action_label(struct session *session, const struct command_call *call, struct error *error)
{
    struct labelling labelling = {0};
    bool stored =
        parse_labelling(&labelling, call, error) && store_labelling(session, &labelling, error);
    label_command_free(&labelling.command);
    return stored && session_finish_edit(session, NULL, error);
}

static bool parse_import(struct log_settings *settings, const char **path,
                         const struct command_call *call, struct error *error)
{
    static const struct usage usage = {.program = "import", .options = log_settings_options};
    struct option_parser parser = {.usage = &usage, .next = call->operands};
    for (int option; (option = options_next(&parser, error)) != OPTIONS_END;) {
        if (option == OPTIONS_OPERAND && !*path)
            *(settings->name ? path : &settings->name) = parser.value;
        else if (option < 0)
            return option != OPTIONS_FAILED && command_misused(call, error);
        else if (!log_settings_take_option(settings, &parser, error))
            return false;
    }
    /* Standard input is the prompt's own. */
    if (!*path || strcmp(*path, "-") == 0)
        return command_misused(call, error);
    return label_name_check(settings->name, error);
}

bool action_import(struct session *session, const struct command_call *call, struct error *error)
{
    struct log_settings settings = {0};
    const char *typed_path = NULL;
    struct label_editor *editor = NULL;
    if (!parse_import(&settings, &typed_path, call, error) ||
        !(editor = session_editor(session, error)))
        return false;
    char *path = tilde_expand_word(typed_path);
    struct log_import log = {0};
    bool stored = log_import_file(&log, path, &settings, session->profile->experiment, editor,
                                  session->progress, error);
    if (stored) {
        session_notice(session, NOTICE_DONE, "%s", buffer_text(&log.summary));
        array_each (warning, &log.warnings)
            session_notice(session, NOTICE_WARNING, "%s", *warning);
    }
    log_import_free(&log);
    free(path);
    return stored && session_finish_edit(session, NULL, error);
}

/* `NAME[3]`, or NAME alone if it has a single interval. */
static bool find_interval(const struct session *session, const char *word,
                          struct label_interval *found, struct error *error)
{
    size_t name_length = strcspn(word, "[");
    size_t length = strlen(word);
    char *name = memory_substring(word, name_length);
    const struct label *label = label_set_require(session->profile->labels, name, error);
    free(name);
    if (!label)
        return false;
    int64_t number = 1;
    if (name_length < length || label->intervals.count != 1) {
        if (length < name_length + 2 || word[length - 1] != ']')
            return error_malformed(error, "say which interval by its number, as in %.200s[1]",
                                   label->name);
        char *digits = memory_substring(word + name_length + 1, length - name_length - 2);
        bool parsed = quantity_parse_integer(digits, 1, INT32_MAX, &number, error);
        free(digits);
        if (!parsed)
            return error_context(error, "%.200s", word);
    }
    if ((size_t)number > label->intervals.count)
        return error_set(error, "no interval %.200s: the label has %zu; `labels` lists them", word,
                         label->intervals.count);
    *found = label->intervals.items[number - 1];
    return true;
}

bool action_unlabel(struct session *session, const struct command_call *call, struct error *error)
{
    if (call->count != 1)
        return command_misused(call, error);
    const char *name = call->operands[0];
    struct label_editor *editor = session_editor(session, error);
    struct label_interval interval = {0};
    if (!editor)
        return false;
    if (strchr(name, '[') ? !find_interval(session, name, &interval, error) ||
                                !label_editor_delete_interval(editor, interval.id, error)
                          : !label_editor_delete(editor, name, error))
        return false;
    session_notice(session, NOTICE_DONE, "deleted %.200s; undo brings it back", name);
    return session_finish_edit(session, NULL, error);
}

bool action_relabel(struct session *session, const struct command_call *call, struct error *error)
{
    if (call->count != 2)
        return command_misused(call, error);
    const char *name = call->operands[0], *new_name = call->operands[1];
    struct label_editor *editor = session_editor(session, error);
    if (!editor || !label_editor_rename(editor, name, new_name, error))
        return false;
    session_notice(session, NOTICE_DONE, "renamed %.200s to %.200s", name, new_name);
    struct filter_state filter = filter_state_copy(&session->filter);
    filter_state_rename(&filter, name, new_name);
    bool finished = session_finish_edit(session, &filter, error);
    filter_state_free(&filter);
    return finished;
}

bool action_comment(struct session *session, const struct command_call *call, struct error *error)
{
    if (!call->count)
        return command_misused(call, error);
    struct label_editor *editor = session_editor(session, error);
    if (!editor)
        return false;
    const char *typed = call->text ? call->text + strcspn(call->text, WORDS_SPACE) : NULL;
    char *comment = typed && call->count > 2 ? memory_string(typed + strspn(typed, WORDS_SPACE))
                                             : words_join(call->operands + 1);
    bool stored = label_editor_set_comment(editor, call->operands[0], comment, error);
    if (stored)
        session_notice(session, NOTICE_DONE, "%s the comment of %.200s",
                       *comment ? "set" : "cleared", call->operands[0]);
    free(comment);
    return stored && session_finish_edit(session, NULL, error);
}

bool action_adjust(struct session *session, const struct command_call *call, struct error *error)
{
    if (call->count != 3)
        return command_misused(call, error);
    struct label_time start, stop = {LABEL_OPEN};
    struct label_interval interval = {0};
    if (!label_time_parse(call->operands[1], &start, error) ||
        (strcmp(call->operands[2], "open") != 0 &&
         !label_time_parse(call->operands[2], &stop, error)))
        return false;
    struct label_editor *editor = session_editor(session, error);
    if (!editor || !find_interval(session, call->operands[0], &interval, error))
        return false;
    if (stop.ns == LABEL_OPEN && interval.stop_ns != LABEL_OPEN)
        return error_set(error, "%.200s has a stop, and cannot be opened again; give a time",
                         call->operands[0]);
    if (!label_editor_adjust(editor, interval.id, start, stop, error))
        return false;
    session_notice(session, NOTICE_DONE, "adjusted %.200s", call->operands[0]);
    return session_finish_edit(session, NULL, error);
}
