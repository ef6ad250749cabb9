#include "hotspan-collect/repeat.h"

#include <sys/param.h>

#include "base/clock.h"

/* Below this, the interrupts themselves would be much of what is measured. */
#define SHORTEST_NS (50 * NS_PER_US)
enum { SHORT_RUN_PERIODS = 20, SHORT_RUN_OCTAVES = 4 };

/* To within half a percent, which spares the collector the maths library. */
static double power_of_two(double exponent)
{
    int whole = (int)exponent;
    double part = exponent - whole;
    return (1 << whole) * (1 + part * (0.6565 + part * 0.3435));
}

/* With periods spread evenly in their logarithm, and each sample weighed by its period, every
 * instant of a run past the shortest periods gets about the same weight. Multiples of the golden
 * ratio fill the range evenly however many runs there are. */
int64_t repeat_period_ns(int64_t nominal_ns, int64_t run, int64_t last_sampled_ns)
{
    double place = (double)(uint32_t)((uint64_t)run * 0x9e3779b9U) / 4294967296.0;
    double divisor = last_sampled_ns < SHORT_RUN_PERIODS * nominal_ns
                         ? power_of_two(place * SHORT_RUN_OCTAVES)
                         : power_of_two(place) * 0.7;
    return MAX((int64_t)((double)nominal_ns / divisor), MIN(nominal_ns, SHORTEST_NS));
}
