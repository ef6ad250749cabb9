#include "tui/warnings.h"

#include "base/clock.h"
#include "tui/terminal/pen.h"

#define SHOWN_WHILE_LIVE_NS (15 * NS_PER_SECOND)

static bool has_figure(const struct caveat *caveat)
{
    return *caveat->brief >= '0' && *caveat->brief <= '9';
}

void warnings_collect(struct warnings *warnings, const struct selection *selection,
                      const struct view *view)
{
    caveats_free(&warnings->caveats);
    warnings->caveats = (struct caveats){0};
    caveats_collect(&warnings->caveats, selection, view);
    array_each (caveat, &warnings->caveats)
        if (!has_figure(caveat) &&
            string_pool_add(&warnings->briefs, caveat->brief) == warnings->shown_until_ns.count)
            array_push(&warnings->shown_until_ns, selection->profile->recording
                                                      ? clock_monotonic_ns() + SHOWN_WHILE_LIVE_NS
                                                      : INT64_MAX);
}

void warnings_free(struct warnings *warnings)
{
    caveats_free(&warnings->caveats);
    string_pool_free(&warnings->briefs);
    array_free(&warnings->shown_until_ns);
}

void warnings_acknowledge(struct warnings *warnings)
{
    array_each (until_ns, &warnings->shown_until_ns)
        *until_ns = 0;
}

void warnings_add_text(const struct warnings *warnings, struct buffer *out, int room)
{
    size_t shown = 0, count = warnings->caveats.count;
    array_each (caveat, &warnings->caveats) {
        uint32_t id = string_pool_find(&warnings->briefs, caveat->brief);
        if (id != NO_ID && warnings->shown_until_ns.items[id] < clock_monotonic_ns())
            continue;
        size_t length = out->count;
        buffer_format(out, "%s %s", shown ? "," : "!", caveat->brief);
        if (shown && pen_measure(buffer_text(out)) >= room) {
            out->count = length;
            break;
        }
        shown++;
    }
    if (shown && shown < count)
        buffer_add_text(out, theme_glyph(GLYPH_ELLIPSIS));
    else if (shown < count)
        buffer_format(out, "! %zu note%s", count, count == 1 ? "" : "s");
}
