#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "experiment/experiment.h"

struct clock_anchor clock_anchor_now(void)
{
    struct clock_anchor anchor = {0};
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        if (read(fd, anchor.boot_id, sizeof anchor.boot_id - 1) > 0)
            anchor.boot_id[strcspn(anchor.boot_id, "\n")] = '\0';
        close(fd);
    }
    /* Losing the CPU between the two clocks would skew every wall time, so read until it holds. */
    for (int attempt = 0; attempt < 10; attempt++) {
        anchor.monotonic_ns = clock_monotonic_ns();
        anchor.wall_ns = clock_wall_ns();
        if (clock_monotonic_ns() - anchor.monotonic_ns < 5 * NS_PER_US)
            break;
    }
    return anchor;
}

int64_t clock_anchor_distance_ns(const struct clock_anchor *zero, const struct clock_anchor *later)
{
    bool same_boot = *zero->boot_id && strcmp(zero->boot_id, later->boot_id) == 0;
    int64_t from_ns = same_boot ? zero->monotonic_ns : zero->wall_ns;
    int64_t to_ns = same_boot ? later->monotonic_ns : later->wall_ns;
    int64_t distance_ns;
    if (__builtin_sub_overflow(to_ns, from_ns, &distance_ns) || distance_ns > QUANTITY_MAX_NS ||
        distance_ns < -QUANTITY_MAX_NS)
        return to_ns > from_ns ? QUANTITY_MAX_NS : -QUANTITY_MAX_NS;
    return distance_ns;
}
