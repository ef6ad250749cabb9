"""How `hotspan report` looks, what it owns up to, and how it fails."""

import csv
import io
import json
import os
import re
import signal
import subprocess

import pytest

from support.dialogue import Dialogue
from support.server_run import SERVER_RUN
from support.synthetic import synthesize

VIEWS = [["functions"], ["functions", "--by", "thread"], ["lines"], ["tree"], ["objects"],
         ["callers", "--function", "main"], ["threads"], ["labels"], ["timers"], ["budget"],
         ["waits"], ["info"], ["diff", "--base", "time in ..0.005"]]
LONG_NAME = "ns::Table<" + "std::pair<int, long>, " * 100 + "int>::rehash(int)"
CONTROLS = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202e]")
HOSTILE = r'''
stream command="app\x1b]0;title\x07" host="h\x9b2J" traits=states
thread 100 "=cmd|'/c calc'!A1"
note "a\x1b[31m note"
begin "@SUM(1)\x1b[2J"
run 5ms "main;bad\xff\xc3(\"x\",\n\x1b[2J"
run 4ms "main;-2+3"
block 1ms "main;+wait\x1b[2J"
end "@SUM(1)\x1b[2J"
label hostile 0 0.001 comment=" =1+1,\"two\"\nlines\x1b[2J\xe2\x80\xae"
'''


@pytest.fixture(scope="module", name="served")
def served_fixture(module_box):
    synthesize(module_box, HOSTILE, "hostile.er")
    synthesize(module_box, SERVER_RUN + f'run 9ms "main;{LONG_NAME}"', "long.er")
    synthesize(module_box, "stream traits=flat,timeless\ncount 5 main", "flat.er")
    synthesize(module_box, SERVER_RUN)
    return module_box


def text_of(box, *options, **env):
    return box.run("hotspan", "report", *options, env=env).stdout


def test_the_text_of_a_filtered_report(served):
    assert text_of(served, "test.er", "--include", "warmup", "--limit", "3", COLUMNS="80") == """\
test.er  ./server -p 80  200 ms, 170 of 230 samples
filter: warmup
note: Stacks that stop short of their root: 5 (2.9%); see [truncated].
note: With only 170 samples, percentages are rough (within 8 points). For more,
      record with a higher -F or with --repeat.

 self  total     time              function     object
58.8%  58.8%   100 ms  █████▉      load_config  server
38.2%  38.2%  65.0 ms  ███▉        lookup       server
 2.9%   2.9%  5.00 ms  ▎           deep         server
4 more; --limit 0 lists them all.
"""


def test_text_lists_the_intervals_of_labels(served):
    assert text_of(served, "test.er", "--view", "labels").endswith("""
label   intervals  start      stop          time  samples  share  comment
warmup          1  00:00      00:00.100   100 ms      170  70.8%  cold caches
load            2  00:00.100  00:00.200  70.0 ms       42  20.4%
  [1]              00:00.100  00:00.120  20.0 ms       12   5.8%
  [2]              00:00.150  00:00.200  50.0 ms       30  14.6%
""")


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_text_fits_the_width_and_is_ascii_outside_utf8(served, view):
    for columns, locale in (40, "C"), (80, "C.UTF-8"):
        text = text_of(served, "long.er", "--view", *view, COLUMNS=str(columns), LANG=locale)
        assert max(len(line) for line in text.splitlines()) <= columns
        assert text.isascii() or locale != "C"


@pytest.mark.parametrize("view, titles", [("labels", "label start time samples"),
                                          ("timers", "name count sum p50 p99")])
def test_a_narrow_table_keeps_its_numbers(served, view, titles):
    lines = text_of(served, "test.er", "--view", view, COLUMNS="40").splitlines()
    assert titles in [" ".join(line.split()) for line in lines]


def test_a_long_name_is_shortened_to_a_width_and_whole_in_a_pipe(served):
    assert " ns::Table<…>::rehash(int) " in text_of(served, "long.er", COLUMNS="80")
    lines = text_of(served, "long.er").splitlines()
    assert [LONG_NAME in line for line in lines if len(line) > 200] == [True]


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False),
                                           ({"TERM": "dumb"}, False)])
def test_colour_and_width_come_from_a_terminal(served, env, coloured):
    with Dialogue(served, "hotspan", "report", "long.er", columns=60, env=env) as terminal:
        text = terminal.finish()
    assert ("\033[1m" in text) == coloured
    assert max(len(line) for line in re.sub(r"\033\[\w*[mK]|\r.*\r", "", text).split("\n")) <= 60


def test_a_terminal_gets_a_screenful_unless_asked_for_more(box):
    synthesize(box, "\n".join(f"run 1ms f{number}" for number in range(50)))
    with Dialogue(box, "hotspan", "report") as terminal:
        assert "20 more; --limit 0" in terminal.finish()
    with Dialogue(box, "hotspan", "report", "--limit", "0") as terminal:
        assert len(re.findall(r" f\d+ ", terminal.finish())) == 50


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_text_stays_text_in_every_format(served, view):
    printed = {}
    for form in "text", "csv", "json":
        result = served.run("hotspan", "report", "hostile.er", "--view", *view, "--format", form,
                            binary=True)
        printed[form] = result.stdout.decode()
        assert not CONTROLS.search(printed[form] + result.stderr.decode())
    rows = json.loads(printed["json"])["rows"]
    table = list(csv.reader(io.StringIO(printed["csv"])))
    assert [list(row) for row in rows] == [table[0]] * (len(table) - 1)
    for field in sum(table, []):
        assert not re.match(r"\s*[=+@-]", field) or re.fullmatch(r"-[\d.e+-]+", field)


def test_csv_and_json_keep_what_they_safely_can(served):
    assert text_of(served, "hostile.er", "--view", "labels", "--format", "csv") == (
        "name,duration_ns,samples,cpu_ns,comment,intervals\n"
        'hostile,1000000,1,1000000,"\' =1+1,""two""\nlines\\x1b[2J\\u202e",0..1000000\n')
    assert served.report("hostile.er")["rows"][0]["name"] == 'bad\ufffd\ufffd("x",\n\x1b[2J'


@pytest.mark.parametrize("line, warning", [
    ("lost samples 1200", "Samples lost because the collector fell behind: 1,200"),
    ("lost processes 2", "Processes missed: 2"),
    ("lost events 3", "dropped, as when they come too fast: 3"),
    ("lost states 4", "Thread switches lost: 4"),
    ('note "rank 3 ran unrecorded"', "rank 3 ran unrecorded"),
    ("finish cut_short", "is incomplete"),
])
def test_what_is_missing_is_owned_up_to_in_every_format(box, line, warning):
    synthesize(box, f"run 1s main\n{line}")
    assert warning in text_of(box)
    assert warning in box.run("hotspan", "report", "--format", "csv").stderr
    result = box.run("hotspan", "report", "--format", "json")
    assert warning in result.stderr
    assert any(warning in text for text in json.loads(result.stdout)["info"]["warnings"])


def test_a_sound_experiment_has_no_notes(box):
    assert box.report(synthesize(box, "run 1s main"))["info"]["warnings"] == []


def test_a_flight_recording_says_that_old_data_is_gone(box):
    synthesize(box, "stream traits=rolling\nrun 1s main")
    assert "Recorded with --keep" in text_of(box)


def test_stack_terms_draw_a_notice_where_events_are_counted(served):
    options = ["test.er", "-f", 'stack ~ "parse"']
    assert "do not apply to timer" in text_of(served, *options, "--view", "timers")
    assert "do not apply to timer" not in text_of(served, *options)


@pytest.mark.parametrize("description, options, reason", [
    ("stream traits=states\nblock 1s main", [], "used too little CPU time"),
    ("run 1s main", ["-f", "time in 5..6"], "covers none of the experiment, which runs from 00:00 "
                                            "to 00:01"),
    ("run 1s main\nblock 2s\nrun 1s main", ["-f", "time in 1.5..2"], "none fell in the 500 ms"),
    ("stream traits=states\nrun 1s main\nblock 2s\nrun 1s main", ["-f", "time in 1.5..2"],
     "none fell in the 500 ms"),
    ("stream traits=states\nat 2s\nrun 1s main", ["-f", "time in ..1"], "no thread was recorded"),
    ("run 1s main", ["-f", 'leaf ~ "other"'], "none of the 1,000 passes the filter"),
    ("run 1s main", ["--view", "labels"], "No labels yet"),
])
def test_an_empty_view_says_why(box, description, options, reason):
    result = box.report(synthesize(box, description), *options)
    assert result["rows"] == [] and reason in result["why_empty"]
    assert reason in text_of(box, *options)


@pytest.mark.parametrize("words, status, message", [
    ("test.er --view functoins", 2, 'did you mean "functions"?'),
    ("test.er --format xml", 2, "not one of text|csv|json"),
    ("test.er --limit -1", 2, "--limit: -1 is out of range"),
    ("test.er --sort self_sample", 2, 'did you mean "self_samples"?'),
    ("test.er --min-percent 101", 2, "not a percentage"),
    ("test.er --incude load", 2, "did you mean --include?"),
    ("test.er --include load,", 2, "a name is missing"),
    ("test.er --pathmap /build", 2, "FROM=TO"),
    ("test.er --view callers", 2, "--function"),
    ("test.er long.er", 2, "one experiment at a time"),
    ("test.er --include warmup -f load)||(load", 2, "column 5"),
    ("missing.er -f load&&", 2, "column"),
    ("missing.er", 1, "missing.er"),
    ("test.er --exclude warmpu", 1, 'did you mean "warmup"?'),
    ("test.er --view callers --function lokup", 1, 'did you mean "lookup"?'),
    ("test.er --by rank", 1, "has no ranks"),
    ("test.er --view diff --base-experiment gone.er", 1, "--base-experiment: "),
    ("flat.er --view tree", 1, "needs call stacks"),
    ("flat.er --view callers --function main", 1, "needs call stacks or call counts"),
    ("flat.er --metric wall", 1, "--metric wall needs waiting times"),
])
def test_a_failure_has_a_cause_a_status_and_no_output(served, words, status, message):
    result = served.run("hotspan", "report", *words.split(), status=status)
    assert result.stdout == ""
    assert result.stderr.startswith("hotspan report: ") and message in result.stderr


def test_an_option_of_another_view_draws_a_warning(served):
    assert "--inverted has no effect" in served.run("hotspan", "report", "--inverted").stderr


@pytest.mark.parametrize("redirection, cause", [(">/dev/full", "No space left"),
                                                (">&-", "Bad file descriptor")])
def test_output_that_cannot_be_written_is_a_failure(served, redirection, cause):
    for words in "report long.er --view tree", "report test.er --limit 1", "--help":
        result = served.run("sh", "-c", f"hotspan {words} {redirection}", status=1)
        assert f"cannot write to standard output: {cause}" in result.stderr


@pytest.mark.parametrize("ignored, status", [(False, -signal.SIGPIPE), (True, 0)])
def test_a_reader_that_has_left_ends_the_report_quietly(served, ignored, status):
    reading, writing = os.pipe()
    os.close(reading)
    result = served.run("hotspan", "report", "test.er", stdout=writing, stderr=subprocess.PIPE,
                        restore_signals=not ignored, status=status)
    os.close(writing)
    assert result.stderr == ""


@pytest.mark.parametrize("env", [{}, {"COLUMNS": "80"}], ids=["pipe", "80 columns"])
def test_a_tree_of_short_names_is_indented_where_there_is_room(box, env):
    synthesize(box, "samples 400 a;b;c;d;e;f;g")
    rows = text_of(box, "--view", "tree", **env).splitlines()[-7:]
    assert [len(row) - len(rows[0]) for row in rows] == [0, 2, 4, 6, 8, 10, 12]


def test_functions_sorted_by_total_show_their_total_time(box):
    synthesize(box, "samples 300 main;a\nsamples 100 main;b")
    assert re.search(r"100.0% +400 ms .* main", text_of(box, "--sort", "total", "--limit", "1"))


@pytest.mark.parametrize("options, lack", [
    ("--view lines", "the lines view needs source lines"),
    ("--view objects", "the objects view needs binaries"),
    ("--view threads", "the threads view needs process and thread ids"),
    ("--by pid", "--by needs process and thread ids"),
    ("--view timers", "the timers view needs times"),
    ("--view waits", "the waits view needs times"),
    ("--metric wall", "--metric wall needs waiting times"),
])
def test_a_view_that_folded_stacks_cannot_support_says_so(box, options, lack):
    box.write("stacks", "main;work 5\n")
    result = box.run("hotspan", "report", "stacks", *options.split(), status=1)
    assert result.stdout == "" and f"{lack}, and stacks has none" in result.stderr


def test_an_empty_view_of_data_without_times_speaks_of_none(box):
    box.write("stacks", "main;work 5\n")
    assert box.report("stacks", "-f", "pid == 1")["why_empty"] == (
        "No samples: none of the 5 passes the filter.")


@pytest.mark.perf_event
def test_a_recording_that_was_paused_throughout_says_so(box):
    box.run("hotspan", "record", "--paused", "--toggle-signal", "USR1", "--", "true")
    assert "the recording was paused" in text_of(box)
