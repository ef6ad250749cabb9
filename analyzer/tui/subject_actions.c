#include "tui/subject_actions.h"

#include "commands/command.h"
#include "tui/narrowing.h"
#include "tui/navigation.h"
#include "tui/pages/menus.h"
#include "tui/pages/table_page.h"
#include "tui/questions.h"
#include "views/catalog.h"

static void show_function(struct screen *screen, const struct row *subject, const struct view *view)
{
    struct page *page = navigation_function_page(screen, subject, view);
    /* Source and instructions are two faces of one page. */
    if (page->situation & screen_page(screen)->situation & IN_CODE)
        screen_replace(screen, page);
    else
        screen_push(screen, page);
}

static void show_slowest(struct screen *screen, struct row subject)
{
    struct instances instances;
    struct index_list picked = {0};
    if (subject_instances(screen->context.session->profile, &subject, &instances))
        selector_pick(&(struct selector){.kind = SELECT_SLOWEST, .amount = 1}, &instances, &picked);
    if (picked.count) {
        subject.instance = (uint32_t)picked.items[0];
        navigation_show_timeline(screen, &subject);
    } else {
        context_say(&screen->context, ROLE_WARNING, "It has no finished interval yet.");
    }
    array_free(&picked);
}

static void show_holder(struct screen *screen, struct row_holder holder)
{
    struct row thread = row_about_nothing();
    thread.thread = holder.thread;
    thread.holder = holder;
    navigation_show_timeline(screen, &thread);
}

static void explain(struct screen *screen, const struct row *subject)
{
    char *name = subject_name(screen->context.session->profile, subject);
    navigation_open(screen, &why_view, &(struct view_request){.label = name});
    free(name);
}

static void compare(struct screen *screen, const struct row *subject)
{
    char *base = subject_instance_term(screen->context.session->profile, subject);
    navigation_open(screen, &diff_view, &(struct view_request){.base = base});
    free(base);
}

static void edit_label(struct screen *screen, const struct row *subject, bool comment)
{
    const struct label *label =
        label_set_find(screen->context.session->profile->labels, subject->label);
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
    if (context_run(&screen->context, (const char *[]){"unlabel", target, NULL})) {
        screen->context.session->range = (struct interval){0};
        context_say(&screen->context, ROLE_PLAIN, "Deleted %s; u brings it back.", target);
    }
    free(target);
}

static void toggle_timing(struct screen *screen, const struct row *subject)
{
    const struct profile *profile = screen->context.session->profile;
    const char *name = subject->function != NO_ID
                           ? profile->functions.items[subject->function].name
                           : profile->timers.items[subject->timer].record.name;
    context_run(&screen->context, (const char *[]){"time", name, NULL});
}

bool subject_act(struct screen *screen, enum action action)
{
    struct row subject = screen_subject(screen);
    switch (action) {
    case ACTION_CALLERS:
        show_function(screen, &subject, &callers_view);
        return true;
    case ACTION_SOURCE:
    case ACTION_ASM:
        show_function(screen, &subject, action == ACTION_ASM ? &asm_view : &source_view);
        return true;
    case ACTION_PATH:
        screen_push(screen, menus_path_page(&subject));
        return true;
    case ACTION_WHEN:
        navigation_show_timeline(screen, &subject);
        return true;
    case ACTION_HOLDER:
        show_holder(screen, subject.holder);
        return true;
    case ACTION_INTERVALS:
        if (subject.label)
            navigation_open(screen, &labels_view, &(struct view_request){.label = subject.label});
        else
            screen_push(screen, menus_instances_page(&subject));
        return true;
    case ACTION_BY_TEXT:
        navigation_open(screen, &labels_view,
                        &(struct view_request){.label = subject.label, .by = BY_TEXT});
        return true;
    case ACTION_SLOWEST:
        show_slowest(screen, subject);
        return true;
    case ACTION_WORST:
        if (table_page_row(screen_page(screen)))
            navigation_show_timeline(screen, table_page_row(screen_page(screen)));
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
    case ACTION_TIME:
        toggle_timing(screen, &subject);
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
