#include "tui/overview_rows.h"

#include "analysis/call_site.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "views/text_fit.h"

enum { GAP = 2, LEAST_NAME_WIDTH = 12, CLEAR_NAME_WIDTH = 32 };

void overview_rows_update(struct overview_rows *rows, const struct page_context *context,
                          enum page_state state)
{
    const struct profile *profile = context->session->profile;
    if (state == PAGE_CURRENT ||
        (state == PAGE_BEHIND && clock_monotonic_ns() < rows->next_build_ns))
        return;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool applies = !(profile->traits & STREAM_TIMELESS) &&
                   profile_has_metric(profile, METRIC_CPU) &&
                   context->metric < METRIC_BUILTIN_COUNT;
    rows->overview = applies ? overview_of(context_selection(context)) : (struct overview){0};
    rows->next_build_ns = page_next_build_ns(began_ns);
}

int overview_rows_height(const struct overview_rows *rows)
{
    return (rows->overview.verdict != OVERVIEW_NOTHING) + (rows->overview.place_count > 0);
}

/* The states that take at least a hundredth, the longest first, as far as they fit. */
static void draw_shares(struct pen *pen, const struct overview *overview)
{
    bool drawn[TIME_STATE_COUNT] = {0};
    for (size_t count = 0; count < TIME_STATE_COUNT; count++) {
        size_t most = TIME_STATE_COUNT;
        for (size_t state = 0; state < TIME_STATE_COUNT; state++)
            if (!drawn[state] &&
                (most == TIME_STATE_COUNT || overview->ns[state] > overview->ns[most]))
                most = state;
        drawn[most] = true;
        double percent = 100 * cell_share(overview->ns[most], overview->sum_ns).real;
        char *text =
            memory_format("%s %.0f%% %s", count ? "," : "", percent,
                          most == TIME_PREEMPTED ? "waiting for a CPU" : time_state_name(most));
        bool fits = percent >= 1 && pen_measure(text) <= pen_room(pen);
        pen_text(pen, ROLE_PLAIN, fits ? text : "");
        free(text);
        if (!fits)
            return;
    }
}

static void draw_verdict(struct pen pen, const struct overview *overview)
{
    static const char *const verdicts[] = {
        [OVERVIEW_COMPUTING] = "Computing", [OVERVIEW_IN_KERNEL] = "In the kernel",
        [OVERVIEW_WAITING] = "Waiting",     [OVERVIEW_STARVED] = "Starved of CPU",
        [OVERVIEW_IDLE] = "Idle",
    };
    pen_text(&pen, ROLE_STRONG, verdicts[overview->verdict]);
    pen_format(&pen, ROLE_PLAIN, ", on %.*f CPUs:", overview->busy_cpus < 1 ? 2 : 1,
               overview->busy_cpus);
    if (overview->verdict == OVERVIEW_IDLE)
        pen_text(&pen, ROLE_PLAIN, " its threads wait for work");
    else
        draw_shares(&pen, overview);
}

/* In at most `width` columns, of which the program's own function gets the larger part. */
static char *place_text(const struct profile *profile, const struct overview_place *place,
                        int width)
{
    static const char joint[] = " in ";
    struct buffer call = {0}, under = {0}, text = {0};
    if (place->for_lock)
        buffer_add_text(&call, "lock wait");
    else
        call_site_add_name(&call, profile, place->function);
    if (place->under != NO_ID) {
        call_site_add_name(&under, profile, place->under);
        width -= pen_measure(joint);
    }
    int call_width = MAX(width - pen_measure(buffer_text(&under)), width / 3);
    width -= (int)text_fit_function(&text, buffer_text(&call), (size_t)call_width);
    if (place->under != NO_ID) {
        buffer_add_text(&text, joint);
        text_fit_function(&text, buffer_text(&under), (size_t)width);
    }
    buffer_free(&call);
    buffer_free(&under);
    return buffer_take(&text);
}

/* A long name leaves room for the next place if it can stay clear. A place after the first is left
 * out rather than cut beyond recognition. */
static void draw_places(struct pen pen, const struct profile *profile,
                        const struct overview *overview)
{
    for (size_t i = 0; i < overview->place_count; i++) {
        const struct overview_place *place = &overview->places[i];
        struct quantity_text time = quantity_duration(place->ns);
        int frame_width = pen_measure("X  ") + pen_measure(time.text);
        int width = pen_room(&pen) - frame_width;
        char *whole = place_text(profile, place, INT16_MAX);
        int least = MIN(pen_measure(whole), i ? CLEAR_NAME_WIDTH : LEAST_NAME_WIDTH);
        free(whole);
        if (width < least)
            return;
        int reserve =
            i + 1 < overview->place_count ? frame_width + GAP + LEAST_NAME_WIDTH * 3 / 2 : 0;
        char *text = place_text(profile, place, MIN(width, MAX(width - reserve, CLEAR_NAME_WIDTH)));
        pen_format(&pen, ROLE_KEY, "%c ", OVERVIEW_FIRST_KEY + (int)i);
        pen_text(&pen, ROLE_PLAIN, text);
        pen_format(&pen, ROLE_FAINT, " %s", time.text);
        pen_skip(&pen, GAP);
        free(text);
    }
}

void overview_rows_draw(const struct overview_rows *rows, const struct profile *profile,
                        struct rect area)
{
    if (!area.height)
        return;
    draw_verdict(pen_at(area, 0), &rows->overview);
    draw_places(pen_at(area, 1), profile, &rows->overview);
}
