"""The processes view, the command filter, and the programs at the root of a tree."""

import pytest

from support.server_run import MS, picked
from support.synthetic import synthesize

# make starts a compiler, which starts an assembler, and then another with the same pid.
BUILD = """
stream command="make all" traits=states segment=30ms
thread 10/10 make
process parent=1 command="make all" rss=1000 read=0 written=0
run 5ms _start;main;plan
block 95ms _start;main;wait
process ended read=50
thread 20/20 cc
at 5ms
process parent=10 command="/usr/bin/cc -c a.c" rss=2000 read=0 written=0
run 10ms _start;main;parse
process rss=9000 read=1000
run 10ms _start;main;parse
process estimated rss=3000 read=1400 written=70
exit
at 70ms
thread 20/20 cc
process parent=10 command="/usr/bin/cc -c b.c" rss=2000 read=0 written=0
run 30ms _start;main;emit
process ended
thread 30/30 as
at 22ms
process parent=20
run 2ms _start;main;encode
process estimated
exit
"""


@pytest.fixture(scope="module")
def report(module_box):
    name = synthesize(module_box, BUILD)
    return lambda *options: module_box.report(name, *options)["rows"]


def test_processes_form_a_tree_in_order_of_start(report):
    assert picked(report("--view", "processes"), "depth", "pid", "ppid", "name", "command",
                  "start_ns", "stop_ns", "cpu_ns", "peak_rss_bytes", "read_bytes",
                  "written_bytes") == [
        (0, 10, 1, "make", "make all", 0, 100 * MS, 5 * MS, 1000, 50, 0),
        (1, 20, 10, "cc", "/usr/bin/cc -c a.c", 5 * MS, 25 * MS, 20 * MS, 9000, 1400, 70),
        (2, 30, 20, "as", None, 22 * MS, 24 * MS, 2 * MS, None, None, None),
        (1, 20, 10, "cc", "/usr/bin/cc -c b.c", 70 * MS, 100 * MS, 30 * MS, 2000, 0, 0)]


def test_a_stretch_of_time_has_its_share_of_the_figures(report):
    kept = report("--view", "processes", "-f", "time in 10ms..20ms && command ~ cc")
    assert picked(kept, "cpu_ns", "peak_rss_bytes", "read_bytes", "estimated") == [
        (10 * MS, 9000, 700, True)]


@pytest.mark.parametrize("expression, leaves", [
    ('command ~ "b\\.c"', {"emit"}),
    ("command ~ as", {"encode"}),  # by its name, for want of a command
    ("!(command ~ cc)", {"plan", "encode"}),
])
def test_the_filter_matches_the_command(report, expression, leaves):
    assert {row["name"] for row in report("-f", expression) if row["self_ns"]} == leaves


def test_a_label_may_still_be_called_command(box):
    name = synthesize(box, "run 9ms main\nlabel command 0 4ms")
    assert box.report(name, "-f", "command && stack ~ main")["rows"][0]["self_ns"] == 4 * MS


def test_a_tree_begins_with_the_programs(report):
    assert picked([row for row in report("--view", "tree") if row["depth"] < 2],
                  "depth", "name", "total_ns") == [
        (0, "cc", 50 * MS), (1, "_start", 50 * MS), (0, "make", 5 * MS), (1, "_start", 5 * MS),
        (0, "as", 2 * MS), (1, "_start", 2 * MS)]
    assert picked(report("--view", "tree", "--metric", "wall")[:1], "name", "total_ns") == [
        ("make", 100 * MS)]
    assert "cc" not in {row["name"] for row in report()}


def test_a_snapshot_keeps_the_processes_that_its_filter_does(box):
    name = synthesize(box, BUILD)
    whole = box.report(name, "--view", "processes")["rows"]
    box.run("hotspan", "snapshot", name, "-o", "all.er")
    assert box.report("all.er", "--view", "processes")["rows"] == whole
    box.run("hotspan", "snapshot", name, "-o", "part.er", "-f", 'command ~ "a\\.c"')
    assert box.report("part.er", "--view", "processes")["rows"] == [{**whole[1], "depth": 0}]
