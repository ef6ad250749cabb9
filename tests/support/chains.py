"""The call chains of an experiment, and checks of them against the expected ones."""

import re
from collections import Counter

# What the C library puts beneath main, and beneath a thread's function.
IN_LIBC = r"libc\.so\.6\+0x\w+"
MAIN = rf"_start;(__libc_start\w*;|{IN_LIBC};)+main"
THREAD = rf"(\w*clone3?|{IN_LIBC});(start_thread|{IN_LIBC})"
# How the workloads read their CPU time.
CLOCK = r"(;cpu_now.*)?"


def chains(box, experiment, *options, weight="self_samples", **run_options):
    """Each stack as `root;...;leaf`, without its kernel frames, and its weight."""
    found, path = Counter(), []
    for row in box.report(experiment, "--view", "tree", *options, **run_options)["rows"]:
        path[row["depth"]:] = [None if row.get("object") == "[kernel]" else row["name"]]
        if row[weight]:
            found[";".join(filter(None, path))] += row[weight]
    return found


def assert_chains(found, expected, at_least=10, may_be_rare=()):
    """`expected` maps a telltale pattern to the pattern of every whole stack that contains it;
    the first that is found in a stack counts, and None is for stacks that should not be.

    Each must occur `at_least` times. No whole stack may be wrong, and at most 1% of those that
    contain a telltale (or two, if that is more) may be marked as truncated."""
    right, marked, wrong = Counter(), Counter(), Counter()
    for chain, count in found.items():
        telltale = next((key for key in expected if re.search(key, chain)), None)
        if telltale is None:
            continue
        if chain.startswith("[truncated]"):
            marked[chain] += count
        elif expected[telltale] and re.fullmatch(expected[telltale], chain):
            right[telltale] += count
        else:
            wrong[chain] += count
    assert not wrong, f"wrong stacks: {wrong}"
    assert marked.total() <= max(2, (right.total() + marked.total()) // 100), marked
    rare = [telltale for telltale, whole in expected.items()
            if whole and right[telltale] < at_least and telltale not in may_be_rare]
    assert not rare, f"too few stacks with {rare} among {found}"
