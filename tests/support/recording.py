"""Running the collector, and reading back what it recorded."""

import json
import subprocess
from pathlib import Path

import pytest

from support.sandbox import wait_for

MS = 1_000_000
both_samplers = pytest.mark.parametrize(
    "sampler", [pytest.param("perf", marks=pytest.mark.perf_event), "ptrace"])
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
without_the_kernel = pytest.mark.skipif(PARANOID.exists() and int(PARANOID.read_text()) < 2,
                                        reason="this user may sample the kernel")


def record(box, *arguments, experiment="x.er", **options):
    return box.run("hotspan", "record", "-o", experiment, *arguments, **options)


def start_recording(box, *arguments, experiment="x.er", prefix=(), **options):
    """Returns the collector once the experiment has appeared."""
    options.setdefault("stderr", subprocess.PIPE)
    collector = box.start(*prefix, "hotspan", "record", "-o", experiment, "--yes", *arguments,
                          text=True, **options)
    wait_for(lambda: (box.path / experiment).exists() or collector.poll() is not None, experiment)
    assert (box.path / experiment).exists(), collector.stderr.read()
    return collector


def finish(process, status=0):
    """Waits for a process to end with `status`, and returns its output and its messages."""
    output, messages = process.communicate(timeout=120)
    assert process.returncode == status, messages
    return output, messages


def unshare(box, *options):
    command = ["unshare", "--user", "--map-root-user", *options]
    if box.run(*command, "true", status=None).returncode:
        pytest.skip("user namespaces are denied here")
    return command


def rows(box, *options, experiment="x.er"):
    return box.report(experiment, *options)["rows"]


def info(box, *options, experiment="x.er"):
    return box.report(experiment, *options)["info"]


def times_ms(box, *options, column="total_ns", experiment="x.er"):
    """Milliseconds by function."""
    times = {}
    for row in rows(box, *options, experiment=experiment):
        times[row["name"]] = times.get(row["name"], 0) + row[column] / MS
    return times


def cpu_ms(box, *options, experiment="x.er"):
    return sum(times_ms(box, *options, column="self_ns", experiment=experiment).values())


def described(box, experiment="x.er"):
    """All that the info view says, as one string."""
    return json.dumps(box.report(experiment, "--view", "info"))


def own_figure_ms(output, name="cpu_ns"):
    """The sum of the figures of that name that tests/workloads/behaviours.c printed."""
    return sum(int(line.split()[1]) for line in output.splitlines() if line.startswith(name)) / MS


class Obedient:
    """`behaviours obey`, launched or on its own, which works in a function when told to."""

    PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def __init__(self, process):
        self.process = process
        assert process.stdout.readline() == "ready\n"

    @classmethod
    def alone(cls, box, program, work_ms):
        return cls(box.start(program, "obey", work_ms, text=True, **cls.PIPES))

    @classmethod
    def recorded(cls, box, program, work_ms, *options, **start_options):
        return cls(start_recording(box, *options, "--", program, "obey", work_ms, **cls.PIPES,
                                   **start_options))

    def work(self, function):
        self.process.stdin.write(f"{['first', 'second', 'third'].index(function) + 1}\n")
        self.process.stdin.flush()
        assert self.process.stdout.readline() == "done\n"


def await_flush(box, experiment="x.er"):
    """Returns once the collector has dealt with all that has happened until now."""
    for _ in range(2):
        before = info(box, experiment=experiment)["duration_ns"]
        wait_for(lambda: info(box, experiment=experiment)["duration_ns"] > before, "a flush")
