"""Measures hotspan beside its peers and prints a table; README.md gives the method."""

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from bench import analysis, naming, programs, recording, slowdown
from bench.measuring import show_heading
from support import sandbox

GROUPS = {group.__name__: group for group in [
    slowdown.computing, slowdown.switching, slowdown.serving, slowdown.totals,
    recording.probes, recording.function_timing, recording.collector, recording.idling,
    recording.many_cpus, recording.losses, recording.timers, recording.labelling,
    recording.log_import, recording.python_frames, naming.naming,
    analysis.reports, analysis.symbols, analysis.scale, analysis.timer_events,
    analysis.following, analysis.overlapping,
]}


def prepare(folder):
    """Installs the build and becomes the ordinary user, who may be unable to read the checkout."""
    folder.chmod(0o755)
    sandbox.install(folder / "usr")
    sandbox.WORKLOADS = programs.WORKLOADS = shutil.copytree(sandbox.WORKLOADS, folder / "source")
    (folder / "run").mkdir()
    box = sandbox.Sandbox(folder / "run", folder / "usr")
    if user := sandbox.USER:
        for path in [folder, *folder.rglob("*")]:
            box.give(path)
        os.setgroups([])
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
        sandbox.USER = None
    os.chdir(box.path)
    return box


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--check", action="store_true",
                        help="run everything once, too briefly for the figures to count")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    size, rounds = (0.02, 1) if arguments.check else (1, arguments.rounds)

    with tempfile.TemporaryDirectory(prefix="hotspan-bench-") as folder:
        box = prepare(Path(folder))
        try:
            model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
            print(f"{os.cpu_count()} x {model}, Linux {platform.release()},",
                  box.run("perf", "--version").stdout)
            show_heading()
            spent = []
            for name in arguments.groups or GROUPS:
                began = time.monotonic()
                GROUPS[name](box, size, rounds)
                spent.append(f"{name} {time.monotonic() - began:.0f}")
            print("\nSeconds spent:", ", ".join(spent), file=sys.stderr)
        finally:
            box.close()


main()
