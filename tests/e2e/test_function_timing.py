"""record --time: each call of a function is an event of a timer."""

import re
import signal

import pytest

from support.library import timer_rows
from support.recording import Obedient, await_flush, described, finish, record, start_recording
from support.sandbox import wait_for

pytestmark = pytest.mark.perf_event


@pytest.fixture(scope="module")
def calls(module_box):
    return module_box.compile("timed_calls.cpp")


def check(box, name, output, missed=0):
    """The timer agrees with the program's own count, and its median lies between the 400 us that a
    call spins and what the callers measured, which includes both breakpoint hits."""
    count, median_ns, _ = map(int, output.split()[-3:])
    timer = timer_rows(box, "x.er")[name]
    assert count - missed <= timer["count"] <= count
    assert 0.99 * 400_000 < timer["p50"] < 1.05 * median_ns


@pytest.mark.parametrize("function", ["plain", "tail_calls"])
def test_every_call_from_the_first_is_timed_in_every_thread(box, calls, function):
    result = record(box, "--time", function, calls, function, 200, 2)
    check(box, function, result.stdout)
    assert "unmatched" not in result.stderr


@pytest.mark.parametrize("function", ["many_exits", "through_pointer"])
def test_a_function_with_too_many_exits_is_timed_where_it_returns_to(box, calls, function):
    result = record(box, "--time", function, calls, function, 600)
    # The calls that end before the collector has seen their caller are counted instead.
    unmatched = sum(map(int, re.findall(r"(\d+) of 600 calls", result.stderr)))
    check(box, function, result.stdout, missed=unmatched)
    assert unmatched < 300 and "time in system calls has no caller" in described(box)


@pytest.mark.parametrize("function", ["throws", "jumps"])
def test_calls_that_do_not_return_are_counted_as_unmatched(box, calls, function):
    result = record(box, "--time", function, calls, function, 200)
    check(box, function, result.stdout)
    assert f"50 of 200 calls of {function} are unmatched" in described(box)


def test_each_level_of_a_recursion_is_a_call(box, calls):
    record(box, "--time", "recursive", calls, "recursive", 100)
    timer = timer_rows(box, "x.er")["recursive"]
    assert timer["count"] == 300 and timer["min"] > 400_000 and timer["p50"] > 800_000


def test_two_functions_share_the_breakpoints_and_a_third_is_refused(box, calls):
    both = ["--time", "third_exit", "--time", "spin"]
    record(box, *both, calls, "tail_calls", 150)
    counts = {name: row["count"] for name, row in timer_rows(box, "x.er").items()}
    assert counts == {"third_exit": 100, "spin": 150}
    refusal = record(box, "--force", *both, "--time", "plain", calls, "plain", 1, status=1)
    assert "four breakpoints" in refusal.stderr and refusal.stdout == ""


def await_timer(box, name):
    """It is a name in filters once its breakpoints are set."""
    wait_for(lambda: box.run("hotspan", "report", "x.er", "-f", f'"{name}"',
                             status=None).returncode == 0, "the timer")


def test_a_stripped_function_is_timed_by_its_address_when_attached(box, calls):
    address = re.search(r"^0*(\w+) T plain$", box.run("nm", calls).stdout, re.M)[1]
    box.run("strip", calls, "-o", "bare")
    target = box.start("./bare", "plain", 200, 2, text=True, **Obedient.PIPES)
    assert target.stdout.readline() == "ready\n"
    name = f"bare+0x{address}"
    collector = start_recording(box, "--time", name, "-p", target.pid)
    await_timer(box, name)
    output, _ = finish(target)
    finish(collector)
    check(box, name, output)


def test_a_function_is_found_in_a_library_that_a_child_loads_later(box, calls):
    box.compile("timed_calls.cpp", "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    collector = start_recording(box, "--time", "plugin::serve", "sh", "-c",
                                f"{calls} plugin 200; true", **Obedient.PIPES)
    await_timer(box, "plugin::serve")
    check(box, "plugin::serve", finish(collector)[0])


RELOADER = """
import _ctypes, ctypes, mmap, os, sys
def load_low():
    gap = mmap.mmap(-1, 1 << 30, prot=0)
    plugs = [mmap.mmap(-1, 1 << 14, prot=0) for _ in range(2000)]
    return ctypes.CDLL("./plugin.so"), gap, plugs
def step(library=None):
    for _ in range(50 * bool(library)):
        library._ZN6plugin5serveEl(1)
    print(flush=True)
    input()
go, tell = os.pipe()
if not os.fork():
    os.read(go, 1)
    library = load_low()[0]
    step()
    step(library)
    os._exit(0)
handle = load_low()[0]._handle
step()
_ctypes.dlclose(handle)
ctypes.CDLL("./plugin.so")
os.write(tell, b".")
os.wait()
"""


def test_a_library_is_found_in_one_process_while_another_loads_it_again(box):
    """The first maps it anew above where the second has it, and the collector sees both at once."""
    def step():
        collector.stdin.write("\n")
        collector.stdin.flush()
        collector.stdout.readline()
    box.compile("timed_calls.cpp", "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    collector = start_recording(box, "--time", "plugin::serve", "/usr/bin/python3",
                                box.write("reloader.py", RELOADER), **Obedient.PIPES)
    collector.stdout.readline()
    await_timer(box, "plugin::serve")
    collector.send_signal(signal.SIGSTOP)
    step()
    collector.send_signal(signal.SIGCONT)
    await_flush(box)
    step()
    collector.communicate("\n")
    assert timer_rows(box, "x.er")["plugin::serve"]["count"] == 50


def test_a_linked_librarys_function_is_timed_from_its_first_call(box):
    library = box.compile("timed_calls.cpp", "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    linked = box.compile("timed_calls.cpp", "-Wl,--no-as-needed", library)
    check(box, "plugin::serve", record(box, "--time", "plugin::serve", linked, "plugin", 50).stdout)


def test_a_frequent_function_is_timed_in_part_and_fairly(box, calls):
    record(box, "--time", "frequent", calls, "frequent", 200_000)
    timer = timer_rows(box, "x.er")["frequent"]
    assert 1000 < timer["count"] < 100_000 and "too often" in described(box)
    # One call in 50 takes 100 us, and the others 2. Each also has a hit, of up to 15 in a guest.
    assert timer["p50"] < 50_000 and timer["p99"] > 100_000


@pytest.mark.parametrize("name", ["simulate", "physics::outer", "physics::outer::inner"])
def test_fortran_is_timed_by_the_names_that_the_views_show(box, name):
    program = box.compile("symbols/chain.f90", "-O0", compiler="gfortran")
    record(box, "--time", name, program, 1000)
    assert timer_rows(box, "x.er")[name]["count"] == 1


def test_a_function_that_is_only_inlined_is_refused_before_the_command_runs(box, calls):
    result = record(box, "--time", "only_inlined", calls, "plain", 1, status=1)
    assert "only inlined" in result.stderr and result.stderr.endswith(": plain\n")
    assert result.stdout == "" and not (box.path / "x.er").exists()


def test_a_name_that_is_never_found_fails_once_the_command_is_recorded(box, calls):
    result = record(box, "-q", "--time", "plane", calls, "plain", 1, status=1)
    assert "no native function plane" in result.stderr and result.stdout
    assert "no native function plane" in described(box)


def test_without_perf_event_timing_is_refused_with_the_reason(box, calls):
    result = box.run(box.compile("deny_perf.c"), "hotspan", "record", "--time", "plain", calls,
                     "plain", 1, status=1)
    assert "hardware breakpoints" in result.stderr and result.stdout == ""
    assert "ptrace" not in result.stderr
