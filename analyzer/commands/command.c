#include "commands/command.h"

#include <string.h>

#include "base/suggestion.h"
#include "commands/actions.h"
#include "commands/words.h"
#include "output/export/export.h"

static action action_quit;

/* The views come before these. */
static const struct command commands[] = {
    {"flame", "", "The flame graph, on the screen", "flame --metric wall", OPERAND_NONE,
     action_screen},
    {"timeline", "", "Threads and labels over time, on the screen", NULL, OPERAND_NONE,
     action_screen},
    {"label", "NAME START STOP\nNAME -t start|stop[=TIME]... [-C COMMENT]... [-k KEY]\nNAME",
     "Add an interval or markers; a bare NAME labels the timeline's selection, or starts or stops "
     "the label now",
     "label warmup 0 12.5", OPERAND_LABEL, action_label},
    {"import", "NAME FILE [--field ROLE=NAME[:UNIT]]... [--pattern REGEX] [--shift TIME]",
     "Add the requests of a log to a label, as er_label --import does", "import request access.log",
     OPERAND_FILE, action_import},
    {"unlabel", "NAME[3]\nNAME", "Delete one interval, or a whole label", "unlabel warmup",
     OPERAND_LABEL, action_unlabel},
    {"relabel", "OLD NEW", "Rename a label", "relabel spike gc_pause", OPERAND_LABEL,
     action_relabel},
    {"comment", "NAME TEXT", "Replace a label's comment", "comment load 50 clients", OPERAND_LABEL,
     action_comment},
    {"adjust", "NAME[3] START STOP",
     "Move an interval's edges; for one still open, STOP may be `open`", "adjust load[1] 12.5 1:10",
     OPERAND_LABEL, action_adjust},
    {"include", "NAME...", "Keep what lies in a label or timer; includes add up", "include load",
     OPERAND_NAME, action_include},
    {"exclude", "NAME...", "Drop what lies in a label or timer", "exclude warmup", OPERAND_NAME,
     action_exclude},
    {"filter", "[EXPR]",
     "Narrow every view, as in hotspan-filter(7); with no EXPR, clear the whole filter",
     "filter load[slowest 5%] && thread ~ \"worker\"", OPERAND_FILTER, action_filter},
    {"undo", "", "Take back a label edit or a filter change", NULL, OPERAND_NONE, action_undo},
    {"redo", "", "Do again what was undone", NULL, OPERAND_NONE, action_redo},
    {"time", "FUNCTION", "In top, start or stop timing each call of a function",
     "time handle_request", OPERAND_FUNCTION, action_time},
    {"pathmap", "FROM TO", "Look under TO for source compiled under FROM",
     "pathmap /build/server src", OPERAND_FILE, action_pathmap},
    {"fetch", "", "Download missing symbols from the distribution's server", NULL, OPERAND_NONE,
     action_fetch},
    {"export", EXPORT_FORMAT_NAMES " FILE", "Write what the filter keeps in another format",
     "export svg flame.svg", OPERAND_EXPORT, action_export},
    {"help", "[COMMAND]", "List the commands, or explain one", "help label", OPERAND_COMMAND,
     action_help},
    {"quit", "", "Leave; label edits are stored already", NULL, OPERAND_NONE, action_quit},
};

static struct command command_of_view(const struct view *view)
{
    struct command command = {view->name, "", view->summary, .run = action_view, .view = view};
    if (view->options & VIEW_FUNCTION) {
        command.synopsis = "FUNCTION";
        command.operand = OPERAND_FUNCTION;
    } else if (view->options & VIEW_LABEL) {
        command.synopsis = view->options & VIEW_SLOW ? "NAME" : "[NAME]";
        command.operand = OPERAND_NAME;
    } else if (view->options & VIEW_BASE) {
        command.synopsis = "[BASE]";
        command.operand = OPERAND_FILTER;
    }
    return command;
}

bool command_at(size_t index, struct command *command)
{
    for (const struct view *const *view = view_catalog; *view; view++, index--) {
        if (!index) {
            *command = command_of_view(*view);
            return true;
        }
    }
    if (index < COUNT_OF(commands))
        *command = commands[index];
    return index < COUNT_OF(commands);
}

bool command_find(const char *name, struct command *command, struct error *error)
{
    if (strcmp(name, "q") == 0 || strcmp(name, "exit") == 0)
        name = "quit";
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; command_at(i, command); i++) {
        if (strcmp(command->name, name) == 0)
            return true;
        suggestion_offer(&suggestion, command->name);
    }
    error_set(error, "no command \"%.80s\"%s", name, suggestion.best ? "" : "; `help` lists them");
    suggestion_append(&suggestion, error);
    return false;
}

static bool run_call(struct session *session, struct command_call *call, struct error *error)
{
    bool wants_help = call->count == 1 && strcmp(call->operands[0], "--help") == 0;
    if (!wants_help)
        return call->command->run(session, call, error);
    return command_run_words(session, (const char *[]){"help", call->command->name, NULL}, error);
}

bool command_run(struct session *session, const char *line, struct error *error)
{
    line += strspn(line, WORDS_SPACE ":");
    if (!*line || *line == '#')
        return true;
    size_t name_length = strcspn(line, WORDS_SPACE);
    const char *start = line + name_length + strspn(line + name_length, WORDS_SPACE);
    size_t length = strlen(start);
    while (length && strchr(WORDS_SPACE, start[length - 1]))
        length--;
    char *name = memory_substring(line, name_length);
    char *text = memory_substring(start, length);
    struct command command;
    struct words words = {0};
    struct error open_quote = {0};
    bool ran = command_find(name, &command, error);
    /* These two take their text as it stands, whatever quotes it holds. */
    if (ran && !words_split(text, &words, &open_quote) && command.run != action_filter &&
        command.run != action_comment)
        ran = error_malformed(error, "%s", open_quote.message);
    ran = ran && run_call(session, &(struct command_call){&command, words.items, words.count, text},
                          error);
    words_free(&words);
    free(text);
    free(name);
    return ran;
}

bool command_run_words(struct session *session, const char *const *words, struct error *error)
{
    struct command command;
    struct command_call call = {&command, (char **)words + 1};
    while (call.operands[call.count])
        call.count++;
    return command_find(words[0], &command, error) && command.run(session, &call, error);
}

void command_add_word(struct buffer *line, const char *word)
{
    if (*word && !strpbrk(word, WORDS_SPACE "\"'")) {
        buffer_add_text(line, word);
        return;
    }
    buffer_add_byte(line, '"');
    for (; *word; word++)
        buffer_format(line, "%s%c", strchr("\"\\", *word) ? "\\" : "", *word);
    buffer_add_byte(line, '"');
}

static bool action_quit(struct session *session, const struct command_call *call,
                        struct error *error)
{
    session->quit = !call->count;
    return session->quit || command_misused(call, error);
}
