"""Readline on the bottom row."""

import re

from support.sandbox import wait_for


def wait_for_cursor(screen, column):
    wait_for(lambda: screen.ask("cursor_x") == str(column), f"the cursor to be at {column}")


def test_tab_completes_commands_labels_and_functions(view):
    screen = view()
    screen.type(":inc\twa\t")
    screen.wait(":include warmup")
    screen.press("C-u")
    screen.type("callers parse_\t\t")
    screen.wait(re.compile(r"parse_file +parse_request"))
    screen.type("r\t\r")
    screen.wait("Callers of parse_request")


def test_history_lasts_between_runs(view):
    first = view()
    first.command("exclude warmup")
    first.wait("filter: !warmup")
    second = view(description=None)
    second.press(":", "Up")
    second.wait(":exclude warmup")
    second.press("Down", "C-r", "w", "a")
    second.wait("i-search)`wa': exclude warmup")
    second.press("Enter")
    second.wait("filter: !warmup")


def test_the_users_inputrc_is_heeded(box, view):
    box.write(".inputrc", '"\\C-t": "include load\\n"\n')
    screen = view()
    screen.press(":", "C-t")
    screen.wait("filter: load")


def test_in_vi_mode_escape_edits_and_a_second_one_cancels(box, view):
    box.write(".inputrc", "set editing-mode vi\n")
    screen = view()
    screen.type(":xinclude load")
    wait_for_cursor(screen, 14)
    screen.press("Escape")
    wait_for_cursor(screen, 13)
    screen.press("0", "x")
    screen.wait("\n:include load")
    screen.press("Escape")
    screen.wait("q quit", without=["include load"])


def test_the_cursor_counts_columns_and_a_long_line_scrolls(view):
    screen = view()
    screen.type(":comment load 日本語x")
    screen.press("Left", "Left", "DC", "Home", "End", "Left")
    screen.type("y")
    screen.wait(":comment load 日本yx")
    wait_for_cursor(screen, len(":comment load ") + 5)
    screen.type("z" * 100 + "end")
    screen.wait("zzzendx", without=["comment load"])
    screen.press("Enter")


def test_escape_ctrl_c_and_backspace_leave_the_prompt(view):
    screen = view()
    for typed, key in [("include load", "Escape"), ("include load", "C-c"), ("", "BSpace"),
                       ("", "C-d")]:
        screen.type(f":{typed}")
        screen.wait(f"\n:{typed}\n")
        screen.press(key)
        screen.expect("functions")


def test_mistakes_are_explained_and_change_nothing(view):
    screen = view()
    for line, complaint in [("inclde load", 'did you mean "include"?'),
                            ("include laod", 'did you mean "load"?'),
                            ("callers hash_lokup", 'did you mean "hash_lookup"?'),
                            ("label x 1:75 2", "1:75"),
                            ("label x", "the recording has ended"),
                            ("filter load && )", "load && )")]:
        screen.command(line)
        screen.wait(complaint, without=[f":{line}\n"])
    screen.press("C-l")
    screen.expect("functions")


def test_help_shows_the_keys_or_one_command(view):
    screen = view()
    screen.press("?")
    screen.expect("help")
    screen.type("/hottest path\r")
    screen.wait("hottest path", without=["Everywhere"])
    screen.command("help label")
    screen.wait("label NAME START STOP", "Example")


def test_export_writes_what_the_filter_keeps(box, view):
    screen = view(arguments="test.er -f 'tid == 101'")
    screen.command("export folded out.folded")
    screen.wait("out.folded", without=[":export"])
    assert sorted((box.path / "out.folded").read_text().splitlines()) == [
        "worker;compact;memcpy 300", "worker;compact;merge_runs 700"]
