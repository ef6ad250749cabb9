#include "views/text_fit.h"

#include <langinfo.h>
#include <string.h>
#include <wchar.h>

#include "analysis/cxx_name.h"
#include "base/text.h"

bool text_fit_is_unicode(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

static const char *ellipsis(void)
{
    return text_fit_is_unicode() ? "\u2026" : "..";
}

/* Steps over one character and returns its width, which is negative if it cannot be shown. */
static int step(const char **text, uint32_t *code_point)
{
    size_t length = text_decode(*text, code_point);
    *text += MAX(length, (size_t)1);
    if (*code_point < 0x80)
        return 1;
    return length && text_fit_is_unicode() ? wcwidth((wchar_t)*code_point) : -1;
}

static size_t step_fitted(const char **text)
{
    uint32_t code_point;
    int width = step(text, &code_point);
    return (size_t)MAX(width, 0);
}

size_t text_fit_width(const char *fitted)
{
    size_t width = 0;
    while (*fitted)
        width += step_fitted(&fitted);
    return width;
}

/* For the caller to free. */
static char *make_showable(const char *text)
{
    struct buffer printable = {0}, showable = {0};
    text_add_printable(&printable, text);
    for (const char *at = buffer_text(&printable); *at;) {
        const char *start = at;
        uint32_t code_point;
        if (step(&at, &code_point) >= 0)
            buffer_add(&showable, start, (size_t)(at - start));
        else
            buffer_format(&showable, code_point > 0xffff ? "\\U%08x" : "\\u%04x", code_point);
    }
    buffer_free(&printable);
    return buffer_take(&showable);
}

/* The length in bytes of the longest start of `text` that takes at most `width`. */
static size_t start_length(const char *text, size_t width)
{
    const char *at = text;
    for (const char *next = at; *next; at = next) {
        size_t more = step_fitted(&next);
        if (more > width)
            break;
        width -= more;
    }
    return (size_t)(at - text);
}

static size_t fit(struct buffer *out, const char *text, size_t width, bool keep_end)
{
    char *showable = make_showable(text);
    size_t begin = out->count;
    size_t whole = text_fit_width(showable);
    const char *mark = whole > width && width > text_fit_width(ellipsis()) ? ellipsis() : "";
    size_t room = width - text_fit_width(mark);
    if (keep_end) {
        const char *rest = showable;
        while (whole > room)
            whole -= step_fitted(&rest);
        buffer_format(out, "%s%s", mark, rest);
    } else {
        buffer_add(out, showable, start_length(showable, room));
        buffer_add_text(out, mark);
    }
    free(showable);
    return text_fit_width(buffer_text(out) + begin);
}

size_t text_fit_start(struct buffer *out, const char *text, size_t width)
{
    return fit(out, text, width, false);
}

size_t text_fit_end(struct buffer *out, const char *text, size_t width)
{
    return fit(out, text, width, true);
}

/* The space before the first word that is no option and follows none, or NULL. */
static const char *first_operand(const char *arguments)
{
    bool after_option = false;
    for (const char *space = arguments; space && *space; space = strchr(space + 1, ' ')) {
        if (space[1] != '-' && !after_option)
            return space;
        after_option = space[1] == '-';
    }
    return NULL;
}

size_t text_fit_command(struct buffer *out, const char *command, size_t width)
{
    char *showable = make_showable(command);
    const char *arguments = showable + strcspn(showable, " ");
    const char *slash = memrchr(showable, '/', (size_t)(arguments - showable));
    const char *start = slash && text_fit_width(showable) > width ? slash + 1 : showable;
    const char *operand = first_operand(arguments);
    char *shorter =
        text_fit_width(start) > width && operand && operand != arguments
            ? memory_format("%.*s %s%s", (int)(arguments - start), start, ellipsis(), operand)
            : memory_string(start);
    size_t taken = text_fit_start(out, shorter, width);
    free(shorter);
    free(showable);
    return taken;
}

/* As text_fit_start, but cuts before a bracket that would be left open, if that leaves a name. */
static size_t fit_balanced(struct buffer *out, const char *name, size_t width)
{
    size_t mark_width = text_fit_width(ellipsis());
    size_t length =
        cxx_name_balanced_length(name, start_length(name, width - MIN(width, mark_width)));
    if (!length || text_fit_width(name) <= width)
        return text_fit_start(out, name, width);
    size_t begin = out->count;
    buffer_format(out, "%.*s%s", (int)length, name, ellipsis());
    return text_fit_width(buffer_text(out) + begin);
}

/* Only its address tells `postgres+0x472280` from the rest of a stripped binary, so that stays. */
static size_t fit_address(struct buffer *out, const char *name, size_t width)
{
    enum { LEAST_OBJECT_WIDTH = 4 };
    const char *address = strstr(name, "+0x");
    if (text_fit_width(address) + LEAST_OBJECT_WIDTH > width)
        return text_fit_start(out, name, width);
    char *object = memory_substring(name, (size_t)(address - name));
    size_t taken = text_fit_start(out, object, width - text_fit_width(address));
    buffer_add_text(out, address);
    free(object);
    return taken + text_fit_width(address);
}

/* Leaves out as few scopes as it can, and then the end of the name. */
static size_t fit_scopes(struct buffer *out, const char *name, size_t width)
{
    size_t mark_width = text_fit_width(ellipsis());
    size_t left = text_fit_width(name);
    const char *rest = name;
    while (left + mark_width > width) {
        const char *next = cxx_name_next_scope(name, strncmp(rest, "::", 2) == 0 ? rest + 2 : rest);
        if (!next)
            return fit_balanced(out, rest == name ? rest : rest + 2, width);
        while (rest < next)
            left -= step_fitted(&rest);
    }
    buffer_format(out, "%s%s", ellipsis(), rest);
    return left + mark_width;
}

size_t text_fit_function(struct buffer *out, const char *name, size_t width)
{
    const struct cxx_name_cuts attempts[] = {
        {2, false, ellipsis()}, {1, false, ellipsis()}, {0, false, ellipsis()},
        {0, true, ellipsis()},  {0, true, NULL},
    };
    char *showable = make_showable(name);
    /* Python's `f.<locals>.g` is as clear without the middle. */
    for (char *at; text_fit_width(showable) > width && (at = strstr(showable, ".<locals>."));) {
        const char *rest = at + strlen(".<locals>");
        memmove(at, rest, strlen(rest) + 1);
    }
    struct buffer shorter = {0};
    buffer_add_text(&shorter, showable);
    size_t taken = text_fit_width(showable);
    for (size_t i = 0; taken > width && i < COUNT_OF(attempts); i++) {
        shorter.count = 0;
        cxx_name_add(&shorter, showable, attempts[i]);
        taken = text_fit_width(buffer_text(&shorter));
    }
    if (taken > width) {
        char *bare = buffer_take(&shorter);
        cxx_name_add_short_paths(&shorter, bare);
        taken = text_fit_width(buffer_text(&shorter));
        free(bare);
    }
    if (taken <= width)
        buffer_add_text(out, buffer_text(&shorter));
    else if (strstr(buffer_text(&shorter), "+0x"))
        taken = fit_address(out, buffer_text(&shorter), width);
    else
        taken = fit_scopes(out, buffer_text(&shorter), width);
    buffer_free(&shorter);
    free(showable);
    return taken;
}

void text_fit_wrap(struct buffer *out, const char *text, size_t width, size_t indent)
{
    char *showable = make_showable(text);
    const char *rest = showable;
    size_t margin = 0;
    do {
        size_t length = start_length(rest, width > margin + 2 ? width - margin : 2);
        const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
        if (space && space > rest)
            length = (size_t)(space - rest);
        buffer_format(out, "%*s%.*s\n", (int)margin, "", (int)length, rest);
        rest += length + strspn(rest + length, " ");
        margin = indent;
    } while (*rest);
    free(showable);
}
