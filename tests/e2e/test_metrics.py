"""Metrics other than time, and estimates, on experiments whose truth is known."""

import csv
import io

import pytest

from support.server_run import MS, picked
from support.synthetic import synthesize

TWO_PHASES = """
stream traits=states segment=50ms
thread 100 app
run 40ms main;compute
metric page-faults 100 main;touch samples=10
metric heap 3145728 main;grow;libc.so.6!malloc unit=bytes samples=6
run 60ms main;compute
metric page-faults 9000 main;touch samples=900
thread 101 helper
at 100ms
metric page-faults 900 main;grow;libc.so.6!memset samples=90
run 10ms main;compute
label early 0 50ms
label late 50ms 110ms
"""

INFERRED = """
stream traits=states
run 2ms main;read_file
run 48ms ~main;read_file;[kernel]![kernel]
run 2ms ~main;compute;[kernel]![kernel]
run 96ms main;compute
block 5ms main;save
block 45ms ~main;lock
"""


@pytest.fixture(scope="module", name="report")
def report_fixture(module_box):
    name = synthesize(module_box, TWO_PHASES)
    return lambda *options: module_box.report(name, *options)


def test_info_lists_the_metrics_and_cpu_time_stays_the_default(report):
    result = report()
    assert picked(result["info"]["metrics"], "name", "unit") == [
        ("cpu", "nanoseconds"), ("wall", "nanoseconds"), ("page-faults", "count"),
        ("heap", "bytes")]
    assert picked(result["rows"], "name", "self_ns", "self_value", "total_value") == [
        ("compute", 110 * MS, 110 * MS, 110 * MS), ("main", 0, 0, 110 * MS)]
    assert result["info"]["samples"] == 110


@pytest.mark.parametrize("options, keys, rows", [
    ([], ("name", "self_value", "total_value", "self_samples"),
     [("touch", 9100, 9100, 910), ("memset", 900, 900, 90), ("main", 0, 10000, 0),
      ("grow", 0, 900, 0)]),
    (["--include", "early"], ("name", "total_value"), [("touch", 100), ("main", 100)]),
    (["-f", "stack ~ grow && tid == 101"], ("name", "self_value"),
     [("memset", 900), ("grow", 0), ("main", 0)]),
    (["--view", "tree"], ("name", "total_value"),
     [("main", 10000), ("touch", 9100), ("grow", 900), ("memset", 900)]),
    (["--view", "objects"], ("name", "self_value"), [("app", 9100), ("libc.so.6", 900)]),
    (["--view", "callers", "--function", "grow"], ("name", "value"),
     [("main", 900), ("memset", 900)]),
    (["--by", "thread", "--limit", "1"], ("min_value", "mean_value", "max_value", "max_by"),
     [(0, 4550, 9100, 100)]),
    (["--view", "diff", "--include", "late", "--base", "early", "--limit", "2"],
     ("name", "base_value", "value", "delta_value", "significant"),
     [("touch", 100, 9000, 8900, True), ("memset", 0, 900, 900, True)]),
])
def test_views_and_filters_count_the_chosen_metric(report, options, keys, rows):
    result = report("--metric", "page-faults", *options)
    assert picked(result["rows"], *keys) == rows
    assert not [key for key in result["rows"][0] if key.endswith("ns")]
    assert result["info"]["total_samples"] == 1000


def test_text_is_in_the_metrics_unit_and_an_unknown_one_lists_the_others(box):
    name = synthesize(box, TWO_PHASES)
    text = box.run("hotspan", "report", name, "--metric", "heap").stdout
    assert "heap: 3.00 MiB in all." in text
    row, = [line for line in text.splitlines() if "malloc" in line]
    assert row.split()[2:4] == ["3.00", "MiB"]
    refusal = box.run("hotspan", "report", name, "--metric", "cycles", status=2).stderr
    assert 'no metric "cycles", only cpu, wall, page-faults, heap' in refusal


def test_diff_finds_the_metric_of_another_experiment_by_name(box):
    new = synthesize(box, TWO_PHASES)
    base = synthesize(box, "metric heap 1048576 main;grow;libc.so.6!malloc unit=bytes", "base.er")
    options = "--view", "diff", "--base-experiment", base, "--metric"
    assert box.report(new, *options, "heap")["delta_value"] == 2 << 20
    assert "base.er has no metric" in box.run("hotspan", "report", new, *options, "page-faults",
                                              status=2).stderr


def test_a_snapshot_keeps_metrics_and_estimates(box):
    name = synthesize(box, TWO_PHASES + INFERRED)
    box.run("hotspan", "snapshot", name, "-o", "copy.er")
    for metric in "cpu", "wall", "page-faults", "heap":
        assert box.report("copy.er", "--metric", metric)["rows"] == \
            box.report(name, "--metric", metric)["rows"]


@pytest.mark.parametrize("options, marked", [
    ([], {"[kernel]", "read_file", "main"}),
    (["--view", "tree"], {"[kernel]", "read_file", "main"}),
    (["--metric", "wall"], {"[kernel]", "read_file", "main", "lock"}),
    (["-f", "!stack ~ read_file"], {"[kernel]"}),
])
def test_rows_that_rest_on_estimates_are_marked(box, options, marked):
    name = synthesize(box, INFERRED)
    assert {row["name"] for row in box.report(name, *options)["rows"]
            if row.get("estimated")} == marked
    text = box.run("hotspan", "report", name, *options).stdout
    assert {word for line in text.splitlines() if "~" in line and "%" in line
            for word in line.split()} & {"compute", "save", *marked} == marked
    table = box.run("hotspan", "report", name, "--format", "csv", *options).stdout
    assert {row["name"] for row in csv.DictReader(io.StringIO(table))
            if row["estimated"] == "true"} == marked


def test_a_named_frame_keeps_its_file_and_line_also_in_a_snapshot(box):
    source = box.write("job.py", "def parse():\n    split()\n    convert()\n")
    name = synthesize(box, f"stream segment=4ms\nrun 7ms main;parse@{source}:3\n"
                           f"run 2ms main;parse@{source}:2")
    box.run("hotspan", "snapshot", name, "-o", "copy.er")
    assert picked(box.report("copy.er", "--view", "lines")["rows"], "file", "line",
                  "self_samples") == [(str(source), 3, 7), (str(source), 2, 2)]
    rows = box.report("copy.er", "--view", "source", "--function", "parse")["rows"]
    assert ("    convert()", 7 * MS) in picked(rows, "text", "self_value")


def test_only_text_explains_the_mark_of_an_estimate(box):
    name = synthesize(box, INFERRED)
    assert "~ marks" in box.run("hotspan", "report", name).stdout
    for form in ("csv", "json"):
        assert "~ marks" not in box.run("hotspan", "report", name, "--format", form).stderr
