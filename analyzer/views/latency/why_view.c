/* The result of `why` as a table, with the distribution before it and the overlaps after. */
#include "views/latency/why_view.h"
#include "analysis/call_site.h"
#include "analysis/saturating.h"
#include "analysis/statistics.h"
#include "base/id_map.h"
#include "base/quantity.h"
#include "views/caveats.h"
#include "views/label_texts.h"
#include "views/latency/wait_cells.h"
#include "views/view.h"

/* clang-format off */
enum {
    EXTRA_NS, ERROR_NS, BAR, STATE, NAME, CALL, UNDER, REMARK, SLOW_COUNT, SLOW_NS, TYPICAL_NS,
    OUTCOME, SIGNIFICANT, WORST, OBJECT, PATH, WAIT,
};
/* clang-format on */
static const struct column columns[] = {
    [EXTRA_NS] = {"extra_ns", "extra", COLUMN_CHANGE},
    [ERROR_NS] = {"error_ns", "95%", COLUMN_ERROR},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_FOR_PEOPLE | COLUMN_OPTIONAL},
    [STATE] = {"state", "state", COLUMN_TEXT},
    [NAME] = {"name", NULL, COLUMN_FUNCTION, COLUMN_FOR_MACHINES},
    [CALL] = {NULL, "in", COLUMN_FUNCTION},
    [UNDER] = {"under", "under", COLUMN_FUNCTION},
    [REMARK] = {NULL, "", COLUMN_TEXT, COLUMN_FOR_PEOPLE},
    [SLOW_COUNT] = {"slow_count", "seen in", COLUMN_COUNT, COLUMN_OPTIONAL},
    [SLOW_NS] = {"slow_ns", "slow", COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [TYPICAL_NS] = {"typical_ns", "typical", COLUMN_DURATION, COLUMN_OPTIONAL | COLUMN_BLANK_ZERO},
    [OUTCOME] = {"verdict", "verdict", COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [SIGNIFICANT] = {"significant", "significant", COLUMN_FLAG, COLUMN_FOR_MACHINES},
    [WORST] = {"worst_index", "worst", COLUMN_NUMBER, COLUMN_FOR_MACHINES},
    [OBJECT] = {"object", "object", COLUMN_TEXT, COLUMN_FOR_MACHINES},
    [PATH] = {"path", "path", COLUMN_PATH, COLUMN_FOR_MACHINES},
    WAIT_COLUMNS(WAIT),
};

enum { FEWEST_ROWS_SHOWN = 3, MOST_ROWS_SHOWN = 10, MOST_TEXTS_SHOWN = 5 };

static const char *const outcome_names[] = {
    [WHY_CAUSE] = "cause", [WHY_NOISE] = "noise",           [WHY_ORDINARY] = "ordinary",
    [WHY_MINOR] = "minor", [WHY_BACKGROUND] = "background",
};

static void point_at(struct row *row, struct table *table, const struct profile *profile,
                     const struct instances *instances)
{
    if (instances->label)
        row->label = table_keep_text(table, instances->label->name);
    else
        row->timer = (uint32_t)(instances->timer - profile->timers.items);
}

static void add_row(const struct why *why, const struct why_row *found, struct table *table)
{
    const struct profile *profile = why->profile;
    uint32_t caller = found->state == TIME_BLOCKED ? found->under : 0;
    caller += found->wait.object ? hash_text(found->wait.object->name) : 0;
    struct row *row = table_add_row(table, id_map_key(found->function, caller << 3 | found->state));
    point_at(row, table, profile, &why->subject);
    row->function = found->function;
    row->stack = found->stack;
    row->instance = found->worst;
    row->flags = found->outcome == WHY_CAUSE ? 0 : ROW_FAINT;

    struct cell *cells = row->cells;
    cells[EXTRA_NS] = cell_integer(found->extra_ns);
    cells[ERROR_NS] = cell_integer(found->error_ns);
    cells[BAR] = cell_share(MAX(0, MIN(found->extra_ns, why->gap_ns)), why->gap_ns);
    cells[STATE] = cell_text(time_state_name(found->state));
    cells[NAME] = cell_text(found->name);
    cells[CALL] =
        found->state == TIME_BLOCKED ? call_cell(table, profile, found->function) : cells[NAME];
    cells[UNDER] = cell_text(found->under == NO_ID ? NULL : function_name(profile, found->under));
    cells[OUTCOME] = cell_text(outcome_names[found->outcome]);
    cells[REMARK] = found->outcome == WHY_CAUSE ? cell_text(NULL) : cells[OUTCOME];
    cells[SIGNIFICANT] = cell_flag(found->outcome == WHY_CAUSE);
    cells[SLOW_COUNT] = cell_count(found->slow_count);
    cells[SLOW_NS] = cell_integer(found->slow_ns);
    cells[TYPICAL_NS] = cell_integer(found->typical_ns);
    if (found->worst != NO_ID)
        cells[WORST] = cell_integer((int64_t)found->worst + 1);
    cells[OBJECT] = cell_text(function_object_name(profile, found->function));
    cells[PATH] = path_cell(table, profile, &found->path);
    wait_cells_fill(table, row, WAIT, COLUMN_OPTIONAL, profile, &found->wait);
    row->flags |= found->is_estimate ? ROW_ESTIMATED : 0;
}

enum { BIN_FROM, BIN_TO, BIN_COUNT, BIN_BAR, BIN_SLOW, BIN_TYPICAL };
static const struct column bin_columns[] = {
    [BIN_FROM] = {"from_ns", "from", COLUMN_DURATION},
    [BIN_TO] = {"to_ns", "to", COLUMN_DURATION},
    [BIN_COUNT] = {"count", "intervals", COLUMN_COUNT, COLUMN_BLANK_ZERO},
    [BIN_BAR] = {NULL, "", COLUMN_BAR, COLUMN_FOR_PEOPLE},
    [BIN_SLOW] = {"slow_count", "slow", COLUMN_COUNT, COLUMN_BLANK_ZERO},
    [BIN_TYPICAL] = {"typical_count", "typical", COLUMN_COUNT, COLUMN_BLANK_ZERO},
};

/* A printed line for each bin is long, so a line takes several, and a run of empty ones shares one.
 */
enum { BINS_PER_ROW = 3 };

static struct why_bin sum_bins(const struct why *why, size_t first)
{
    struct why_bin sum = {0};
    for (size_t i = first; i < first + BINS_PER_ROW; i++) {
        sum.count += why->bins[i].count;
        sum.slow_count += why->bins[i].slow_count;
        sum.typical_count += why->bins[i].typical_count;
    }
    return sum;
}

static void add_distribution(const struct why *why, struct table *table)
{
    struct table *part = table_add_part(table, "distribution", "Durations");
    part->leads = part->fixed_order = true;
    table_set_columns(part, bin_columns, COUNT_OF(bin_columns));
    uint64_t greatest = 0;
    for (size_t first = 0; first < WHY_BINS; first += BINS_PER_ROW)
        greatest = MAX(greatest, sum_bins(why, first).count);

    for (size_t first = 0, shown = 0; shown < why->count; first += BINS_PER_ROW) {
        struct why_bin bin = sum_bins(why, first);
        if (bin.count || !first || sum_bins(why, first - BINS_PER_ROW).count)
            table_add_row(part, first)->cells[BIN_FROM] =
                cell_integer(statistics_round(histogram_edge(&why->scale, first)));
        struct cell *cells = array_last(&part->rows)->cells;
        cells[BIN_TO] =
            cell_integer(statistics_round(histogram_edge(&why->scale, first + BINS_PER_ROW)));
        cells[BIN_COUNT] = cell_count(bin.count);
        cells[BIN_BAR] = cell_share((int64_t)bin.count, (int64_t)greatest);
        cells[BIN_SLOW] = cell_count(bin.slow_count);
        cells[BIN_TYPICAL] = cell_count(bin.typical_count);
        shown += bin.count;
    }
}

enum { OTHER_NAME, OTHER_KIND, OTHER_SLOW, OTHER_TYPICAL, OTHER_SLOW_COUNT, OTHER_TYPICAL_COUNT };
static const struct column overlap_columns[] = {
    [OTHER_NAME] = {"name", "name", COLUMN_TEXT},
    [OTHER_KIND] = {"kind", "kind", COLUMN_TEXT, COLUMN_OPTIONAL},
    [OTHER_SLOW] = {"slow_share", "of slow time", COLUMN_SHARE},
    [OTHER_TYPICAL] = {"typical_share", "of typical time", COLUMN_SHARE},
    [OTHER_SLOW_COUNT] = {"slow_count", "slow met", COLUMN_COUNT, COLUMN_OPTIONAL},
    [OTHER_TYPICAL_COUNT] = {"typical_count", "typical met", COLUMN_COUNT, COLUMN_OPTIONAL},
};

static void add_overlaps(const struct why *why, struct table *table)
{
    struct table *part =
        table_add_part(table, "overlaps", "Labels and timers that go with the slow intervals");
    table_set_columns(part, overlap_columns, COUNT_OF(overlap_columns));
    for (size_t i = 0; i < why->overlaps.count; i++) {
        const struct why_overlap *overlap = &why->overlaps.items[i];
        const char *name = table_keep_text(part, instances_name(&overlap->other));
        struct row *row = table_add_row(part, id_map_key(hash_text(name), !overlap->other.label));
        point_at(row, part, why->profile, &overlap->other);
        row->cells[OTHER_NAME] = cell_text(name);
        row->cells[OTHER_KIND] = cell_text(overlap->other.label ? "label" : "timer");
        row->cells[OTHER_SLOW] = cell_real(overlap->slow_share);
        row->cells[OTHER_TYPICAL] = cell_real(overlap->typical_share);
        row->cells[OTHER_SLOW_COUNT] = cell_count(overlap->slow_count);
        row->cells[OTHER_TYPICAL_COUNT] = cell_count(overlap->typical_count);
    }
}

enum { TEXT_SLOW_COUNT, TEXT_TYPICAL_COUNT, TEXT_ITSELF };
static const struct column text_columns[] = {
    [TEXT_SLOW_COUNT] = {"slow_count", "slow", COLUMN_COUNT},
    [TEXT_TYPICAL_COUNT] = {"typical_count", "typical", COLUMN_COUNT},
    [TEXT_ITSELF] = {"text", "text", COLUMN_TEXT},
};

static void add_texts(const struct why *why, struct table *table)
{
    struct table *part =
        table_add_part(table, "texts", "Texts of the slow and the typical intervals");
    table_set_columns(part, text_columns, COUNT_OF(text_columns));
    for (size_t i = 0; i < why->texts.count; i++) {
        const struct why_text *text = &why->texts.items[i];
        struct row *row = label_texts_add_row(part, why->subject.label, text->text, TEXT_ITSELF);
        row->flags = text->marks_slow ? 0 : ROW_FAINT;
        row->cells[TEXT_SLOW_COUNT] = cell_count(text->slow_count);
        row->cells[TEXT_TYPICAL_COUNT] = cell_count(text->typical_count);
    }
    if (why->texts.count <= MOST_TEXTS_SHOWN + 1)
        return;
    part->lesser_row_count = why->texts.count - MOST_TEXTS_SHOWN;
    part->lesser_rows_summary =
        table_format(part, "%s more; the labels view lists them with --by text.",
                     quantity_count((int64_t)part->lesser_row_count).text);
}

static void add_facts(const struct why *why, struct table *table)
{
    bool compared = why->slow_count && why->typical_count;
    const struct cell null = {0};
    const struct table_fact facts[] = {
        {{"gap_ns", NULL, COLUMN_DURATION}, compared ? cell_integer(why->gap_ns) : null},
        {{"slow_ns", NULL, COLUMN_DURATION}, compared ? cell_integer(why->slow_ns) : null},
        {{"typical_ns", NULL, COLUMN_DURATION}, compared ? cell_integer(why->typical_ns) : null},
        {{"label", NULL, COLUMN_TEXT},
         cell_text(table_keep_text(table, instances_name(&why->subject)))},
        {{"count", NULL, COLUMN_COUNT}, cell_count(why->count)},
        {{"slow_count", NULL, COLUMN_COUNT}, cell_count(why->slow_count)},
        {{"typical_count", NULL, COLUMN_COUNT}, cell_count(why->typical_count)},
        {{"overlapping_count", NULL, COLUMN_COUNT}, cell_count(why->overlapping_count)},
        {{"enough_data", NULL, COLUMN_FLAG}, cell_flag(why->enough_data)},
    };
    table_add_facts(table, facts, COUNT_OF(facts));
}

static void add_notes(const struct why *why, struct table *table)
{
    if (why->overlapping_count && why->enough_data)
        table_add_note(table,
                       "%s intervals overlap others on the same threads, so each holds "
                       "its neighbours' work too.%s",
                       quantity_count((int64_t)why->overlapping_count).text,
                       why->subject.label ? " A tid column in the imported log keeps them apart."
                                          : "");
    if (why->by_stack_or_cpu && why->subject.timer)
        table_add_note(table, CAVEAT_STACK_TERMS);
    if (!why->enough_data)
        return;
    double sum_ns = 0, gap_ns = (double)why->gap_ns;
    for (size_t i = 0; i < why->rows.count; i++)
        sum_ns += (double)why->rows.items[i].extra_ns;
    if (why->many_threads && (sum_ns > 1.1 * gap_ns || sum_ns < 0.9 * gap_ns))
        table_add_note(table, "The intervals cover several threads, so the rows need not add up to "
                              "the gap. A filter on thread or tid narrows them.");
    if (why->gap_ns > 0 && why->oversampled_ns > why->gap_ns / 2)
        table_add_note(table,
                       "The slow intervals hold more samples than their length accounts for: "
                       "being sampled may be what slowed them.");
    if (why->profile->traits & STREAM_STATES_ESTIMATED)
        table_add_note(table, CAVEAT_ESTIMATED_WAITS);
    if (!(why->profile->traits & STREAM_STATES))
        table_add_note(table, "Waiting was not recorded, so time off the CPU is [unaccounted].");
}

/* A large row is worth seeing even if it may be chance, and with no cause so are the first few. */
static void sum_up_lesser_rows(const struct why *why, struct table *table)
{
    const struct why_row *rows = why->rows.items;
    size_t shown = why->rows.count;
    int64_t lesser_ns = 0;
    bool has_background = false;
    for (; shown > FEWEST_ROWS_SHOWN; shown--) {
        const struct why_row *last = &rows[shown - 1];
        bool is_large = last->extra_ns > why->gap_ns / 20 || last->extra_ns < -why->gap_ns / 20;
        if (last->outcome == WHY_CAUSE ||
            (is_large && shown <= MOST_ROWS_SHOWN && last->outcome != WHY_BACKGROUND))
            break;
        has_background |= last->outcome == WHY_BACKGROUND;
        saturating_add(&lesser_ns, last->extra_ns);
    }
    if (why->rows.count - shown < 2)
        return;
    table->lesser_row_count = why->rows.count - shown;
    table->lesser_rows_summary = table_format(
        table, "%s more, %sminor or within the noise, come to %s%s; --limit 0 lists them.",
        quantity_count((int64_t)table->lesser_row_count).text, has_background ? "background, " : "",
        lesser_ns > 0 ? "+" : "", quantity_duration(lesser_ns).text);
}

void why_tabulate(const struct why *why, struct table *table)
{
    table_set_columns(table, columns, COUNT_OF(columns));
    table->headline = table_keep_text(table, why->sentence);
    table->if_empty = "" /* the headline says why */;
    add_facts(why, table);
    add_notes(why, table);
    add_distribution(why, table);
    for (size_t i = 0; i < why->rows.count; i++)
        add_row(why, &why->rows.items[i], table);
    sum_up_lesser_rows(why, table);
    add_texts(why, table);
    add_overlaps(why, table);
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    struct why why;
    bool analyzed = why_analyze(
        selection, &(struct why_request){request->label, request->slow, request->progress}, &why,
        error);
    if (analyzed)
        why_tabulate(&why, table);
    why_free(&why);
    return analyzed;
}

const struct view why_view = {
    .name = "why",
    .summary = "What makes the slow intervals of a label or timer slow",
    .options = VIEW_LABEL | VIEW_SLOW,
    .needs = NEEDS_SYMBOLS | NEEDS_TIMES | NEEDS_ALL_SEGMENTS,
    .build = build,
    .behaviour = VIEW_LISTS_CAUSES | VIEW_COUNTS_WAITING,
};
