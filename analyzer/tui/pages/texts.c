#include "tui/pages/texts.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "commands/command.h"
#include "output/report.h"
#include "tui/terminal/keymap.h"
#include "views/text_fit.h"

static void add_binding(struct buffer *out, const struct key_binding *binding, int width)
{
    size_t start = out->count;
    buffer_add_text(out, "  ");
    keymap_add_keys(out, binding);
    buffer_format(out, "%*s", MAX(TEXTS_KEY_COLUMNS - (int)(out->count - start), 1), "");
    struct buffer help = {0};
    text_fit_wrap(&help, binding->help, (size_t)MAX(width - TEXTS_KEY_COLUMNS, 10), 0);
    char *rest = buffer_text(&help);
    for (int line = 0; rest && *rest; line++)
        buffer_format(out, "%*s%s\n", line ? TEXTS_KEY_COLUMNS : 0, "", strsep(&rest, "\n"));
    buffer_free(&help);
}

size_t texts_add_help(struct buffer *out, int width)
{
    /* The table puts the particular before the general, and a reader wants the opposite. */
    for (size_t first = keymap_count, end = keymap_count; first--;) {
        if (!keymap[first].section)
            continue;
        buffer_format(out, "%s\n", keymap[first].section);
        for (size_t i = first; i < end; i++)
            if (keymap[i].help)
                add_binding(out, &keymap[i], width);
        buffer_add_text(out, "\n");
        end = first;
    }
    buffer_add_text(out, "The mouse clicks, scrolls, and drags along time.\n\n");
    size_t keys_bytes = out->count;
    struct error error = {0};
    command_help(out, NULL, &error);
    return keys_bytes;
}

/* The length of the sequence that sets colours at `bytes`, or 0. */
static size_t colour_length(const char *bytes, size_t length)
{
    if (length < 3 || bytes[0] != '\033' || bytes[1] != '[')
        return 0;
    size_t end = 2;
    while (end < length && bytes[end] >= '0' && bytes[end] <= ';')
        end++;
    return end < length && bytes[end] == 'm' ? end + 1 : 0;
}

/* Tabs and line ends become what a terminal would make of them, and colours are left out; the rest
 * is spelled out later. */
static void add_printed(struct buffer *out, const char *bytes, size_t length)
{
    size_t line_start = out->count;
    for (size_t i = 0; i < length; i++) {
        size_t colour = colour_length(bytes + i, length - i);
        if (colour)
            i += colour - 1;
        else if (bytes[i] == '\t')
            buffer_format(out, "%*s", 8 - (int)((out->count - line_start) % 8), "");
        else if (!bytes[i])
            buffer_add_text(out, "\\x00");
        else if (bytes[i] != '\r' || (i + 1 < length && bytes[i + 1] != '\n'))
            buffer_add_byte(out, bytes[i] == '\r' ? '\n' : (unsigned char)bytes[i]);
        if (bytes[i] == '\n' || bytes[i] == '\r')
            line_start = out->count;
    }
}

void texts_add_output(struct buffer *out, const struct experiment *experiment)
{
    struct stat status;
    int fd = file_open_regular(experiment->folder_fd, EXPERIMENT_OUTPUT);
    char *bytes = memory_resize(NULL, TEXTS_OUTPUT_BYTES, 1);
    off_t skipped =
        fd >= 0 && fstat(fd, &status) == 0 ? MAX(status.st_size - TEXTS_OUTPUT_BYTES, 0) : 0;
    ssize_t length = fd < 0 ? -1 : pread(fd, bytes, TEXTS_OUTPUT_BYTES, skipped);
    if (length < 0)
        buffer_format(out, "Cannot read %s/%s: %s\n", experiment->path, EXPERIMENT_OUTPUT,
                      strerror(errno));
    else if (!length)
        buffer_add_text(out,
                        "The command has printed nothing. It may be holding output in a buffer.\n");
    else if (skipped)
        buffer_format(out, "(What came before is in %s/%s.)\n", experiment->path,
                      EXPERIMENT_OUTPUT);
    add_printed(out, bytes, (size_t)MAX(length, 0));
    free(bytes);
    if (fd >= 0)
        close(fd);
}

void texts_add_report(struct buffer *out, struct session *session, const struct view *view,
                      const struct view_request *request, int width)
{
    enum { MOST_ROWS = 1000 };
    struct error error = {0};
    struct table table = {0};
    if (!session_build_view(session, view, request, &table, &error)) {
        buffer_add_text(out, error.message);
        return;
    }
    struct caveats caveats = {0};
    caveats_collect(&caveats, session->selection, view);
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream) {
        report_print_text(&(struct report){session->selection, view, &table, &caveats},
                          (struct text_style){(size_t)width, MOST_ROWS}, stream);
        fclose(stream);
        buffer_add(out, text, length);
    }
    free(text);
    caveats_free(&caveats);
    table_free(&table);
}
