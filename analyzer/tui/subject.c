#include "tui/subject.h"

#include <string.h>

#include "commands/command.h"
#include "tui/narrowing.h"
#include "tui/pages/menus.h"
#include "tui/pages/table_page.h"
#include "tui/pages/timeline_page.h"
#include "tui/questions.h"
#include "tui/screen.h"

char *subject_name(const struct profile *profile, const struct row *subject)
{
    if (subject->label)
        return memory_string(subject->label);
    if (subject->timer == NO_ID)
        return NULL;
    const char *name = profile->timers.items[subject->timer].record.name;
    return memory_format("%s%s", label_set_find(profile->labels, name) ? "timer:" : "", name);
}

bool subject_instances(const struct profile *profile, const struct row *subject,
                       struct instances *instances)
{
    *instances = (struct instances){0};
    if (subject->label)
        instances->label = label_set_find(profile->labels, subject->label);
    else if (subject->timer != NO_ID)
        instances->timer = &profile->timers.items[subject->timer];
    return instances->label || instances->timer;
}

char *subject_instance_term(const struct profile *profile, const struct row *subject)
{
    struct buffer term = {0};
    char *name = subject_name(profile, subject);
    filter_add_name(&term, name);
    if (subject->instance != NO_ID)
        buffer_format(&term, "[%u]", subject->instance + 1);
    free(name);
    return buffer_take(&term);
}

struct page *subject_function_page(struct screen *screen, const struct row *subject,
                                   const char *name)
{
    struct error error = {0}, ignored = {0};
    const struct view_request request = {.function_id_plus_one = subject->function + 1};
    const struct page *origin = navigation_page(&screen->navigation);
    struct page *page = table_page_create(view_find(name, &error), &request);
    table_page_seek_line(page, subject->file, subject->line);
    page->counts_waiting = origin->counts_waiting;
    if (table_page_try(page, screen, &error) || strcmp(name, "source") != 0)
        return page;
    struct page *instructions = subject_function_page(screen, subject, "asm");
    if (!table_page_try(instructions, screen, &ignored)) {
        page_destroy(instructions);
        return page;
    }
    page_destroy(page);
    screen_say(screen, ROLE_WARNING, "%s", error.message);
    return instructions;
}

static void show_function(struct screen *screen, const struct row *subject, const char *name)
{
    const struct profile_function *function =
        &screen->session->profile->functions.items[subject->function];
    if (function->object == OBJECT_ID_NONE && strcmp(name, "callers") != 0) {
        screen_say(screen, ROLE_WARNING, "%s is no function and has no code; ! says more.",
                   function->name);
        return;
    }
    struct page *page = subject_function_page(screen, subject, name);
    /* Source and instructions are two faces of one page. */
    if (page->situation & navigation_page(&screen->navigation)->situation & IN_CODE)
        navigation_replace(screen, page);
    else
        navigation_push(screen, page);
}

static void show_slowest(struct screen *screen, struct row subject)
{
    struct instances instances;
    struct index_list picked = {0};
    if (subject_instances(screen->session->profile, &subject, &instances))
        selector_pick(&(struct selector){.kind = SELECT_SLOWEST, .amount = 1}, &instances, &picked);
    if (picked.count) {
        subject.instance = (uint32_t)picked.items[0];
        timeline_page_show(screen, &subject);
    } else {
        screen_say(screen, ROLE_WARNING, "It has no finished interval yet.");
    }
    array_free(&picked);
}

static void explain(struct screen *screen, const struct row *subject)
{
    char *name = subject_name(screen->session->profile, subject);
    navigation_open(screen, "why", &(struct view_request){.label = name});
    free(name);
}

static void compare(struct screen *screen, const struct row *subject)
{
    char *base = subject_instance_term(screen->session->profile, subject);
    navigation_open(screen, "diff", &(struct view_request){.base = base});
    free(base);
}

static void edit_label(struct screen *screen, const struct row *subject, bool comment)
{
    const struct label *label = label_set_find(screen->session->profile->labels, subject->label);
    if (!label)
        return;
    struct buffer line = {0};
    buffer_format(&line, "%s %s ", comment ? "comment" : "relabel", label->name);
    if (comment && *label->comment)
        command_add_word(&line, label->comment);
    questions_ask_command(screen, buffer_text(&line));
    buffer_free(&line);
}

static void delete_label(struct screen *screen, const struct row *subject)
{
    char *target = subject->instance == NO_ID
                       ? memory_string(subject->label)
                       : memory_format("%s[%u]", subject->label, subject->instance + 1);
    if (screen_run(screen, (const char *[]){"unlabel", target, NULL})) {
        screen->session->range = (struct interval){0};
        screen_say(screen, ROLE_PLAIN, "Deleted %s; u brings it back.", target);
    }
    free(target);
}

bool subject_act(struct screen *screen, enum action action)
{
    struct row subject = screen_subject(screen);
    switch (action) {
    case ACTION_CALLERS:
        show_function(screen, &subject, "callers");
        return true;
    case ACTION_SOURCE:
    case ACTION_ASM:
        show_function(screen, &subject, action == ACTION_ASM ? "asm" : "source");
        return true;
    case ACTION_PATH:
        navigation_push(screen, menus_path_page(&subject));
        return true;
    case ACTION_WHEN:
        timeline_page_show(screen, &subject);
        return true;
    case ACTION_INTERVALS:
        if (subject.label)
            navigation_open(screen, "labels", &(struct view_request){.label = subject.label});
        else
            navigation_push(screen, menus_instances_page(&subject));
        return true;
    case ACTION_SLOWEST:
        show_slowest(screen, subject);
        return true;
    case ACTION_WHY:
        explain(screen, &subject);
        return true;
    case ACTION_DIFF:
        compare(screen, &subject);
        return true;
    case ACTION_RENAME:
    case ACTION_COMMENT:
        edit_label(screen, &subject, action == ACTION_COMMENT);
        return true;
    case ACTION_DELETE:
        delete_label(screen, &subject);
        return true;
    case ACTION_NARROW:
    case ACTION_INCLUDE:
    case ACTION_EXCLUDE:
        narrowing_act(screen, &subject, action);
        return true;
    default:
        return false;
    }
}
