"""The files of tests/stored keep giving the numbers that they gave when they were written."""

import shutil

import pytest

from support.labelled import Labelled
from support.sandbox import SOURCE

MS = 1_000_000


@pytest.fixture(scope="module", name="stored")
def stored_fixture(module_box):
    shutil.copytree(SOURCE / "tests" / "stored", module_box.path / "stored")
    module_box.run("chmod", "-R", "a+rX", "stored", root=True)
    return module_box


def rows(box, name, options, keys):
    report = box.report(f"stored/version1/{name}", *options.split())
    return {tuple(row[key] for key in keys.split()) for row in report["rows"]}


@pytest.mark.parametrize("name, expected", [
    ("synthetic.er", dict(
        samples=105, cpu_ns=108 * MS, duration_ns=73 * MS, period_ns=MS, truncated=2, lost=3,
        lost_switches=4, dropped_events=5, missed_processes=6, command="./server -p 80",
        host="alpha", sampler="perf", start_epoch_ns=1767225600_000000000)),
    *((name, dict(samples=156, cpu_ns=159_159_506, period_ns=1_001_001, truncated=0, lost=0,
                  command="./app", host="example", start_epoch_ns=1798183945_260141585))
      for name in ("recorded.er", "recorded.stream")),
])
def test_version1_totals(stored, name, expected):
    info = stored.report(f"stored/version1/{name}")["info"]
    assert {key: info[key] for key in expected} == expected
    assert info["complete"] and not info["recording"]


@pytest.mark.parametrize("options, keys, expected", [
    ("", "name object self_samples total_samples self_ns calls", {
        ("tally", "server", 40, 40, 40 * MS, 7),
        ("memcpy", "libc.so.6", 30, 30, 30 * MS, 0),
        ("compute", "server", 20, 20, 20 * MS, 0),
        ("schedule", "[kernel]", 10, 10, 10 * MS, 0),
        ("[unknown in libc.so.6]", "libc.so.6", 3, 3, 3 * MS, 0),
        ("parse", "server", 2, 32, 2 * MS, 0),
        ("[kernel]", "", 0, 0, 2 * MS, 0),
        ("[unsampled]", "", 0, 0, 1 * MS, 0),
        ("main", "server", 0, 43, 0, 0),
        ("work", "server", 0, 20, 0, 0),
        ("save", "server", 0, 10, 0, 0),
        ("[truncated]", "", 0, 2, 0, 0)}),
    ("-f cpu==1", "name self_samples", {("memcpy", 30), ("parse", 0), ("main", 0)}),
    ("--view threads", "host rank pid tid name cpu_ns blocked_ns preempted_ns", {
        ("alpha", 0, 100, 100, "server", 48 * MS, 20 * MS, 5 * MS),
        ("beta", 1, 200, 201, "worker", 20 * MS, 0, 0),
        ("beta", 2, 300, 300, "counter", 40 * MS, 0, 0)}),
    ("--view waits", "name self_ns total_ns", {
        ("fsync", 20 * MS, 20 * MS), ("save", 0, 20 * MS), ("main", 0, 20 * MS)}),
    ("--view timers", "name kind units count sum max_start_ns parent", {
        ("request", "timer", "ns", 10, 60 * MS, 0, None),
        ("save", "timer", "ns", 10, 20 * MS, 3 * MS, "request"),
        ("job", "timer", "ns", 2, 10 * MS, 11 * MS, None),
        ("batch", "timer", "ns", 1, 5 * MS, 60 * MS, None),
        ("written", "delta", "bytes", 1, 4096, 30 * MS, None),
        ("load", "probe", "real", 1, 1.5, 30 * MS, None),
        ("queue", "probe", "count", 1, 7, 30 * MS, None)}),
    ("--view labels", "name duration_ns samples comment", {
        ("warmup", 12 * MS, 50, "caches are cold"), ("pairs", 10 * MS, 16, ""),
        ("spike", 7 * MS, 5, ""), ("tail", 7 * MS, 3, "")}),
], ids=["functions", "cpus", "threads", "waits", "timers", "labels"])
def test_version1_synthetic(stored, options, keys, expected):
    assert rows(stored, "synthetic.er", options, keys) == expected


def test_version1_notes_and_intervals(stored):
    report = stored.report("stored/version1/synthetic.er", "--view", "labels")
    assert "A note from the collector." in report["info"]["warnings"]
    assert Labelled(stored, "stored/version1/synthetic.er").intervals() == {
        "warmup": [(0, 0.012)], "pairs": [(0.020, 0.024), (0.022, 0.030)],
        "spike": [(0.036, 0.042), (0.050, 0.051)], "tail": [(0.066, None)]}


@pytest.mark.parametrize("name", ["recorded.er", "recorded.stream"])
def test_version1_recorded_threads(stored, name):
    assert rows(stored, name, "--view threads", "tid samples cpu_ns blocked_ns preempted_ns") == {
        (23267, 109, 109_414_526, 132_489_388, 194_594_121),
        (23268, 47, 49_744_980, 0, 130_531_048)}


@pytest.mark.parametrize("options, keys, expected", [
    ("", "name total_samples", {("_start", 156), ("serve", 156), ("spin", 156), ("parse", 109),
                                ("compress", 47), ("[kernel]", 0), ("[unsampled]", 0)}),
    ("--view lines -f leaf~spin", "file line self_samples", {("/tmp/example/app.c", 14, 156)}),
    ("--view waits", "name self_ns", {("nap", 132_489_388), ("serve", 0), ("_start", 0)}),
    ("--view labels", "name samples", {("early", 47)}),
], ids=["functions", "lines", "waits", "labels"])
def test_version1_recorded_names_come_from_its_archive(stored, options, keys, expected):
    assert rows(stored, "recorded.er", options, keys) == expected


@pytest.mark.parametrize("options, table, expected", [
    ("--view lines", "rows", dict(function="Cart.total", object="[python]", file="cart.py", line=12,
                                  self_ns=10 * MS)),
    ("", "rows", dict(name="[kernel]", self_ns=4 * MS, estimated=True)),
    ("--metric page-faults", "rows", dict(name="load", self_samples=5, self_value=500)),
    ("--view processes", "rows", dict(pid=100, command="./server -p 80", stop_ns=21 * MS,
                                      peak_rss_bytes=8192000, read_bytes=300, written_bytes=700)),
    ("--view waits", "places", dict(
        under="lookup", on="cache_lock", ns=5 * MS, woken_ns=MS,
        holder=dict(pid=100, tid=101, thread="janitor", function="rebuild_cache"))),
    ("--view labels --label request --by text", "rows", dict(text="GET /cart", sum_ns=21 * MS)),
])
def test_the_sections_that_were_added_to_version1(stored, options, table, expected):
    report = stored.report("stored/version1-additions/synthetic.er", *options.split())
    assert expected in [{key: row.get(key) for key in expected} for row in report[table]]
