"""`hotspan top` on real processes."""

import os
import re
import signal
from pathlib import Path
from subprocess import DEVNULL

import pytest

from support.sandbox import wait_for

# It does a little work for ever, and notes a request to end.
WORKER = """
trap 'touch ended; exit 3' TERM
echo $$ >pid
printf 'to \\033[1;32mstdout\\033[m \\033[2J\\n'; echo to stderr >&2; read line || echo no input
until [ -e stop ]; do i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done; sleep 0.1; done
exit 7
"""
SOME_SAMPLES = re.compile(r" [1-9][\d,]* samples")


@pytest.fixture
def worker(box):
    """The command; its process, if it was launched and lives on, is stopped afterwards."""
    box.write("worker.sh", WORKER)
    yield "sh worker.sh"
    box.write("stop", "")
    if (box.path / "pid").exists():
        wait_for(lambda: not is_running(worker_pid(box)), "the worker to end")


def worker_pid(box):
    path = box.path / "pid"
    return int(wait_for(lambda: path.exists() and path.read_text(), "the worker to start"))


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until_complete(box):
    info = wait_for(lambda: (info := box.report("test.1.er")["info"])["complete"] and info,
                    "the recording to be complete")
    assert info["samples"] > 0


@pytest.mark.perf_event
def test_quitting_leaves_an_attached_target_running_and_an_experiment(box, terminal, worker):
    target = box.start(*worker.split(), stdout=DEVNULL, stderr=DEVNULL)
    screen = terminal(f"hotspan top -p {target.pid}")
    screen.wait("● live", SOME_SAMPLES)
    box.run("er_label", "-o", "test.1.er", "-n", "outside", "-t", "start=0")
    screen.wait(re.compile(r"outside +━*▶"))
    screen.press("q")
    screen.wait("hotspan view test.1.er", "[exit 0]")
    assert box.report("test.1.er")["info"]["complete"]
    assert target.poll() is None


@pytest.mark.perf_event
def test_with_no_target_one_is_picked_from_a_list(box, terminal):
    name = f"picked-{box.path.name}"
    box.write("worker.sh", "while :; do :; done")  # a fork would be listed under the same name
    target = box.start("sh", "worker.sh", name)
    screen = terminal("hotspan top")
    screen.wait("Choose a process")
    screen.type(f"/{name}\r")
    screen.wait("Enter attach")
    screen.chosen(f"{target.pid} ")
    screen.press("Enter")
    screen.wait("● live", "worker.sh")
    screen.press("Q")
    assert screen.wait_for_exit() == 0


def test_quitting_the_picker_records_nothing(box, terminal):
    screen = terminal("hotspan top")
    screen.wait("Choose a process", "Enter attach")
    screen.press("q")
    assert screen.wait_for_exit() == 0
    assert not list(box.path.glob("*.er"))


def test_a_launched_commands_output_is_kept_and_the_screen_outlives_it(box, terminal, worker):
    screen = terminal(f"hotspan top -- {worker}")
    screen.wait("● live", SOME_SAMPLES, without=["to stdout"])
    screen.press("o")
    screen.wait("to stdout \\x1b[2J\nto stderr\nno input")
    box.write("stop", "")
    screen.wait("ended with status 7", without=["● live"])
    screen.press("q", "q")
    assert screen.wait_for_exit() == 0
    assert (box.path / "test.1.er" / "output").read_text().endswith("to stderr\nno input\n")


def test_quitting_asks_before_ending_a_launched_command(box, terminal, worker):
    screen = terminal(f"hotspan top -- {worker}")
    screen.wait("● live", SOME_SAMPLES)
    screen.press("C-c")
    screen.wait("End the command")
    screen.press("n")
    screen.wait("q quit", without=["End the command"])
    assert is_running(worker_pid(box))
    screen.press("q", "y")
    assert screen.wait_for_exit() == 0
    assert (box.path / "ended").exists()
    wait_until_complete(box)


def test_a_launched_command_can_be_left_running(box, terminal, worker):
    screen = terminal(f"hotspan top -- {worker}", width=120)
    screen.wait("● live", SOME_SAMPLES)
    screen.press("Q", "l")
    screen.wait(f"runs on as process {worker_pid(box)}", "[exit 0]")
    wait_until_complete(box)
    assert is_running(worker_pid(box))


def test_killing_the_screen_harms_neither_a_launched_command_nor_its_recording(
        box, terminal, worker):
    screen = terminal(f"hotspan top -- {worker}")
    screen.wait("● live", SOME_SAMPLES)
    os.kill(screen.program_pid(), signal.SIGKILL)
    screen.wait_for_exit()
    screen.close()
    before = box.report("test.1.er")["info"]["samples"]
    wait_for(lambda: box.report("test.1.er")["info"]["samples"] > before, "more samples")
    box.write("stop", "")
    wait_until_complete(box)
    assert not (box.path / "ended").exists()


@pytest.mark.perf_event
def test_killing_the_screen_completes_an_attached_recording(box, terminal, worker):
    target = box.start(*worker.split(), stdout=DEVNULL, stderr=DEVNULL)
    screen = terminal(f"hotspan top -p {target.pid}")
    screen.wait("● live", SOME_SAMPLES)
    os.kill(screen.program_pid(), signal.SIGKILL)
    wait_until_complete(box)
    assert target.poll() is None


@pytest.mark.parametrize("arguments, status, complaint", [
    ("-- no-such-command", 127, "no-such-command"),
    ("-p 2147483647", 1, "2147483647"),
    ("-o - -- true", 2, "nothing to watch"),
    ("-F fast -- true", 2, "fast"),
    ("-- true >/dev/null", 1, "not a terminal"),
])
def test_a_failure_to_start_is_explained_and_leaves_nothing(box, terminal, arguments, status,
                                                            complaint):
    screen = terminal(f"hotspan top {arguments}", width=200)
    assert screen.wait_for_exit() == status
    screen.wait(re.compile(f"^hotspan top: .*{complaint}", re.MULTILINE))
    assert not list(box.path.glob("*.er"))


def test_waiting_for_a_command_that_will_not_end_can_be_given_up(box, terminal, worker):
    box.write("worker.sh", WORKER.replace("; exit 3", ""))
    screen = terminal(f"hotspan top -- {worker}", width=120)
    screen.wait("● live", SOME_SAMPLES)
    screen.press("q", "y")
    screen.wait("Waiting for the command to end", "Esc stops")
    screen.press("Escape")
    screen.wait(f"runs on as process {worker_pid(box)}", "[exit 0]")
    wait_until_complete(box)


def test_attaching_with_ptrace_takes_a_yes(box, terminal, worker):
    # Under Yama, only a process that allows it may be traced by one that is not its ancestor.
    allow_tracing = ("import ctypes, os, sys;"
                     "ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1));"
                     "os.execvp(sys.argv[1], sys.argv[1:])")
    target = box.start("/usr/bin/python3", "-c", allow_tracing, *worker.split(), stdout=DEVNULL,
                       stderr=DEVNULL)
    command = f"{box.compile('deny_perf.c')} hotspan top -p {worker_pid(box)}"
    refused = terminal(command)
    refused.wait("Attach with ptrace?")
    refused.press("n")
    assert refused.wait_for_exit() == 1 and not list(box.path.glob("*.er"))
    agreed = terminal(command)
    agreed.wait("Attach with ptrace?")
    agreed.press("y")
    agreed.wait("● live")
    agreed.press("q")
    assert agreed.wait_for_exit() == 0 and target.poll() is None
    assert box.report("test.1.er")["info"]["sampler"] == "ptrace"


def test_it_says_why_nothing_is_being_recorded(box, terminal, worker):
    terminal(f"hotspan top --paused -- {worker}").wait("the recording is waiting")


def test_it_says_when_the_recording_ends_before_the_command(box, terminal, worker):
    screen = terminal(f"hotspan top -d 4 -- {worker}")
    screen.wait("The recording has ended, and the command runs on.")


@pytest.mark.perf_event
def test_a_key_starts_and_stops_timing_the_function_under_the_cursor(box, terminal):
    target = box.start(box.compile("timed_calls.cpp"), "plain", 10**9, stdout=DEVNULL)
    screen = terminal(f"hotspan top -p {target.pid}")
    screen.wait("● live", "spin")
    screen.command("time only_inlined")
    screen.wait("exists only inlined")
    screen.type("/spin\r")
    screen.press("B")
    screen.wait("Timing each call of spin", "p50", re.compile(r"spin +[\d,]+ "))
    screen.press("B")
    screen.wait("spin is no longer timed")
    screen.press("Q")
    assert screen.wait_for_exit() == 0
