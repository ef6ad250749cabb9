#include "views/label_texts.h"

#include "analysis/distribution.h"
#include "analysis/saturating.h"
#include "base/id_map.h"

enum { COUNT, SUM_NS, BAR, P50_NS, P99_NS, MAX_NS, LABEL, TEXT };

static const struct column columns[] = {
    [COUNT] = {"count", "count", COLUMN_COUNT},
    [SUM_NS] = {"sum_ns", "sum", COLUMN_DURATION},
    [BAR] = {NULL, "", COLUMN_BAR, COLUMN_FOR_PEOPLE | COLUMN_OPTIONAL},
    [P50_NS] = {"p50_ns", "p50", COLUMN_DURATION},
    [P99_NS] = {"p99_ns", "p99", COLUMN_DURATION},
    [MAX_NS] = {"max_ns", "max", COLUMN_DURATION, COLUMN_OPTIONAL},
    [LABEL] = {"label", "label", COLUMN_TEXT},
    [TEXT] = {"text", "text", COLUMN_TEXT},
};

struct text_durations {
    const char *text;
    ARRAY_OF(int64_t);
};

struct row *label_texts_add_row(struct table *table, const struct label *label, const char *text,
                                size_t column)
{
    struct buffer term = {0};
    filter_add_name(&term, label->name);
    buffer_add_text(&term, "[~ ");
    filter_add_exact_pattern(&term, text ? text : "");
    buffer_add_text(&term, "]");
    struct row *row =
        table_add_row(table, id_map_key(hash_text(label->name), hash_text(text ? text : "")));
    row->term = table_keep_text(table, buffer_text(&term));
    row->cells[column] = cell_text(text ? table_keep_text(table, text) : NULL);
    buffer_free(&term);
    return row;
}

static void add_text(struct table *table, const struct label *label, struct text_durations *group)
{
    distribution_sort(group->items, group->count);
    int64_t sum_ns = 0;
    array_each (ns, group)
        saturating_add(&sum_ns, *ns);
    struct cell *cells = label_texts_add_row(table, label, group->text, TEXT)->cells;
    cells[LABEL] = cell_text(table_keep_text(table, label->name));
    cells[COUNT] = cell_count(group->count);
    cells[SUM_NS] = cell_integer(sum_ns);
    cells[P50_NS] = cell_integer(group->items[distribution_rank(group->count, 500)]);
    cells[P99_NS] = cell_integer(group->items[distribution_rank(group->count, 990)]);
    cells[MAX_NS] = cell_integer(*array_last(group));
}

static void add_label(const struct selection *selection, const struct label *label,
                      struct table *table)
{
    struct id_map places = {0};
    ARRAY(struct text_durations) groups = {0};
    for (size_t i = 0; i < label->intervals.count; i++) {
        struct instance instance = instances_get(&(struct instances){.label = label}, i);
        if (instance.duration_ns < 0 || !selection_keeps_instance(selection, &instance))
            continue;
        const char *text = label->intervals.items[i].text;
        uint32_t place = id_map_get(&places, (uintptr_t)text);
        if (place >= groups.count) {
            id_map_put(&places, (uintptr_t)text, place = (uint32_t)groups.count);
            array_push(&groups, (struct text_durations){text});
        }
        array_push(&groups.items[place], instance.duration_ns);
    }
    array_each (group, &groups) {
        add_text(table, label, group);
        array_free(group);
    }
    array_free(&groups);
    id_map_free(&places);
}

static bool has_texts(const struct label *label)
{
    array_each (interval, &label->intervals)
        if (interval->text)
            return true;
    return false;
}

void label_texts_tabulate(const struct selection *selection, const struct label *only,
                          struct table *table)
{
    table_set_columns(table, columns, COUNT_OF(columns));
    size_t label_count = 0;
    array_each (label, selection->profile->labels) {
        if ((only && label != only) || !has_texts(label))
            continue;
        add_label(selection, label, table);
        label_count++;
    }
    table->if_empty = label_count ? "The filter keeps none of the intervals."
                                  : "No interval has a text. An imported log gives each its URL or "
                                    "statement, or the field that --field text=NAME names.";
    if (label_count < 2)
        table->columns.items[LABEL].flags = COLUMN_FOR_MACHINES;
    table_sort(table, SUM_NS, false);
    array_each (row, &table->rows)
        row->cells[BAR] =
            cell_share(row->cells[SUM_NS].integer, table->rows.items[0].cells[SUM_NS].integer);
}
