"""Stacks stay right while the files behind a process come, go and change, under both samplers."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.chains import CLOCK, MAIN, assert_chains, chains
from support.sandbox import USER, wait_for

samplers = pytest.mark.parametrize(
    "sampler", [pytest.param("perf", marks=pytest.mark.perf_event), "ptrace"])
SECONDS = 0.15


class Host:
    """A running plugin_host."""

    def __init__(self, box, *command, **options):
        self.process = box.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                 bufsize=0, **options)

    def ask(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        return self.process.stdout.readline()

    def end(self):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0


def launch(box, sampler, *command):
    return Host(box, "hotspan", "record", "-o", "run.er", "--sampler", sampler, "--", *command)


def record_attached(box, sampler, host, pid=None, **options):
    """Attaches to a host while it runs its plugin."""
    recorder = box.start("hotspan", "record", "-o", "run.er", "--sampler", sampler,
                         "-p", pid or host.process.pid, **options)
    wait_for((box.path / "run.er").exists, "the experiment")
    host.ask(f"run {SECONDS}")
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(60) == 0


def plugin(box, name, frame_bytes, *flags):
    return box.compile("stacks/plugin.c", "-shared", "-fpic", f"-DNAME={name}",
                       f"-DFRAME_BYTES={frame_bytes}", *flags, output=f"{name}.so")


def files_of(folder):
    contents = []
    for path in folder.rglob("*"):
        with contextlib.suppress(IsADirectoryError, FileNotFoundError):
            contents.append(path.read_bytes())
    return contents


def chain_of(name):
    return {name: f"{MAIN};plugin_run;{name}{CLOCK}"}


def skip_unless_attaching_is_allowed():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and scope.read_text() != "0\n":
        pytest.skip("Yama forbids looking into a process that we did not start")


@samplers
@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build_id", "no_build_id"])
def test_a_library_loaded_where_another_was_has_its_own_names(box, sampler, flags):
    libraries = [plugin(box, "first", 200, *flags), plugin(box, "second", 900, *flags)]
    host = launch(box, sampler, box.compile("stacks/plugin_host.c"))
    addresses = set()
    for library in libraries:
        addresses.add(host.ask(f"open {library}"))
        host.ask(f"run {SECONDS}")
        host.ask("close")
    host.end()
    assert len(addresses) == 1
    assert_chains(chains(box, "run.er"), chain_of("first") | chain_of("second"))


@samplers
def test_a_library_rewritten_in_place_between_two_loads_has_both_sets_of_names(box, sampler):
    library, rebuilt = plugin(box, "first", 200), plugin(box, "second", 900)
    host = launch(box, sampler, box.compile("stacks/plugin_host.c"))
    host.ask(f"open {library}")
    host.ask(f"run {SECONDS}")
    host.ask("close")
    wait_for(lambda: library.read_bytes() in files_of(box.path / "run.er"), "the archived copy")
    library.write_bytes(rebuilt.read_bytes())
    host.ask(f"open {library}")
    host.ask(f"run {SECONDS}")
    host.end()
    found = chains(box, "run.er")
    assert_chains(found, chain_of("second"))
    assert sum(count for chain, count in found.items() if chain.endswith(";first")) >= 5


@samplers
def test_a_program_and_library_replaced_before_the_attach_are_not_mistaken(box, sampler):
    skip_unless_attaching_is_allowed()
    program, library = box.compile("stacks/plugin_host.c"), plugin(box, "first", 200)
    host = Host(box, program)
    host.ask(f"open {library}")
    plugin(box, "second", 900).rename(library)
    box.compile("stacks/frames.c").rename(program)
    record_attached(box, sampler, host)
    # The program is still to be had through /proc. Of the library there is only its memory.
    unknown = r"\[unknown in first.so\]"
    assert_chains(chains(box, "run.er"), {
        "second": None, "first": f"{MAIN};({unknown}|plugin_run);({unknown}|first)(;.*)?"})


@pytest.mark.privileged
@samplers
def test_a_process_in_other_mount_and_pid_namespaces_is_recorded_from_outside(box, sampler):
    if subprocess.run(["unshare", "--mount", "--pid", "--fork", "true"]).returncode:
        pytest.skip("namespaces cannot be made here")
    box.compile("stacks/plugin_host.c")
    plugin(box, "first", 200)
    inside = box.path / "inside"
    inside.mkdir()
    script = ("mount -t tmpfs none inside && cp plugin_host first.so inside && "
              "rm plugin_host first.so && exec inside/plugin_host")
    host = Host(box, "unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script, root=True)
    host.ask(f"open {inside}/first.so")
    record_attached(box, sampler, host, root=True)
    assert not list(inside.iterdir())
    assert_chains(chains(box, "run.er", root=True), chain_of("first"))


@pytest.mark.privileged
@samplers
@pytest.mark.parametrize("change", ["made_secret", "linked_to_secret"])
def test_root_copies_no_file_that_the_target_could_not_read(box, sampler, change):
    library, secret = plugin(box, "first", 200), plugin(box, "second", 900)
    host = Host(box, box.compile("stacks/plugin_host.c"))
    host.ask(f"open {library}")
    if change == "made_secret":
        secret = library
    else:
        library.unlink()
        library.symlink_to(secret)
    os.chown(secret, 0, 0)
    secret.chmod(0o600)
    record_attached(box, sampler, host, root=True)
    copies = files_of(box.path / "run.er")
    assert (box.path / "plugin_host").read_bytes() in copies
    assert secret.read_bytes() not in copies
    assert_chains(chains(box, "run.er", root=True),
                  {"second": None, "first": f"{MAIN};plugin_run;first{CLOCK}"})


@pytest.mark.parametrize("kind", [
    "own", "link", pytest.param("foreign", marks=pytest.mark.privileged),
    pytest.param("secret", marks=pytest.mark.privileged)])
def test_only_a_processs_own_perf_map_names_its_generated_code(box, kind):
    as_root = kind == "secret"
    command = [box.compile("stacks/generator.c"), SECONDS]
    if as_root:
        command[:0] = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}",
                       "--clear-groups"]
    host = Host(box, "hotspan", "record", "-o", "run.er", "--", *command, root=as_root)
    pid, address = host.process.stdout.readline().decode().split()
    path, line = Path(f"/tmp/perf-{pid}.map"), f"{address} 100 minted (x)\n"
    path.unlink(missing_ok=True)
    try:
        if kind == "link":
            path.symlink_to(box.write("elsewhere", line))
        else:
            path.write_text(line)
        if kind == "secret":
            path.chmod(0o600)
        elif kind == "foreign":
            os.chown(path, 1, 1)
        else:
            box.give(path)
        host.end()
    finally:
        path.unlink()
    name = re.escape("minted (x)" if kind == "own" else "[unknown in anon]")
    assert_chains(chains(box, "run.er", root=as_root),
                  {"minted|anon": f"{MAIN};call_generated;{name}"})
