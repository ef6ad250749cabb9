#include "commands/printing.h"

#include <unistd.h>

#include "base/text.h"
#include "output/report.h"

/* What the output has no place for, and what is too grave to lie unseen in a file. */
static void warn(const struct printing *printing, const struct report *report,
                 enum view_format format)
{
    const struct profile *profile = report->selection->profile;
    bool damaged = !profile->complete && !profile->recording;
    if (format == FORMAT_TEXT && (!damaged || isatty(STDOUT_FILENO)))
        return;
    array_each (caveat, report->caveats)
        if (caveat->grave || format == FORMAT_CSV)
            text_notice(printing->program, "%s", caveat->text);
    if (format == FORMAT_TEXT)
        return;
    array_each (note, &report->table->notes)
        text_notice(printing->program, "%s", *note);
    if (format == FORMAT_CSV && !report->table->rows.count)
        text_notice(printing->program, "%s", table_why_empty(report->table));
}

static bool show_view(void *context, const struct view *view, const struct view_request *request,
                      struct error *error)
{
    struct printing *printing = context;
    struct table table = {0};
    bool built = session_build_view(printing->session, view, request, &table, error);
    progress_line_end(&printing->line);
    if (!built)
        return false;
    struct caveats caveats = {0};
    struct report report = {printing->session->selection, view, &table, &caveats,
                            view_metric(view, request)};
    caveats_collect(&caveats, selection_of_metric(report.selection, report.metric), view);
    warn(printing, &report, request->format);
    struct text_style style = text_style_for(stdout);
    if (request->limit)
        style.most_rows = SIZE_MAX;
    if (request->format == FORMAT_TEXT && printing->has_printed && !printing->confirms)
        putchar('\n');
    printing->has_printed = true;
    if (request->format == FORMAT_JSON)
        report_print_json(&report, stdout);
    else if (request->format == FORMAT_CSV)
        report_print_csv(&report, stdout);
    else
        report_print_text(&report, style, stdout);
    caveats_free(&caveats);
    table_free(&table);
    return true;
}

static void show_text(void *context, const char *text)
{
    (void)context;
    fputs(text, stdout);
}

static void notice(void *context, enum notice_kind kind, const char *message)
{
    struct printing *printing = context;
    progress_line_end(&printing->line);
    if (kind == NOTICE_WARNING) {
        text_notice(printing->program, "%s", message);
    } else if (printing->confirms) {
        struct buffer line = {0};
        text_add_printable(&line, message);
        fprintf(stderr, "%s\n", buffer_text(&line));
        buffer_free(&line);
    }
}

bool printing_open(struct printing *printing, const struct session_plan *plan, struct error *error)
{
    printing->line = progress_line_begin();
    printing->session = session_open(plan, &printing->line.progress, error);
    progress_line_end(&printing->line);
    if (!printing->session)
        return false;
    printing->session->progress = &printing->line.progress;
    printing->session->front_end = (struct front_end){
        .show_view = show_view, .show_text = show_text, .notice = notice, .context = printing};
    return true;
}
