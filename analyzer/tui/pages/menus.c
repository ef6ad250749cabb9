#include "tui/pages/menus.h"

#include <string.h>

#include "analysis/function_name.h"
#include "base/file.h"
#include "base/quantity.h"
#include "tui/pages/table_page.h"

enum { WHY_LEAST_INTERVALS = 2, INSTANCES_LISTED = 1000 };

static void list_views(const struct page_context *context, const struct row *origin,
                       struct table *table)
{
    static const struct column columns[] = {{NULL, "view", COLUMN_TEXT},
                                            {NULL, "shows", COLUMN_TEXT}};
    (void)context;
    (void)origin;
    table_set_columns(table, columns, COUNT_OF(columns));
    table->fixed_order = true;
    for (size_t i = 0; view_catalog[i]; i++) {
        struct row *row = table_add_row(table, i);
        row->cells[0] = cell_text(view_catalog[i]->name);
        row->cells[1] = cell_text(view_catalog[i]->summary);
    }
}

struct page *menus_views_page(void)
{
    static const struct table_maker maker = {"All views", IN_MENU, list_views};
    return table_page_make(&maker, NULL);
}

static void list_why_names(const struct profile *profile, struct table *table)
{
    enum { NAME, KIND, COUNT };
    static const struct column columns[] = {[NAME] = {NULL, "name", COLUMN_TEXT},
                                            [KIND] = {NULL, "kind", COLUMN_TEXT},
                                            [COUNT] = {NULL, "intervals", COLUMN_COUNT}};
    table_set_columns(table, columns, COUNT_OF(columns));
    for (uint32_t id = 0; id < profile->timers.count; id++) {
        const struct profile_timer *timer = &profile->timers.items[id];
        if (timer->record.kind != TIMER_TIMER || timer->events.count < WHY_LEAST_INTERVALS)
            continue;
        struct row *row = table_add_row(table, (uint64_t)1 << 32 | id);
        row->timer = id;
        row->cells[NAME] = cell_text(timer->record.name);
        row->cells[KIND] = cell_text("timer");
        row->cells[COUNT] = cell_count(timer->events.count);
    }
    array_each (label, profile->labels) {
        if (label->intervals.count < WHY_LEAST_INTERVALS)
            continue;
        struct row *row = table_add_row(table, hash_text(label->name));
        row->label = table_keep_text(table, label->name);
        row->cells[NAME] = cell_text(row->label);
        row->cells[KIND] = cell_text("label");
        row->cells[COUNT] = cell_count(label->intervals.count);
    }
}

static void make_why_menu(const struct page_context *context, const struct row *origin,
                          struct table *table)
{
    (void)origin;
    list_why_names(context->session->profile, table);
    if (table->rows.count)
        table->headline = "Choose the intervals whose slowest are to be explained.";
    table->if_empty = "This view explains what makes the slow requests slow, and so needs a label "
                      "or a timer with many intervals. Import a log of them with `er_label "
                      "--import FILE`, time a function with `record --time FUNCTION`, or add "
                      "timers with libhotspan.";
}

struct page *menus_why_page(void)
{
    static const struct table_maker maker = {"Why is it slow?", IN_WHY_MENU, make_why_menu};
    return table_page_make(&maker, NULL);
}

char *menus_sole_why_name(const struct profile *profile)
{
    struct table table = {0};
    list_why_names(profile, &table);
    char *name = table.rows.count == 1 ? subject_name(profile, table.rows.items) : NULL;
    table_free(&table);
    return name;
}

static void add_path_row(struct table *table, const struct profile *profile,
                         const struct profile_frame *frame)
{
    struct row *row = table_add_row(table, table->rows.count);
    row->function = frame->function;
    row->file = frame->file;
    row->line = frame->line;
    row->cells[0] = cell_text(function_name(profile, frame->function));
    if (frame->file != NO_ID)
        row->cells[1] = cell_text(table_format(
            table, "%s:%u", file_base_name(profile->files.items[frame->file]), frame->line));
    row->cells[2] = cell_text(function_object_name(profile, frame->function));
}

static void list_path(const struct page_context *context, const struct row *origin,
                      struct table *table)
{
    static const struct column columns[] = {{NULL, "function", COLUMN_FUNCTION},
                                            {NULL, "at", COLUMN_FILE},
                                            {NULL, "object", COLUMN_TEXT, COLUMN_OPTIONAL}};
    const struct profile *profile = context->session->profile;
    ARRAY(uint32_t) frames = {0};
    for (uint32_t stack = origin->stack; stack != STACK_EMPTY;
         stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location = profile_stack_location(profile, stack);
        for (uint32_t i = 0; i < location->frame_count; i++)
            array_push(&frames, location->first_frame + i);
    }
    table_set_columns(table, columns, COUNT_OF(columns));
    table->fixed_order = true;
    table->if_empty = "No stack was recorded for this.";
    for (size_t i = frames.count; i--;)
        add_path_row(table, profile, &profile->frames.items[frames.items[i]]);
    for (size_t i = table->rows.count; i--;) {
        if (table->rows.items[i].function == origin->function) {
            table->rows.items[i].flags = ROW_FOCUS;
            break;
        }
    }
    array_free(&frames);
}

struct page *menus_path_page(const struct row *origin)
{
    static const struct table_maker maker = {"Call path, from the root", 0, list_path};
    struct page *page = table_page_make(&maker, origin);
    page->counts_waiting = true;
    return page;
}

static void list_instances(const struct page_context *context, const struct row *origin,
                           struct table *table)
{
    enum { DURATION, NUMBER, START, TID, THREAD };
    static const struct column columns[] = {
        [DURATION] = {NULL, "time", COLUMN_DURATION},
        [NUMBER] = {NULL, "number", COLUMN_NUMBER, COLUMN_ASCENDING},
        [START] = {NULL, "start", COLUMN_TIME, COLUMN_ASCENDING},
        [TID] = {NULL, "tid", COLUMN_NUMBER, COLUMN_OPTIONAL | COLUMN_ASCENDING},
        [THREAD] = {NULL, "thread", COLUMN_TEXT, COLUMN_OPTIONAL},
    };
    const struct profile *profile = context->session->profile;
    struct instances instances = {.timer = &profile->timers.items[origin->timer]};
    struct index_list picked = {0};
    selector_pick(&(struct selector){.kind = SELECT_SLOWEST, .amount = INSTANCES_LISTED},
                  &instances, &picked);
    table_set_columns(table, columns, COUNT_OF(columns));
    table->title = table_format(
        table, "The slowest %s of %s of %s", quantity_count((int64_t)picked.count).text,
        quantity_count((int64_t)instances_count(&instances)).text, instances_name(&instances));
    table->if_empty = "It has not been stopped yet.";
    array_each (index, &picked) {
        struct instance instance = instances_get(&instances, *index);
        const struct profile_thread *thread = &profile->threads.items[instance.thread];
        struct row *row = table_add_row(table, *index);
        row->timer = origin->timer;
        row->instance = (uint32_t)*index;
        row->cells[DURATION] = cell_integer(instance.duration_ns);
        row->cells[NUMBER] = cell_count(*index + 1);
        row->cells[START] = cell_integer(instance.start_ns);
        row->cells[TID] = cell_integer(thread->id.tid);
        row->cells[THREAD] = cell_text(thread->name);
    }
    table_sort(table, DURATION, false);
    array_free(&picked);
}

struct page *menus_instances_page(const struct row *origin)
{
    static const struct table_maker maker = {"", 0, list_instances};
    return table_page_make(&maker, origin);
}
