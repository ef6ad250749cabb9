/* The commands that show a view, and pathmap. */
#include <readline/tilde.h>
#include <string.h>

#include "commands/actions.h"
#include "commands/view_options.h"
#include "commands/words.h"

/* Leaves the words that are no options in `operands`. */
static bool parse_options(struct view_choice *choice, struct words *operands,
                          const struct command_call *call, struct error *error)
{
    const struct usage usage = {.program = call->command->name, .options = view_options + 1};
    struct option_parser parser = {.usage = &usage, .next = call->operands};
    for (int option; (option = options_next(&parser, error)) != OPTIONS_END;) {
        if (option == OPTIONS_OPERAND)
            words_add(operands, parser.value);
        else if (option == OPTIONS_REST)
            while (*parser.next)
                words_add(operands, *parser.next++);
        else if (!view_options_has(option))
            return option != OPTIONS_FAILED && command_misused(call, error);
        else if (!view_options_take(choice, &parser, error))
            return false;
    }
    const struct option_entry *unheeded = view_options_unheeded(choice);
    return !unheeded || error_malformed(error, "--%s does not apply to %s; see `help %s`",
                                        unheeded->name, usage.program, usage.program);
}

/* The operand may be several words, since the names of functions and timers hold spaces. */
static bool show(struct session *session, const struct view *view, const struct command_call *call,
                 struct error *error)
{
    const struct front_end *front_end = &session->front_end;
    struct view_choice choice = {view};
    struct view_request *request = &choice.request;
    struct words operands = {0};
    bool shown = parse_options(&choice, &operands, call, error);
    char *operand = operands.count ? words_join(operands.items) : NULL;
    const char **place = view->options & VIEW_FUNCTION ? &request->function
                         : view->options & VIEW_LABEL  ? &request->label
                         : view->options & VIEW_BASE   ? &request->base
                                                       : NULL;
    if (shown && (operand ? !place || *place : view->options & VIEW_FUNCTION && !*place))
        shown = command_misused(call, error);
    if (place && operand)
        *place = operand;
    shown = shown && view_options_finish(&choice, error) &&
            profile_find_metric(session->profile, choice.metric, &request->metric, error) &&
            (view->build ? front_end->show_view(front_end->context, view, request, error)
                         : front_end->show_screen(front_end->context, view->name, request, error));
    free(operand);
    words_free(&operands);
    return shown;
}

bool action_view(struct session *session, const struct command_call *call, struct error *error)
{
    return show(session, call->command->view, call, error);
}

bool action_screen(struct session *session, const struct command_call *call, struct error *error)
{
    const struct view screen = {.name = call->command->name,
                                .options = VIEW_METRIC | VIEW_INVERTED};
    if (!session->front_end.show_screen)
        return error_set(error, "%s needs the full screen: open it in `hotspan view`", screen.name);
    return show(session, &screen, call, error);
}

bool action_time(struct session *session, const struct command_call *call, struct error *error)
{
    const struct front_end *front_end = &session->front_end;
    if (!call->count)
        return command_misused(call, error);
    if (!front_end->time_function)
        return error_set(error, "a function is timed while it is recorded: use `hotspan top`, or "
                                "`hotspan record --time FUNCTION`");
    return front_end->time_function(
        front_end->context, call->count > 1 && call->text ? call->text : call->operands[0], error);
}

bool action_pathmap(struct session *session, const struct command_call *call, struct error *error)
{
    if (call->count != 2 || !*call->operands[0])
        return command_misused(call, error);
    const char *from = call->operands[0];
    char *to = tilde_expand_word(call->operands[1]);
    path_maps_set(&session->path_maps, from, to);
    session->generation++;
    session_notice(session, NOTICE_DONE, "looking under %.900s for source from %.900s", to, from);
    free(to);
    return true;
}

bool action_fetch(struct session *session, const struct command_call *call, struct error *error)
{
    if (call->count)
        return command_misused(call, error);
    struct symbolizer *symbolizer = session->profile->symbolizer;
    if (!symbolizer_allow_fetching(symbolizer, error) ||
        (session->base_profile &&
         !symbolizer_allow_fetching(session->base_profile->symbolizer, error)))
        return false;
    if (symbolizer_is_fetching(symbolizer))
        session_notice(session, NOTICE_DONE, "asking %.900s for symbols",
                       getenv("DEBUGINFOD_URLS"));
    else
        session_notice(session, NOTICE_DONE, "no binary lacks anything that a server could have");
    return session_refresh(session, error);
}
