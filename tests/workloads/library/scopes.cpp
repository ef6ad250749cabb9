// Every header from C++, and scopes that end by return, by exception and in templates.
#include <hotspan.h>
#include <monitor.h>
#include <pmc.h>
#include <pstat.h>

template <class Number> Number twice(Number value)
{
    HOTSPAN_SCOPE("twice");
    return value + value;
}

inline void check_even(int value)
{
    HOTSPAN_SCOPE(__func__);
    if (value % 2)
        throw value;
}

int main()
{
    hotspan_probe *caught = hotspan_probe_create("caught", HOTSPAN_UNITS_COUNT);
    for (int i = 0; i < 10; i++) {
        try {
            check_even(i);
        } catch (int odd) {
            hotspan_probe_record(caught, twice(odd) + static_cast<long>(twice(0.0)));
        }
    }
#ifndef HOTSPAN_DISABLE
    unsigned short counters[8] = {};
    bool refused = monitor(2, 4, counters, 8) == -1 && monitor(0, 0, nullptr, 0) == -1 &&
                   monitor(0) == -1 && pmc_writelog(1) == -1 && !pstat_terminate();
    return refused ? 0 : 1;
#endif
}
