"""What recording costs the target and the collector."""

import contextlib
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import time

from bench import programs
from bench.measuring import (HOTSPAN, PERF, PERF_STACKS, disk_usage, forget_perf_data, in_turn,
                             measure, quietly, show, spawn_ms)
from bench.programs import compiled, large_job, python_job, scaled
from support.library import hotspan_flags, timer_rows
from support.sandbox import SOURCE, wait_for

RECORDERS = {"alone": [], "flat": PERF, "stacks": PERF_STACKS, "hotspan": HOTSPAN}
# For programs that switch threads often, where recording the switches is a cost of its own.
WITHOUT_WAITS = {"no waits": [*HOTSPAN, "--no-waits"]}
TIMER_COST = (SOURCE / "tests" / "bench" / "timer_cost.c").read_text()


def launch(box, recorder, command):
    forget_perf_data(box)
    return measure(box, *recorder, *(["--"] if recorder else []), *command, recorder=True)


def under_each(rounds, run, more=None):
    return in_turn(rounds, **{name: lambda words=words: run(words)
                              for name, words in {**RECORDERS, **(more or {})}.items()})


def show_slowdown(what, seconds):
    alone = statistics.median(seconds["alone"])
    times = {name: [value / alone for value in values] for name, values in seconds.items()}
    show(f"Target's time, {what}", "x", times["hotspan"], "perf, stacks", times["stacks"], 1)
    show("... beside perf with no stacks", "x", times["hotspan"], "perf, flat", times["flat"])
    if "no waits" in times:
        show("... with `--no-waits`", "x", times["no waits"], "perf, stacks", times["stacks"])


@contextlib.contextmanager
def attached(box, recorder, process):
    forget_perf_data(box)
    recording = quietly(box, *recorder, "-p", process.pid) if recorder else None
    time.sleep(0.3)
    assert not recording or recording.poll() is None, f"{recorder} could not attach"
    yield
    if recording:
        recording.send_signal(signal.SIGINT)
        recording.wait()


def attached_seconds(box, recorder, command):
    program = box.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    wait_for(lambda: len(os.listdir(f"/proc/{program.pid}/task")) == 3, "its threads")
    with attached(box, recorder, program):
        return float(program.communicate()[0])


def redis_seconds(box, recorder, requests):
    server = quietly(box, "redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "")
    wait_for((box.path / "redis.sock").exists, "redis")
    load = ["redis-benchmark", "-s", "redis.sock", "-t", "set,get", "-q", "-n"]
    with attached(box, recorder, server):
        box.run(*load, requests // 3)  # warms up
        began = time.perf_counter()
        box.run(*load, requests)
        seconds = time.perf_counter() - began
    server.terminate()
    server.wait()
    return seconds


def overhead(box, size, rounds):
    """The host's speed drifts within seconds, so many short runs resolve more than a few long."""
    rounds = scaled(5 * rounds, size)

    def reported(command, more=None):
        return under_each(rounds, lambda words: float(launch(box, words, command).output), more)
    gaps = reported([compiled(box, "gaps"), 0.3 * size])
    what = "Time that a spinning thread loses"
    show(what, "%", gaps["hotspan"], "perf, stacks", gaps["stacks"], 1)
    show("... beside perf with no stacks", "%", gaps["hotspan"], "perf, flat", gaps["flat"])
    show("... beside no profiler", "%", gaps["hotspan"], "none", gaps["alone"])
    threads = compiled(box, "threads")
    show_slowdown("Python", reported(python_job(box, size / 40)))
    show_slowdown("large C++", reported(large_job(box, size, share=0.1)))
    show_slowdown("64 busy threads", reported([threads, "busy", 64, scaled(300, size)]))
    waking = [threads, "wake", 2, scaled(25, size)]
    show_slowdown("two threads waking each other", reported(waking, WITHOUT_WAITS))
    show_slowdown("the same two, attached to", under_each(
        rounds, lambda words: attached_seconds(box, words, waking), WITHOUT_WAITS))
    show_slowdown("redis-server", under_each(
        rounds, lambda words: redis_seconds(box, words, scaled(15000, size)), WITHOUT_WAITS))


def python_frames(box, size, rounds):
    """What reading Python's frames costs the target, beside py-spy at the same rate."""
    script = box.write("gaps.py", (programs.WORKLOADS / "bench" / "python_gaps.py").read_bytes())
    recorders = {"alone": [], "hotspan": [*HOTSPAN, "-F", 999, "--"]}
    if spy := shutil.which("py-spy"):
        recorders["spy"] = [spy, "record", "-r", 999, "-f", "raw", "-o", "spy.txt", "--"]

    def lost(words):
        # py-spy may fail once its target has ended.
        output = box.run(*words, "/usr/bin/python3", script, 0.4 * size, status=None).stdout
        return float(re.search(r"^lost (.*)", output, re.MULTILINE)[1])
    runs = in_turn(scaled(5 * rounds, size),
                   **{name: lambda words=words: lost(words) for name, words in recorders.items()})
    alone = statistics.median(runs["alone"])
    added = {name: [value - alone for value in values] for name, values in runs.items()}
    show("Time that a Python thread loses to reading its frames", "%", added["hotspan"], at_most=4)
    if spy:
        show("... beside py-spy", "%", added["hotspan"], "py-spy", added["spy"], 0.1)
    else:
        print("| ... beside py-spy | | not on PATH | | |")


def probes(box, size, rounds):
    """What finding the callers of kernel time adds to the cost of recording."""
    mix = box.compile("kernel_mix.c")
    for what, function, count, at_most in [("brief system calls", "brief_calls", 300, 1.02),
                                           ("page faults", "faults", 300, 1.02),
                                           ("no kernel time", "much_plain_work", 1200, 1.005)]:
        def seconds(*options):
            return float(launch(box, [*HOTSPAN, *options],
                                [mix, "repeat", scaled(count, size), function]).output)
        times = in_turn(scaled(5 * rounds, size), probed=seconds,
                        plain=lambda: seconds("--no-probes"))
        show(f"Target's time with kernel probes, {what}", "s", times["probed"], "--no-probes",
             times["plain"], at_most)


def function_timing(box, size, rounds):
    """What timing costs a program whose function is called far too often to time every call."""
    program = box.compile("timed_calls.cpp")

    def seconds(*options):
        command = [program, "frequent", scaled(750_000, size)]
        return int(launch(box, [*HOTSPAN, *options], command).output.split()[-1]) / 1e9
    times = in_turn(rounds, timed=lambda: seconds("--time", "frequent"), plain=seconds)
    show("Target's time with `--time`, 250,000 calls a second", "s", times["timed"], "untimed",
         times["plain"], 1.05)


def collector(box, size, rounds):
    job = python_job(box, size)
    runs = in_turn(min(rounds, 3), hotspan=lambda: launch(box, HOTSPAN, job),
                   packed=lambda: launch(box, [*PERF_STACKS, "-z"], job),
                   stacks=lambda: launch(box, PERF_STACKS, job))
    cpu = {name: [1000 * run.cpu_seconds for run in runs[name]] for name in runs}
    memory = {name: [run.peak_mb for run in runs[name]] for name in runs}
    show("Collector's CPU", "ms", cpu["hotspan"], "perf, stacks", cpu["stacks"], 1)
    show("Collector's memory", "MB", memory["hotspan"], "perf -z", memory["packed"], 1)

    samples = box.report("bench.er", "--limit", 1)["info"]["total_samples"]
    show("Bytes per sample", "B", [disk_usage(box.path / "bench.er" / "streams") / samples],
         at_most=10)
    longer = launch(box, [*HOTSPAN, "-F", 9990], job)
    show("Collector's memory, ten times the samples", "MB", [longer.peak_mb], "999 Hz",
         memory["hotspan"], 10)

    def start(words):
        forget_perf_data(box)
        shutil.rmtree(box.path / "bench.er", ignore_errors=True)
        return spawn_ms(box, shutil.which(words[0], path=box.env["PATH"]), *words[1:], "--", "true")
    starts = in_turn(3 * rounds, hotspan=lambda: start(HOTSPAN), perf=lambda: start(PERF_STACKS))
    show("`record -- true`", "ms", starts["hotspan"], "perf", starts["perf"], 0.5)


def many_cpus(box, size, rounds):
    milliseconds = scaled(2000, size)
    command = ["replay", 256, milliseconds, scaled(20000, size), *python_job(box, 1)]
    runs = [list(map(int, box.run(*command).stdout.split())) for _ in range(rounds)]
    assert all(run[0] == run[3] == 256 * milliseconds for run in runs)
    one, many = ([1e9 / 999 / run[place] for run in runs] for place in (2, 5))
    show("Busy CPUs that one collector can follow", "", many, "one thread", one)
    show("... the share of its time that 256 take", "", [256 / cpus for cpus in many], at_most=1)


def losses(box, size, rounds):
    def lost(threads, rate):
        launch(box, [*HOTSPAN, "-F", rate],
               [compiled(box, "threads"), "busy", threads, scaled(1500, size)])
        return box.report("bench.er", "--limit", 1)["info"]["lost"]
    cores = int(box.run("nproc").stdout)
    show("Samples lost in all runs, 64 busy threads", "",
         [sum(lost(64, 999) for _ in range(rounds))], at_most=0)
    show("... at 10 kHz, one thread per core", "",
         [sum(lost(cores, 10000) for _ in range(rounds))], at_most=0)


def timers(box, size, rounds):
    source = box.write("timer_cost.c", TIMER_COST)
    box.run("gcc", "-O2", "-g", source, *hotspan_flags(box), "-o", "timer_cost")

    def run(recorder, *arguments):
        return json.loads(launch(box, recorder, ["./timer_cost", *arguments]).output)
    for what, recorder, at_most in [("recorded", HOTSPAN, 1.5), ("with no collector", [], 0.25)]:
        costs = [run(recorder, "cost", scaled(200, size)) for _ in range(rounds)]
        show(f"A timer's start and stop, {what}", "ns",
             [cost["stateful_ns"]["median"] for cost in costs], "two clock reads",
             [cost["bare_ns"]["median"] for cost in costs], at_most)
    made = run(HOTSPAN, "rate", 1_000_000, scaled(5, size))["events"]
    show(f"Events lost of {made:,}, at a million a second", "",
         [made - timer_rows(box, "bench.er")["rate"]["count"]], at_most=0)


def labelling(box, size, rounds):
    launch(box, HOTSPAN, ["true"])
    label = [str(box.prefix / "bin" / "er_label"), "-o", "bench.er", "-n", "request"]

    def compare(what):
        times = in_turn(20 * rounds, true=lambda: spawn_ms(box, "/bin/true"),
                        start=lambda: spawn_ms(box, *label, "-t", "start"),
                        stop=lambda: spawn_ms(box, *label, "-t", "stop"))
        show(what, "ms", times["start"] + times["stop"], "/bin/true", times["true"], 3)
    compare("One er_label call")
    for command in range(scaled(5000, size)):
        markers = [f"-t{edge}={command}.{pair}{digit}" for pair in range(10)
                   for edge, digit in [("start", 0), ("stop", 5)]]
        spawn_ms(box, *label, "-k", f"key{command}", *markers)
    compare("... on a journal of 100,000 markers")


def log_import(box, size, rounds):
    box.run("synthesize", "-o", "web.er", input="finish 1:00:00")
    count = scaled(1_000_000, size)
    with open(box.path / "access.log", "w") as log:
        for i in range(count):
            stop = 1767225601 + i / 1000
            date = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(stop))
            log.write(f'10.0.{i % 200}.{i % 250} - - [{date}] '
                      f'"GET /api/items/{i % 50}?page={i % 977} HTTP/1.1" 200 {i % 9000} "-" '
                      f'"Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0" 0.{i % 97:03} {stop:.3f}\n')

    def ours():
        (box.path / "web.er" / "labels").unlink(missing_ok=True)
        run = measure(box, "er_label", "-o", "web.er", "-n", "request", "--import", "access.log")
        assert run.output.startswith(f"imported {count:,} intervals")
        return run.seconds
    times = in_turn(rounds, ours=ours, awk=lambda: measure(
        box, "awk", "{ sum += $10 } END { print sum }", "access.log").seconds)
    show("Importing an access log of a million lines", "s", times["ours"], "awk, summing a column",
         times["awk"], 3)
