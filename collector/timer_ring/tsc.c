#include "timer_ring/tsc.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool tsc_is_trusted(void)
{
    if (!TSC_EXISTS)
        return false;
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    static const char wanted[] = TSC_CLOCK_SOURCE "\n";
    char name[sizeof wanted] = "";
    bool trusted = read(fd, name, sizeof name - 1) > 0 && strcmp(name, wanted) == 0;
    close(fd);
    return trusted;
}
