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
from support.symbol_cases import symbol_extent

samplers = pytest.mark.parametrize(
    "sampler", [pytest.param("perf", marks=pytest.mark.perf_event), "ptrace"])
SECONDS = 0.5  # a busy machine gives ptrace a sample only every few periods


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
    assert_chains(chains(box, "run.er"), {
        "second": None, "first": f"{MAIN};plugin_run;first(;.*)?"})


def record_moved(box, sampler, how, *arguments, attach=False):
    command = [box.compile("stacks/moved_code.c"), how, SECONDS, *arguments]
    host = Host(box, *command) if attach else launch(box, sampler, *command)
    pid = int(host.process.stdout.readline())
    recorder = host.process
    if attach:
        recorder = box.start("hotspan", "record", "-o", "run.er", "--sampler", sampler, "-p", pid)
        wait_for((box.path / "run.er").exists, "the experiment")
    host.process.stdin.close()
    host.process.stdout.readline()
    wait_for(lambda: box.report("run.er")["info"]["samples"] >= 10, "the samples to be stored")
    box.write("go", "")
    assert recorder.wait(60) == 0
    return chains(box, "run.er")


@samplers
@pytest.mark.parametrize("attach", [False, True], ids=["launched", "attached"])
def test_code_moved_to_anonymous_memory_keeps_its_names(box, sampler, attach):
    if attach:
        skip_unless_attaching_is_allowed()
    assert_chains(record_moved(box, sampler, "text", attach=attach),
                  {"anon": None, "in_moved_text": f"{MAIN};in_moved_text{CLOCK}"})


@samplers
@pytest.mark.parametrize("how", ["memfd", "deleted"])
def test_a_library_with_no_file_keeps_its_names(box, sampler, how):
    library = plugin(box, "first", 200, "-Wl,--version-script", box.write(
        "exports", "{ global: plugin_run; local: *; };"))
    start = symbol_extent(box, library, "first").start
    assert_chains(record_moved(box, sampler, how, library), chain_of("first"))
    library.unlink()
    name = "first" if how == "memfd" else rf"temporary\.so\+{start:#x}"
    assert_chains(chains(box, "run.er"), {name: f"{MAIN};plugin_run;{name}(;.*)?"})


@samplers
def test_a_library_installed_again_before_the_attach_keeps_its_names(box, sampler):
    skip_unless_attaching_is_allowed()
    library = plugin(box, "first", 200)
    host = Host(box, box.compile("stacks/plugin_host.c"))
    host.ask(f"open {library}")
    box.write("again", library.read_bytes()).rename(library)
    record_attached(box, sampler, host)
    assert library.read_bytes() in files_of(box.path / "run.er")


@samplers
def test_a_forked_child_has_the_names_of_its_parents_generated_code(box, sampler):
    assert_chains(record_moved(box, sampler, "jit"),
                  {"anon": None, "minted": f"{MAIN};in_child;minted"})


@samplers
@pytest.mark.parametrize("width", ["-m64", "-m32"])
def test_a_program_goes_by_the_name_of_the_link_that_was_run(box, sampler, width):
    program = box.compile("stacks/plugin_host.c", "-s", width, output="check")
    box.run("mkdir", "bin")
    box.run("ln", "-s", program, "bin/server-with-a-long-name")
    host = launch(box, sampler, "bin/server-with-a-long-name")
    host.ask(f"open {plugin(box, 'first', 200, width)}")
    host.ask(f"run {SECONDS}")
    wait_for(lambda: box.report("run.er")["info"]["samples"] >= 10, "the samples to be stored")
    host.end()
    box.run("hotspan", "snapshot", "run.er", "-o", "copy.er")
    for experiment in "run.er", "copy.er":
        binaries = box.report(experiment, "--view", "info")["binaries"]
        assert [row["name"] for row in binaries if row["path"] == str(program)] == [
            "server-with-a-long-name"]
        assert any("server-with-a-long-name+0x" in chain for chain in chains(box, experiment))


@pytest.mark.parametrize("link, exported", [("server", "server"), ("bin/server", "check")])
def test_a_pprof_export_names_a_program_by_a_link_that_lies_beside_it(box, link, exported):
    program = box.compile("stacks/plugin_host.c", output="check")
    box.run("mkdir", "bin")
    box.run("ln", "-s", program, link)
    host = launch(box, "auto", f"./{link}")
    host.ask(f"open {plugin(box, 'first', 200)}")
    host.ask(f"run {SECONDS}")
    host.end()
    box.run("hotspan", "export", "run.er", "-o", "run.pb.gz")
    report = box.report("run.pb.gz")
    assert report["info"]["command"] == str(box.path / exported)
    assert [row["object"] for row in report["rows"] if row["name"] == "main"] == [exported]


@pytest.mark.parametrize("flags", [["-static"], []], ids=["static", "dynamic"])
def test_the_stacks_of_a_musl_program_reach_their_roots(box, flags):
    box.write("a.c", """#include <pthread.h>
        static volatile long left;
        __attribute__((noinline)) static void spin(void) { for (left = 5e7; left; left--); }
        static void *worker(void *unused) { spin(); return unused; }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, worker, 0);
            pthread_join(thread, 0);
            spin();
        }""")
    box.run("musl-gcc", "-O2", "-g", *flags, "a.c")
    box.run("hotspan", "record", "-o", "run.er", "--", "./a.out")
    assert_chains(chains(box, "run.er"), {"worker;spin": "[^;]+;[^;]+;worker;spin",
                                          "spin": "_start;[^;]+;main;spin"}, at_least=3)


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
    # unshare is recorded too, so each stack is under its program.
    assert_chains(chains(box, "run.er", root=True),
                  {"first": f"plugin_host;{chain_of('first')['first']}"})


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
