"""hotspan export, on fixed experiments."""

import gzip
import json
from xml.etree import ElementTree

import pytest

from support.synthetic import synthesize

SERVER = """
stream traits=states segment=20ms
thread 100 server
open load
begin request
run 30ms main;parse;libc.so.6!memcpy
block 5ms main;save;libc.so.6!fsync
run 10ms main;parse
end request
close load
delta bytes 512 units=bytes
run 2ms [kernel]
run 20ms main;idle
thread 101 helper
at 50ms
run 4ms [truncated];deep
"""


@pytest.fixture(scope="module")
def server(module_box):
    synthesize(module_box, SERVER)
    return module_box


def export(box, *options, **run_options):
    return box.run("hotspan", "export", "test.er", *options, **run_options).stdout


@pytest.mark.parametrize("options, expected", [
    ([], {"main;parse;memcpy 30", "main;parse 10", "main;idle 20", "[truncated];deep 4",
          "[kernel] 2"}),
    (["--include", "load"], {"main;parse;memcpy 30", "main;parse 10"}),
    (["--include", "load", "--metric", "wall"],
     {"main;parse;memcpy 30", "main;parse 10", "main;save;fsync 5"}),
])
def test_folded_stacks_obey_the_filter(server, options, expected):
    assert set(export(server, "--format", "folded", *options).splitlines()) == expected


def test_light_stacks_keep_their_weight_together_in_folded_text(box):
    waits = "".join(f"block 200us main;wait{number}\n" for number in range(50))
    synthesize(box, f"stream traits=states\nrun 10ms main\n{waits}")
    lines = export(box, "--format", "folded", "--metric", "wall").splitlines()
    assert sum(int(line.split()[1]) for line in lines if "wait" in line) == 10


BEFORE_AND_AFTER = """
stream segment=100ms
run 300ms main;parse
run 100ms main;same
run 100ms main;same
run 400ms main;emit
label before 0 400ms
label after 400ms 650ms
label after 650ms 900ms
"""


@pytest.mark.parametrize("options, expected", [
    (["--base", "before", "--per", "total"], "main;emit 0 400|main;parse 300 0|main;same 100 100"),
    (["--base", "before"], "main;emit 0 400|main;parse 600 0|main;same 200 100"),
    (["--base-experiment", "old.er", "--per", "total"], "main;emit 50 400|main;same 0 100"),
])
def test_a_comparison_is_folded_with_two_counts(box, options, expected):
    synthesize(box, BEFORE_AND_AFTER)
    synthesize(box, "stream period=10ms\nrun 50ms main;emit\nlabel after 0 1s", "old.er")
    assert export(box, "--format", "folded", "--include", "after", *options).splitlines() == \
        expected.split("|")


def test_a_comparison_is_drawn_in_red_and_blue(box):
    synthesize(box, BEFORE_AND_AFTER)
    box.run("hotspan", "shell", "test.er",
            input="include after\nexport svg diff.svg --base before --per total\n")
    frames = {frame.find("{*}text").text: (frame.find("{*}rect").get("fill"), frame.get("width"))
              for frame in ElementTree.parse(box.path / "diff.svg").getroot().findall("{*}svg")}
    assert frames["emit"] == ("rgb(255,100,100)", "44.44444%")
    assert frames["parse"] == ("rgb(100,100,255)", "33.33333%")
    assert frames["same"] == ("rgb(235,235,235)", "22.22222%")


def test_exports_count_another_metric_in_its_unit(box):
    synthesize(box, "run 5ms main\nmetric heap 4096 main;grow unit=bytes\n"
                    "metric heap 1024 main unit=bytes")

    def of_heap(name):
        return export(box, "--metric", "heap", "--format", name)
    assert of_heap("folded") == "main 1024\nmain;grow 4096\n"
    assert "80.00%, 4.00 KiB" in of_heap("svg")
    profile, = json.loads(of_heap("speedscope"))["profiles"]
    assert (profile["unit"], profile["weights"]) == ("bytes", [4096, 1024])
    assert [event["args"] for event in json.loads(of_heap("trace"))["traceEvents"]
            if event["cat"] == "sample"] == [{"heap": 4096}, {"heap": 1024}]


def test_speedscope_has_each_thread_in_time_order_and_the_labels(server):
    document = json.loads(export(server, "--format", "speedscope", "--metric", "wall"))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    main, helper, label = document["profiles"]
    assert (main["name"], helper["name"]) == ("server (100)", "helper (101)")
    assert [(names[stack[-1]], ns / 1e6) for stack, ns in zip(main["samples"], main["weights"])] \
        == [("memcpy", 30), ("fsync", 5), ("parse", 10), ("[kernel]", 2), ("idle", 20)]
    assert [(event["type"], names[event["frame"]], event["at"]) for event in label["events"]] \
        == [("O", "load", 0), ("C", "load", 45_000_000)]


def test_a_trace_has_labels_timers_and_samples_in_microseconds(server):
    document = json.loads(export(server, "--format", "trace"))
    events = document["traceEvents"]
    assert all({"ph", "name", "cat", "pid", "tid", "ts"} <= set(event) for event in events)

    def of(category):
        return [event for event in events if event["cat"] == category]
    begin, end = of("label")
    assert (begin["ph"], begin["ts"], end["ph"], end["ts"]) == ("b", 0, "e", 45000)
    assert (begin["id"], begin["name"]) == (end["id"], "load")
    assert [(timer["ph"], timer["tid"], timer["dur"]) for timer in of("timer")] == [
        ("X", 100, 45000)]
    assert [(delta["ph"], delta["args"]) for delta in of("delta")] == [("C", {"value": 512})]
    assert len(of("sample")) == 64

    path, frame = [], of("sample")[0]["sf"]
    while frame is not None:
        path.append(document["stackFrames"][frame]["name"])
        frame = document["stackFrames"][frame].get("parent")
    assert path == ["memcpy", "parse", "main"]


def test_a_filtered_trace_drops_what_lies_outside(server):
    events = json.loads(export(server, "--format", "trace", "--exclude", "load"))["traceEvents"]
    assert {event["cat"] for event in events} == {"__metadata", "delta", "sample"}
    assert sum(event["cat"] == "sample" for event in events) == 24


def test_the_flame_graph_is_as_wide_as_the_time(server):
    export(server, "--include", "load", "-o", "flame.svg")
    frames = ElementTree.parse(server.path / "flame.svg").getroot().findall("{*}svg")
    assert {frame.find("{*}text").text: float(frame.get("width")[:-1]) for frame in frames} == {
        "all": 100, "main": 100, "parse": 100, "memcpy": 75}


def test_pprof_is_gzipped_and_carries_the_labels(server):
    inside = gzip.decompress(export(server, "--format", "pprof", binary=True))
    outside = gzip.decompress(export(server, "--format", "pprof", "-f", "tid == 101", binary=True))
    assert b"memcpy" in inside and b"load" in inside
    assert b"deep" in outside and b"memcpy" not in outside and b"load" not in outside


def test_the_prompt_exports_under_its_filter(server):
    server.run("hotspan", "shell", "test.er", input="exclude load\nexport folded rest.txt\n")
    assert (server.path / "rest.txt").read_text() == \
        "main;idle 20\n[truncated];deep 4\n[kernel] 2\n"


@pytest.mark.parametrize("options, status, message", [
    ([], 2, "--format"),
    (["--format", "pprof", "--base", "load"], 2, "cannot hold a comparison"),
    (["--format", "svg", "--metric", "cycles"], 2, "only cpu, wall"),
    (["--format", "sgv"], 2, 'did you mean "svg"'),
    (["--format", "svg", "--include", "laod"], 1, 'did you mean "load"'),
    (["--format", "svg", "-f", "load &&"], 2, "column 8"),
])
def test_a_mistake_leaves_the_file_alone(server, options, status, message):
    kept = server.write("kept", "mine")
    result = server.run("hotspan", "export", "test.er", "-o", kept, *options, status=status)
    assert message in result.stderr
    assert kept.read_text() == "mine"


def test_a_failure_to_write_is_reported(server):
    result = server.run("hotspan", "export", "--format", "svg", "-o", "/dev/full", status=1)
    assert "No space left" in result.stderr
