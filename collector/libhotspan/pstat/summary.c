#include "libhotspan/pstat/summary.h"

#include <string.h>

#include "base/cursor.h"
#include "base/text.h"

void summary_free(struct summary *summary)
{
    array_each (timer, &summary->timers) {
        array_each (figure, &timer->figures)
            free(figure->name);
        array_free(&timer->figures);
        free(timer->name);
    }
    array_free(&summary->timers);
    hash_index_free(&summary->by_name);
}

void summary_encode(struct buffer *out, enum summary_item item, const char *name, double value)
{
    buffer_add_byte(out, item);
    buffer_add(out, name, strlen(name) + 1);
    buffer_add(out, &value, sizeof value);
}

static uint32_t timer_for(struct summary *summary, int rank, const char *name)
{
    uint32_t hash = hash_text(name), found = NO_ID, id;
    for (struct hash_probe probe = hash_probe_for(hash);
         hash_index_next(&summary->by_name, &probe, &id);) {
        const struct summary_timer *timer = &summary->timers.items[id];
        if (id < found && timer->last_rank != rank && strcmp(timer->name, name) == 0)
            found = id;
    }
    if (found == NO_ID) {
        found = (uint32_t)summary->timers.count;
        array_push(&summary->timers, (struct summary_timer){memory_string(name)});
        hash_index_add(&summary->by_name, hash, found);
    }
    summary->timers.items[found].ranks++;
    summary->timers.items[found].last_rank = rank;
    return found;
}

static struct summary_figure *figure_for(struct summary_timer *timer, int rank,
                                         enum summary_item item, const char *name)
{
    array_each (figure, &timer->figures)
        if (figure->item == item && figure->last_rank != rank && strcmp(figure->name, name) == 0)
            return figure;
    array_push(&timer->figures, (struct summary_figure){item, memory_string(name)});
    return array_last(&timer->figures);
}

static void add_value(struct summary_figure *figure, int rank, double value)
{
    if (!figure->ranks || value < figure->lowest)
        figure->lowest = value;
    if (!figure->ranks || value > figure->highest) {
        figure->highest = value;
        figure->highest_rank = rank;
    }
    figure->sum += value;
    figure->ranks++;
    figure->last_rank = rank;
}

void summary_add(struct summary *summary, int rank, const void *bytes, size_t length)
{
    struct cursor cursor = cursor_over(bytes, length);
    uint32_t timer = NO_ID;
    while (cursor_left(&cursor)) {
        enum summary_item item = cursor_u8(&cursor);
        const char *name = cursor_string(&cursor);
        uint64_t bits = cursor_u64(&cursor);
        if (cursor.failed)
            return;
        double value;
        memcpy(&value, &bits, sizeof value);
        if (item == SUMMARY_TIMER)
            timer = timer_for(summary, rank, name);
        else if (timer != NO_ID)
            add_value(figure_for(&summary->timers.items[timer], rank, item, name), rank, value);
    }
}

static void format_value(enum summary_item item, double value, struct buffer *out)
{
    bool whole = value > -1e15 && value < 1e15 && value == (double)(int64_t)value;
    if (item == SUMMARY_SECONDS)
        buffer_format(out, " %16.6f", value);
    else if (whole)
        buffer_format(out, " %16.0f", value);
    else
        buffer_format(out, " %16.10g", value);
}

static void format_figure(const struct summary_figure *figure, int timer_ranks, int rank_count,
                          struct buffer *out)
{
    struct buffer name = {0};
    text_add_printable(&name, figure->name);
    buffer_format(out, "  %-24s", buffer_text(&name));
    buffer_free(&name);
    format_value(figure->item, figure->lowest, out);
    format_value(figure->item, figure->sum / figure->ranks, out);
    format_value(figure->item, figure->highest, out);
    if (rank_count > 1 && figure->lowest != figure->highest)
        buffer_format(out, "  rank %d", figure->highest_rank);
    if (figure->ranks != timer_ranks)
        buffer_format(out, "  (on %d of %d ranks)", figure->ranks, rank_count);
    buffer_add_byte(out, '\n');
}

static void format_timer(const struct summary_timer *timer, int rank_count, struct buffer *out)
{
    text_add_printable(out, timer->name);
    if (timer->ranks != rank_count)
        buffer_format(out, "  (on %d of %d ranks)", timer->ranks, rank_count);
    /* Wall time comes first, where it is kept. */
    for (size_t i = 0; rank_count > 1 && i < timer->figures.count; i++) {
        if (timer->figures.items[i].item == SUMMARY_SECONDS) {
            buffer_format(out, "  slowest: rank %d", timer->figures.items[i].highest_rank);
            break;
        }
    }
    buffer_add_byte(out, '\n');
    for (size_t i = 0; i < timer->figures.count; i++)
        format_figure(&timer->figures.items[i], timer->ranks, rank_count, out);
}

void summary_format(const struct summary *summary, int rank_count, struct buffer *out)
{
    char title[32];
    snprintf(title, sizeof title, "pstat: %d %s", rank_count,
             rank_count == 1 ? "process" : "ranks");
    buffer_format(out, "%-26s %16s %16s %16s%s\n", title, "min", "mean", "max",
                  rank_count > 1 ? "  max on" : "");
    for (size_t i = 0; i < summary->timers.count; i++)
        format_timer(&summary->timers.items[i], rank_count, out);
}
