#include "tui/header.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"

enum { GAP = 2 };
enum { PART_NAME, PART_COMMAND, PART_STATE, PART_SAMPLES, PART_FILTER, PART_COUNT };

struct header_part {
    char *text;
    enum role role;
    int width;
};

static char *clock_text(int64_t ns)
{
    int64_t seconds = ns / NS_PER_SECOND;
    return memory_format("%s.%" PRId64, quantity_time(seconds * NS_PER_SECOND).text,
                         ns % NS_PER_SECOND / (NS_PER_SECOND / 10));
}

static struct header_part state_part(const struct screen *screen, bool brief)
{
    const struct profile *profile = screen->context.session->profile;
    if (!profile->recording) {
        bool timeless = profile->traits & STREAM_TIMELESS;
        const char *state = !profile->complete ? "incomplete " : screen->collector ? "ended " : "";
        return (struct header_part){
            memory_format("%s%s", state,
                          timeless ? "" : quantity_duration(profile->duration_ns).text),
            profile->complete ? ROLE_PLAIN : ROLE_WARNING};
    }
    char *time = clock_text(profile->duration_ns);
    struct header_part part = {memory_format("%s %s%s%s", theme_glyph(GLYPH_LIVE),
                                             screen->frozen ? "frozen" : "live", brief ? "" : " ",
                                             brief ? "" : time),
                               screen->frozen ? ROLE_WARNING : ROLE_GOOD};
    free(time);
    return part;
}

static char *samples_text(const struct selection *selection, bool brief)
{
    uint64_t kept = selection->cpu.count,
             all = selection->profile->metrics.items[selection->metric].total_samples;
    if (!*selection->filter)
        return memory_format("%s samples", quantity_count((int64_t)all).text);
    double percent = all ? 100.0 * (double)kept / (double)all : 0;
    bool near_an_end = kept && kept != all && (percent < 1 || percent > 99);
    if (brief)
        return memory_format("%.*f%%", near_an_end, percent);
    return memory_format("%s of %s samples (%.*f%%)", quantity_count((int64_t)kept).text,
                         quantity_count((int64_t)all).text, near_an_end, percent);
}

static char *experiment_name(const char *path)
{
    char *trimmed = memory_string(path);
    for (size_t length = strlen(trimmed); length > 1 && trimmed[length - 1] == '/';)
        trimmed[--length] = '\0';
    char *name = memory_string(file_base_name(trimmed));
    free(trimmed);
    return name;
}

/* Gives a part up to `most` columns, out of `room`. */
static void grant(struct header_part *part, int most, int *room)
{
    int wanted = MIN(pen_measure(part->text), most) - part->width;
    int gap = part->width ? 0 : GAP;
    int granted = MIN(wanted, *room - gap);
    if (granted <= 0 || part->width + granted < MIN(pen_measure(part->text), 6))
        return;
    part->width += granted;
    *room -= granted + gap;
}

void header_draw(const struct screen *screen, struct pen pen)
{
    const struct selection *selection = screen->context.session->selection;
    const struct profile *profile = selection->profile;
    int room = pen_room(&pen) + GAP;
    bool filtered = *selection->filter;
    bool brief = filtered && room < 72 + MIN(pen_measure(selection->filter) / 2, 30);
    struct header_part parts[PART_COUNT] = {
        [PART_NAME] = {experiment_name(profile->path), ROLE_STRONG},
        [PART_COMMAND] = {memory_string(profile->command ? profile->command : ""), ROLE_FAINT},
        [PART_STATE] = state_part(screen, room < 60),
        [PART_SAMPLES] = {samples_text(selection_of_metric(selection, screen->context.metric),
                                       brief),
                          ROLE_PLAIN},
        [PART_FILTER] = {memory_format("%s%s", filtered ? "filter: " : "", selection->filter),
                         ROLE_KEY},
    };
    grant(&parts[PART_SAMPLES], room, &room);
    grant(&parts[PART_FILTER], 20, &room);
    grant(&parts[PART_STATE], room, &room);
    grant(&parts[PART_NAME], 12, &room);
    grant(&parts[PART_FILTER], room, &room);
    grant(&parts[PART_NAME], 30, &room);
    grant(&parts[PART_COMMAND], 60, &room);
    for (size_t i = 0; i < PART_COUNT; i++) {
        struct pen part = pen_split(&pen, parts[i].width);
        pen_text(&part, parts[i].role, parts[i].text);
        pen_skip(&pen, parts[i].width ? GAP : 0);
        free(parts[i].text);
    }
}
