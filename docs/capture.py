#!/usr/bin/python3
"""Makes screen.svg and screen.txt, beside this file, from a real recording of redis-server.

It needs hotspan and er_label on PATH, and tmux, redis-server and redis-benchmark.
"""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Callable

from screen_svg import to_svg

HERE = Path(__file__).resolve().parent
COLUMNS, ROWS = 100, 28
SOCKET, EXPERIMENT = "redis.sock", "redis.er"
# A label, its seconds, and what redis-benchmark does meanwhile.
PHASES = [
    ("warmup", 2.0, "-t set -P 16"),
    ("load", 3.0, "-t lrange_600 -c 1 -n 2000"),
    ("", 1.5, "-t zadd -P 64"),
    ("load", 3.0, "-t lrange_600 -c 1 -n 2000"),
]


def wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"capture.py: timed out waiting for {what}")
        time.sleep(0.05)


def start(stack: ExitStack, *command: str) -> subprocess.Popen[bytes]:
    """Runs a command until the stack is closed."""
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    stack.callback(process.terminate)
    return process


def record() -> None:
    with ExitStack() as stack:
        server = start(stack, "redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", "")
        wait_for(Path(SOCKET).exists, "redis-server")
        start(stack, "hotspan", "record", "-o", EXPERIMENT, "--yes", "-p", str(server.pid))
        wait_for(Path(EXPERIMENT).exists, "the recording")
        for label, seconds, work in PHASES:
            labelling = f"er_label -o {EXPERIMENT} -n {label} --" if label else ""
            benchmark = f"timeout {seconds} redis-benchmark -s {SOCKET} -q -l -r 100000 {work}"
            subprocess.run(f"{labelling} {benchmark}".split(), stdout=subprocess.DEVNULL)
            time.sleep(0.3)


def tmux(*words: str) -> str:
    return subprocess.run(["tmux", "-u", "-S", "tmux.sock", "-f", "/dev/null", *words], check=True,
                          stdout=subprocess.PIPE, encoding="utf-8").stdout


def type_until(keys: list[str], shown: str) -> None:
    tmux("send-keys", *keys)
    wait_for(lambda: shown in tmux("capture-pane", "-p"), f'"{shown}" on the screen')


def capture() -> None:
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS),
         f"env -u NO_COLOR LC_ALL=C.UTF-8 TERM=tmux-256color hotspan view {EXPERIMENT} "
         "--exclude warmup")
    try:
        type_until(["5"], "Timeline at")
        type_until(["G", ","], "Selected")  # the last burst of the run
        (HERE / "screen.txt").write_text(tmux("capture-pane", "-p"), encoding="utf-8")
        picture = to_svg(tmux("capture-pane", "-p", "-e", "-N"), COLUMNS, ROWS)
        (HERE / "screen.svg").write_text(picture, encoding="utf-8")
    finally:
        tmux("kill-server")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="hotspan-capture-") as folder:
        os.chdir(folder)
        record()
        capture()


if __name__ == "__main__":
    main()
