#include "recorder/timers/recording_windows.h"

#include <string.h>

#include "base/search.h"

enum { MAX_SWITCHES = 1 << 16 };

static size_t count_until(const struct recording_windows *windows, int64_t time_ns)
{
    return search_first(i, windows->count, windows->items[i].time_ns > time_ns);
}

void recording_windows_switch(struct recording_windows *windows, bool on, int64_t time_ns)
{
    if (windows->count == MAX_SWITCHES) {
        windows->count = MAX_SWITCHES / 2;
        windows->began_off = !array_last(windows)->on;
        memcpy(windows->items, windows->items + windows->count,
               windows->count * sizeof *windows->items);
    }
    size_t place = count_until(windows, time_ns), later = windows->count - place;
    array_resize(windows, windows->count + 1);
    memmove(windows->items + place + 1, windows->items + place, later * sizeof *windows->items);
    windows->items[place] = (struct recording_switch){time_ns, on};
}

bool recording_windows_hold(const struct recording_windows *windows, int64_t time_ns)
{
    size_t count = count_until(windows, time_ns);
    return count ? windows->items[count - 1].on : !windows->began_off;
}

bool recording_windows_reach(const struct recording_windows *windows, int64_t time_ns)
{
    for (size_t i = count_until(windows, time_ns); i < windows->count; i++)
        if (windows->items[i].on)
            return true;
    return recording_windows_hold(windows, time_ns);
}
