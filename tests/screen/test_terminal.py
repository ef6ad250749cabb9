"""Small, plain and odd terminals, odd text, and leaving the terminal as it was found."""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from experiments import AWKWARD_NAMES, SERVER
from support.sandbox import wait_for
from support.synthetic import synthesize

MODES = "alternate_on", "mouse_any_flag", "keypad_cursor_flag", "cursor_flag"
TAKEN, GIVEN_BACK = ["1", "1", "1", "0"], ["0", "0", "0", "1"]


def modes(screen):
    return [screen.ask(name) for name in MODES]


def test_resizing_down_and_back_loses_nothing(view):
    screen = view()
    screen.resize(40, 10)
    for key, name in [("1", "functions"), ("2", "tree"), ("3", "flame"), ("5", "timeline"),
                      ("6", "labels"), ("7", "timers"), ("y", "why")]:
        screen.press(key)
        screen.expect(f"small_{name}")
    screen.resize(12, 3)
    screen.wait("The window")
    screen.resize(80, 24)
    screen.expect("why")
    screen.resize(132, 40)
    screen.press("5")
    screen.expect("large_timeline")


def test_a_window_too_small_to_draw_in_takes_no_key_but_quit(box, terminal):
    synthesize(box, SERVER)
    screen = terminal("hotspan view")
    screen.wait("? help")
    screen.press("3")
    screen.wait("Flame graph")
    screen.resize(40, 3)
    screen.wait("The window is too small")
    screen.type("IG6dq")
    assert screen.wait_for_exit() == 0
    assert len(box.report("test.er", "--view", "labels")["rows"]) == 2


def test_only_ascii_is_drawn_where_the_locale_is_not_utf8(view):
    screen = view(env={"LANG": "C"})
    for key, name in [("1", "functions"), ("3", "flame"), ("5", "timeline"), ("7", "timers")]:
        screen.press(key)
        screen.expect(f"ascii_{name}")
        assert screen.text().isascii()


@pytest.mark.parametrize("env, allowed, needed", [
    ({"TERM": "tmux-256color"}, r"[014]|[34]9|[34]8;5;\d+", "48;5;24"),
    ({"TERM": "screen"}, r"[0124]|[34]\d", "46"),
    ({"TERM": "vt100"}, r"[01247]|[34]9", "7"),
    ({"NO_COLOR": "1"}, r"[01247]|[34]9", "7"),
], ids=["256", "basic", "none", "NO_COLOR"])
def test_colours_keep_to_what_the_terminal_has(view, env, allowed, needed):
    def codes_once_drawn():
        codes = re.findall(r"\x1b\[([\d;]+)m", screen.text(styled=True))
        return any(code.endswith(needed) for code in codes) and codes

    screen = view(env=env)
    for key, title in [("1", "Functions by"), ("3", "Flame graph"), ("5", "Timeline at")]:
        screen.press(key)
        screen.wait(title)
        codes = wait_for(codes_once_drawn, f"the style {needed}")
        assert [code for code in codes if not re.fullmatch(f"(({allowed});?)+", code)] == []


def test_without_colour_the_legend_has_no_two_marks_alike(view):
    screen = view(env={"NO_COLOR": "1"})
    screen.press("5")
    screen.wait("▇ running  ▒ preempted  ─ blocked")


def test_long_wide_and_hostile_names_stay_text_in_their_columns(view):
    screen = view(AWKWARD_NAMES)
    title = screen.ask("pane_title")
    for key, name in [("1", "functions"), ("3", "flame"), ("5", "timeline"), ("6", "labels")]:
        screen.press(key)
        screen.expect(f"awkward_{name}")
    assert screen.ask("pane_title") == title


def test_wide_names_are_spelled_out_in_ascii(view):
    screen = view(AWKWARD_NAMES, env={"LANG": "C"})
    assert screen.wait("\\u8a08", "bad\\xff\\xfebytes").isascii()


@pytest.mark.parametrize("keys", [["q"], ["3", "q", "q"], ["3", "Q"], ["C-c"], list(":quit\r")],
                         ids=["q", "back", "Q", "interrupt", "command"])
def test_quitting_restores_the_terminal(box, terminal, keys):
    synthesize(box, SERVER)
    screen = terminal("echo before; stty -g >a; hotspan view && stty -g | cmp - a")
    screen.wait("? help")
    assert modes(screen) == TAKEN
    screen.press(*keys)
    screen.wait("before\n[exit 0]", without=["? help"])
    assert modes(screen) == GIVEN_BACK


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT", "SIGSEGV"])
def test_a_fatal_signal_restores_the_terminal(box, terminal, name):
    synthesize(box, SERVER)
    screen = terminal('ulimit -c 0; stty -g >a; hotspan view; echo "status $?"; stty -g | cmp - a',
                      env={"ASAN_OPTIONS": "handle_segv=0:handle_abort=0"})
    screen.wait("? help")
    os.kill(screen.program_pid(), signal.Signals[name])
    screen.wait(f"status {128 + signal.Signals[name]}\n[exit 0]")
    assert modes(screen) == GIVEN_BACK


def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again(box, terminal):
    synthesize(box, SERVER)
    screen = terminal("bash --norc -i", env={"PS1": "ready> "})
    screen.wait("ready>")
    screen.type("hotspan view\r")
    screen.expect("functions")
    screen.press("C-z")
    screen.wait(re.compile(r"Stopped.*\nready>"))
    assert modes(screen) == GIVEN_BACK
    screen.type("fg\r")
    screen.expect("functions")
    screen.press("Down")
    screen.chosen("strtod")
    assert modes(screen) == TAKEN


def test_a_lost_terminal_ends_the_screen_even_if_hangups_are_ignored(box, terminal):
    synthesize(box, SERVER)
    screen = terminal("trap '' HUP; hotspan view; touch ended; exit")
    screen.wait("? help")
    screen.close()
    wait_for((box.path / "ended").exists, "the analyzer to end")


def test_with_no_terminal_view_points_to_report(box):
    synthesize(box, SERVER)
    result = box.run("hotspan", "view", status=1)
    assert "not a terminal" in result.stderr and "hotspan report" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("command, status, complaint", [
    ("hotspan view nothing.er", 1, "nothing.er"),
    ("hotspan view -f 'load &&'", 2, "load &&"),
    ("TERM=dumb hotspan view", 1, "set TERM"),
    # ncurses keeps a block of its own after this failure, which LeakSanitizer reports.
    pytest.param("TERM=unheard-of hotspan view", 1, "set TERM", marks=pytest.mark.unsanitized),
])
def test_a_failure_to_start_is_left_on_the_terminal(box, terminal, command, status, complaint):
    synthesize(box, SERVER)
    screen = terminal(command, width=200)
    assert screen.wait_for_exit() == status
    screen.wait(complaint)
    assert modes(screen) == GIVEN_BACK


def test_an_idle_screen_never_wakes(view):
    def wakeups():
        status = Path(f"/proc/{pid}/status").read_text()
        return re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1]

    def slept_through():
        before = wakeups()
        time.sleep(1.2)
        return wakeups() == before

    pid = view().program_pid()
    wait_for(slept_through, "the screen to sleep for longer than any of its timers")


def holds_open(pid, name):
    try:
        return any(name in os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:
        return False


def test_loading_can_be_interrupted(box, terminal):
    def interrupted():
        """Stopping it makes the loading last; on a busy machine the stop may come too late."""
        screen = terminal("hotspan view", width=120)
        pid = screen.program_pid()
        wait_for(lambda: holds_open(pid, "test.er"), "the experiment to be opened")
        os.kill(pid, signal.SIGSTOP)
        screen.press("q")
        time.sleep(0.4)
        os.kill(pid, signal.SIGCONT)
        return screen.wait_for_exit() == 1 and screen.wait("interrupted while loading")

    synthesize(box, "bulk samples=1000000 stacks=100000")
    wait_for(interrupted, "loading to be interrupted", timeout=200)


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.extended)
                                       for n in range(2, 6))])
def test_random_keys_and_clicks_do_no_harm(view, seed):
    generator = random.Random(seed)
    screen = view(env={"MALLOC_PERTURB_": "165"})
    # There is no bare q, which could quit, and no click on the hints, one of which is q.
    keys = [*"123456789jjjkhllgGHLI.,<>+-0 []aACtsSWyDFdixcuUvpT!w?nN\r\r\r\t",
            ":label n 1 5\r", "/e\r", ":waits\r", "5 llm\r", "\x1b\x0c"]
    for turn in range(12):
        width, height = generator.randint(24, 130), generator.randint(7, 40)
        screen.resize(width, height)
        for _ in range(100):
            screen.type(generator.choice(keys))
            if generator.random() < 0.2:
                screen.mouse(generator.choice([0, 32, 64, 65]), generator.randrange(width),
                             generator.randrange(height - 2), released=generator.random() < 0.3)
        screen.type(f"\x15\r:sync{turn}\r")
        screen.wait(f'"sync{turn}"')
