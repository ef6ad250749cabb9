#include "base/progress.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static bool draw(struct progress *progress, const char *task, uint64_t done, uint64_t total)
{
    struct progress_line *line = (struct progress_line *)progress;
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns < line->next_ns)
        return true;
    line->next_ns = now_ns + 100 * NS_PER_MS;
    line->shown = true;
    struct buffer text = {0};
    text_add_printable(&text, task);
    fprintf(stderr, ERASE_LINE "%.70s...", buffer_text(&text));
    if (total)
        fprintf(stderr, " %.0f%%", 100.0 * (double)done / (double)total);
    buffer_free(&text);
    return true;
}

struct progress_line progress_line_begin(void)
{
    int64_t first_ns = isatty(STDERR_FILENO) ? clock_monotonic_ns() + 500 * NS_PER_MS : INT64_MAX;
    return (struct progress_line){.progress = {draw}, .next_ns = first_ns};
}

void progress_line_end(struct progress_line *line)
{
    if (line->shown)
        fputs(ERASE_LINE, stderr);
    line->shown = false;
}
