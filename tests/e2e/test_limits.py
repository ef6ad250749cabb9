"""Each limit, and small files that claim much, under a cap on memory and CPU time."""

import json
import re
import subprocess

import pytest

from support.blocks import recursion
from support.synthetic import synthesize

# A sanitizer reserves terabytes of address space.
pytestmark = pytest.mark.unsanitized

CAPPED = ["prlimit", f"--as={512 << 20}", "--cpu=60", "hotspan"]
VIEWS = ["functions", "lines", "tree", "tree --inverted", "callers --function {}", "objects",
         "threads", "labels", "timers", "budget", "waits", "why --label req", "diff --base req",
         "info"]
UNKNOWN_TAG = 99
NOTHING_TO_SHOW = re.compile("needs waiting times")
EXPORTS = ["folded", "pprof", "speedscope", "trace", "svg"]


def capped_report(box, *arguments):
    return json.loads(box.run(*CAPPED, "report", *arguments, "--format", "json").stdout)


@pytest.mark.parametrize("filter_of, limit, message", [
    (lambda count: "(" * count + "tid > 0" + ")" * count, 200, "nest"),
    (lambda count: "||".join(["tid > 0"] * count), 2000, "terms"),
    (lambda count: "||".join(['leaf ~ "f"'] * count), 100, "regular expressions"),
    (lambda count: 'leaf ~ "' + "(" * count + "f" + ")" * count + '"', 100, "nests too deeply"),
], ids=["nesting", "terms", "expressions", "groups"])
def test_a_filter_works_at_its_limit_and_is_refused_past_it(box, filter_of, limit, message):
    experiment = synthesize(box, "run 5ms f")
    assert capped_report(box, experiment, "-f", filter_of(limit))["rows"][0]["self_samples"] == 5
    for count in limit + 1, limit * 5:
        assert message in box.run(*CAPPED, "report", "-f", filter_of(count), status=2).stderr


@pytest.mark.parametrize("text, message", [
    ("(" * 100_000, "nest"),
    ("!" * 100_000 + "tid > 0", "nest"),
    ('leaf ~ "((f{999}){999}){999}"', "too large"),
    (r'leaf ~ "(f*)*\1"', "back-references"),
], ids=["brackets", "negations", "repetitions", "references"])
def test_a_filter_that_would_cost_much_is_refused(box, text, message):
    experiment = synthesize(box, "run 5ms f")
    assert message in box.run(*CAPPED, "report", experiment, "-f", text, status=2).stderr


@pytest.mark.parametrize("rate", ["0", "25001", "9" * 30])
def test_a_rate_past_the_limit_is_refused(box, rate):
    assert "25" in box.run(*CAPPED, "record", "-F", rate, "touch", "ran", status=2).stderr
    assert not list(box.path.iterdir())


@pytest.mark.parametrize("depth, root", [(4096, "f4095"), (4097, "[truncated]"),
                                         (200_000, "[truncated]")])
def test_an_imported_stack_keeps_its_innermost_frames(box, depth, root):
    box.write("deep", ";".join(f"f{level}" for level in reversed(range(depth))) + " 1\n")
    frames = box.run(*CAPPED, "export", "deep", "--format", "folded").stdout.split()[0].split(";")
    assert frames[0] == root
    assert frames[-4096:] == [f"f{level}" for level in reversed(range(4096))]


def test_a_stored_stack_is_held_to_the_same_depth(box):
    box.write("deep", recursion("f", 1_000_000, [1_000_000]))
    frames = box.run(*CAPPED, "export", "deep", "--format", "folded").stdout.split()[0].split(";")
    assert frames[0] == "[truncated]" and len(frames) <= 4097


def test_a_block_just_within_the_limit_is_read(box):
    box.write("stream", recursion("f", 3, [3], {UNKNOWN_TAG: bytes((16 << 20) - 1000)}))
    assert capped_report(box, "stream")["rows"][0]["self_samples"] == 1


@pytest.mark.parametrize("filler_bytes, padded", [(16 << 20, True), (100_000, False)],
                         ids=["too large", "packed too well"])
def test_a_block_past_a_limit_counts_as_damaged(box, filler_bytes, padded):
    box.write("stream", recursion("f", 3, [3], {UNKNOWN_TAG: bytes(filler_bytes)}, padded=padded))
    assert "damaged" in box.run(*CAPPED, "report", "stream", status=1).stderr


@pytest.mark.parametrize("command", [["report"], ["import", "-o", "copy.er"]], ids=lambda c: c[0])
def test_a_stream_of_a_newer_version_is_refused_by_its_number(box, command):
    box.write("stream", recursion("f", 3, [3], version=7))
    assert "version 7" in box.run("hotspan", *command, "stream", status=1).stderr
    assert not (box.path / "copy.er").exists()


def test_a_newer_stream_inside_an_experiment_is_refused_too(box):
    experiment = synthesize(box, "run 5ms f")
    next((box.path / experiment).glob("streams/*/*.blocks")).write_bytes(
        recursion("f", 3, [3], version=7))
    assert "version 7" in box.run("hotspan", "report", experiment, status=1).stderr


def store(box, stream):
    box.run("hotspan", "import", "-", "-o", "test.er", input=stream, binary=True)


def label_many_times(box, count):
    box.run("er_label", "-o", "test.er", "-n", "req", "--import", "-",
            input="start,stop\n" + "".join(f"0,{1 + stop}\n" for stop in range(count)))


def a_century(box):
    synthesize(box, "stream traits=states segment=1000000:00:00\nbegin req\nrun 1ms f\n"
                    "block 900000:00:00 f\nrun 1ms f\nend req")


def a_trillion_samples(box):
    synthesize(box, "count 999999999999 main;f\nlabel req 0 1")


def samples_all_down_a_deep_stack(box):
    store(box, recursion("f", 1_000_000, range(1, 1_000_000, 500)))
    label_many_times(box, 2)


def a_long_name_in_every_frame(box):
    name = "f" * 65_535
    store(box, recursion(name, 4000, [3999, 4000]))
    label_many_times(box, 2)
    return name


def overlapping_intervals_over_many_threads(box):
    synthesize(box, "stream traits=states\n" + "".join(
        f"thread {tid}\nrun 1ms f\nblock 1ms f\n" for tid in range(100, 2100)))
    label_many_times(box, 2000)


def timers_open_all_at_once(box):
    names = ["req", *(f"t{number}" for number in range(5000))]
    synthesize(box, "".join(f"begin {name}\nrun 1us f\n" for name in names) +
               "".join(f"end {name}\n" for name in reversed(names)))


@pytest.mark.parametrize("make", [
    a_century, a_trillion_samples, samples_all_down_a_deep_stack,
    overlapping_intervals_over_many_threads, timers_open_all_at_once,
    pytest.param(a_long_name_in_every_frame, marks=pytest.mark.extended),
])
def test_a_small_experiment_cannot_claim_gigabytes(box, make):
    function = make(box) or "f"
    assert sum(path.stat().st_size for path in box.path.rglob("*") if path.is_file()) < 200_000
    commands = [["report", "--view", *view.format(function).split(), "--format", form]
                for view in VIEWS for form in ("text", "json")]
    commands += [["export", "--format", form] for form in EXPORTS] + [["snapshot", "-o", "copy.er"]]
    failures = {}
    for command in commands:
        result = box.run(*CAPPED, *command, "test.er", stdout=subprocess.DEVNULL, status=None)
        if result.returncode and not NOTHING_TO_SHOW.search(result.stderr):
            failures[" ".join(command)] = (result.returncode, result.stderr[-100:])
    assert not failures


def test_centuries_of_waiting_do_not_wrap_around(box):
    synthesize(box, "stream traits=states segment=1200000:00:00\n" + "".join(
        f"thread {tid}\nblock 1200000:00:00 f\n" for tid in (100, 101, 102)))
    assert capped_report(box, "--view", "threads")["processes"][0]["blocked_ns"] == 2**63 - 1
