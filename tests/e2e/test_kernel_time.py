"""Kernel time without privilege: whether it goes under the functions that caused it."""

import pytest

from support.recording import (MS, Obedient, finish, record, rows, start_recording, times_ms,
                               without_the_kernel)

pytestmark = [pytest.mark.perf_event, without_the_kernel]
IN_KERNEL = 'stack ~ "^.kernel.$"'


@pytest.fixture(scope="module")
def mix(module_box):
    return module_box.compile("kernel_mix.c")


def shares(times, whole):
    return {name: 100 * time / whole for name, time in times.items()}


def kernel_shares(box, *options):
    """The percentage of the kernel's time that is under each function."""
    times = times_ms(box, "-f", IN_KERNEL, *options)
    return shares(times, times["[kernel]"])


def check_mix(box, output, points):
    truth = {name: int(ns) / MS for name, ns in map(str.split, output.splitlines())}
    times, whole = times_ms(box), sum(truth.values())
    assert shares({name: times[name] for name in truth}, whole) == \
        pytest.approx(shares(truth, whole), abs=points)
    assert times_ms(box, "-f", IN_KERNEL).get("much_plain_work", 0) < 0.005 * whole


@pytest.mark.measures_time
def test_the_calls_and_faults_of_a_static_program_go_under_their_callers(box):
    # The faults have the largest standard error: 5 points in 3 s on a busy machine, 2.5 to 4 in 12.
    check_mix(box, record(box, box.compile("kernel_mix.c", "-static"), "mix", 24000).stdout, 12)
    marked = {row["name"]: row.get("estimated") for row in rows(box)}
    assert marked["long_calls"] and marked["faults"] and not marked["much_plain_work"]


@pytest.mark.extended
@pytest.mark.measures_time
@pytest.mark.timeout(1800)
def test_each_caller_in_two_threads_is_within_five_points_of_its_own_clock(box, mix):
    # Where breakpoints are dearest, the standard error is 2.5 points in 20 s, and 1 in 120.
    check_mix(box, record(box, mix, "mix", 120_000, 2, timeout=600).stdout, 5)


@pytest.mark.measures_time
def test_a_label_holds_the_callers_of_its_own_stretch_when_attached(box, mix):
    # On a busy machine, finding a new system call can take a third of a second.
    target = box.start(mix, "phases", 2500, text=True, **Obedient.PIPES)
    assert target.stdout.readline() == "reads\n"
    collector = start_recording(box, "-p", target.pid)
    print(file=target.stdin, flush=True)
    assert target.stdout.readline() == "writes\n"
    box.run("er_label", "-o", "x.er", "-n", "writes", "-t", "start")
    finish(target)
    finish(collector)
    before, after = (kernel_shares(box, option, "writes") for option in ("--exclude", "--include"))
    assert before["medium_calls"] > 60 and before.get("brief_calls", 0) < 8
    assert after["brief_calls"] > 50 and after.get("medium_calls", 0) < 8


def test_why_names_the_function_whose_rare_system_call_is_slow(box, mix):
    box.write("log.csv", record(box, mix, "requests", 2200).stdout)
    box.run("er_label", "-o", "x.er", "-n", "request", "--import", "log.csv")
    causes = [row for row in rows(box, "--view", "why", "--label", "request")
              if row["state"] == "kernel"]
    assert causes[0]["name"] == "long_calls"


def test_without_probes_kernel_time_has_no_caller(box, mix):
    record(box, "--no-probes", mix, "repeat", 100, "medium_calls")
    assert kernel_shares(box) == pytest.approx({"[kernel]": 100})


@pytest.mark.parametrize("rate", [250, 1000])
def test_sampling_does_not_keep_step_with_work_at_its_own_rate(box, mix, rate):
    truth = float(record(box, "-F", rate, mix, "periodic", 300_000 // rate, rate).stdout)
    times = times_ms(box)
    # In step, it is 0 or 100%. A busy machine makes the 300 samples random: 2.3 points of error.
    assert 100 * times["first_fifth"] / times["periodic"] == pytest.approx(truth, abs=10)
