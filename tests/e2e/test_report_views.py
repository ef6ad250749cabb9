"""The numbers in the views of `hotspan report`, on experiments whose truth is known."""

import pytest

from support.server_run import MS, SERVER_RUN, picked
from support.synthetic import LiveExperiment, synthesize


@pytest.fixture(scope="module", name="report")
def report_fixture(module_box):
    name = synthesize(module_box, SERVER_RUN)
    return lambda *options: module_box.report(name, *options)


def test_info_describes_the_experiment_and_the_selection(report):
    info = report("--include", "load")["info"]
    expected = {"samples": 42, "total_samples": 230, "lost": 0, "truncated": 0,
                "duration_ns": 200 * MS, "period_ns": MS, "sampler": "perf", "complete": True,
                "filter": "load", "command": "./server -p 80"}
    assert {key: info[key] for key in expected} == expected
    assert report()["info"]["truncated"] == 5


def test_functions_count_recursion_once_and_show_time_without_samples(report):
    assert picked(report()["rows"], "name", "object", "self_samples", "total_samples",
                  "self_ns")[:8] == [
        ("load_config", "server", 100, 100, 100 * MS),
        ("lookup", "server", 75, 75, 75 * MS),
        ("memcpy", "libc.so.6", 30, 30, 30 * MS),
        ("walk", "server", 20, 20, 20 * MS),
        ("[kernel]", "", 0, 0, 10 * MS),
        ("deep", "server", 5, 5, 5 * MS),
        ("main", "server", 0, 180, 0),
        ("init", "server", 0, 100, 0),
    ]


@pytest.mark.parametrize("view", ["functions", "lines", "tree", "objects"])
def test_self_time_adds_up_to_the_selection(report, view):
    rows = report("--view", view, "--exclude", "warmup")["rows"]
    assert sum(row["self_samples"] for row in rows) == 60
    assert sum(row["self_ns"] for row in rows) == 70 * MS


@pytest.mark.parametrize("options, samples, text", [
    (["--include", "warmup,load"], 212, "warmup || load"),
    (["--include", "warmup", "--include", "LOAD[1]"], 182, "warmup || LOAD[1]"),
    (["--include", "warmup,load", "--exclude", "request"], 170, "(warmup || load) && !request"),
    (["--exclude", "warmup, load"], 18, "!warmup && !load"),
    (["-f", "tid == 101 || tid == 200", "-f", "time in ..0.01"], 20,
     "(tid == 101 || tid == 200) && time in ..0.01"),
    (["--view", "threads", "-f", 'leaf ~ "look"'], 75, 'leaf ~ "look"'),
])
def test_includes_add_up_and_the_rest_narrow(report, options, samples, text):
    info = report(*options)["info"]
    assert (info["samples"], info["filter"]) == (samples, text)


@pytest.mark.parametrize("experiment, expression, note", [
    ("test.er", "rank == 0", "No ranks"), ("folded", "cpu < 2", "No CPU numbers"),
    ("test.er", "!load[3]", "load has 2"), ("test.er", "load[2..9] && cpu == 9", None)])
def test_a_term_that_asks_for_what_is_not_there_gets_a_note(box, experiment, expression, note):
    synthesize(box, SERVER_RUN)
    box.write("folded", "main;work 3\n")
    warnings = box.report(experiment, "-f", expression)["info"]["warnings"]
    found = [text for text in warnings if "the filter asks for" in text]
    assert [note in text for text in found] == ([True] if note else [])


def test_wall_time_adds_waiting_but_no_samples(report):
    rows = {row["name"]: row for row in report("--metric", "wall")["rows"]}
    assert picked([rows["fsync"], rows["serve"]], "self_ns", "total_ns", "total_samples") == [
        (30 * MS, 30 * MS, 0), (0, 90 * MS, 60)]


@pytest.mark.parametrize("view", ["functions", "tree", "objects"])
def test_waiting_with_no_stack_is_shown_as_unplaced(box, view):
    name = synthesize(box, "stream traits=states\nrun 10ms main\nblock 30ms")
    rows = box.report(name, "--view", view, "--metric", "wall")["rows"]
    assert picked(rows, "name", "self_ns")[0] == ("[unplaced]", 30 * MS)


@pytest.mark.parametrize("options, function, own, total", [
    (["--by", "thread"], "lookup", (10 * MS, 25 * MS, 45 * MS, 101), (10 * MS, 45 * MS, 101)),
    (["--by", "pid"], "main", (0, 0, 0, None), (20 * MS, 160 * MS, 100)),
    (["--by", "pid"], "walk", (0, 10 * MS, 20 * MS, 100), (0, 20 * MS, 100)),
    (["--by", "pid", "--metric", "wall"], "fsync", (0, 15 * MS, 30 * MS, 100), (0, 30 * MS, 100)),
])
def test_by_gives_the_lowest_mean_and_highest(report, options, function, own, total):
    rows = [row for row in report(*options)["rows"] if row["name"] == function]
    assert picked(rows, "min_ns", "mean_ns", "max_ns", "max_by") == [own]
    assert picked(rows, "total_min_ns", "total_max_ns", "total_max_by") == [total]


def test_ranks_with_one_pid_stay_apart(box):
    name = synthesize(box, "\n".join(f"stream rank={rank} host=node{rank}\nrun {ms}ms main;solve"
                                     for rank, ms in enumerate([10, 40, 10])))
    assert picked(box.report(name, "--by", "rank")["rows"], "name", "min_ns", "mean_ns", "max_ns",
                  "max_by")[0] == ("solve", 10 * MS, 20 * MS, 40 * MS, 1)
    late = box.report(name, "--by", "rank", "-f", "time in 0.01..0.04")["rows"]
    assert picked(late, "min_ns", "mean_ns", "max_ns")[0] == (0, 10 * MS, 30 * MS)
    assert picked(box.report(name, "--view", "threads")["rows"], "rank", "host", "samples") == [
        (1, "node1", 40), (0, "node0", 10), (2, "node2", 10)]
    assert picked(box.report(name, "--view", "info")["collectors"], "rank") == [(0,), (1,), (2,)]


@pytest.mark.parametrize("function, rows", [
    ("lookup", [("caller", "start_thread", 45), ("caller", "main", 20), ("caller", "serve", 10)]),
    ("serve", [("caller", "main", 60), ("callee", "parse", 30), ("callee", "walk", 20),
               ("callee", "lookup", 10)]),
    ("walk", [("caller", "serve", 20), ("caller", "walk", 20), ("callee", "walk", 20)]),
])
def test_callers_and_callees(report, function, rows):
    found = report("--view", "callers", "--function", function)["rows"]
    assert picked(found, "relation", "name", "samples") == rows


@pytest.mark.parametrize("typed, caller", [
    ("db::Table<int>::grow(int)", "ints"),
    ("db::Table::grow", "longs"),
    ("Table::grow", "longs"),
    ("grow", "plain"),
    ("grow@libz.so", "zipped"),
])
def test_a_function_is_found_by_the_names_that_people_type(box, typed, caller):
    name = synthesize(box, """
        run 1ms "ints;db::Table<int>::grow(int)"
        run 9ms "longs;db::Table<long>::grow(int)"
        run 3ms plain;grow
        run 2ms zipped;libz.so!grow""")
    assert box.report(name, "--view", "callers", "--function", typed)["rows"][0]["name"] == caller


def test_the_tree_top_down(report):
    rows = report("--view", "tree", "--include", "request")["rows"]
    assert picked(rows, "depth", "name", "self_samples", "total_samples") == [
        (0, "main", 0, 60), (1, "serve", 0, 60), (2, "parse", 0, 30), (3, "memcpy", 30, 30),
        (2, "walk", 0, 20), (3, "walk", 0, 20), (4, "walk", 20, 20), (2, "lookup", 10, 10),
        (0, "[kernel]", 0, 0)]


def test_the_tree_inverted_and_pruned(report):
    rows = report("--view", "tree", "--inverted", "--min-percent", "15")["rows"]
    assert picked(rows, "depth", "name", "total_samples") == [
        (0, "load_config", 100), (1, "init", 100), (2, "main", 100),
        (0, "lookup", 75), (1, "start_thread", 45)]


def test_objects(report):
    assert picked(report("--view", "objects")["rows"], "name", "self_samples", "total_samples") == [
        ("server", 200, 230), ("libc.so.6", 30, 30), ("[kernel]", 0, 0)]


def test_threads_and_processes(report):
    whole = report("--view", "threads")
    assert picked(whole["rows"], "name", "pid", "tid", "rank", "samples", "blocked_ns") == [
        ("server", 100, 100, None, 160, 30 * MS), ("worker", 100, 101, None, 50, 0),
        ("child", 200, 200, None, 20, 0)]
    assert picked(whole["processes"], "name", "threads", "samples") == [
        ("server", 2, 210), ("child", 1, 20)]
    assert picked(report("--view", "threads", "-f", "pid == 200")["rows"], "tid") == [(200,)]


def test_labels_obey_the_filter(report):
    rows = report("--view", "labels", "-f", "pid == 100")["rows"]
    assert picked(rows, "name", "comment", "samples", "duration_ns", "intervals") == [
        ("warmup", "cold caches", 150, 100 * MS, [{"start_ns": 0, "stop_ns": 100 * MS}]),
        ("load", "", 42, 70 * MS, [{"start_ns": 100 * MS, "stop_ns": 120 * MS},
                                   {"start_ns": 150 * MS, "stop_ns": 200 * MS}])]


def test_labels_that_overlap_are_open_confined_or_empty(box):
    name = synthesize(box, """
        run 300ms main
        thread 101
        run 300ms main
        label overlap 0.01 0.2
        label overlap 0.1 0.25
        label confined 0 0.1 tid=101
        label confined 0.05 0.2 tid=101
        label confined 0.15 0.25""")
    box.run("er_label", "-o", name, "-n", "open", "-t", "start=0.29")
    box.run("er_label", "-o", name, "-n", "empty", "-C", "to do")
    rows = box.report(name, "--view", "labels")["rows"]
    assert picked(rows, "name", "samples", "duration_ns") == [
        ("overlap", 480, 240 * MS), ("confined", 350, 250 * MS), ("open", 20, 10 * MS),
        ("empty", 0, 0)]
    assert rows[2]["intervals"] == [{"start_ns": 290 * MS, "stop_ns": None}]


def test_lines_and_inlined_functions_of_a_real_binary(box):
    source = box.write("tiny.c", "volatile int sink;\n"
                                 "static inline __attribute__((always_inline)) void bump(void)\n"
                                 "{ sink = 7; }\n"
                                 "void outer(void) { bump(); }\n"
                                 "int main(void) { return 0; }\n")
    box.run("gcc", "-O2", "-g", "-fcf-protection=none", source, "-o", "tiny")
    name = synthesize(box, "samples 30 ./tiny!main;./tiny!outer+1\nsamples 10 ./tiny!main")
    assert picked(box.report(name)["rows"], "name", "inlined", "self_samples", "total_samples") == [
        ("bump", True, 30, 30), ("main", False, 10, 40), ("outer", False, 0, 30)]
    assert picked(box.report(name, "--view", "lines")["rows"], "file", "line", "function",
                  "self_samples") == [(str(source), 3, "bump", 30), (str(source), 5, "main", 10)]
    assert "bump (inlined)" in box.run("hotspan", "report").stdout
    assert picked(box.report(name, "--view", "info")["binaries"], "name", "symbols") == [
        ("tiny", "dwarf")]

    (box.path / "tiny").unlink()
    result = box.run("hotspan", "report")
    assert "tiny (100% of the time) has no symbols" in result.stdout
    assert "[unknown in tiny]" in result.stdout


def test_overloads_and_file_local_namesakes_are_told_apart(box):
    box.write("a.c", "static __attribute__((used)) int step(void) { return 1; }\n")
    box.write("b.c", "static __attribute__((used)) int step(void) { return 2; }\n")
    box.write("c.cpp", "void f(int) {}\nvoid f(double) {}\nint main() {}\n")
    box.run("gcc", "-g", "a.c", "b.c", "c.cpp", "-o", "twins")
    symbols = [line.split() for line in box.run("nm", "-n", "twins").stdout.splitlines()]
    first, second = (words[0] for words in symbols if words[-1] == "step")
    name = synthesize(box, f"""
        samples 4 one;./twins!0x{first}
        samples 3 two;./twins!0x{second}
        samples 2 three;./twins!_Z1fi
        samples 1 four;./twins!_Z1fd""")
    text = box.run("hotspan", "report").stdout
    for shown, caller in [("step@a.c", "one"), ("step@b.c", "two"), ("f(int)", "three"),
                          ("f(double)", "four")]:
        assert f" {shown} " in text
        rows = box.report(name, "--view", "callers", "--function", shown)["rows"]
        assert picked(rows, "name") == [(caller,)]
    for typed, hottest in [("step", 4), ("step@twins", 4), ("f", 2)]:
        assert box.report(name, "--view", "callers", "--function", typed)["self_samples"] == hottest
    for typed, samples in [("step@b.c", 3), ("f(double)", 1)]:
        rows = box.report(name, "--view", "source", "--function", typed)["rows"]
        assert sum(row["self_samples"] for row in rows) == samples


def test_call_counts_appear_where_the_data_has_them(box):
    name = synthesize(box, """
        stream traits=flat,timeless
        count 9 parse
        calls 5 main;parse
        calls 2 retry;parse
        calls 70 parse;quick""")
    assert picked(box.report(name)["rows"], "name", "self_samples", "calls") == [
        ("parse", 9, 7), ("quick", 0, 70)]
    assert picked(box.report(name, "--view", "callers", "--function", "parse")["rows"], "relation",
                  "name", "calls") == [("caller", "main", 5), ("caller", "retry", 2),
                                       ("callee", "quick", 70)]


@pytest.mark.parametrize("sort, names", [
    ("total_samples", ["main", "load_config"]),
    ("total", ["main", "load_config"]),
    ("name", ["[kernel]", "[truncated]"]),
    ("-function", ["walk", "start_thread"]),
])
def test_sorting_comes_before_the_limit(report, sort, names):
    assert [row["name"] for row in report("--sort", sort, "--limit", "2")["rows"]] == names


def test_a_time_filter_over_segments_keeps_the_totals(box):
    name = synthesize(box, "stream segment=100ms\nrun 500ms main;early\nrun 500ms main;late")
    result = box.report(name, "-f", "time in 0.75..0.8")
    assert picked([result["info"]], "samples", "total_samples", "duration_ns") == [
        (50, 1000, 1000 * MS)]
    assert picked(result["rows"], "name") == [("late",), ("main",)]


def test_a_live_experiment_is_not_complete_and_a_killed_one_says_so(box):
    live = LiveExperiment(box, "run 10ms main")
    assert picked([box.report(live.name)["info"]], "samples", "complete", "recording") == [
        (10, False, True)]
    live.kill()
    result = box.run("hotspan", "report")
    assert "is incomplete" in result.stdout and "is incomplete" in result.stderr


def test_lines_keep_their_types_and_add_up_where_no_line_is_known(box):
    name = synthesize(box, "stream traits=states\nrun 3ms main\nblock 2ms")
    assert picked(box.report(name, "--view", "lines", "--metric", "wall")["rows"],
                  "file", "line", "function", "self_ns") == [
        ("", 0, "main", 3 * MS), ("", 0, "[unplaced]", 2 * MS)]


def test_a_binary_counts_once_on_a_stack_among_many_binaries(box):
    chain = ";".join(f"lib{number}.so!f" for number in range(150))
    name = synthesize(box, f"samples 3 {chain};{chain}\nsamples 2 lib70.so!f;lib6.so!f;lib70.so!g")
    totals = dict(picked(box.report(name, "--view", "objects")["rows"], "name", "total_samples"))
    assert totals == {f"lib{number}.so": 5 if number in (6, 70) else 3 for number in range(150)}
