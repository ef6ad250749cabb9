"""Measures hotspan beside its peers and prints a table; README.md gives the method."""

import argparse
import os
import platform
import re
import shutil
import tempfile
from pathlib import Path

from bench import analysis, naming, programs, recording
from bench.measuring import show_heading
from support import sandbox

GROUPS = {group.__name__: group for group in [
    recording.overhead, recording.probes, recording.collector, recording.losses, recording.timers,
    recording.function_timing, recording.labelling, recording.log_import, recording.many_cpus,
    recording.python_frames, naming.naming,
    analysis.reports, analysis.long_report, analysis.symbols, analysis.scale,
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
    parser.add_argument("--rounds", type=int, default=5)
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
            for name in arguments.groups or GROUPS:
                GROUPS[name](box, size, rounds)
        finally:
            box.close()


main()
