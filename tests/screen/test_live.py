"""Following an experiment while it grows."""

import re
from pathlib import Path

import pytest

from support.sandbox import BUILD, wait_for
from support.synthetic import LiveExperiment


@pytest.fixture
def live(box):
    experiment = LiveExperiment(box, "run 600ms main;first\nrun 400ms main;second")
    yield experiment
    if experiment.process.poll() is None:
        experiment.kill()


def test_the_cursor_stays_on_its_function_as_rows_resort(view, live):
    screen = view(None, "live.er")
    screen.wait("● live", "1,000 samples")
    screen.press("j")
    screen.chosen("second")
    live.add("run 2s main;third\nrun 1s main;fourth")
    screen.wait("4,000 samples", re.compile(r"third.*\n.*fourth.*\n.*first.*\n.*second"))
    screen.chosen("second")
    live.finish()
    screen.wait("4.00 s  4,000 samples", without=["● live", "z freeze"])


def test_a_cursor_that_was_never_moved_stays_on_the_hottest(view, live):
    screen = view(None, "live.er")
    screen.chosen("first")
    live.add("run 2s main;third")
    screen.chosen("third")


def test_freezing_holds_the_data_while_labels_still_arrive(box, view, live):
    screen = view(None, "live.er")
    screen.press("z")
    screen.wait("● frozen")
    live.add("run 2s main;third")
    box.run("er_label", "-o", "live.er", "-n", "later", "-t", "start=0", "-t", "stop=1")
    screen.wait("later", "1,000 samples", without=["third"])
    screen.press("z")
    screen.wait("● live", "3,000 samples", "third")


def test_one_key_switches_between_the_last_seconds_and_the_whole_run(view, live):
    live.add("run 6s main;third")
    screen = view(None, "live.er")
    screen.press("R")
    screen.wait("CPU time, last 5 s", "third", without=["first"])
    screen.press("3")
    screen.wait("Flame graph by CPU time, last 5 s", without=["first"])
    screen.press("R")
    screen.wait("first", without=["CPU time, last"])


def test_one_key_starts_and_stops_a_label(box, view, live):
    def intervals():
        return box.report("live.er", "--view", "labels")["rows"][0]["intervals"]

    screen = view(None, "live.er")
    screen.press("m")
    screen.wait("Started the label mark1", "m stop label")
    assert [each["stop_ns"] for each in intervals()] == [None]
    screen.press("m")
    screen.wait("Stopped the label mark1")
    [interval] = intervals()
    assert interval["start_ns"] < interval["stop_ns"]
    screen.command("label mark1")
    screen.wait("started mark1")


def test_a_timeline_drawn_bit_by_bit_is_the_one_drawn_at_once(view, live):
    following = view(None, "live.er")
    following.press("5")
    for count, more in [("1,700", "run 700ms main;third"),
                        ("2,000", "thread 101 late\nat 1700ms\nrun 300ms work"),
                        ("2,900", "thread 100\nat 5\nrun 900ms main;first")]:
        live.add(more)
        following.wait(f"{count} samples")
    fresh = view(None, "live.er")
    fresh.press("5")
    fresh.wait("2,900 samples", "Timeline at")
    wait_for(lambda: following.text() == fresh.text(), "both timelines to be alike")


def test_the_flame_graph_keeps_its_zoom_as_data_comes(view, live):
    screen = view(None, "live.er")
    screen.type("3/second\r\r")
    screen.wait("40.0%", without=["first"])
    live.add("run 3s main;third")
    screen.wait("10.0%", "▏second", without=["third"])


def test_a_collector_that_dies_leaves_the_screen_marked_incomplete(view, live):
    screen = view(None, "live.er")
    screen.wait("● live")
    live.kill()
    screen.wait("incomplete", "first", without=["● live"])


def test_the_screen_drops_what_keep_has_dropped_and_its_memory_stays_level(box, view):
    live = LiveExperiment(box, "stream traits=rolling,states segment=1s period=10us")
    screen = view(None, "live.er")
    peak_kib = []
    for second in range(18):
        # 90,000 samples, from a thread and a function of their own.
        live.add(f"thread {200 + second}\nat {second}s\nrun 900ms main;work_{second:02}\nexit")
        screen.wait(f"work_{second:02}")
        for part in sorted(box.path.glob("live.er/streams/*/*.blocks"))[1:-2]:
            part.unlink()
        status = Path(f"/proc/{screen.program_pid()}/status").read_text()
        peak_kib.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
    live.finish()
    screen.wait("work_00", "work_16", "work_17", "270,000 samples",
                without=["work_15", "work_01", "damaged"])
    if "-fsanitize=" not in (BUILD / "compile_commands.json").read_text():
        assert peak_kib[-1] - peak_kib[9] < 8000, str(peak_kib)  # all would add 16,000
