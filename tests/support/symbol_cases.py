"""Programs with a known chain of calls, and ways to see what hotspan makes of them."""

import re
from pathlib import Path

from support.sandbox import WORKLOADS

ROUNDS = 60_000_000  # about a tenth of a second
C_CHAIN = ["main", "outer", "middle", "inner", "mix"]
C_CHAIN_WITHOUT_INLINES = ["main", "outer", "inner"]


def line_of(workload, remark):
    """The number of the one line of a workload that holds the text."""
    lines = (WORKLOADS / "symbols" / workload).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if remark in line]
    return number


def record(box, program, name="test.er", archive="none"):
    box.run("hotspan", "record", "-o", name, "-F", "999", "--archive", archive, "--", program,
            ROUNDS)
    return name


def sampled_stacks(box, experiment, **options):
    """The samples of each stack, whose names begin at the root."""
    stacks, path = {}, []
    for row in box.report(experiment, "--view", "tree", **options)["rows"]:
        path[row["depth"]:] = [row["name"]]
        if row["self_samples"]:
            stacks[tuple(path)] = row["self_samples"]
    return stacks


def assert_chain(box, experiment, chain, **options):
    """Every sample in the chain has the chain's callers, and some reach its end."""
    stacks = sampled_stacks(box, experiment, **options)
    tails = set()
    for stack in stacks:
        # What lies on top, such as the kernel or the C library, is not the chain's business.
        known = [depth for depth, name in enumerate(stack) if name in chain]
        if chain[0] in stack:
            tails.add(stack[stack.index(chain[0]):known[-1] + 1])
        else:
            assert chain[1] not in stack, stacks
    assert tuple(chain) in tails, stacks
    assert all(list(tail) == chain[:len(tail)] for tail in tails), stacks


def build_id(box, program):
    return re.search(r"Build ID: (\w+)", box.run("readelf", "-n", program).stdout)[1]


def symbol_extent(box, program, name):
    start, size = re.search(rf"^(\w+) (\w+) \w {re.escape(name)}(?:\.constprop\.0)?$",
                            box.run("nm", "-S", program).stdout, re.M).groups()
    return range(int(start, 16), int(start, 16) + int(size, 16))


def split_off_debug_file(box, program, debug_file, link=False):
    """Strips the program as a distribution would."""
    box.run("mkdir", "-p", Path(box.path / debug_file).parent)
    box.run("objcopy", "--only-keep-debug", program, debug_file)
    box.run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug_file}"] if link else []),
            program)
