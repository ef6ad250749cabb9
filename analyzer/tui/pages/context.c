#include "tui/pages/context.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/metric_text.h"

#include "commands/command.h"

void context_free(struct page_context *context)
{
    if (context->recent)
        selection_destroy(context->recent);
    interval_set_free(&context->kept_times);
    buffer_free(&context->message);
    free(context->sought);
}

struct selection *context_select_within(const struct page_context *context, const char *term,
                                        struct error *error)
{
    const char *filter = context->session->selection->filter;
    char *text = *filter ? memory_format("(%s) && %s", filter, term) : memory_string(term);
    struct selection *selection = selection_create(context->session->profile, text, error);
    free(text);
    return selection;
}

const struct selection *context_selection(const struct page_context *context)
{
    return context->recent ? context->recent : context->session->selection;
}

struct scope_text context_scope(const struct page_context *context)
{
    struct scope_text scope;
    snprintf(scope.text, sizeof scope.text, "%.60s%s%s",
             metric_title(context->session->profile, context->metric),
             context->metric == METRIC_WALL && !context->counts_idle ? " less idle" : "",
             context->recent ? ", last 5 s" : "");
    return scope;
}

bool context_has_range(const struct page_context *context)
{
    return context->session->range.start_ns < context->session->range.stop_ns;
}

void context_say(struct page_context *context, enum role role, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A warning stays in sight beside what one key went on to do. */
    bool keeps_warning = context->message.count && context->message.count < sizeof text &&
                         context->message_role == ROLE_WARNING && role == ROLE_PLAIN;
    if (!keeps_warning) {
        context->message.count = 0;
        context->message_role = role;
    }
    buffer_format(&context->message, "%s%s", keeps_warning ? "\n" : "", text);
}

bool context_fail(struct page_context *context, const struct error *error)
{
    context_say(context, ROLE_ERROR, "%s", error->message);
    return false;
}

bool context_run(struct page_context *context, const char *const *words)
{
    struct error error = {0};
    return command_run_words(context->session, words, &error) || context_fail(context, &error);
}

void context_draw_filter_mark(struct pen *pen, const struct page_context *context, const char *name)
{
    enum filter_role role = filter_state_role(&context->session->filter, name);
    if (role == FILTER_INCLUDE)
        pen_text(pen, ROLE_GOOD, "+");
    else if (role == FILTER_EXCLUDE)
        pen_text(pen, ROLE_ERROR, "-");
}

void context_end_search(struct page_context *context)
{
    free(context->sought);
    context->sought = NULL;
}
