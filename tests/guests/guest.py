"""A sandbox whose commands run in a virtual machine.

Programs are compiled here and experiments are read here, where both are fast. The sandbox's folder
has the same path on both sides: its files go to the guest before each command, and the experiments
in it come back afterwards. So `record`, `rows`, `chains` and the like take a guest for a box."""

import shlex
import shutil
import subprocess

import pytest

from support.sandbox import WORKLOADS

# What a script may call. `await CONDITION...` returns once the condition holds.
PRELUDE = """set -e
await() { until "$@"; do sleep 0.05; done; }
"""


def on(*models):
    """Runs a test with a `guest` of each model."""
    return pytest.mark.parametrize("guest", models, indirect=True, ids=str)


class Guest:
    def __init__(self, machine, box):
        self.machine, self.model, self.box = machine, machine.model, box
        self.path, self.write, self.report = box.path, box.write, box.report
        self._copied = {}
        self._original_settings = {}

    def compile(self, workload, *flags, output=None):
        """Builds a source from tests/workloads for the guest, and returns the program's path."""
        if self.model.native:
            return self.box.compile(workload, *flags, output=output)
        source = self.write((WORKLOADS / workload).name, (WORKLOADS / workload).read_bytes())
        program = self.path / (output or source.stem)
        subprocess.run(["clang++" if source.suffix == ".cpp" else "clang",
                        *self.machine.clang_options, "-O2", "-g", "-pthread",
                        "-I", (WORKLOADS / workload).parent, source, *flags, "-o", program],
                       check=True, cwd=self.path)
        return self.box.give(program)

    def run(self, *command, env=None, **options):
        words = ["env", *(f"{name}={value}" for name, value in (env or {}).items()), *command]
        return self.shell("exec " + shlex.join(map(str, words)), **options)

    def shell(self, script, root=False, status=0, timeout=120):
        """Runs a script under `set -e`, as nobody or as root, and checks its exit status unless
        `status` is None. What it leaves running stays until the test ends."""
        script = f"export PATH=/usr/local/bin:/bin HOME={self.path} LANG=C.UTF-8\n{PRELUDE}{script}"
        changed = [path for path, time in self._files().items() if self._copied.get(path) != time]
        reply = self.machine.request(f"""
            cd {self.path}
            rm -f /run/out /run/err
            su {'root' if root else 'nobody'} -c {shlex.quote(script)} >/run/out 2>/run/err
            echo $? >/run/status
            tar -cf /run/reply.tar /run/out /run/err /run/status $PWD/*.er 2>/dev/null
            true""", changed, timeout)
        out, err, code = (reply.extractfile(f"run/{name}").read().decode(errors="surrogateescape")
                          for name in ["out", "err", "status"])
        self._take_experiments(reply)
        assert status in (None, int(code)), f"{script}\nended with {code}{err}"
        return subprocess.CompletedProcess(script, int(code), out, err)

    def _files(self):
        return {path: path.lstat().st_mtime_ns for path in [self.path, *self.path.rglob("*")]}

    def _take_experiments(self, reply):
        for experiment in self.path.glob("*.er"):
            shutil.rmtree(experiment)
        folder = f"{self.path.relative_to('/')}/"
        members = [member for member in reply if member.name.startswith(folder)]
        reply.extractall("/", members)
        for member in members:
            self.box.give(f"/{member.name}")
        self._copied = self._files()

    def sysctl(self, name, value):
        """Changes a setting of the guest's kernel until the test ends."""
        before = self.shell(f"sysctl -n {name}; sysctl -qw {name}={value}", root=True).stdout
        self._original_settings.setdefault(name, before.strip())

    def allow_perf_event(self):
        """Debian's kernels deny it to ordinary users. This is the upstream kernel's setting."""
        self.sysctl("kernel.perf_event_paranoid", 2)

    def close(self):
        if self.machine.answering:
            settings = "".join(f"sysctl -qw {name}={value}\n"
                               for name, value in self._original_settings.items())
            self.machine.request(f"kill -KILL -1 2>/dev/null\n{settings}"
                                 f"umount -l {self.path}/* 2>/dev/null; rm -rf {self.path}\n"
                                 "tar -cf /run/reply.tar -C /run request")
