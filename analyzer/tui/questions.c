#include "tui/questions.h"

#include <string.h>

#include "commands/command.h"
#include "commands/prompt.h"
#include "tui/live/collector.h"
#include "tui/navigation.h"
#include "tui/widgets/line_editor.h"

#define RANGE_LABEL_PREFIX "span"

char *questions_fresh_name(const struct screen *screen, const char *prefix)
{
    for (size_t number = 1;; number++) {
        char *name = memory_format("%s%zu", prefix, number);
        if (!label_set_find(screen->context.session->profile->labels, name))
            return name;
        free(name);
    }
}

void questions_ask_command(struct screen *screen, const char *text)
{
    screen->question = QUESTION_COMMAND;
    line_editor_begin(":", text, true);
}

void questions_ask_search(struct screen *screen)
{
    screen->question = QUESTION_SEARCH;
    line_editor_begin("/", "", false);
}

void questions_ask_label_name(struct screen *screen)
{
    if (!context_has_range(&screen->context)) {
        context_say(&screen->context, ROLE_WARNING,
                    "Select a stretch to label first: Space, in the timeline (5).");
        return;
    }
    char *name = questions_fresh_name(screen, RANGE_LABEL_PREFIX);
    char *prompt = memory_format("Label the selection as [%s]: ", name);
    screen->question = QUESTION_LABEL_NAME;
    line_editor_begin(prompt, "", false);
    free(prompt);
    free(name);
}

void questions_ask_quit(struct screen *screen)
{
    if (screen->collector && collector_runs_command(screen->collector))
        screen->question = QUESTION_END_COMMAND;
    else
        screen->quit = true;
}

void questions_run_line(struct screen *screen, const char *line)
{
    struct error error = {0};
    if (!command_run(screen->context.session, line, &error))
        context_fail(&screen->context, &error);
    if (screen->context.session->quit) {
        screen->context.session->quit = false;
        questions_ask_quit(screen);
    }
}

void questions_search(struct screen *screen, int direction)
{
    struct page *page = screen_page(screen);
    if (screen->context.sought &&
        !(page->kind->search &&
          page->kind->search(page, &screen->context, screen->context.sought, direction)))
        context_say(&screen->context, ROLE_WARNING, "Nothing here matches \"%s\".",
                    screen->context.sought);
}

static void answer_search(struct screen *screen, const struct input *input)
{
    if (input->key == INPUT_UP || input->key == INPUT_DOWN) {
        questions_search(screen, input->key == INPUT_UP ? -1 : 1);
        return;
    }
    enum editor_outcome outcome = line_editor_feed(input);
    const char *text = line_editor_text();
    free(screen->context.sought);
    screen->context.sought = *text ? memory_string(text) : NULL;
    questions_search(screen, 0);
    if (outcome != EDITOR_EDITING)
        screen->question = QUESTION_NONE;
}

static void label_range(struct screen *screen, const char *typed)
{
    struct session *session = screen->context.session;
    char *name = *typed ? memory_string(typed) : questions_fresh_name(screen, RANGE_LABEL_PREFIX);
    if (context_run(&screen->context, (const char *[]){"label", name, NULL})) {
        struct row subject = row_about_nothing();
        subject.label = name;
        session->range = (struct interval){0};
        if (screen_tab(screen) == TAB_TIMELINE)
            navigation_show_timeline(screen, &subject);
    }
    free(name);
}

static void answer_end_command(struct screen *screen, int key)
{
    screen->question = QUESTION_NONE;
    if (key == 'y' || key == 'Y')
        collector_end_command(screen->collector);
    screen->quit = key == 'y' || key == 'Y' || key == 'l' || key == 'L';
}

void questions_answer(struct screen *screen, const struct input *input)
{
    enum question question = screen->question;
    if (input->key == INPUT_MOUSE)
        return;
    if (question == QUESTION_END_COMMAND) {
        answer_end_command(screen, input->key);
        return;
    }
    if (question == QUESTION_SEARCH) {
        answer_search(screen, input);
        return;
    }
    enum editor_outcome outcome = line_editor_feed(input);
    if (outcome != EDITOR_EDITING)
        screen->question = QUESTION_NONE;
    if (outcome != EDITOR_ACCEPTED)
        return;
    char *line = memory_string(line_editor_text());
    if (question == QUESTION_LABEL_NAME) {
        label_range(screen, line);
    } else {
        prompt_remember(line);
        questions_run_line(screen, line);
    }
    free(line);
}
