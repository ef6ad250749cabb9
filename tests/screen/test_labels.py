"""Making, editing and filtering by labels, at the prompt, in their view and on the timeline."""

import re

from experiments import SERVER
from support.synthetic import synthesize


def stored(box):
    """Each label's intervals in seconds, as another program finds them."""
    return {row["name"]: [(each["start_ns"] / 1e9, each["stop_ns"] and each["stop_ns"] / 1e9)
                          for each in row["intervals"]]
            for row in box.report("test.er", "--view", "labels")["rows"]}


def test_a_label_made_at_the_prompt_and_included_changes_the_list(box, view):
    screen = view()
    screen.wait("strtod")
    screen.command("label spike 7 8")
    screen.wait("labelled 00:07 to 00:08 as spike")
    assert stored(box)["spike"] == [(7, 8)]
    screen.command("include spike")
    screen.wait("filter: spike", without=["strtod"])
    screen.press("C-l")
    screen.expect("functions_in_spike")


def test_editing_commands_are_stored_at_once_and_undone(box, view):
    screen = view()
    screen.press("6")
    for line in ["relabel load busy", "comment busy fifty clients", "adjust busy[1] 2.5 4",
                 "unlabel busy[2]", "unlabel warmup", "label tail -t start=11 -C open"]:
        screen.command(line)
    screen.expect("labels_edited")
    assert stored(box) == {"busy": [(2.5, 4)], "tail": [(11, None)]}
    screen.type("uuuuu:undo\r")
    screen.wait("warmup", re.compile(r"^load", re.MULTILINE), without=["busy  "])
    assert stored(box) == {"warmup": [(0, 2)], "load": [(3, 6), (9, 11.5)]}
    screen.type("U:redo\r")
    screen.wait("fifty clients")


def test_filter_commands_add_up_and_clear(view):
    screen = view(width=120)
    for line, header in [("include load", "2,156 of 6,920 samples (31%)  filter: load"),
                         ("include warmup", "4,156 of 6,920 samples (60%)"),
                         ("exclude lookup", "2,660 of 6,920"),
                         ('filter object ~ "libc"', "1,720 of 6,920"),
                         ("undo", "2,660 of 6,920"),
                         ("filter", "12.0 s  6,920 samples")]:
        screen.command(line)
        screen.wait(header)


def test_single_keys_include_exclude_and_clear(view):
    screen = view()
    screen.press("6", "x", "j", "i")
    screen.expect("labels_filtered")
    screen.press("i")
    screen.wait("filter: !warmup")
    screen.press("c")
    screen.wait("12.0 s  6,920 samples", without=["filter:", "-warmup"])


def test_keys_rename_comment_and_delete(box, view):
    screen = view()
    screen.type("6rstart\r")
    screen.wait("renamed warmup to start")
    screen.press("e")
    screen.wait(':comment start "reading the configuration"')
    screen.press("C-w", "C-w", "C-w")
    screen.type("cold\r")
    screen.wait("cold", without=["reading"])
    screen.type("/load\rjd")
    screen.wait("Deleted load[1]")
    assert stored(box) == {"start": [(0, 2)], "load": [(9, 11.5)]}


def test_the_strip_dims_what_the_filter_drops(view):
    screen = view(arguments="test.er --exclude warmup")
    screen.wait("{244/}cpu     ▆▆▆▆▆▆▆▆▆▆▆▆{32/}▂", "{244/}┄┄┄┄┄┄┄┄┄┄┄┄", coloured=True)


def test_a_label_made_elsewhere_appears(box, view):
    screen = view()
    box.run("er_label", "-o", "test.er", "-n", "outside", "-t", "start=1", "-t", "stop=5")
    screen.wait(re.compile(r"outside +━+"))


def test_a_filter_whose_label_is_deleted_elsewhere_is_cleared(box, view):
    screen = view(arguments="test.er --include load")
    box.run("er_label", "-o", "test.er", "-n", "load", "--delete")
    screen.wait("12.0 s  6,920 samples", "strtod", without=["filter: load"])


def test_many_labels_share_a_row_of_the_strip(view):
    screen = view("run 10s main\n" + "".join(f"label l{n} {n} {n}.5\n" for n in range(9)),
                  arguments="test.er --include l2")
    screen.expect("strip_of_many")


def test_a_read_only_experiment_is_shown_and_says_why_it_cannot_be_labelled(box, view):
    synthesize(box, SERVER)
    box.run("chmod", "-R", "a-w", "test.er")
    screen = view(description=None)
    screen.command("label spike 7 8")
    screen.wait("hash_lookup", re.compile("read-only|ermission"))


def test_keys_select_a_stretch_and_make_it_a_label(box, view):
    screen = view()
    screen.type("5>>>>>ll llll ")
    screen.expect("timeline_selection")
    screen.type("mburst\r")
    screen.wait("labelled 00:07.067 to 00:08.022 as burst")
    assert stored(box)["burst"] == [(7.067, 8.022)]
    screen.press("x", "1")
    screen.wait("filter: !burst", re.compile(r" 67.0 ms .* merge_runs"))


def test_a_burst_is_selected_by_one_key_and_narrowed_to_by_another(view):
    screen = view()
    screen.press("5", ".")
    screen.wait("Selected 2.10 s from 00:00")
    screen.press(".")
    screen.wait("Selected 1.15 s from 00:06.876", "merge_runs")
    screen.press("Enter")
    screen.wait("Functions by CPU time", "filter: time in 00:06.876..00:08.022")


def test_a_bare_label_command_takes_the_selection(box, view):
    screen = view()
    screen.press("5", "S-Right", "L")
    screen.command("label opening")
    screen.press("m", "Enter")
    screen.wait("as span1")
    assert stored(box)["opening"] == stored(box)["span1"] == [(0, 0.573)]


def test_an_interval_is_adjusted_deleted_and_brought_back(box, view):
    screen = view()
    screen.press("5", "j", "j", ".", ".")
    screen.wait("load[2]: 2.50 s from 00:09")
    screen.press("h", "h", "[")
    screen.wait("load[2]: 2.90 s from 00:08.595")
    screen.press(">", "]")
    screen.wait("load[2]: 1.53 s")
    assert stored(box)["load"] == [(3, 6), (8.595, 10.123)]
    screen.press("d")
    screen.wait("Deleted load[2]")
    assert stored(box)["load"] == [(3, 6)]
    screen.press("u", "u", "u", "6")
    screen.wait(re.compile(r"\[2\] +00:09 +00:11.500"))


def test_the_timeline_zooms_and_pans(view):
    screen = view()
    screen.type("5..+")
    screen.expect("timeline_zoomed")
    screen.press("G")
    screen.wait("▏00:11.5", without=["▏00:07"])
    screen.press("-", "0")
    screen.wait("▏00:00", "▏00:10")


def test_the_timeline_shows_when_a_function_was_on_the_stack(view):
    screen = view()
    screen.type("/compact\rt")
    screen.expect("timeline_function")
    screen.press("q")
    screen.chosen("compact")


def test_thread_tracks_are_coloured_by_state(view):
    screen = view()
    screen.press("5")
    blocked, preempted, running, kernel = "68/}─", "172/}▒", "35/}█", "167/}█"
    screen.wait(re.compile(f"compactor.*{blocked}.*{preempted}.*{running}.*{blocked}"),
                re.compile(f"server.*{running}.*{kernel}"), coloured=True)


def test_the_tracks_of_many_threads_scroll_busiest_first(view):
    screen = view("".join(f"thread {100 + n} worker{n}\nrun {10 + n}ms work\n" for n in range(50)))
    screen.press("5")
    screen.wait("1/51", "worker49", without=["worker0 "])
    screen.press(*["NPage"] * 10)
    screen.wait("51/51", "worker0 ", without=["worker49"])


def test_the_mouse_clicks_scrolls_and_drags(view):
    screen = view()
    screen.click(*screen.find("memcpy"))
    screen.chosen("memcpy")
    screen.mouse(65, 10, 10)
    screen.chosen("rehash")
    screen.click(*screen.find("rehash"))
    screen.wait("Callers of rehash")
    screen.click(*screen.find("q back"))
    screen.click(*screen.find("total"))
    screen.wait("total▾")
    screen.click(*screen.find("Flame"))
    screen.click(*screen.find("▏load_config"))
    screen.wait(re.compile(r"28.9%  2.00 s .* load_config"))
    screen.drag(8, 19, 1)
    screen.wait("Selected 2.00 s from 00:00", "strtod")
    screen.drag(54, 58, 8)
    screen.wait("Selected 955 ms from 00:07.067", "merge_runs")
    screen.mouse(64, 56, 8)
    screen.wait("▏00:04", without=["▏00:00"])


def test_the_label_key_asks_for_a_selection(view):
    screen = view()
    screen.wait("strtod")
    screen.press("m")
    screen.wait("Select a stretch to label first")


def test_a_log_is_imported_listed_by_text_and_narrowed_to_one(box, view):
    box.write("requests.csv", "start,stop,url\n3,4,/cart?id=1\n4,4.5,/cart?id=2\n7,7.25,/a[1]\n")
    screen = view(width=120)
    screen.press("6")
    screen.command("import request requests.csv")
    screen.wait("imported 3 intervals")
    screen.press("G")
    screen.wait("by text")
    screen.press("b")
    screen.wait("request by text", re.compile(r"2 +1\.50 s .* /cart"))
    screen.press("j", "Enter")
    screen.wait('filter: request[~ "^/a\\[1]$"]')
