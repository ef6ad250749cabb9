"""record -e: page faults, and hardware counters as far as a stand-in for them goes."""

import subprocess

import pytest

from support.recording import finish, record, rows, start_recording

PAGES = 20_000
PLANTED = {"touch_many": PAGES, "touch_few": PAGES // 4, "touch_in_child": PAGES // 2}


def totals(box, metric, *options):
    return {row["name"]: row["total_value"] for row in rows(box, "--metric", metric, *options)}


def with_counters(box, kind):
    box.preload(box.compile("fake_counters.c", "-shared", "-fPIC"))
    box.env["COUNTERS"] = kind


@pytest.mark.perf_event
def test_planted_page_faults_are_attributed_within_a_tenth(box):
    record(box, "-e", "page-faults,major-faults", "--", box.compile("faults.c"), PAGES)
    found = totals(box, "page-faults")
    assert {name: found[name] for name in PLANTED} == pytest.approx(PLANTED, rel=0.1)
    assert found["main"] >= found["touch_many"] + found["touch_in_child"]
    report = box.report("x.er", "--metric", "page-faults")
    assert 0 <= sum(row["self_value"] for row in report["rows"]) - sum(PLANTED.values()) < 1000
    assert not any(row.get("estimated") for row in report["rows"])
    assert [metric["name"] for metric in report["info"]["metrics"]] == [
        "cpu", "wall", "page-faults", "major-faults"]
    assert "touch_many" not in totals(box, "major-faults")


@pytest.mark.perf_event
def test_faults_count_after_an_attach_and_not_while_paused(box):
    program = box.compile("faults.c")
    record(box, "--paused", "-e", "page-faults", "--", program, PAGES)
    assert totals(box, "page-faults") == {}
    shell = box.start("sh", "-c", f"read go; exec {program} {PAGES}", stdin=subprocess.PIPE)
    collector = start_recording(box, "-e", "page-faults", "-p", shell.pid, experiment="y.er")
    shell.communicate(b"\n")
    finish(collector)
    first = rows(box, "--metric", "page-faults", experiment="y.er")[0]
    assert (first["name"], first["self_value"]) == ("touch_many", pytest.approx(PAGES, rel=0.1))


@pytest.mark.perf_event
def test_faults_are_placed_in_python_functions(box):
    box.write("grow.py", "def grow():\n    return [b'x' * size for size in range(4000, 6000)]\n"
                         "for _ in range(50):\n    grow()\n")
    record(box, "-e", "page-faults", "--", "python3", "grow.py")
    found = totals(box, "page-faults")
    assert found["grow"] > max(found.values()) / 3


@pytest.mark.perf_event
@pytest.mark.parametrize("kind, scale", [("whole", 1), ("shared", 2)])
def test_a_counter_that_takes_turns_is_scaled_up_as_an_estimate(box, kind, scale):
    program = box.compile("faults.c")
    with_counters(box, kind)
    record(box, "-e", "cycles", "--", program, 5 * PAGES)
    first = rows(box, "--metric", "cycles")[0]
    assert (first["name"], first["self_value"], first.get("estimated", False)) == (
        "touch_many", pytest.approx(5 * PAGES * scale, rel=0.1), scale > 1)


@pytest.mark.perf_event
@pytest.mark.parametrize("kind, event, reason", [
    ("none", "page-faults,cycles", "cannot sample cycles: this machine gives no hardware counters"),
    ("whole", "r01c4", "cannot sample r01c4: this processor has no such event"),
])
def test_an_event_that_the_machine_lacks_is_refused_before_the_command(box, kind, event, reason):
    with_counters(box, kind)
    result = record(box, "-e", event, "--", "touch", "ran", status=None)
    assert result.returncode and reason in result.stderr
    assert not (box.path / "ran").exists() and not (box.path / "x.er").exists()


@pytest.mark.parametrize("options, reason", [
    (["-e", "page-faults"], "cannot sample page-faults: perf_event is denied"),
    (["-e", "cycles", "--sampler", "ptrace"], "the ptrace sampler cannot sample cycles"),
    (["-e", "page-fault"], 'did you mean "page-faults"'),
])
def test_events_are_refused_without_perf_event(box, options, reason):
    result = box.run(box.compile("deny_perf.c"), "hotspan", "record", "-o", "x.er", *options, "--",
                     "touch", "ran", status=None)
    assert result.returncode and reason in result.stderr
    assert not (box.path / "ran").exists() and not (box.path / "x.er").exists()
