/* Each label with its time and the samples that the filter keeps of it. People also get a row for
 * each of its first intervals, or for all of them if the request names the label. */
#include <string.h>

#include "analysis/fold.h"
#include "base/id_map.h"
#include "base/quantity.h"
#include "views/label_texts.h"
#include "views/view.h"

enum { NAME, COUNT, START, STOP, DURATION, SAMPLES, NS, SHARE, COMMENT, INTERVALS };
enum { INTERVALS_LISTED = 10, BLOCK_SAMPLES = 64 };

static const struct column columns[] = {
    [NAME] = {"name", "label", COLUMN_TEXT, COLUMN_INDENTED},
    [COUNT] = {NULL, "intervals", COLUMN_COUNT, COLUMN_OPTIONAL},
    [START] = {NULL, "start", COLUMN_TIME},
    [STOP] = {NULL, "stop", COLUMN_TIME},
    [DURATION] = {"duration_ns", "time", COLUMN_DURATION},
    [SAMPLES] = {"samples", "samples", COLUMN_COUNT},
    [NS] = {"cpu_ns", NULL, COLUMN_DURATION, COLUMN_FOR_MACHINES},
    [SHARE] = {NULL, "share", COLUMN_SHARE, COLUMN_OPTIONAL},
    [COMMENT] = {"comment", "comment", COLUMN_TEXT},
    [INTERVALS] = {"intervals", NULL, COLUMN_INTERVALS, COLUMN_FOR_MACHINES},
};

/* Running sums of the kept samples, so that an interval costs the same however long it is. */
struct scale {
    const struct selection *selection;
    struct weight *before_block;
};

static struct weight kept_weight(const struct selection *selection, size_t sample)
{
    const struct profile *profile = selection->profile;
    return selection_keeps(selection, sample)
               ? profile->weights.items[profile->samples.weight[sample]]
               : (struct weight){0};
}

static struct scale scale_of(const struct selection *selection)
{
    size_t blocks = selection->profile->samples.count / BLOCK_SAMPLES;
    struct weight *before_block = memory_zeroed(blocks + 1, sizeof *before_block);
    struct weight sum = {0};
    for (size_t block = 0; block < blocks; block++) {
        for (size_t i = 0; i < BLOCK_SAMPLES; i++)
            weight_add(&sum, kept_weight(selection, block * BLOCK_SAMPLES + i));
        before_block[block + 1] = sum;
    }
    return (struct scale){selection, before_block};
}

static struct weight weight_before(const struct scale *scale, int64_t time_ns)
{
    size_t end = profile_sample_at(scale->selection->profile, time_ns);
    struct weight sum = scale->before_block[end / BLOCK_SAMPLES];
    for (size_t i = end - end % BLOCK_SAMPLES; i < end; i++)
        weight_add(&sum, kept_weight(scale->selection, i));
    return sum;
}

static struct weight weigh_stretch(const struct scale *scale, int64_t start_ns, int64_t stop_ns)
{
    return weight_less(weight_before(scale, stop_ns), weight_before(scale, start_ns));
}

static bool is_confined(const struct label_interval *interval)
{
    return interval->pid || interval->tid;
}

static struct weight weigh_interval(const struct scale *scale, const struct label *label,
                                    size_t index)
{
    const struct profile *profile = scale->selection->profile;
    struct instance instance = instances_get(&(struct instances){.label = label}, index);
    if (!is_confined(&label->intervals.items[index]))
        return weigh_stretch(scale, instance.start_ns, instance.stop_ns);
    struct weight sum = {0};
    size_t end = profile_sample_at(profile, instance.stop_ns);
    for (size_t i = profile_sample_at(profile, instance.start_ns); i < end; i++)
        if (instance_covers_thread(&instance, profile, profile->samples.thread[i]))
            weight_add(&sum, kept_weight(scale->selection, i));
    return sum;
}

/* Where intervals are confined to threads, the filter's own rules decide what the label holds. */
static struct weight weigh_as_filter(const struct selection *selection, const struct label *label)
{
    struct buffer text = {0};
    filter_add_name(&text, label->name);
    if (*selection->filter)
        buffer_format(&text, " && (%s)", selection->filter);
    struct error ignored = {0};
    struct selection *both = selection_create(selection->profile, buffer_text(&text), &ignored);
    struct weight sum = both ? both->cpu : (struct weight){0};
    selection_destroy(both);
    buffer_free(&text);
    return sum;
}

static int64_t end_of(const struct profile *profile, const struct label_interval *interval)
{
    return interval->stop_ns == LABEL_OPEN ? MAX(profile->duration_ns, interval->start_ns)
                                           : interval->stop_ns;
}

static void fill_times(struct row *row, const struct selection *selection, struct interval extent,
                       int64_t duration_ns, struct weight weight)
{
    if (extent.start_ns <= extent.stop_ns) {
        row->cells[START] = cell_integer(extent.start_ns);
        row->cells[STOP] =
            extent.stop_ns == LABEL_OPEN ? cell_text("open") : cell_integer(extent.stop_ns);
    }
    row->cells[DURATION] = cell_integer(duration_ns);
    row->cells[SAMPLES] = cell_count(weight.count);
    row->cells[NS] = cell_integer(weight.value);
    row->cells[SHARE] = cell_share(weight.value, selection->cpu.value);
}

/* The table outlives a change to the labels, so it needs its own copy of each distinct text. */
static struct cell keep_intervals(struct table *table, const struct label *label)
{
    size_t count = label->intervals.count;
    struct label_interval *kept =
        (struct label_interval *)table_keep(table, label->intervals.items, count * sizeof *kept);
    struct id_map firsts = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t first = kept[i].text ? id_map_get(&firsts, (uintptr_t)kept[i].text) : (uint32_t)i;
        if (first == NO_ID)
            id_map_put(&firsts, (uintptr_t)kept[i].text, (uint32_t)i);
        kept[i].text = first == NO_ID ? table_keep_text(table, kept[i].text) : kept[first].text;
    }
    id_map_free(&firsts);
    return cell_intervals(kept, count);
}

static const char *add_label(struct table *table, const struct scale *scale,
                             const struct label *label)
{
    const struct profile *profile = scale->selection->profile;
    struct interval extent = {INT64_MAX, -1};
    struct interval_set covered = {0}, timed = {0};
    bool confined = false;
    array_each (interval, &label->intervals) {
        extent.start_ns = MIN(extent.start_ns, interval->start_ns);
        extent.stop_ns = MAX(extent.stop_ns, interval->stop_ns);
        interval_set_add(&covered, interval->start_ns, interval->stop_ns);
        interval_set_add(&timed, interval->start_ns, end_of(profile, interval));
        confined |= is_confined(interval);
    }
    interval_set_settle(&covered);
    interval_set_settle(&timed);
    struct weight weight = confined ? weigh_as_filter(scale->selection, label) : (struct weight){0};
    for (size_t i = 0; !confined && i < covered.count; i++)
        weight_add(&weight,
                   weigh_stretch(scale, covered.items[i].start_ns, covered.items[i].stop_ns));

    struct row *row = table_add_row(table, (uint64_t)hash_text(label->name) << 32);
    size_t count = label->intervals.count;
    row->label = table_keep_text(table, label->name);
    row->flags = count > 1 ? ROW_HAS_CHILDREN : 0;
    row->cells[NAME] = cell_text(row->label);
    row->cells[COUNT] = cell_count(count);
    row->cells[COMMENT] = cell_text(table_keep_text(table, label->comment));
    row->cells[INTERVALS] = keep_intervals(table, label);
    fill_times(row, scale->selection, extent, interval_set_overlap_ns(&timed, 0, INT64_MAX),
               weight);
    interval_set_free(&covered);
    interval_set_free(&timed);
    return row->label;
}

static void add_interval(struct table *table, const struct scale *scale, const struct label *label,
                         const char *kept_name, size_t index)
{
    const struct label_interval *interval = &label->intervals.items[index];
    struct row *row = table_add_row(table, (uint64_t)hash_text(kept_name) << 32 | (index + 1));
    row->label = kept_name;
    row->instance = (uint32_t)index;
    row->depth = 1;
    row->flags = ROW_FOR_PEOPLE;
    row->cells[NAME] = cell_text(table_format(table, "[%zu]", index + 1));
    if (interval->text)
        row->cells[COMMENT] = cell_text(table_keep_text(table, interval->text));
    else if (is_confined(interval))
        row->cells[COMMENT] =
            cell_text(table_format(table, "%s %d", interval->tid ? "tid" : "pid",
                                   interval->tid ? interval->tid : interval->pid));
    fill_times(row, scale->selection, (struct interval){interval->start_ns, interval->stop_ns},
               end_of(scale->selection->profile, interval) - interval->start_ns,
               weigh_interval(scale, label, index));
}

static bool build(const struct selection *selection, const struct view_request *request,
                  struct table *table, struct error *error)
{
    const struct profile *profile = selection->profile;
    const struct label *only = NULL;
    if (request->label && !(only = label_set_require(profile->labels, request->label, error)))
        return false;
    if (request->by == BY_TEXT) {
        label_texts_tabulate(selection, only, table);
        return true;
    }
    table_set_columns(table, columns, COUNT_OF(columns));
    table->fixed_order = true;
    table->if_empty =
        profile->experiment
            ? "No labels yet. Make one with er_label, or with `label NAME START STOP` "
              "in `hotspan shell` or `hotspan view`."
            : "No labels: only an experiment has them. `hotspan import` makes one.";
    if (!profile->labels->count)
        return true;

    struct scale scale = scale_of(selection);
    bool abridged = false;
    array_each (label, profile->labels) {
        if (only && label != only)
            continue;
        const char *name = add_label(table, &scale, label);
        size_t count = label->intervals.count;
        size_t listed = only ? count : count == 1 ? 0 : MIN(count, (size_t)INTERVALS_LISTED);
        for (size_t i = 0; i < listed; i++)
            add_interval(table, &scale, label, name, i);
        abridged |= !only && count > INTERVALS_LISTED;
    }
    if (abridged)
        table->headline = "The first ten intervals of each label are listed; name one with --label "
                          "to see all of its own.";
    free(scale.before_block);
    return true;
}

const struct view labels_view = {
    "labels",
    "Each label with its intervals, time and samples",
    VIEW_LABEL | VIEW_BY_TEXT,
    0,
    build,
    VIEW_LISTS_NAMES,
};
