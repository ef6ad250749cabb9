"""What the collector and each of its instruments cost."""

import json
import re
import shutil
import signal
import statistics
import time

from bench import programs
from bench.measuring import (HOTSPAN, NATIVE, PERF_STACKS, cpu_seconds, forget_perf_data, in_turn,
                             launch, measure, quietly, show, spawn_ms)
from bench.programs import compiled, python_job, scaled, timer_cost
from support.library import timer_rows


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
    runs = in_turn(scaled(2 * rounds + 1, size),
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
        times = in_turn(scaled(3 * rounds, size), probed=seconds,
                        plain=lambda: seconds("--no-probes"))
        show(f"Target's time with kernel probes, {what}", "s", times["probed"], "--no-probes",
             times["plain"], at_most)


def function_timing(box, size, rounds):
    """What timing costs a program whose function is called far too often to time every call."""
    program = box.compile("timed_calls.cpp")

    def seconds(*options):
        command = [program, "frequent", scaled(250_000, size)]
        return int(launch(box, [*HOTSPAN, *options], command).output.split()[-1]) / 1e9
    times = in_turn(rounds, timed=lambda: seconds("--time", "frequent"), plain=seconds)
    show("Target's time with `--time`, 250,000 calls a second", "s", times["timed"], "untimed",
         times["plain"], 1.05)


def collector(box, size, rounds):
    job = python_job(box, size / 5)
    runs = in_turn(rounds, hotspan=lambda: launch(box, NATIVE, job),
                   stacks=lambda: launch(box, PERF_STACKS, job))
    cpu = {name: [1000 * run.cpu_seconds for run in runs[name]] for name in runs}
    memory = [run.peak_mb for run in runs["hotspan"]]
    show("Collector's CPU, native", "ms", cpu["hotspan"], "perf", cpu["stacks"], 1)
    show("Collector's memory", "MB", memory, "perf -z",
         [launch(box, [*PERF_STACKS, "-z"], job).peak_mb], 1)
    show("... at ten times the rate", "MB", [launch(box, [*NATIVE, "-F", 9990], job).peak_mb],
         "999 Hz", memory, 10)

    def start(words):
        forget_perf_data(box)
        shutil.rmtree(box.path / "bench.er", ignore_errors=True)
        return spawn_ms(box, shutil.which(words[0], path=box.env["PATH"]), *words[1:], "--", "true")
    starts = in_turn(3 * rounds, hotspan=lambda: start(HOTSPAN), perf=lambda: start(PERF_STACKS))
    show("`record -- true`", "ms", starts["hotspan"], "perf", starts["perf"], 0.5)


def idling(box, size, rounds):
    target = quietly(box, "sleep", 600)

    def cpu_percent(words):
        forget_perf_data(box)
        recording = quietly(box, *words, "-p", target.pid)
        time.sleep(0.5)
        before, seconds = cpu_seconds(recording.pid), max(4 * size, 0.2)
        time.sleep(seconds)
        used = cpu_seconds(recording.pid) - before
        recording.send_signal(signal.SIGINT)
        recording.wait()
        return 100 * used / seconds
    show("Collector's CPU beside an idle target", "%", [cpu_percent(HOTSPAN)], at_most=0.1)
    show("... with `--no-waits`", "%", [cpu_percent([*HOTSPAN, "--no-waits"])], at_most=0.1)
    target.terminate()
    target.wait()


def many_cpus(box, size, rounds):
    milliseconds = scaled(2000, size)
    command = ["replay", 256, milliseconds, scaled(20000, size), *python_job(box, 1)]
    runs = [list(map(int, box.run(*command).stdout.split()))]
    assert all(run[0] == run[3] == 256 * milliseconds for run in runs)
    one, many = ([1e9 / 999 / run[place] for run in runs] for place in (2, 5))
    show("Busy CPUs that one collector can follow", "", many, "one thread", one)
    show("... the share of its time that 256 take", "", [256 / cpus for cpus in many], at_most=1)


def losses(box, size, rounds):
    def lost(threads, rate):
        launch(box, [*HOTSPAN, "-F", rate],
               [compiled(box, "threads"), "busy", threads, scaled(1000, size)])
        return box.report("bench.er", "--limit", 1)["info"]["lost"]
    cores = int(box.run("nproc").stdout)
    show("Samples lost in all runs, 64 busy threads", "",
         [sum(lost(64, 999) for _ in range(rounds))], at_most=0)
    show("... at 10 kHz, one thread per core", "",
         [sum(lost(cores, 10000) for _ in range(rounds))], at_most=0)


def timers(box, size, rounds):
    def run(recorder, *arguments):
        return json.loads(launch(box, recorder, [timer_cost(box), *arguments]).output)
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
