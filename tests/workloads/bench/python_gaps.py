"""python_gaps.py SECONDS: spins on the clock under 30 frames, and prints the percentage of its time
that went by in gaps. It warms up first, so that a profiler has found the interpreter by then."""

import sys
from time import perf_counter_ns as now_ns

SHORTEST_GAP_NS = 2000


def lost_ns(depth, length_ns):
    if depth:
        return lost_ns(depth - 1, length_ns)
    lost, before = 0, now_ns()
    end = before + length_ns
    while before < end:
        gap = now_ns() - before
        lost += gap if gap >= SHORTEST_GAP_NS else 0
        before += gap
    return lost


lost_ns(30, 200_000_000)
length = int(1e9 * float(sys.argv[1]))
print("lost", 100 * lost_ns(30, length) / length)
