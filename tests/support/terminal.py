"""A terminal to type at and read: one tmux server, run as the sandbox's user."""

import contextlib
import difflib
import itertools
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

from support.sandbox import SOURCE, wait_for

SCREENS = SOURCE / "tests" / "screen" / "screens"
# With this set, `expect` stores what it sees instead of comparing. Read the diff before committing.
UPDATING = bool(os.environ.get("HOTSPAN_UPDATE_SCREENS"))
CONFIGURATION = """
set -g status off
set -g exit-unattached on
set -g default-shell /bin/sh
set -g default-terminal tmux-256color
"""
PATIENCE_SECONDS = 3 if UPDATING else 60
NUMBERS = itertools.count()


class Terminal:
    """Runs a shell command. When that ends, `[exit STATUS]` appears and the terminal stays."""

    def __init__(self, box, command, width=80, height=24, env=None):
        self.box = box
        name = f"terminal{next(NUMBERS)}"
        settings = "".join(f"export {key}={shlex.quote(value)}\n"
                           for key, value in (env or {}).items())
        # The command waits for the window to have its size. The shell outlives a Ctrl-C.
        script = box.write(f".{name}.sh", f'read go; clear; trap : INT\n{settings}{command}\n'
                                          'echo "[exit $?]"; exec cat\n')
        configuration = box.write(f".{name}.conf", CONFIGURATION)
        self.client = box.start("tmux", "-u", "-S", box.path / f".{name}", "-f", configuration,
                                "-C", "new-session", "-f", "no-output", "sh", script,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._answer()
        self.resize(width, height)
        self.press("Enter")

    def _answer(self):
        while not (line := self.client.stdout.readline()).startswith(b"%begin "):
            assert line, "tmux ended"
        guard, lines = line.split(maxsplit=1)[1], []
        while (line := self.client.stdout.readline()) != b"%end " + guard:
            assert line and line != b"%error " + guard, f"tmux failed: {lines}"
            lines.append(line.decode(errors="replace").rstrip("\n"))
        return lines

    def tmux(self, command):
        self.client.stdin.write(f"{command}\n".encode())
        self.client.stdin.flush()
        return self._answer()

    def ask(self, name):
        """One of tmux's format variables."""
        return self.tmux(f"display-message -p '#{{{name}}}'")[0]

    def resize(self, width, height):
        self.tmux(f"resize-window -x {width} -y {height}")
        # Without O_NOCTTY, opening it could take the terminal away from the pane's own process.
        fd = os.open(self.ask("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
        try:
            wait_for(lambda: os.get_terminal_size(fd) == (width, height), "the terminal's new size")
        finally:
            os.close(fd)

    def press(self, *keys):
        """Keys by tmux's names: `j`, `Enter`, `C-z`, `S-Right`."""
        for key in keys:
            if len(key) == 1:
                self.type(key)
            else:
                self.tmux(f"send-keys {key}")

    def type(self, text):
        self.tmux("send-keys -H " + " ".join(f"{byte:02x}" for byte in text.encode()))

    def command(self, line):
        self.type(f":{line}\r")

    def mouse(self, button, x, y, released=False):
        """Positions count from 0. Buttons are xterm's: 0 left, 32 a drag, 64 and 65 the wheel."""
        self.type(f"\x1b[<{button};{x + 1};{y + 1}{'m' if released else 'M'}")

    def click(self, x, y):
        self.mouse(0, x, y)
        self.mouse(0, x, y, released=True)

    def drag(self, from_x, to_x, y):
        self.mouse(0, from_x, y)
        self.mouse(32, to_x, y)
        self.mouse(0, to_x, y, released=True)

    def text(self, styled=False):
        lines = self.tmux("capture-pane -p" + (" -e -N" if styled else ""))
        return "\n".join(lines).rstrip("\n") + "\n"

    def coloured(self):
        """The screen with `{FOREGROUND/BACKGROUND}` wherever the ink's colours change."""
        colours, written, out = {"3": "", "4": ""}, None, ""
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", self.text(True), re.DOTALL):
            for layer, number, other in re.findall(r"([34])8;5;(\d+)|(\d+)", codes):
                if layer or other in ("39", "49"):
                    colours[layer or other[0]] = number
                elif other == "0":
                    colours = {"3": "", "4": ""}
            mark = f"{{{colours['3']}/{colours['4']}}}"
            if character.strip() and mark != written:
                out, written = out + mark, mark
            out += character
            written = None if character == "\n" else written
        return out

    def _until(self, read, condition):
        """The first screen that meets the condition, or else the last, and whether it did."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition(text := read()):
            if time.monotonic() > deadline:
                return text, False
            time.sleep(0.02)
        return text, True

    def wait(self, *wanted, without=(), coloured=False):
        """Returns the screen once it has every text or pattern wanted, and none `without`."""
        def has(text, item):
            return item in text if isinstance(item, str) else item.search(text)

        text, met = self._until(self.coloured if coloured else self.text,
                                lambda text: all(has(text, item) for item in wanted) and
                                not any(has(text, item) for item in without))
        assert met, f"wanted {wanted} without {without} on:\n{text}"
        return text

    def find(self, wanted):
        """The column and row at which a text appears."""
        lines = self.wait(wanted).splitlines()
        return next((line.index(wanted), row) for row, line in enumerate(lines) if wanted in line)

    def expect(self, name):
        """Waits for the whole screen to be the stored one of that name."""
        path = SCREENS / f"{name}.txt"
        if UPDATING:
            time.sleep(0.7)
            path.write_text(self.text())
        stored = path.read_text()
        text, met = self._until(self.text, lambda text: text == stored)
        assert met, f"the screen is not {path.name}:\n" + "".join(difflib.unified_diff(
            stored.splitlines(True), text.splitlines(True), "stored", "seen"))

    def chosen(self, wanted):
        """Waits for that text to be on the cursor's background."""
        self.wait(re.compile(r"/24}[^{\n]*" + re.escape(wanted)), coloured=True)

    def wait_for_exit(self):
        return int(re.search(r"\[exit (\d+)\]", self.wait(re.compile(r"\[exit \d+\]")))[1])

    def program_pid(self):
        """The hotspan that the terminal's shell is running."""
        def running():
            children = Path(f"/proc/{shell}/task/{shell}/children").read_text().split()
            with contextlib.suppress(OSError):
                return [int(pid) for pid in children
                        if Path(f"/proc/{pid}/comm").read_text() == "hotspan\n"]

        shell = self.ask("pane_pid")
        return wait_for(running, "hotspan to start")[0]

    def close(self):
        if self.client.poll() is None:
            self.client.communicate(b"kill-server\n")
