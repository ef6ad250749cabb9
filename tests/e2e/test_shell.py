"""The commands of the prompt, run by `hotspan shell` from a pipe and on a terminal."""

import json
import subprocess

import pytest

from support.dialogue import Dialogue
from support.server_run import MS, SERVER_RUN, picked
from support.synthetic import LiveExperiment, synthesize

WARMUP = ("warmup", "cold caches", [(0, 100)])
LOAD = ("load", "", [(100, 120), (150, 200)])


@pytest.fixture(name="served")
def served_fixture(box):
    synthesize(box, SERVER_RUN)
    return box


def run_script(box, *lines, status=0):
    return box.run("hotspan", "shell", input="\n".join(lines), status=status)


def filter_after(box, *lines):
    info = json.loads(run_script(box, *lines, "threads --format json").stdout)["info"]
    return info["filter"], info["samples"]


def stored_labels(box, name="test.er"):
    """Each label's name, comment and intervals in milliseconds."""
    return [(row["name"], row["comment"],
             [(each["start_ns"] / MS, each["stop_ns"] and each["stop_ns"] / MS)
              for each in row["intervals"]])
            for row in box.report(name, "--view", "labels")["rows"]]


@pytest.mark.parametrize("command, options", [
    ("functions", []),
    ("callers serve --limit 2", ["--view", "callers", "--function", "serve", "--limit", "2"]),
    ("tree --inverted --format csv", ["--view", "tree", "--inverted", "--format", "csv"]),
    ("labels load", ["--view", "labels", "--label", "load"]),
    ("why request --slow 'slowest 3'", ["--view", "why", "--label", "request", "--slow",
                                        "slowest 3"]),
    ("diff warmup && tid == 100", ["--view", "diff", "--base", "warmup && tid == 100"]),
])
def test_a_views_name_prints_what_report_does(served, command, options):
    assert run_script(served, command).stdout == served.run("hotspan", "report", *options).stdout


@pytest.mark.parametrize("command, labels", [
    ("label spike 0.01 0:00.02 -C 'odd one'", [WARMUP, LOAD, ("spike", "odd one", [(10, 20)])]),
    ("label LOAD 0.11 0.16", [WARMUP, ("load", "", [(100, 120), (110, 160), (150, 200)])]),
    ("label tail -t start=0.19 -C one -C two", [WARMUP, LOAD, ("tail", "one two", [(190, None)])]),
    ("unlabel warmup", [LOAD]),
    ("unlabel load[1]", [WARMUP, ("load", "", [(150, 200)])]),
    ("relabel load busy", [WARMUP, ("busy", *LOAD[1:])]),
    ("comment load it's  \"slow\" 'here", [WARMUP, ("load", "it's  \"slow\" 'here", LOAD[2])]),
    ('comment load "in quotes"', [WARMUP, ("load", "in quotes", LOAD[2])]),
    ("comment warmup", [("warmup", "", WARMUP[2]), LOAD]),
    ("adjust load[2] 0.01 0.03", [WARMUP, ("load", "", [(10, 30), (100, 120)])]),
    ("adjust warmup 0.05 0.1", [("warmup", "cold caches", [(50, 100)]), LOAD]),
])
def test_a_label_edit_is_stored_undone_and_redone(served, command, labels):
    run_script(served, command, "undo")
    assert stored_labels(served) == [WARMUP, LOAD]
    run_script(served, command, "undo", "redo")
    assert stored_labels(served) == labels


@pytest.mark.parametrize("lines, expected", [
    (["include warmup", "include load"], ("warmup || load", 212)),
    (["include warmup load", "exclude request[slowest 10]"],
     ("(warmup || load) && !request[slowest 10]", 170)),
    (["exclude load", "include load"], ("load", 42)),
    (["include warmup", 'filter thread ~ "work" || pid == 200'],
     ('warmup && (thread ~ "work" || pid == 200)', 70)),
    (["filter 'load[2]'"], ("load[2]", 30)),
    (["include load", "filter tid == 100", "filter"], ("", 230)),
    (["include load", "filter", "undo"], ("load", 42)),
    (["include load", "exclude warmup", "undo", "undo", "redo"], ("load", 42)),
    (["include load", "label load 0.12 0.15"], ("load", 60)),
    (["include load", "label load 0.12 0.15", "undo"], ("load", 42)),
    (["include load[2]", "relabel load busy"], ("busy[2]", 30)),
    (["include load", "relabel load busy", "undo"], ("load", 42)),
    (['filter (LOAD[2] || "load"[2]) && !(thread ~ load)', "relabel load time"],
     ('("time"[2] || "time"[2]) && !(thread ~ load)', 30)),
    (["filter pid == 100", "include load", "unlabel load"], ("pid == 100", 210)),
    (["include load", "unlabel load", "undo"], ("load", 42)),
    (["# a comment", "", "  include load  \r"], ("load", 42)),
])
def test_the_filter_follows_commands_and_their_undoing(served, lines, expected):
    assert filter_after(served, *lines) == expected


def test_export_knows_the_home_folder_and_standard_output(served):
    expected = served.run("hotspan", "export", "--format", "folded").stdout
    result = run_script(served, "export folded ~/a.txt", "export folded -")
    assert result.stdout == (served.path / "a.txt").read_text() == expected
    assert not (served.path / "-").exists()


@pytest.mark.parametrize("typed", ['"parse request"', "'recv[0], all'", "timer:stack"])
def test_a_timer_with_an_awkward_name_can_be_included(box, typed):
    synthesize(box, """
        run 10ms main
        timer "parse request" 0 0.004
        timer "recv[0], all" 0 0.004
        timer stack 0 0.004""")
    assert filter_after(box, f"include {typed}")[1] == 4


@pytest.mark.parametrize("line, status, message", [
    ("functoins", 1, 'did you mean "functions"?'),
    ("include lod", 1, 'did you mean "load"?'),
    ("filter load &&", 2, "column"),
    ("label spike 2 1", 2, "line 2"),
    ("label spike 1:75 2", 2, "must be below 60"),
    ("label spike 1", 2, "write `label NAME START STOP` or"),
    ("label no-dashes 1 2", 2, "letters, digits"),
    ("label spike", 1, "the recording has ended"),
    ("unlabel load[3]", 1, "the label has 2"),
    ("adjust load 1 2", 2, "as in load[1]"),
    ("adjust load[1] 0 open", 1, "cannot be opened again"),
    ("relabel load WARMUP", 1, "warmup"),
    ("callers", 2, "write `callers FUNCTION`"),
    ("threads --inverted", 2, "does not apply to threads"),
    ("include 'load", 2, "a quote is not closed"),
    ("redo", 1, "nothing to redo"),
    ("flame", 1, "hotspan view"),
])
def test_a_failing_command_changes_nothing_and_fails_the_script(served, line, status, message):
    result = run_script(served, "exclude warmup", line, "threads --format json", status=status)
    assert result.stderr.startswith("hotspan shell: line 2: ") and message in result.stderr
    assert json.loads(result.stdout)["info"]["filter"] == "!warmup"
    assert stored_labels(served) == [WARMUP, LOAD]


def test_an_open_interval_can_be_moved_and_stay_open(served):
    run_script(served, "label tail -t start=0.19", "adjust tail 0.18 open")
    assert stored_labels(served)[2] == ("tail", "", [(180, None)])


def test_a_script_stops_when_its_output_cannot_be_written(served):
    script = "tree\nunlabel load"
    result = served.run("sh", "-c", "hotspan shell >/dev/full", input=script, status=1)
    assert result.stderr.endswith("cannot write to standard output: No space left on device\n")
    assert stored_labels(served) == [WARMUP, LOAD]


def test_a_new_step_ends_what_could_be_redone(served):
    result = run_script(served, "include load", "undo", "include warmup", "redo", status=1)
    assert "nothing to redo" in result.stderr


def test_quit_leaves_the_rest_unread(served):
    assert run_script(served, "quit", "nonsense").stderr == ""


def test_input_that_is_no_script_is_refused(served):
    assert "NUL" in served.run("hotspan", "shell", input="ELF\0\n", status=1).stderr


def test_a_read_only_experiment_is_shown_and_says_why_it_cannot_be_labelled(served):
    served.run("chmod", "-R", "a-w", "test.er")
    result = run_script(served, "label spike 0 0.1", "functions", status=1)
    assert "load_config" in result.stdout and "test.er" in result.stderr


def test_each_command_sees_new_data_and_labels_made_elsewhere(box):
    live = LiveExperiment(box, "run 10ms main;early")
    shell = box.start("hotspan", "shell", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                      encoding="utf-8")

    def hottest(commands=""):
        shell.stdin.write(f"{commands}\nfunctions --format csv --limit 1\n")
        shell.stdin.flush()
        shell.stdout.readline()
        return shell.stdout.readline().split(",")[0]

    assert hottest() == "early"
    live.add("run 30ms main;late")
    assert hottest() == "late"
    box.run("er_label", "-o", live.name, "-n", "first", "-t", "start=0", "-t", "stop=0.01")
    assert hottest("include first") == "early"
    box.run("er_label", "-o", live.name, "-n", "first", "--delete")
    assert hottest() == "late"
    shell.communicate()
    live.finish()


def test_a_bare_label_starts_and_stops_while_live(box):
    live = LiveExperiment(box, "run 10ms main")
    run_script(box, "label open", "label closed", "label closed")
    (_, _, [(_, no_stop)]), (_, _, [(start, stop)]) = stored_labels(box, live.name)
    assert no_stop is None and start < stop
    live.finish()


def test_pathmap_finds_source_that_has_moved(box):
    (box.path / "now").mkdir()
    box.write("now/moved.c", "int main(void) { return 42; }\n")
    box.run("gcc", "-g", f"-fdebug-prefix-map={box.path}/now=/build", box.path / "now/moved.c",
            "-o", "moved")
    synthesize(box, "samples 5 ./moved!main")
    assert "return 42" not in run_script(box, "source main").stdout
    assert "return 42" in run_script(box, "pathmap /build now", "source main").stdout
    rows = box.report("test.er", "--view", "source", "--function", "main", "--pathmap",
                      "/build=now")["rows"]
    assert picked(rows, "text") == [("int main(void) { return 42; }",)]


@pytest.mark.parametrize("keys, line", [
    ("excl\twar\t", "exclude warmup"),
    ("filter !lo\t&&req\t", "filter !load &&request"),
    ('include par\t', 'include "parse it"'),
    ('include "par\t', 'include "parse it"'),
    ("callers load_\t--met\tw\t", "callers load_config --metric wall"),
    ("callers reh\t", "callers rehash"),
    ("label x -t sto\t", "label x -t stop"),
    ("pathmap /build tes\t", "pathmap /build test.er/"),
    ("help rela\t", "help relabel"),
    ("\x14", "labels"),
])
def test_the_prompt_completes_and_obeys_inputrc(box, keys, line):
    synthesize(box, SERVER_RUN + 'timer "parse it" 0 0.01\nrun 1ms "Map<int>::rehash(int)"')
    box.write(".inputrc", '$if hotspan\n"\\C-t": "labels"\n$endif\n')
    with Dialogue(box, "hotspan", "shell") as terminal:
        terminal.expect("hotspan> ")
        terminal.send(keys + "\n")
        terminal.expect(r"\n(?s:.*)hotspan> ")
        terminal.send("\x04")
        terminal.finish()
    assert (box.path / ".local/state/hotspan/history").read_text().strip() == line


def test_the_prompt_survives_errors_and_ctrl_c_and_remembers(served):
    with Dialogue(served, "hotspan", "shell") as terminal:
        terminal.expect("hotspan> ")
        terminal.send("nonsense\n")
        terminal.expect('no command "nonsense"(?s:.*)hotspan> ')
        terminal.send("unlabel load")
        terminal.expect("unlabel load")
        terminal.send("\x03")
        terminal.expect("hotspan> ")
        terminal.send("include load\nquit\n")
        assert "filter: load (42 of 230 samples)" in terminal.finish()
    with Dialogue(served, "hotspan", "shell") as terminal:
        terminal.expect("hotspan> ")
        terminal.send("\x10\x10\nquit\n")
        assert "filter: load (42 of 230 samples)" in terminal.finish()
