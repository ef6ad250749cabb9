"""The programs that are measured. `size` is 1 for a real run and less for a check that all runs."""

import functools
from concurrent.futures import ThreadPoolExecutor

from support.library import hotspan_flags
from support.sandbox import SOURCE, WORKLOADS

PYTHON = "/usr/bin/python3.11-dbg"
TIMER_COST = (SOURCE / "tests" / "bench" / "timer_cost.c").read_text()


def scaled(amount, size):
    return max(1, round(amount * size))


def python_job(box, size):
    """About ten seconds at size 1."""
    job = box.write("python_job.py", (WORKLOADS / "bench" / "python_job.py").read_bytes())
    return [PYTHON, job, scaled(300, size)]


@functools.cache
def compiled(box, name):
    return box.compile(f"bench/{name}.c")


@functools.cache
def timer_cost(box):
    source = box.write("timer_cost.c", TIMER_COST)
    box.run("gcc", "-O2", "-g", source, *hotspan_flags(box), "-o", "timer_cost")
    return box.path / "timer_cost"


@functools.cache
def large_program(box, units):
    source = box.write("large.cpp", (WORKLOADS / "bench" / "large.cpp").read_bytes())

    def compile_unit(unit):
        box.run("g++", "-O2", "-g", f"-DUNIT={unit}", "-c", source, "-o", f"unit{unit}.o",
                timeout=600)
        return f"unit{unit}.o"
    with ThreadPoolExecutor(2) as pool:
        objects = list(pool.map(compile_unit, range(units)))
    box.run("g++", "-O2", "-g", source, *objects, "-o", "large")
    return box.path / "large"


def large_job(box, size, share=1):
    return [large_program(box, scaled(12, size)), scaled(100, size * share)]
