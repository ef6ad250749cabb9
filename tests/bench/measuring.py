"""Runs programs, times them, and prints figures beside their peers'."""

import dataclasses
import os
import re
import select
import statistics
import subprocess
import time
from pathlib import Path

PERF_STACKS = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "999", "-o", "perf.data",
               "--user-callchains", "--call-graph", "dwarf"]
HOTSPAN = ["hotspan", "record", "--force", "-o", "bench.er"]
NATIVE = [*HOTSPAN, "--no-scripts"]  # an interpreter is then a C program, as it is to perf


@dataclasses.dataclass
class Run:
    seconds: float
    cpu_seconds: float  # its own, without its children's
    peak_mb: float
    output: str


def cpu_seconds(pid):
    """The CPU clock of a whole process, as clock_getcpuclockid names it."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_mb(pid):
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def measure(box, *command, recorder=False, **options):
    """Runs a command. A recorder's memory is polled, since the final count includes its target."""
    with open(box.path / "output", "w+") as out, open(box.path / "errors", "w+") as errors:
        began = time.perf_counter()
        process = box.start(*([] if recorder else ["time", "-f", "%M", "-o", "peak"]), *command,
                            stdout=out, stderr=errors, **options)
        exit_fd = os.pidfd_open(process.pid)
        peak = 0
        while not select.select([exit_fd], [], [], 0.1 if recorder else None)[0]:
            peak = max(peak, peak_mb(process.pid))
        seconds = time.perf_counter() - began
        os.close(exit_fd)
        cpu = cpu_seconds(process.pid)
        errors.seek(0)
        assert process.wait() == 0, f"{command}: {errors.read()}"
        if not recorder:
            peak = int((box.path / "peak").read_text()) / 1024
        out.seek(0)
        return Run(seconds, cpu, peak, out.read(1 << 20))


def spawn_ms(box, *command):
    """For commands so short that the cost of `measure` would show."""
    began = time.perf_counter()
    pid = os.posix_spawn(command[0], command, box.env,
                         file_actions=[(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)])
    assert os.waitpid(pid, 0)[1] == 0, command
    return 1000 * (time.perf_counter() - began)


def in_turn(rounds, **ways):
    """Calls each way once per round, starting each round one further on."""
    names = list(ways)
    results = {name: [] for name in names}
    for turn in range(rounds):
        for place in range(len(names)):
            name = names[(turn + place) % len(names)]
            results[name].append(ways[name]())
    return results


def forget_perf_data(box):
    """perf would otherwise spend time renaming and removing the last run's file."""
    (box.path / "perf.data").unlink(missing_ok=True)


def launch(box, recorder, command):
    forget_perf_data(box)
    return measure(box, *recorder, *(["--"] if recorder else []), *command, recorder=True)


def disk_usage(path):
    return sum(part.stat().st_size for part in path.rglob("*") if part.is_file())


def figure(values, unit):
    def rounded(value):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    spread = f" ({rounded(min(values))} to {rounded(max(values))})" if len(values) > 1 else ""
    return f"{rounded(statistics.median(values))} {unit}".strip() + spread


def show(what, unit, ours, peer="", theirs=None, at_most=None):
    """One row. `at_most` is the target for the ratio of the medians or, with no peer, for ours."""
    value = statistics.median(ours)
    beside = ratio = ""
    if theirs:
        beside = f"{peer}: {figure(theirs, unit)}"
        value /= statistics.median(theirs) or float("nan")
        ratio = f"1/{1 / value:.0f}" if 0 < value < 0.1 else f"{value:.2f}"
    target = ""
    if at_most is not None:
        limit = f"1/{1 / at_most:.0f}" if 0 < at_most < 0.1 else f"{at_most:g}"
        target = f"{limit}: {'met' if value <= at_most else '**missed**'}"
    print(f"| {what} | {figure(ours, unit)} | {beside} | {ratio} | {target} |", flush=True)


def show_heading():
    print("| Measure | hotspan | Peer | Ratio | At most |\n| --- | --- | --- | --- | --- |")


def quietly(box, *command):
    return box.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
