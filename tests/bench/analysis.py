"""How soon the analyzer answers, on real recordings and on large synthetic ones."""

import functools
import random
import re
import statistics
import time

from bench.measuring import (NATIVE, PERF_STACKS, cpu_seconds, disk_usage, in_turn, launch, measure,
                             peak_mb, show)
from bench.programs import PYTHON, large_job, python_job, scaled, timer_cost
from bench.terminal import Terminal
from support.library import timer_rows
from support.synthetic import LiveExperiment, synthesize

PERF_REPORT = ["perf", "report", "--stdio", "-i", "perf.data"]


def report_both(box, job):
    """perf's report takes too long to repeat."""
    launch(box, NATIVE, job)
    launch(box, [*PERF_STACKS, "-m", "512"], job)
    return {"hotspan": [measure(box, "hotspan", "report", "bench.er") for _ in range(3)],
            "perf": measure(box, *PERF_REPORT, "--inline")}


@functools.cache
def python_reports(box, size):
    runs = report_both(box, python_job(box, size))
    samples = box.report("bench.er", "--limit", 1)["info"]["total_samples"]
    return {**runs, "perf, no inlines": measure(box, *PERF_REPORT, "--no-inline"),
            "bytes per sample": disk_usage(box.path / "bench.er" / "streams") / samples}


def seconds(runs):
    return [run.seconds for run in runs]


def reports(box, size, rounds):
    python = python_reports(box, size)
    show("Bytes per sample, native", "B", [python["bytes per sample"]], at_most=10)
    for what, runs, at_most in [("Python", python, 1 / 100),
                                ("large C++", report_both(box, large_job(box, size, 0.5)), 1 / 50)]:
        show(f"First report with inlines, {what}", "s", seconds(runs["hotspan"]), "perf",
             [runs["perf"].seconds], at_most)
        show("... its memory", "MB", [run.peak_mb for run in runs["hotspan"]], "perf",
             [runs["perf"].peak_mb])


def symbols(box, size, rounds):
    text = re.search(r"\.text +PROGBITS +(\w+) \w+ (\w+)", box.run("readelf", "-SW", PYTHON).stdout)
    start, length = int(text[1], 16), int(text[2], 16)
    picked = sorted(random.Random(1).sample(range(start, start + length), scaled(20000, size)))
    listing = box.write("addresses", "".join(f"{address:#x}\n" for address in picked))

    def symbolize(*command):
        with open(listing) as addresses:
            return measure(box, *command, stdin=addresses).seconds
    times = in_turn(rounds, hotspan=lambda: symbolize("symbolize", PYTHON),
                    llvm=lambda: symbolize("llvm-symbolizer", "-e", PYTHON))
    show("Naming 20,000 addresses", "s", times["hotspan"], "llvm-symbolizer", times["llvm"])


def synthetic(box, name, samples):
    """It has a distinct stack for every 20 samples, and a labelled interval for every 100."""
    box.run("synthesize", "-o", name, input=f"bulk samples={samples} stacks={samples // 20}\n",
            timeout=600)
    rows = "".join(f"{i * 0.025:.3f},{i * 0.025 + 0.015:.3f}\n" for i in range(samples // 100))
    box.run("er_label", "-o", name, "-n", "request", "--import", "-", input="start,stop\n" + rows)
    return name


def filter_changes(screen, rounds, expression):
    return [screen.command_ms(line) for _ in range(rounds)
            for line in [f"filter {expression}", "filter"]]


def scale(box, size, rounds):
    perf = [1000 * python_reports(box, size)["perf, no inlines"].seconds]
    small = synthetic(box, "small.er", scaled(1_000_000, size))
    large = synthetic(box, "large.er", scaled(10_000_000, size))
    runs = in_turn(rounds, small=lambda: measure(box, "hotspan", "report", small),
                   large=lambda: measure(box, "hotspan", "report", large))
    opening = {name: [1000 * run.seconds for run in runs[name]] for name in runs}
    memory = {name: [run.peak_mb for run in runs[name]] for name in runs}
    yardstick = "perf, 10,000 samples"
    show("Opening 10 million samples", "ms", opening["large"], yardstick, perf, 1)
    show("... beside a tenth of them", "ms", opening["large"], "1 million", opening["small"], 11)
    show("... its memory", "MB", memory["large"], at_most=400)
    show("... beside a tenth of them", "MB", memory["large"], "1 million", memory["small"], 10)

    screen = Terminal(box, large)
    for what, expression in [("A filter change there, redrawn", 'stack ~ "1"'),
                             ("... with a label of 100,000 intervals", "request")]:
        show(what, "ms", filter_changes(screen, rounds, expression), yardstick, perf, 1 / 20)
    show("... the screen's memory", "MB", [peak_mb(screen.process.pid)], at_most=400)
    screen.close()

    screen = Terminal(box, small)
    keys = {key: [] for key in "jk23581"}
    for _ in range(rounds):
        screen.command_ms("filter request")
        screen.command_ms("filter")
        for key, times in keys.items():
            times.append(screen.press_ms(key))
    show("The slowest key on a million samples", "ms", max(keys.values(), key=statistics.median),
         yardstick, perf, 1 / 20)
    show("A filter change on a million samples", "ms", filter_changes(screen, rounds, "request"),
         yardstick, perf, 1 / 20)
    screen.close()


def timer_events(box, size, rounds):
    def recorded(name, rate):
        launch(box, [*NATIVE, "-o", name], [timer_cost(box), "rate", rate, scaled(4, size)])
        return lambda: measure(box, "hotspan", "report", name, "--view", "timers")
    runs = in_turn(rounds, many=recorded("many.er", scaled(5_000_000, size)),
                   few=recorded("few.er", scaled(500_000, size)))
    count = timer_rows(box, "many.er")["rate"]["count"]
    show(f"The timers view of {count:,} events", "s", seconds(runs["many"]), "a tenth",
         seconds(runs["few"]), 11)
    show("... its memory", "MB", [run.peak_mb for run in runs["many"]], at_most=400)


def refresh_ms(box, name, samples, rounds):
    """The analyzer's CPU time for each quarter second of new data."""
    live = LiveExperiment(box, f"bulk samples={samples} stacks={min(samples, 20000)} threads=1",
                          name)
    live.add("at now")
    screen = Terminal(box, name)
    costs = []
    for _ in range(rounds):
        before = cpu_seconds(screen.process.pid)
        for _ in range(4):
            live.add("run 250ms main;serve")
            time.sleep(0.25)
            screen.settle(0.01)
        costs.append(1000 * (cpu_seconds(screen.process.pid) - before) / 4)
    screen.close()
    live.finish()
    return costs


def following(box, size, rounds):
    show("A live refresh after an hour", "ms",
         refresh_ms(box, "hour.er", scaled(3_600_000, size), rounds), "after a minute",
         refresh_ms(box, "minute.er", scaled(60_000, size), rounds), 2)


def why_seconds(box, count, rounds):
    """`why` on a recording of a millisecond for each interval, in which all of them overlap."""
    random.seed(count)
    lines = ["stream traits=states",
             f"bulk samples={2 * count} stacks={min(count, 2000)} threads=2"]
    lines += [f"label request {i / 4000:.6f} {(i + count * random.uniform(1, 3)) / 4000:.6f}"
              for i in range(count)]
    name = synthesize(box, "\n".join(lines), f"why{count}.er")
    return [measure(box, "hotspan", "report", name, "--view", "why").seconds
            for _ in range(rounds)]


def overlapping(box, size, rounds):
    count = scaled(10_000, size)
    show(f"`why` on {10 * count:,} overlapping intervals", "s",
         why_seconds(box, 10 * count, rounds), "on a tenth", why_seconds(box, count, rounds), 11)
