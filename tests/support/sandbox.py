"""A scratch folder in which the installed programs run as an ordinary user."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOTSPAN_BUILD", SOURCE / "build")).resolve()
WORKLOADS = SOURCE / "tests" / "workloads"
# Root hides most faults, so under root everything runs as this user.
USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
COMPILERS = {".c": "gcc", ".S": "gcc", ".cpp": "g++", ".f": "gfortran", ".f90": "gfortran"}


def wait_for(condition, what, timeout=60):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def install(prefix):
    """Installs the build below `prefix`, where any user can read it, with the test tools."""
    stage = prefix.with_name(prefix.name + ".stage")
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", stage],
                   check=True)
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    configured = next(option["value"] for option in options if option["name"] == "prefix")
    (stage / configured.lstrip("/")).rename(prefix)
    shutil.rmtree(stage, ignore_errors=True)
    for tool in (BUILD / "tests" / "tools").rglob("*"):
        if tool.is_file() and not tool.suffix and os.access(tool, os.X_OK):
            shutil.copy(tool, prefix / "bin")


class Sandbox:
    def __init__(self, path, prefix):
        self.path = Path(path)
        self.prefix = Path(prefix)
        self.processes = []
        self.env = {
            "PATH": f"{prefix}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(path),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        self.give(self.path)

    def preload(self, library):
        """Puts a library into every later command, even ahead of a sanitizer's."""
        options = self.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        self.env.update(LD_PRELOAD=str(library), ASAN_OPTIONS=options)

    def give(self, path):
        """Makes a file or folder the test user's."""
        if USER:
            os.chown(path, USER.pw_uid, USER.pw_gid, follow_symlinks=False)
        return path

    def write(self, name, content):
        path = self.path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.give(path)

    def start(self, *command, env=None, root=False, **options):
        """Starts a command in its own process group, which is killed when the test ends."""
        if USER and not root:
            options.update(user=USER.pw_uid, group=USER.pw_gid, extra_groups=[])
        options.setdefault("cwd", self.path)
        options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("start_new_session", True)
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        process = subprocess.Popen(words, env={**self.env, **(env or {})}, **options)
        self.processes.append(process)
        return process

    def run(self, *command, status=0, input=None, binary=False, timeout=120, **options):
        """Runs a command to its end and checks its exit status, unless `status` is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        if not binary:
            options.update(encoding="utf-8", errors="surrogateescape")
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("stderr", subprocess.PIPE)
        process = self.start(*command, **options)
        out, err = process.communicate(input, timeout=timeout)
        assert status in (None, process.returncode), \
            f"{command} ended with {process.returncode}, not {status}:\n{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def report(self, experiment, *options, **run_options):
        """The JSON that `hotspan report` prints."""
        result = self.run("hotspan", "report", experiment, "--format", "json", *options,
                          **run_options)
        return json.loads(result.stdout)

    def compile(self, workload, *flags, compiler=None, output=None):
        """Copies a source from tests/workloads here, builds it, and returns the program's path."""
        source = self.write(Path(workload).name, (WORKLOADS / workload).read_bytes())
        for header in (WORKLOADS / workload).parent.glob("*.h"):
            self.write(header.name, header.read_bytes())
        program = self.path / (output or source.stem)
        self.run(compiler or COMPILERS[source.suffix], "-O2", "-g", "-pthread", source, *flags,
                 "-o", program)
        return program

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                leads_group = os.getpgid(process.pid) == process.pid
                (os.killpg if leads_group else os.kill)(process.pid, signal.SIGKILL)
                process.wait()
        subprocess.run(["chmod", "-R", "u+rwX", self.path], check=False)
        shutil.rmtree(self.path, ignore_errors=True)
