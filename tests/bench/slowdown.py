"""What recording costs the target, and whether its CPU time is still counted right."""

import contextlib
import os
import signal
import statistics
import subprocess
import time

from bench import programs, servers
from bench.measuring import (HOTSPAN, NATIVE, PERF_STACKS, forget_perf_data, in_turn, launch,
                             quietly, show)
from bench.programs import compiled, large_job, python_job, scaled
from support.sandbox import wait_for

RECORDERS = {"alone": [], "perf": PERF_STACKS, "hotspan": HOTSPAN}
MAKEFILE = """all: $(addprefix unit,$(shell seq $(UNITS)))
unit%:
\t@gcc -O2 -c $(SOURCE) -o $@.o
"""


def under_each(rounds, run, **others):
    return in_turn(rounds, **{name: lambda words=words: run(words)
                              for name, words in {**RECORDERS, **others}.items()})


def launched(box, rounds, command, **others):
    """Each of these programs prints its own figure."""
    return under_each(rounds, lambda words: float(launch(box, words, command).output), **others)


def show_slowdown(what, seconds, at_most=1.03):
    alone = statistics.median(seconds["alone"])
    times = {name: [value / alone for value in values] for name, values in seconds.items()}
    show(f"Target's time, {what}", "x", times["hotspan"], "perf", times["perf"], at_most)
    if "native" in times:
        show("... with `--no-scripts`", "x", times["native"], "perf", times["perf"], at_most)


@contextlib.contextmanager
def attached(box, recorder, pid):
    forget_perf_data(box)
    if not recorder:
        yield
        return
    recording = quietly(box, *recorder, "-p", pid)
    time.sleep(0.25)
    assert recording.poll() is None, f"{recorder} could not attach"
    yield
    recording.send_signal(signal.SIGINT)
    recording.wait()


def waking_threads(box, size):
    return [compiled(box, "threads"), "wake", 2, scaled(200, size)]


def make(box, size):
    box.write("Makefile", MAKEFILE)
    return ["make", "-j4", f"UNITS={scaled(16, size)}",
            f"SOURCE={programs.WORKLOADS / 'bench' / 'threads.c'}"]


def computing(box, size, rounds):
    """The host's speed drifts within seconds, so many short runs resolve more than a few long."""
    rounds = scaled(2 * rounds + 1, size)
    gaps = launched(box, rounds, [compiled(box, "gaps"), 0.2 * size])
    show("Time that a spinning thread loses", "%", gaps["hotspan"], "perf", gaps["perf"], 1)
    show("... beside no profiler", "%", gaps["hotspan"], "none", gaps["alone"])
    show_slowdown("Python", launched(box, rounds, python_job(box, size / 60), native=NATIVE))
    show_slowdown("large C++", launched(box, rounds, large_job(box, size, share=0.05)))
    show_slowdown("64 busy threads",
                  launched(box, rounds, [compiled(box, "threads"), "busy", 64, scaled(200, size)]))


def switching(box, size, rounds):
    def attached_seconds(recorder):
        program = box.start(*waking, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        wait_for(lambda: len(os.listdir(f"/proc/{program.pid}/task")) == 3, "its threads")
        with attached(box, recorder, program.pid):
            return float(program.communicate()[0])
    waking = waking_threads(box, 2 * size)
    show_slowdown("two threads waking each other", launched(box, rounds, waking), 1.5)
    show_slowdown("the same two, attached to", under_each(rounds, attached_seconds), 0.6)

    rounds = scaled(rounds + 2, size)
    box.run("go", "build", "-o", "channels", programs.WORKLOADS / "bench" / "channels.go")
    show_slowdown("Go channels", launched(box, rounds, ["./channels", scaled(1000, size)]))
    timed = ["bash", "-c", 'TIMEFORMAT=%R; { time "$@"; } 2>&1', "bash"]
    show_slowdown("`make -j4`", launched(box, rounds, [*timed, *make(box, 6 * size)]))


def serving(box, size, rounds):
    def seconds(recorder):
        with attached(box, recorder, pid):
            began = time.perf_counter()
            box.run(*job.load)
            return time.perf_counter() - began
    for what, job in [("redis-server", servers.redis(box, 1.5 * size)),
                      ("PostgreSQL under `pgbench -S`", servers.postgresql(box, 4 * size, True)),
                      ("a Python service", servers.python_service(box, 2.5 * size))]:
        with servers.serving(box, job) as pid:
            box.run(*job.load)  # warms up
            show_slowdown(what, under_each(scaled(rounds + 2, size), seconds))


def totals(box, size, rounds):
    def error_percent(command):
        counted = ["bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null; } 2>&1', "bash"]
        used = sum(map(float, launch(box, HOTSPAN, [*counted, *command]).output.split()))
        rows = box.report("bench.er", "--view", "threads", "--limit", 0)["rows"]
        return abs(sum(row["cpu_ns"] for row in rows) / 1e7 / used - 100)
    forking = ["sh", "-c", f"for i in $(seq {scaled(1000, size)}); do /bin/true; done"]
    for what, command in [("two threads waking each other", waking_threads(box, size / 2)),
                          ("`make -j4`", make(box, size)), ("a shell that runs `true`", forking)]:
        show(f"CPU total's distance from getrusage, {what}", "%",
             [error_percent(command) for _ in range(rounds)], at_most=10)
