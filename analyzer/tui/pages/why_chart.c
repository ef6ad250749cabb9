#include "tui/pages/why_chart.h"

#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "views/latency/why_view.h"

/* The chart travels with its table, as a fact that is shown to no one. */
#define FACT_KEY "chart"

enum { BIN_WIDTH_MOST = 4, LEGEND_WIDTH = 8 };

struct chart {
    struct histogram_scale scale;
    struct why_bin bins[WHY_BINS];
};

bool why_chart_build(const struct selection *selection, const struct view_request *request,
                     struct table *table, struct error *error)
{
    struct why why;
    bool analyzed = why_analyze(
        selection, &(struct why_request){request->label, request->slow, request->progress}, &why,
        error);
    if (analyzed)
        why_tabulate(&why, table);
    if (analyzed && why.count) {
        struct chart chart = {why.scale};
        memcpy(chart.bins, why.bins, sizeof chart.bins);
        table_add_fact(table, (struct column){FACT_KEY, NULL, COLUMN_HISTOGRAM, COLUMN_ABSENT},
                       cell_counts(table_keep(table, &chart, sizeof chart), 0));
        array_each (part, &table->parts)
            if ((*part)->leads)
                (*part)->title = NULL;
    }
    why_free(&why);
    return analyzed;
}

static const struct chart *find_chart(const struct table *table)
{
    array_each (fact, &table->facts)
        if (fact->column.key && !strcmp(fact->column.key, FACT_KEY))
            return (const struct chart *)fact->cell.counts;
    return NULL;
}

bool why_chart_is_in(const struct table *table)
{
    return find_chart(table);
}

static enum role bin_role(const struct why_bin *bin)
{
    return bin->slow_count ? ROLE_HOT : bin->typical_count ? ROLE_ACCENT : ROLE_FAINT;
}

/* Heights go by the square root, so that the few slow intervals can be seen beside the many. */
static void draw_bars(const struct chart *chart, struct rect area, int bin_width)
{
    uint64_t greatest = 1;
    for (size_t i = 0; i < WHY_BINS; i++)
        greatest = MAX(greatest, chart->bins[i].count);
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        for (const struct why_bin *bin = chart->bins; bin < chart->bins + WHY_BINS; bin++) {
            int eighths = (int)ceil(sqrt((double)bin->count / (double)greatest) * area.height * 8);
            pen_repeat(&pen, theme_style(bin_role(bin)),
                       theme_column_glyph(eighths - (area.height - 1 - row) * 8), bin_width);
        }
    }
}

static void draw_edges(const struct chart *chart, struct pen pen, int bin_width)
{
    enum { LABEL_WIDTH = 12 };
    int step = (LABEL_WIDTH + bin_width - 1) / bin_width;
    for (int bin = 0; bin <= WHY_BINS; bin += step) {
        struct pen place = pen_split(&pen, step * bin_width);
        double edge_ns = histogram_edge(&chart->scale, (size_t)bin);
        if (pen_room(&place) >= LEGEND_WIDTH)
            pen_format(&place, ROLE_FAINT, "%s%s", theme_glyph(GLYPH_DIVIDER),
                       quantity_duration((int64_t)MIN(edge_ns, (double)QUANTITY_MAX_NS)).text);
    }
}

void why_chart_draw(const struct table *table, struct rect area)
{
    const struct chart *chart = find_chart(table);
    int bin_width = MAX(MIN((area.width - LEGEND_WIDTH) / WHY_BINS, BIN_WIDTH_MOST), 1);
    draw_edges(chart, pen_at(rect_take_bottom(&area, 1), 0), bin_width);
    draw_bars(chart, area, bin_width);
    for (int row = 0; row < 2; row++) {
        struct pen pen = pen_at(area, area.height - 1 - row);
        pen_skip(&pen, WHY_BINS * bin_width + 1);
        pen_text(&pen, row ? ROLE_ACCENT : ROLE_HOT, row ? "typical" : "slow");
    }
}
