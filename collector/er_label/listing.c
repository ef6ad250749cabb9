#include "er_label/listing.h"

#include <string.h>

#include "base/quantity.h"
#include "base/text.h"

static void print_heading(const struct label *label, FILE *out)
{
    size_t count = label->intervals.count;
    fprintf(out, "%s: %s interval%s", label->name, quantity_count((int64_t)count).text,
            count == 1 ? "" : "s");
    if (*label->comment) {
        struct buffer comment = {0};
        text_add_printable(&comment, label->comment);
        fprintf(out, "  # %s", buffer_text(&comment));
        buffer_free(&comment);
    }
    fputc('\n', out);
}

static int widest_time(const struct label *label)
{
    size_t width = 0;
    array_each (interval, &label->intervals) {
        size_t start = strlen(quantity_time(interval->start_ns).text);
        size_t stop =
            interval->stop_ns == LABEL_OPEN ? 0 : strlen(quantity_time(interval->stop_ns).text);
        width = MAX(width, MAX(start, stop));
    }
    return (int)width;
}

static void print_interval(const struct label_interval *interval, int time_width, FILE *out)
{
    fprintf(out, "  %-*s  ", time_width, quantity_time(interval->start_ns).text);
    if (interval->stop_ns == LABEL_OPEN)
        fputs("open", out);
    else
        fprintf(out, "%-*s  %8s", time_width, quantity_time(interval->stop_ns).text,
                quantity_duration(interval->stop_ns - interval->start_ns).text);
    if (interval->pid)
        fprintf(out, "  pid %d", interval->pid);
    if (interval->tid)
        fprintf(out, "  tid %d", interval->tid);
    fputc('\n', out);
}

void listing_print(const struct label *label, FILE *out)
{
    print_heading(label, out);
    int time_width = widest_time(label);
    int number_width = snprintf(NULL, 0, "%zu", label->intervals.count);
    for (size_t i = 0; i < label->intervals.count; i++) {
        fprintf(out, "  %*zu", number_width, i + 1);
        print_interval(&label->intervals.items[i], time_width, out);
    }
}
