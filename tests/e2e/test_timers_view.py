"""The timers view, on experiments whose every event is known."""

import random
import statistics

import pytest

from support.library import timer_rows
from support.synthetic import synthesize

MS = 1_000_000


def timers(box, description, *options):
    return timer_rows(box, synthesize(box, description), *options)


def outline(rows):
    """Each row as (name, parent, depth, count, sum, self), with times in milliseconds."""
    return [(row["name"], row["parent"], row["depth"], row["count"], row["sum"] / MS,
             row["self_ns"] / MS) for row in rows.values()]


def test_figures_are_exact(box):
    chooser = random.Random(1)
    values = [int(chooser.lognormvariate(12, 1.5)) + 1 for _ in range(2000)]
    row = timers(box, "\n".join(f"timer job {i} {i * 10**9 + value}ns"
                                for i, value in enumerate(values)))["job"]
    ordered = sorted(values)
    expected = {"kind": "timer", "units": "ns", "count": 2000, "sum": sum(values),
                "min": ordered[0], "p50": ordered[999], "p90": ordered[1799], "p95": ordered[1899],
                "p99": ordered[1979], "p999": ordered[1997], "max": ordered[-1],
                "mean": pytest.approx(statistics.mean(values)),
                "stddev": pytest.approx(statistics.pstdev(values)),
                "max_index": values.index(ordered[-1]) + 1,
                "max_start_ns": values.index(ordered[-1]) * 10**9, "logarithmic": True}
    assert {key: row[key] for key in expected} == expected
    assert sum(row["histogram"]) == 2000


def test_values_keep_their_units_and_signs(box):
    rows = timers(box, """
        delta heap 4096 units=bytes
        delta heap -1024 units=bytes
        probe residue -2.5 units=real
        probe residue -0.5 units=real
        probe residue 1.25 units=real
        probe huge 9223372036854775807
        probe huge 9223372036854775807""")
    assert [(row["name"], row["kind"], row["units"], row["sum"], row["min"], row["p50"], row["max"])
            for row in rows.values()] == [
        ("heap", "delta", "bytes", 3072, -1024, -1024, 4096),
        ("huge", "probe", "count", pytest.approx(2.0**64), 2**63 - 1, 2**63 - 1, 2**63 - 1),
        ("residue", "probe", "real", -1.75, -2.5, -0.5, 1.25)]
    assert rows["heap"]["histogram"] == [1] + [0] * 14 + [1]
    assert "3.00 KiB" in box.run("hotspan", "report", "--view", "timers").stdout


NESTED = """
    repeat 4
        begin request
        run 1ms main
        begin parse
        run 2ms main
        end parse
        begin reply
        begin send
        run 3ms main
        end send
        run 1ms main
        end reply
        end request
    done"""


def test_timers_nest_with_self_time(box):
    assert outline(timers(box, NESTED)) == [
        ("request", None, 0, 4, 28, 4),
        ("reply", "request", 1, 4, 16, 4),
        ("send", "reply", 2, 4, 12, 12),
        ("parse", "request", 1, 4, 8, 8)]


@pytest.mark.parametrize("expression, expected", [
    ("reply[2..3]", [("reply", None, 0, 2, 8, 2), ("send", "reply", 1, 2, 6, 6)]),
    ("!reply && !parse", [("request", None, 0, 4, 28, 4)]),
    ('parse && stack ~ "nowhere"', [("parse", None, 0, 4, 8, 8)]),
    ("tid == 7", []),
])
def test_events_pass_a_filter_whole_by_their_start(box, expression, expected):
    assert outline(timers(box, NESTED, "-f", expression)) == expected


def test_timer_under_several_parents_has_one_whole_row(box):
    report = box.report(synthesize(box, """
        timer load 0 10ms
        timer alloc 1ms 2ms
        timer save 10ms 30ms
        timer alloc 11ms 13ms
        timer alloc 14ms 18ms"""), "--view", "timers")
    assert [(row["name"], row["count"], row["sum"] / MS) for row in report["rows"]] == [
        ("save", 1, 20), ("load", 1, 10), ("alloc", 3, 7)]
    assert [(row["name"], row["parent"], row["count"], row["sum"] / MS)
            for row in report["parts"]] == [("alloc", "load", 1, 1), ("alloc", "save", 2, 6)]
    assert box.run("hotspan", "report", "--view", "timers").stdout.count("  alloc (part)") == 2


@pytest.mark.parametrize("description, expected", [
    pytest.param("thread 1\ntimer a 0 9ms\nthread 2\ntimer b 1ms 2ms",
                 [("a", None, 0, 1, 9, 9), ("b", None, 0, 1, 1, 1)], id="on other threads"),
    pytest.param("timer a 0 9ms unnested\ntimer b 1ms 2ms",
                 [("a", None, 0, 1, 9, 9), ("b", None, 0, 1, 1, 1)], id="stateless parent"),
    pytest.param("timer a 0 9ms\ntimer b 1ms 4ms unnested\ntimer b 2ms 6ms unnested",
                 [("a", None, 0, 1, 9, 4), ("b", "a", 1, 2, 7, 7)], id="overlapping children"),
    pytest.param("timer a 0 5ms\ntimer b 4ms 6ms",
                 [("a", None, 0, 1, 5, 5), ("b", None, 0, 1, 2, 2)], id="crossing"),
    pytest.param("begin a\nat 2ms\npause a\nat 5ms\nbegin a\nat 9ms\nend a\n"
                 "timer b 3ms 4ms\ntimer c 6ms 8ms",
                 [("a", None, 0, 1, 6, 4), ("c", "a", 1, 1, 2, 2), ("b", None, 0, 1, 1, 1)],
                 id="paused parent"),
])
def test_parent_is_what_holds_an_event_on_its_thread(box, description, expected):
    assert outline(timers(box, description)) == expected


def test_recursion_counts_once_in_the_total(box):
    row = timers(box, "timer walk 0 10ms\ntimer walk 1ms 7ms\ntimer walk 2ms 3ms")["walk"]
    assert (row["count"], row["sum"], row["total_ns"], row["self_ns"]) == (
        3, 17 * MS, 10 * MS, 10 * MS)


def test_timers_that_hold_each_other_are_both_listed(box):
    rows = timers(box, "\n".join(f"timer {'ab'[i % 2]} {i}ms {100 - i}ms" for i in range(40)))
    assert {name: row["count"] for name, row in rows.items()} == {"a": 20, "b": 20}


def test_a_sum_past_64_bits_is_shown_as_it_is(box):
    name = synthesize(box, "run 1ms main\n" + f"probe big {2**63 - 1}\n" * 2)
    assert "1.845e+19" in box.run("hotspan", "report", name, "--view", "timers").stdout
