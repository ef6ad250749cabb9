/* Where threads were blocked: the main places, and then every function's self and total time. */
#include "analysis/call_site.h"
#include "analysis/idleness.h"
#include "analysis/saturating.h"
#include "base/id_map.h"
#include "base/quantity.h"
#include "views/latency/wait_cells.h"
#include "views/view.h"

enum { PLACES_FOR_PEOPLE = 10, PLACES_FOR_MACHINES = 100 };

enum { SELF_NS, TOTAL_NS, IDLE_NS, SHARE, BAR, NAME, OBJECT };
static const struct column columns[] = {
    [SELF_NS] = {"self_ns", "self", COLUMN_DURATION, COLUMN_BLANK_ZERO},
    [TOTAL_NS] = {"total_ns", "total", COLUMN_DURATION},
    [IDLE_NS] = {"idle_ns", "of it idle", COLUMN_DURATION, COLUMN_BLANK_ZERO},
    [SHARE] = {"share", "share", COLUMN_SHARE},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_FOR_PEOPLE | COLUMN_OPTIONAL},
    [NAME] = {"name", "function", COLUMN_FUNCTION},
    [OBJECT] = {"object", "object", COLUMN_TEXT, COLUMN_OPTIONAL},
};

/* clang-format off */
enum {
    PLACE_NS, PLACE_NAME, PLACE_CALL, PLACE_UNDER, PLACE_WAIT,
    PLACE_IDLE = PLACE_WAIT + WAIT_COLUMN_COUNT,
    PLACE_COUNT, PLACE_ERROR, PLACE_LONGEST, PLACE_WOKEN, PLACE_PATH,
};
/* clang-format on */
static const struct column place_columns[] = {
    [PLACE_NS] = {"ns", "time", COLUMN_DURATION},
    [PLACE_NAME] = {"name", NULL, COLUMN_FUNCTION, COLUMN_FOR_MACHINES},
    [PLACE_CALL] = {NULL, "in", COLUMN_FUNCTION},
    [PLACE_UNDER] = {"under", "under", COLUMN_FUNCTION, COLUMN_WIDE},
    WAIT_COLUMNS(PLACE_WAIT),
    [PLACE_IDLE] = {"idle", "idle", COLUMN_FLAG},
    [PLACE_COUNT] = {"count", "waits", COLUMN_COUNT, COLUMN_OPTIONAL},
    [PLACE_ERROR] = {"error_ns", "95%", COLUMN_ERROR, COLUMN_OPTIONAL | COLUMN_BLANK_ZERO},
    [PLACE_LONGEST] = {"longest_ns", "longest", COLUMN_DURATION, COLUMN_OPTIONAL | COLUMN_EXACT},
    [PLACE_WOKEN] = {"woken_ns", "then no CPU", COLUMN_DURATION,
                     COLUMN_OPTIONAL | COLUMN_BLANK_ZERO},
    [PLACE_PATH] = {"path", "path", COLUMN_PATH, COLUMN_FOR_MACHINES},
};

/* One call that blocks, from one caller, on one thing. */
struct wait_place {
    uint32_t site;
    bool idle;
    int64_t ns, count, longest_ns, woken_ns;
    uint32_t stack; /* that of the longest wait */
    struct wait_group group;
};

struct waits {
    const struct profile *profile;
    struct idleness idleness;
    struct weight *stacks[2];        /* for waits that hold work up, and for idle ones */
    ARRAY(struct wait_place) places; /* likewise, for each site */
    struct wait_place *last_place;   /* of the piece before, if that was blocked */
    int64_t preempted_ns, woken_ns;
};

static void count_wait(void *context, const struct span_piece *piece)
{
    struct waits *waits = context;
    int64_t ns = piece->stop_ns - piece->start_ns;
    if (piece->state == THREAD_PREEMPTED) {
        saturating_add(&waits->preempted_ns, ns);
        const struct profile_thread *thread = &waits->profile->threads.items[piece->thread];
        if (waits->last_place && profile_span_follows_waking(waits->profile, thread, piece->span)) {
            saturating_add(&waits->woken_ns, ns);
            saturating_add(&waits->last_place->woken_ns, ns);
        }
    }
    waits->last_place = NULL;
    if (piece->state != THREAD_BLOCKED)
        return;
    bool idle = idleness_covers(&waits->idleness, piece);
    saturating_add(&waits->stacks[idle][piece->stack].value, ns);

    uint32_t site = wait_sites_row(&waits->idleness.sites, waits->profile, piece->span);
    struct wait_place *place = waits->last_place = &waits->places.items[2 * site + idle];
    place->site = site;
    place->idle = idle;
    saturating_add(&place->ns, ns);
    place->count++;
    wait_group_add(&place->group, waits->profile, piece);
    if (ns > place->longest_ns) {
        place->longest_ns = ns;
        place->stack = piece->stack;
    }
}

static int compare_places(const void *left, const void *right)
{
    const struct wait_place *a = left, *b = right;
    if (!a->count != !b->count)
        return COMPARE(b->count, a->count);
    if (a->idle != b->idle)
        return COMPARE(a->idle, b->idle);
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->site, b->site);
}

static void add_place(const struct wait_place *place, const struct wait_site *site,
                      const struct wait_summary *summary, const struct profile *profile,
                      struct table *part)
{
    uint32_t caller = site->under + (summary->object ? hash_text(summary->object->name) : 0);
    struct row *row = table_add_row(part, id_map_key(site->call, caller << 1 | place->idle));
    row->function = site->call;
    row->stack = place->stack == STACK_EMPTY ? NO_ID : place->stack;
    row->flags = place->idle ? ROW_FAINT : 0;
    row->cells[PLACE_NS] = cell_integer(place->ns);
    row->cells[PLACE_ERROR] = cell_integer(summary->error_ns);
    row->cells[PLACE_COUNT] = cell_integer(place->count);
    row->cells[PLACE_LONGEST] = cell_integer(place->longest_ns);
    row->cells[PLACE_WOKEN] = cell_integer(place->woken_ns);
    row->cells[PLACE_NAME] = cell_text(function_name(profile, site->call));
    row->cells[PLACE_CALL] = call_cell(part, profile, site->call);
    if (site->under != NO_ID)
        row->cells[PLACE_UNDER] = cell_text(function_name(profile, site->under));
    row->cells[PLACE_IDLE] = cell_flag(place->idle);
    struct function_list path = {0};
    fold_stack_path(profile, place->stack, &path);
    row->cells[PLACE_PATH] = path_cell(part, profile, &path);
    array_free(&path);
    wait_cells_fill(part, row, PLACE_WAIT, 0, profile, summary);
}

/* A narrow table cuts the holder short, so the longest wait that has one is also said in full. */
static void add_headline(const struct wait_place *place, const struct wait_site *site,
                         const struct wait_summary *summary, const struct profile *profile,
                         struct table *table)
{
    struct buffer text = {0};
    buffer_format(&text, "%s%s ", summary->is_estimate ? "About " : "",
                  quantity_duration(place->ns).text);
    wait_add_sentence(&text, profile, site, summary);
    table->headline = table_format(table, "%s.", buffer_text(&text));
    buffer_free(&text);
}

static void add_places(struct waits *waits, size_t limit, struct table *table)
{
    struct table *part = table_add_part(table, "places", "The calls that blocked longest");
    part->leads = part->outranks = true;
    table_set_columns(part, place_columns, COUNT_OF(place_columns));
    array_sort(&waits->places, compare_places);
    struct holder_search search = {waits->profile, &waits->idleness.sites};
    bool has_idle = false;
    for (size_t i = 0; i < MIN(waits->places.count, limit) && waits->places.items[i].count; i++) {
        const struct wait_place *place = &waits->places.items[i];
        const struct wait_site *site = &waits->idleness.sites.items[place->site];
        struct wait_summary summary = wait_group_summarize(&place->group, site->purpose, &search);
        add_place(place, site, &summary, waits->profile, part);
        if (!table->headline && summary.holder_count && !place->idle &&
            (!summary.object || summary.object->kind != WAIT_ON_CLIENT) &&
            site->call != FUNCTION_UNPLACED && place->ns >= waits->places.items[0].ns / 100)
            add_headline(place, site, &summary, waits->profile, table);
        has_idle |= place->idle;
    }
    holder_search_free(&search);
    if (!has_idle)
        part->columns.items[PLACE_IDLE].flags |= COLUMN_FOR_MACHINES;
}

struct waiting_function {
    uint32_t function;
    struct function_weight working, idle;
};

static int compare_functions(const void *left, const void *right)
{
    const struct waiting_function *a = left, *b = right;
    const int64_t keys[][2] = {{a->working.self.value, b->working.self.value},
                               {a->working.total.value, b->working.total.value},
                               {a->idle.self.value, b->idle.self.value},
                               {a->idle.total.value, b->idle.total.value}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return COMPARE(keys[i][1], keys[i][0]);
    return COMPARE(a->function, b->function);
}

static void add_function(struct table *table, const struct stack_weights *working,
                         const struct waiting_function *found)
{
    const struct profile *profile = working->profile;
    struct row *row = table_add_row(table, found->function);
    row->function = found->function;
    row->flags = found->working.total.value ? 0 : ROW_FAINT;
    if (found->function != FUNCTION_UNPLACED && profile->functions.items[found->function].inlined)
        row->flags |= ROW_INLINED;
    row->cells[SELF_NS] =
        cell_integer(saturating_sum(found->working.self.value, found->idle.self.value));
    row->cells[TOTAL_NS] =
        cell_integer(saturating_sum(found->working.total.value, found->idle.total.value));
    row->cells[IDLE_NS] = cell_integer(found->idle.total.value);
    row->cells[SHARE] = row->cells[BAR] =
        cell_share(found->working.total.value, working->sum.value);
    row->cells[NAME] = cell_text(function_name(profile, found->function));
    row->cells[OBJECT] = cell_text(function_object_name(profile, found->function));
}

static void add_functions(struct table *table, const struct stack_weights *working,
                          const struct stack_weights *idle)
{
    struct function_weight *working_functions = fold_functions(working);
    struct function_weight *idle_functions = fold_functions(idle);
    struct weight unplaced = working->items[STACK_EMPTY], idle_unplaced = idle->items[STACK_EMPTY];
    ARRAY(struct waiting_function) found = {0};
    if (unplaced.value || idle_unplaced.value)
        array_push(&found, (struct waiting_function){FUNCTION_UNPLACED,
                                                     {unplaced, unplaced},
                                                     {idle_unplaced, idle_unplaced}});
    for (uint32_t i = 0; i < working->profile->functions.count; i++)
        if (working_functions[i].total.value || idle_functions[i].total.value)
            array_push(&found,
                       (struct waiting_function){i, working_functions[i], idle_functions[i]});
    array_sort(&found, compare_functions);
    array_each (function, &found)
        add_function(table, working, function);
    array_free(&found);
    free(working_functions);
    free(idle_functions);
}

/* A function's row leads to the holder of the longest place whose stack it is on. */
static void point_at_holders(const struct profile *profile, struct table *table)
{
    struct row_holder *holders = memory_zeroed(profile->functions.count + 1, sizeof *holders);
    const struct table *places = table->parts.items[0];
    struct function_list path = {0};
    for (size_t i = places->rows.count; i-- > 0;) {
        const struct row *place = &places->rows.items[i];
        fold_stack_path(profile, place->stack == NO_ID ? STACK_EMPTY : place->stack, &path);
        array_each (function, &path)
            holders[*function] = place->holder;
    }
    array_each (row, &table->rows)
        if (row->function != FUNCTION_UNPLACED)
            row->holder = holders[row->function];
    array_free(&path);
    free(holders);
}

static void add_summary(struct table *table, const struct stack_weights *working,
                        const struct stack_weights *idle, const struct waits *waits)
{
    int64_t unplaced_ns = working->items[STACK_EMPTY].value;
    table_add_fact(table, (struct column){"blocked_ns", "blocked", COLUMN_DURATION},
                   cell_integer(saturating_sum(working->sum.value, idle->sum.value)));
    table_add_fact(table, (struct column){"idle_ns", NULL, COLUMN_DURATION},
                   cell_integer(idle->sum.value));
    table_add_fact(table, (struct column){"unplaced_ns", NULL, COLUMN_DURATION},
                   cell_integer(saturating_sum(unplaced_ns, idle->items[STACK_EMPTY].value)));
    table_add_fact(table, (struct column){"preempted_ns", "waiting for a CPU", COLUMN_DURATION},
                   cell_integer(waits->preempted_ns));
    table_add_fact(table, (struct column){"woken_ns", NULL, COLUMN_DURATION},
                   cell_integer(waits->woken_ns));
    table_add_fact(table, (struct column){"estimated", NULL, COLUMN_FLAG},
                   cell_flag(working->profile->traits & STREAM_STATES_ESTIMATED));
    if (idle->sum.value)
        table_add_note(table, "Idle threads waited %s for work. That comes last, and has no share.",
                       quantity_duration(idle->sum.value).text);
    else
        table->columns.items[IDLE_NS].flags |= COLUMN_FOR_MACHINES;
    if (unplaced_ns > working->sum.value / 10)
        table_add_note(table, "%s is waiting whose stack was not caught, nor that of any like it.",
                       function_name(working->profile, FUNCTION_UNPLACED));
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    (void)error;
    const struct profile *profile = selection->profile;
    struct waits waits = {profile, idleness_find(selection)};
    for (int idle = 0; idle < 2; idle++)
        waits.stacks[idle] = memory_zeroed(profile->stacks.count, sizeof(struct weight));
    array_resize(&waits.places, 2 * waits.idleness.sites.count);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        selection_each_span(selection, thread, 0, INT64_MAX, count_wait, &waits);

    struct stack_weights weights[2] = {stack_weights_from(profile, waits.stacks[0]),
                                       stack_weights_from(profile, waits.stacks[1])};
    table_set_columns(table, columns, COUNT_OF(columns));
    table->if_empty = "No thread was blocked in what the filter keeps.";
    add_summary(table, &weights[0], &weights[1], &waits);
    size_t limit = request->format == FORMAT_TEXT ? PLACES_FOR_PEOPLE : PLACES_FOR_MACHINES;
    add_places(&waits, MAX(limit, request->limit), table);
    add_functions(table, &weights[0], &weights[1]);
    point_at_holders(profile, table);

    for (int idle = 0; idle < 2; idle++)
        stack_weights_free(&weights[idle]);
    array_each (place, &waits.places)
        wait_group_free(&place->group);
    array_free(&waits.places);
    idleness_free(&waits.idleness);
    return true;
}

const struct view waits_view = {
    .name = "waits",
    .summary = "Where threads were blocked",
    .needs = NEEDS_SYMBOLS | NEEDS_TIMES | NEEDS_STATES,
    .build = build,
    .behaviour = VIEW_COUNTS_WAITING,
};
