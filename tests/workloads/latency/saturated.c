/* saturated LOOKUP_US
 * A server that always has another request waiting, for 0.6 s of CPU time. */
#include <hotspan.h>
#include <stdlib.h>

#include "work.h"

/* Lengths vary, so that requests do not fall into step with the samples. */
static int64_t about(int64_t us)
{
    return us * (500 + rand() % 1000);
}

KEPT static void parse(void)
{
    SPIN(about(400));
}

KEPT static void lookup(int64_t us)
{
    SPIN(about(us));
}

KEPT static void reply(void)
{
    SPIN(about(400));
}

int main(int argc, char **argv)
{
    while (argc == 2 && read_ns(CLOCK_THREAD_CPUTIME_ID) < 600 * MS) {
        HOTSPAN_SCOPE("request");
        parse();
        lookup(atoi(argv[1]));
        reply();
    }
    return 0;
}
