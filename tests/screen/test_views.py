"""Every view, as the whole screen that it makes."""

import re

import pytest

from experiments import SERVER
from support.sandbox import SOURCE
from support.synthetic import synthesize


def test_digits_and_tab_go_through_the_views(view):
    screen = view()
    screen.expect("functions")
    for key, name in [("2", "tree"), ("Tab", "flame"), ("5", "timeline"), ("Tab", "labels"),
                      ("8", "threads"), ("BTab", "timers"), ("1", "functions"),
                      ("BTab", "why_menu"), ("q", "functions")]:
        screen.press(key)
        screen.expect(name)


def test_each_view_is_a_command_too(view):
    screen = view()
    for line, name in [("tree", "tree"), ("flame", "flame"), ("timeline", "timeline"),
                       ("labels", "labels"), ("timers", "timers"), ("threads", "threads"),
                       ("functions", "functions"), ("callers memcpy", "callers"),
                       ("lines", "lines"), ("objects", "objects"), ("budget", "budget"),
                       ("waits", "waits"), ("why request", "why"), ("info", "info"),
                       ("functions --by thread", "functions_by_thread")]:
        screen.command(line)
        screen.expect(name)


def test_the_menu_reaches_views_that_have_no_digit(view):
    screen = view()
    screen.press("v")
    screen.expect("views_menu")
    screen.type("/budget\r\r")
    screen.expect("budget")


def test_enter_walks_through_callers_and_q_walks_back(view):
    screen = view()
    screen.press("Enter")
    screen.wait("Callers of hash_lookup")
    screen.press("Enter")
    screen.wait("Callers of handle", re.compile(r"caller .* serve"),
                re.compile(r"callee .* rehash"))
    screen.press("q")
    screen.wait("Callers of hash_lookup")
    screen.press("q")
    screen.expect("functions")


def test_the_cursor_keeps_its_function_through_sorting(view):
    screen = view()
    screen.press("j", "s")
    screen.expect("functions_by_total")
    screen.chosen("strtod")
    screen.press("S")
    screen.wait("total▴")
    screen.chosen("strtod")


def test_search_moves_as_one_types(view):
    screen = view()
    screen.type("/par")
    screen.wait("/par")
    screen.chosen("se_request")
    screen.press("Enter", "n")
    screen.chosen("se_file")
    screen.press("N")
    screen.chosen("se_request")
    screen.type("/Parse\r")
    screen.wait('Nothing here matches "Parse"')


def test_long_lists_scroll_by_rows_pages_and_ends(view):
    screen = view("".join(f"run {200 - n}ms f{n:02}\n" for n in range(100)))
    for key, name in [("j", "f01"), ("NPage", "f16"), ("C-d", "f24"), ("G", "f99"), ("k", "f98"),
                      ("PPage", "f83"), ("g", "f00")]:
        screen.press(key)
        screen.chosen(name)


def test_the_tree_opens_its_hottest_path_and_inverts(view):
    screen = view()
    screen.press("2", "H")
    screen.expect("tree_hottest")
    screen.chosen("hash_lookup")
    screen.press("Left", "Left")
    screen.wait("▸ handle", without=["hash_lookup"])
    screen.type("/merge\r")
    screen.wait("▾ compact", "merge_runs")
    screen.press("I", "j", "j", "j", "Enter")
    screen.expect("tree_inverted")


def test_a_key_folds_recursion_in_the_flame_graph_and_the_tree(view):
    screen = view("run 1s main;expr;term;expr;number")
    screen.press("3")
    screen.wait("term", "number")
    screen.press("r")
    screen.wait("recursion folded", "number", without=["term"])
    screen.press("2", "H")
    screen.wait("Call tree", "number", without=["term"])
    screen.press("r", "H")
    screen.wait("term", without=["recursion folded"])


def test_a_deep_tree_slides_to_keep_the_chosen_name_readable(view):
    screen = view("run 1s " + ";".join(f"level_{n}" for n in range(300)))
    screen.press("2", "H")
    screen.chosen("level_299")


def test_the_flame_graph_moves_zooms_and_searches(view):
    screen = view()
    screen.press("3", "Down", "Down", "Right")
    screen.wait(re.compile(r"28.9%  2.00 s .* load_config"))
    screen.press("Left", "Enter")
    screen.expect("flame_zoomed")
    screen.press("q")
    screen.wait("load_config")
    screen.type("/memcpy\r")
    screen.wait("10.1% matches  5.8%")
    screen.press("n")
    screen.wait("10.1% matches  4.3%")


def test_flame_colours_go_by_binary_and_survive_a_filter(view):
    def colour(name):
        pattern = re.compile(r"/(\d+)}[^{]*▏" + name)
        return pattern.search(screen.wait(pattern, coloured=True))[1]

    screen = view()
    screen.press("3")
    before = colour("strtod")
    assert colour("hash_lookup") in ("208", "214", "215") and before not in ("208", "214", "215")
    screen.command("include warmup")
    screen.wait("filter: warmup", without=["hash_lookup"])
    assert colour("strtod") == before


def test_a_frame_too_thin_to_see_is_zoomed_to_when_found(view):
    screen = view("run 5s main;big\nrun 2ms main;small;tiny")
    screen.press("3")
    screen.wait("▏big", without=["tiny"])
    screen.type("/tiny\r")
    screen.wait("▏small", "▏tiny")


def test_wall_time_counts_waiting(view):
    screen = view()
    screen.press("w")
    screen.expect("functions_wall")
    screen.press("3")
    screen.wait("Flame graph by wall time", "epoll_wait")
    screen.press("w")
    screen.wait("Flame graph by CPU time", without=["epoll_wait"])


def test_threads_objects_and_functions_narrow_the_filter(view):
    screen = view()
    screen.press("8", "j", "Enter")
    screen.wait("filter: tid == 101", "1,000 of 6,920", "merge_runs", without=["hash_lookup"])
    screen.press("c")
    screen.command("objects")
    screen.type("/libc\rx")
    screen.wait("filter: !(object ~", "68%")
    screen.press("c", "1", "i")
    screen.wait('filter: stack ~ "^hash_lookup$"', "35%")
    screen.press("i")
    screen.wait("The filter is cleared", without=["filter:"])


def test_the_slowest_instance_of_a_timer_is_one_key_away(view):
    screen = view()
    screen.press("7", "W")
    screen.expect("timeline_slowest")
    screen.press("q", "Enter")
    screen.expect("timer_instances")
    screen.press("j", "i")
    screen.wait("filter: request[20]", "34 of 6,920")


def test_why_leads_to_the_call_path_and_the_worst_interval(view):
    screen = view()
    screen.press("7", "y")
    screen.expect("why")
    screen.press("Enter")
    screen.expect("why_path")
    screen.press("Enter")
    screen.wait("Callers of fsync", "wall time", "save_page")
    screen.press("q", "q", "W")
    screen.wait(re.compile(r"request\[\d+0\]: 64.0 ms from"))


def test_a_secondary_table_opens_to_be_chosen_in(view):
    screen = view()
    screen.command("budget")
    screen.press("p", "i")
    screen.wait("In each label and timer ─", "filter: warmup")


def test_a_diff_is_a_table_and_a_red_and_blue_flame_graph(view):
    screen = view(arguments="test.er --include load")
    screen.press("6", "D")
    screen.expect("diff")
    screen.press("F")
    screen.expect("diff_flame")
    screen.wait("{16/69}▏-load_config", "{16/203}▏+serve", coloured=True)


def test_a_diff_against_another_experiment(box, view):
    synthesize(box, SERVER.replace("run 700ms", "run 200ms"), "before.er")
    screen = view()
    screen.command("diff --base-experiment before.er")
    screen.wait(re.compile(r"\+500 ms .* merge_runs"))
    screen.press("F")
    screen.wait("▏+worker", "▏main")
    screen.command("export folded diff.txt")
    screen.wait("wrote diff.txt with the comparison")
    assert re.search(r";merge_runs 200 700$", (box.path / "diff.txt").read_text(), re.M)


@pytest.mark.perf_event
def test_planted_page_faults_show_within_a_tenth(box, view):
    box.run("hotspan", "record", "-o", "test.er", "-e", "page-faults", "--",
            box.compile("faults.c"), 20_000)
    screen = view(None)
    screen.press("w", "w")
    screen.wait("Functions by page-faults", "touch_few")
    shown = re.search(r"% +([\d,]+) .* touch_many", screen.text())[1]
    assert int(shown.replace(",", "")) == pytest.approx(20_000, rel=0.1)


def test_w_goes_through_the_metrics_and_every_page_counts_the_chosen_one(box, view):
    screen = view("stream traits=states\nrun 9ms main;work\nrun 9ms ~main;guessed\n"
                  "metric heap 3145728 main;grow unit=bytes\nrun 1ms main")
    screen.press("2")
    screen.wait(re.compile(r"~47.4% .* guessed"), re.compile(r" 47.4% .* work"))
    screen.press("w", "w")
    screen.wait("Call tree by heap", re.compile(r"3.00 MiB .* grow"), without=["work"])
    screen.press("3")
    screen.wait("Flame graph by heap", "100.0%  3.00 MiB")
    screen.command("export folded heap.txt")
    screen.wait("wrote heap.txt")
    assert (box.path / "heap.txt").read_text() == "main;grow 3145728\n"
    screen.command("functions --metric cpu")
    screen.wait("Functions by CPU time", "work")


@pytest.mark.parametrize("description, keys, reason", [
    (SERVER, ':filter stack ~ "nothing"\r', "The filter"),
    (SERVER, ':filter stack ~ "nothing"\r2', "The filter"),
    (SERVER, ':filter stack ~ "nothing"\r3', "The filter"),
    ("run 1s main", "6", "er_label"),
    ("run 1s main", "7", "libhotspan"),
    ("run 1s main", "9", "needs a label"),
    ("run 1s main", "w", "no waiting time"),
    ("stream traits=timeless\ncount 5 main", "5", "no times"),
    ("stream traits=flat\nrun 1s main", "3", "needs call stacks"),
    ("finish 1", "4", "no function to show"),
], ids=range(10))
def test_an_empty_view_says_why(view, description, keys, reason):
    screen = view(description)
    screen.type(keys)
    screen.wait(re.compile(reason.replace(" ", r"\s"), re.IGNORECASE))


def test_the_title_owns_up_to_lost_samples(view):
    screen = view("run 1s main\nlost samples 312")
    screen.wait(re.compile(r"Functions by CPU time ─+ ! .*312 lost"))
    screen.press("!")
    screen.wait(re.compile(r"lost +312"))


def test_the_title_has_only_the_first_clause_of_a_long_note(view):
    screen = view('run 1s main\nnote "locked memory is short, so stacks are cut; raise the limit"')
    screen.wait(re.compile(r"Functions by CPU time ─+ ! locked memory is short$", re.M))
    screen.press("!")
    screen.wait("raise the limit")


def test_the_manual_has_every_key_and_command_of_the_help(view):
    screen = view(height=200)
    screen.press("?")
    keys, commands = screen.wait("Everywhere", "Commands:").split("Views:\n")
    manual = (SOURCE / "man" / "hotspan-view.1").read_text().replace("\\&", "")
    documented = {word for line in manual.splitlines() if line.startswith(".It ")
                  for word in line.split()}
    rows = keys[keys.index("Everywhere"):].splitlines()
    shown = {key for row in rows if row.startswith("  ") for key in row[:22].split()}
    assert len(shown) > 60 and shown <= documented
    names = set(re.findall(r"^  ([a-z]+)\b", commands, re.MULTILINE))
    assert len(names) > 25 and names <= set(manual.split())


def test_another_profilers_file_opens_and_says_that_it_cannot_be_labelled(box, view):
    box.write("stacks.folded", "main;parse 30\nmain;send 10\n")
    screen = view(None, "stacks.folded")
    screen.wait(re.compile(r"75.0% .* parse"), without=["cpu  "])
    screen.command("label first 0 1")
    screen.wait("import", without=[":label"])
