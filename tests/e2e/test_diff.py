"""The diff view."""

import pytest

from support.library import hotspan_flags
from support.synthetic import synthesize

MS = 1_000_000
PHASES = """
    stream traits=states
    repeat 100
        open cold
        run 2ms main;parse
        run 6ms main;lookup
        block 2ms main;libc.so.6!read
        close cold
    done
    repeat 50
        open warm
        run 2ms main;parse
        run 2ms main;lookup
        run 1ms main;cache
        close warm
    done"""


def diff(box, experiment, *options):
    return box.report(experiment, "--view", "diff", *options)


def changes(report):
    """Of the functions with time of their own: base, now, and whether the change is claimed."""
    assert all(row["delta_ns"] == row["ns"] - row["base_ns"] for row in report["rows"])
    return {row["name"]: (row["base_ns"] / MS, row["ns"] / MS, row["significant"])
            for row in report["rows"] if row["base_ns"] or row["ns"]}


PER_INTERVAL = {"lookup": (6, 2, True), "cache": (0, 1, True), "parse": (2, 2, False)}


@pytest.mark.parametrize("options, per, expected", [
    (["-f", "warm"], "interval", PER_INTERVAL),
    (["-f", "warm", "--metric", "wall"], "interval", {**PER_INTERVAL, "read": (2, 0, True)}),
    (["-f", "warm", "--per", "second"], "second",
     {"lookup": (600, 400, True), "cache": (0, 200, True), "parse": (200, 400, True)}),
    (["-f", "!cold"], "total",
     {"lookup": (600, 100, True), "cache": (0, 50, True), "parse": (200, 100, True)}),
])
def test_two_filters_are_compared_on_one_scale(box, options, per, expected):
    report = diff(box, synthesize(box, PHASES), "--base", "cold", *options)
    assert (report["per"], changes(report)) == (per, expected)
    assert per in report["headline"]


def test_header_says_what_changed_and_what_the_errors_cover(box):
    report = diff(box, synthesize(box, PHASES), "--base", "cold", "-f", "warm")
    assert report["headline"] == ("CPU time per interval went from 8.00 ms to 5.00 ms (-37.5%): "
                                  "4.00 ms less in lookup, 1.00 ms more in cache.")
    assert any("not variation between runs" in note for note in report["info"]["warnings"])
    lookup = report["rows"][0]
    assert lookup["error_ns"] == pytest.approx(1.96 * (600 / 100**2 + 100 / 50**2)**0.5 * MS, 1e-3)


def test_functions_are_matched_across_rebuilds_and_rates(box):
    synthesize(box, """
        stream command=./app-1.0 period=2ms
        run 400ms main;parse.constprop.0
        run 20ms main;parse.cold
        run 100ms main;store::get::h0123456789abcdef
        run 60ms main;0x1040
        run 80ms main;libc.so.6!read
        run 40ms main;libz.so.1!read""", "old.er")
    synthesize(box, """
        stream command=./app-1.1
        run 420ms main;parse
        run 100ms main;store::get::hfedcba9876543210
        run 60ms main;0x2080
        run 80ms main;libc.so.6!read
        run 40ms main;libz.so.1!read""", "new.er")
    rows = diff(box, "new.er", "--base-experiment", "old.er")["rows"]
    assert sorted((row["name"], row["base_ns"] / MS, row["delta_ns"]) for row in rows) == [
        ("[unknown in app-1.1]", 60, 0), ("main", 0, 0), ("parse", 420, 0), ("read", 40, 0),
        ("read", 80, 0), ("store::get", 100, 0)]


def test_filter_applies_to_both_experiments_unless_a_base_is_given(box):
    synthesize(box, PHASES, "old.er")
    synthesize(box, PHASES.replace("6ms", "3ms"), "new.er")
    options = ["--base-experiment", "old.er", "-f", "cold"]
    assert changes(diff(box, "new.er", *options))["lookup"] == (6, 3, True)
    assert changes(diff(box, "new.er", *options, "--base", "warm"))["lookup"] == (2, 3, True)


@pytest.mark.parametrize("options, status, message", [
    ([], 2, "--base FILTER"),
    (["--base", "cold &&"], 2, "--base"),
    (["--base", "clod"], 1, 'did you mean "cold"'),
    (["--base", "cold", "--per", "interval"], 1, "the filter selects no interval"),
    (["--base-experiment", "bare.er", "-f", "cold"], 1, "base experiment bare.er"),
    (["--base-experiment", "bare.er", "--metric", "wall"], 1, "bare.er has no record of waiting"),
])
def test_bad_requests_are_explained(box, options, status, message):
    synthesize(box, PHASES)
    synthesize(box, "run 1ms main", "bare.er")
    result = box.run("hotspan", "report", "test.er", "--view", "diff", *options, status=status)
    assert message in result.stderr


@pytest.mark.perf_event
def test_speeding_up_a_saturated_server_does_not_make_the_rest_look_slower(box):
    """Per request the others stay within a third of what they took, though in all they double."""
    program = box.compile("latency/saturated.c", *hotspan_flags(box))
    for name, lookup_us in (("old.er", 1600), ("new.er", 200)):
        box.run("hotspan", "record", "-F", "2999", "-o", name, "--", program, lookup_us)
    options = ["--base-experiment", "old.er", "-f", "request"]
    per_request = diff(box, "new.er", *options)
    totals = changes(diff(box, "new.er", *options, "--per", "total"))
    first = per_request["rows"][0]
    assert (first["name"], first["significant"], first["delta_ns"] < 0) == ("lookup", True, True)
    for name in ("parse", "reply"):
        base_ms, ms, _ = changes(per_request)[name]
        assert ms == pytest.approx(base_ms, rel=1 / 3)
        assert totals[name][1] > 1.5 * totals[name][0]
