"""monitor(), and its mon.out as gprof and hotspan read it."""

import re

import pytest

from support.library import hotspan_flags

SOURCE = "library/monitor_scenarios.c"


@pytest.fixture(scope="module")
def scenarios(module_box):
    return module_box.compile(SOURCE, "-Wall", "-Wextra", "-Werror", *hotspan_flags(module_box))


def gprof(box, program):
    """The seconds that one sample counts for, and each function's own seconds."""
    flat = box.run("gprof", "-b", "-p", program, "mon.out").stdout
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) +(\w+)", flat, re.MULTILINE)
    return float(re.search(r"counts as (\S+) seconds", flat)[1]), \
        {name: float(seconds) for seconds, name in rows}


def assert_shares(seconds):
    """450 and 150 ms were spent; a host that steals time or a coarse tick can halve or double."""
    assert 0.22 <= seconds["heavy"] <= 0.90 and 0.05 <= seconds["light"] <= 0.30
    assert seconds["heavy"] > seconds["light"]


@pytest.mark.perf_event
@pytest.mark.parametrize("flags, static", [(["-fPIE", "-pie"], False), (["-no-pie"], True)],
                         ids=["PIE, shared", "not PIE, static"])
@pytest.mark.measures_time
def test_gprof_reads_the_time_of_all_threads(box, flags, static):
    program = box.compile(SOURCE, *flags, *hotspan_flags(box, static=static))
    box.run(program, "whole")
    period, seconds = gprof(box, program)
    assert period == pytest.approx(1 / 999, rel=0.01)
    assert_shares(seconds)


@pytest.mark.parametrize("kernel", [[], ["setarch", "--uname-2.6"]], ids=["this kernel", "old"])
def test_a_signal_samples_where_perf_event_is_denied(box, scenarios, kernel):
    if box.run(*kernel, "true", status=None).returncode:
        pytest.skip("the kernel's version cannot be disguised here")
    box.run(box.compile("deny_perf.c"), *kernel, scenarios, "whole")
    period, seconds = gprof(box, scenarios)
    assert period == 0.01
    assert_shares(seconds)


def test_counters_saturate_and_a_big_count_reaches_gprof_whole(box, scenarios):
    narrow, beyond, with_sign, wide = map(int, box.run(scenarios, "widths").stdout.split())
    assert (narrow, beyond, with_sign) == (65535, 7, 32767) and wide > 200000
    period, seconds = gprof(box, scenarios)
    assert sum(seconds.values()) == pytest.approx(wide * period, rel=0.001)


def test_bad_arguments_and_an_unwritable_folder_are_refused(box, scenarios):
    box.run(scenarios, "refusals")
    assert not (box.path / "mon.out").exists()


def test_report_reads_mon_out_down_to_source_lines(box, scenarios):
    box.run(scenarios, "whole")
    rows = box.report("mon.out", "--program", scenarios)["rows"]
    assert_shares({row["name"]: row["total_ns"] / 1e9 for row in rows})
    hottest = box.report("mon.out", "--program", scenarios, "--view", "lines")["rows"][0]
    assert hottest["file"].endswith("scenario.h")
    line = (scenarios.parent / "scenario.h").read_text().splitlines()[hottest["line"] - 1]
    assert "300000" in line or "__asm__" in line


@pytest.mark.parametrize("flags, written", [([], "mon.out"), (["-pg"], "gmon.out")])
def test_another_build_of_the_program_is_refused(box, flags, written):
    flags = [*flags, *hotspan_flags(box)]
    other = box.compile(SOURCE, *flags, "-O1", "-fstack-protector-all", output="other")
    program = box.compile(SOURCE, *flags)
    box.run(program, "widths")
    box.report(written, "--program", program)
    assert "--program" in box.run("hotspan", "report", written, "--program", other, status=1).stderr
