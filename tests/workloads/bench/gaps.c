/* gaps SECONDS: spins on the clock under 40 frames, and prints the percentage of its time that
 * went by in short gaps. Those are the interrupts that sampling causes; longer gaps are the host's.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SHORTEST_GAP_NS = 1000, LONGEST_GAP_NS = 1000000 };

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static __attribute__((noinline)) int64_t lost_ns(int depth, int64_t length_ns)
{
    volatile char frame[200] = {0};
    if (depth)
        return lost_ns(depth - 1, length_ns) + frame[depth];
    int64_t lost = 0;
    for (int64_t before = now_ns(), end = before + length_ns; before < end;) {
        int64_t gap = now_ns() - before;
        lost += gap >= SHORTEST_GAP_NS && gap <= LONGEST_GAP_NS ? gap : 0;
        before += gap;
    }
    return lost;
}

int main(int argc, char **argv)
{
    double length_ns = 1e9 * (argc > 1 ? atof(argv[1]) : 1);
    printf("%f\n", 100 * (double)lost_ns(40, (int64_t)length_ns) / length_ns);
}
